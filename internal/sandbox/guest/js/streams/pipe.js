// pipeTo and pipeThrough.

const { rejected, resolved, TypeError } = require("../core/intrinsics.js");
const { toDictionary } = require("../webidl/idl.js");
const { Deferred, ignore, soon, upon } = require("./promises.js");
const { unlocked } = require("./readable.js");
const { Writer } = require("./sink.js");
const { Reader } = require("./source.js");
const { isWritableStream, stateOf } = require("./writable.js");

/**
 * Throws if the arguments are wrong or either stream is locked.
 * @param {import("./readable.js").State} source @param {unknown} destination @param {unknown} options
 */
function pipe(source, destination, options) {
  if (!isWritableStream(destination)) throw new TypeError("The destination of a pipe must be a WritableStream");
  const given = toDictionary(options, "The options of a pipe");
  const preventAbort = !!given.preventAbort;
  const preventCancel = !!given.preventCancel;
  const preventClose = !!given.preventClose;
  const { signal } = given;
  if (signal !== undefined && !require("../events/abort.js").isSignal(signal)) throw new TypeError("The signal of a pipe must be an AbortSignal");
  unlocked(source);
  return new Pipe(source, stateOf(destination), { preventAbort, preventCancel, preventClose }).run(signal);
}

/** @typedef {{ error: unknown } | undefined} Ending */

class Pipe {
  #source;
  #target;
  #options;
  #reader;
  #writer;
  #outcome = new Deferred();
  #stopping = false;
  #unwatch = ignore;
  /** The chunks that were read and whose writes have not ended. */
  #unwritten = 0;
  /** @type {(() => void) | undefined} */
  #whenWritten;

  /**
   * @param {import("./readable.js").State} source @param {import("./writable.js").State} target
   * @param {Record<"preventAbort" | "preventCancel" | "preventClose", boolean>} options
   */
  constructor(source, target, options) {
    this.#source = source;
    this.#target = target;
    this.#options = options;
    this.#writer = new Writer(target);
    this.#reader = new Reader(source);
    source.disturbed = true;
  }

  /** @param {any} signal */
  run(signal) {
    const source = this.#source;
    const target = this.#target;
    const { preventAbort, preventCancel, preventClose } = this.#options;
    if (signal !== undefined) {
      const { isAborted, onAbort, reasonOf } = require("../events/abort.js");
      const aborted = () => this.#stop(() => this.#abortBoth(reasonOf(signal)), { error: reasonOf(signal) });
      if (isAborted(signal)) aborted();
      else this.#unwatch = onAbort(signal, aborted);
    }
    const sourceFailed = (/** @type {unknown} */ error) => this.#stop(preventAbort ? undefined : () => target.abort(error), { error });
    const targetFailed = (/** @type {unknown} */ error) => this.#stop(preventCancel ? undefined : () => source.cancel(error), { error });
    const sourceClosed = () => this.#stop(preventClose ? undefined : () => this.#closeTarget(), undefined);

    // When several hold from the start, the first of these wins.
    if (source.state === "errored") sourceFailed(source.storedError);
    else if (target.state === "errored") targetFailed(target.storedError);
    else if (source.state === "closed") sourceClosed();
    else if (target.isClosing || target.state === "closed") targetFailed(new TypeError("The destination of the pipe is closed"));
    upon(this.#reader.closed.promise, sourceClosed, sourceFailed);
    upon(this.#writer.closed.promise, undefined, targetFailed);
    soon(this.#step);
    return this.#outcome.promise;
  }

  #step = () => {
    if (this.#stopping || !this.#target.isOpen) return;
    if (this.#target.backpressure) upon(this.#writer.ready.promise, this.#step, ignore);
    else this.#reader.read(this.#request);
  };

  /** @type {import("./source.js").ReadRequest} */
  #request = {
    // A microtask later, so that enqueue never calls the sink.
    chunk: (chunk) => {
      this.#unwritten++;
      soon(() => {
        upon(this.#writer.stream?.write(this.#writer, chunk) ?? resolved(), this.#written, this.#written);
        this.#step();
      });
    },
    close: ignore,
    error: ignore,
  };

  #written = () => {
    if (--this.#unwritten === 0) this.#whenWritten?.();
  };

  #closeTarget() {
    const target = this.#target;
    if (target.isClosing || target.state === "closed") return resolved();
    return target.state === "errored" ? rejected(target.storedError) : target.close();
  }

  /** @param {unknown} reason */
  #abortBoth(reason) {
    const both = new Deferred();
    let left = 2;
    const join = (/** @type {Promise<unknown>} */ part) => upon(part, () => --left === 0 && both.resolve(), (error) => both.reject(error));
    join(!this.#options.preventAbort && this.#target.state === "writable" ? this.#target.abort(reason) : resolved());
    join(!this.#options.preventCancel && this.#source.state === "readable" ? this.#source.cancel(reason) : resolved());
    return both.promise;
  }

  /**
   * Ends the pipe once what was read has been written. Only the first call counts.
   * @param {(() => Promise<unknown>) | undefined} action its failure takes the place of the ending
   * @param {Ending} ending
   */
  #stop(action, ending) {
    if (this.#stopping) return;
    this.#stopping = true;
    const act = () => {
      this.#whenWritten = undefined;
      if (action === undefined) this.#finish(ending);
      else upon(action(), () => this.#finish(ending), (error) => this.#finish({ error }));
    };
    if (!this.#target.isOpen) act();
    else soon(() => (this.#unwritten === 0 ? act() : void (this.#whenWritten = act)));
  }

  /** @param {Ending} ending */
  #finish(ending) {
    this.#writer.release();
    this.#reader.release();
    this.#unwatch();
    if (ending === undefined) this.#outcome.resolve();
    else this.#outcome.reject(ending.error);
  }
}

module.exports = { pipe };
