// The way to Go's side of crypto, and the errors that come back.

const native = require("native");
const { apply, Error, Object, string } = require("../core/intrinsics.js");

/**
 * @param {string} name
 * @param {string} message
 * @returns {Error}
 */
function exception(name, message) {
  const { DOMException, QuotaExceededError } = require("../webidl/exception.js");
  return name === "QuotaExceededError" ? new QuotaExceededError(message) : new DOMException(message, name);
}

const UNSUPPORTED = "NotSupportedError: ";

/**
 * Calls a helper, and throws its error as a DOMException. A result that does not fit in memory stays a RangeError.
 * @param {string} failure the exception's name
 * @param {import("native").Crossing[]} args the helper's name first
 */
function callAs(failure, args) {
  try {
    return apply(native.call, undefined, args);
  } catch (error) {
    if (Object.getPrototypeOf(error) !== Error.prototype) throw error;
    const { message } = /** @type {Error} */ (error);
    if (string.startsWith(message, UNSUPPORTED)) throw exception("NotSupportedError", string.slice(message, UNSUPPORTED.length));
    throw exception(failure, message);
  }
}

module.exports = {
  exception,
  callAs,
  /** @param {import("native").Crossing[]} args */
  operate: (...args) => callAs("OperationError", args),
  /** @type {(count: number) => Uint8Array} */
  randomBytes: (count) => callAs("QuotaExceededError", ["crypto.random", count]),
};
