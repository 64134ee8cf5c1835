// DateTimeFormat, for the Gregorian calendar in en-US and in the locales of layouts.js.

const { Date, Math, RangeError, TypeError, array, date, dateNow, string } = require("../core/intrinsics.js");
const { choice, joined, localeOf, needsV8, optionsOf, readFixed, readMatcher, within } = require("./options.js");
const { componentsOf, isNumeric, patternFor, stepsOf } = require("./patterns.js");
const { nameAt, offsetAt, two, zoneOf } = require("./zone.js");

/** @typedef {ReturnType<typeof create>} State */

const WORDS = ["narrow", "short", "long"];
const DIGITS = ["2-digit", "numeric"];
const MONTH_WIDTHS = ["2-digit", "numeric", "narrow", "short", "long"];
const ZONE_NAMES = ["short", "long", "shortOffset", "longOffset", "shortGeneric", "longGeneric"];
const STYLES = ["full", "long", "medium", "short"];
const COMPONENTS = ["weekday", "era", "year", "month", "day", "dayPeriod", "hour", "minute", "second", "fractionalSecondDigits", "timeZoneName"];

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December"];

/** The milliseconds in 400 years, after which the calendar repeats. */
const CYCLE = 146097 * 864e5;

/**
 * @param {unknown} locales
 * @param {unknown} given
 * @param {string} service
 * @param {"date" | "time" | "any"} required the components of which one must be given, or else the defaults are added
 * @param {"date" | "time" | "all"} defaults
 */
function create(locales, given, service, required, defaults) {
  const region = locales === undefined || locales === "en-US" ? undefined : require("./layouts.js").regionOf(locales);
  const locale = region?.tag ?? localeOf(locales);
  const options = optionsOf(given, service);
  readMatcher(options, service);
  readFixed(options, "calendar", "gregory");
  readFixed(options, "numberingSystem", "latn");
  const { hour12 } = options;
  const asked = choice(options, service, "hourCycle", ["h11", "h12", "h23", "h24"]);
  let cycle = hour12 === undefined ? (asked ?? region?.cycle ?? "h12") : hour12 ? "h12" : "h23";
  const twelve = cycle === "h11" || cycle === "h12";
  const zone = zoneOf(options.timeZone);

  /** @type {import("./patterns.js").Components} */
  let c = {
    weekday: choice(options, service, "weekday", WORDS),
    era: choice(options, service, "era", WORDS),
    year: choice(options, service, "year", DIGITS),
    month: choice(options, service, "month", MONTH_WIDTHS),
    day: choice(options, service, "day", DIGITS),
    dayPeriod: choice(options, service, "dayPeriod", WORDS),
    hour: choice(options, service, "hour", DIGITS),
    minute: choice(options, service, "minute", DIGITS),
    second: choice(options, service, "second", DIGITS),
    fractionalSecondDigits: within(options.fractionalSecondDigits, "fractionalSecondDigits", 1, 3),
    timeZoneName: choice(options, service, "timeZoneName", ZONE_NAMES),
  };
  choice(options, service, "formatMatcher", ["basic", "best fit"]);
  const dateStyle = choice(options, service, "dateStyle", STYLES);
  const timeStyle = choice(options, service, "timeStyle", STYLES);
  const present = () => array.filter(COMPONENTS, (name) => c[name] !== undefined);

  if (dateStyle || timeStyle) {
    if (present().length > 0) throw new TypeError("Invalid option : option");
    if (required === "date" && timeStyle) throw new TypeError("Invalid option : timeStyle");
    if (required === "time" && dateStyle) throw new TypeError("Invalid option : dateStyle");
    c = componentsOf(dateStyle, timeStyle);
  } else {
    const hasDate = c.weekday ?? c.year ?? c.month ?? c.day;
    const hasTime = c.dayPeriod ?? c.hour ?? c.minute ?? c.second ?? c.fractionalSecondDigits;
    if (!(required !== "time" && hasDate) && !(required !== "date" && hasTime)) {
      if (defaults !== "time") c.year = c.month = c.day = "numeric";
      if (defaults !== "date") c.hour = c.minute = c.second = "numeric";
      cycle = twelve ? "h12" : "h23"; // V8 heeds h11 and h24 only for an hour that was asked for
    }
  }
  if (string.endsWith(c.timeZoneName ?? "", "Generic")) throw needsV8(`The timeZoneName "${c.timeZoneName}"`);
  const pattern = region ? require("./layouts.js").patternFor(region, c, cycle, dateStyle, timeStyle) : patternFor(c, twelve);
  if (pattern === undefined && region) throw needsV8(`The locale "${locale}", beyond a date and a time in digits,`);
  if (pattern === undefined) throw needsV8(`A date with only ${array.join(present(), ", ")}`);

  const settings = {
    locale,
    calendar: "gregory",
    numberingSystem: "latn",
    timeZone: zone.name,
    hourCycle: c.hour && cycle,
    hour12: c.hour && twelve,
    ...(dateStyle || timeStyle ? { dateStyle, timeStyle } : c),
  };
  return { settings, components: c, cycle, zone, steps: stepsOf(pattern), periods: region?.periods ?? ["AM", "PM"] };
}

