// Percent-decoding for what decodeURIComponent refuses: a stray %, and bytes that are not UTF-8.

const { Uint8Array, string, typedArray } = require("../core/intrinsics.js");
const { decode, encode, view } = require("../encoding/utf8.js");

/** @param {number} byte gives -1 unless it is a hexadecimal digit */
const valueOf = (byte) => (byte >= 48 && byte <= 57 ? byte - 48 : (byte | 32) >= 97 && (byte | 32) <= 102 ? (byte | 32) - 87 : -1);

/** @param {number} value */
const digitOf = (value) => value + (value < 10 ? 48 : 55);

/** @param {string} text */
function unescapeLeniently(text) {
  const bytes = encode(text);
  const size = typedArray.length(bytes);
  let end = 0;
  for (let i = 0; i < size; i++) {
    const byte = bytes[i] === 37 && i + 2 < size ? (valueOf(bytes[i + 1]) << 4) | valueOf(bytes[i + 2]) : -1;
    bytes[end++] = byte < 0 ? bytes[i] : byte;
    if (byte >= 0) i += 2;
  }
  return decode(view(bytes, 0, end));
}

/**
 * Returns a text that percent-decodes to what the bytes do. Bytes that are not UTF-8 are kept by escaping them, since
 * an escape beside one may complete it.
 * @param {Uint8Array} bytes
 */
function escapeHighBytes(bytes) {
  const size = typedArray.length(bytes);
  const text = decode(bytes);
  if (!string.includes(text, "\ufffd")) return text;
  const escaped = new Uint8Array(3 * size);
  let end = 0;
  for (let i = 0; i < size; i++) {
    const byte = bytes[i];
    escaped[end++] = byte < 128 ? byte : 37;
    if (byte < 128) continue;
    escaped[end++] = digitOf(byte >> 4);
    escaped[end++] = digitOf(byte & 15);
  }
  return decode(view(escaped, 0, end));
}

module.exports = { unescapeLeniently, escapeHighBytes };
