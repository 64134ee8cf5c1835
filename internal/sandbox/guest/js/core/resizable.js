// V8 takes a resizable buffer's pages past its allocator. Each way to make or grow one is wrapped here, and charges
// the buffer's length to a token that dies with the buffer.

const intrinsics = require("./intrinsics.js");
const { global, define, apply, ArrayBuffer, Proxy, RangeError, Reflect, WeakMap, arrayBuffer, weakMap } = intrinsics;
const reserve = /** @type {NonNullable<typeof import("native").reserve>} */ (require("native").reserve);

/** @type {WeakMap<ArrayBuffer, ArrayBuffer>} */
const tokens = new WeakMap();

/**
 * Converts a length once, so that a valueOf cannot tell the meter one number and V8 another.
 * @param {any} length
 */
const sizeOf = (length) => +length || 0;

/**
 * Makes a change that leaves a buffer of that size in the place of `old`. The charge goes up before the change and
 * down after it, so that it is never too low, even if a full stack cuts this short.
 * @param {ArrayBuffer | undefined} old
 * @param {number} size
 * @param {(token: ArrayBuffer) => ArrayBuffer} change
 */
function charged(old, size, change) {
  const held = old ? arrayBuffer.byteLength(old) : 0;
  const token = reserve(size > held ? size : held, old && weakMap.get(tokens, old));
  let after = held;
  try {
    const buffer = change(token);
    after = arrayBuffer.resizable(buffer) ? arrayBuffer.byteLength(buffer) : 0;
    return buffer;
  } finally {
    reserve(after, token);
  }
}

/**
 * @param {ArrayBuffer} buffer
 * @param {ArrayBuffer} token
 */
const owning = (buffer, token) => (weakMap.set(tokens, buffer, token), buffer);

const methods = {
  /** @this {ArrayBuffer} @param {unknown} length */
  resize(length) {
    const size = sizeOf(length);
    if (!arrayBuffer.resizable(this)) return arrayBuffer.resize(this, size);
    charged(this, size, (token) => (arrayBuffer.resize(owning(this, token), size), this));
  },
  /** @this {ArrayBuffer} @param {any} length */
  transfer(length = undefined) {
    if (!arrayBuffer.resizable(this)) return arrayBuffer.transfer(this, length);
    const size = length === undefined ? arrayBuffer.byteLength(this) : sizeOf(length);
    return charged(this, size, (token) => owning(arrayBuffer.transfer(this, size), token));
  },
  /** @this {ArrayBuffer} @param {any} length */
  transferToFixedLength(length = undefined) {
    const fixed = arrayBuffer.transferToFixedLength(this, length);
    if (weakMap.has(tokens, this)) reserve(0, weakMap.get(tokens, this));
    return fixed;
  },
};
define(ArrayBuffer.prototype, "resize", methods.resize);
define(ArrayBuffer.prototype, "transfer", methods.transfer);
define(ArrayBuffer.prototype, "transferToFixedLength", methods.transferToFixedLength);

/** @type {ProxyHandler<ArrayBufferConstructor>} */
const metering = {
  construct(target, args, newTarget) {
    if (args.length < 2 || args[1] === undefined) return Reflect.construct(target, args, newTarget);
    const size = sizeOf(args[0]);
    const maxByteLength = args[1]?.maxByteLength;
    if (maxByteLength === undefined) return Reflect.construct(target, [size], newTarget);
    // V8 takes a failure to reserve address space for a full heap.
    const most = +maxByteLength;
    if (most > 2 ** 40) throw new RangeError("Array buffer allocation failed");
    const buffer = Reflect.construct(target, [0, { maxByteLength: most }], newTarget);
    apply(methods.resize, buffer, [size]);
    return buffer;
  },
};
Reflect.setPrototypeOf(metering, null);
intrinsics.ArrayBuffer = new Proxy(ArrayBuffer, metering);
define(ArrayBuffer.prototype, "constructor", intrinsics.ArrayBuffer);
define(global, "ArrayBuffer", intrinsics.ArrayBuffer);
