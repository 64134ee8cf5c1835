// URLSearchParams, from the URL standard.

const { define, Map, Reflect, Symbol, TypeError, array, map, object, string } = require("../core/intrinsics.js");
const { defineInterface, inspectKey, isObject, requireArguments, toSequence, toUSVString } = require("../webidl/idl.js");
const { definePairIterable } = require("../webidl/iterable.js");
const { parseForm, serializeForm } = require("./form.js");

/** @typedef {import("./form.js").Pair} Pair */

/** @type {(value: unknown) => value is URLSearchParams} */
let isSearchParams;
/** @type {(params: URLSearchParams) => Pair[]} */
let pairsOf;
/**
 * Gives the parameters a URL's new query, with its "?".
 * @type {(params: URLSearchParams, query: string) => void}
 */
let setQuery;
/**
 * Returns the query that their URL is to have, or undefined if they have not changed since it last asked. The URL
 * asks when it is read, so that many changes cost one serialization.
 * @type {(params: URLSearchParams) => string | undefined}
 */
let takeQuery;

/** @param {string} query */
const parseQuery = (query) => parseForm(query[0] === "?" ? string.slice(query, 1) : query);

/** @param {Record<PropertyKey, any>} init a sequence of pairs, or a record */
function toPairs(init) {
  const method = init[Symbol.iterator];
  if (method !== undefined && method !== null) {
    const pairs = toSequence(init, (pair) => toSequence(pair, toUSVString, "Each query pair"), "The init of URLSearchParams", method);
    if (array.some(pairs, (pair) => pair.length !== 2)) throw new TypeError("Each query pair must be an iterable [name, value] tuple");
    return /** @type {Pair[]} */ (pairs);
  }
  /** @type {Pair[]} */
  const pairs = [];
  const values = new Map(); // two keys can become one name
  array.forEach(Reflect.ownKeys(init), (key) => {
    if (object.propertyIsEnumerable(init, key)) map.set(values, toUSVString(key), toUSVString(init[key]));
  });
  map.forEach(values, (value, name) => array.push(pairs, [name, value]));
  return pairs;
}

class URLSearchParams {
  #pairs;
  #changed = false;

  /** @param {unknown} init */
  constructor(init = "") {
    this.#pairs = isObject(init) ? toPairs(init) : parseQuery(`${init}`);
  }

  get size() {
    return this.#pairs.length;
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  append(name, value) {
    void this.#pairs;
    requireArguments(arguments.length, 2, "URLSearchParams.append");
    const pair = [toUSVString(name), toUSVString(value)];
    array.push(this.#pairs, pair);
    this.#changed = true;
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  delete(name, value = undefined) {
    const matches = this.#matcher(arguments.length, "delete", name, value);
    this.#keep((pair) => !matches(pair));
  }

  /** @param {unknown} name */
  get(name) {
    void this.#pairs;
    requireArguments(arguments.length, 1, "URLSearchParams.get");
    const key = toUSVString(name);
    const pairs = this.#pairs;
    for (let i = 0; i < pairs.length; i++) if (pairs[i][0] === key) return pairs[i][1];
    return null;
  }

  /** @param {unknown} name */
  getAll(name) {
    const matches = this.#matcher(arguments.length, "getAll", name, undefined);
    /** @type {string[]} */
    const values = [];
    array.forEach(this.#pairs, (pair) => matches(pair) && array.push(values, pair[1]));
    return values;
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  has(name, value = undefined) {
    const matches = this.#matcher(arguments.length, "has", name, value);
    return array.some(this.#pairs, matches);
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  set(name, value) {
    void this.#pairs;
    requireArguments(arguments.length, 2, "URLSearchParams.set");
    const key = toUSVString(name);
    const text = toUSVString(value);
    const first = array.find(this.#pairs, (pair) => pair[0] === key);
    this.#keep((pair) => pair === first || pair[0] !== key);
    if (first) first[1] = text;
    else array.push(this.#pairs, [key, text]);
  }

  sort() {
    array.sort(this.#pairs, (a, b) => (a[0] < b[0] ? -1 : a[0] > b[0] ? 1 : 0));
    this.#changed = true;
  }

  toString() {
    return serializeForm(this.#pairs);
  }

  /**
   * @param {number} count of the method's arguments
   * @param {string} method
   * @param {unknown} name
   * @param {unknown} value
   * @returns {(pair: Pair) => boolean}
   */
  #matcher(count, method, name, value) {
    requireArguments(count, 1, `URLSearchParams.${method}`);
    const key = toUSVString(name);
    const text = value === undefined ? undefined : toUSVString(value);
    return (pair) => pair[0] === key && (text === undefined || pair[1] === text);
  }

  /** @param {(pair: Pair) => boolean} wanted */
  #keep(wanted) {
    const pairs = this.#pairs;
    let kept = 0;
    for (let i = 0; i < pairs.length; i++) if (wanted(pairs[i])) pairs[kept++] = pairs[i];
    pairs.length = kept;
    this.#changed = true;
  }

  static {
    isSearchParams = (value) => isObject(value) && #pairs in value;
    pairsOf = (params) => params.#pairs;
    setQuery = (params, query) => {
      params.#pairs = parseQuery(query);
      params.#changed = false;
    };
    takeQuery = (params) => {
      if (!params.#changed) return undefined;
      const query = params.#pairs.length ? `?${serializeForm(params.#pairs)}` : "";
      params.#changed = false;
      return query;
    };
    defineInterface(this, { is: isSearchParams });
    definePairIterable(this, pairsOf);
    define(this.prototype, inspectKey, showParams);
  }
}

/** @type {(this: unknown, depth: number | null, options: any, inspect: any) => unknown} */
function showParams(depth, options, inspect) {
  return isSearchParams(this) ? require("./show.js").showParams(this, pairsOf(this), depth, options, inspect) : this;
}

/** @param {URLSearchParams} params */
const serializeSearchParams = (params) => serializeForm(pairsOf(params));

module.exports = { URLSearchParams, isSearchParams, serializeSearchParams, setQuery, takeQuery };
