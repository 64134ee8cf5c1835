// URL, from the URL standard. Go parses; the attributes are read here from what it returns.

const { define, Object, TypeError, array, string } = require("../core/intrinsics.js");
const { defineInterface, internal, requireArguments } = require("../webidl/idl.js");
const { URLSearchParams, isSearchParams, serializeSearchParams, setQuery, takeQuery } = require("./params.js");
const { callForFields, hrefOf, parseFields } = require("./record.js");

/** @typedef {import("./record.js").Fields} Fields */

/** @param {unknown} base */
const toBase = (base) => (base === undefined ? undefined : `${base}`);

/**
 * @param {string} input
 * @param {string} [base]
 */
function mustParse(input, base) {
  const fields = parseFields(input, base);
  if (fields) return fields;
  const error = new TypeError("Invalid URL");
  define(error, "code", "ERR_INVALID_URL", true);
  define(error, "input", input, true);
  if (base !== undefined) define(error, "base", base, true);
  throw error;
}

/**
 * For the callers that must not throw, a URL over a bound is no URL.
 * @param {string} input
 * @param {string} [base]
 */
function tryParse(input, base) {
  try {
    return parseFields(input, base);
  } catch (error) {
    if (Object.getPrototypeOf(error) !== TypeError.prototype) throw error;
    return undefined;
  }
}

/** @param {Fields} fields */
const hostOf = (fields) => (fields[4] ? `${fields[3]}:${fields[4]}` : fields[3]);

/** @param {Fields} fields */
function originOf(fields) {
  const inner = fields[0] === "blob" ? tryParse(fields[5]) : undefined;
  const source = inner?.[0] === "http" || inner?.[0] === "https" ? inner : fields;
  return array.includes(["http", "https", "ws", "wss", "ftp"], source[0]) ? `${source[0]}://${hostOf(source)}` : "null";
}

class URL {
  /** @type {Fields} its query is stale while #params has changes: #current() brings it up to date */
  #fields;
  /** @type {InstanceType<typeof URLSearchParams> | undefined} */
  #params;

  /**
   * @param {unknown} url
   * @param {any} base
   */
  constructor(url, base = undefined) {
    requireArguments(arguments.length, 1, "URL");
    this.#fields = url === internal ? base : mustParse(`${url}`, toBase(base));
  }

  /**
   * @param {unknown} url
   * @param {unknown} base
   */
  static parse(url, base = undefined) {
    requireArguments(arguments.length, 1, "URL.parse");
    const fields = tryParse(`${url}`, toBase(base));
    return fields ? new URL(internal, fields) : null;
  }

  /**
   * @param {unknown} url
   * @param {unknown} base
   */
  static canParse(url, base = undefined) {
    requireArguments(arguments.length, 1, "URL.canParse");
    return tryParse(`${url}`, toBase(base)) !== undefined;
  }

  get href() {
    return hrefOf(this.#current());
  }

  set href(value) {
    void this.#fields;
    this.#fields = mustParse(`${value}`);
    if (this.#params) setQuery(this.#params, this.#fields[6]);
  }

  get origin() {
    return originOf(this.#fields);
  }

  get protocol() {
    return `${this.#fields[0]}:`;
  }

  set protocol(value) {
    this.#set("protocol", value);
  }

  get username() {
    return this.#fields[1];
  }

  set username(value) {
    this.#set("username", value);
  }

  get password() {
    return this.#fields[2];
  }

  set password(value) {
    this.#set("password", value);
  }

  get host() {
    return hostOf(this.#fields);
  }

  set host(value) {
    this.#set("host", value);
  }

  get hostname() {
    return this.#fields[3];
  }

  set hostname(value) {
    this.#set("hostname", value);
  }

  get port() {
    return this.#fields[4];
  }

  set port(value) {
    this.#set("port", value);
  }

  get pathname() {
    return this.#fields[5];
  }

  set pathname(value) {
    this.#set("pathname", value);
  }

  get search() {
    const query = this.#current()[6];
    return query === "?" ? "" : query;
  }

  set search(value) {
    this.#set("search", value);
    if (this.#params) setQuery(this.#params, this.#fields[6]);
  }

  get searchParams() {
    return (this.#params ??= new URLSearchParams(this.#fields[6]));
  }

  get hash() {
    return this.#fields[7] === "#" ? "" : this.#fields[7];
  }

  set hash(value) {
    this.#set("hash", value);
  }

  toString() {
    return hrefOf(this.#current());
  }

  toJSON() {
    return hrefOf(this.#current());
  }

  #current() {
    const query = this.#params && takeQuery(this.#params);
    if (query !== undefined) this.#fields[6] = query;
    return this.#fields;
  }

  /**
   * @param {string} attribute
   * @param {unknown} value
   */
  #set(attribute, value) {
    const text = `${value}`;
    this.#fields = callForFields("\n", ["url.set", array.join(this.#current(), "\n"), attribute, text]);
  }

  static {
    const show = string.split("href origin protocol username password host hostname port pathname search searchParams hash", " ");
    defineInterface(this, { is: (value) => #fields in value, show });
  }
}

/**
 * Returns a URL's href, or undefined if it is none. One over a bound is a TypeError.
 * @param {string} input
 * @param {string} [base]
 */
function parse(input, base) {
  const fields = parseFields(input, base);
  return fields && hrefOf(fields);
}

module.exports = { URL, URLSearchParams, parse, isSearchParams, serializeSearchParams };
