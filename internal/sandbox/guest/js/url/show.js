// How the console shows URLSearchParams.

const { array } = require("../core/intrinsics.js");

/**
 * @param {object} params
 * @param {import("./form.js").Pair[]} pairs
 * @param {number | null} depth
 * @param {{ breakLength?: number }} options
 * @param {(value: unknown, options: object) => string} inspect
 */
function showParams(params, pairs, depth, options, inspect) {
  if (depth !== null && depth < 0) return "[Object]";
  const name = params.constructor?.name || "URLSearchParams";
  if (pairs.length === 0) return `${name} {}`;
  /** @type {string[]} */
  const entries = [];
  array.forEach(pairs, (pair) => array.push(entries, `${inspect(pair[0], options)} => ${inspect(pair[1], options)}`));
  const line = array.join(entries, ", ");
  return line.length > (options.breakLength ?? 80) ? `${name} {\n  ${array.join(entries, ",\n  ")} }` : `${name} { ${line} }`;
}

module.exports = { showParams };
