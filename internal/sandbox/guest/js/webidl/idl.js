// What Web IDL says of every interface: how its members are defined, and how their arguments are converted.

const { kindOf } = require("native");
const {
  apply, define, isFinite, isView, symbolFor, Math, Object, Reflect, Symbol, TypeError, Uint8Array, WeakMap,
  array, arrayBuffer, dataView, string, typedArray, weakMap,
} = require("../core/intrinsics.js");

/** The key of a method `(depth, options, inspect) => string | object` that says how the console shows an object. */
const inspectKey = symbolFor("nodejs.util.inspect.custom");

/** Given to a constructor that a program may not call, by the library. */
const internal = Symbol("internal");

/**
 * How structuredClone treats the objects of each interface, by its prototype.
 * @type {WeakMap<object, { is(value: any): boolean, clone?: (value: any) => object }>}
 */
const interfaces = new WeakMap();

/**
 * Makes a class an interface: its members enumerable, and its name its tag.
 * @param {Function} type
 * @param {object} [traits]
 * @param {(value: any) => boolean} [traits.is] the brand check, without which any heir of the prototype passes
 * @param {(value: any) => object} [traits.clone] makes it serializable
 * @param {string[]} [traits.show] the attributes that the console shows
 * @param {Record<string, number>} [traits.constants]
 */
function defineInterface(type, traits = Object.create(null)) {
  const { is = () => true, clone, show, constants = {} } = Object.setPrototypeOf(traits, null);
  const { name, prototype } = type;
  array.forEach([type, prototype], (holder) => {
    array.forEach(Object.getOwnPropertyNames(holder), (key) => {
      const own = holder === type ? key === "length" || key === "name" || key === "prototype" : key === "constructor";
      if (!own) Reflect.defineProperty(holder, key, /** @type {{}} */ ({ __proto__: null, enumerable: true }));
    });
    array.forEach(Object.keys(constants), (key) => {
      Reflect.defineProperty(holder, key, /** @type {{}} */ ({ __proto__: null, value: constants[key], enumerable: true }));
    });
  });
  Reflect.defineProperty(prototype, Symbol.toStringTag, /** @type {{}} */ ({ __proto__: null, value: name, configurable: true }));
  weakMap.set(interfaces, prototype, { is, clone });
  if (show === undefined) return;
  /** @type {(this: any, depth: number | null, options: object, inspect: (value: unknown, options: object) => string) => unknown} */
  const shown = function (depth, options, inspect) {
    if (this === prototype || !is(this)) return this;
    if (depth !== null && depth < 0) return `[${name}]`;
    const fields = {};
    array.forEach(show, (key) => define(fields, key, this[key], true));
    return `${this.constructor?.name || name} ${inspect(fields, { ...options, depth })}`;
  };
  define(prototype, inspectKey, shown);
}

/**
 * Returns the traits of the interface that an object belongs to, or undefined.
 * @param {object} value
 */
function interfaceOf(value) {
  for (let holder = value; kindOf(holder) !== "Proxy" && (holder = Object.getPrototypeOf(holder)) !== null; ) {
    const traits = weakMap.get(interfaces, holder);
    if (traits?.is(value)) return /** @type {{ clone?: (value: any) => object }} */ (traits);
  }
  return undefined;
}

/** @param {unknown} key what a constructor was given first */
function requireInternal(key) {
  if (key !== internal) throw new TypeError("Illegal constructor");
}

/**
 * @param {number} given
 * @param {number} needed
 * @param {string} what
 */
function requireArguments(given, needed, what) {
  if (given < needed) throw new TypeError(`${what} needs ${needed} argument${needed > 1 ? "s" : ""}, but got ${given}`);
}

/** @type {(value: unknown) => value is Record<PropertyKey, any>} */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/** @param {unknown} value */
const toDOMString = (value) => `${value}`;

/** @param {unknown} value */
const toUSVString = (value) => string.toWellFormed(`${value}`);

/**
 * @param {unknown} value
 * @param {string} what
 */
