// The marks and measures of User Timing.

const native = require("native");
const { define, isFinite, Map, Set, TypeError, array, map, set } = require("../core/intrinsics.js");
const { defineInterface, internal, isObject, requireArguments, requireInternal, toDictionary } = require("../webidl/idl.js");

/** @typedef {{ name: string, entryType: string, startTime: number, duration: number, detail: unknown }} Fields */

/** @type {(entry: any) => Fields} */
let fieldsOf;

/** @type {Set<PerformanceEntry>} */
const entries = new Set();
/** @type {Map<string, number>} the time of the latest mark of each name */
const marks = new Map();

const SHOWN = ["name", "entryType", "startTime", "duration", "detail"];

class PerformanceEntry {
  /** @type {Fields} */
  #fields;

  /** @param {unknown} key @param {any} fields */
  constructor(key = undefined, fields = undefined) {
    requireInternal(key);
    this.#fields = fields;
  }

  get name() { return this.#fields.name; }
  get entryType() { return this.#fields.entryType; }
  get startTime() { return this.#fields.startTime; }
  get duration() { return this.#fields.duration; }

  toJSON() {
    return { ...this.#fields };
  }

  static {
    fieldsOf = (entry) => entry.#fields;
    defineInterface(this, { is: (value) => #fields in value, show: SHOWN });
  }
}

class PerformanceMark extends PerformanceEntry {
  #detail = fieldsOf(this).detail;

  /** @param {unknown} markName @param {unknown} options */
  constructor(markName, options = undefined) {
    requireArguments(arguments.length, 1, "PerformanceMark");
    const name = `${markName}`;
    const { detail, startTime } = toDictionary(options, "The options of a mark");
    super(internal, { name, entryType: "mark", startTime: startTime === undefined ? native.call("performanceNow") : toTime(startTime), duration: 0, detail: cloned(detail) });
  }

  get detail() { return this.#detail; }

  static {
    defineInterface(this, { is: (value) => #detail in value });
  }
}

class PerformanceMeasure extends PerformanceEntry {
  #detail = fieldsOf(this).detail;

  get detail() { return this.#detail; }

  static {
    defineInterface(this, { is: (value) => #detail in value });
  }
}

/** @param {unknown} detail */
const cloned = (detail) => (detail == null ? null : require("./clone.js").structuredClone(detail));

/** @param {any} value */
function toTime(value) {
  const time = +value;
  if (!isFinite(time) || time < 0) throw new TypeError(`A time must be a finite number that is not negative, not ${time}`);
  return time;
}

/** @param {unknown} point a time, or the name of a mark */
function timeOf(point) {
  if (typeof point === "number") return toTime(point);
  const time = map.get(marks, `${point}`);
  if (time === undefined) throw new (require("../webidl/exception.js").DOMException)(`The "${point}" performance mark has not been set`, "SyntaxError");
  return time;
}

/** @param {unknown} name @param {unknown} options */
function mark(name, options) {
  const entry = new PerformanceMark(name, options);
  set.add(entries, entry);
  map.set(marks, fieldsOf(entry).name, fieldsOf(entry).startTime);
  return entry;
}

/** @param {string} name @param {unknown} from the name of a mark, or options @param {string | undefined} endMark */
function measure(name, from, endMark) {
  const hasOptions = from == null || isObject(from);
  const { detail, duration, end, start } = toDictionary(hasOptions ? from : undefined, "The options of a measure");
  if (detail !== undefined || duration !== undefined || end !== undefined || start !== undefined) {
    if (endMark !== undefined) throw new TypeError("A measure takes options or an end mark, not both");
    if (start === undefined && end === undefined) throw new TypeError("The options of a measure need a start or an end");
    if (start !== undefined && end !== undefined && duration !== undefined) throw new TypeError("A measure may not have all of start, end and duration");
  }
  const first = hasOptions ? start : `${from}`;
  const last = endMark ?? end;
  const endTime = last !== undefined ? timeOf(last) : duration !== undefined ? timeOf(first) + toTime(duration) : native.call("performanceNow");
  const startTime = first !== undefined ? timeOf(first) : duration !== undefined ? endTime - toTime(duration) : 0;
  const entry = new PerformanceMeasure(internal, { name, entryType: "measure", startTime, duration: endTime - startTime, detail: cloned(detail) });
  set.add(entries, entry);
  return entry;
}

/**
 * Returns entries in the order of their starts.
 * @param {string | undefined} name @param {string | undefined} type
 */
function find(name, type) {
  /** @type {PerformanceEntry[]} */
  const found = [];
  set.forEach(entries, (entry) => {
    const fields = fieldsOf(entry);
    if (fields.name === (name ?? fields.name) && fields.entryType === (type ?? fields.entryType)) define(found, found.length, entry, true);
  });
  return array.sort(found, (a, b) => fieldsOf(a).startTime - fieldsOf(b).startTime);
}

/** @param {string | undefined} name @param {"mark" | "measure"} type */
function clear(name, type) {
  array.forEach(find(name, type), (entry) => {
    set.delete(entries, entry);
    if (type === "mark") map.delete(marks, fieldsOf(entry).name);
  });
}

module.exports = { PerformanceEntry, PerformanceMark, PerformanceMeasure, clear, find, mark, measure };
