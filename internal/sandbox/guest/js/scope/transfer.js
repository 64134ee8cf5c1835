// The transfer list of structuredClone and postMessage: buffers, ports and streams.

const { kindOf } = require("native");
const { resolved, Map, array, arrayBuffer, map } = require("../core/intrinsics.js");
const { internal } = require("../webidl/idl.js");
const { cloneError, structuredClone } = require("./clone.js");

/**
 * One object's way to its new owner.
 * @typedef {object} Move
 * @property {object | undefined} copy what stands for it in the clone; a buffer is copied like any other
 * @property {() => boolean} isFree whether it can still be transferred
 * @property {() => void} commit
 */

/**
 * Checks a transfer list, and notes what will stand for each item. Returns a function that takes the items from their
 * owner, and returns what they became.
 * @param {readonly object[]} transfers @param {Map<unknown, unknown>} copies
 */
function plan(transfers, copies) {
  /** @type {Map<object, Move>} */
  const moves = new Map();
  array.forEach(transfers, (item) => {
    if (map.has(moves, item)) throw cloneError("An object is in the transfer list twice.");
    const move = kindOf(item) === "ArrayBuffer" ? bufferMove(item) : (require("../events/channel.js").portMove(item) ?? streamMove(item));
    if (move === undefined) throw cloneError("Found invalid object in transferList.");
    map.set(moves, item, move);
    if (move.copy !== undefined) map.set(copies, item, move.copy);
  });
  /** @param {Move} move */
  const check = (move) => {
    if (!move.isFree()) throw cloneError("An object in the transfer list is detached or locked.");
  };
  return () => {
    map.forEach(moves, check);
    map.forEach(moves, (move) => {
      check(move); // a TransformStream and one of its sides are not both free
      move.commit();
    });
    return array.map(transfers, (item) => map.get(copies, item));
  };
}

/** @type {(buffer: ArrayBuffer) => Move} */
const bufferMove = (buffer) => ({
  copy: undefined,
  isFree: () => !arrayBuffer.detached(buffer),
  commit: () => void arrayBuffer.transferToFixedLength(buffer, 0),
});

/**
 * A stream is piped to or from its heir, through a transform that clones each chunk.
 * @param {object} item
 * @returns {Move | undefined}
 */
function streamMove(item) {
  const readable = require("../streams/readable.js");
  const writable = require("../streams/writable.js");
  const transform = require("../streams/transform.js");
  if (readable.isReadableStream(item)) return readableMove(readable.stateOf(item), relay());
  if (writable.isWritableStream(item)) return writableMove(writable.stateOf(item), relay());
  if (!transform.isTransformStream(item)) return undefined;
  const sides = transform.stateOf(item);
  const outward = relay();
  const inward = relay();
  const reading = readableMove(sides.source.stream, outward);
  const writing = writableMove(sides.writable, inward);
  return {
    copy: new transform.TransformStream(internal, { source: outward.source, writable: inward.writable, backpressure: false }),
    isFree: () => reading.isFree() && writing.isFree(),
    commit() {
      reading.commit();
      writing.commit();
    },
  };
}

/** @typedef {InstanceType<typeof import("../streams/transform.js").Transform>} Relay */

function relay() {
  const strategy = { highWaterMark: undefined, size: undefined };
  const transformer = { transform: async (/** @type {unknown} */ chunk) => made.enqueue(structuredClone(chunk)), async flush() {}, async cancel() {} };
  /** @type {Relay} */
  const made = new (require("../streams/transform.js").Transform)(transformer, resolved(), strategy, strategy);
  return made;
}

/** @param {import("../streams/readable.js").State} from @param {import("../streams/writable.js").State} to */
function connect(from, to) {
  const { ignore, upon } = require("../streams/promises.js");
  upon(require("../streams/pipe.js").pipe(from, to.face, undefined), undefined, ignore);
}

/** @type {(state: import("../streams/readable.js").State, through: Relay) => Move} */
const readableMove = (state, through) => ({
  copy: through.source.stream.face,
  isFree: () => state.reader === undefined,
  commit: () => connect(state, through.writable),
});

/** @type {(state: import("../streams/writable.js").State, through: Relay) => Move} */
const writableMove = (state, through) => ({
  copy: through.writable.face,
  isFree: () => state.writer === undefined,
  commit: () => connect(through.source.stream, state),
});

module.exports = { plan };
