// Promises as the Streams standard uses them. None of this calls a `then` that a program put on Promise.prototype.

const { apply, resolved, withResolvers, TypeError, promise } = require("../core/intrinsics.js");

const ignore = () => {};

/** @type {(awaited: Promise<any>, onValue?: (value: any) => any, onError?: (error: any) => any) => Promise<any>} */
const upon = promise.then;

/** @param {() => unknown} steps run in a microtask */
const soon = (steps) => upon(resolved(), steps);

/** A promise, with the means to settle it and to ask whether that was done. */
class Deferred {
  #resolvers = withResolvers();
  /** @type {Promise<any>} */
  promise = this.#resolvers.promise;
  pending = true;

  /** @param {unknown} [value] */
  resolve(value) {
    this.pending = false;
    this.#resolvers.resolve(value);
  }

  /** @param {unknown} error */
  reject(error) {
    this.pending = false;
    this.#resolvers.reject(error);
  }

  /**
   * Rejects in a way that does not fail the run if nobody listens, and returns the Deferred that holds the error: a
   * new one, if this one was settled.
   * @param {unknown} error
   */
  rejectQuietly(error) {
    const deferred = this.pending ? this : new Deferred();
    upon(deferred.promise, undefined, ignore);
    deferred.reject(error);
    return deferred;
  }
}

/**
 * Calls a method that returns a promise, and turns what it throws into a rejection.
 * @param {() => Promise<any>} steps
 */
function attempt(steps) {
  try {
    return steps();
  } catch (error) {
    const failed = new Deferred();
    failed.reject(error);
    return failed.promise;
  }
}

/**
 * A new promise, even for a promise, as Web IDL has it. The order of callbacks depends on that.
 * @param {unknown} value
 */
const promiseOf = async (value) => value;

/**
 * Calls a callback of the program's, if it gave one.
 * @param {Function | undefined} callback @param {unknown} self @param {unknown[]} args
 */
const invoke = async (callback, self, args) => callback && apply(callback, self, args);

/**
 * @param {unknown} value @param {string} what
 * @returns {any}
 */
function toCallback(value, what) {
  if (value !== undefined && typeof value !== "function") throw new TypeError(`${what} must be a function`);
  return value;
}

module.exports = { Deferred, attempt, ignore, invoke, promiseOf, soon, toCallback, upon };
