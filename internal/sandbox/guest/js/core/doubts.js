// What the JSON of a value does not show: that a null was NaN, and that an integer may have been rounded. The JSON itself
// stays as it is, since stored runs replay against it. The caller's side decides what a doubt means for a tool.

const { JSON, Object, Set, String, array, set } = require("./intrinsics.js");

const MOST_LOST = 5;
const MOST_LARGE = 500;

/** @returns {string[]} */
const newList = () => Object.setPrototypeOf([], null);

/** The large integers that have arrived with all their digits. */
const received = new Set();

let lost = newList();
let large = new Set();

module.exports = {
  /** @param {() => string} describe says where it is, and what it was */
  noteLost(describe) {
    if (lost.length < MOST_LOST) array.push(lost, describe());
  },

  /** @param {number} value */
  noteLarge(value) {
    if (set.size(large) < MOST_LARGE) set.add(large, value);
  },

  noteReceived: (/** @type {number} */ value) => void set.add(received, value),

  /** Returns the JSON of a dispatch.Doubts with all that was noted since the last time, or "" if that is nothing. */
  take() {
    if (lost.length + set.size(large) === 0) return "";
    const doubts = { __proto__: null, lost, large: newList(), received: newList() };
    set.forEach(large, (value) => array.push(set.has(received, value) ? doubts.received : doubts.large, String(value)));
    lost = newList();
    large = new Set();
    return JSON.stringify(doubts);
  },
};
