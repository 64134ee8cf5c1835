// ByteLengthQueuingStrategy and CountQueuingStrategy.

const { TypeError } = require("../core/intrinsics.js");
const { defineInterface, toDictionary } = require("../webidl/idl.js");

/** @param {unknown} init */
function highWaterMarkIn(init) {
  const { highWaterMark } = toDictionary(init, "The argument of a queuing strategy");
  if (highWaterMark === undefined) throw new TypeError("A queuing strategy needs a highWaterMark");
  return +highWaterMark;
}

// Each function must be named "size", and be no constructor.
const byLength = { size: (/** @type {{ byteLength: number }} */ chunk) => chunk.byteLength };
const byCount = { size: () => 1 };

class ByteLengthQueuingStrategy {
  #highWaterMark;
  #size = byLength.size;

  /** @param {unknown} init */
  constructor(init) {
    this.#highWaterMark = highWaterMarkIn(init);
  }

  get highWaterMark() { return this.#highWaterMark; }
  get size() { return this.#size; }

  static {
    defineInterface(this, { is: (value) => #size in value, show: ["highWaterMark"] });
  }
}

class CountQueuingStrategy {
  #highWaterMark;
  #size = byCount.size;

  /** @param {unknown} init */
  constructor(init) {
    this.#highWaterMark = highWaterMarkIn(init);
  }

  get highWaterMark() { return this.#highWaterMark; }
  get size() { return this.#size; }

  static {
    defineInterface(this, { is: (value) => #size in value, show: ["highWaterMark"] });
  }
}

module.exports = { ByteLengthQueuingStrategy, CountQueuingStrategy };
