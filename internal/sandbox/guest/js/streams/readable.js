// ReadableStream, with its default reader and controller. What not every program needs is loaded where it is used.

const { apply, define, Object, RangeError, Symbol, TypeError } = require("../core/intrinsics.js");
const { internal, isObject, requireArguments, requireInternal, toDictionary, toEnforced, toEnum } = require("../webidl/idl.js");
const { defineShown } = require("./interface.js");
const { Deferred, attempt, ignore, invoke, toCallback, upon } = require("./promises.js");
const { highWaterMarkOf, toStrategy } = require("./queue.js");
const { DefaultSource, Readable, Reader } = require("./source.js");

/** @typedef {InstanceType<typeof Readable>} State */

/** @type {(stream: any) => State} */
let stateOf;
/** @type {(value: unknown) => boolean} */
let isReadableStream;

class ReadableStream {
  /** @type {State} */
  #state;

  /** @param {any} source @param {any} strategy */
  constructor(source = undefined, strategy = undefined) {
    this.#state = source === internal ? strategy : new Readable();
    this.#state.face = this;
    if (source !== internal) setUp(this.#state, source, strategy);
  }

  /** @param {unknown} iterable */
  static from(iterable) {
    return require("./from.js").streamOfIterable(iterable);
  }

  get locked() {
    return this.#state.reader !== undefined;
  }

  /** @param {unknown} reason */
  cancel(reason = undefined) {
    return attempt(() => unlocked(this.#state).cancel(reason));
  }

  /** @param {unknown} options */
  getReader(options = undefined) {
    void this.#state;
    const { mode } = toDictionary(options, "The options of getReader");
    if (mode === undefined) return new ReadableStreamDefaultReader(this);
    toEnum(mode, ["byob"], "The mode of a reader");
    return new (require("./bytes.js").ReadableStreamBYOBReader)(this);
  }

  /** @param {unknown} transform @param {unknown} options */
  pipeThrough(transform, options = undefined) {
    const state = this.#state;
    const pair = toDictionary(transform, "The argument of pipeThrough");
    const { readable } = pair;
    if (!isReadableStream(readable)) throw new TypeError("The argument of pipeThrough must have a ReadableStream named readable");
    upon(require("./pipe.js").pipe(state, pair.writable, options), undefined, ignore);
    return readable;
  }

  /** @param {unknown} destination @param {unknown} options */
  pipeTo(destination, options = undefined) {
    return attempt(() => require("./pipe.js").pipe(this.#state, destination, options));
  }

  tee() {
    return require("./tee.js").tee(this.#state, false);
  }

  /** @param {unknown} options */
  values(options = undefined) {
    const state = this.#state;
    const { preventCancel } = toDictionary(options, "The options of values");
    return require("./iterator.js").iterate(new Reader(state), !!preventCancel);
  }

  static {
    stateOf = (stream) => stream.#state;
    isReadableStream = defineShown(this, (value) => #state in value, (self) => {
      const { reader, state, isBytes } = stateOf(self);
      return { locked: reader !== undefined, state, supportsBYOB: isBytes };
    });
    define(this.prototype, Symbol.asyncIterator, this.prototype.values);
  }
}

/** @param {State} state */
function unlocked(state) {
  if (state.reader !== undefined) throw new TypeError("Invalid state: ReadableStream is locked");
  return state;
}

/** @param {State} state @param {unknown} underlying @param {unknown} queuing */
function setUp(state, underlying, queuing) {
  if (underlying !== undefined && !isObject(underlying)) throw new TypeError("The source of a ReadableStream must be an object");
  const strategy = toStrategy(queuing);
  const given = underlying ?? Object.create(null);
  let chunkSize = given.autoAllocateChunkSize;
  if (chunkSize !== undefined) chunkSize = toEnforced(chunkSize, 2 ** 53 - 1, "autoAllocateChunkSize");
  const cancel = toCallback(given.cancel, "The cancel of a source");
  const pull = toCallback(given.pull, "The pull of a source");
  const start = toCallback(given.start, "The start of a source");
  const { type } = given;

  /** @type {object} */
  let controller;
  /** @type {import("./source.js").Feed} */
  const feed = { pull: () => invoke(pull, given, [controller]), cancel: (reason) => invoke(cancel, given, [reason]) };
  if (type === undefined) {
    controller = new ReadableStreamDefaultController(internal, new DefaultSource(state, feed, highWaterMarkOf(strategy, 1), strategy.size));
  } else {
    toEnum(type, ["bytes"], "The type of a source");
    if (strategy.size !== undefined) throw new RangeError("The strategy of a byte stream may not have a size");
    const highWaterMark = highWaterMarkOf(strategy, 0);
    if (chunkSize === 0) throw new TypeError("autoAllocateChunkSize may not be 0");
    const source = new (require("./bytesource.js").ByteSource)(state, feed, highWaterMark, chunkSize);
    controller = new (require("./bytes.js").ReadableByteStreamController)(internal, source);
  }
  state.source.start(start && apply(start, given, [controller]));
}

/** A read that a program made, which settles a promise. */
class PromisedRead extends Deferred {
  /** @param {unknown} value */
  chunk(value) {
    this.resolve({ done: false, value });
  }

  /** @param {unknown} [value] */
  close(value) {
    this.resolve({ done: true, value });
  }

  /** @param {unknown} error */
  error(error) {
    this.reject(error);
  }
}

/** @param {unknown} stream @param {boolean} byob */
function lock(stream, byob) {
  if (!isReadableStream(stream)) throw new TypeError("A reader needs a ReadableStream");
  return new Reader(stateOf(stream), byob);
}

class ReadableStreamDefaultReader {
  #reader;

  /** @param {unknown} stream */
  constructor(stream) {
    requireArguments(arguments.length, 1, "ReadableStreamDefaultReader");
    this.#reader = lock(stream, false);
  }

  read() {
    const request = new PromisedRead();
    try {
      this.#reader.read(request);
    } catch (error) {
      request.reject(error);
    }
    return request.promise;
  }

  releaseLock() {
    this.#reader.release();
  }

  get closed() {
    return attempt(() => this.#reader.closed.promise);
  }

  /** @param {unknown} reason */
  cancel(reason = undefined) {
    return attempt(() => this.#reader.held().cancel(reason));
  }

  static {
    defineShown(this, (value) => #reader in value, (self) => {
      const { stream, requests, closed } = self.#reader;
      return { stream: stream?.face, readRequests: requests.length, close: closed.promise };
    });
  }
}

class ReadableStreamDefaultController {
  /** @type {InstanceType<typeof DefaultSource>} */
  #source;

  /** @param {unknown} key @param {any} source */
  constructor(key = undefined, source = undefined) {
    requireInternal(key);
    this.#source = source;
  }

  get desiredSize() {
    return this.#source.desiredSize;
  }

  close() {
    this.#source.requireOpen();
    this.#source.close();
  }

  /** @param {unknown} chunk */
  enqueue(chunk = undefined) {
    this.#source.requireOpen();
    this.#source.enqueue(chunk);
  }

  /** @param {unknown} error */
  error(error = undefined) {
    this.#source.error(error);
  }

  static {
    defineShown(this, (value) => #source in value, () => ({}));
  }
}

/** Returns the state of a new ReadableStream, which has yet to be given a source. */
function newReadable() {
  return stateOf(new ReadableStream(internal, new Readable()));
}

/**
 * Makes a stream that the library feeds, and returns its source. The ReadableStream is `source.stream.face`.
 * @param {import("./source.js").Feed} feed @param {number} highWaterMark
 */
function createSource(feed, highWaterMark) {
  const source = new DefaultSource(newReadable(), feed, highWaterMark);
  source.start();
  return source;
}

/** @param {ReadableStream} stream whether it was ever read from or canceled */
const isDisturbed = (stream) => stateOf(stream).disturbed;
/** @param {ReadableStream} stream */
const isLocked = (stream) => stateOf(stream).reader !== undefined;

module.exports = {
  ReadableStream, ReadableStreamDefaultReader, ReadableStreamDefaultController, isReadableStream, isDisturbed, isLocked,
  PromisedRead, createSource, lock, newReadable, stateOf, unlocked,
};
