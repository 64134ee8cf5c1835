// Headers, from the Fetch standard. As in Node, no name is forbidden here: the pool drops those that it sets itself.

const { apply, define, JSON, Map, Reflect, Symbol, TypeError, array, map, regExp, string } = require("../core/intrinsics.js");
const { defineInterface, inspectKey, isObject, requireArguments, toByteString, toSequence } = require("../webidl/idl.js");
const { definePairIterable } = require("../webidl/iterable.js");

/** @param {string} text */
const isToken = (text) => regExp.exec(/^[\w!#$%&'*+.^`|~-]+$/, text) !== null;

/** @param {string} text */
const quoted = (text) => JSON.stringify(string.slice(text, 0, 100));

/** The headers of a Headers object, a request or a response. Its methods take names in lower case, and check nothing. */
class HeaderList {
  /** @type {Map<string, string>} each name's values, combined */
  values = new Map();
  /** @type {string[]} those of Set-Cookie, which cannot be told apart once combined */
  cookies = [];
  /** @type {[string, string][] | undefined} */
  sorted = undefined;
  immutable = false;

  /** @type {(name: string) => string | null} */
  get(name) {
    return map.get(this.values, name) ?? null;
  }

  /** @param {string} name @param {string} value */
  append(name, value) {
    const before = this.get(name);
    map.set(this.values, name, before === null ? value : `${before}${name === "cookie" ? ";" : ","} ${value}`);
    if (name === "set-cookie") array.push(this.cookies, value);
    this.sorted = undefined;
  }

  /** @param {string} name @param {string} [value] undefined deletes it */
  set(name, value) {
    if (value === undefined) map.delete(this.values, name);
    else map.set(this.values, name, value);
    if (name === "set-cookie") this.cookies = value === undefined ? [] : [value];
    this.sorted = undefined;
  }

  /** Returns them in the order in which they were first given. */
  pairs() {
    /** @type {[string, string][]} */
    const pairs = [];
    map.forEach(this.values, (value, name) => {
      if (name === "set-cookie") array.forEach(this.cookies, (cookie) => array.push(pairs, [name, cookie]));
      else array.push(pairs, [name, value]);
    });
    return pairs;
  }

  /** @param {[string, string][]} pairs */
  static of(pairs, immutable = false) {
    const list = new HeaderList();
    array.forEach(pairs, (pair) => list.append(pair[0], pair[1]));
    list.immutable = immutable;
    return list;
  }
}

/** @param {unknown} value */
const toText = (value) => toByteString(value, "A header");

/** @param {string} name */
function checkName(name) {
  if (!isToken(name)) throw new TypeError(`${quoted(name)} is not a valid header name`);
  return string.toLowerCase(name);
}

/** @param {string} value */
function checkValue(value) {
  let start = 0;
  let end = value.length;
  while (start < end && string.includes(" \t\r\n", value[start])) start++;
  while (start < end && string.includes(" \t\r\n", value[end - 1])) end--;
  const trimmed = string.slice(value, start, end);
  // oxlint-disable-next-line no-control-regex
  if (regExp.exec(/[\0\r\n]/, trimmed) !== null) throw new TypeError("A header's value may not contain a line break or NUL");
  return trimmed;
}

/**
 * Converts a HeadersInit.
 * @param {any} init
 */
function toHeaderList(init) {
  if (!isObject(init)) throw new TypeError("Headers must be given as an object, or as pairs of a name and a value");
  const method = init[/** @type {any} */ (Symbol.iterator)];
  /** @type {string[][]} */
  let pairs = [];
  if (method !== undefined && method !== null) {
    pairs = toSequence(init, (pair) => toSequence(pair, toText, "Each header"), "Headers", method);
  } else {
    array.forEach(Reflect.ownKeys(init), (key) => {
      if (Reflect.getOwnPropertyDescriptor(init, key)?.enumerable) array.push(pairs, [toText(key), toText(init[key])]);
    });
  }
  const list = new HeaderList();
  array.forEach(pairs, (pair) => {
    if (pair.length !== 2) throw new TypeError(`Each header must be a pair of a name and a value, but one has ${pair.length} items`);
    list.append(checkName(pair[0]), checkValue(pair[1]));
  });
  return list;
}

/** @param {HeaderList} list @param {"append" | "set"} how @param {string} name @param {string} [value] */
function change(list, how, name, value) {
  const args = [checkName(name), value === undefined ? value : checkValue(value)];
  if (list.immutable) throw new TypeError("These headers are immutable: copy them with new Headers(headers)");
  apply(list[how], list, args);
}

/** @param {number} given @param {unknown} name @param {number} [needed] */
const toName = (given, name, needed = 1) => (requireArguments(given, needed, "This method of Headers"), toText(name));

/** @type {(list: HeaderList) => Headers} */
let headersOver;

class Headers {
  #list;

  /** @param {unknown} init */
  constructor(init = undefined) {
    this.#list = init === undefined ? new HeaderList() : toHeaderList(init);
  }

  /** @param {unknown} name @param {unknown} value */
  append(name, value) { change(this.#list, "append", toName(arguments.length, name, 2), toText(value)); }
  /** @param {unknown} name */
  delete(name) { change(this.#list, "set", toName(arguments.length, name)); }
  /** @param {unknown} name */
  get(name) { return this.#list.get(checkName(toName(arguments.length, name))); }
  /** @param {unknown} name */
  has(name) { return this.#list.get(checkName(toName(arguments.length, name))) !== null; }
  /** @param {unknown} name @param {unknown} value */
  set(name, value) { change(this.#list, "set", toName(arguments.length, name, 2), toText(value)); }
  /** @returns {string[]} */
  getSetCookie() { return array.toSpliced(this.#list.cookies, 0, 0); }

  /** @param {number} depth @param {object} options @param {(value: unknown, options: object) => string} inspect */
  [inspectKey](depth, options, inspect) {
    if (!(#list in this)) return this;
    const fields = {};
    map.forEach(this.#list.values, (value, name) => define(fields, name, value, true));
    return `Headers ${inspect(fields, { ...options, depth })}`;
  }

  static {
    headersOver = (list) => {
      const headers = new Headers();
      headers.#list = list;
      return headers;
    };
    defineInterface(this, { is: (value) => #list in value });
    definePairIterable(this, (headers) => {
      const list = headers.#list;
      return (list.sorted ??= array.sort(list.pairs(), (a, b) => (a[0] < b[0] ? -1 : a[0] > b[0] ? 1 : 0)));
    });
  }
}

module.exports = { Headers, HeaderList, headersOver, toHeaderList, isToken, quoted };
