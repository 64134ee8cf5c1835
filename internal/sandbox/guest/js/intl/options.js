// What every service of Intl does with its locales and its options, and how it refuses what only V8 can do.

const { call } = require("native");
const { Error, Math, RangeError, Symbol, TypeError, array, regExp, string } = require("../core/intrinsics.js");

/** @typedef {Record<string, any>} Options */
/** @typedef {{ type: string, value: string, unit?: string }} Part */

/**
 * No RangeError, which a program may take to mean that its input is wrong.
 * @param {string} what
 */
function needsV8(what) {
  call("needsV8");
  return new Error(`${what} needs the v8 engine: quickjs has only the common parts of Intl, for en-US`);
}

const TAG =
  /^([a-z]{2,3}|[a-z]{5,8})(?:-[a-z]{4})?(?:-[a-z]{2}|-\d{3})?(?:-[a-z\d]{5,8}|-\d[a-z\d]{3})*(?:-[a-wyz\d](?:-[a-z\d]{2,8})+)*(?:-x(?:-[a-z\d]{1,8})+)?$/i;

/**
 * Checks each tag, and returns them all.
 * @param {any} locales
 * @returns {string[]}
 */
function tagsOf(locales) {
  if (locales === undefined) return [];
  if (locales === null) throw new TypeError("Cannot convert undefined or null to object");
  const isOne = typeof locales === "string" || (isObject(locales) && /** @type {any} */ (locales)[Symbol.toStringTag] === "Intl.Locale");
  /** @type {Options} */
  const list = isOne ? [locales] : isObject(locales) ? locales : [];
  /** @type {string[]} */
  const tags = [];
  for (let i = 0, length = Math.trunc(+list.length); i < length; i++) {
    if (!(i in list)) continue;
    const item = list[i];
    if (typeof item !== "string" && !isObject(item)) throw new TypeError("Language ID should be string or object.");
    const tag = `${item}`;
    if (!regExp.exec(TAG, tag)) throw new RangeError(`Invalid language tag: ${tag}`);
    array.push(tags, tag);
  }
  return tags;
}

/**
 * Returns "en" or "en-US" for a tag that is one of them, undefined for one that names no language, such as "default",
 * and refuses the rest.
 * @param {string} tag
 */
function englishOf(tag) {
  const lower = string.toLowerCase(tag);
  if (lower === "en") return lower;
  if (lower === "en-us") return "en-US";
  if (lower !== "und" && !regExp.exec(/^[a-z]{5,8}$/, lower)) throw needsV8(`The locale "${tag}"`);
  return undefined;
}

/** @param {unknown} locales */
function localeOf(locales) {
  if (locales === undefined || locales === "en-US") return "en-US";
  const tags = tagsOf(locales);
  for (let i = 0; i < tags.length; i++) {
    const locale = englishOf(tags[i]);
    if (locale) return locale;
  }
  return "en-US";
}

/** @param {unknown} value @returns {value is Options} */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/**
 * @param {unknown} options
 * @param {string} service such as "Intl.NumberFormat"
 * @returns {Options}
 */
function optionsOf(options, service) {
  if (options === null) throw new TypeError(`${service} called on null or undefined`);
  return isObject(options) ? options : { __proto__: null };
}

/**
 * Reads an option that is one of some strings.
 * @param {Options} options
 * @param {string} service
 * @param {string} name
 * @param {string[]} allowed
 * @returns {string | undefined}
 */
function choice(options, service, name, allowed) {
  const value = options[name];
  if (value === undefined) return undefined;
  const text = `${value}`;
  if (!array.includes(allowed, text)) throw new RangeError(`Value ${text} out of range for ${service} options property ${name}`);
  return text;
}

/** @param {Options} options @param {string} service */
const readMatcher = (options, service) => choice(options, service, "localeMatcher", ["lookup", "best fit"]);

/**
 * Checks an option that is a whole number.
 * @param {any} value
 * @param {string} name
 * @param {number} least
 * @param {number} most
 */
function within(value, name, least, most) {
  if (value === undefined) return undefined;
  const number = +value;
  if (!(number >= least && number <= most)) throw new RangeError(`${name} value is out of range.`);
  return Math.floor(number) + 0;
}

/**
 * Reads an option such as `calendar`, of which there is one value here.
 * @param {Options} options
 * @param {string} name
 * @param {string} only
 */
function readFixed(options, name, only) {
  const value = options[name];
  const text = value === undefined ? only : `${value}`;
  if (text === only) return;
  if (!regExp.exec(/^[a-z\d]{3,8}(?:-[a-z\d]{3,8})*$/i, text)) throw new RangeError(`Invalid ${name} : ${text}`);
  throw needsV8(`The ${name} "${text}"`);
}

/** @param {Part[]} parts */
function joined(parts) {
  let text = "";
  for (let i = 0; i < parts.length; i++) text += parts[i].value;
  return text;
}

module.exports = { needsV8, tagsOf, englishOf, localeOf, isObject, optionsOf, choice, readMatcher, within, readFixed, joined };
