// TransformStream and its controller.

const { apply, Object, RangeError, TypeError } = require("../core/intrinsics.js");
const { internal, isObject, requireInternal } = require("../webidl/idl.js");
const { defineShown } = require("./interface.js");
const { Deferred, invoke, toCallback, upon } = require("./promises.js");
const { highWaterMarkOf, toStrategy } = require("./queue.js");
const { newReadable } = require("./readable.js");
const { DefaultSource } = require("./source.js");
const { createWritable } = require("./writable.js");

/**
 * None of these throws.
 * @typedef {{ transform(chunk: unknown): Promise<unknown>, flush(): Promise<unknown>, cancel(reason: unknown): Promise<unknown> }} Transformer
 */

class Transform {
  writable;
  source;
  backpressure = true;
  /** @type {object | undefined} the TransformStream */
  face = undefined;
  /** @type {Transformer | undefined} dropped once nothing more can be asked of it */
  #transformer;
  #backpressureChanged = new Deferred();
  /** @type {InstanceType<typeof Deferred> | undefined} the flush or the cancel, of which only one runs */
  #finishing;

  /**
   * @param {Transformer} transformer @param {Promise<unknown>} started
   * @param {import("./queue.js").Strategy} writing @param {import("./queue.js").Strategy} reading
   */
  constructor(transformer, started, writing, reading) {
    const readableMark = highWaterMarkOf(reading, 0);
    this.#transformer = transformer;
    this.writable = createWritable(
      { write: (chunk) => this.#write(chunk), close: () => this.#close(), abort: (reason) => this.#abort(reason) },
      highWaterMarkOf(writing, 1),
      writing.size,
    );
    this.source = new DefaultSource(newReadable(), { pull: () => this.#pull(), cancel: (reason) => this.#cancel(reason) }, readableMark, reading.size);
    this.writable.start(started);
    this.source.start(started);
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    const { source } = this;
    if (!source.isOpen) throw new TypeError("Invalid state: Unable to enqueue");
    try {
      source.enqueue(chunk);
    } catch (error) {
      this.#errorWritable(error);
      throw source.stream.storedError;
    }
    if (!source.wantsMore && !this.backpressure) this.#setBackpressure(true);
  }

  /** @param {unknown} error */
  error(error) {
    this.source.error(error);
    this.#errorWritable(error);
  }

  terminate() {
    this.source.close();
    this.#errorWritable(new TypeError("Invalid state: TransformStream has been terminated"));
  }

  /** While there is backpressure, returns a promise for its end, which a failure or a cancel also brings. */
  room() {
    return this.#backpressureChanged.promise;
  }

  /** @param {unknown} error */
  #errorWritable(error) {
    this.#transformer = undefined;
    this.writable.error(error);
    if (this.backpressure) this.#setBackpressure(false);
  }

  /** @param {boolean} backpressure */
  #setBackpressure(backpressure) {
    this.#backpressureChanged.resolve();
    this.#backpressureChanged = new Deferred();
    this.backpressure = backpressure;
  }

  #pull() {
    this.#setBackpressure(false);
    return this.#backpressureChanged.promise;
  }

