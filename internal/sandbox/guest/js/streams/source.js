// The state of a readable stream, of its reader and of its default controller. Programs see only their faces, which
// are in readable.js.

const { rejected, resolved, TypeError } = require("../core/intrinsics.js");
const { Deferred, ignore, promiseOf, upon } = require("./promises.js");
const { Queue, measure } = require("./queue.js");

/**
 * What a read does with each outcome. Only a read into a view is closed with a value.
 * @typedef {{ chunk(value: any): void, close(view?: any): void, error(error: unknown): void }} ReadRequest
 */

/**
 * What feeds a stream. Each of pull and cancel returns a promise or nothing, and does not throw.
 * @typedef {{ pull(): Promise<unknown> | void, cancel(reason: unknown): Promise<unknown> | void }} Feed
 */

class Readable {
  /** @type {"readable" | "closed" | "errored"} */
  state = "readable";
  /** @type {unknown} */
  storedError = undefined;
  disturbed = false;
  /** @type {Reader | undefined} */
  reader = undefined;
  /** @type {any} a DefaultSource or a ByteSource, which sets this */
  source = undefined;
  isBytes = false;
  /** @type {any} the ReadableStream */
  face = undefined;

  /** The number of reads that wait. */
  get waiting() {
    return this.reader === undefined ? 0 : this.reader.requests.length;
  }

  /** @param {unknown} reason */
  cancel(reason) {
    this.disturbed = true;
    if (this.state === "closed") return resolved();
    if (this.state === "errored") return rejected(this.storedError);
    this.close();
    if (this.reader?.byob) this.reader.requests.drain((request) => request.close(undefined));
    return upon(this.source.cancel(reason), ignore);
  }

  close() {
    this.state = "closed";
    const { reader } = this;
    reader?.closed.resolve();
    if (reader && !reader.byob) reader.requests.drain((request) => request.close(undefined));
  }

  /** @param {unknown} error */
  error(error) {
    this.state = "errored";
    this.storedError = error;
    this.reader?.closed.rejectQuietly(error);
    this.reader?.requests.drain((request) => request.error(error));
  }
}

class Reader {
  /** @type {Readable | undefined} until it is released */
  stream;
  byob;
  requests = new Queue();
  closed = new Deferred();

  /** @param {Readable} stream */
  constructor(stream, byob = false) {
    if (stream.reader !== undefined) throw new TypeError("Invalid state: ReadableStream is locked");
    if (byob && !stream.isBytes) throw new TypeError('A BYOB reader needs a stream of type "bytes"');
    this.stream = stream;
    this.byob = byob;
    stream.reader = this;
    if (stream.state === "closed") this.closed.resolve();
    else if (stream.state === "errored") this.closed.rejectQuietly(stream.storedError);
  }

  /** Returns the stream, or throws if it was released. */
  held() {
    if (this.stream === undefined) throw new TypeError("Invalid state: The reader is not attached to a stream");
    return this.stream;
  }

  /** @param {ReadRequest} request */
  read(request) {
    const stream = this.held();
    stream.disturbed = true;
    if (stream.state === "closed") request.close();
    else if (stream.state === "errored") request.error(stream.storedError);
    else stream.source.read(request);
  }

  release() {
    const { stream } = this;
    if (stream === undefined) return;
    const error = new TypeError("Invalid state: Reader released");
    this.closed = this.closed.rejectQuietly(error);
    stream.source.release();
    stream.reader = this.stream = undefined;
    this.requests.drain((request) => request.error(error));
  }
}

/** What both kinds of controller share: when to pull, and how to end. */
class Source {
  stream;
  /** @type {Feed | undefined} dropped once nothing more can be asked of it */
  feed;
  highWaterMark;
  queue = new Queue();
  closeRequested = false;
  #started = false;
  #pulling = false;
  #pullAgain = false;

  /** @param {Readable} stream @param {Feed} feed @param {number} highWaterMark */
  constructor(stream, feed, highWaterMark) {
    this.stream = stream;
    this.feed = feed;
    this.highWaterMark = highWaterMark;
    stream.source = this;
  }

  /** @param {unknown} [outcome] pulling waits for it */
  start(outcome) {
    const started = () => {
      this.#started = true;
      this.pullIfNeeded();
    };
    upon(promiseOf(outcome), started, this.#failed);
  }

  get isOpen() {
    return !this.closeRequested && this.stream.state === "readable";
  }

  requireOpen() {
    if (!this.isOpen) throw new TypeError("Invalid state: Controller is already closed");
  }

  get desiredSize() {
    const { state } = this.stream;
    return state === "errored" ? null : state === "closed" ? 0 : this.highWaterMark - this.queue.total;
  }

  get wantsMore() {
    return this.#started && this.isOpen && (this.stream.waiting > 0 || this.highWaterMark > this.queue.total);
  }

  pullIfNeeded() {
    if (!this.wantsMore) return;
    if (this.#pulling) {
      this.#pullAgain = true;
      return;
    }
    this.#pulling = true;
    upon(this.feed?.pull() ?? resolved(), this.#pulled, this.#failed);
  }

  #pulled = () => {
    this.#pulling = false;
    if (!this.#pullAgain) return;
    this.#pullAgain = false;
    this.pullIfNeeded();
  };

  /** @param {unknown} error */
  #failed = (error) => this.error(error);

  /** Follows the taking of a chunk from the queue. */
  taken() {
    if (this.closeRequested && this.queue.length === 0) this.finish();
    else this.pullIfNeeded();
  }

  finish() {
    this.feed = undefined;
    this.stream.close();
  }

  discard() {
    this.queue.clear();
  }

  /** @param {unknown} error */
  error(error) {
    if (this.stream.state !== "readable") return;
    this.discard();
    this.feed = undefined;
    this.stream.error(error);
  }

  /** @param {unknown} reason */
  cancel(reason) {
    this.discard();
    const result = this.feed?.cancel(reason) ?? resolved();
    this.feed = undefined;
    return result;
  }

  release() {}
}

class DefaultSource extends Source {
  #size;

  /** @param {Readable} stream @param {Feed} feed @param {number} highWaterMark @param {(chunk: unknown) => any} [size] */
  constructor(stream, feed, highWaterMark, size) {
    super(stream, feed, highWaterMark);
    this.#size = size;
  }

  /** @param {ReadRequest} request */
  read(request) {
    if (this.queue.length === 0) {
      this.stream.reader?.requests.push(request);
      return this.pullIfNeeded();
    }
    const chunk = this.queue.shift();
    this.taken();
    request.chunk(chunk);
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    if (!this.isOpen) return;
    if (this.stream.waiting > 0) {
      this.stream.reader?.requests.shift().chunk(chunk);
    } else {
      try {
        this.queue.push(chunk, measure(this.#size, chunk));
      } catch (error) {
        this.error(error);
        throw error;
      }
    }
    this.pullIfNeeded();
  }

  close() {
    if (!this.isOpen) return;
    this.closeRequested = true;
    if (this.queue.length === 0) this.finish();
  }
}

module.exports = { DefaultSource, Readable, Reader, Source };
