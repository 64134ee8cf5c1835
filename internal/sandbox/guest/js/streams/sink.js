// The state of a writable stream, with its controller's, and of its writer. Programs see only their faces, which are
// in writable.js.

const { rejected, resolved, Symbol, TypeError } = require("../core/intrinsics.js");
const { Deferred, promiseOf, upon } = require("./promises.js");
const { Queue, measure } = require("./queue.js");

/**
 * Where a stream's chunks go. None of these throws.
 * @typedef {{ write(chunk: any): Promise<unknown>, close(): Promise<unknown>, abort(reason: unknown): Promise<unknown> }} Sink
 */
/** @typedef {InstanceType<typeof Deferred>} Pending */

/** Stands in the queue for a request to close. */
const CLOSE = Symbol("close");

const closedError = () => new TypeError("Invalid state: WritableStream is closed");

class Writable {
  /** @type {"writable" | "erroring" | "errored" | "closed"} */
  state = "writable";
  /** @type {unknown} */
  storedError = undefined;
  backpressure = false;
  /** @type {Writer | undefined} */
  writer = undefined;
  /** @type {any} the WritableStream */
  face = undefined;

  /** @type {Sink | undefined} dropped, with #size, once nothing more can be asked of it */
  #sink;
  #size;
  #highWaterMark;
  #started = false;
  #chunks = new Queue();
  /** The promise of each write that has yet to begin. */
  #writes = new Queue();
  /** @type {Pending | undefined} the write or the close that the sink is working on */
  #inFlight;
  /** @type {Pending | undefined} queued or in flight */
  #closing;
  /** @type {{ outcome: Pending, reason: unknown, wasErroring: boolean } | undefined} */
  #aborting;
  /** @type {any} made when it is first asked for */
  #signal;
  /** @type {{ reason: unknown } | undefined} */
  #abortedWith;

  /** @param {Sink} sink @param {number} highWaterMark @param {(chunk: unknown) => any} [size] */
  constructor(sink, highWaterMark, size) {
    this.#sink = sink;
    this.#highWaterMark = highWaterMark;
    this.#size = size;
    this.backpressure = highWaterMark <= 0;
  }

  /** @param {unknown} [outcome] writing waits for it */
  start(outcome) {
    upon(
      promiseOf(outcome),
      () => {
        this.#started = true;
        this.#advance();
      },
      (error) => {
        this.#started = true;
        this.#failed(error);
      },
    );
  }

  get isClosing() {
    return this.#closing !== undefined;
  }

  get isOpen() {
    return this.state === "writable" && !this.isClosing;
  }

  get hasEnded() {
    return this.state === "closed" || this.state === "errored";
  }

  get desiredSize() {
    return this.state === "writable" ? this.#highWaterMark - this.#chunks.total : this.state === "closed" ? 0 : null;
  }

  get signal() {
    this.#signal ??= require("../events/abort.js").dependentSignal([]);
    this.#tellSignal();
    return this.#signal;
  }

  #tellSignal() {
    if (this.#signal && this.#abortedWith) require("../events/abort.js").signalAbort(this.#signal, this.#abortedWith.reason);
  }

