// A parsed URL, as Go hands it over.

const { call } = require("native");
const { apply, Error, Object, TypeError, string } = require("../core/intrinsics.js");

/**
 * The query and the fragment have their ? and #, unless there is none. The head is the href up to the path.
 * @typedef {[scheme: string, username: string, password: string, host: string, port: string, path: string,
 *   query: string, fragment: string, head: string]} Fields
 */

/**
 * Calls a helper that returns fields or undefined. What it refuses is a TypeError.
 * @param {string} separator
 * @param {import("native").Crossing[]} args the helper's name, and its arguments
 * @returns {any}
 */
function callForFields(separator, args) {
  let reply;
  try {
    reply = apply(call, undefined, args);
  } catch (error) {
    if (Object.getPrototypeOf(error) !== Error.prototype) throw error; // the engine's own, such as a full stack
    throw new TypeError(/** @type {Error} */ (error).message);
  }
  return reply === undefined ? undefined : string.split(reply, separator);
}

/** @type {(input: string, base?: string) => Fields | undefined} */
const parseFields = (input, base) => callForFields("\n", ["url.parse", input, base]);

/** @param {Fields} fields */
const hrefOf = (fields) => fields[8] + fields[5] + fields[6] + fields[7];

module.exports = { callForFields, parseFields, hrefOf };
