// NumberFormat, for en-US.

const { call } = require("native");
const { BigInt, Math, RangeError, Symbol, TypeError, array, isFinite, regExp, string } = require("../core/intrinsics.js");
const { parse, readDigits, round } = require("./digits.js");
const { choice, isObject, localeOf, needsV8, optionsOf, readFixed, readMatcher } = require("./options.js");

/** @typedef {import("./options.js").Part} Part */
/** @typedef {ReturnType<typeof create>} State */

const SHORT = ["", "K", "M", "B", "T"];
const LONG = ["", "thousand", "million", "billion", "trillion"];

/** @param {string} table @param {string} key @returns {string[] | undefined} */
function rowOf(table, key) {
  const row = key.length > 64 ? undefined : call(table, key);
  return row && string.split(row, "\t");
}

/**
 * Returns what follows 1 and what follows other numbers, or undefined if there is no such unit.
 * @param {string} unit
 * @param {string} width
 */
function unitNames(unit, width) {
  const own = rowOf("intl.unit", `${unit} ${width}`);
  const halves = string.split(unit, "-per-");
  if (own || halves.length !== 2) return own;
  const top = rowOf("intl.unit", `${halves[0]} ${width}`);
  const bottom = rowOf("intl.unit", `${halves[1]} ${width}`);
  return top && bottom && [top[0] + bottom[2], top[1] + bottom[2]];
}

/** @param {any} value @param {string} service @param {boolean} compact @returns {string | false} */
function groupingOf(value, service, compact) {
  if (value === true) return "always";
  if (value !== undefined && !value) return false;
  const text = value === undefined ? "true" : `${value}`;
  if (text === "true" || text === "false") return compact ? "min2" : "auto";
  return /** @type {string} */ (choice({ useGrouping: text }, service, "useGrouping", ["min2", "auto", "always"]));
}

/** @param {unknown} value */
const textOf = (value) => (value === undefined ? undefined : `${value}`);

/** @param {unknown} locales @param {unknown} given @param {string} service */
function create(locales, given, service) {
  const locale = localeOf(locales);
  const options = optionsOf(given, service);
  readMatcher(options, service);
  readFixed(options, "numberingSystem", "latn");
  const style = choice(options, service, "style", ["decimal", "percent", "currency", "unit"]) ?? "decimal";
  const isMoney = style === "currency";

  const code = textOf(options.currency);
  if (code !== undefined && !regExp.exec(/^[a-z]{3}$/i, code)) throw new RangeError(`Invalid currency code : ${code}`);
  if (code === undefined && isMoney) throw new TypeError("Currency code is required with currency style.");
  const currency = string.toUpperCase(code ?? "");
  const currencyDisplay = choice(options, service, "currencyDisplay", ["code", "symbol", "narrowSymbol", "name"]) ?? "symbol";
  const currencySign = choice(options, service, "currencySign", ["standard", "accounting"]) ?? "standard";
  const unit = textOf(options.unit);
  if (unit !== undefined && !unitNames(unit, "short")) throw new RangeError(`Invalid unit argument for Intl.NumberFormat() '${unit}'`);
  if (unit === undefined && style === "unit") throw new TypeError("Invalid unit argument for Intl.NumberFormat() ''");
  const unitDisplay = choice(options, service, "unitDisplay", ["short", "narrow", "long"]) ?? "short";
  const notation = choice(options, service, "notation", ["standard", "scientific", "engineering", "compact"]) ?? "standard";
  const compact = notation === "compact";

  if (compact && style === "unit" && string.startsWith(unit ?? "", "percent-per-")) throw needsV8(`The unit "${unit}" in compact notation`);

  let symbol = "";
  let names = style === "unit" ? unitNames(/** @type {string} */ (unit), unitDisplay) : undefined;
  let least = 0;
  let most = style === "percent" ? 0 : 3;
  if (isMoney) {
    const spaced = `${currency}\xa0`;
    const row = rowOf("intl.currency", currency) ?? ["2", spaced, spaced, currency, currency];
    if (notation === "standard") least = most = +row[0];
    if (currencyDisplay === "name") names = [` ${row[3]}`, ` ${row[4]}`];
    else symbol = currencyDisplay === "code" ? spaced : row[currencyDisplay === "symbol" ? 1 : 2];
  }

  const rounding = readDigits(options, service, least, most, compact);
  const compactDisplay = choice(options, service, "compactDisplay", ["short", "long"]) ?? "short";
  const useGrouping = groupingOf(options.useGrouping, service, compact);
  const signDisplay = choice(options, service, "signDisplay", ["auto", "never", "always", "exceptZero", "negative"]) ?? "auto";
  const settings = {
    locale,
    numberingSystem: "latn",
    style,
    currency: isMoney ? currency : undefined,
    currencyDisplay: isMoney ? currencyDisplay : undefined,
    currencySign: !isMoney ? undefined : signDisplay === "never" ? "standard" : currencySign,
    unit: style === "unit" ? unit : undefined,
    unitDisplay: style === "unit" ? unitDisplay : undefined,
    minimumIntegerDigits: rounding.minimumIntegerDigits,
    minimumFractionDigits: rounding.minFraction,
    maximumFractionDigits: rounding.maxFraction,
    minimumSignificantDigits: rounding.minSignificant,
    maximumSignificantDigits: rounding.maxSignificant,
    useGrouping,
    notation,
    compactDisplay: compact ? compactDisplay : undefined,
    signDisplay,
    roundingIncrement: rounding.roundingIncrement,
    roundingMode: rounding.roundingMode,
    roundingPriority: rounding.reportedPriority,
    // V8 misreads its own settings for this one unit, though it formats by them.
    trailingZeroDisplay: style === "unit" && string.startsWith(unit ?? "", "week") ? "auto" : rounding.trailingZeroDisplay,
  };
  return { settings, rounding, symbol, names };
}

