// Web IDL's `iterable<Key, Value>`, as URLSearchParams, Headers and FormData have it.

const { apply, define, IteratorPrototype, Object, Reflect, Symbol, TypeError, array, string } = require("../core/intrinsics.js");
const { inspectKey } = require("./idl.js");

/**
 * Gives an interface entries, keys, values, forEach and an iterator. Each step asks for the pairs anew, so that it
 * sees changes made meanwhile.
 * @param {Function} type
 * @param {(self: any) => readonly (readonly [unknown, unknown])[]} pairsOf throws a TypeError for a foreign object
 */
function definePairIterable(type, pairsOf) {
  class PairIterator {
    #target;
    #pick;
    #index = 0;

    /**
     * @param {unknown} target
     * @param {(pair: readonly [unknown, unknown]) => unknown} pick
     */
    constructor(target, pick) {
      pairsOf(target);
      this.#target = target;
      this.#pick = pick;
    }

    /** @type {(depth: number | null, options: object, inspect: (value: unknown, options: object) => string) => unknown} */
    [inspectKey](depth, options, inspect) {
      if (!(#index in this)) return this;
      const rest = array.map(array.slice(pairsOf(this.#target), this.#index), this.#pick);
      return `${type.name} Iterator {${string.slice(inspect(rest, { ...options, depth }), 1, -1) || "  "}}`;
    }

    next() {
      const pairs = pairsOf(this.#target);
      return this.#index < pairs.length ? { value: this.#pick(pairs[this.#index++]), done: false } : { value: undefined, done: true };
    }
  }
  const { prototype } = PairIterator;
  Reflect.deleteProperty(prototype, "constructor");
  Object.setPrototypeOf(prototype, IteratorPrototype);
  define(prototype, "next", prototype.next, true);
  Reflect.defineProperty(prototype, Symbol.toStringTag, /** @type {{}} */ ({ __proto__: null, value: `${type.name} Iterator`, configurable: true }));

  const methods = {
    entries() {
      return new PairIterator(this, (pair) => [pair[0], pair[1]]);
    },
    keys() {
      return new PairIterator(this, (pair) => pair[0]);
    },
    values() {
      return new PairIterator(this, (pair) => pair[1]);
    },
    /**
     * @param {unknown} callback
     * @param {unknown} self
     */
    forEach(callback, self = undefined) {
      let pairs = pairsOf(this);
      if (typeof callback !== "function") throw new TypeError("The callback of forEach must be a function");
      for (let i = 0; i < pairs.length; i++, pairs = pairsOf(this)) apply(callback, self, [pairs[i][1], pairs[i][0], this]);
    },
  };
  define(type.prototype, "entries", methods.entries, true);
  define(type.prototype, "keys", methods.keys, true);
  define(type.prototype, "values", methods.values, true);
  define(type.prototype, "forEach", methods.forEach, true);
  define(type.prototype, Symbol.iterator, methods.entries);
}

module.exports = { definePairIterable };
