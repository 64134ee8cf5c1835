// CompressionStream and DecompressionStream. Go does the work, one bounded piece at a time.

const native = require("native");
const { pin, resolved, Math, Object, RangeError, TypeError, Uint8Array, string, typedArray } = require("../core/intrinsics.js");
const limits = require("../core/limits.js");
const { Transform } = require("../streams/transform.js");
const { defineInterface, toBytes, toEnum } = require("../webidl/idl.js");

const FORMATS = ["gzip", "deflate", "deflate-raw"];

// The most that Go takes in one call.
const BLOCK = 256 * 1024;
const WINDOW = 32 * 1024;
const PIECE = 32 * 1024;

/**
 * The output that may wait for a reader. The standard has none, but programs written for Node await their writes
 * before they read.
 */
const READ_AHEAD = 1024 * 1024;

/** @type {(bytes: Uint8Array, start: number, length: number) => Uint8Array} */
const part = (bytes, start, length) => new Uint8Array(typedArray.buffer(bytes), typedArray.byteOffset(bytes) + start, length);

/** @param {import("../streams/transform.js").Transformer} transformer */
const transformOf = (transformer) =>
  new Transform(transformer, resolved(), { highWaterMark: 1, size: undefined }, { highWaterMark: READ_AHEAD, size: /** @type {any} */ (typedArray.length) });

/** Go keeps nothing between blocks, so there is no limit to the number of these. */
class Deflater {
  /** @type {InstanceType<typeof Transform>} */
  stream = transformOf(this);
  #format;
  #blockSize = Math.min(BLOCK, limits.payload);
  /** @type {Uint8Array} grows to the size of a block */
  #block = new Uint8Array(0);
  #filled = 0;
  /** The end of the last block. */
  #window = new Uint8Array(0);
  #before = 0;
  /** @type {number | undefined} */
  #checksum;

  /** @param {string} format */
  constructor(format) {
    this.#format = format;
  }

  /** @param {unknown} chunk */
  async transform(chunk) {
    const bytes = toBytes(chunk, "A chunk to compress");
    for (let done = 0, length = typedArray.length(bytes); done < length; ) {
      const count = Math.min(length - done, this.#blockSize - this.#filled);
      if (this.#filled + count > typedArray.length(this.#block)) {
        const grown = new Uint8Array(Math.min(2 * this.#filled + count, this.#blockSize));
        typedArray.set(grown, this.#block);
        this.#block = grown;
      }
      typedArray.set(this.#block, part(bytes, done, count), this.#filled);
      done += count;
      if ((this.#filled += count) === this.#blockSize) this.#emit(false);
    }
  }

  async flush() {
    this.#emit(true);
  }

  async cancel() {}

  /** @param {boolean} last */
  #emit(last) {
    const length = this.#filled;
    const block = part(this.#block, 0, length);
    this.#checksum = native.call("deflate.sum", this.#format, this.#checksum, block);
    const output = native.call("deflate.block", this.#format, this.#window, block, this.#before, this.#checksum, last);
    const kept = last ? 0 : Math.min(length, WINDOW);
    this.#window = new Uint8Array(part(block, length - kept, kept));
    if (last) this.#block = this.#window;
    this.#before += length;
    this.#filled = 0;
    this.stream.enqueue(output);
  }
}

/** Go holds its state from its first byte to its last, or until it fails or is canceled. */
class Inflater {
  /** @type {InstanceType<typeof Transform>} */
  stream = transformOf(this);
  #format;
  #id = 0;
  #ended = false;
  #canceled = false;

  /** @param {string} format */
  constructor(format) {
    this.#format = format;
  }

  /**
   * Waits for the reader whenever it is far behind, so a small input cannot fill the memory by itself.
   * @param {unknown} chunk
   */
  async transform(chunk) {
    const { stream } = this;
    try {
      const bytes = new Uint8Array(toBytes(chunk, "A chunk to decompress")); // a copy, since the program runs meanwhile
      const size = Math.min(PIECE, limits.payload);
      await pin(resolved()); // leaves the program's stack, so that a full stack is not taken for a full heap
      for (let done = 0, length = typedArray.length(bytes); done < length && !this.#canceled; done += size) {
        this.#feed(part(bytes, done, Math.min(size, length - done)));
        while (!this.#canceled && this.#forward()) {
          if (stream.backpressure) await pin(stream.room());
        }
      }
    } catch (error) {
      this.cancel();
      throw error;
    }
  }

  async flush() {
    await pin(resolved());
    if (this.#ended) return;
    this.#feed(undefined);
    while (this.#forward());
  }

  async cancel() {
    this.#canceled = true;
    native.call("inflate.close", this.#id);
  }

  /** @param {Uint8Array | undefined} piece undefined at the end of the input */
  #feed(piece) {
    if (this.#ended) throw new TypeError("There are bytes after the end of the compressed data");
    this.#id ||= callInflate("inflate.open", this.#format);
    callInflate("inflate.feed", this.#id, piece);
  }

  /** Passes on a piece of output, and returns whether there was one. */
  #forward() {
    const output = callInflate("inflate.read", this.#id);
    if (typeof output === "boolean") this.#ended = output;
    else if (this.stream.source.isOpen) this.stream.enqueue(output);
    return typeof output !== "boolean";
  }
}

/** @param {string} name @param {string | number} subject @param {Uint8Array} [piece] */
function callInflate(name, subject, piece) {
  try {
    return native.call(name, subject, piece);
  } catch (/** @type {any} */ error) {
    if (Object.getPrototypeOf(error) === RangeError.prototype) {
      require("../streams/full.js").endIfFull();
      throw error;
    }
    throw new TypeError(string.toUpperCase(error.message[0]) + string.slice(error.message, 1));
  }
}

class CompressionStream {
  #stream;

  /** @param {unknown} format */
  constructor(format) {
    this.#stream = new Deflater(toEnum(format, FORMATS, "The format of a CompressionStream")).stream;
  }

  get readable() { return this.#stream.source.stream.face; }
  get writable() { return this.#stream.writable.face; }

  static {
    defineInterface(this, { is: (value) => #stream in value, show: ["readable", "writable"] });
  }
}

class DecompressionStream {
  #stream;

  /** @param {unknown} format */
  constructor(format) {
    this.#stream = new Inflater(toEnum(format, FORMATS, "The format of a DecompressionStream")).stream;
  }

  get readable() { return this.#stream.source.stream.face; }
  get writable() { return this.#stream.writable.face; }

  static {
    defineInterface(this, { is: (value) => #stream in value, show: ["readable", "writable"] });
  }
}

module.exports = { CompressionStream, DecompressionStream };
