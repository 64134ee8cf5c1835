// Where the guest's language differs from the engine's: what is closed, what is metered, and how a BigInt is written.
// This runs once, for the image or snapshot, but for `close`.

const { engine, now, reserve } = require("native");
const intrinsics = require("./intrinsics.js");
const { global, define, apply, BigInt, Date, Error, JSON, Reflect, String, bigInt } = intrinsics;

/**
 * Removes what the meter cannot see. V8 adds WebAssembly to each new context, so this runs in each. On QuickJS, growing
 * a SharedArrayBuffer would also write outside it, since we give that engine no allocator for shared memory.
 */
function close() {
  delete global.WebAssembly;
  delete global.SharedArrayBuffer;
}

close();
delete global.InternalError;
if ("stackTraceLimit" in Error) Error.stackTraceLimit = 20; // the library's frames take some

// An integer that came as a BigInt must print as the number that it was. toJSON does that at the engine's speed, but
// would hide the BigInt from a replacer that looks for one, so with a replacer it is taken back.

/** @type {unknown} */
let lastDigits;
let lastBigInt = 0n;

/** @param {bigint} value */
const digitsOf = (value) => /** @type {any} */ (JSON).rawJSON(String(value));

const additions = {
  /** @this {bigint} */
  toJSON() {
    return (lastDigits = digitsOf((lastBigInt = bigInt.valueOf(this))));
  },

  /** @type {(value: unknown, replacer?: any, space?: any) => string} */
  stringify(value, replacer, space) {
    if (typeof replacer !== "function") return JSON.stringify(value, replacer, space);
    return JSON.stringify(
      value,
      function (key, item) {
        const replaced = apply(replacer, this, [key, item !== undefined && item === lastDigits ? lastBigInt : item]);
        return typeof replaced === "bigint" ? digitsOf(replaced) : replaced;
      },
      space,
    );
  },
};
define(BigInt.prototype, "toJSON", additions.toJSON);
define(global.JSON, "stringify", additions.stringify);

if (now) {
  Reflect.defineProperty(now, "name", { value: "now" });
  define(Date, "now", now);
  intrinsics.dateNow = now;
}

require("./weak.js");
if (engine === "quickjs") require("../intl/install.js");
if (reserve) require("./resizable.js");

module.exports = { close };
