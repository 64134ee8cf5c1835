// ReadableStream.from.

const { apply, Symbol, TypeError } = require("../core/intrinsics.js");
const { isObject } = require("../webidl/idl.js");
const { createSource } = require("./readable.js");

/** @param {unknown} result @param {string} method */
function checked(result, method) {
  if (!isObject(result)) throw new TypeError(`The ${method} method of the iterable given to ReadableStream.from did not give an object`);
  return result;
}

/**
 * @param {any} iterable
 * @param {(item: any) => unknown} [toChunk]
 */
function streamOfIterable(iterable, toChunk = (item) => item) {
  const asyncMethod = iterable?.[Symbol.asyncIterator];
  const isSync = asyncMethod == null;
  const method = isSync ? iterable?.[Symbol.iterator] : asyncMethod;
  if (typeof method !== "function") throw new TypeError("The argument of ReadableStream.from must be iterable");
  const iterator = checked(apply(method, iterable, []), "iterator");
  const { next } = iterator;

  /** @param {unknown} value of a synchronous iterator, which is closed if the value rejects */
  async function settle(value) {
    try {
      return { value: await value };
    } catch (error) {
      try {
        iterator.return?.();
      } catch {
        // The rejection came first.
      }
      throw error;
    }
  }

  const source = createSource(
    {
      async pull() {
        const given = apply(next, iterator, []);
        const step = checked(isSync ? given : await given, "next");
        if (step.done) source.close();
        else source.enqueue(toChunk((isSync ? await settle(step.value) : step).value));
      },
      async cancel(reason) {
        const stop = iterator.return;
        if (stop == null) return;
        const given = apply(stop, iterator, [reason]);
        if (isSync) await checked(given, "return").value;
        else checked(await given, "return");
      },
    },
    0,
  );
  return source.stream.face;
}

module.exports = { streamOfIterable };
