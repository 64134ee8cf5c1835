// The faces of a byte stream: its controller, its BYOB reader and their requests.

const { RangeError, TypeError, arrayBuffer, typedArray } = require("../core/intrinsics.js");
const { internal, requireArguments, requireInternal, toDictionary, toEnforced } = require("../webidl/idl.js");
const { describe } = require("./bytesource.js");
const { defineShown } = require("./interface.js");
const { attempt } = require("./promises.js");
const { PromisedRead, lock } = require("./readable.js");

/** @typedef {InstanceType<typeof import("./bytesource.js").ByteSource>} ByteSource */

const MAX_LENGTH = 2 ** 53 - 1;

class ReadableByteStreamController {
  /** @type {ByteSource} */
  #source;

  /** @param {unknown} key @param {any} source */
  constructor(key = undefined, source = undefined) {
    requireInternal(key);
    this.#source = source;
  }

  get byobRequest() {
    const { request } = this.#source;
    return request === undefined ? null : (request.face ??= new ReadableStreamBYOBRequest(internal, request, this));
  }

  get desiredSize() {
    return this.#source.desiredSize;
  }

  close() {
    this.#source.requireOpen();
    this.#source.close();
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    const source = this.#source;
    const span = describe(chunk, "A chunk of a byte stream");
    if (span.length === 0) throw new TypeError("A chunk of a byte stream may not be empty or detached");
    source.requireOpen();
    source.enqueue(span);
  }

  /** @param {unknown} error */
  error(error = undefined) {
    this.#source.error(error);
  }

  static {
    defineShown(this, (value) => #source in value, () => ({}));
  }
}

class ReadableStreamBYOBRequest {
  /** @type {NonNullable<ByteSource["request"]>} */
  #request;
  #controller;

  /** @param {unknown} key @param {any} request @param {unknown} controller */
  constructor(key = undefined, request = undefined, controller = undefined) {
    requireInternal(key);
    this.#request = request;
    this.#controller = controller;
  }

  get view() {
    return this.#request.view;
  }

  /** @param {unknown} bytesWritten */
  respond(bytesWritten) {
    const request = this.#request;
    const written = toEnforced(bytesWritten, MAX_LENGTH, "The bytes written");
    const source = sourceOf(request);
    requireAttached(/** @type {ArrayBuffer} */ (typedArray.buffer(/** @type {Uint8Array} */ (request.view))));
    source.respond(written);
  }

  /** @param {unknown} view */
  respondWithNewView(view) {
    const request = this.#request;
    const span = describe(view, "The new view");
    const source = sourceOf(request);
    requireAttached(span.buffer);
    source.respondWith(span);
  }

  static {
    defineShown(this, (value) => #request in value, (self) => ({ view: self.#request.view, controller: self.#request.source && self.#controller }));
  }
}

/** @param {NonNullable<ByteSource["request"]>} request */
function sourceOf({ source }) {
  if (source === undefined) throw new TypeError("Invalid state: This BYOB request has been invalidated");
  return source;
}

/** @param {ArrayBuffer} buffer */
function requireAttached(buffer) {
  if (arrayBuffer.detached(buffer)) throw new TypeError("The buffer of the view is detached");
}

class ReadableStreamBYOBReader {
  #reader;

  /** @param {unknown} stream */
  constructor(stream) {
    requireArguments(arguments.length, 1, "ReadableStreamBYOBReader");
    this.#reader = lock(stream, true);
  }

  /** @param {unknown} view @param {unknown} options */
  read(view, options = undefined) {
    return attempt(() => {
      const reader = this.#reader;
      describe(view, "The argument of a BYOB read");
      const { min = 1 } = toDictionary(options, "The options of read");
      const elements = toEnforced(min, MAX_LENGTH, "min");
      const span = describe(view, "The argument of a BYOB read"); // anew, since reading the options may have detached it
      if (span.length === 0) throw new TypeError("The view of a BYOB read may not be empty or detached");
      if (elements === 0) throw new TypeError("min may not be 0");
      if (elements * span.unit > span.length) throw new RangeError("min may not be more than the length of the view");
      const request = new PromisedRead();
      reader.held().source.readInto(span, elements, request);
      return request.promise;
    });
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
      return { stream: stream?.face, readIntoRequests: requests.length, close: closed.promise };
    });
  }
}

module.exports = { ReadableByteStreamController, ReadableStreamBYOBReader, ReadableStreamBYOBRequest };
