// A Buffer's methods that read and write numbers.

const { define, isInteger, DataView, Math, TypeError, Uint8Array, array, dataView, string, typedArray } = require("../core/intrinsics.js");
const { wrongType, outOfRange, outOfBounds } = require("./arguments.js");

/**
 * @param {Uint8Array} bytes
 * @param {any} offset
 * @param {number} size
 */
function checkPlace(bytes, offset, size) {
  const last = typedArray.length(bytes) - size;
  if (isInteger(offset) && offset >= 0 && offset <= last) return;
  if (typeof offset !== "number") throw wrongType("offset", "of type number", offset);
  if (Math.floor(offset) !== offset) throw outOfRange("offset", "an integer", offset);
  throw last < 0 ? outOfBounds() : outOfRange("offset", `>= 0 and <= ${last}`, offset);
}

/** @param {any} size */
function checkSize(size) {
  if (typeof size !== "number") throw wrongType("byteLength", "of type number", size);
  if (!isInteger(size) || size < 1 || size > 6) throw outOfRange("byteLength", ">= 1 and <= 6", size);
  return size;
}

/** @type {(bytes: Uint8Array, offset: number, size: number, signed: boolean, little: boolean) => number} */
function readInteger(bytes, offset, size, signed, little) {
  checkPlace(bytes, offset, size);
  let value = 0;
  for (let i = 0; i < size; i++) value = value * 256 + bytes[offset + (little ? size - 1 - i : i)];
  return signed && value >= 256 ** size / 2 ? value - 256 ** size : value;
}

/** @type {(bytes: Uint8Array, given: any, offset: number, size: number, signed: boolean, little: boolean) => number} */
function writeInteger(bytes, given, offset, size, signed, little) {
  const value = +given;
  const min = signed ? -(256 ** size) / 2 : 0;
  const max = min + 256 ** size - 1;
  if (size === 1 && typeof offset !== "number") throw wrongType("offset", "of type number", offset); // Node's order
  if (value < min || value > max) throw outOfRange("value", `>= ${min} and <= ${max}`, value);
  checkPlace(bytes, offset, size);
  for (let i = 0, rest = Math.trunc(value); i < size; i++, rest = Math.floor(rest / 256)) bytes[offset + (little ? i : size - 1 - i)] = rest;
  return offset + size;
}

/** Floats and 64-bit integers pass through here. */
const scratch = new Uint8Array(8);
const scratchView = new DataView(typedArray.buffer(scratch));

/**
 * @param {any} value
 * @param {boolean} signed
 */
function checkBigInt(value, signed) {
  const min = signed ? -(2n ** 63n) : 0n;
  if (value < min || value >= min + 2n ** 64n) throw outOfRange("value", `>= ${min}n and < ${min + 2n ** 64n}n`, value);
  if (typeof value !== "bigint") throw new TypeError("The value must be a BigInt");
  return value;
}

/** @param {object} prototype */
function defineNumberMethods(prototype) {
  /** @param {Record<string, (this: Uint8Array, ...args: any[]) => unknown>} methods */
  const add = (methods) => {
    for (const name in /** @type {{}} */ ({ __proto__: null, ...methods })) {
      define(prototype, name, methods[name], true);
      const at = string.indexOf(name, "UInt");
      if (at >= 0) define(prototype, `${string.slice(name, 0, at)}Ui${string.slice(name, at + 2)}`, methods[name], true);
    }
  };
  /** @type {(name: string, size: number, signed: boolean, little: boolean) => void} */
  const addInteger = (name, size, signed, little) =>
    add({
      [`read${name}`](offset = 0) {
        return readInteger(this, offset, size, signed, little);
      },
      [`write${name}`](value, offset = 0) {
        return writeInteger(this, value, offset, size, signed, little);
      },
    });
  /** @type {(name: string, type: string, size: number, little: boolean, convert: (value: any) => unknown) => void} */
  const addViewed = (name, type, size, little, convert) =>
    add({
      [`read${name}`](offset = 0) {
        checkPlace(this, offset, size);
        for (let i = 0; i < size; i++) scratch[i] = this[offset + i];
        return /** @type {any} */ (dataView)[`get${type}`](scratchView, 0, little);
      },
      [`write${name}`](given, offset = 0) {
        const value = convert(given);
        checkPlace(this, offset, size);
        /** @type {any} */ (dataView)[`set${type}`](scratchView, 0, value, little);
        for (let i = 0; i < size; i++) this[offset + i] = scratch[i];
        return offset + size;
      },
    });

  addInteger("Int8", 1, true, true);
  addInteger("UInt8", 1, false, true);
  array.forEach(["LE", "BE"], (order) => {
    const little = order === "LE";
    addViewed(`Float${order}`, "Float32", 4, little, (value) => +value);
    addViewed(`Double${order}`, "Float64", 8, little, (value) => +value);
    array.forEach(["Int", "UInt"], (type) => {
      const signed = type === "Int";
      addInteger(`${type}16${order}`, 2, signed, little);
      addInteger(`${type}32${order}`, 4, signed, little);
      addViewed(`Big${type}64${order}`, signed ? "BigInt64" : "BigUint64", 8, little, (value) => checkBigInt(value, signed));
      add({
        [`read${type}${order}`](offset, size) {
          if (offset === undefined) throw wrongType("offset", "of type number", offset);
          return readInteger(this, offset, checkSize(size), signed, little);
        },
        [`write${type}${order}`](value, offset, size) {
          return writeInteger(this, value, offset, checkSize(size), signed, little);
        },
      });
    });
  });
}

module.exports = { defineNumberMethods };
