// A call that waits for its turn holds the JSON of its arguments. Here the JSON of a long string is made once, so that
// a thousand calls that pass the same document hold it once.

const { JSON, Object, array, isArray } = require("./intrinsics.js");
const limits = require("./limits.js");

const LONG = 1024;

/** The most strings, and the most characters of them together, that are kept for the next call. */
const MOST_STRINGS = 8;
const MOST_CHARACTERS = 2 ** 21;

/** @type {{ text: string, json: string }[]} the latest last */
const recent = Object.setPrototypeOf([], null);
let characters = 0;

/** @param {string} text */
function sharedJSON(text) {
  if (text.length < LONG || text.length > MOST_CHARACTERS) return undefined;
  for (let i = 0; i < recent.length; i++) {
    if (recent[i].text !== text) continue;
    const found = recent[i];
    for (; i + 1 < recent.length; i++) recent[i] = recent[i + 1];
    recent[i] = found;
    return found.json;
  }
  characters += text.length;
  while (recent.length === MOST_STRINGS || characters > MOST_CHARACTERS) characters -= array.shift(recent).text.length;
  const json = JSON.stringify(text);
  array.push(recent, { text, json });
  return json;
}

/**
 * Whether plain data is a few values, whose long strings make half its JSON. Other data is not worth the slower encoder.
 * @param {unknown} data
 * @param {number} length of its JSON
 */
function isMostlyText(data, length) {
  let room = 1000;
  let text = 0;
  /** @param {any} value */
  function visit(value) {
    if (typeof value === "string" && value.length >= LONG) text += value.length;
    if (typeof value !== "object" || value === null) return;
    const items = isArray(value) ? value : Object.values(value);
    room -= items.length;
    for (let i = 0; i < items.length && room >= 0; i++) visit(items[i]);
  }
  visit(data);
  return room >= 0 && 2 * text >= length;
}

/** @type {typeof import("./values.js").encode} */
function encode(value, path, room, retain) {
  if (value === undefined && !limits.rich) return undefined;
  return require("./encode.js").encode(value, path, room, retain, sharedJSON);
}

module.exports = { isMostlyText, encode };
