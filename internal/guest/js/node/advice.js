// What to tell a model that reaches for a part of Node that is not here.

module.exports = {
  /** Returns what to add to the message of an uncaught ReferenceError, or "". */
  forMissingName: (/** @type {string} */ _message) => "",
};
