// MessageChannel and MessagePort, from the HTML standard. Both ends are always in this isolate.

const { Symbol, array } = require("../core/intrinsics.js");
const { cloneError, cloneWithTransfer, toTransfers } = require("../scope/clone.js");
const { defineInterface, internal, isObject, requireArguments, requireInternal, toDictionary } = require("../webidl/idl.js");
const { EventHandler, EventTarget, dispatch } = require("./events.js");

/** One end of a channel. It stays the same when its port is transferred. */
class End {
  /** @type {End | undefined} */
  other = undefined;
  /** @type {MessagePort | undefined} the port, once it is started */
  receiver = undefined;
  #messages = new (require("../streams/queue.js").Queue)();
  /** The tasks that are set, each to deliver one message. */
  #scheduled = 0;

  /** @param {unknown} event */
  post(event) {
    this.#messages.push(event);
    this.schedule();
  }

  schedule() {
    for (; this.receiver !== undefined && this.#scheduled < this.#messages.length; this.#scheduled++) {
      require("../core/timers.js").setImmediate(this.#deliver);
    }
  }

  #deliver = () => {
    this.#scheduled--;
    if (this.receiver !== undefined) dispatch(this.receiver, this.#messages.shift(), true);
  };
}

/** @type {(value: unknown) => boolean} */
let isPort;
/** @type {(value: any) => import("../scope/transfer.js").Move | undefined} */
let portMove;

class MessagePort extends EventTarget {
  /** @type {End | undefined} until it is closed or transferred */
  #end;
  #onmessage = new EventHandler(this, "message");
  #onmessageerror = new EventHandler(this, "messageerror");

  /** @param {unknown} key @param {any} end */
  constructor(key = undefined, end = undefined) {
    requireInternal(key);
    super();
    this.#end = end;
  }

  /** @param {unknown} message @param {any} options or the transfer list itself */
  postMessage(message, options = undefined) {
    void this.#end;
    requireArguments(arguments.length, 1, "postMessage");
    const method = isObject(options) ? options[Symbol.iterator] : undefined;
    const transfers = method == null ? toTransfers(toDictionary(options, "The options of postMessage").transfer) : toTransfers(options, method);
    if (array.includes(transfers, this)) throw cloneError("A port cannot transfer itself.");
    const { copy, moved } = cloneWithTransfer(message, transfers);
    this.#end?.other?.post(require("./kinds.js").messageEvent(copy, array.filter(moved, isPort)));
  }

  start() {
    this.#start();
  }

  #start() {
    if (this.#end === undefined) return;
    this.#end.receiver = this;
    this.#end.schedule();
  }

  close() {
    const end = this.#end;
    if (end === undefined) return;
    if (end.other !== undefined) end.other.other = undefined;
    this.#end = end.other = end.receiver = undefined;
  }

  get onmessage() { return this.#onmessage.value; }
  set onmessage(value) {
    this.#onmessage.set(value);
    this.#start();
  }

  get onmessageerror() { return this.#onmessageerror.value; }
  set onmessageerror(value) { this.#onmessageerror.set(value); }

  static {
    isPort = (value) => isObject(value) && #end in value;
    defineInterface(this, { is: isPort });
    portMove = (/** @type {MessagePort} */ port) => {
      if (!isPort(port)) return undefined;
      const copy = new MessagePort(internal);
      const commit = () => {
        const end = (copy.#end = /** @type {End} */ (port.#end));
        port.#end = end.receiver = undefined;
      };
      return { copy, isFree: () => port.#end !== undefined, commit };
    };
  }
}

class MessageChannel {
  #port1;
  #port2;

  constructor() {
    const first = new End();
    const second = (first.other = new End());
    second.other = first;
    this.#port1 = new MessagePort(internal, first);
    this.#port2 = new MessagePort(internal, second);
  }

  get port1() { return this.#port1; }
  get port2() { return this.#port2; }

  static {
    defineInterface(this, { is: (value) => #port1 in value, show: ["port1", "port2"] });
  }
}

module.exports = { MessageChannel, MessagePort, isPort, portMove };
