// ErrorEvent, MessageEvent and PromiseRejectionEvent, from the HTML standard.

const { Object, TypeError } = require("../core/intrinsics.js");
const { defineInterface, isObject, requireArguments, toDictionary, toDOMString, toInteger, toSequence, toUSVString } = require("../webidl/idl.js");
const { Event, reinitialize } = require("./events.js");

/** @param {unknown} init */
const membersOf = (init) => toDictionary(init, "The options of an event");

/** @type {(value: unknown, convert: (value: unknown) => string) => string} */
const orEmpty = (value, convert) => (value === undefined ? "" : convert(value));

class ErrorEvent extends Event {
  #colno;
  #error;
  #filename;
  #lineno;
  #message;

  /** @param {unknown} type @param {unknown} init */
  constructor(type, init = undefined) {
    requireArguments(arguments.length, 1, "ErrorEvent");
    super(type, init);
    const given = membersOf(init);
    this.#colno = toInteger(given.colno, 32, false);
    this.#error = given.error;
    this.#filename = orEmpty(given.filename, toUSVString);
    this.#lineno = toInteger(given.lineno, 32, false);
    this.#message = orEmpty(given.message, toDOMString);
  }

  get message() { return this.#message; }
  get filename() { return this.#filename; }
  get lineno() { return this.#lineno; }
  get colno() { return this.#colno; }
  get error() { return this.#error; }

  static {
    defineInterface(this, { is: (value) => #error in value });
  }
}

/** @param {unknown} value */
function toPort(value) {
  if (!require("./channel.js").isPort(value)) throw new TypeError("The source and the ports of a MessageEvent must be MessagePorts");
  return value;
}

/** @param {unknown} ports */
const toPorts = (ports) => Object.freeze(ports === undefined ? [] : toSequence(ports, toPort, "The ports of a MessageEvent"));

/** @param {unknown} source */
const toSource = (source) => (source == null ? null : toPort(source));

/** @type {(data: unknown, ports: unknown[]) => MessageEvent} unlike the constructor, it can carry undefined */
let messageEvent;

class MessageEvent extends Event {
  #data;
  #lastEventId;
  #origin;
  #ports;
  #source;

  /** @param {unknown} type @param {unknown} init */
  constructor(type, init = undefined) {
    requireArguments(arguments.length, 1, "MessageEvent");
    super(type, init);
    const given = membersOf(init);
    this.#data = given.data ?? null;
    this.#lastEventId = orEmpty(given.lastEventId, toDOMString);
    this.#origin = orEmpty(given.origin, toUSVString);
    this.#ports = toPorts(given.ports);
    this.#source = toSource(given.source);
  }

  get data() { return this.#data; }
  get origin() { return this.#origin; }
  get lastEventId() { return this.#lastEventId; }
  get source() { return this.#source; }
  get ports() { return this.#ports; }

  /** @param {unknown} type */
  initMessageEvent(type, bubbles = false, cancelable = false, data = null, origin = "", lastEventId = "", source = null, ports = undefined) {
    requireArguments(arguments.length, 1, "initMessageEvent");
    void this.#data;
    const given = { origin: toUSVString(origin), lastEventId: `${lastEventId}`, source: toSource(source), ports: toPorts(ports) };
    if (!reinitialize(this, type, bubbles, cancelable)) return;
    this.#data = data;
    this.#origin = given.origin;
    this.#lastEventId = given.lastEventId;
    this.#source = given.source;
    this.#ports = given.ports;
  }

  static {
    defineInterface(this, { is: (value) => #data in value });
    messageEvent = (data, ports) => {
      const event = new MessageEvent("message");
      event.#data = data;
      event.#ports = Object.freeze(ports);
      return event;
    };
  }
}

class PromiseRejectionEvent extends Event {
  #promise;
  #reason;

  /** @param {unknown} type @param {unknown} init */
  constructor(type, init) {
    super(type, init);
    const given = membersOf(init);
    this.#promise = given.promise;
    if (!isObject(this.#promise)) throw new TypeError("A PromiseRejectionEvent needs a promise");
    this.#reason = given.reason;
  }

  get promise() { return this.#promise; }
  get reason() { return this.#reason; }

  static {
    defineInterface(this, { is: (value) => #reason in value });
  }
}

module.exports = { ErrorEvent, MessageEvent, PromiseRejectionEvent, messageEvent };