/** @param {any} value */
function primitiveOf(value) {
  if (!isObject(value)) return value;
  const exotic = /** @type {any} */ (value)[Symbol.toPrimitive];
  /** @type {unknown} */
  let result = exotic == null ? value.valueOf?.() ?? value : /** @type {any} */ (value)[Symbol.toPrimitive]("number");
  if (exotic == null && isObject(result)) result = value.toString();
  if (isObject(result)) throw new TypeError("Cannot convert object to primitive value");
  return result;
}

/**
 * Returns a value's sign and its size as text. A string keeps all of its digits.
 * @param {any} value
 */
function literalOf(value) {
  value = primitiveOf(value);
  if (typeof value === "bigint") return { negative: value < 0n, text: `${value < 0n ? -value : value}` };
  const number = +value;
  const negative = number < 0 || 1 / number < 0;
  if (typeof value === "string") {
    const text = string.toLowerCase(string.trim(value));
    const unsigned = regExp.exec(/^[+-]?([\d.]+)(e[+-]?\d+)?$/, text);
    if (unsigned && number === number && regExp.exec(/[1-9]/, unsigned[1])) {
      if (number === 0 || !isFinite(number)) throw needsV8("Formatting a string beyond the range of a number");
      return { negative, text: unsigned[1] + (unsigned[2] ?? "") };
    }
    if (!unsigned && number >= 2 ** 53 && isFinite(number)) return { negative, text: `${BigInt(text)}` };
  }
  return { negative, text: `${Math.abs(number)}` };
}

/**
 * The power of ten that a notation takes out of a number whose first digit is at that power.
 * @param {string} notation
 * @param {number} magnitude
 */
function exponentOf(notation, magnitude) {
  if (notation === "standard") return 0;
  if (notation === "scientific") return magnitude;
  const thousands = Math.floor(magnitude / 3);
  return 3 * (notation === "compact" ? Math.min(Math.max(thousands, 0), SHORT.length - 1) : thousands);
}

