// The queue behind every stream, and the strategy that says when it is full.

const { RangeError } = require("../core/intrinsics.js");
const { toDictionary } = require("../webidl/idl.js");
const { toCallback } = require("./promises.js");

/** @typedef {{ value: any, size: number, next: Link | undefined }} Link */

class Queue {
  /** @type {Link | undefined} */
  #head;
  /** @type {Link | undefined} */
  #tail;
  length = 0;
  /** The sum of the sizes. */
  total = 0;

  /** @param {unknown} value */
  push(value, size = 0) {
    if (!(size >= 0 && size < Infinity)) throw new RangeError(`The size of a chunk must be a finite number that is not negative, not ${size}`);
    const link = { value, size, next: undefined };
    if (this.#tail === undefined) this.#head = link;
    else this.#tail.next = link;
    this.#tail = link;
    this.length++;
    this.total += size;
  }

  peek() {
    return this.#head?.value;
  }

  shift() {
    const { value, size, next } = /** @type {Link} */ (this.#head);
    if ((this.#head = next) === undefined) this.#tail = undefined;
    this.length--;
    if ((this.total -= size) < 0) this.total = 0; // rounding can take it below
    return value;
  }

  clear() {
    this.#head = this.#tail = undefined;
    this.length = this.total = 0;
  }

  /**
   * Empties the queue, and then visits what it held.
   * @param {(value: any) => void} visit
   */
  drain(visit) {
    let link = this.#head;
    this.clear();
    for (; link !== undefined; link = link.next) visit(link.value);
  }
}

/** @typedef {{ highWaterMark: number | undefined, size: ((chunk: unknown) => any) | undefined }} Strategy */

/**
 * @param {unknown} value
 * @returns {Strategy}
 */
function toStrategy(value) {
  const given = toDictionary(value, "A queuing strategy");
  const mark = given.highWaterMark;
  return { highWaterMark: mark === undefined ? undefined : +mark, size: toCallback(given.size, "The size of a queuing strategy") };
}

/** @param {Strategy} strategy @param {number} otherwise */
function highWaterMarkOf(strategy, otherwise) {
  const mark = strategy.highWaterMark ?? otherwise;
  if (!(mark >= 0)) throw new RangeError(`highWaterMark must be a number that is not negative, not ${mark}`);
  return mark;
}

/** @param {Strategy["size"]} size @param {unknown} chunk */
const measure = (size, chunk) => (size === undefined ? 1 : +size(chunk));

module.exports = { Queue, highWaterMarkOf, measure, toStrategy };
