// Reads JSON that may hold tagged bytes, or integers whose digits a double would change.

const { late, BigInt, JSON, Object, String, Uint8Array, apply, regExp, typedArray } = require("./intrinsics.js");
const { BINARY_TAG } = require("./values.js");

const INTEGER = /^-?\d+$/;

/**
 * @param {string} _key
 * @param {any} value
 * @param {{ source: string }} [context]
 */
function revive(_key, value, context) {
  if (typeof value === "number") {
    const { source } = /** @type {{ source: string }} */ (context);
    return source.length > 15 && String(value) !== source && regExp.exec(INTEGER, source) ? BigInt(source) : value;
  }
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, BINARY_TAG)) return value;
  if (!Object.hasOwn(value, "data") || typeof value.data !== "string") return value;
  const bytes = apply(late.fromBase64, Uint8Array, [value.data]);
  return value[BINARY_TAG] === "ArrayBuffer" ? typedArray.buffer(bytes) : bytes;
}

module.exports = { parse: (/** @type {string} */ text) => JSON.parse(text, revive) };