/** @param {State} state @param {string} text @param {boolean} negative */
function scale({ settings, rounding }, text, negative) {
  const decimal = parse(text);
  const { digits } = decimal;
  const point = decimal.point + (settings.style === "percent" && digits !== "" ? 2 : 0);
  let exponent = exponentOf(settings.notation, point - 1);
  let shown = round({ digits, point: point - exponent }, negative, rounding);
  if (!shown.zero && shown.point + exponent !== point && exponentOf(settings.notation, point) !== exponent) {
    const carried = shown.point + exponent; // rounding took it into the next power
    exponent = exponentOf(settings.notation, point);
    shown = round({ digits: shown.digits, point: carried - exponent }, negative, rounding);
  }
  return { shown, exponent };
}

/** @param {Part[]} parts @param {string} type @param {string} value */
const add = (parts, type, value) => array.push(parts, { type, value });

/** @param {Part[]} parts @param {State["settings"]} settings @param {NonNullable<ReturnType<typeof scale>>} scaled */
function addNumber(parts, settings, { shown, exponent }) {
  const whole = string.padStart(shown.whole, settings.minimumIntegerDigits, "0");
  const sparing = settings.useGrouping === "min2" || (settings.useGrouping === "auto" && settings.compactDisplay);
  const grouped = settings.useGrouping && whole.length > (sparing ? 4 : 3);
  let end = grouped ? whole.length % 3 || 3 : whole.length;
  add(parts, "integer", string.slice(whole, 0, end));
  for (; end < whole.length; end += 3) {
    add(parts, "group", ",");
    add(parts, "integer", string.slice(whole, end, end + 3));
  }
  if (shown.fraction !== "") {
    add(parts, "decimal", ".");
    add(parts, "fraction", shown.fraction);
  }
  if (settings.notation === "scientific" || settings.notation === "engineering") {
    add(parts, "exponentSeparator", "E");
    if (exponent < 0) add(parts, "exponentMinusSign", "-");
    add(parts, "exponentInteger", `${Math.abs(exponent)}`);
  } else if (exponent > 0) {
    const long = settings.compactDisplay === "long" && (settings.currencyDisplay ?? "name") === "name";
    if (long) add(parts, "literal", " ");
    add(parts, "compact", (long ? LONG : SHORT)[exponent / 3]);
  }
}

/** @param {State} state @param {unknown} value */
function toParts(state, value) {
  const { settings, symbol, names } = state;
  const { negative, text } = literalOf(value);
  const scaled = text === "NaN" || text === "Infinity" ? undefined : scale(state, text, negative);
  const zero = scaled ? scaled.shown.zero : text === "NaN";
  const { signDisplay } = settings;
  const unsigned = signDisplay === "never" || (zero && (signDisplay === "exceptZero" || signDisplay === "negative"));
  // ICU's patterns for thousands and more have no form for accounts.
  const bracketed = !unsigned && negative && symbol !== "" && settings.currencySign === "accounting" && !(settings.compactDisplay && scaled?.exponent);

  /** @type {Part[]} */
  const parts = [];
  if (bracketed) add(parts, "literal", "(");
  else if (!unsigned && negative) add(parts, "minusSign", "-");
  else if (!unsigned && (signDisplay === "always" || signDisplay === "exceptZero")) add(parts, "plusSign", "+");
  if (symbol !== "") {
    const bare = string.trimEnd(symbol);
    add(parts, "currency", bare);
    if (scaled && bare !== symbol) add(parts, "literal", "\xa0");
  }
  if (scaled) addNumber(parts, settings, scaled);
  else add(parts, zero ? "nan" : "infinity", zero ? "NaN" : "\u221e");
  if (bracketed) add(parts, "literal", ")");
  if (settings.style === "percent") add(parts, settings.compactDisplay ? "unit" : "percentSign", "%");
  if (names) {
    const name = names[scaled?.exponent === 0 && scaled.shown.whole === "1" && scaled.shown.fraction === "" ? 0 : 1];
    const bare = string.trimStart(name);
    if (bare !== name) add(parts, "literal", name[0]);
    add(parts, settings.style, bare);
  }
  return parts;
}

module.exports = { create, toParts };
