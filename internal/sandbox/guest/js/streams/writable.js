// WritableStream, with its writer and its controller.

const { apply, Object, RangeError, TypeError } = require("../core/intrinsics.js");
const { internal, isObject, requireInternal } = require("../webidl/idl.js");
const { defineShown } = require("./interface.js");
const { attempt, invoke, toCallback } = require("./promises.js");
const { highWaterMarkOf, toStrategy } = require("./queue.js");
const { Writable, Writer, unlocked } = require("./sink.js");

/** @typedef {InstanceType<typeof Writable>} State */

/** @type {(stream: any) => State} */
let stateOf;
/** @type {(value: unknown) => boolean} */
let isWritableStream;

class WritableStream {
  /** @type {State} */
  #state;

  /** @param {any} sink @param {any} strategy */
  constructor(sink = undefined, strategy = undefined) {
    this.#state = sink === internal ? strategy : setUp(this, sink, strategy);
    this.#state.face = this;
  }

  get locked() {
    return this.#state.writer !== undefined;
  }

  /** @param {unknown} reason */
  abort(reason = undefined) {
    return attempt(() => unlocked(this.#state).abort(reason));
  }

  close() {
    return attempt(() => unlocked(this.#state).close());
  }

  getWriter() {
    return new WritableStreamDefaultWriter(this);
  }

  static {
    stateOf = (stream) => stream.#state;
    isWritableStream = defineShown(this, (value) => #state in value, (self) => ({ locked: self.#state?.writer !== undefined, state: self.#state?.state ?? "writable" }));
  }
}

/** @param {WritableStream} face @param {unknown} underlying @param {unknown} queuing */
function setUp(face, underlying, queuing) {
  if (underlying !== undefined && !isObject(underlying)) throw new TypeError("The sink of a WritableStream must be an object");
  const strategy = toStrategy(queuing);
  const given = underlying ?? Object.create(null);
  const abort = toCallback(given.abort, "The abort of a sink");
  const close = toCallback(given.close, "The close of a sink");
  const start = toCallback(given.start, "The start of a sink");
  const { type } = given;
  const write = toCallback(given.write, "The write of a sink");
  if (type !== undefined) throw new RangeError("The sink of a WritableStream may not have a type");

  /** @type {import("./sink.js").Sink} */
  const sink = {
    write: (chunk) => invoke(write, given, [chunk, controller]),
    close: () => invoke(close, given, []),
    abort: (reason) => invoke(abort, given, [reason]),
  };
  const state = new Writable(sink, highWaterMarkOf(strategy, 1), strategy.size);
  const controller = new WritableStreamDefaultController(internal, state);
  state.face = face;
  state.start(start && apply(start, given, [controller]));
  return state;
}

class WritableStreamDefaultWriter {
  #writer;

  /** @param {unknown} stream */
  constructor(stream) {
    if (!isWritableStream(stream)) throw new TypeError("A writer needs a WritableStream");
    this.#writer = new Writer(stateOf(stream));
  }

  get closed() {
    return attempt(() => this.#writer.closed.promise);
  }

  get desiredSize() {
    return this.#writer.held().desiredSize;
  }

  get ready() {
    return attempt(() => this.#writer.ready.promise);
  }

  /** @param {unknown} reason */
  abort(reason = undefined) {
    return attempt(() => this.#writer.held().abort(reason));
  }

  close() {
    return attempt(() => this.#writer.held().close());
  }

  releaseLock() {
    this.#writer.release();
  }

  /** @param {unknown} chunk */
  write(chunk = undefined) {
    return attempt(() => this.#writer.held().write(this.#writer, chunk));
  }

  static {
    defineShown(this, (value) => #writer in value, (self) => {
      const { stream, closed, ready } = self.#writer;
      return { stream: stream?.face, close: closed.promise, ready: ready.promise, desiredSize: stream?.desiredSize ?? null };
    });
  }
}

class WritableStreamDefaultController {
  /** @type {State} */
  #state;

  /** @param {unknown} key @param {any} state */
  constructor(key = undefined, state = undefined) {
    requireInternal(key);
    this.#state = state;
  }

  get signal() {
    return this.#state.signal;
  }

  /** @param {unknown} error */
  error(error = undefined) {
    this.#state.error(error);
  }

  static {
    defineShown(this, (value) => #state in value, (self) => ({ stream: self.#state.face }));
  }
}

/**
 * Makes a stream that the library drains, and returns its state, which has yet to be started. The WritableStream is
 * its `face`.
 * @param {import("./sink.js").Sink} sink @param {number} highWaterMark @param {(chunk: unknown) => any} [size]
 */
const createWritable = (sink, highWaterMark, size) => stateOf(new WritableStream(internal, new Writable(sink, highWaterMark, size)));

module.exports = { WritableStream, WritableStreamDefaultWriter, WritableStreamDefaultController, createWritable, isWritableStream, stateOf };