  /** @param {unknown} reason */
  abort(reason) {
    if (this.hasEnded) return resolved();
    this.#abortedWith ??= { reason };
    this.#tellSignal();
    if (this.hasEnded) return resolved(); // a listener of the signal ended it
    if (this.#aborting) return this.#aborting.outcome.promise;
    const wasErroring = this.state === "erroring";
    const outcome = new Deferred();
    this.#aborting = { outcome, reason, wasErroring };
    if (!wasErroring) this.#startErroring(reason);
    return outcome.promise;
  }

  close() {
    if (this.hasEnded || this.isClosing) return rejected(closedError());
    const closing = (this.#closing = new Deferred());
    if (this.backpressure && this.state === "writable") this.writer?.ready.resolve();
    this.#chunks.push(CLOSE);
    this.#advance();
    return closing.promise;
  }

  /** @param {Writer} writer @param {unknown} chunk */
  write(writer, chunk) {
    let size = 1;
    try {
      size = measure(this.#size, chunk);
    } catch (error) {
      this.error(error);
    }
    if (writer !== this.writer) return rejected(releasedError());
    if (this.state === "errored") return rejected(this.storedError);
    if (this.isClosing || this.state === "closed") return rejected(closedError());
    if (this.state === "erroring") return rejected(this.storedError);
    const written = new Deferred();
    this.#writes.push(written);
    try {
      this.#chunks.push(chunk, size);
    } catch (error) {
      this.error(error);
      return written.promise;
    }
    this.#updateBackpressure();
    this.#advance();
    return written.promise;
  }

  /** @param {unknown} error */
  error(error) {
    if (this.state !== "writable") return;
    this.#dropSink();
    this.#startErroring(error);
  }

  #dropSink() {
    this.#sink = this.#size = undefined;
  }

  #updateBackpressure() {
    const backpressure = this.#highWaterMark - this.#chunks.total <= 0;
    if (!this.isOpen || backpressure === this.backpressure) return;
    this.backpressure = backpressure;
    if (this.writer === undefined) return;
    if (backpressure) this.writer.ready = new Deferred();
    else this.writer.ready.resolve();
  }

  #advance() {
    if (!this.#started || this.#inFlight !== undefined) return;
    if (this.state === "erroring") return this.#finishErroring();
    if (this.#chunks.length === 0) return;
    const sink = /** @type {Sink} */ (this.#sink);
    const chunk = this.#chunks.peek();
    if (chunk === CLOSE) {
      this.#inFlight = this.#closing;
      this.#chunks.shift();
      upon(sink.close(), () => this.#closed(), (error) => this.#closeFailed(error));
      this.#dropSink();
    } else {
      this.#inFlight = this.#writes.shift();
      upon(sink.write(chunk), this.#wrote, this.#writeFailed);
    }
  }

  /** Returns the promise of what was in flight. */
  #land() {
    const landed = /** @type {Pending} */ (this.#inFlight);
    this.#inFlight = undefined;
    if (landed === this.#closing) this.#closing = undefined;
    return landed;
  }

  #wrote = () => {
    this.#land().resolve();
    this.#chunks.shift();
    this.#updateBackpressure();
    this.#advance();
  };

  /** @param {unknown} error */
  #writeFailed = (error) => {
    if (this.state === "writable") this.#dropSink();
    this.#land().reject(error);
    this.#failed(error);
  };

  #closed() {
    this.#land().resolve();
    this.#aborting?.outcome.resolve();
    this.storedError = this.#aborting = undefined;
    this.state = "closed";
    this.writer?.closed.resolve();
  }

  /** @param {unknown} error */
  #closeFailed(error) {
    this.#land().reject(error);
    this.#aborting?.outcome.reject(error);
    this.#aborting = undefined;
    this.#failed(error);
  }

  /** @param {unknown} error */
  #failed(error) {
    if (this.state === "writable") this.#startErroring(error);
    else this.#finishErroring();
  }

  /** @param {unknown} error */
  #startErroring(error) {
    this.state = "erroring";
    this.storedError = error;
    if (this.writer) this.writer.ready = this.writer.ready.rejectQuietly(error);
    if (this.#started && this.#inFlight === undefined) this.#finishErroring();
  }

  #finishErroring() {
    this.state = "errored";
    this.#chunks.clear();
    this.#writes.drain((written) => written.reject(this.storedError));
    const aborting = this.#aborting;
    this.#aborting = undefined;
    if (aborting === undefined || aborting.wasErroring) {
      aborting?.outcome.reject(this.storedError);
      return this.#rejectClosing();
    }
    upon(
      /** @type {Sink} */ (this.#sink).abort(aborting.reason),
      () => {
        aborting.outcome.resolve();
        this.#rejectClosing();
      },
      (error) => {
        aborting.outcome.reject(error);
        this.#rejectClosing();
      },
    );
    this.#dropSink();
  }

  #rejectClosing() {
    this.#closing?.reject(this.storedError);
    this.#closing = undefined;
    this.writer?.closed.rejectQuietly(this.storedError);
  }
}

const releasedError = () => new TypeError("Invalid state: Writer has been released");

class Writer {
  /** @type {Writable | undefined} until it is released */
  stream;
  ready = new Deferred();
  closed = new Deferred();

  /** @param {Writable} stream */
  constructor(stream) {
    this.stream = unlocked(stream);
    stream.writer = this;
    const { state, storedError } = stream;
    if (state === "erroring" || state === "errored") this.ready.rejectQuietly(storedError);
    else if (!stream.isOpen || !stream.backpressure) this.ready.resolve();
    if (state === "closed") this.closed.resolve();
    else if (state === "errored") this.closed.rejectQuietly(storedError);
  }

  /** Returns the stream, or throws if it was released. */
  held() {
    if (this.stream === undefined) throw releasedError();
    return this.stream;
  }

  release() {
    if (this.stream === undefined) return;
    const error = releasedError();
    this.ready = this.ready.rejectQuietly(error);
    this.closed = this.closed.rejectQuietly(error);
    this.stream = this.stream.writer = undefined;
  }
}

/** @param {Writable} stream */
function unlocked(stream) {
  if (stream.writer !== undefined) throw new TypeError("Invalid state: WritableStream is locked");
  return stream;
}

module.exports = { Writable, Writer, unlocked };
