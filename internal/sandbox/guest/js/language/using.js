// `using` declarations, for QuickJS. Package source has put each block that has one into a try statement.

const { Symbol, TypeError, apply, array } = require("../core/intrinsics.js");
const { append } = require("../core/link.js");

/** @typedef {{ value: unknown, method: Function | undefined, awaited: boolean, isAsync: boolean }} Resource */

/** What one block has to dispose of. */
class Resources {
  /** @type {Resource[]} */
  #list = [];

  /** @type {{ error: unknown } | undefined} */
  #failure;

  /** True if an `await using` held nothing, and the block has yet to wait. It must do so once all the same. */
  #owesWait = false;
  #hasWaited = false;

  /** @type {unknown} what to await, after `advance` has returned true */
  pending;

  /**
   * @param {any} value
   * @param {boolean} awaited
   */
  add(value, awaited) {
    if (value === null || value === undefined) {
      if (awaited) append(this.#list, { value, method: undefined, awaited, isAsync: false });
      return this;
    }
    if (typeof value !== "object" && typeof value !== "function") throw new TypeError("An object is expected with `using` declarations");
    const asyncMethod = awaited ? value[Symbol.asyncDispose] : undefined;
    const method = asyncMethod ?? value[Symbol.dispose];
    if (typeof method !== "function") throw new TypeError(`Symbol(Symbol.${awaited ? "asyncDispose" : "dispose"}) is not a function`);
    append(this.#list, { value, method, awaited, isAsync: method === asyncMethod });
    return this;
  }

  /** @param {unknown} error */
  fail(error) {
    if (this.#failure === undefined) {
      this.#failure = { error };
      return;
    }
    const { SuppressedError } = require("./disposal.js");
    this.#failure = { error: SuppressedError(error, this.#failure.error, "An error was suppressed during disposal") };
  }

  /** Disposes of resources until one must be waited for, and reports whether one must. */
  advance() {
    const list = this.#list;
    while (list.length > 0) {
      if (!list[list.length - 1].awaited && this.#owesWait && !this.#hasWaited) break;
      const { value, method, awaited, isAsync } = /** @type {Resource} */ (array.pop(list));
      if (method === undefined) {
        this.#owesWait = true;
        continue;
      }
      try {
        const result = apply(method, value, []);
        if (!awaited) continue;
        this.#hasWaited = true;
        this.pending = isAsync ? result : undefined;
        return true;
      } catch (error) {
        this.fail(error);
      }
    }
    const waits = this.#owesWait && !this.#hasWaited;
    this.#owesWait = false;
    this.pending = undefined;
    return waits;
  }

  /** Disposes of what is left, none of which is awaited, and throws what the block or its resources threw. */
  end() {
    this.advance();
    if (this.#failure !== undefined) throw this.#failure.error;
  }
}

module.exports = { Resources };
