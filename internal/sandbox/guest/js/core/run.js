// The life of a run inside the isolate. The worker calls configure, start, settle, fire and poll, and runs the
// microtasks between them.

const native = require("native");
const { captureLate, define, global, pin, promise, Object } = require("./intrinsics.js");
const calls = require("./calls.js");
const language = require("./language.js");
const { newLink, runBody } = require("./link.js");
const limits = require("./limits.js");
const providers = require("./providers.js");
const values = require("./values.js");
const { preload } = require("./globals.js");

/** What poll returns when it is not the milliseconds until a timer. */
const ENDED = -1;
const NO_TIMER = -2;

let answered = false;
let failed = false;

/** @type {Promise<unknown> | undefined} the unhandled rejection that the worker has been told of */
let reported;

/** @typedef {{ wait(): number, holdDrain(): boolean, fire(): void, reset(): void }} Timers */
/** @type {Timers | undefined} set once a program uses them */
let timers;

/**
 * Ends the run at once.
 * @param {unknown} thrown
 */
function fail(thrown) {
  if (failed) return;
  calls.tellBacklog();
  require("./failure.js").report(thrown, true);
  failed = true;
}

/**
 * @param {string} script
 * @param {string} imports JSON, or "" if there are none
 * @param {boolean} hasPreludes
 * @param {string} file what the script is called in the engine's frames
 */
async function main(script, imports, hasPreludes, file) {
  try {
    for (let i = 0, prelude; hasPreludes && (prelude = native.call("prelude", i)) !== undefined; i++) native.evaluate(prelude, `codemode:prelude-${i + 1}`);
    let isLast = false;
    const link = newLink("");
    link.last = (value) => ((isLast = true), value);
    let factory;
    try {
      factory = native.evaluate(script, file);
    } catch (error) {
      throw require("./failure.js").ofCompiler(error, file);
    }
    if (imports !== "") factory = await pin(require("./modules.js").linkProgram(link, imports, factory));
    let value = await pin(runBody(factory(link), imports));
    if (isLast && typeof value === "function") value = await pin(value());
    answer(value);
  } catch (thrown) {
    fail(thrown);
  }
}

/** Forgets what the last run in this isolate has left unfinished, and what has been judged already. */
function reset() {
  answered = failed = false;
  reported = undefined;
  limits.logRoom = undefined;
  calls.reset();
  timers?.reset();
  for (let judged = native.unhandled(); judged !== undefined; judged = native.unhandled()) promise.then(pin(judged), undefined, () => {});
}

/**
 * Starts another run in this isolate, by calling a handle.
 * @param {number} id
 * @param {string} args JSON
 */
async function invoke(id, args) {
  try {
    reset();
    answer(await pin(require("./handles.js").call(id, /** @type {unknown[]} */ (values.decode(values.Status.RICH, args)))));
  } catch (thrown) {
    fail(thrown);
  }
}

/** @param {unknown} value */
function answer(value) {
  const isAbsent = value === undefined && !limits.rich;
  const plain = isAbsent ? undefined : values.encodePlain(value, limits.payload);
  const isSimple = isAbsent || plain !== undefined;
  const json = isSimple ? plain : require("./encode.js").encode(value, "result", limits.payload, limits.retain);
  const doubts = isSimple ? "" : require("./doubts.js").take();
  if (typeof json === "object") {
    const message = json.kind === "value" ? `The answer cannot be returned: ${json.message}` : native.call("overPayload", "The answer");
    native.call("fail", json.kind, json.kind === "value" ? "TypeError" : "RangeError", message, "", true);
  } else {
    native.call("answer", json, limits.retain && require("./handles.js").count() > 0, doubts);
  }
  answered = true;
}

/** Tells the worker how the run would end if it ended now, since the pool may cut the drain short at any time. */
function judgeRejections() {
  const oldest = native.unhandled();
  if (oldest === reported) return;
  reported = oldest;
  if (oldest === undefined) native.call("withdrawFailure");
  else require("./failure.js").report(native.promiseState(oldest)?.[1], false);
}

/** @param {string} json an object whose members become variables */
function declareInputs(json) {
  const inputs = /** @type {Record<string, unknown>} */ (values.decode(values.Status.RICH, json));
  const names = Object.keys(inputs);
  for (let i = 0; i < names.length; i++) define(global, names[i], inputs[names[i]]);
}

captureLate();

module.exports = {
  /** V8 calls this in each fresh isolate, since it adds to a context what is not in its snapshot. */
  prepare() {
    language.close();
    captureLate();
  },

  /**
   * @param {number} payload
   * @param {number} nesting
   * @param {number} callLimit
   * @param {number} callsInFlight
   * @param {number} drainMs
   * @param {boolean} retain
   * @param {boolean} rich
   * @param {string} declarations
   * @param {boolean} lines whether each call tells the worker where it was made
   * @param {string} inputs JSON, or "" if there are none
   * @param {boolean} session
   */
  configure(payload, nesting, callLimit, callsInFlight, drainMs, retain, rich, declarations, lines, inputs, session) {
    limits.payload = payload;
    limits.nesting = nesting;
    limits.calls = callLimit;
    limits.callsInFlight = callsInFlight;
    limits.drainMs = drainMs;
    limits.retain = retain;
    limits.rich = rich;
    limits.lines = lines;
    if (session) limits.sessionRun++;
    if (declarations !== "") providers.declare(declarations, session ? require("./session.js").addProvider : undefined);
    if (inputs !== "") declareInputs(inputs);
  },

  preload,
  tellWhere: providers.tellWhere,
  seed: native.seed ?? require("./random.js").seed,
  start: main,
  invoke,

  /** Comes before the configure of a session's next run, which has tools of its own. */
  nextRun() {
    reset();
    require("./session.js").removeProviders();
  },

  settle: calls.settle,
  fire: () => timers?.fire(),

  /** Ends a turn, and says what the guest waits for. */
  poll() {
    const wait = timers === undefined ? Infinity : timers.wait();
    calls.tellBacklog();
    const calling = calls.counts.inFlight > 0;
    const ended = !calling && (answered ? !timers?.holdDrain() : wait === Infinity);
    if (answered || ended) judgeRejections();
    if (ended) return ENDED;
    return wait === Infinity ? NO_TIMER : wait;
  },

  // For the library.
  fail,
  answered: () => answered,
  useTimers: (/** @type {Timers} */ loaded) => (timers = loaded),
};
