// application/x-www-form-urlencoded, from the URL standard.

const { decodeURIComponent, encodeURIComponent, array, string } = require("../core/intrinsics.js");

/** @typedef {[name: string, value: string]} Pair */

/**
 * @param {string | Uint8Array} input
 * @returns {Pair[]}
 */
function parseForm(input) {
  const text = typeof input === "string" ? string.toWellFormed(input) : require("./percent.js").escapeHighBytes(input);
  const fields = string.split(string.replaceAll(text, "+", " "), "&");
  /** @type {Pair[]} */
  const pairs = [];
  for (let i = 0; i < fields.length; i++) {
    const field = fields[i];
    if (field === "") continue;
    const at = string.indexOf(field, "=");
    array.push(pairs, at < 0 ? [unescape(field), ""] : [unescape(string.slice(field, 0, at)), unescape(string.slice(field, at + 1))]);
  }
  return pairs;
}

/** @param {string} text */
function unescape(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return require("./percent.js").unescapeLeniently(text);
  }
}

/** Where this format and encodeURIComponent differ. */
const DIFFERENCES = ["%20", "+", "!", "%21", "'", "%27", "(", "%28", ")", "%29", "~", "%7E"];

/** @param {readonly (readonly [string, string])[]} pairs */
function serializeForm(pairs) {
  let text = "";
  for (let i = 0; i < pairs.length; i++) {
    text += `${i ? "&" : ""}${encodeURIComponent(string.toWellFormed(pairs[i][0]))}=${encodeURIComponent(string.toWellFormed(pairs[i][1]))}`;
  }
  for (let i = 0; i < DIFFERENCES.length; i += 2) text = string.replaceAll(text, DIFFERENCES[i], DIFFERENCES[i + 1]);
  return text;
}

module.exports = { parseForm, serializeForm };
