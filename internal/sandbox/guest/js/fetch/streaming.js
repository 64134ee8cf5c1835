// Bodies as streams.

const native = require("native");
const { pin, RangeError, Uint8Array, array, promise, typedArray } = require("../core/intrinsics.js");
const limits = require("../core/limits.js");
const { cancelStream, errorStream, readAll, streamOfBytes } = require("../streams/body.js");
const { ignore, soon } = require("../streams/promises.js");
const { createSource, lock } = require("../streams/readable.js");
const { toBytes } = require("../webidl/idl.js");
const { Body } = require("./body.js");
const { bytesOf, join } = require("./bytes.js");

/** @typedef {InstanceType<typeof import("./body.js").Body>} AnyBody */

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
 * Returns a stream that reads from another, which is left locked and disturbed.
 * @param {unknown} from
 * @param {(bytes: Uint8Array, last: boolean) => string} [decode] makes it a stream of text
 */
function relay(from, decode) {
  const reader = lock(from, false);
  reader.held().disturbed = true;
  const pull = () => reader.read(request);
  const request = {
    /** @param {any} chunk */
    chunk(chunk) {
      if (decode === undefined) return source.enqueue(chunk);
      try {
        const text = decode(toBytes(chunk, "A chunk of a body"), false);
        if (text === "") soon(pull);
        else source.enqueue(text);
      } catch (error) {
        source.error(error);
        cancelStream(from, error);
      }
    },
    close() {
      const rest = decode?.(new Uint8Array(0), true);
      if (rest) source.enqueue(rest);
      source.close();
    },
    error: (/** @type {unknown} */ error) => source.error(error),
  };
  /** @type {ReturnType<typeof createSource>} */
  const source = createSource({ pull, cancel: (reason) => cancelStream(from, reason) }, 0);
  return source.stream.face;
}

/**
 * Returns a body that takes over another's stream.
 * @param {AnyBody} from
 */
function moveStream(from) {
  const body = new Body(undefined, "", relay(from.stream));
  body.streamed = from.streamed;
  return body;
}

/**
 * Node takes an async iterable of text or bytes as a body, which the standard would turn into "[object AsyncGenerator]".
 * @param {unknown} iterable
 */
function bodyOfIterable(iterable) {
  const toChunk = (/** @type {unknown} */ item) => (typeof item === "string" ? bytesOf(item) : toBytes(item, "A chunk of a body that is not a string"));
  return new Body(undefined, "", require("../streams/from.js").streamOfIterable(iterable, toChunk));
}

/** @param {AnyBody} body */
function textStreamOf(body) {
  body.requireUsable();
  const decoder = new (require("../encoding/decoder.js").Decoder)("utf-8", undefined);
  return relay(body.stream ?? startStream(body), (bytes, last) => decoder.decode(bytes, last));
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

module.exports = { startStream, moveStream, bodyOfIterable, textStreamOf, collect, upload, cancelStream };
