// Event, CustomEvent and EventTarget, from the DOM standard. Targets form no tree, so an event visits only its own.

const native = require("native");
const { apply, Map, Object, Reflect, TypeError, map } = require("../core/intrinsics.js");
const { defineInterface, isObject, requireArguments, toDictionary } = require("../webidl/idl.js");

/**
 * @typedef {object} Listener
 * @property {any} callback
 * @property {boolean} once
 * @property {boolean} passive
 * @property {number} serial tells a dispatch which listeners came after it began
 * @property {(() => void) | undefined} unwatch stops watching its signal
 */

class EventState {
  type = "";
  bubbles = false;
  cancelable = false;
  composed = false;
  canceled = false;
  stopped = false;
  stoppedAtOnce = false;
  passive = false;
  trusted = false;
  /** @type {object | null} */
  target = null;
  /** @type {object | null} set during a dispatch */
  current = null;
  /** @type {number} */
  timeStamp = native.call("performanceNow");
}

/** @type {(event: any) => EventState} */
let stateOf;
/** @type {(target: any) => Record<string, Map<unknown, Listener>>} by keyOf, and then by callback */
let listenersOf;
let lastSerial = 0;

/** @type {(type: string, capture: boolean) => string} */
const keyOf = (type, capture) => (capture ? "c" : "b") + type;

/** @param {EventState} state */
function cancel(state) {
  if (state.cancelable && !state.passive) state.canceled = true;
}

class Event {
  #state = new EventState();

  /** @param {unknown} type @param {unknown} init */
  constructor(type, init = undefined) {
    requireArguments(arguments.length, 1, "Event");
    const state = this.#state;
    state.type = `${type}`;
    const given = toDictionary(init, "The options of an event");
    state.bubbles = !!given.bubbles;
    state.cancelable = !!given.cancelable;
    state.composed = !!given.composed;
    Reflect.defineProperty(this, "isTrusted", IS_TRUSTED);
  }

