// What blobs and bodies do with their content, which stays a string for as long as nothing needs its bytes.

const { Uint8Array, string, typedArray } = require("../core/intrinsics.js");

/** @type {(content: string | Uint8Array) => Uint8Array} */
const bytesOf = (content) => (typeof content === "string" ? require("../encoding/utf8.js").encode(content) : content);

/**
 * Returns the text without its byte order mark.
 * @param {string | Uint8Array} content
 * @returns {string}
 */
function textOf(content) {
  const text = typeof content === "string" ? content : require("../encoding/utf8.js").decode(content);
  return text !== "" && text[0] === "\ufeff" ? string.slice(text, 1) : text;
}

/** @param {Uint8Array} bytes @param {number} start @param {number} end */
const view = (bytes, start, end) => new Uint8Array(typedArray.buffer(bytes), typedArray.byteOffset(bytes) + start, end - start);

/**
 * Returns new bytes, and uses up the list.
 * @param {any[]} pieces strings and Uint8Arrays
 */
function join(pieces) {
  if (pieces.length === 1 && typeof pieces[0] === "string") return bytesOf(pieces[0]);
  let size = 0;
  for (let i = 0; i < pieces.length; i++) size += typedArray.length((pieces[i] = bytesOf(pieces[i])));
  const joined = new Uint8Array(size);
  for (let i = 0, at = 0; i < pieces.length; at += typedArray.length(pieces[i++])) typedArray.set(joined, pieces[i], at);
  return joined;
}

/** @param {string} text @param {string} newline what each CR, LF or CRLF becomes */
const withNewlines = (text, newline) => string.replaceAll(string.replaceAll(string.replaceAll(text, "\r\n", "\n"), "\r", "\n"), "\n", newline);

module.exports = { bytesOf, textOf, view, join, withNewlines };
