// The built-in modules, which import and require find after the request's own.

const { Object, array, string } = require("./intrinsics.js");

/**
 * Each module's name, and the library's file whose exports it is.
 * @type {Record<string, string>}
 */
const files = Object.setPrototypeOf({}, null);

/** @param {string} specifier with or without "node:" */
function resolve(specifier) {
  const name = string.startsWith(specifier, "node:") ? specifier : `node:${specifier}`;
  return name in files ? name : undefined;
}

module.exports = {
  resolve,
  load: (/** @type {string} */ name) => require(files[name]),
  /** Each name, after a comma and a space. */
  available: array.reduce(Object.keys(files), (list, name) => `${list}, ${name}`, ""),
  /** What to use in the place of a module that is not there: a sentence and a space, or "". */
  advice: (/** @type {string} */ specifier) => (string.includes(specifier, "://") ? "Nothing is ever downloaded. " : ""),
};