  get type() { return this.#state.type; }
  get target() { return this.#state.target; }
  get srcElement() { return this.#state.target; }
  get currentTarget() { return this.#state.current; }
  get eventPhase() { return this.#state.current === null ? 0 : 2; }
  get bubbles() { return this.#state.bubbles; }
  get cancelable() { return this.#state.cancelable; }
  get composed() { return this.#state.composed; }
  get defaultPrevented() { return this.#state.canceled; }
  get timeStamp() { return this.#state.timeStamp; }
  get cancelBubble() { return this.#state.stopped; }
  set cancelBubble(value) { this.#state.stopped ||= !!value; }
  get returnValue() { return !this.#state.canceled; }
  set returnValue(value) {
    const state = this.#state;
    if (!value) cancel(state);
  }

  composedPath() { return this.#state.current === null ? [] : [this.#state.current]; }
  stopPropagation() { this.#state.stopped = true; }
  stopImmediatePropagation() { this.#state.stopped = this.#state.stoppedAtOnce = true; }
  preventDefault() { cancel(this.#state); }

  /** @param {unknown} type */
  initEvent(type, bubbles = false, cancelable = false) {
    requireArguments(arguments.length, 1, "initEvent");
    reinitialize(this, type, bubbles, cancelable);
  }

  static {
    stateOf = (event) => event.#state;
    defineInterface(this, {
      is: (value) => #state in value,
      show: ["type", "defaultPrevented", "cancelable", "timeStamp"],
      constants: { NONE: 0, CAPTURING_PHASE: 1, AT_TARGET: 2, BUBBLING_PHASE: 3 },
    });
  }
}

/** Each event has this attribute as its own, so that it cannot be forged. */
const IS_TRUSTED = Object.setPrototypeOf(Object.getOwnPropertyDescriptor({ get isTrusted() { return stateOf(this).trusted; } }, "isTrusted"), null);
IS_TRUSTED.configurable = false;

/**
 * What the legacy init methods share. It does nothing, and returns false, during a dispatch.
 * @param {Event} event @param {unknown} type @param {unknown} bubbles @param {unknown} cancelable
 */
function reinitialize(event, type, bubbles, cancelable) {
  const state = stateOf(event);
  const name = `${type}`;
  if (state.current !== null) return false;
  state.type = name;
  state.bubbles = !!bubbles;
  state.cancelable = !!cancelable;
  state.stopped = state.stoppedAtOnce = state.canceled = state.trusted = false;
  state.target = null;
  return true;
}

class CustomEvent extends Event {
  #detail;

  /** @param {unknown} type @param {any} init */
  constructor(type, init = undefined) {
    requireArguments(arguments.length, 1, "CustomEvent");
    super(type, init);
    this.#detail = init?.detail ?? null;
  }

  get detail() { return this.#detail; }

  /** @param {unknown} type */
  initCustomEvent(type, bubbles = false, cancelable = false, detail = null) {
    requireArguments(arguments.length, 1, "initCustomEvent");
    void this.#detail;
    if (reinitialize(this, type, bubbles, cancelable)) this.#detail = detail;
  }

  static {
    defineInterface(this, { is: (value) => #detail in value });
  }
}

/** @param {unknown} callback */
function checkListener(callback) {
  if (callback != null && !isObject(callback)) throw new TypeError("A listener must be a function, or an object with handleEvent");
}

class EventTarget {
  #listeners = Object.create(null);

  /** @param {unknown} type @param {unknown} callback @param {unknown} options */
  addEventListener(type, callback, options = undefined) {
    const listeners = listenersOf(this);
    requireArguments(arguments.length, 2, "addEventListener");
    const name = `${type}`;
    checkListener(callback);
    if (!isObject(options)) return add(listeners, keyOf(name, !!options), callback, false, false, undefined);
    add(listeners, keyOf(name, !!options.capture), callback, !!options.once, !!options.passive, options.signal);
  }

  /** @param {unknown} type @param {unknown} callback @param {unknown} options */
  removeEventListener(type, callback, options = undefined) {
    const listeners = listenersOf(this);
    requireArguments(arguments.length, 2, "removeEventListener");
    const name = `${type}`;
    checkListener(callback);
    remove(listeners, keyOf(name, !!(isObject(options) ? options.capture : options)), callback);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    listenersOf(this);
    let state;
    try {
      state = stateOf(event);
    } catch {
      throw new TypeError("The argument of dispatchEvent must be an Event");
    }
    if (state.current !== null) {
      throw new (require("../webidl/exception.js").DOMException)(`The event "${state.type}" is already being dispatched`, "InvalidStateError");
    }
    return dispatch(this, event, false);
  }

  static {
    listenersOf = (target) => target.#listeners;
    defineInterface(this, { is: (value) => #listeners in value, show: [] });
  }
}

/**
 * @param {Record<string, Map<unknown, Listener>>} listeners
 * @param {string} key @param {unknown} callback @param {boolean} once @param {boolean} passive @param {any} signal
 */
function add(listeners, key, callback, once, passive, signal) {
  const abort = signal === undefined ? undefined : require("./abort.js");
  if (abort && !abort.isSignal(signal)) throw new TypeError("The signal of a listener must be an AbortSignal");
  if (callback == null || abort?.isAborted(signal)) return;
  const list = (listeners[key] ??= new Map());
  if (map.has(list, callback)) return;
  const unwatch = abort?.onAbort(signal, () => remove(listeners, key, callback));
  map.set(list, callback, { callback, once, passive, serial: ++lastSerial, unwatch });
}

/** @param {Record<string, Map<unknown, Listener>>} listeners @param {string} key @param {unknown} callback */
function remove(listeners, key, callback) {
  const list = listeners[key];
  if (list === undefined) return;
  map.get(list, callback)?.unwatch?.();
  map.delete(list, callback);
  if (map.size(list) === 0) delete listeners[key];
}

/**
 * Returns false if the event was canceled. What a listener throws ends the run.
 * @param {object} target @param {Event} event @param {boolean} trusted whether the library made the event
 */
function dispatch(target, event, trusted) {
  const state = stateOf(event);
  state.trusted = trusted;
  state.target = state.current = target;
  try {
    notify(target, event, keyOf(state.type, true));
    notify(target, event, keyOf(state.type, false));
  } finally {
    state.current = null;
    state.stopped = state.stoppedAtOnce = state.passive = false;
  }
  return !state.canceled;
}

/** @param {object} target @param {Event} event @param {string} key */
function notify(target, event, key) {
  const state = stateOf(event);
  const listeners = listenersOf(target);
  const newest = lastSerial;
  if (state.stopped || listeners[key] === undefined) return;
  map.forEach(listeners[key], (/** @type {Listener} */ { callback, once, passive, serial }) => {
    if (serial > newest || state.stoppedAtOnce) return;
    if (once) remove(listeners, key, callback);
    state.passive = passive;
    try {
      if (typeof callback === "function") apply(callback, target, [event]);
      else callback.handleEvent(event);
    } catch (thrown) {
      require("../core/run.js").fail(thrown);
    }
  });
}

/** The state of an attribute such as `onabort`. Its listener keeps its place when the callback is replaced. */
class EventHandler {
  /** @type {unknown} */
  value = null;
  #target;
  #key;

  /** @param {Event} event */
  #listener = (event) => {
    if (typeof this.value === "function" && apply(this.value, this.#target, [event]) === false) cancel(stateOf(event));
  };

  /** @param {object} target @param {string} type */
  constructor(target, type) {
    this.#target = target;
    this.#key = keyOf(type, false);
  }

  /** @param {unknown} value */
  set(value) {
    this.value = isObject(value) ? value : null;
    if (this.value === null) remove(listenersOf(this.#target), this.#key, this.#listener);
    else add(listenersOf(this.#target), this.#key, this.#listener, false, false, undefined);
  }
}

/** @type {(target: object, type: string) => boolean} */
const isListenedTo = (target, type) => (listenersOf(target)[keyOf(type, false)] ?? listenersOf(target)[keyOf(type, true)]) !== undefined;

module.exports = { Event, CustomEvent, EventTarget, EventHandler, dispatch, isListenedTo, reinitialize };
