// AbortController and AbortSignal, from the DOM standard.

const { Math, Set, TypeError, set } = require("../core/intrinsics.js");
const { defineInterface, internal, isObject, requireInternal, toEnforced, toSequence } = require("../webidl/idl.js");
const { Event, EventHandler, EventTarget, dispatch, isListenedTo } = require("./events.js");

/** The longest delay that a timer takes as it is. No run lasts so long. */
const MAX_DELAY = 2 ** 31 - 1;

class SignalState {
  /** @type {unknown} undefined until it is aborted */
  reason = undefined;
  /** @type {Set<() => void> | undefined} */
  algorithms = undefined;
  /** @type {Set<AbortSignal> | undefined} those that it follows, none of which follows another */
  sources = undefined;
  /** @type {Set<AbortSignal> | undefined} */
  dependents = undefined;
  /** @type {InstanceType<typeof import("./events.js").EventHandler> | undefined} */
  handler = undefined;
}

/** @type {(signal: any) => SignalState} */
let stateOf;
/** @type {(value: unknown) => boolean} */
let isSignal;

/** @type {(message: string, name: string) => Error} */
const exception = (message, name) => new (require("../webidl/exception.js").DOMException)(message, name);

/** @param {unknown} reason */
const orAbortError = (reason) => (reason === undefined ? exception("This operation was aborted", "AbortError") : reason);

class AbortSignal extends EventTarget {
  #state = new SignalState();

  /** @param {unknown} key */
  constructor(key = undefined) {
    requireInternal(key);
    super();
  }

  /** @param {unknown} reason */
  static abort(reason = undefined) {
    const signal = new AbortSignal(internal);
    signal.#state.reason = orAbortError(reason);
    return signal;
  }

  /** @param {unknown} milliseconds */
  static timeout(milliseconds) {
    const delay = Math.min(toEnforced(milliseconds, 2 ** 53 - 1, "The delay of AbortSignal.timeout"), MAX_DELAY);
    const signal = new AbortSignal(internal);
    require("../core/timers.js").setTimeout(() => signalAbort(signal, exception("The operation was aborted due to timeout", "TimeoutError")), delay);
    return signal;
  }

  /** @param {unknown} signals */
  static any(signals) {
    const check = (/** @type {AbortSignal} */ signal) => {
      if (!isSignal(signal)) throw new TypeError("Each item given to AbortSignal.any must be an AbortSignal");
      return signal;
    };
    return dependentSignal(toSequence(signals, check, "The argument of AbortSignal.any"));
  }

  get aborted() { return this.#state.reason !== undefined; }
  get reason() { return this.#state.reason; }
  get onabort() { return this.#state.handler?.value ?? null; }
  set onabort(value) { (this.#state.handler ??= new EventHandler(this, "abort")).set(value); }

  throwIfAborted() {
    if (this.#state.reason !== undefined) throw this.#state.reason;
  }

  static {
    stateOf = (signal) => signal.#state;
    isSignal = (value) => isObject(value) && #state in value;
    defineInterface(this, { is: isSignal, show: ["aborted"] });
  }
}

class AbortController {
  #signal = new AbortSignal(internal);

  get signal() { return this.#signal; }

  /** @param {unknown} reason */
  abort(reason = undefined) {
    signalAbort(this.#signal, reason);
  }

  static {
    defineInterface(this, { is: (value) => #signal in value, show: ["signal"] });
  }
}

/**
 * Every dependent has its reason before any listener runs.
 * @param {AbortSignal} signal @param {unknown} reason
 */
function signalAbort(signal, reason) {
  const state = stateOf(signal);
  if (state.reason !== undefined) return;
  state.reason = orAbortError(reason);
  const { dependents } = state;
  if (dependents === undefined) return announce(signal);
  state.dependents = undefined;
  set.forEach(dependents, (dependent) => {
    const follower = stateOf(dependent);
    follower.reason = state.reason;
    set.forEach(/** @type {Set<AbortSignal>} */ (follower.sources), (source) => {
      if (source !== signal) set.delete(/** @type {Set<AbortSignal>} */ (stateOf(source).dependents), dependent);
    });
    follower.sources = undefined;
  });
  announce(signal);
  set.forEach(dependents, announce);
}

/** @param {AbortSignal} signal */
function announce(signal) {
  const state = stateOf(signal);
  if (state.algorithms !== undefined) set.forEach(state.algorithms, (algorithm) => algorithm());
  state.algorithms = undefined;
  if (isListenedTo(signal, "abort")) dispatch(signal, new Event("abort"), true);
}

/**
 * Returns a signal that is aborted when any of these is. They keep it alive until then.
 * @param {readonly AbortSignal[]} signals
 */
function dependentSignal(signals) {
  const dependent = new AbortSignal(internal);
  const state = stateOf(dependent);
  for (let i = 0; i < signals.length; i++) {
    if ((state.reason = stateOf(signals[i]).reason) !== undefined) return dependent;
  }
  if (signals.length === 0) return dependent;
  const sources = (state.sources = new Set());
  const follow = (/** @type {AbortSignal} */ source) => {
    set.add(sources, source);
    set.add((stateOf(source).dependents ??= new Set()), dependent);
  };
  for (let i = 0; i < signals.length; i++) {
    const inherited = stateOf(signals[i]).sources;
    if (inherited === undefined) follow(signals[i]);
    else set.forEach(inherited, follow);
  }
  return dependent;
}

/**
 * Runs an algorithm, which must not throw, when the signal is aborted and before its listeners; never if it already
 * is. Returns a function that takes the algorithm back.
 * @param {AbortSignal} signal @param {() => void} algorithm
 */
function onAbort(signal, algorithm) {
  const state = stateOf(signal);
  if (state.reason !== undefined) return () => {};
  const algorithms = (state.algorithms ??= new Set());
  set.add(algorithms, algorithm);
  return () => void set.delete(algorithms, algorithm);
}

/** @param {AbortSignal} signal */
const reasonOf = (signal) => stateOf(signal).reason;
/** @param {AbortSignal} signal */
const isAborted = (signal) => stateOf(signal).reason !== undefined;

module.exports = { AbortController, AbortSignal, isSignal, isAborted, reasonOf, onAbort, dependentSignal, signalAbort };
