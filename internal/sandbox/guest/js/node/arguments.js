// The errors that Node's modules throw for a bad argument. Programs tell them apart by `code`.

const { kindOf } = require("native");
const { define, isInteger, RangeError, TypeError, string } = require("../core/intrinsics.js");

/**
 * @param {new (message: string) => Error} type
 * @param {string} code
 * @param {string} message
 */
function coded(type, code, message) {
  const error = new type(message);
  define(error, "code", code, true);
  return error;
}

/**
 * @param {unknown} value
 * @returns {string}
 */
const brief = (value) => require("../console/inspect.js").inspect(value, { depth: -1, maxStringLength: 28 }, 128);

/**
 * @param {string} name
 * @param {string} wanted such as "of type string"
 * @param {any} value
 */
function wrongType(name, wanted, value) {
  let given = `type ${typeof value} (${brief(value)})`;
  if (value === undefined || value === null) given = `${value}`;
  else if (kindOf(value) !== undefined) given = `an instance of ${kindOf(value) === "Promise" ? "Promise" : (value.constructor?.name ?? "Object")}`;
  const subject = string.includes(name, " ") ? name : `"${name}" argument`;
  return coded(TypeError, "ERR_INVALID_ARG_TYPE", `The ${subject} must be ${wanted}. Received ${given}`);
}

/** @type {(name: string, range: string, value: unknown) => Error} */
const outOfRange = (name, range, value) =>
  coded(RangeError, "ERR_OUT_OF_RANGE", `The value of "${name}" is out of range. It must be ${range}. Received ${brief(value)}`);

/** @type {(name: string, value: unknown) => Error} */
const wrongValue = (name, value) => coded(TypeError, "ERR_INVALID_ARG_VALUE", `The argument '${name}' is invalid. Received ${brief(value)}`);

/** @param {string} [name] */
const outOfBounds = (name) =>
  coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", name ? `"${name}" is outside of buffer bounds` : "Attempt to access memory outside buffer bounds");

/**
 * @param {unknown} value
 * @param {string} name
 */
function stringOf(value, name) {
  if (typeof value !== "string") throw wrongType(name, "of type string", value);
  return value;
}

/**
 * @param {unknown} value
 * @param {string} name
 * @param {number} [max]
 */
function offsetOf(value, name, max = 2 ** 53 - 1) {
  if (typeof value !== "number") throw wrongType(name, "of type number", value);
  if (!isInteger(value)) throw outOfRange(name, "an integer", value);
  if (value < 0 || value > max) throw outOfRange(name, `>= 0 && <= ${max}`, value);
  return value;
}

module.exports = { coded, wrongType, outOfRange, wrongValue, outOfBounds, stringOf, offsetOf };
