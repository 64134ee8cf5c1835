// Crypto, from Web Crypto. A program that wants only random values does not load the rest.

const native = require("native");
const { isView, Symbol, TypeError, string, typedArray } = require("../core/intrinsics.js");
const { defineInterface, internal, requireArguments, requireInternal, toBytes } = require("../webidl/idl.js");
const { exception, randomBytes } = require("./calls.js");

class Crypto {
  /** @type {object | undefined} */
  #subtle;

  /** @param {unknown} key */
  constructor(key = undefined) {
    requireInternal(key);
  }

  get subtle() {
    return (this.#subtle ??= new (require("./subtle.js").SubtleCrypto)(internal));
  }

  /** @param {any} array */
  getRandomValues(array) {
    Crypto.#check(this);
    requireArguments(arguments.length, 1, "getRandomValues");
    if (!isView(array)) throw new TypeError("getRandomValues needs a typed array");
    /** @type {string} */
    const type = typedArray[Symbol.toStringTag](/** @type {any} */ (array)) ?? "DataView";
    if (type === "DataView" || string.startsWith(type, "Float")) {
      throw exception("TypeMismatchError", `getRandomValues fills an array of integers, not a ${type}`);
    }
    const bytes = toBytes(array, "The array");
    typedArray.set(bytes, randomBytes(typedArray.length(bytes)));
    return array;
  }

  randomUUID() {
    Crypto.#check(this);
    return native.call("crypto.uuid");
  }

  /** @param {object} value */
  static #check(value) {
    if (!(#subtle in value)) throw new TypeError("Illegal invocation: call this as a method of crypto");
  }

  static {
    defineInterface(this, { is: (value) => #subtle in value });
  }
}

module.exports = {
  Crypto,
  crypto: new Crypto(internal),
  get CryptoKey() {
    return require("./key.js").CryptoKey;
  },
  get SubtleCrypto() {
    return require("./subtle.js").SubtleCrypto;
  },
};
