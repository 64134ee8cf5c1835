// URLPattern, from the URL Pattern standard. Go turns a pattern into regular expressions, which are matched here.

const { define, RegExp, TypeError, array, regExp, string } = require("../core/intrinsics.js");
const { defineInterface, isObject, toDictionary } = require("../webidl/idl.js");
const { callForFields, parseFields } = require("./record.js");

const COMPONENTS = ["protocol", "username", "password", "hostname", "port", "pathname", "search", "hash"];
const PATHNAME = 5;
const SEPARATOR = "\u0080";

/** @typedef {Record<string, string | undefined>} Init a URLPatternInit that inherits nothing */

/** The members of a URLPatternInit, in the order in which they are read. */
const MEMBERS = ["baseURL", "hash", "hostname", "password", "pathname", "port", "protocol", "search", "username"];

/**
 * @param {unknown} value
 * @returns {string | Init}
 */
function toInput(value) {
  if (value !== undefined && value !== null && !isObject(value)) return string.toWellFormed(`${value}`);
  /** @type {any} */
  const init = { __proto__: null };
  for (let i = 0; value && i < MEMBERS.length; i++) {
    const member = value[MEMBERS[i]];
    if (member !== undefined) init[MEMBERS[i]] = string.toWellFormed(`${member}`);
  }
  return init;
}

/**
 * @param {string} helper
 * @param {Init} init
 * @param {string} [whole]
 * @param {boolean} [answer]
 * @returns {string[]}
 */
const callWith = (helper, init, whole, answer) =>
  callForFields(SEPARATOR, [helper, init.baseURL, init.protocol, init.username, init.password, init.hostname, init.port, init.pathname, init.search, init.hash, whole, answer]);

/**
 * @param {string} source
 * @param {number} component
 * @param {boolean} ignoreCase
 */
function toRegExp(source, component, ignoreCase) {
  try {
    return new RegExp(source, ignoreCase && component >= PATHNAME ? "vi" : "v");
  } catch (error) {
    throw new TypeError(`Invalid ${COMPONENTS[component]} pattern: ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * @param {string | Init} input
 * @param {string | undefined} base
 */
function requireNoSecondBase(input, base) {
  if (typeof input !== "string" && base !== undefined) throw new TypeError("A base URL goes with a string; give an object its own baseURL");
}

/**
 * @param {string | Init} input
 * @param {string | undefined} baseURL
 */
function compile(input, baseURL) {
  requireNoSecondBase(input, baseURL);
  const whole = typeof input === "string" ? input : undefined;
  const init = typeof input === "string" ? /** @type {any} */ ({ __proto__: null, baseURL }) : input;
  const fields = callWith("url.pattern", init, whole);
  if (fields.length > 1) return fields;
  const protocol = toRegExp(fields[0], 0, false); // the rest depends on whether it can be a special scheme
  return callWith("url.pattern", init, whole, array.some(["http", "https", "ws", "wss", "ftp", "file"], (scheme) => regExp.exec(protocol, scheme)));
}

/**
 * Returns the text of each component, or undefined if the input is no URL.
 * @param {string | Init} input
 * @param {string | undefined} base
 * @returns {string[] | undefined}
 */
function componentsOf(input, base) {
  requireNoSecondBase(input, base);
  if (typeof input !== "string") return callWith("url.components", input);
  const fields = parseFields(input, base);
  if (fields?.[6]) fields[6] = string.slice(fields[6], 1);
  if (fields?.[7]) fields[7] = string.slice(fields[7], 1);
  return fields;
}

class URLPattern {
  /** For each component its pattern, its regular expression and its groups' names; then hasRegExpGroups. */
  #fields;
  /** @type {(RegExp | null)[]} null for a lone wildcard, which most components are */
  #regExps = [null, null, null, null, null, null, null, null];

  /**
   * @param {unknown} input
   * @param {unknown} second a base URL, or the options
   * @param {unknown} third
   */
  constructor(input = undefined, second = undefined, third = undefined) {
    const pattern = toInput(input);
    const hasBase = arguments.length > 2 || (second !== undefined && second !== null && !isObject(second));
    const base = hasBase ? `${second}` : undefined;
    const ignoreCase = !!toDictionary(hasBase ? third : second, "The options of URLPattern").ignoreCase;
    const fields = (this.#fields = compile(pattern, base));
    for (let i = 0; i < 8; i++) {
      if (fields[3 * i] !== "*") this.#regExps[i] = toRegExp(fields[3 * i + 1], i, ignoreCase);
    }
  }

  /**
   * @param {unknown} input
   * @param {unknown} baseURL
   */
  test(input = undefined, baseURL = undefined) {
    const regExps = this.#regExps;
    const texts = componentsOf(toInput(input), baseURL === undefined ? undefined : `${baseURL}`);
    return texts !== undefined && array.every(regExps, (expression, i) => expression === null || regExp.exec(expression, texts[i]));
  }

  /**
   * @param {unknown} input
   * @param {unknown} baseURL
   */
  exec(input = undefined, baseURL = undefined) {
    const regExps = this.#regExps;
    const given = toInput(input);
    const base = baseURL === undefined ? undefined : string.toWellFormed(`${baseURL}`);
    const texts = componentsOf(given, base);
    if (texts === undefined) return null;
    /** @type {(object | null)[]} */
    const found = [null, null, null, null, null, null, null, null];
    for (let i = 0; i < 8; i++) {
      const expression = regExps[i];
      const groups = expression === null ? { 0: texts[i] } : groupsOf(regExp.exec(expression, texts[i]), this.#fields[3 * i + 2]);
      if (groups === null) return null;
      found[i] = { groups, input: texts[i] };
    }
    const inputs = typeof given !== "string" ? [{ ...given }] : base === undefined ? [given] : [given, base];
    return { hash: found[7], hostname: found[3], inputs, password: found[2], pathname: found[5], port: found[4], protocol: found[0], search: found[6], username: found[1] };
  }

  get protocol() {
    return this.#fields[0];
  }

  get username() {
    return this.#fields[3];
  }

  get password() {
    return this.#fields[6];
  }

  get hostname() {
    return this.#fields[9];
  }

  get port() {
    return this.#fields[12];
  }

  get pathname() {
    return this.#fields[15];
  }

  get search() {
    return this.#fields[18];
  }

  get hash() {
    return this.#fields[21];
  }

  get hasRegExpGroups() {
    return this.#fields[24] !== "";
  }

  static {
    defineInterface(this, { is: (value) => #fields in value, show: COMPONENTS });
  }
}

/**
 * @param {RegExpExecArray | null} match
 * @param {string} names
 */
function groupsOf(match, names) {
  if (match === null) return null;
  const groups = {};
  const list = names === "" ? [] : string.split(names, " ");
  for (let i = 0; i < list.length; i++) define(groups, list[i], match[i + 1], true);
  return groups;
}

module.exports = { URLPattern };
