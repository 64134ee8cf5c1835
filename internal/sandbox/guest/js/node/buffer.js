// Node's Buffer. There is no pool: each has an ArrayBuffer of its own, and starts as zeros.

const { kindOf } = require("native");
const {
  define, isArray, isNaN, isView, symbolFor, Array, Math, Object, RangeError, Symbol, Uint8Array,
  array, arrayBuffer, dataView, string, typedArray,
} = require("../core/intrinsics.js");
const { view } = require("../encoding/utf8.js");
const { coded, wrongType, outOfRange, wrongValue, outOfBounds, stringOf, offsetOf } = require("./arguments.js");
const { utf8, utf16le, findEncoding, encodingOf } = require("./encodings.js");

const { length: lengthOf } = typedArray;

/** @type {(value: unknown) => string | undefined} */
const typedArrayName = /** @type {any} */ (typedArray)[Symbol.toStringTag];

/**
 * @param {unknown} value
 * @returns {value is Uint8Array}
 */
const isBytes = (value) => typedArrayName(value) === "Uint8Array";

/**
 * @param {unknown} value
 * @param {string} name
 */
function bytesOf(value, name) {
  if (!isBytes(value)) throw wrongType(name, "an instance of Buffer or Uint8Array", value);
  return value;
}

/** @param {any} value */
const wholeOf = (value) => Math.trunc(+value) || 0;

/** @type {(value: number, max: number) => number} */
const clamp = (value, max) => Math.min(Math.max(value, 0), max);

/**
 * Returns a Buffer over some of the same bytes.
 * @param {Uint8Array} bytes
 */
const share = (bytes, start = 0, end = lengthOf(bytes)) =>
  new Bytes(typedArray.buffer(bytes), typedArray.byteOffset(bytes) + start, Math.max(end - start, 0));

/**
 * @param {Uint8Array} a
 * @param {Uint8Array} b
 */
function order(a, b) {
  const common = Math.min(lengthOf(a), lengthOf(b));
  for (let i = 0; i < common; i++) if (a[i] !== b[i]) return a[i] < b[i] ? -1 : 1;
  return Math.sign(lengthOf(a) - lengthOf(b));
}

/**
 * @param {Uint8Array} bytes
 * @param {unknown} value
 * @param {any} from
 * @param {unknown} name of an encoding
 * @param {boolean} forward
 */
function search(bytes, value, from, name, forward) {
  const length = lengthOf(bytes);
  const encoding = typeof from === "string" ? from : name;
  let at = typeof from === "string" ? NaN : Math.trunc(+from);
  at = isNaN(at) ? (forward ? 0 : length) : at < 0 ? at + length : at;
  let needle;
  if (typeof value === "number") needle = typedArray.fill(new Uint8Array(1), value);
  else if (typeof value === "string") needle = encodingOf(encoding).toBytes(value);
  else if (isBytes(value)) needle = value;
  else throw wrongType("value", "one of type number or string or an instance of Buffer or Uint8Array", value);
  const size = lengthOf(needle);
  if (size === 0) return clamp(at, length);
  const unit = typeof value !== "number" && findEncoding(encoding) === utf16le ? 2 : 1;
  const find = forward ? typedArray.indexOf : typedArray.lastIndexOf;
  at = forward ? Math.max(at, 0) : Math.min(at, length - size);
  for (at -= at > 0 ? at % unit : 0; at >= 0 && (at = find(bytes, needle[0], at)) >= 0 && at + size <= length; at += forward ? 1 : -1) {
    let same = 1;
    while (same < size && bytes[at + same] === needle[same]) same++;
    if (same === size && at % unit === 0) return at;
  }
  return -1;
}

/**
 * @template {Uint8Array} T
 * @param {T} bytes
 * @param {unknown} value
 * @param {any} start
 * @param {any} end
 * @param {unknown} name of an encoding
 * @returns {T}
 */
