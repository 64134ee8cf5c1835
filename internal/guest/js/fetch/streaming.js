// Bodies as streams.

const native = require("native");
const { pin, RangeError, Uint8Array, array, promise, typedArray } = require("../core/intrinsics.js");
const limits = require("../core/limits.js");
const { cancelStream, errorStream, readAll, streamOfBytes } = require("../streams/body.js");
const { createSource, lock } = require("../streams/readable.js");
const { Body } = require("./body.js");
const { bytesOf, join } = require("./bytes.js");

/** @typedef {InstanceType<typeof import("./body.js").Body>} AnyBody */

const ignore = () => {};

/**
 * Turns a body's content into its stream. If the content has been read, the stream is as reading would have left it.
 * @param {AnyBody} body
 */
function startStream(body) {
  const { content, signal } = body;
  const stream = (body.stream = streamOfBytes(bytesOf(content ?? "")));
  body.content = undefined;
  if (content === undefined) {
    readAll(stream, ignore);
  } else if (signal !== undefined) {
    const { isAborted, onAbort, reasonOf } = require("../events/abort.js");
    const abort = () => errorStream(stream, reasonOf(signal));
    if (isAborted(signal)) abort();
    else onAbort(signal, abort);
  }
  return stream;
}

/**
 * Returns a body that reads from another's stream, which is left locked and disturbed.
 * @param {AnyBody} from
 */
function moveStream(from) {
  const reader = lock(from.stream, false);
  reader.held().disturbed = true;
  const request = {
    chunk: (/** @type {unknown} */ chunk) => source.isOpen && source.enqueue(chunk),
    close: () => source.isOpen && source.close(),
    error: (/** @type {unknown} */ error) => source.error(error),
  };
  /** @type {any} */
  const source = createSource({ pull: () => reader.read(request), cancel: (/** @type {unknown} */ reason) => cancelStream(from.stream, reason) }, 0);
  const body = new Body(undefined, "", source.stream.face);
  body.streamed = from.streamed;
  return body;
}

/**
 * Reads a stream to its end. The bytes go to a function and not through a promise, which would ask them for a `then`.
 * @template T
 * @param {unknown} stream
 * @param {(content: Uint8Array) => T} use
 * @param {number} [most] bytes, past which it cancels the stream and fails
 */
async function collect(stream, use, most = Infinity) {
  /** @type {Uint8Array[]} */
  const chunks = [];
  /** @param {Uint8Array} chunk */
  const keep = (chunk) => {
    const size = typedArray.length(chunk);
    if ((most -= size) < 0) {
      const error = new RangeError(native.call("overPayload", "it"));
      cancelStream(stream, error);
      throw error;
    }
    if (size > 0) array.push(chunks, new Uint8Array(chunk)); // a source may reuse its buffer
  };
  await pin(readAll(stream, keep));
  return use(chunks.length === 1 ? chunks[0] : join(chunks));
}

/**
 * Reads the stream of a request that is to be sent.
 * @param {unknown} stream
 * @param {(content: Uint8Array) => void} send
 * @param {(message: string, options: { cause: unknown }) => void} fail
 */
function upload(stream, send, fail) {
  promise.then(pin(collect(stream, send, limits.payload)), undefined, (cause) => {
    const { isError } = require("../core/failure.js");
    fail(`fetch failed: the request's body cannot be read${isError(cause) ? `: ${cause.message}` : ""}`, { cause });
  });
}

module.exports = { startStream, moveStream, collect, upload, cancelStream };
