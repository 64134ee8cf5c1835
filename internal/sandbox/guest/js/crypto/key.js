// CryptoKey, its usages, and the bound on the keys of a run.

const native = require("native");
const { define, Object, TypeError, Uint8Array, array } = require("../core/intrinsics.js");
const { defineInterface, internal, isObject, requireInternal, toEnum, toSequence } = require("../webidl/idl.js");
const { exception } = require("./calls.js");

const USAGES = ["encrypt", "decrypt", "sign", "verify", "deriveKey", "deriveBits", "wrapKey", "unwrapKey"];

/**
 * Returns a bit for each name that is a usage.
 * @param {readonly string[]} names
 */
function maskOf(names) {
  let mask = 0;
  for (let i = 0; i < USAGES.length; i++) if (array.includes(names, USAGES[i])) mask |= 1 << i;
  return mask;
}

/** @param {number} mask */
function namesOf(mask) {
  /** @type {string[]} */
  const names = [];
  for (let i = 0; i < USAGES.length; i++) if (mask & (1 << i)) define(names, names.length, USAGES[i], true);
  return names;
}

/** @param {unknown} value */
const toUsages = (value) => maskOf(toSequence(value, (item) => toEnum(item, USAGES, "A key usage"), "The key usages"));

/**
 * @param {number} usages
 * @param {number} allowed
 * @param {string} what
 */
function checkUsages(usages, allowed, what) {
  if ((usages & ~allowed) === 0) return;
  const offer = allowed === 0 ? "Its usages must be empty" : `Its usages may be: ${array.join(namesOf(allowed), ", ")}`;
  throw exception("SyntaxError", `${what} cannot be used to ${namesOf(usages & ~allowed)[0]}. ${offer}`);
}

/** @type {(value: unknown, what: string) => KeySlots} */
let slotsOf;

class CryptoKey {
  #slots;
  /** @type {object | undefined} */
  #algorithm;
  /** @type {string[] | undefined} */
  #usages;

  /**
   * @param {unknown} key
   * @param {any} slots
   */
  constructor(key = undefined, slots = undefined) {
    requireInternal(key);
    this.#slots = /** @type {KeySlots} */ (slots);
  }

  get type() {
    return this.#slots.type;
  }

  get extractable() {
    return this.#slots.extractable;
  }

  get algorithm() {
    return (this.#algorithm ??= describe(this.#slots));
  }

  get usages() {
    return (this.#usages ??= namesOf(this.#slots.usages));
  }

  static {
    slotsOf = (value, what) => {
      if (!isObject(value) || !(#slots in value)) throw new TypeError(`${what} must be a CryptoKey`);
      return value.#slots;
    };
    defineInterface(this, {
      is: (value) => #slots in value,
      clone: (value) => new CryptoKey(internal, value.#slots),
      show: ["type", "extractable", "algorithm", "usages"],
    });
  }
}

/** @param {KeySlots} slots */
function describe({ name, family, hash, length, publicExponent }) {
  if (publicExponent !== undefined) return { name, modulusLength: length, publicExponent: new Uint8Array(publicExponent), hash: { name: hash } };
  if (hash !== undefined) return { name, length, hash: { name: hash } };
  if (length !== undefined) return { name, length };
  return family === undefined || family === name ? { name } : { name, namedCurve: family };
}

/**
 * @param {Partial<KeySlots>} slots
 * @returns {KeySlots}
 */
const newSlots = (slots) => Object.setPrototypeOf(slots, null);

/** The keys that this run has made. A clone shares its original's material, and is not counted. */
let made = 0;

/** @param {number} count */
function requireRoom(count) {
  const limit = native.call("crypto.keyLimit");
  if (made + count > limit) throw exception("QuotaExceededError", `A run may make or import at most ${limit} keys. Make a key once, and keep it`);
}

/** @param {KeySlots} slots */
function newKey(slots) {
  if (slots.type !== "public" && slots.usages === 0) throw exception("SyntaxError", `The usages of a ${slots.type} key may not be empty`);
  requireRoom(1);
  made++;
  return new CryptoKey(internal, slots);
}

module.exports = { CryptoKey, slotsOf, newSlots, newKey, requireRoom, maskOf, namesOf, toUsages, checkUsages };
