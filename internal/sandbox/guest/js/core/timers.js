// Timers and queueMicrotask. The timers are a binary heap inside the meter; the worker asks when the first is due.

const native = require("native");
const { global, apply, pin, resolved, Math, Object, TypeError, array } = require("./intrinsics.js");
const limits = require("./limits.js");
const run = require("./run.js");

/**
 * @typedef {object} Timer
 * @property {number} id
 * @property {Function} callback
 * @property {unknown[]} args
 * @property {number} delay
 * @property {boolean} repeats
 * @property {number} rank when it would be due if the guest's code took no time; timers fire in this order
 * @property {number} due
 * @property {number} serial breaks ties
 * @property {number} index in the heap
 * @property {boolean} drains it was set during the drain and is due within it, so the drain waits for it
 */

/** Timers set within this many milliseconds of one turn keep the order of their delays, however busy the machine. */
const SAME_MOMENT = 25;
const MAX_DELAY = 2 ** 31 - 1;

/** @type {Timer[]} */
const heap = Object.setPrototypeOf([], null);
/** @type {Record<number, Timer>} */
const byId = Object.create(null);
let lastId = 0;
let lastSerial = 0;
let moment = -Infinity;
let draining = 0;

/**
 * @param {Timer} a
 * @param {Timer} b
 */
const before = (a, b) => a.rank < b.rank || (a.rank === b.rank && a.serial < b.serial);

/**
 * Puts a timer where it belongs, starting from an index that is free.
 * @param {Timer} timer
 * @param {number} i
 */
function place(timer, i) {
  for (let parent = (i - 1) >> 1; i > 0 && before(timer, heap[parent]); i = parent, parent = (i - 1) >> 1) {
    (heap[i] = heap[parent]).index = i;
  }
  for (let child = 2 * i + 1; child < heap.length; i = child, child = 2 * i + 1) {
    if (child + 1 < heap.length && before(heap[child + 1], heap[child])) child++;
    if (!before(heap[child], timer)) break;
    (heap[i] = heap[child]).index = i;
  }
  (heap[i] = timer).index = i;
}

/** @param {Timer} timer */
function schedule(timer) {
  const now = native.call("timerClock");
  if (now - moment > SAME_MOMENT) moment = now;
  timer.rank = moment + timer.delay;
  timer.due = now + timer.delay;
  timer.serial = ++lastSerial;
  place(timer, heap.length);
  byId[timer.id] = timer;
  if (timer.drains) draining++;
}

/** @param {Timer} timer */
function remove(timer) {
  const last = array.pop(heap);
  if (last !== timer) place(last, timer.index);
  delete byId[timer.id];
  if (timer.drains) draining--;
}

/**
 * @param {unknown} callback
 * @returns {asserts callback is Function}
 */
function checkCallback(callback) {
  if (typeof callback !== "function") throw new TypeError('The "callback" argument must be of type function');
}

/**
 * @param {unknown} callback
 * @param {number} delay
 * @param {unknown[]} args
 * @param {boolean} repeats
 */
function start(callback, delay, args, repeats) {
  checkCallback(callback);
  const drains = !repeats && delay < limits.drainMs && run.answered();
  const timer = { id: ++lastId, callback, args, delay, repeats, rank: 0, due: 0, serial: 0, index: 0, drains };
  schedule(timer);
  return timer.id;
}

/** @param {any} delay as Node reads it */
const delayOf = (delay) => ((delay *= 1) >= 1 && delay <= MAX_DELAY ? Math.trunc(delay) : 1);

/** @param {any} id */
function clear(id) {
  const timer = typeof id === "number" || typeof id === "string" ? byId[+id] : undefined;
  if (timer !== undefined) remove(timer);
}

/**
 * @param {Function} callback
 * @param {unknown[]} args
 * @param {unknown} [self]
 */
function invoke(callback, args, self) {
  try {
    apply(callback, self, args);
  } catch (thrown) {
    run.fail(thrown);
  }
}

run.useTimers({
  /** Ends a turn, and returns the milliseconds until the first timer, or Infinity. */
  wait() {
    moment = -Infinity;
    return heap.length === 0 ? Infinity : Math.max(heap[0].due - native.call("now"), 0);
  },
  reset() {
    while (heap.length > 0) remove(heap[heap.length - 1]);
  },
  holdDrain: () => draining > 0,
  fire() {
    const timer = heap[0];
    remove(timer);
    if (timer.repeats) schedule(timer);
    invoke(timer.callback, timer.args, global);
  },
});

module.exports = {
  /** @type {(callback: unknown, delay?: unknown, ...args: unknown[]) => number} */
  setTimeout: (callback, delay = 1, ...args) => start(callback, delayOf(delay), args, false),
  /** @type {(callback: unknown, delay?: unknown, ...args: unknown[]) => number} */
  setInterval: (callback, delay = 1, ...args) => start(callback, delayOf(delay), args, true),
  /** @type {(callback: unknown, ...args: unknown[]) => number} */
  setImmediate: (callback, ...args) => start(callback, 0, args, false),
  clearTimeout: (/** @type {unknown} */ id = undefined) => clear(id),
  clearInterval: (/** @type {unknown} */ id = undefined) => clear(id),
  clearImmediate: (/** @type {unknown} */ id = undefined) => clear(id),
  /** @param {unknown} callback */
  queueMicrotask(callback) {
    checkCallback(callback);
    (async () => {
      await pin(resolved());
      invoke(callback, []);
    })();
  },
};
