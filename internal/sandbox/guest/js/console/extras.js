// The console's counters, timers, groups, traces and assertions.

const { call } = require("native");
const { Error, Map, Math, array, map, number, string } = require("../core/intrinsics.js");
const { Level, output, emit, format, print } = require("./console.js");

/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} when each timer was started */
const timers = new Map();

/** @param {string} text */
const warn = (text) => print(Level.WARN, [`Warning: ${text}`]);

/** @param {number} ms */
function durationOf(ms) {
  if (ms < 1000) return `${+number.toFixed(ms, 3)}ms`;
  if (ms < 60000) return `${number.toFixed(ms / 1000, 3)}s`;
  const minutes = Math.floor(ms / 60000);
  const seconds = string.padStart(number.toFixed((ms % 60000) / 1000, 3), 6, "0");
  if (minutes < 60) return `${minutes}:${seconds} (m:ss.mmm)`;
  return `${Math.floor(minutes / 60)}:${string.padStart(`${minutes % 60}`, 2, "0")}:${seconds} (h:mm:ss.mmm)`;
}

/**
 * @param {string} method
 * @param {string} label
 * @param {unknown[]} args
 */
function showTimer(method, label, args) {
  const start = map.get(timers, label);
  if (start === undefined) return warn(`No such label '${label}' for console.${method}()`);
  array.unshift(args, "%s: %s", label, durationOf(call("performanceNow") - start));
  print(Level.LOG, args);
}

module.exports = {
  /** @param {string} label */
  count(label) {
    const count = (map.get(counts, label) ?? 0) + 1;
    map.set(counts, label, count);
    print(Level.LOG, [`${label}: ${count}`]);
  },

  /** @param {string} label */
  countReset(label) {
    if (!map.delete(counts, label)) warn(`Count for '${label}' does not exist`);
  },

  /** @param {string} label */
  time(label) {
    if (map.has(timers, label)) warn(`Label '${label}' already exists for console.time()`);
    else map.set(timers, label, call("performanceNow"));
  },

  /** @type {(label: string, args: unknown[]) => void} */
  timeLog: (label, args) => showTimer("timeLog", label, args),

  /** @param {string} label */
  timeEnd(label) {
    showTimer("timeEnd", label, []);
    map.delete(timers, label);
  },

  /** @param {unknown[]} args */
  group(args) {
    if (args.length > 0) print(Level.LOG, args);
    output.margin += 2;
  },

  groupEnd() {
    if (output.margin > 0) output.margin -= 2;
  },

  /** @param {unknown[]} args */
  assertionFailed(args) {
    if (args.length > 0 && typeof args[0] === "string") args[0] = `Assertion failed: ${args[0]}`;
    else array.unshift(args, "Assertion failed");
    emit(Level.WARN, (room) => format(args, room));
  },

  /** @type {(args: unknown[], room: number) => string} */
  trace(args, room) {
    const message = format(args, room);
    const frames = require("../core/failure.js").framesOf(new Error());
    return `Trace${message && ": "}${message}${frames && "\n"}${frames}`;
  },

  /** @type {(value: unknown, options: any, room: number) => string} */
  dir: (value, options, room) => require("./inspect.js").inspect(value, { __proto__: null, customInspect: false, ...options }, room),
};
