// `for await` over a ReadableStream.

const { define, resolved, AsyncIteratorPrototype, Object, Reflect, Symbol } = require("../core/intrinsics.js");
const { Deferred, attempt, upon } = require("./promises.js");

/** @typedef {InstanceType<typeof import("./source.js").Reader>} Reader */

class StreamIterator {
  #reader;
  #preventCancel;
  /** @type {Promise<unknown> | undefined} the latest call's, which the next call waits for */
  #latest;
  #unfinished = 0;

  /** @param {Reader} reader @param {boolean} preventCancel */
  constructor(reader, preventCancel) {
    this.#reader = reader;
    this.#preventCancel = preventCancel;
  }

  next() {
    return attempt(() => this.#inTurn(() => this.#read()));
  }

  /** @param {unknown} value */
  return(value) {
    return attempt(() => upon(this.#inTurn(() => this.#stop(value)), () => ({ value, done: true })));
  }

  /** @param {() => Promise<unknown>} steps */
  #inTurn(steps) {
    return (this.#latest = this.#unfinished++ > 0 && this.#latest ? upon(this.#latest, steps, steps) : steps());
  }

  /** @param {Promise<unknown>} outcome */
  #finishing(outcome) {
    return upon(
      outcome,
      (result) => (this.#unfinished--, result),
      (error) => {
        this.#unfinished--;
        throw error;
      },
    );
  }

  #read() {
    const reader = this.#reader;
    if (reader.stream === undefined) return this.#finishing(resolved({ value: undefined, done: true }));
    const result = new Deferred();
    reader.read({
      chunk: (value) => result.resolve({ value, done: false }),
      close() {
        reader.release();
        result.resolve({ value: undefined, done: true });
      },
      error(error) {
        reader.release();
        result.reject(error);
      },
    });
    return this.#finishing(result.promise);
  }

  /** @param {unknown} reason */
  #stop(reason) {
    const canceled = this.#preventCancel ? undefined : this.#reader.stream?.cancel(reason);
    this.#reader.release();
    return this.#finishing(canceled ?? resolved());
  }
}

const { prototype } = StreamIterator;
Reflect.deleteProperty(prototype, "constructor");
Object.setPrototypeOf(prototype, AsyncIteratorPrototype);
define(prototype, "next", prototype.next, true);
define(prototype, "return", prototype.return, true);
Reflect.defineProperty(prototype, Symbol.toStringTag, /** @type {{}} */ ({ __proto__: null, value: "ReadableStream AsyncIterator", configurable: true }));

/** @type {(reader: Reader, preventCancel: boolean) => object} */
const iterate = (reader, preventCancel) => new StreamIterator(reader, preventCancel);

module.exports = { iterate };