  /** @param {unknown} chunk */
  #write(chunk) {
    if (!this.backpressure) return this.#transform(chunk);
    return upon(this.#backpressureChanged.promise, () => {
      if (this.writable.state === "erroring") throw this.writable.storedError;
      return this.#transform(chunk);
    });
  }

  /** @param {unknown} chunk */
  #transform(chunk) {
    if (this.#transformer === undefined) {
      // The readable side is being canceled, and the writable side will have its error when that ends.
      const fail = () => {
        throw this.writable.storedError;
      };
      return upon(/** @type {InstanceType<typeof Deferred>} */ (this.#finishing).promise, fail, fail);
    }
    return upon(this.#transformer.transform(chunk), undefined, (error) => {
      this.error(error);
      throw error;
    });
  }

  /**
   * Makes the transformer's last call, unless that was made, and then ends the other side.
   * @param {(transformer: Transformer) => Promise<unknown>} call
   * @param {{ state: string, storedError: unknown }} other
   * @param {() => void} end
   * @param {(error: unknown) => void} fail
   */
  #finish(call, other, end, fail) {
    if (this.#finishing !== undefined) return this.#finishing.promise;
    const finishing = (this.#finishing = new Deferred());
    const called = this.#transformer === undefined ? invoke(undefined, undefined, []) : call(this.#transformer);
    this.#transformer = undefined;
    upon(
      called,
      () => {
        if (other.state === "errored") return finishing.reject(other.storedError);
        end();
        finishing.resolve();
      },
      (error) => {
        fail(error);
        finishing.reject(error);
      },
    );
    return finishing.promise;
  }

  #close() {
    const { source } = this;
    return this.#finish((transformer) => transformer.flush(), source.stream, () => source.close(), (error) => source.error(error));
  }

  /** @param {unknown} reason */
  #abort(reason) {
    const { source } = this;
    return this.#finish((transformer) => transformer.cancel(reason), source.stream, () => source.error(reason), (error) => source.error(error));
  }

  /** @param {unknown} reason */
  #cancel(reason) {
    return this.#finish((transformer) => transformer.cancel(reason), this.writable, () => this.#errorWritable(reason), (error) => this.#errorWritable(error));
  }
}

/** @typedef {Pick<Transform, "source" | "writable" | "backpressure">} Sides */

/** @type {(stream: any) => Sides} */
let stateOf;
/** @type {(value: unknown) => boolean} */
let isTransformStream;

class TransformStream {
  /** @type {Sides} */
  #state;

  /** @param {any} transformer @param {any} writableStrategy @param {unknown} readableStrategy */
  constructor(transformer = undefined, writableStrategy = undefined, readableStrategy = undefined) {
    if (transformer === internal) {
      this.#state = writableStrategy;
      return;
    }
    if (transformer !== undefined && !isObject(transformer)) throw new TypeError("The transformer of a TransformStream must be an object");
    const writing = toStrategy(writableStrategy);
    const reading = toStrategy(readableStrategy);
    const given = transformer ?? Object.create(null);
    const cancel = toCallback(given.cancel, "The cancel of a transformer");
    const flush = toCallback(given.flush, "The flush of a transformer");
    const { readableType } = given;
    const start = toCallback(given.start, "The start of a transformer");
    const transform = toCallback(given.transform, "The transform of a transformer");
    const { writableType } = given;
    if (readableType !== undefined || writableType !== undefined) throw new RangeError("A transformer may not have a readableType or a writableType");

    const started = new Deferred();
    /** @type {Transformer} */
    const calls = {
      transform: transform ? (chunk) => invoke(transform, given, [chunk, controller]) : async (chunk) => state.enqueue(chunk),
      flush: () => invoke(flush, given, [controller]),
      cancel: (reason) => invoke(cancel, given, [reason]),
    };
    const state = (this.#state = new Transform(calls, started.promise, writing, reading));
    const controller = new TransformStreamDefaultController(internal, state);
    state.face = this;
    started.resolve(start && apply(start, given, [controller]));
  }

  get readable() {
    return this.#state.source.stream.face;
  }

  get writable() {
    return this.#state.writable.face;
  }

  static {
    isTransformStream = defineShown(this, (value) => #state in value, (self) => {
      const { source, writable, backpressure } = self.#state;
      return { readable: source.stream.face, writable: writable.face, backpressure };
    });
    stateOf = (stream) => stream.#state;
  }
}

class TransformStreamDefaultController {
  /** @type {Transform} */
  #state;

  /** @param {unknown} key @param {any} state */
  constructor(key = undefined, state = undefined) {
    requireInternal(key);
    this.#state = state;
  }

  get desiredSize() {
    return this.#state.source.desiredSize;
  }

  /** @param {unknown} chunk */
  enqueue(chunk = undefined) {
    this.#state.enqueue(chunk);
  }

  /** @param {unknown} reason */
  error(reason = undefined) {
    this.#state.error(reason);
  }

  terminate() {
    this.#state.terminate();
  }

  static {
    defineShown(this, (value) => #state in value, (self) => ({ stream: self.#state.face }));
  }
}

module.exports = { TransformStream, TransformStreamDefaultController, Transform, isTransformStream, stateOf };
