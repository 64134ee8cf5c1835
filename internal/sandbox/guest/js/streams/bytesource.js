// The state of a byte stream's controller: bytes that wait for a read, and reads that wait for bytes.

const { kindOf } = require("native");
const intrinsics = require("../core/intrinsics.js");
const { Queue } = require("./queue.js");
const { newReadable } = require("./readable.js");
const { Source } = require("./source.js");

const { isView, late, ArrayBuffer, DataView, Math, RangeError, Symbol, TypeError, Uint8Array, arrayBuffer, dataView, typedArray } = intrinsics;

/** @typedef {import("./source.js").ReadRequest} ReadRequest */
/** @typedef {{ buffer: ArrayBuffer, offset: number, length: number }} Span */

/**
 * A buffer that is being filled for a read.
 * @typedef {object} PullInto
 * @property {ArrayBuffer} buffer
 * @property {number} capacity the buffer's length, which outlives its detaching
 * @property {number} offset
 * @property {number} length
 * @property {number} filled
 * @property {number} minimum
 * @property {number} unit the bytes of an element
 * @property {any} View
 * @property {boolean} orphaned its reader was released
 */

/**
 * Describes a view without running the program's code. One whose buffer is detached is empty.
 * @param {any} view @param {string} what
 * @returns {Span & { View: any, unit: number }}
 */
function describe(view, what) {
  if (!isView(view)) throw new TypeError(`${what} must be a typed array or a DataView`);
  const isData = kindOf(view) === "DataView";
  const kind = /** @type {any} */ (isData ? dataView : typedArray);
  const name = isData ? "" : kind[Symbol.toStringTag](view);
  const View = isData ? DataView : name === "Float16Array" ? late.Float16Array : /** @type {any} */ (intrinsics)[name];
  const buffer = kind.buffer(view);
  const gone = arrayBuffer.detached(buffer);
  return { buffer, offset: gone ? 0 : kind.byteOffset(view), length: gone ? 0 : kind.byteLength(view), View, unit: isData ? 1 : View.BYTES_PER_ELEMENT };
}

/** @param {ArrayBuffer} buffer */
const transfer = (buffer) => arrayBuffer.transferToFixedLength(buffer);

/** @type {(buffer: ArrayBuffer, offset: number, length: number) => Uint8Array<ArrayBuffer>} */
const copyOf = (buffer, offset, length) => new Uint8Array(new Uint8Array(buffer, offset, length));

class ByteSource extends Source {
  /** Of PullInto. The inherited queue is of Span, and its total is kept here, since a span may be taken in part. */
  pending = new Queue();
  /** @type {{ source: ByteSource | undefined, view: Uint8Array | null, face: object | undefined } | undefined} */
  #request;
  #chunkSize;

  /**
   * @param {import("./readable.js").State} stream @param {import("./source.js").Feed} feed
   * @param {number} highWaterMark @param {number} [chunkSize] of the buffer made for each default read
   */
  constructor(stream, feed, highWaterMark, chunkSize) {
    super(stream, feed, highWaterMark);
    this.#chunkSize = chunkSize;
    stream.isBytes = true;
  }

  /** The state of the BYOB request, if a read waits with a buffer. */
  get request() {
    /** @type {PullInto | undefined} */
    const first = this.pending.peek();
    if (this.#request === undefined && first !== undefined) {
      this.#request = { source: this, view: new Uint8Array(first.buffer, first.offset + first.filled, first.length - first.filled), face: undefined };
    }
    return this.#request;
  }

  #invalidateRequest() {
    if (this.#request === undefined) return;
    this.#request.view = null;
    this.#request = this.#request.source = undefined;
  }

  discard() {
    this.#invalidateRequest();
    this.pending.clear();
    this.queue.clear();
  }

  release() {
    const first = this.pending.peek();
    if (first === undefined) return;
    first.orphaned = true;
    this.pending.clear();
    this.pending.push(first);
  }

