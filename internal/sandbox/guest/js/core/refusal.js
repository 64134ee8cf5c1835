// A call's error that has more than a message.

const { define, Object } = require("./intrinsics.js");
const { parse } = require("./revive.js");

/**
 * @param {string} json a journal.Failure
 * @param {new (message: string) => Error} Class
 */
function errorOf(json, Class) {
  const failure = parse(json);
  const error = new Class(failure.message);
  if (Object.hasOwn(failure, "data")) define(error, "data", failure.data, true);
  if (Object.hasOwn(failure, "code")) define(error, "code", failure.code, true);
  if (Object.hasOwn(failure, "outcome")) define(error, "outcome", failure.outcome, true);
  return error;
}

module.exports = { errorOf };