function fill(bytes, value, start, end, name) {
  if (typeof value === "string" && typeof start === "string") return fill(bytes, value, undefined, undefined, start);
  if (typeof value === "string" && typeof end === "string") return fill(bytes, value, start, undefined, end);
  const from = start === undefined ? 0 : offsetOf(start, "offset");
  const to = start === undefined || end === undefined ? lengthOf(bytes) : offsetOf(end, "end", lengthOf(bytes));
  let pattern;
  if (typeof value === "string" && value !== "") pattern = encodingOf(name || undefined).toBytes(value);
  else if (isView(value)) pattern = require("../webidl/idl.js").toBytes(value, "The value");
  if (from >= to) return bytes;
  if (pattern === undefined) return typedArray.fill(bytes, +(/** @type {any} */ (value)), from, to), bytes;
  if (lengthOf(pattern) === 0) throw wrongValue("value", value);
  let filled = Math.min(lengthOf(pattern), to - from);
  typedArray.set(bytes, view(pattern, 0, filled), from);
  for (; from + filled < to; filled *= 2) typedArray.copyWithin(bytes, from + filled, from, from + Math.min(filled, to - from - filled));
  return bytes;
}

/**
 * @template {Uint8Array} T
 * @param {T} bytes
 * @param {number} size
 */
function swap(bytes, size) {
  const length = lengthOf(bytes);
  if (length % size !== 0) throw coded(RangeError, "ERR_INVALID_BUFFER_SIZE", `Buffer size must be a multiple of ${size * 8}-bits`);
  for (let start = 0; start < length; start += size) {
    for (let i = start, j = start + size - 1; i < j; i++, j--) {
      const byte = bytes[i];
      bytes[i] = bytes[j];
      bytes[j] = byte;
    }
  }
  return bytes;
}

/** @type {(bytes: Uint8Array, start: unknown, end: unknown) => Bytes} */
function part(bytes, start, end) {
  const length = lengthOf(bytes);
  const place = (/** @type {number} */ index) => clamp(index < 0 ? index + length : index, length);
  return share(bytes, place(wholeOf(start)), end === undefined ? length : place(wholeOf(end)));
}

/** What a Buffer is an instance of. Buffer itself cannot be a class, since old code calls it without `new`. */
class Bytes extends Uint8Array {
  /**
   * @param {any} source
   * @param {number} [offset]
   * @param {number} [length]
   */
  constructor(source, offset, length) {
    super(source, offset, length);
  }

  /** @type {(encoding?: unknown, start?: unknown, end?: unknown) => string} */
  toString(encoding, start, end) {
    const length = lengthOf(this);
    const from = clamp(wholeOf(start), length);
    const to = end === undefined ? length : clamp(wholeOf(end), length);
    return from >= to ? "" : encodingOf(encoding).toText(view(this, from, to));
  }

  toJSON() {
    const data = new Array(lengthOf(this));
    for (let i = 0; i < data.length; i++) data[i] = this[i];
    return { type: "Buffer", data };
  }

  /** @type {(text: unknown, offset?: unknown, length?: unknown, encoding?: unknown) => number} */
  write(text, offset, length, encoding) {
    const size = lengthOf(this);
    let name = offset === undefined ? undefined : encoding;
    let from = 0;
    let most = size;
    if (typeof offset === "string" && length === undefined) name = offset;
    else if (offset !== undefined) {
      from = offsetOf(offset, "offset", size);
      if (typeof length === "string") name = length;
      else if (length !== undefined) most = offsetOf(length, "length", size);
    }
    most = Math.min(most, size - from);
    const { toBytes, fit } = encodingOf(name || undefined);
    const bytes = toBytes(stringOf(text, "string"));
    const count = lengthOf(bytes) <= most ? lengthOf(bytes) : fit ? fit(bytes, most) : most;
    typedArray.set(this, view(bytes, 0, count), from);
    return count;
  }

  /** @type {(value: unknown, start?: unknown, end?: unknown, encoding?: unknown) => this} */
  fill(value, start, end, encoding) {
    return fill(this, value, start, end, encoding);
  }

  /** @type {(target: unknown, targetStart?: unknown, sourceStart?: unknown, sourceEnd?: unknown) => number} */
  copy(target, targetStart, sourceStart, sourceEnd) {
    if (!isView(target)) throw wrongType("target", "an instance of Buffer or Uint8Array", target);
    const into = isBytes(target) ? target : require("../webidl/idl.js").toBytes(target, "The target");
    const length = lengthOf(this);
    const floorOf = (/** @type {any} */ value) => Math.floor(+value) || 0;
    const at = floorOf(targetStart);
    const from = floorOf(sourceStart);
    const to = sourceEnd === undefined ? length : floorOf(sourceEnd);
    if (at < 0) throw outOfRange("targetStart", ">= 0", at);
    if (from < 0 || from > length) throw outOfRange("sourceStart", `>= 0 && <= ${length}`, from);
    if (to < 0) throw outOfRange("sourceEnd", ">= 0", to);
    const count = Math.min(Math.min(to, length) - from, lengthOf(into) - at);
    if (count <= 0) return 0;
    typedArray.set(into, view(this, from, from + count), at);
    return count;
  }