  /** @param {ReadRequest} request */
  read(request) {
    if (this.queue.length > 0) return this.#serve(request);
    const length = this.#chunkSize;
    if (length !== undefined) {
      let buffer;
      try {
        buffer = new ArrayBuffer(length);
      } catch (error) {
        return request.error(error);
      }
      this.pending.push({ buffer, capacity: length, offset: 0, length, filled: 0, minimum: 1, unit: 1, View: Uint8Array, orphaned: false });
    }
    this.stream.reader?.requests.push(request);
    this.pullIfNeeded();
  }

  /** @param {ReadRequest} request */
  #serve(request) {
    const { buffer, offset, length } = this.queue.shift();
    this.queue.total -= length;
    this.taken();
    request.chunk(new Uint8Array(buffer, offset, length));
  }

  /** @param {ReturnType<typeof describe>} view @param {number} elements the fewest to wait for @param {ReadRequest} request */
  readInto({ buffer, offset, length, View, unit }, elements, request) {
    const { stream } = this;
    stream.disturbed = true;
    if (stream.state === "errored") return request.error(stream.storedError);
    try {
      buffer = transfer(buffer);
    } catch (error) {
      return request.error(error);
    }
    const into = { buffer, capacity: arrayBuffer.byteLength(buffer), offset, length, filled: 0, minimum: elements * unit, unit, View, orphaned: false };
    const isFirst = this.pending.length === 0;
    if (isFirst && stream.state === "closed") return request.close(new View(buffer, offset, 0));
    if (isFirst && this.queue.length > 0) {
      if (this.#fill(into)) {
        const view = viewOf(into);
        this.taken();
        return request.chunk(view);
      }
      if (this.closeRequested) return request.error(this.#failPartial());
    }
    this.pending.push(into);
    stream.reader?.requests.push(request);
    if (isFirst) this.pullIfNeeded();
  }

  #failPartial() {
    const error = new TypeError("The stream was closed with too few bytes to fill the view of a read");
    this.error(error);
    return error;
  }

  close() {
    if (!this.isOpen) return;
    if (this.queue.length > 0) {
      this.closeRequested = true;
      return;
    }
    const first = this.pending.peek();
    if (first !== undefined && first.filled % first.unit !== 0) throw this.#failPartial();
    this.finish();
  }

  /** @param {Span} span its buffer is taken */
  enqueue({ buffer, offset, length }) {
    if (!this.isOpen) return;
    buffer = transfer(buffer);
    const first = this.pending.peek();
    if (first !== undefined) {
      if (arrayBuffer.detached(first.buffer)) throw new TypeError("The buffer of the BYOB request is detached");
      this.#invalidateRequest();
      first.buffer = transfer(first.buffer);
      if (first.orphaned) this.#adopt(first);
    }
    const { reader } = this.stream;
    if (reader !== undefined && !reader.byob) {
      while (reader.requests.length > 0 && this.queue.length > 0) this.#serve(reader.requests.shift());
    }
    if (reader !== undefined && !reader.byob && reader.requests.length > 0) {
      if (this.pending.length > 0) this.pending.shift();
      reader.requests.shift().chunk(new Uint8Array(buffer, offset, length));
    } else {
      this.#store(buffer, offset, length);
      if (reader?.byob) this.#commit(this.#fillPending(new Queue()));
    }
    this.pullIfNeeded();
  }

  /** @param {ArrayBuffer} buffer @param {number} offset @param {number} length */
  #store(buffer, offset, length) {
    this.queue.push({ buffer, offset, length });
    this.queue.total += length;
  }

  /** @param {ArrayBuffer} buffer @param {number} offset @param {number} length */
  #storeCopy(buffer, offset, length) {
    if (length === 0) return;
    try {
      this.#store(/** @type {ArrayBuffer} */ (typedArray.buffer(copyOf(buffer, offset, length))), 0, length);
    } catch (error) {
      this.error(error);
      throw error;
    }
  }

  /** @param {PullInto} orphan the first pending buffer, whose bytes go to the queue */
  #adopt(orphan) {
    this.#storeCopy(orphan.buffer, orphan.offset, orphan.filled);
    this.pending.shift();
  }

  /**
   * Moves bytes from the queue, and returns whether the read has enough.
   * @param {PullInto} into
   */
  #fill(into) {
    const { queue } = this;
    const reach = Math.min(into.filled + queue.total, into.length);
    const aligned = reach - (reach % into.unit);
    const isReady = aligned >= into.minimum;
    for (const goal = isReady ? aligned : reach; into.filled < goal; ) {
      /** @type {Span} */
      const head = queue.peek();
      const count = Math.min(goal - into.filled, head.length);
      typedArray.set(new Uint8Array(into.buffer), new Uint8Array(head.buffer, head.offset, count), into.offset + into.filled);
      head.offset += count;
      if ((head.length -= count) === 0) queue.shift();
      queue.total -= count;
      into.filled += count;
    }
    return isReady;
  }

  /** @param {InstanceType<typeof Queue>} ready gets each pending buffer that the queue fills */
  #fillPending(ready) {
    while (this.pending.length > 0 && this.queue.length > 0) {
      if (this.#fill(this.pending.peek())) ready.push(this.pending.shift());
    }
    return ready;
  }

  /**
   * Answers reads. That can run the program's code, so it comes after every change of state.
   * @param {InstanceType<typeof Queue>} ready
   */
  #commit(ready) {
    const { stream } = this;
    ready.drain((into) => {
      if (stream.waiting === 0) return;
      const request = stream.reader?.requests.shift();
      if (stream.state === "closed") request.close(viewOf(into));
      else request.chunk(viewOf(into));
    });
  }

  /** @param {number} written */
  #checkWritten(written) {
    if (this.stream.state === "closed") {
      if (written !== 0) throw new TypeError("A closed stream can only be responded to with 0 bytes");
    } else if (written === 0) {
      throw new TypeError("A stream that is not closed cannot be responded to with 0 bytes");
    }
  }

  /** @param {number} written */
  respond(written) {
    const first = this.pending.peek();
    this.#checkWritten(written);
    if (first.filled + written > first.length) throw new RangeError("More bytes were written than the view of the BYOB request holds");
    first.buffer = transfer(first.buffer);
    this.#responded(first, written);
  }

  /** @param {Span} span */
  respondWith({ buffer, offset, length }) {
    const first = this.pending.peek();
    this.#checkWritten(length);
    if (first.offset + first.filled !== offset) throw new RangeError("The new view must start where the view of the BYOB request does");
    if (first.capacity !== arrayBuffer.byteLength(buffer)) throw new RangeError("The buffer of the new view must be as long as that of the BYOB request");
    if (first.filled + length > first.length) throw new RangeError("The new view is longer than the view of the BYOB request");
    first.buffer = transfer(buffer);
    this.#responded(first, length);
  }

  /** @param {PullInto} first @param {number} written */
  #responded(first, written) {
    const { stream, pending } = this;
    const ready = new Queue();
    this.#invalidateRequest();
    first.filled += written;
    if (stream.state === "closed") {
      if (first.orphaned) pending.shift();
      while (stream.reader?.byob && ready.length < stream.waiting) ready.push(pending.shift());
    } else if (first.orphaned) {
      this.#adopt(first);
      this.#fillPending(ready);
    } else if (first.filled >= first.minimum) {
      ready.push(pending.shift());
      const rest = first.filled % first.unit;
      first.filled -= rest;
      this.#storeCopy(first.buffer, first.offset + first.filled, rest);
      this.#fillPending(ready);
    }
    this.#commit(ready);
    this.pullIfNeeded();
  }

  /** Closes the stream, and ends a read that waits with a buffer. */
  end() {
    try {
      this.close();
    } catch {
      return; // the stream has the error
    }
    if (this.stream.state === "closed" && this.pending.length > 0) this.respond(0);
  }
}

/** @param {PullInto} into */
const viewOf = (into) => new into.View(transfer(into.buffer), into.offset, into.filled / into.unit);

/**
 * Makes a byte stream that the library feeds, and returns its source.
 * @param {import("./source.js").Feed} feed
 */
function createByteSource(feed) {
  const source = new ByteSource(newReadable(), feed, 0);
  source.start();
  return source;
}

/** @param {ArrayBufferView} view returns a copy of its bytes, to be enqueued */
function copiedSpan(view) {
  const { buffer, offset, length } = describe(view, "A chunk");
  return describe(copyOf(buffer, offset, length), "A chunk");
}

module.exports = { ByteSource, copiedSpan, createByteSource, describe };
