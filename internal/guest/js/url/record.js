// A parsed URL, as Go hands it over.

const { call } = require("native");
const { TypeError, string } = require("../core/intrinsics.js");

/**
 * The query and the fragment have their ? and #, unless there is none. The head is the href up to the path.
 * @typedef {[scheme: string, username: string, password: string, host: string, port: string, path: string,
 *   query: string, fragment: string, head: string]} Fields
 */

/**
 * Calls a helper that returns lines or undefined. What it refuses is a TypeError.
 * @param {string} name
 * @param {string} first
 * @param {string} [second]
 * @param {string} [third]
 * @returns {any}
 */
function callForLines(name, first, second, third) {
  let reply;
  try {
    reply = call(name, first, second, third);
  } catch (error) {
    throw new TypeError(/** @type {Error} */ (error).message);
  }
  return reply === undefined ? undefined : string.split(reply, "\n");
}

/** @type {(input: string, base?: string) => Fields | undefined} */
const parseFields = (input, base) => callForLines("url.parse", input, base);

/** @param {Fields} fields */
const hrefOf = (fields) => fields[8] + fields[5] + fields[6] + fields[7];

module.exports = { callForLines, parseFields, hrefOf };
