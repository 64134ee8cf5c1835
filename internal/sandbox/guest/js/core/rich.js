// The richer tagging that a request may ask for, in which the types that JSON lacks cross as themselves. Each is
// {"__codemode_value_v1__": type, "data": ...}: see docs/programs.md.

const { kindOf } = require("native");
const {
  define, global, isArray, isFinite, isView, BigInt, Date, Map, Number, Object, RegExp, Set, String, Symbol, TypeError,
  array, date, map, regExp, set, string, typedArray,
} = require("./intrinsics.js");

const TAG = "__codemode_value_v1__";

/** An object that has one of these keys itself must not pass for what the key marks. */
const TAGS = [TAG, require("./values.js").BINARY_TAG, "__codemode_handle_v1__"];

const VIEWS = string.split(
  "DataView Int8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float16Array Float32Array Float64Array BigInt64Array BigUint64Array",
  " ",
);

/** @returns {any[]} */
const newList = () => Object.setPrototypeOf([], null);

/**
 * Returns a value's type and data, or undefined if it needs no tag.
 * @param {any} value
 * @returns {{ type: string, data?: unknown } | undefined}
 */
function tagOf(value) {
  if (value === undefined) return { type: "undefined", data: null };
  if (typeof value === "bigint") return { type: "BigInt", data: String(value) };
  if (typeof value === "number") return isFinite(value) && !Object.is(value, -0) ? undefined : { type: "Number", data: value === 0 ? "-0" : String(value) };
  const kind = kindOf(value);
  const data = newList();
  switch (kind) {
    case "Date":
      return { type: kind, data: date.getTime(value) };
    case "RegExp":
      return { type: kind, data: [regExp.source(value), regExp.flags(value)] };
    case "Set":
      set.forEach(value, (member) => array.push(data, member));
      return { type: kind, data };
    case "Map":
      map.forEach(value, (item, key) => array.push(data, [key, item]));
      return { type: kind, data };
    case "DataView":
      return { type: kind, data: require("../webidl/idl.js").toBytes(value, "A view") };
    case "Object": {
      const view = isView(value) ? typedArray[Symbol.toStringTag](/** @type {Uint8Array} */ (value)) : "Uint8Array";
      if (view !== "Uint8Array") return { type: view, data: require("../webidl/idl.js").toBytes(value, "A view") };
      return array.some(TAGS, (tag) => Object.hasOwn(value, tag)) ? { type: kind, data: Object.entries(value) } : undefined;
    }
  }
  return undefined;
}

/**
 * Turns the tags in parsed JSON back into values, in place. A reviver could not keep a property that is undefined.
 * @param {any} value
 * @returns {any}
 */
function untag(value) {
  if (typeof value !== "object" || value === null || isView(value)) return value;
  array.forEach(Object.keys(value), (key) => define(value, key, untag(value[key]), true));
  if (isArray(value) || !Object.hasOwn(value, TAG)) return value;
  const { [TAG]: type, data } = value;
  switch (type) {
    case "undefined":
      return undefined;
    case "Number":
      return Number(data);
    case "BigInt":
      return BigInt(data);
    case "Date":
      return new Date(data);
    case "RegExp":
      return new RegExp(data[0], data[1]);
    case "Set":
      return array.reduce(data, (members, member) => set.add(members, member), new Set());
    case "Map":
      return array.reduce(data, (table, /** @type {unknown[]} */ pair) => map.set(table, pair[0], pair[1]), new Map());
    case "Object":
      return array.reduce(data, (record, /** @type {any[]} */ pair) => (define(record, pair[0], pair[1], true), record), {});
  }
  if (!array.includes(VIEWS, type)) throw new TypeError(`A value has the unknown tag ${String(type)}`);
  return new global[type](typedArray.buffer(data));
}

module.exports = { TAG, tagOf, untag };
