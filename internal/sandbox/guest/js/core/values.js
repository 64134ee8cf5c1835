// Values on their way out of and into the guest. Plain data goes through the engine's own JSON. All else loads
// encode.js or revive.js.

const { isPlain: isPlainNatively, proxyTarget } = require("native");
const { Array, JSON, Object, isArray, object, string } = require("./intrinsics.js");
const limits = require("./limits.js");

const { getPrototypeOf, prototype: ObjectPrototype } = Object;
const { prototype: ArrayPrototype } = Array;
const { __lookupGetter__: getterOf } = object;

const BINARY_TAG = "__codemode_binary_v1__";

/** What all tags begin with. */
const ANY_TAG = "__codemode_";

/** Deeper data, and so any cycle, is left to encode.js. */
const PLAIN_DEPTH = 64;

/** How a reply is to be read: workerproto.Status. */
const Status = { UNDEFINED: 0, PLAIN: 1, RICH: 2, ERROR: 3, RESPONSE: 4, FAILURE: 5 };

/** Why a value cannot cross. Only the library can make or recognise one. */
class Unfit {
  /**
   * @param {"value" | "payload"} kind
   * @param {string} message
   */
  constructor(kind, message) {
    this.kind = kind;
    this.message = message;
  }
}
Object.setPrototypeOf(Unfit.prototype, null);

/**
 * Whether a number is finite, and too small to be the rounded form of an integer.
 * @param {number} value
 */
const isExact = (value) => value <= 9007199254740991 && value >= -9007199254740991;

/**
 * Returns what is left of room after the least that a value's JSON can take. It is negative if there is too little,
 * or if JSON.stringify would not write the value as the value table says. It runs no getter, unless one is an array's item.
 * @param {any} value
 * @param {number} room
 * @param {number} depth
 * @returns {number}
 */
function measure(value, room, depth) {
  if (typeof value === "string") return room - value.length - 2;
  if (typeof value === "number") return isExact(value) && !(limits.rich && Object.is(value, -0)) ? room - 1 : -1;
  if (value === undefined && limits.rich) return -1;
  if (typeof value !== "object") return typeof value === "function" || typeof value === "bigint" ? -1 : room - 1;
  if (value === null) return room - 1;
  if (depth === 0 || proxyTarget(value) !== undefined || "toJSON" in value) return -1;
  const prototype = getPrototypeOf(value);
  if (prototype === ArrayPrototype && isArray(value)) {
    const { length } = value;
    room -= length + 1;
    for (let i = 0; i < length && room >= 0; i++) room = measure(value[i], room, depth - 1);
    return room;
  }
  if (prototype !== ObjectPrototype && prototype !== null) return -1;
  for (const key in value) {
    if (getterOf(value, key) !== undefined) return -1;
    if ((room = measure(value[key], room - key.length, depth - 1)) < 0) break;
  }
  return room - 1;
}

/** @type {(value: unknown, room: number, depth: number, rich: boolean) => boolean} */
const isPlain = isPlainNatively ?? ((value, room, depth) => measure(value, room, depth) >= 0);

/**
 * Returns the JSON of plain data that is likely to fit, and undefined for all else.
 * @param {unknown} value
 * @param {number} room
 */
function encodePlain(value, room) {
  const depth = limits.nesting < PLAIN_DEPTH ? limits.nesting : PLAIN_DEPTH;
  const json = isPlain(value, room, depth, limits.rich) ? JSON.stringify(value) : undefined;
  return json !== undefined && limits.rich && string.includes(json, ANY_TAG) ? undefined : json; // it may have to be escaped
}

/**
 * Returns a value's JSON, undefined if it has none, or an Unfit. What a getter or a toJSON throws is thrown on.
 * @param {unknown} value
 * @param {string} path what the value is called in a message
 * @param {number} room the most characters that it may take
 * @param {boolean} retain whether functions become handles
 * @returns {string | undefined | Unfit}
 */
function encode(value, path, room, retain) {
  if (value === undefined && !limits.rich) return undefined;
  return encodePlain(value, room) ?? require("./encode.js").encode(value, path, room, retain);
}

/**
 * @param {number} status
 * @param {string} text
 * @returns {unknown}
 */
function decode(status, text) {
  if (status === Status.UNDEFINED) return undefined;
  const value = status === Status.PLAIN ? JSON.parse(text) : require("./revive.js").parse(text);
  const mayHaveTags = limits.rich && (string.includes(text, ANY_TAG) || string.includes(text, "\\u00")); // a key can be spelt with escapes
  return mayHaveTags ? require("./rich.js").untag(value) : value;
}

module.exports = { BINARY_TAG, Status, Unfit, isExact, encodePlain, encode, decode };
