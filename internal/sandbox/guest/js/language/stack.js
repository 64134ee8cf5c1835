// Error.captureStackTrace, for QuickJS. Its stacks are lines of frames, with no message before them.

const { Error, Math, String, TypeError, array, define, string } = require("../core/intrinsics.js");

/** @param {unknown} _self @param {any[]} args */
function captureStackTrace(_self, args) {
  const target = array.at(args, 0);
  const above = array.at(args, 1);
  if (target === null || (typeof target !== "object" && typeof target !== "function")) throw new TypeError(`Invalid argument ${String(target)}`);
  // The first two frames are this function and the method that called it.
  const frames = array.slice(string.split(`${new Error().stack}`, "\n"), 2, -1);
  // A frame tells only its function's name, so that is what is looked for.
  const start = typeof above === "function" ? array.findIndex(frames, (frame) => string.startsWith(frame, `    at ${above.name} (`)) + 1 : 0;
  const limit = /** @type {any} */ (Error).stackTraceLimit;
  const stack = typeof limit !== "number" ? undefined : array.reduce(array.slice(frames, start, start + Math.max(limit, 0)), (text, frame) => `${text}${frame}\n`, "");
  if (!define(target, "stack", stack)) throw new TypeError("Cannot define property stack, object is not extensible");
}

module.exports = { captureStackTrace };
