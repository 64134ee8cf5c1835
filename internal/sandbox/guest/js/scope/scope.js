// What the HTML standard gives every global scope, and has no file of its own.

const { global, Object } = require("../core/intrinsics.js");
const { defineInterface, internal, requireArguments, requireInternal } = require("../webidl/idl.js");

class Navigator {
  #userAgent = "codemode";
  #languages = Object.freeze(["en-US"]);
  #cores = 1;

  /** @param {unknown} key */
  constructor(key = undefined) {
    requireInternal(key);
  }

  get userAgent() { return this.#userAgent; }
  get language() { return this.#languages[0]; }
  get languages() { return this.#languages; }
  get hardwareConcurrency() { return this.#cores; }

  static {
    defineInterface(this, { is: (value) => #userAgent in value });
  }
}

module.exports = {
  self: global,
  navigator: new Navigator(internal),
  Navigator,

  /**
   * Ends the run, as any uncaught exception does.
   * @param {unknown} error
   */
  reportError(error) {
    requireArguments(arguments.length, 1, "reportError");
    require("../core/run.js").fail(error);
  },
};
