// structuredClone, from the HTML standard. It copies in one pass, with no serialized form between.

const { kindOf } = require("native");
const intrinsics = require("../core/intrinsics.js");
const { interfaceOf, isObject, requireArguments, toDictionary, toSequence } = require("../webidl/idl.js");

const {
  define, isView, late, Array, ArrayBuffer, AsyncIteratorPrototype, DataView, Date, IteratorPrototype, Map, Object, RegExp, Set, String,
  Symbol, TypeError, Uint8Array, array, arrayBuffer, bigInt, boolean, dataView, date, fn, map, number, object, regExp, set, string, typedArray,
} = intrinsics;

/** @typedef {Map<unknown, unknown>} Copies by original */

const ObjectPrototype = Object.getPrototypeOf({});
const ERROR_NAMES = ["EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError"];
const OPAQUE_TAG = /^(?:(?:Intl|Temporal)\.\w+|FinalizationRegistry|(?:Async)?DisposableStack)$/;

/** @param {string} message */
const cloneError = (message) => new (require("../webidl/exception.js").DOMException)(message, "DataCloneError");

/** @param {string} what */
const uncloneable = (what) => cloneError(`${what} could not be cloned.`);

/** @param {unknown} primitive */
const boxed = (primitive) => /** @type {any} */ (object).valueOf(primitive);

/**
 * @param {any} value @param {Copies} copies
 * @returns {any}
 */
function copyOf(value, copies) {
  if (typeof value === "function") throw uncloneable(fn.toString(value));
  if (typeof value === "symbol") throw uncloneable(String(value));
  if (typeof value !== "object" || value === null) return value;
  const known = map.get(copies, value);
  if (known !== undefined) return known;

  const kind = kindOf(value);
  const isPlain = kind === "Object" && Object.getPrototypeOf(value) === ObjectPrototype && !isView(value);
  const special = isPlain || kind === "Array" ? undefined : specialCopy(value, kind, copies);
  if (special !== undefined) {
    map.set(copies, value, special);
    return special;
  }
  /** @type {any} */
  const copy = kind === "Array" ? new Array(value.length) : {};
  map.set(copies, value, copy);
  const keys = Object.keys(value);
  for (let i = 0; i < keys.length; i++) {
    const key = keys[i];
    if (!Object.hasOwn(value, key)) continue; // a getter deleted it
    const item = copyOf(value[key], copies);
    if (key in copy) define(copy, key, item, true);
    else copy[key] = item;
  }
  return copy;
}

/**
 * Returns undefined for an object that is copied by its properties.
 * @param {any} value @param {ReturnType<typeof kindOf>} kind @param {Copies} copies
 */
function specialCopy(value, kind, copies) {
  if (isView(value)) return copyView(value, copies);
  switch (kind) {
    case "Boolean": return boxed(boolean.valueOf(value));
    case "Number": return boxed(number.valueOf(value));
    case "String": return boxed(string.valueOf(value));
    case "BigInt": return boxed(bigInt.valueOf(value));
    case "Date": return new Date(date.getTime(value));
    case "RegExp": return new RegExp(value);
    case "ArrayBuffer": return copyBuffer(value);
    case "Map": return copyMap(value, copies);
    case "Set": return copySet(value, copies);
    case "Error": case "Object": break;
    default: throw uncloneable(`#<${kind}>`);
  }
  const traits = interfaceOf(value);
  if (traits?.clone) return traits.clone(value);
  if (traits || isOpaque(value)) throw uncloneable(object.toString(value));
  return kind === "Error" ? copyError(value, copies) : undefined;
}

/**
 * Whether an object is a builtin whose state no property shows. Its prototypes tell, since the engines do not.
 * @param {object} value
 */
function isOpaque(value) {
  for (let holder = value; (holder = Object.getPrototypeOf(holder)) !== null && holder !== ObjectPrototype && kindOf(holder) !== "Proxy"; ) {
    if (holder === IteratorPrototype || holder === AsyncIteratorPrototype) return true;
    const tag = Object.getOwnPropertyDescriptor(holder, Symbol.toStringTag);
    if (tag && Object.hasOwn(tag, "value") && typeof tag.value === "string" && regExp.exec(OPAQUE_TAG, tag.value) !== null) return true;
  }
  return false;
}

/** @param {Map<unknown, unknown>} value @param {Copies} copies */
function copyMap(value, copies) {
  const copy = new Map();
  const entries = new Map(); // as they are now, whatever a getter does later
  map.set(copies, value, copy);
  map.forEach(value, (item, key) => map.set(entries, key, item));
  map.forEach(entries, (item, key) => map.set(copy, copyOf(key, copies), copyOf(item, copies)));
  return copy;
}

