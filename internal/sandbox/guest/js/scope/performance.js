// `performance`, from High Resolution Time. Its marks and measures are in timeline.js.

const native = require("native");
const { dateNow } = require("../core/intrinsics.js");
const { EventTarget } = require("../events/events.js");
const { defineInterface, internal, requireArguments, requireInternal } = require("../webidl/idl.js");

/** @param {unknown} value */
const optionalString = (value) => (value === undefined ? undefined : `${value}`);

class Performance extends EventTarget {
  /** When the run began. The call comes first: it throws during a preload, which must not read the date. */
  #origin = -native.call("performanceNow") + dateNow();

  /** @param {unknown} key */
  constructor(key = undefined) {
    requireInternal(key);
    super();
  }

  get timeOrigin() { return this.#origin; }

  now() {
    void this.#origin;
    return native.call("performanceNow");
  }

  toJSON() {
    return { timeOrigin: this.#origin };
  }

  get #timeline() {
    return require("./timeline.js");
  }

  /** @param {unknown} name @param {unknown} options */
  mark(name, options = undefined) {
    requireArguments(arguments.length, 1, "mark");
    return this.#timeline.mark(name, options);
  }

  /** @param {unknown} name @param {unknown} startOrOptions @param {unknown} endMark */
  measure(name, startOrOptions = undefined, endMark = undefined) {
    requireArguments(arguments.length, 1, "measure");
    return this.#timeline.measure(`${name}`, startOrOptions, optionalString(endMark));
  }

  /** @param {unknown} name */
  clearMarks(name = undefined) {
    this.#timeline.clear(optionalString(name), "mark");
  }

  /** @param {unknown} name */
  clearMeasures(name = undefined) {
    this.#timeline.clear(optionalString(name), "measure");
  }

  getEntries() {
    return this.#timeline.find(undefined, undefined);
  }

  /** @param {unknown} type */
  getEntriesByType(type) {
    requireArguments(arguments.length, 1, "getEntriesByType");
    return this.#timeline.find(undefined, `${type}`);
  }

  /** @param {unknown} name @param {unknown} type */
  getEntriesByName(name, type = undefined) {
    requireArguments(arguments.length, 1, "getEntriesByName");
    return this.#timeline.find(`${name}`, optionalString(type));
  }

  static {
    defineInterface(this, { is: (value) => #origin in value, show: ["timeOrigin"] });
  }
}

module.exports = { Performance, performance: new Performance(internal) };
