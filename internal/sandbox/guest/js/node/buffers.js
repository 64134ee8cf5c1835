// The module node:buffer.

const { Error, Object, Reflect, array, string, typedArray } = require("../core/intrinsics.js");
const { coded, wrongType } = require("./arguments.js");
const { Buffer, from } = require("./buffer.js");
const { utf8, findEncoding } = require("./encodings.js");

/**
 * @param {unknown} input
 * @returns {Uint8Array}
 */
function bytesOf(input) {
  const { isBufferSource, toBytes } = require("../webidl/idl.js");
  if (!isBufferSource(input)) throw wrongType("input", "an instance of ArrayBuffer, Buffer, or TypedArray", input);
  return toBytes(input, "The input");
}

/** @param {unknown} input */
function isUtf8(input) {
  const bytes = bytesOf(input);
  return from(utf8.toBytes(utf8.toText(bytes))).equals(bytes);
}

/** @param {unknown} input */
const isAscii = (input) => typedArray.every(bytesOf(input), (byte) => byte < 0x80);

/**
 * A character that the target lacks becomes a question mark.
 * @param {unknown} source
 * @param {unknown} fromName
 * @param {unknown} toName
 */
function transcode(source, fromName, toName) {
  const bytes = bytesOf(source);
  /** @param {unknown} name */
  const charsetOf = (name) => {
    const found = findEncoding(name);
    if (found !== undefined && found !== findEncoding("hex") && !string.startsWith(string.toLowerCase(`${name}`), "base64")) return found;
    throw coded(Error, "U_ILLEGAL_ARGUMENT_ERROR", `Unable to transcode Buffer: ${name} is not a character encoding`);
  };
  const text = charsetOf(fromName).toText(bytes);
  const target = charsetOf(toName);
  const highest = target === findEncoding("ascii") ? 0x7f : target === findEncoding("latin1") ? 0xff : undefined;
  if (highest === undefined) return from(text, toName);
  let narrow = "";
  for (let i = 0; i < text.length; i++) {
    const code = /** @type {number} */ (string.codePointAt(text, i));
    narrow += code > highest ? "?" : text[i];
    if (code > 0xffff) i++;
  }
  return from(narrow, toName);
}

const constants = Object.freeze({ MAX_LENGTH: 2 ** 53 - 1, MAX_STRING_LENGTH: 536870888 });

module.exports = {
  Buffer, transcode, isUtf8, isAscii, constants,
  kMaxLength: constants.MAX_LENGTH,
  kStringMaxLength: constants.MAX_STRING_LENGTH,
  INSPECT_MAX_BYTES: 50,
};

array.forEach([["atob", "../encoding/base64.js"], ["btoa", "../encoding/base64.js"], ["Blob", "../fetch/blob.js"], ["File", "../fetch/blob.js"]], (lazy) => {
  const get = () => require(lazy[1])[lazy[0]];
  Reflect.defineProperty(module.exports, lazy[0], /** @type {{}} */ ({ __proto__: null, get, enumerable: true, configurable: true }));
});