/** @param {any} value */
function timeOf(value) {
  const time = value === undefined ? dateNow() : +value;
  if (!(Math.abs(time) <= 8.64e15)) throw new RangeError("Invalid time value");
  return Math.trunc(time);
}

/** @param {number} number @param {string} width */
const digits = (number, width) => (width === "2-digit" ? two(number % 100) : `${number}`);

/** @param {string} name @param {string} width */
const word = (name, width) => (width === "long" ? name : string.slice(name, 0, width === "short" ? 3 : 1));

/** @param {Date} local @param {import("./patterns.js").Components} c */
function periodOf(local, c) {
  const hour = date.getUTCHours(local);
  if (hour === 12 && !(c.minute && date.getUTCMinutes(local)) && !(c.second && date.getUTCSeconds(local))) {
    return c.dayPeriod === "narrow" ? "n" : "noon";
  }
  return hour < 12 ? "in the morning" : hour < 18 ? "in the afternoon" : hour < 21 ? "in the evening" : "at night";
}

/** @param {State} state @param {number} time */
function toParts({ components: c, cycle, zone, steps, periods }, time) {
  const offset = offsetAt(zone, time);
  // At either end of time, the local time may be past what a Date holds.
  const cycles = Math.trunc(time / CYCLE);
  const local = new Date(time - cycles * CYCLE + offset * 1000);
  const year = date.getUTCFullYear(local) + cycles * 400;
  const hour = date.getUTCHours(local);

  /** @param {string} letter */
  function valueOf(letter) {
    switch (letter) {
      case "E": return word(WEEKDAYS[date.getUTCDay(local)], c.weekday);
      case "G": return c.era === "short" ? (year > 0 ? "AD" : "BC") : word(year > 0 ? "Anno Domini" : "Before Christ", c.era);
      case "y": return digits(year > 0 ? year : 1 - year, c.year);
      case "M": return isNumeric(c.month) ? digits(date.getUTCMonth(local) + 1, c.month) : word(MONTHS[date.getUTCMonth(local)], c.month);
      case "d": return digits(date.getUTCDate(local), c.day);
      case "B": return periodOf(local, c);
      case "a": return periods[hour < 12 ? 0 : 1];
      case "h": return digits(cycle === "h12" ? hour % 12 || 12 : cycle === "h11" ? hour % 12 : cycle === "h24" ? hour || 24 : hour, c.hour);
      case "m": return digits(date.getUTCMinutes(local), c.minute);
      case "s": return digits(date.getUTCSeconds(local), c.second);
      case "S": return string.slice(`${1000 + date.getUTCMilliseconds(local)}`, 1, 1 + c.fractionalSecondDigits);
      default: return nameAt(zone, time, offset, c.timeZoneName);
    }
  }

  /** @type {import("./options.js").Part[]} */
  const parts = [];
  for (let i = 0; i < steps.length; i++) {
    const { type, value } = steps[i];
    array.push(parts, { type, value: type === "literal" ? value : valueOf(value) });
  }
  return parts;
}

/** @param {State} state @param {number} time */
const format = (state, time) => joined(toParts(state, time));

module.exports = { create, timeOf, toParts, format };
