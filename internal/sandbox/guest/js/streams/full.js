// A stream fills the memory with small buffers. The engine refuses each with a RangeError, which suits one buffer
// that is too large, but not a heap that was filled step by step.

const native = require("native");
const { ArrayBuffer } = require("../core/intrinsics.js");

const SMALL_CHUNK = 128 * 1024;

/** Follows a failure to keep a chunk. If not even a small one fits, it ends the run as any full heap does. */
function endIfFull() {
  try {
    void new ArrayBuffer(SMALL_CHUNK);
  } catch {
    native.call("fail", "memory", "", "", "", true);
  }
}

module.exports = { endIfFull };
