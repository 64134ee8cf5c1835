// Splitting a readable stream in two. A branch that is read more slowly holds what the other has taken.

const { Deferred, ignore, soon, upon } = require("./promises.js");
const { createSource } = require("./readable.js");
const { Reader } = require("./source.js");

/** @typedef {import("./readable.js").State} State */

/** What both kinds of stream share: one read at a time, and a cancel that waits for both branches. */
class Tee {
  stream;
  reader;
  /** @type {any[]} the source of each branch */
  branches;
  canceled = [false, false];
  /** @type {unknown[]} */
  #reasons = [undefined, undefined];
  #outcome = new Deferred();
  #reading = false;
  #wanted = [false, false];

  /** @param {State} stream @param {(feed: import("./source.js").Feed) => object} create */
  constructor(stream, create) {
    this.stream = stream;
    this.reader = new Reader(stream);
    const branch = (/** @type {number} */ i) => create({ pull: () => this.#pull(i), cancel: (reason) => this.#cancel(i, reason) });
    this.branches = [branch(0), branch(1)];
    this.watch();
  }

  /** Passes the stream's error on to both branches, for as long as the present reader is in use. */
  watch() {
    const { reader } = this;
    upon(reader.closed.promise, undefined, (error) => {
      if (reader !== this.reader) return;
      this.#error(error);
      this.#ended();
    });
  }

  /** @param {number} _branch the one that asks */
  read(_branch) {}

  /** @param {number} i */
  #pull(i) {
    if (this.#reading) {
      this.#wanted[i] = true;
    } else {
      this.#reading = true;
      this.read(i);
    }
  }

  /** @param {number} i @param {unknown} reason */
  #cancel(i, reason) {
    this.canceled[i] = true;
    this.#reasons[i] = reason;
    if (this.canceled[1 - i]) this.#cancelStream(this.#reasons);
    return this.#outcome.promise;
  }

  /** @param {unknown} reason */
  #cancelStream(reason) {
    upon(this.stream.cancel(reason), () => this.#outcome.resolve(), (error) => this.#outcome.rejectQuietly(error));
  }

  /** @param {unknown} error */
  #error(error) {
    this.branches[0].error(error);
    this.branches[1].error(error);
  }

  #ended() {
    if (!this.canceled[0] || !this.canceled[1]) this.#outcome.resolve();
  }

  /**
   * Makes the request of one read.
   * @param {(chunk: any) => void} deliver may throw, if the chunk cannot be copied
   * @param {(view: any) => void} close
   * @returns {import("./source.js").ReadRequest}
   */
  request(deliver, close) {
    /** @param {unknown} chunk */
    const delivering = (chunk) => {
      const wanted = this.#wanted;
      wanted[0] = wanted[1] = false;
      try {
        deliver(chunk);
      } catch (error) {
        this.#error(error);
        return this.#cancelStream(error);
      }
      this.#reading = false;
      if (wanted[0] || wanted[1]) this.#pull(wanted[0] ? 0 : 1);
    };
    return {
      // An error of the stream takes a microtask to reach the branches, and a chunk must not overtake it.
      chunk: (chunk) => void soon(() => delivering(chunk)),
      close: (view) => {
        this.#reading = false;
        close(view);
        this.#ended();
      },
      error: ignore,
    };
  }
}

class DefaultTee extends Tee {
  #clones;

  /** @param {State} stream @param {boolean} clones */
  constructor(stream, clones) {
    super(stream, (feed) => createSource(feed, 1));
    this.#clones = clones;
  }

  read() {
    const { branches, canceled } = this;
    const deliver = (/** @type {unknown} */ chunk) => {
      const second = this.#clones && !canceled[1] ? require("../scope/clone.js").structuredClone(chunk) : chunk;
      branches[0].enqueue(chunk);
      branches[1].enqueue(second);
    };
    const close = () => {
      branches[0].close();
      branches[1].close();
    };
    this.reader.read(this.request(deliver, close));
  }
}

/** Reads into the buffer of the branch that asks, if it has one, and gives the other a copy. */
class ByteTee extends Tee {
  /** @param {State} stream */
  constructor(stream) {
    super(stream, require("./bytesource.js").createByteSource);
  }

  /** @param {number} i */
  read(i) {
    const { copiedSpan, describe } = require("./bytesource.js");
    const { branches, canceled, stream } = this;
    const view = branches[i].request?.view;
    const byob = view !== undefined;
    if (this.reader.byob !== byob) {
      this.reader.release();
      this.reader = new Reader(stream, byob);
      this.watch();
    }
    const own = byob ? i : 0;
    const other = 1 - own;
    const deliver = (/** @type {Uint8Array} */ chunk) => {
      const copy = canceled[other] ? undefined : copiedSpan(chunk);
      if (byob && branches[own].pending.length > 0) branches[own].respondWith(describe(chunk, "A chunk"));
      else branches[own].enqueue(describe(chunk, "A chunk"));
      if (copy !== undefined) branches[other].enqueue(copy);
    };
    const close = (/** @type {Uint8Array | undefined} */ returned) => {
      const first = branches[own].pending.peek();
      if (first !== undefined && returned !== undefined) first.buffer = describe(returned, "A chunk").buffer;
      branches[own].end();
      branches[other].end();
    };
    if (byob) stream.source.readInto(describe(view, "A view"), 1, this.request(deliver, close));
    else this.reader.read(this.request(deliver, close));
  }
}

/**
 * @param {State} stream
 * @param {boolean} clones whether the second branch gets copies, as that of a byte stream always does
 * @returns {[any, any]}
 */
function tee(stream, clones) {
  const { branches } = stream.isBytes ? new ByteTee(stream) : new DefaultTee(stream, clones);
  return [branches[0].stream.face, branches[1].stream.face];
}

module.exports = { tee };