/** @param {Set<unknown>} value @param {Copies} copies */
function copySet(value, copies) {
  const copy = new Set();
  const items = new Set();
  map.set(copies, value, copy);
  set.forEach(value, (item) => set.add(items, item));
  set.forEach(items, (item) => set.add(copy, copyOf(item, copies)));
  return copy;
}

/** @param {Error} value @param {Copies} copies */
function copyError(value, copies) {
  const { name, stack } = value;
  const copy = new (/** @type {any} */ (intrinsics)[array.includes(ERROR_NAMES, name) ? name : "Error"])();
  map.set(copies, value, copy);
  const message = Object.getOwnPropertyDescriptor(value, "message");
  const cause = Object.getOwnPropertyDescriptor(value, "cause");
  define(copy, "stack", typeof stack === "string" ? stack : undefined);
  if (message && Object.hasOwn(message, "value")) define(copy, "message", `${message.value}`);
  if (cause && Object.hasOwn(cause, "value")) define(copy, "cause", copyOf(cause.value, copies));
  return copy;
}

/** @param {ArrayBuffer} buffer */
function copyBuffer(buffer) {
  if (arrayBuffer.detached(buffer)) throw cloneError("An ArrayBuffer is detached and could not be cloned.");
  const length = arrayBuffer.byteLength(buffer);
  const copy = new ArrayBuffer(length, arrayBuffer.resizable(buffer) ? { maxByteLength: arrayBuffer.maxByteLength(buffer) } : undefined);
  typedArray.set(new Uint8Array(copy), new Uint8Array(buffer));
  return copy;
}

/** @param {any} view @param {Copies} copies */
function copyView(view, copies) {
  const name = /** @type {string | undefined} */ (typedArray[Symbol.toStringTag](view));
  const kind = /** @type {any} */ (name === undefined ? dataView : typedArray);
  const View = name === undefined ? DataView : name === "Float16Array" ? late.Float16Array : /** @type {any} */ (intrinsics)[name];
  try {
    if (name === undefined) dataView.byteLength(view);
    else typedArray.at(view, 0);
  } catch {
    throw uncloneable("A view that is detached or out of bounds");
  }
  const buffer = kind.buffer(view);
  const unit = name === undefined ? 1 : View.BYTES_PER_ELEMENT;
  const length = tracksLength(view, kind, unit) ? undefined : kind.byteLength(view) / unit;
  return new View(copyOf(buffer, copies), kind.byteOffset(view), length);
}

/**
 * Whether a view grows with its buffer, which only growing the buffer shows. If that is full, a view that reaches its
 * end is taken to.
 * @param {unknown} view @param {any} kind @param {number} unit
 */
function tracksLength(view, kind, unit) {
  const buffer = kind.buffer(view);
  if (!arrayBuffer.resizable(buffer)) return false;
  const size = arrayBuffer.byteLength(buffer);
  const before = kind.byteLength(view);
  if (kind.byteOffset(view) + before !== size) return false;
  if (size + unit > arrayBuffer.maxByteLength(buffer)) return true;
  arrayBuffer.resize(buffer, size + unit);
  const after = kind.byteLength(view);
  arrayBuffer.resize(buffer, size);
  return after > before;
}

/**
 * Returns a copy of a value, and what each transferred object became. Nothing is transferred if the copy fails.
 * @param {unknown} value @param {readonly object[]} transfers
 */
function cloneWithTransfer(value, transfers) {
  /** @type {Copies} */
  const copies = new Map();
  if (transfers.length === 0) return { copy: copyOf(value, copies), moved: transfers };
  const moves = require("./transfer.js").plan(transfers, copies);
  const copy = copyOf(value, copies);
  return { copy, moved: moves() };
}

/** @param {unknown} list @param {unknown} [method] its Symbol.iterator, if that has been read */
function toTransfers(list, method) {
  const check = (/** @type {unknown} */ item) => {
    if (!isObject(item)) throw new TypeError("Each item of a transfer list must be an object");
    return item;
  };
  return list === undefined ? [] : toSequence(list, check, "A transfer list", method);
}

const globals = {
  /** @param {unknown} value @param {unknown} options */
  structuredClone(value, options = undefined) {
    requireArguments(arguments.length, 1, "structuredClone");
    return cloneWithTransfer(value, toTransfers(toDictionary(options, "The options of structuredClone").transfer)).copy;
  },
};

module.exports = { structuredClone: globals.structuredClone, cloneError, cloneWithTransfer, toTransfers };
