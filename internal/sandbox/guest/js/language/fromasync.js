// Array.fromAsync, for QuickJS.

const { Array, Math, Proxy, Reflect, String, Symbol, TypeError, apply, array, define } = require("../core/intrinsics.js");

/** @param {any} value */
function isConstructor(value) {
  try {
    return !!Reflect.construct(new Proxy(value, { construct: () => ({}) }), []);
  } catch {
    return false;
  }
}

/** @param {any} self @param {any[]} args */
async function fromAsync(self, args) {
  const items = array.at(args, 0);
  const mapper = array.at(args, 1);
  const receiver = array.at(args, 2);
  if (mapper !== undefined && typeof mapper !== "function") throw new TypeError(`${String(mapper)} is not a function`);
  const asyncMethod = items[Symbol.asyncIterator];
  const method = asyncMethod ?? items[Symbol.iterator];
  if (method != null && typeof method !== "function") throw new TypeError("The iterator method is not a function");

  const length = method ? 0 : Math.max(Math.trunc(+items.length) || 0, 0);
  const result = Reflect.construct(isConstructor(self) ? self : Array, method ? [] : [length]);
  let count = 0;
  /** @param {unknown} value */
  function append(value) {
    if (!define(result, count, value, true)) throw new TypeError(`Cannot define property ${count}`);
    count++;
  }

  if (method) {
    /** @type {any} */
    const iterable = { __proto__: null, [asyncMethod ? Symbol.asyncIterator : Symbol.iterator]: () => apply(method, items, []) };
    for await (const item of iterable) append(mapper ? await apply(mapper, receiver, [item, count]) : item);
  }
  while (count < length) {
    const item = await items[count];
    append(mapper ? await apply(mapper, receiver, [item, count]) : item);
  }
  result.length = count;
  return result;
}

module.exports = { fromAsync };
