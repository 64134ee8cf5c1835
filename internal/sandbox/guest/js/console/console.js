// The console. Most programs log only text and numbers, so all else is loaded when it is first needed.

const { call } = require("native");
const { Reflect, String, Symbol, string } = require("../core/intrinsics.js");
const limits = require("../core/limits.js");

/** workerproto's numbers for the levels. */
const Level = { LOG: 0, INFO: 1, DEBUG: 2, WARN: 3, ERROR: 4 };

/** The spaces that open groups put before each line. */
const output = { margin: 0 };

/**
 * Logs what `make` returns, unless the output has been cut. It may stop once it has more than `room` characters.
 * @param {number} level
 * @param {(room: number) => string} make
 */
function emit(level, make) {
  const room = /** @type {number} */ (limits.logRoom ??= call("logRoom"));
  if (room < 0) return;
  let text = make(room);
  if (output.margin > 0) text = string.repeat(" ", output.margin) + require("./layout.js").indent(text, output.margin, room);
  limits.logRoom = call("log", level, text.length > room ? string.slice(text, 0, room + 1) : text);
}

/**
 * Shows values one after another, with no regard to format specifiers.
 * @param {string} text what comes before them
 * @param {unknown[]} args
 * @param {number} from
 * @param {number} room
 */
function append(text, args, from, room) {
  for (let i = from; i < args.length && text.length <= room; i++) {
    const value = args[i];
    const type = typeof value;
    if (i > 0) text += " ";
    if (typeof value === "string") text += value.length > room ? string.slice(value, 0, room + 1) : value;
    else if (type === "number") text += value === 0 && 1 / value < 0 ? "-0" : value;
    else if (type === "boolean" || value === undefined || value === null) text += String(value);
    else text += require("./inspect.js").inspect(value, undefined, room - text.length);
  }
  return text;
}

/**
 * @param {unknown[]} args
 * @param {number} room
 * @returns {string}
 */
function format(args, room) {
  const specified = args.length > 1 && typeof args[0] === "string" && string.includes(args[0], "%");
  return specified ? require("./specifiers.js").substitute(args, room) : append("", args, 0, room);
}

/**
 * @param {number} level
 * @param {unknown[]} args
 */
const print = (level, args) => emit(level, (room) => format(args, room));

const extras = () => require("./extras.js");

/** @type {Record<string, (...args: unknown[]) => void>} */
const console = {
  log: (...args) => print(Level.LOG, args),
  info: (...args) => print(Level.INFO, args),
  debug: (...args) => print(Level.DEBUG, args),
  warn: (...args) => print(Level.WARN, args),
  error: (...args) => print(Level.ERROR, args),
  dir: (value = undefined, options = undefined) => emit(Level.LOG, (room) => extras().dir(value, options, room)),
  time: (label = "default") => extras().time(`${label}`),
  timeEnd: (label = "default") => extras().timeEnd(`${label}`),
  timeLog: (label = "default", ...args) => extras().timeLog(`${label}`, args),
  trace: (...args) => emit(Level.ERROR, (room) => extras().trace(args, room)),
  assert: (holds = false, ...args) => (holds ? undefined : extras().assertionFailed(args)),
  clear() {},
  count: (label = "default") => extras().count(`${label}`),
  countReset: (label = "default") => extras().countReset(`${label}`),
  group: (...args) => extras().group(args),
  groupEnd: () => extras().groupEnd(),
  table: (data = undefined, columns = undefined) => require("./table.js").table(data, columns),
  dirxml: (...args) => print(Level.LOG, args),
  groupCollapsed: (...args) => extras().group(args),
  profile() {},
  profileEnd() {},
  timeStamp() {},
};
Reflect.setPrototypeOf(console, {});
Reflect.defineProperty(console, Symbol.toStringTag, /** @type {{}} */ ({ __proto__: null, value: "console", configurable: true }));

module.exports = { console, Level, output, emit, append, format, print };
