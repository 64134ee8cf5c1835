// The built-in modules, which import and require find after the request's own.

const { Object, array, string } = require("./intrinsics.js");

/**
 * Each module's name, and the library's file whose exports it is.
 * @type {Record<string, string>}
 */
const files = Object.setPrototypeOf(
  {
    "node:buffer": "../node/buffers.js",
    "node:crypto": "../node/crypto.js",
    "node:path": "../node/path.js",
    "node:url": "../node/url.js",
  },
  null,
);

/** @param {string} specifier with or without "node:" */
function resolve(specifier) {
  const name = string.startsWith(specifier, "node:") ? specifier : `node:${specifier}`;
  if (name === "node:path/posix") return "node:path";
  return name in files ? name : undefined;
}

module.exports = {
  resolve,
  load: (/** @type {string} */ name) => require(files[name]),
  /** Each name, after a comma and a space. */
  available: array.reduce(Object.keys(files), (list, name) => `${list}, ${name}`, ""),
  /** What to use in the place of a module that is not there: a sentence and a space, or "". */
  advice: (/** @type {string} */ specifier) => require("../node/advice.js").forMissingModule(specifier),
};
