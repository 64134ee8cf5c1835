// Gives QuickJS what it lacks of the language and of Intl. This runs once, for the image, and every cold start
// compiles it: the work is in files that load on first use.

const { call } = require("native");
const intrinsics = require("../core/intrinsics.js");
const { global, define, Object, Reflect, Symbol, AsyncIteratorPrototype, IteratorPrototype } = intrinsics;

/**
 * Defines a method that calls `file`'s export of that name with its receiver and its arguments.
 * @param {object} holder @param {any} key @param {number} length @param {string} file @param {string} name
 */
function method(holder, key, length, file, name) {
  /** @type {Function} */
  let work;
  const { [key]: thin } = { [key](/** @type {unknown[]} */ ...args) { return (work ??= require(file)[name])(this, args); } };
  Reflect.defineProperty(thin, "length", { value: length });
  define(holder, key, thin);
}

/** @param {string} name @param {string} file */
function lazy(name, file) {
  Reflect.defineProperty(global, name, {
    configurable: true,
    get: () => (define(global, name, require(file)[name]), global[name]),
    set: (value) => define(global, name, value),
  });
}

const { Array, BigInt, Date, Error, Number, RegExp, String, Uint8Array } = global;
const methods = "./methods.js";
const disposal = "../language/disposal.js";

lazy("Intl", "./intl.js");
method(Number.prototype, "toLocaleString", 0, methods, "ofNumber");
method(BigInt.prototype, "toLocaleString", 0, methods, "ofBigInt");
method(Array.prototype, "toLocaleString", 0, methods, "ofArray");
method(Uint8Array.prototype.__proto__, "toLocaleString", 0, methods, "ofTypedArray");
method(Date.prototype, "toLocaleString", 0, methods, "ofDateAndTime");
method(Date.prototype, "toLocaleDateString", 0, methods, "ofDate");
method(Date.prototype, "toLocaleTimeString", 0, methods, "ofTime");
method(String.prototype, "toLocaleLowerCase", 0, methods, "toLower");
method(String.prototype, "toLocaleUpperCase", 0, methods, "toUpper");
method(String.prototype, "localeCompare", 1, "./collate.js", "localeCompare");
method(Date.prototype, "toString", 0, methods, "dateToString");
method(Date.prototype, "toTimeString", 0, methods, "dateToTimeString");

// Text is read as V8 reads it.
const { parse } = { parse: (/** @type {unknown} */ text) => call("intl.parseDate", `${text}`) };
/** @param {unknown[]} args */
function Reading(...args) {
  if (!new.target) return require(methods).dateToString(new Date());
  return Reflect.construct(Date, args.length === 1 && typeof args[0] === "string" ? [parse(args[0])] : args, new.target);
}
define(Date, "parse", parse);
Object.defineProperties(Reading, Object.getOwnPropertyDescriptors(Date));
define(global, "Date", (intrinsics.Date = /** @type {any} */ (Reading)));
define(Date.prototype, "constructor", intrinsics.Date);

// Keeping the last match would slow every match, and undefined would pass for a group that did not match.
const lastMatch = { configurable: true, get: () => require(methods).lastMatch() };
for (const name of "$1 $2 $3 $4 $5 $6 $7 $8 $9 $& $_ $+ $` $' input lastMatch lastParen leftContext rightContext".split(" ")) {
  Reflect.defineProperty(RegExp, name, lastMatch);
}

Reflect.defineProperty(Symbol, "dispose", { value: Symbol("Symbol.dispose") });
Reflect.defineProperty(Symbol, "asyncDispose", { value: Symbol("Symbol.asyncDispose") });
lazy("DisposableStack", disposal);
lazy("AsyncDisposableStack", disposal);
lazy("SuppressedError", disposal);
method(IteratorPrototype, Symbol.dispose, 0, disposal, "closeIterator");
method(/** @type {object} */ (AsyncIteratorPrototype), Symbol.asyncDispose, 0, disposal, "closeAsyncIterator");
method(Array, "fromAsync", 1, "../language/fromasync.js", "fromAsync");
method(Error, "captureStackTrace", 2, "../language/stack.js", "captureStackTrace");
define(Error, "stackTraceLimit", 20, true);

// To end early, as for `take` or `find`, a helper calls its source's `return`, even if there is none. It has ended by then.
for (const helper of [[].values().drop(0), global.Iterator.concat()]) {
  const close = intrinsics.uncurry(helper.return);
  const { return: guarded } = {
    return() {
      try {
        return close(this);
      } catch (/** @type {any} */ error) {
        if (error?.message !== "not a function" || !intrinsics.string.startsWith(`${error.stack}`, "    at return (native)")) throw error;
        return { value: undefined, done: true };
      }
    },
  };
  define(Object.getPrototypeOf(helper), "return", guarded);
}
