// Explicit resource management, for QuickJS.

const { Error, Object, ReferenceError, Reflect, Symbol, TypeError, apply, array, define } = require("../core/intrinsics.js");

/** @this {unknown} @param {unknown} error @param {unknown} suppressed @param {unknown} message @returns {Error} */
function SuppressedError(error, suppressed, message) {
  const self = Reflect.construct(Error, [message], new.target ?? SuppressedError);
  define(self, "error", error);
  define(self, "suppressed", suppressed);
  return self;
}
Object.setPrototypeOf(SuppressedError, Error);
Object.setPrototypeOf(SuppressedError.prototype, Error.prototype);
Object.defineProperty(SuppressedError, "prototype", /** @type {{}} */ ({ __proto__: null, writable: false }));
define(SuppressedError.prototype, "name", "SuppressedError");
define(SuppressedError.prototype, "message", "");

/** @typedef {(() => unknown)[] | undefined} Steps what is left to do, or undefined once it has been done */

/** @param {Steps} steps @param {string} method */
function open(steps, method) {
  if (!steps) throw new ReferenceError(`Cannot call ${method} on an already-disposed DisposableStack`);
  return steps;
}

/**
 * @param {unknown} callback
 * @param {unknown} receiver
 * @param {unknown[]} args
 */
function step(callback, receiver, args) {
  if (typeof callback !== "function") throw new TypeError("What disposes of a resource must be a function");
  return () => apply(callback, receiver, args);
}

/** @param {unknown} value @returns {any} */
function resource(value) {
  if (typeof value !== "object" && typeof value !== "function") throw new TypeError("An object is expected with `using` declarations");
  return value;
}

/** @param {{ error: unknown } | undefined} failure @param {unknown} error */
const adding = (failure, error) => ({ error: failure ? SuppressedError(error, failure.error, "An error was suppressed during disposal") : error });

class DisposableStack {
  /** @type {Steps} */
  #steps = [];

  /** @param {unknown} value */
  use(value) {
    const steps = open(this.#steps, "DisposableStack.prototype.use");
    if (value != null) array.push(steps, step(resource(value)[Symbol.dispose], value, []));
    return value;
  }

  dispose() {
    const steps = this.#steps ?? [];
    this.#steps = undefined;
    let failure;
    while (steps.length > 0) {
      try {
        array.pop(steps)();
      } catch (error) {
        failure = adding(failure, error);
      }
    }
    if (failure) throw failure.error;
  }

  /** @param {unknown} value @param {unknown} onDispose */
  adopt(value, onDispose) {
    array.push(open(this.#steps, "DisposableStack.prototype.adopt"), step(onDispose, undefined, [value]));
    return value;
  }

  /** @param {unknown} onDispose */
  defer(onDispose) {
    array.push(open(this.#steps, "DisposableStack.prototype.defer"), step(onDispose, undefined, []));
  }

  move() {
    const moved = new DisposableStack();
    moved.#steps = open(this.#steps, "DisposableStack.prototype.move");
    this.#steps = undefined;
    return moved;
  }

  get disposed() {
    return !this.#steps;
  }
}

class AsyncDisposableStack {
  /** @type {Steps} */
  #steps = [];

  /** @param {unknown} value */
  use(value) {
    const steps = open(this.#steps, "AsyncDisposableStack.prototype.use");
    const method = value == null ? () => {} : resource(value)[Symbol.asyncDispose];
    const dispose = step(method ?? resource(value)[Symbol.dispose], value, []);
    array.push(steps, method ? dispose : () => void dispose());
    return value;
  }

  async disposeAsync() {
    const steps = this.#steps ?? [];
    this.#steps = undefined;
    let failure;
    while (steps.length > 0) {
      try {
        await array.pop(steps)();
      } catch (error) {
        failure = adding(failure, error);
      }
    }
    if (failure) throw failure.error;
  }

  /** @param {unknown} value @param {unknown} onDispose */
  adopt(value, onDispose) {
    array.push(open(this.#steps, "AsyncDisposableStack.prototype.adopt"), step(onDispose, undefined, [value]));
    return value;
  }

  /** @param {unknown} onDispose */
  defer(onDispose) {
    array.push(open(this.#steps, "AsyncDisposableStack.prototype.defer"), step(onDispose, undefined, []));
  }

  move() {
    const moved = new AsyncDisposableStack();
    moved.#steps = open(this.#steps, "AsyncDisposableStack.prototype.move");
    this.#steps = undefined;
    return moved;
  }

  get disposed() {
    return !this.#steps;
  }
}

/** @param {Function} kind @param {symbol} key @param {Function} dispose */
function finish({ name, prototype }, key, dispose) {
  define(prototype, key, dispose);
  Reflect.defineProperty(prototype, Symbol.toStringTag, /** @type {{}} */ ({ __proto__: null, value: name, configurable: true }));
}
finish(DisposableStack, Symbol.dispose, DisposableStack.prototype.dispose);
finish(AsyncDisposableStack, Symbol.asyncDispose, AsyncDisposableStack.prototype.disposeAsync);

module.exports = {
  SuppressedError,
  DisposableStack,
  AsyncDisposableStack,
  closeIterator: (/** @type {Iterator<unknown>} */ iterator) => void iterator.return?.(),
  closeAsyncIterator: async (/** @type {AsyncIterator<unknown>} */ iterator) => void (await iterator.return?.()),
};
