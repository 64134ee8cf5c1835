// What the scripts of package source reach the library through, as `__codemode`.

const { global, apply, define } = require("./intrinsics.js");

/**
 * @typedef {object} Link
 * @property {((value: unknown) => unknown) | undefined} last marks a value that was not given with `return`
 * @property {(specifier: unknown) => Promise<unknown>} import
 * @property {((getters: (() => unknown)[]) => void) | undefined} export
 * @property {object | undefined} imports an accessor for each name imported
 * @property {Record<string, () => unknown> | undefined} live a function that reads each
 * @property {object} meta
 */

const shared = {
  __proto__: null,

  get session() {
    return require("./session.js");
  },

  using: () => new (require("../language/using.js").Resources)(),

  /**
   * Returns a TypeScript enum's object, and the function that adds a member. One without a value follows the last.
   * @param {object} members
   */
  enum(members = {}) {
    /** @type {any} */
    let last = -1;
    const add = (/** @type {string} */ name, value = last + 1) => {
      define(members, name, value, true);
      if (typeof value !== "string") define(members, value, name, true);
      last = value;
      return value;
    };
    return [members, add];
  },
};

/**
 * @param {string} name a module's, or "" for the program
 * @returns {Link}
 */
function newLink(name) {
  return /** @type {Link} */ ({
    __proto__: shared,
    last: undefined,
    import: (specifier) => require("./modules.js").importFrom(name, specifier),
    export: undefined,
    imports: undefined,
    live: undefined,
    meta: { url: name || "program", main: name === "" },
  });
}

/**
 * A program's `this` is a script's, unless it has imports.
 * @param {Function} body
 * @param {string} imports
 */
const runBody = (body, imports) => apply(body, imports === "" ? global : undefined, []);

/**
 * Adds to a list, whatever setters a program has put on its prototypes.
 * @template T
 * @param {T[]} list
 * @param {T} item
 */
const append = (list, item) => define(list, list.length, item, true);

/** How many modules are in the middle of their top-level code. */
const evaluating = { modules: 0 };

module.exports = { evaluating, newLink, runBody, append };
