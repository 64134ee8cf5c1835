// Hides the collector from the program, which could not be replayed if it saw when an object died. The language allows
// both changes: a WeakRef keeps its target alive, and a FinalizationRegistry never calls back.

const { global, define, uncurry, Object, Proxy, Reflect, Symbol, TypeError } = require("./intrinsics.js");

const { WeakRef, FinalizationRegistry } = global;
const { keyFor } = Symbol;

/** @param {object} object what `this` is in a subclass */
function Adopting(object) {
  return object;
}

/** Gives a WeakRef a private field that holds its target. */
class Keeper extends /** @type {any} */ (Adopting) {
  // oxlint-disable-next-line no-unused-private-class-members
  #target;

  /** @param {object} reference @param {unknown} target */
  constructor(reference, target) {
    super(reference);
    this.#target = target;
  }
}

/** @type {ProxyHandler<any>} */
const keeping = {
  construct(constructor, args, newTarget) {
    return new Keeper(Reflect.construct(constructor, args, newTarget), args[0]);
  },
};
const KeepingRef = new Proxy(WeakRef, Object.setPrototypeOf(keeping, null));
define(WeakRef.prototype, "constructor", KeepingRef);
define(global, "WeakRef", KeepingRef);

const register = uncurry(FinalizationRegistry.prototype.register);
const unregister = uncurry(FinalizationRegistry.prototype.unregister);

/** This is registered in the place of every target, and never dies. */
const immortal = {};

const methods = {
  /** @param {unknown} target @param {unknown} held @param {unknown} token */
  register(target, held, token = undefined) {
    const canBeWeak = typeof target === "symbol" ? keyFor(target) === undefined : target !== null && (typeof target === "object" || typeof target === "function");
    if (!canBeWeak) throw new TypeError("FinalizationRegistry.prototype.register: invalid target");
    if (target === held) throw new TypeError("FinalizationRegistry.prototype.register: target and holdings must not be same");
    if (token === undefined) unregister(this, immortal); // only to check the receiver
    else register(this, immortal, undefined, token);
  },
};
define(FinalizationRegistry.prototype, "register", methods.register);