function toByteString(value, what) {
  const text = `${value}`;
  for (let i = 0; i < text.length; i++) {
    if (string.charCodeAt(text, i) > 255) throw new TypeError(`${what} has a character above U+00FF at index ${i}, so it is not a ByteString`);
  }
  return text;
}

const EMPTY = Object.freeze(Object.create(null));

/**
 * Returns an object whose members are then to be read once each, in alphabetical order.
 * @param {unknown} value
 * @param {string} what
 * @returns {Record<string, any>}
 */
function toDictionary(value, what) {
  if (value === undefined || value === null) return EMPTY;
  if (!isObject(value)) throw new TypeError(`${what} must be an object`);
  return value;
}

/**
 * @template {string} T
 * @param {unknown} value
 * @param {readonly T[]} allowed
 * @param {string} what
 */
function toEnum(value, allowed, what) {
  const text = /** @type {T} */ (`${value}`);
  if (!array.includes(allowed, text)) throw new TypeError(`${what} must be one of "${array.join(allowed, '", "')}", not "${text}"`);
  return text;
}

/**
 * @template T
 * @param {any} value
 * @param {(item: any) => T} convert
 * @param {string} what
 * @param {unknown} [method] its Symbol.iterator, if that has been read already
 */
function toSequence(value, convert, what, method = isObject(value) ? value[Symbol.iterator] : undefined) {
  if (typeof method !== "function") throw new TypeError(`${what} must be an iterable object`);
  const iterator = apply(method, value, []);
  const { next } = iterator;
  /** @type {T[]} */
  const items = [];
  for (;;) {
    const step = apply(next, iterator, []);
    if (!isObject(step)) throw new TypeError(`The iterator of ${what} did not give an object`);
    if (step.done) return items;
    define(items, items.length, convert(step.value), true);
  }
}

/**
 * Converts to an integer type without [Clamp] or [EnforceRange], which wraps around.
 * @param {any} value
 * @param {8 | 16 | 32 | 64} bits
 * @param {boolean} signed
 */
function toInteger(value, bits, signed) {
  const number = +value;
  if (!isFinite(number)) return 0;
  const range = 2 ** bits;
  const rest = (Math.trunc(number) % range) + 0;
  if (!signed) return rest < 0 ? rest + range : rest;
  return rest >= range / 2 ? rest - range : rest < -range / 2 ? rest + range : rest;
}

/**
 * Converts to an unsigned integer type with [EnforceRange].
 * @param {any} value
 * @param {number} max
 * @param {string} what
 */
function toEnforced(value, max, what) {
  const number = Math.trunc(+value) + 0;
  if (!(number >= 0 && number <= max)) throw new TypeError(`${what} must be a number from 0 to ${max}`);
  return number;
}

/**
 * @param {unknown} value
 * @returns {value is ArrayBuffer | ArrayBufferView}
 */
const isBufferSource = (value) => isView(value) || kindOf(value) === "ArrayBuffer";

/**
 * Returns a view of a BufferSource's bytes, not a copy. One that is detached has none.
 * @param {any} value
 * @param {string} what
 * @returns {Uint8Array}
 */
function toBytes(value, what) {
  if (!isBufferSource(value)) throw new TypeError(`${what} must be an ArrayBuffer, a typed array or a DataView`);
  const source = /** @type {any} */ (value);
  const view = !isView(source) ? undefined : kindOf(source) === "DataView" ? dataView : typedArray;
  const buffer = /** @type {ArrayBuffer} */ (view ? view.buffer(/** @type {any} */ (source)) : source);
  if (arrayBuffer.byteLength(buffer) === 0) return new Uint8Array(0);
  return view ? new Uint8Array(buffer, view.byteOffset(/** @type {any} */ (source)), view.byteLength(/** @type {any} */ (source))) : new Uint8Array(buffer);
}

module.exports = {
  inspectKey, internal, defineInterface, interfaceOf, requireInternal, requireArguments, isObject, isBufferSource,
  toDOMString, toUSVString, toByteString, toDictionary, toEnum, toSequence, toInteger, toEnforced, toBytes,
};
