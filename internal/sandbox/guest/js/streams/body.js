// What Blob, Request and Response need of streams.

const { Symbol, TypeError, typedArray } = require("../core/intrinsics.js");
const { Deferred, attempt, ignore, soon, upon } = require("./promises.js");
const { lock, stateOf } = require("./readable.js");

/**
 * Returns a byte stream of one chunk. The bytes are copied when it is first read, and must not change until then.
 * @param {Uint8Array} bytes
 */
function streamOfBytes(bytes) {
  const { copiedSpan, createByteSource } = require("./bytesource.js");
  const source = createByteSource({
    async pull() {
      if (typedArray.length(bytes) > 0) source.enqueue(copiedSpan(bytes));
      source.end();
    },
    cancel: ignore,
  });
  return source.stream.face;
}

/**
 * Locks a stream for good, and reads it to its end. The promise rejects if the stream is locked or fails, if a chunk
 * is no Uint8Array, or with what onChunk throws.
 * @param {unknown} stream
 * @param {(chunk: Uint8Array) => void} onChunk
 * @returns {Promise<void>}
 */
function readAll(stream, onChunk) {
  return attempt(() => {
    const reader = lock(stream, false);
    const done = new Deferred();
    /** @type {import("./source.js").ReadRequest} */
    const request = {
      chunk(chunk) {
        try {
          if (typedArray[Symbol.toStringTag](chunk) !== "Uint8Array") throw new TypeError("A chunk of a body must be a Uint8Array");
          onChunk(chunk);
          soon(next);
        } catch (error) {
          require("./full.js").endIfFull();
          done.reject(error);
        }
      },
      close: () => done.resolve(),
      error: (error) => done.reject(error),
    };
    const next = () => reader.read(request);
    next();
    return done.promise;
  });
}

/**
 * Returns two streams, of which the second has copies of the chunks.
 * @param {unknown} stream
 * @returns {[any, any]}
 */
const teeForClone = (stream) => require("./tee.js").tee(stateOf(stream), true);

/**
 * Cancels a stream, even one that is locked. The promise may be dropped: its rejection does not fail the run.
 * @param {unknown} stream @param {unknown} reason
 */
function cancelStream(stream, reason) {
  const canceled = stateOf(stream).cancel(reason);
  upon(canceled, undefined, ignore);
  return canceled;
}

/**
 * Makes a stream fail, unless it has ended.
 * @param {unknown} stream @param {unknown} error
 */
const errorStream = (stream, error) => void stateOf(stream).source.error(error);

module.exports = { streamOfBytes, readAll, teeForClone, cancelStream, errorStream };
