// The language's builtins as they were before any program ran. The library uses these and never a global, so a
// program that patches a prototype or replaces a global changes only what its own code sees.
//
// A prototype's methods and getters take their receiver first: `array.push(list, item)`, `map.size(table)`.

/* oxlint-disable no-undef */

const { apply, getOwnPropertyDescriptor, getPrototypeOf, defineProperty, ownKeys } = Reflect;

/** @type {(method: Function) => any} */
const uncurry = Function.prototype.bind.bind(Function.prototype.call);

/**
 * The members of a prototype are noted now, and uncurried when first used: an isolate pays for each object that it
 * starts with.
 * @param {object} prototype
 * @returns {any}
 */
function methodsOf(prototype) {
  /** @type {any} */
  const originals = { __proto__: null };
  for (const key of ownKeys(prototype)) {
    const { value, get } = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(prototype, key));
    if (typeof (get ?? value) === "function") originals[key] = get ?? value;
  }
  return { __proto__: new Proxy(originals, uncurrying) };
}

/** @type {ProxyHandler<any>} */
const uncurrying = Object.setPrototypeOf(
  {
    /** @param {any} originals @param {string} key @param {object} methods */
    get(originals, key, methods) {
      const method = originals[key] && uncurry(originals[key]);
      define(methods, key, method);
      return method;
    },
  },
  null,
);

/**
 * @template {object} T
 * @param {T} namespace
 * @returns {T}
 */
function copyOf(namespace) {
  const copy = Object.setPrototypeOf({}, null);
  for (const key of ownKeys(namespace)) copy[key] = Reflect.get(namespace, key);
  return copy;
}

/**
 * Defines a property that can be changed and deleted, whatever setters the object inherits.
 * @param {object} object
 * @param {PropertyKey} key
 * @param {unknown} value
 * @param {boolean} [enumerable]
 */
function define(object, key, value, enumerable = false) {
  return defineProperty(object, key, /** @type {{}} */ ({ __proto__: null, value, enumerable, writable: true, configurable: true }));
}

/**
 * Makes `await` take a promise of the library's as it is, whatever the program has done to Promise.prototype.
 * @template T
 * @param {T} promise
 */
function pin(promise) {
  if (kindOf(promise) === "Promise") define(/** @type {object} */ (promise), "constructor", intrinsics.Promise);
  return promise;
}

const { kindOf } = require("native");

const intrinsics = {
  global: /** @type {Record<PropertyKey, any>} */ (globalThis),
  apply,
  define,
  pin,
  uncurry,

  // Copies, which cannot be called or constructed.
  Object: copyOf(Object),
  Reflect: copyOf(Reflect),
  JSON: copyOf(JSON),
  Math: copyOf(Math),

  // The constructors themselves. A program can replace their static methods, so those are below.
  AggregateError, Array, ArrayBuffer, BigInt, BigInt64Array, BigUint64Array, Boolean, DataView, Date, Error, EvalError,
  Float32Array, Float64Array, Int8Array, Int16Array, Int32Array, Map, Number, Promise, Proxy, RangeError, ReferenceError,
  RegExp, Set, String, Symbol, SyntaxError, TypeError, Uint8Array, Uint8ClampedArray, Uint16Array, Uint32Array, URIError,
  WeakMap, WeakSet,

  isArray: Array.isArray,
  isView: ArrayBuffer.isView,
  isFinite: Number.isFinite,
  isInteger: Number.isInteger,
  isNaN: Number.isNaN,
  parseFloat,
  parseInt,
  decodeURIComponent,
  encodeURIComponent,
  fromCharCode: String.fromCharCode,
  fromCodePoint: String.fromCodePoint,
  asIntN: BigInt.asIntN,
  asUintN: BigInt.asUintN,
  symbolFor: Symbol.for,
  dateNow: Date.now,
  /** @type {<T>(value?: T) => Promise<Awaited<T>>} */
  resolved: Promise.resolve.bind(Promise),
  /** @type {(reason: unknown) => Promise<never>} */
  rejected: Promise.reject.bind(Promise),
  /** @type {<T = any>() => PromiseWithResolvers<T>} */
  withResolvers: Promise.withResolvers.bind(Promise),

  AsyncIteratorPrototype: getPrototypeOf(/** @type {object} */ (getPrototypeOf(async function* () {}.prototype))),
  IteratorPrototype: Iterator.prototype,

  /** @type {UncurriedArray} */
  array: methodsOf(Array.prototype),
  /** @type {Uncurried<ArrayBuffer>} */
  arrayBuffer: methodsOf(ArrayBuffer.prototype),
  /** @type {UncurriedBigInt} */
  bigInt: methodsOf(BigInt.prototype),
  /** @type {UncurriedBoolean} */
  boolean: methodsOf(Boolean.prototype),
  /** @type {Uncurried<DataView>} */
  dataView: methodsOf(DataView.prototype),
  /** @type {Uncurried<Date>} */
  date: methodsOf(Date.prototype),
  /** @type {{ bind: (self: Function, ...args: any[]) => any, toString: (self: Function) => string }} */
  fn: methodsOf(Function.prototype),
  /** @type {Uncurried<Map<any, any>>} */
  map: methodsOf(Map.prototype),
  /** @type {{ next: (self: MapIterator<any>) => IteratorResult<any> }} */
  mapIterator: methodsOf(/** @type {object} */ (getPrototypeOf(new Map().keys()))),
  /** @type {UncurriedNumber} */
  number: methodsOf(Number.prototype),
  /** @type {Record<"toString" | "propertyIsEnumerable" | "isPrototypeOf" | "__lookupGetter__", (self: any, argument?: any) => any>} */
  object: methodsOf(Object.prototype),
  /** @type {Uncurried<Promise<any>>} */
  promise: methodsOf(Promise.prototype),
  /** @type {Uncurried<RegExp>} */
  regExp: methodsOf(RegExp.prototype),
  /** @type {Uncurried<Set<any>>} */
  set: methodsOf(Set.prototype),
  /** @type {{ next: (self: SetIterator<any>) => IteratorResult<any> }} */
  setIterator: methodsOf(/** @type {object} */ (getPrototypeOf(new Set().keys()))),
  /** @type {UncurriedString} */
  string: methodsOf(String.prototype),
  /** @type {UncurriedSymbol} */
  symbol: methodsOf(Symbol.prototype),
  /** @type {Uncurried<Uint8Array>} */
  typedArray: methodsOf(/** @type {object} */ (getPrototypeOf(Uint8Array.prototype))),
  /** @type {Uncurried<WeakMap<any, any>>} */
  weakMap: methodsOf(WeakMap.prototype),
  /** @type {Uncurried<WeakSet<any>>} */
  weakSet: methodsOf(WeakSet.prototype),

  /** The builtins that V8 adds to each new context, and so are not in its snapshot. captureLate notes them. */
  late: /** @type {Record<"toBase64" | "fromBase64" | "toHex" | "fromHex" | "Float16Array", any>} */ (Object.setPrototypeOf({}, null)),
  captureLate() {
    const { late, global } = intrinsics;
    late.toBase64 = global.Uint8Array.prototype.toBase64;
    late.toHex = global.Uint8Array.prototype.toHex;
    late.fromBase64 = global.Uint8Array.fromBase64;
    late.fromHex = global.Uint8Array.fromHex;
    late.Float16Array = global.Float16Array;
  },
};

module.exports = intrinsics;
