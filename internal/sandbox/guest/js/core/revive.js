// Reads JSON that may hold tagged bytes, or integers whose digits a double would change.

const { late, BigInt, JSON, Object, String, Uint8Array, apply, regExp, typedArray } = require("./intrinsics.js");
const { BINARY_TAG, isExact } = require("./values.js");

const INTEGER = /^-?\d+$/;

/**
 * @param {string} _key
 * @param {any} value
 * @param {{ source: string }} [context]
 */
function revive(_key, value, context) {
  if (typeof value === "number") {
    const { source } = /** @type {{ source: string }} */ (context);
    if (source.length <= 15 || !regExp.exec(INTEGER, source)) return value;
    if (String(value) !== source) return BigInt(source);
    if (!isExact(value)) require("./doubts.js").noteReceived(value);
    return value;
  }
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, BINARY_TAG)) return value;
  if (!Object.hasOwn(value, "data") || typeof value.data !== "string") return value;
  const bytes = apply(late.fromBase64, Uint8Array, [value.data]);
  return value[BINARY_TAG] === "ArrayBuffer" ? typedArray.buffer(bytes) : bytes;
}

module.exports = { parse: (/** @type {string} */ text) => JSON.parse(text, revive) };