  /** @param {unknown} other */
  equals(other) {
    return lengthOf(bytesOf(other, "otherBuffer")) === lengthOf(this) && order(this, bytesOf(other, "otherBuffer")) === 0;
  }

  /** @type {(target: unknown, targetStart?: unknown, targetEnd?: unknown, sourceStart?: unknown, sourceEnd?: unknown) => number} */
  compare(target, targetStart, targetEnd, sourceStart, sourceEnd) {
    /** @type {(bytes: Uint8Array, name: string, start: unknown, end: unknown) => Uint8Array} */
    const range = (bytes, name, start = 0, end = lengthOf(bytes)) =>
      part(bytes, offsetOf(start, `${name}Start`), offsetOf(end, `${name}End`, lengthOf(bytes)));
    const other = range(bytesOf(target, "target"), "target", targetStart, targetEnd);
    return order(range(this, "source", sourceStart, sourceEnd), other);
  }

  /** @type {(value: unknown, from?: unknown, encoding?: unknown) => number} */
  indexOf(value, from, encoding) {
    return search(this, value, from, encoding, true);
  }

  /** @type {(value: unknown, from?: unknown, encoding?: unknown) => number} */
  lastIndexOf(value, from, encoding) {
    return search(this, value, from, encoding, false);
  }

  /** @type {(value: unknown, from?: unknown, encoding?: unknown) => boolean} */
  includes(value, from, encoding) {
    return search(this, value, from, encoding, true) >= 0;
  }

  /** @type {(start?: unknown, end?: unknown) => Bytes} */
  subarray(start, end) {
    return part(this, start, end);
  }

  /** @type {(start?: unknown, end?: unknown) => Bytes} unlike a Uint8Array's, it copies nothing */
  slice(start, end) {
    return part(this, start, end);
  }

  swap16() {
    return swap(this, 2);
  }

  swap32() {
    return swap(this, 4);
  }

  swap64() {
    return swap(this, 8);
  }

  /** @type {(depth?: unknown, options?: any, inspect?: (value: unknown, options: object) => string) => string} */
  inspect(_depth, options, inspect) {
    const length = lengthOf(this);
    let text = require("../console/kinds.js").hexOf(this, 50);
    const keys = inspect === undefined || length > 10000 ? [] : Object.keys(this);
    if (inspect !== undefined && keys.length > length) {
      const fields = {};
      for (let i = length; i < keys.length; i++) Object.defineProperty(fields, keys[i], Object.setPrototypeOf(Object.getOwnPropertyDescriptor(this, keys[i]), null));
      text += `${length > 0 ? ", " : ""}${string.slice(inspect(fields, { ...options, breakLength: Infinity, compact: true }), 2, -2)}`;
    }
    return `<Buffer ${text}>`;
  }
}

/** @param {unknown} size */
function allocate(size) {
  if (typeof size !== "number") throw wrongType("size", "of type number", size);
  if (!(size >= 0 && size < 2 ** 53)) throw outOfRange("size", `>= 0 && <= ${2 ** 53 - 1}`, size);
  return new Bytes(size);
}

/** @param {any} items an array or the like */
function copyOf(items) {
  const bytes = new Bytes(typeof items.length === "number" && items.length > 0 ? items.length : 0);
  if (lengthOf(bytes) > 0) typedArray.set(bytes, items);
  return bytes;
}

/**
 * @param {any} value
 * @param {any} [detail] the encoding of a string, or an offset in an ArrayBuffer
 * @param {any} [length]
 * @returns {Bytes}
 */
