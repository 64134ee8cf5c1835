// UTF-8, for the whole library. Input of any length crosses to Go in pieces that fit the payload limit.

const { call } = require("native");
const { Math, Uint8Array, array, string, typedArray } = require("../core/intrinsics.js");
const limits = require("../core/limits.js");

/** The most bytes that Go decodes at once. */
const pieceSize = () => Math.max(Math.min(limits.payload, 1 << 20), 4);

/**
 * A view of some of the bytes, made without asking the array for its species.
 * @param {Uint8Array} bytes
 * @param {number} start
 * @param {number} end
 */
const view = (bytes, start, end) => new Uint8Array(typedArray.buffer(bytes), typedArray.byteOffset(bytes) + start, end - start);

/**
 * Half a surrogate pair becomes U+FFFD.
 * @param {string} text
 * @returns {Uint8Array<ArrayBuffer>}
 */
function encode(text) {
  if (text.length * 3 <= limits.payload) return call("encoding.toUTF8", text);
  const step = Math.max(Math.floor(pieceSize() / 3), 2);
  /** @type {Uint8Array[]} */
  const pieces = [];
  let size = 0;
  for (let start = 0, end; start < text.length; start = end) {
    end = start + step;
    if ((string.charCodeAt(text, end - 1) & 0xfc00) === 0xd800) end--;
    const piece = call("encoding.toUTF8", string.slice(text, start, end));
    array.push(pieces, piece);
    size += typedArray.length(piece);
  }
  const bytes = new Uint8Array(size);
  for (let i = 0, at = 0; i < pieces.length; at += typedArray.length(pieces[i++])) typedArray.set(bytes, pieces[i], at);
  return bytes;
}

/**
 * Keeps a byte order mark, and replaces each bad sequence as the Encoding standard does.
 * @param {Uint8Array} bytes
 * @returns {string}
 */
function decode(bytes) {
  const size = typedArray.length(bytes);
  const step = pieceSize();
  if (size <= step) return call("encoding.fromUTF8", bytes);
  let text = "";
  for (let start = 0, end; start < size; start = end) {
    end = Math.min(start + step, size);
    let lead = end; // a piece ends before a byte that continues nothing
    while (lead > end - 4 && (bytes[lead] & 0xc0) === 0x80) lead--;
    if (lead > end - 4) end = lead;
    text += call("encoding.fromUTF8", view(bytes, start, end));
  }
  return text;
}

module.exports = { encode, decode, pieceSize, view };
