// The format specifiers in a log's first argument: %s, %d, %i, %f, %j, %o, %O, %c and %%.

const { kindOf, proxyTarget } = require("native");
const { parseFloat, parseInt, JSON, Number, Object, String, Symbol, TypeError, array, string } = require("../core/intrinsics.js");
const { append } = require("./console.js");

/** The classes whose own way to become a string says less than the console does. */
const BUILT_IN = string.split(
  "Object Function Array Number Boolean String Symbol Date Promise RegExp Error AggregateError EvalError RangeError " +
    "ReferenceError SyntaxError TypeError URIError ArrayBuffer DataView Map BigInt Set WeakMap WeakSet WeakRef",
  " ",
);

/** @type {(value: unknown, options: object | undefined, room: number) => string} */
const inspect = (value, options, room) => require("./inspect.js").inspect(value, options, room);

/**
 * A provider may have a tool named toString or valueOf, so it is never converted.
 * @param {unknown} value
 */
const mayBeProvider = (value) => kindOf(value) === "Object" && kindOf(Object.getPrototypeOf(value)) === "Proxy";

/**
 * Reports whether an object has a toString or a Symbol.toPrimitive that is not one of the language's.
 * @param {any} value
 */
function convertsItself(value) {
  // A proxy's target can lead back to an object that inherits from the proxy.
  for (let holder = value, steps = 0; holder !== null && steps < 1000; holder = Object.getPrototypeOf(holder), steps++) {
    while (kindOf(holder) === "Proxy") holder = proxyTarget(holder);
    if (holder === null) return false;
    const has = (/** @type {PropertyKey} */ key) => Object.hasOwn(holder, key) && typeof holder[key] === "function";
    if (has("toString") || has(Symbol.toPrimitive)) {
      return holder === value || !array.includes(BUILT_IN, Object.getOwnPropertyDescriptor(holder, "constructor")?.value?.name);
    }
  }
  return false;
}

/**
 * @param {unknown} value
 * @param {(value: any) => number} convert
 */
function numeric(value, convert) {
  const result = typeof value === "symbol" || mayBeProvider(value) ? NaN : convert(value);
  return Object.is(result, -0) ? "-0" : `${result}`;
}

/** @param {unknown} value */
function json(value) {
  try {
    return `${JSON.stringify(value)}`;
  } catch (error) {
    if (error instanceof TypeError && string.includes(error.message, "circular")) return "[Circular]";
    throw error;
  }
}

/** @type {Record<string, (value: unknown, room: number) => string>} */
const specifiers = {
  s(value, room) {
    if (typeof value === "number" || typeof value === "bigint") return append("", [value], 0, room);
    if (typeof value !== "object" || value === null || (!mayBeProvider(value) && convertsItself(value))) return String(value);
    return inspect(value, { depth: 0 }, room);
  },
  d: (value) => (typeof value === "bigint" ? `${value}n` : numeric(value, Number)),
  i: (value) => (typeof value === "bigint" ? `${value}n` : numeric(value, parseInt)),
  f: (value) => numeric(value, parseFloat),
  j: json,
  o: (value, room) => inspect(value, { showHidden: true, depth: 4 }, room),
  O: (value, room) => inspect(value, undefined, room),
  c: () => "",
};
Object.setPrototypeOf(specifiers, null);

/**
 * @param {any[]} args a template, and then values
 * @param {number} room
 */
function substitute(args, room) {
  const template = args[0];
  let text = "";
  let next = 1;
  let copied = 0;
  for (let at = 0; text.length <= room && (at = string.indexOf(template, "%", at)) >= 0 && at + 1 < template.length; at += 2) {
    const letter = template[at + 1];
    if (letter !== "%" && !(letter in specifiers && next < args.length)) continue;
    text += string.slice(template, copied, at);
    text += letter === "%" ? "%" : string.slice(specifiers[letter](args[next++], room - text.length), 0, room + 1);
    copied = at + 2;
  }
  return append(text + string.slice(template, copied, copied + room + 1), args, next, room);
}

module.exports = { substitute };