function from(value, detail, length) {
  if (typeof value === "string") return share((typeof detail === "string" && detail !== "" ? encodingOf(detail) : utf8).toBytes(value));
  if (kindOf(value) === "ArrayBuffer") {
    const offset = +detail || 0;
    const available = arrayBuffer.byteLength(value) - offset;
    if (available < 0) throw outOfBounds("offset");
    if (length > available) throw outOfBounds("length");
    return new Bytes(value, offset, length === undefined ? undefined : length > 0 ? +length : 0);
  }
  if (typeof value === "object" && value !== null) {
    const inner = value.valueOf?.();
    if (inner !== value && inner !== null && (typeof inner === "string" || typeof inner === "object")) return from(inner, detail, length);
    if (value.length !== undefined || kindOf(value.buffer) === "ArrayBuffer") return copyOf(value);
    if (value.type === "Buffer" && isArray(value.data)) return copyOf(value.data);
    const text = value[Symbol.toPrimitive]?.("string");
    if (typeof text === "string") return from(text, detail);
  }
  throw wrongType("first argument", "of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object", value);
}

/** @type {(value: unknown, detail?: unknown, length?: unknown) => Bytes} */
function Buffer(value, detail, length) {
  if (typeof value !== "number") return from(value, detail, length);
  if (typeof detail === "string") throw wrongType("string", "of type string", value);
  return allocate(value);
}

const statics = {
  poolSize: 65536,
  from,
  of: (/** @type {number[]} */ ...items) => copyOf(items),
  allocUnsafe: allocate,
  allocUnsafeSlow: allocate,

  /** @type {(size: unknown, value?: unknown, encoding?: unknown) => Bytes} */
  alloc: (size, value, encoding) => (value === undefined ? allocate(size) : fill(allocate(size), value, undefined, undefined, encoding)),

  /** @type {(source: any, offset?: unknown, length?: unknown) => Bytes} */
  copyBytesFrom(source, offset = 0, length = undefined) {
    if (typedArrayName(source) === undefined) throw wrongType("view", "an instance of TypedArray", source);
    const count = lengthOf(source);
    const start = Math.min(offsetOf(offset, "offset"), count);
    const end = length === undefined ? count : Math.min(start + offsetOf(length, "length"), count);
    const unit = count === 0 ? 0 : typedArray.byteLength(source) / count;
    return new Bytes(view(source, start * unit, end * unit));
  },

  isBuffer: (/** @type {unknown} */ value) => value instanceof Bytes,
  isEncoding: (/** @type {unknown} */ name) => typeof name === "string" && findEncoding(name) !== undefined,

  /** @type {(a: unknown, b: unknown) => number} */
  compare: (a, b) => order(bytesOf(a, "buf1"), bytesOf(b, "buf2")),

  /** @type {(list: unknown, length?: unknown) => Bytes} */
  concat(list, length) {
    if (!isArray(list)) throw wrongType("list", "an instance of Array", list);
    if (list.length === 0) return new Bytes(0);
    let total = 0;
    for (let i = 0; i < list.length; i++) total += lengthOf(isBytes(list[i]) ? list[i] : bytesOf(list[i], `list[${i}]`));
    if (length !== undefined) total = offsetOf(length, "length");
    const whole = new Bytes(total);
    for (let i = 0, at = 0; i < list.length && at < total; at += lengthOf(list[i++])) {
      typedArray.set(whole, at + lengthOf(list[i]) > total ? view(list[i], 0, total - at) : list[i], at);
    }
    return whole;
  },

  /** @type {(value: any, encoding?: unknown) => number} */
  byteLength(value, encoding) {
    if (typeof value === "string") return (findEncoding(encoding) ?? utf8).sizeOf(value);
    if (kindOf(value) === "ArrayBuffer") return arrayBuffer.byteLength(value);
    if (kindOf(value) === "DataView") return dataView.byteLength(value);
    if (typedArrayName(value) !== undefined) return typedArray.byteLength(value);
    throw wrongType("string", "of type string or an instance of Buffer or ArrayBuffer", value);
  },
};

const { prototype } = Bytes;
array.forEach(Object.keys(statics), (/** @type {keyof typeof statics} */ key) => define(Buffer, key, statics[key], true));
Object.setPrototypeOf(Buffer, Uint8Array);
/** @type {any} */ (Buffer).prototype = prototype;
define(prototype, "constructor", Buffer);
define(prototype, "toLocaleString", prototype.toString);
define(prototype, symbolFor("nodejs.util.inspect.custom"), prototype.inspect);
require("./numbers.js").defineNumberMethods(prototype);

module.exports = { Buffer: /** @type {typeof Buffer & typeof statics} */ (Buffer), from };
