// PluralRules, RelativeTimeFormat and ListFormat, for en-US.

const { Math, RangeError, String, TypeError, array, isFinite, string } = require("../core/intrinsics.js");
const { choice, englishOf, isObject, localeOf, needsV8, optionsOf, readFixed, readMatcher, tagsOf } = require("./options.js");

/** @typedef {import("./options.js").Part} Part */

const WIDTHS = ["long", "short", "narrow"];

/** @param {unknown} locales @param {unknown} given @param {string} service */
function createPlurals(locales, given, service) {
  // ICU has plural rules for languages, and none for regions.
  const locale = array.some(tagsOf(locales), englishOf) ? "en" : "en-US";
  const options = optionsOf(given, service);
  readMatcher(options, service);
  const type = choice(options, service, "type", ["cardinal", "ordinal"]) ?? "cardinal";
  const notation = choice(options, service, "notation", ["standard", "scientific", "engineering", "compact"]) ?? "standard";
  if (notation !== "standard") throw needsV8(`${service} with the notation "${notation}"`);
  const rounding = require("./digits.js").readDigits(options, service, 0, 3, false);
  const settings = {
    locale,
    type,
    notation,
    minimumIntegerDigits: rounding.minimumIntegerDigits,
    minimumFractionDigits: rounding.maxSignificant ? undefined : rounding.minFraction,
    maximumFractionDigits: rounding.maxSignificant ? undefined : rounding.maxFraction,
    minimumSignificantDigits: rounding.minSignificant,
    maximumSignificantDigits: rounding.maxSignificant,
    pluralCategories: type === "cardinal" ? ["one", "other"] : ["one", "two", "few", "other"],
    roundingIncrement: rounding.roundingIncrement,
    roundingMode: rounding.roundingMode,
    roundingPriority: rounding.reportedPriority,
    trailingZeroDisplay: rounding.trailingZeroDisplay,
  };
  return { settings, rounding };
}

/** @param {ReturnType<typeof createPlurals>} state @param {number} value */
function select({ settings, rounding }, value) {
  if (!isFinite(value)) return "other";
  const { parse, round } = require("./digits.js");
  const { whole, fraction } = round(parse(`${Math.abs(value)}`), value < 0, rounding);
  if (settings.type === "cardinal") return whole === "1" && fraction === "" ? "one" : "other";
  if (whole.length > 15) throw needsV8("The ordinal of so large a number");
  const last = +whole % 10;
  return +fraction > 0 || last < 1 || last > 3 || (+whole % 100) - last === 10 ? "other" : settings.pluralCategories[last - 1];
}

/** @param {unknown} locales @param {unknown} given @param {string} service */
function createRelative(locales, given, service) {
  const locale = localeOf(locales);
  const options = optionsOf(given, service);
  readMatcher(options, service);
  readFixed(options, "numberingSystem", "latn");
  const style = choice(options, service, "style", WIDTHS) ?? "long";
  const numeric = choice(options, service, "numeric", ["always", "auto"]) ?? "always";
  return { settings: { locale, style, numeric, numberingSystem: "latn" }, numbers: require("./number.js").create(locale, { __proto__: null, roundingMode: "halfEven" }, service) };
}

/**
 * Each unit's short name for one and for more, and its narrow name.
 * @type {Record<string, string[] | null>}
 */
const UNITS = {
  __proto__: null,
  second: ["sec.", "sec.", "s"], minute: ["min.", "min.", "m"], hour: ["hr.", "hr.", "h"], day: ["day", "days", "d"],
  week: ["wk.", "wk.", "w"], month: ["mo.", "mo.", "mo"], quarter: ["qtr.", "qtrs.", "q"], year: ["yr.", "yr.", "y"],
};

/**
 * Returns such words as "yesterday", or undefined if a number must be shown.
 * @param {number} value
 * @param {string} unit
 * @param {string} name
 */
function phraseFor(value, unit, name) {
  const step = Math.round(value);
  // ICU takes what is within half a hundredth for the whole number.
  if (Math.abs(step) > 1 || Math.trunc(value * 100 + (value < 0 ? -0.5 : 0.5)) !== step * 100) return undefined;
  if (unit === "day") return ["yesterday", "today", "tomorrow"][step + 1];
  if (unit === "second") return step === 0 ? "now" : undefined;
  if (unit === "minute" || unit === "hour") return step === 0 ? `this ${unit}` : undefined;
  return `${["last", "this", "next"][step + 1]} ${name}`;
}

/**
 * @param {ReturnType<typeof createRelative>} state
 * @param {number} value
 * @param {string} given
 * @param {string} method
 * @returns {Part[]}
 */
function relativeParts({ settings: { style, numeric }, numbers }, value, given, method) {
  if (!isFinite(value)) throw new RangeError(`Value need to be finite number for Intl.RelativeTimeFormat.prototype.${method}()`);
  const unit = string.endsWith(given, "s") ? string.slice(given, 0, -1) : given;
  const names = UNITS[unit];
  if (!names) throw new RangeError(`Invalid unit argument for Intl.RelativeTimeFormat.prototype.${method}() '${given}'`);
  const phrase = numeric === "auto" && phraseFor(value, unit, style === "long" ? unit : names[0]);
  if (phrase) return [{ type: "literal", value: phrase }];

  const parts = array.map(require("./number.js").toParts(numbers, Math.abs(value)), (part) => ({ ...part, unit }));
  const one = parts.length === 1 && /** @type {Part} */ (parts[0]).value === "1";
  const name = style === "narrow" ? names[2] : style === "short" ? ` ${names[one ? 0 : 1]}` : ` ${unit}${one ? "" : "s"}`;
  const past = value < 0 || 1 / value < 0;
  if (!past) array.unshift(parts, { type: "literal", value: "in " });
  array.push(parts, { type: "literal", value: past ? `${name} ago` : name });
  return /** @type {Part[]} */ (parts);
}

/** @param {unknown} locales @param {unknown} given @param {string} service */
function createList(locales, given, service) {
  const locale = localeOf(locales);
  if (given !== undefined && !isObject(given)) throw new TypeError("Incorrect options information provided");
  const options = optionsOf(given, service);
  readMatcher(options, service);
  const type = choice(options, service, "type", ["conjunction", "disjunction", "unit"]) ?? "conjunction";
  return { settings: { locale, type, style: choice(options, service, "style", WIDTHS) ?? "long" } };
}

/** @param {ReturnType<typeof createList>} state @param {Iterable<unknown> | undefined} list */
function listParts({ settings: { type, style } }, list = []) {
  /** @type {Part[]} */
  const parts = [];
  const comma = type === "unit" && style === "narrow" ? " " : ", ";
  for (const value of list) {
    if (typeof value !== "string") throw new TypeError(`Iterable yielded ${String(value)} which is not a string`);
    if (parts.length > 0) array.push(parts, { type: "literal", value: comma });
    array.push(parts, { type: "element", value });
  }
  const word = type === "disjunction" ? "or" : type === "unit" || style === "narrow" ? "" : style === "long" ? "and" : "&";
  if (word !== "" && parts.length > 1) parts[parts.length - 2].value = `${parts.length > 3 ? comma : " "}${word} `;
  // An empty element has no part, and the literals around it are one.
  return array.reduce(parts, (kept, /** @type {Part} */ part) => {
    const last = array.at(kept, -1);
    if (part.type === "literal" && last?.type === "literal") last.value += part.value;
    else if (part.value !== "") array.push(kept, part);
    return kept;
  }, /** @type {Part[]} */ ([]));
}

module.exports = { createPlurals, select, createRelative, relativeParts, createList, listParts };
