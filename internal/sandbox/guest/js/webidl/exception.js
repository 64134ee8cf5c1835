// DOMException and QuotaExceededError, from Web IDL.

const { define, isFinite, Error, Object, RangeError, Reflect, TypeError, array, string } = require("../core/intrinsics.js");
const { defineInterface, toDictionary, toDOMString } = require("./idl.js");

/** The legacy codes, from 1: each one's constant and, where it still has one, its name. */
const LEGACY = string.split(
  "INDEX_SIZE:IndexSize DOMSTRING_SIZE HIERARCHY_REQUEST:HierarchyRequest WRONG_DOCUMENT:WrongDocument " +
    "INVALID_CHARACTER:InvalidCharacter NO_DATA_ALLOWED NO_MODIFICATION_ALLOWED:NoModificationAllowed NOT_FOUND:NotFound " +
    "NOT_SUPPORTED:NotSupported INUSE_ATTRIBUTE:InUseAttribute INVALID_STATE:InvalidState SYNTAX:Syntax " +
    "INVALID_MODIFICATION:InvalidModification NAMESPACE:Namespace INVALID_ACCESS:InvalidAccess VALIDATION " +
    "TYPE_MISMATCH:TypeMismatch SECURITY:Security NETWORK:Network ABORT:Abort URL_MISMATCH:URLMismatch " +
    "QUOTA_EXCEEDED:QuotaExceeded TIMEOUT:Timeout INVALID_NODE_TYPE:InvalidNodeType DATA_CLONE:DataClone",
  " ",
);
/** @type {Record<string, number>} */
const constants = Object.create(null);
/** @type {Record<string, number>} */
const codes = Object.create(null);
array.forEach(LEGACY, (entry, i) => {
  const parts = string.split(entry, ":");
  constants[`${parts[0]}_ERR`] = i + 1;
  if (parts.length > 1) codes[`${parts[1]}Error`] = i + 1;
});

/** @type {(value: any) => { name: string, message: string }} */
let fieldsOf;
/** @type {(value: any) => boolean} */
let isException;

/** What a DOMException is: a real error, with a stack. The interface itself may not inherit from the Error constructor. */
class Exception extends Error {
  #fields;

  /** @param {string} message @param {string} name */
  constructor(message, name) {
    super(message); // V8 keeps this for the stack's first line, and reads the name when the stack is first read
    delete (/** @type {Partial<Error>} */ (this).message);
    this.#fields = { name, message };
  }

  static {
    fieldsOf = (value) => value.#fields;
    isException = (value) => #fields in value;
  }
}

class DOMException {
  /**
   * @param {unknown} message
   * @param {any} name or, as Node allows, `{ name, cause }`
   */
  constructor(message = "", name = "Error") {
    const text = toDOMString(message);
    const options = typeof name === "object" && name !== null && ("name" in name || "cause" in name) ? name : { __proto__: null, name };
    const named = toDOMString(options.name ?? (options === name ? "Error" : name));
    /** @type {any} */
    const self = Reflect.construct(Exception, [text, named], new.target);
    if ("cause" in options) define(self, "cause", options.cause);
    return self;
  }

  get name() { return fieldsOf(this).name; }
  get message() { return fieldsOf(this).message; }
  get code() { return codes[fieldsOf(this).name] ?? 0; }

  static {
    Object.setPrototypeOf(this.prototype, Error.prototype);
    defineInterface(this, { constants, is: isException, clone: (value) => withStack(new DOMException(fieldsOf(value).message, fieldsOf(value).name), value) });
  }
}

class QuotaExceededError extends DOMException {
  #quota;
  #requested;

  /**
   * @param {unknown} message
   * @param {unknown} options
   */
  constructor(message = "", options = undefined) {
    super(message, "QuotaExceededError");
    const given = toDictionary(options, "The options of QuotaExceededError");
    this.#quota = amountOf(given.quota);
    this.#requested = amountOf(given.requested);
    if (this.#quota !== null && this.#requested !== null && this.#requested < this.#quota) {
      throw new RangeError("requested may not be less than quota");
    }
  }

  get quota() {
    return this.#quota;
  }

  get requested() {
    return this.#requested;
  }

  static {
    defineInterface(this, {
      is: (value) => #quota in value,
      clone: (value) => withStack(new QuotaExceededError(value.message, { quota: value.#quota ?? undefined, requested: value.#requested ?? undefined }), value),
    });
  }
}

/** @param {any} value */
function amountOf(value) {
  if (value === undefined) return null;
  const amount = +value;
  if (!isFinite(amount)) throw new TypeError("quota and requested must be finite numbers");
  if (amount < 0) throw new RangeError("quota and requested may not be negative");
  return amount;
}

/**
 * @param {Error} copy
 * @param {Error} original
 */
const withStack = (copy, original) => (define(copy, "stack", original.stack), copy);

module.exports = { DOMException, QuotaExceededError };
