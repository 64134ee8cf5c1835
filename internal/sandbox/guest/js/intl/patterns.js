// The layouts of dates and times in en-US. In a pattern, each of these letters stands for a component:
//
//   E weekday   G era   y year   M month   d day   B period of the day   a AM or PM
//   h hour   m minute   s second   S fraction of a second   z zone

const { array, string } = require("../core/intrinsics.js");

/** @typedef {Record<string, any>} Components each one's width, under its option's name */

/**
 * The layout of each set of a date's components. N in a key is a month by name. Sets that no one writes, for which
 * ICU gives such things as "2005 (day: 4)", are left out.
 * @type {Record<string, string | null>}
 */
const DATES = {
  __proto__: null,
  d: "d", M: "M", Md: "M/d", N: "M", Nd: "M d", y: "y", yM: "M/y", yMd: "M/d/y", yN: "M y", yNd: "M d, y",
  E: "E", Ed: "d E", EMd: "E, M/d", ENd: "E, M d", EyM: "M/y E", EyMd: "E, M/d/y", EyN: "M y E", EyNd: "E, M d, y",
  GMd: "M/d G", GNd: "M d G", Gy: "y G", GyM: "M/y G", GyMd: "M/d/y G", GyN: "M y G", GyNd: "M d, y G",
  GEMd: "E, M/d G", GENd: "E, M d G", GEyMd: "E, M/d/y G", GEyNd: "E, M d, y G",
};

/** @type {Record<string, string | null>} */
const TIMES = { __proto__: null, h: "h", hm: "h:m", hms: "h:m:s", hmsS: "h:m:s.S", m: "m", ms: "m:s", msS: "m:s.S", s: "s", S: "S" };

/** @param {unknown} width @param {string} letter */
const when = (width, letter) => (width === undefined ? "" : letter);

/** @param {string} width */
const isNumeric = (width) => width === "numeric" || width === "2-digit";

/**
 * Returns a time's pattern, or undefined if there is none here.
 * @param {Components} c
 * @param {boolean} twelve
 */
function timePattern(c, twelve) {
  if (c.minute && c.fractionalSecondDigits) c.second ??= "numeric";
  const key = when(c.hour, "h") + when(c.minute, "m") + when(c.second, "s") + when(c.fractionalSecondDigits, "S");
  if (key === "") return c.dayPeriod && c.timeZoneName ? undefined : when(c.dayPeriod, "B") + when(c.timeZoneName, "z");
  if (!TIMES[key] || (c.dayPeriod && !c.hour)) return undefined;

  if (c.hour && !twelve) c.hour = "2-digit";
  if (!twelve) c.dayPeriod = undefined;
  const width = c.minute && (c.hour || c.second) ? "2-digit" : "numeric";
  c.minute &&= width;
  c.second &&= width;
  return TIMES[key] + (c.hour && twelve ? (c.dayPeriod ? " B" : " a") : "") + when(c.timeZoneName, " z");
}

/**
 * Returns the pattern for some components, or undefined if there is none here. It changes their widths to those that
 * the pattern has.
 * @param {Components} c
 * @param {boolean} twelve whether the clock has twelve hours
 * @returns {string | undefined}
 */
function patternFor(c, twelve) {
  const key = when(c.era, "G") + when(c.weekday, "E") + when(c.year, "y") + when(c.month, isNumeric(c.month) ? "M" : "N") + when(c.day, "d");
  const date = key === "" ? "" : DATES[key];
  const time = timePattern(c, twelve);
  if (date == null || time === undefined) return undefined;
  if (date === "" || time === "") return date + time;
  if (key === "E" && c.hour && !c.timeZoneName && !c.fractionalSecondDigits && (twelve || c.minute)) return `E ${time}`;
  return `${date}${c.month === "long" ? " @ " : ", "}${time}`;
}

/**
 * Returns the components that a dateStyle and a timeStyle stand for.
 * @param {string | undefined} dateStyle
 * @param {string | undefined} timeStyle
 */
function componentsOf(dateStyle, timeStyle) {
  /** @type {Components} */
  const c = { __proto__: null };
  if (dateStyle) {
    if (dateStyle === "full") c.weekday = "long";
    c.year = dateStyle === "short" ? "2-digit" : "numeric";
    c.month = dateStyle === "short" ? "numeric" : dateStyle === "medium" ? "short" : "long";
    c.day = "numeric";
  }
  if (timeStyle) {
    c.hour = c.minute = "numeric";
    if (timeStyle !== "short") c.second = "numeric";
    if (timeStyle === "full" || timeStyle === "long") c.timeZoneName = timeStyle === "full" ? "long" : "short";
  }
  return c;
}

/** @type {Record<string, string | null>} */
const TYPES = {
  __proto__: null,
  E: "weekday", G: "era", y: "year", M: "month", d: "day", B: "dayPeriod", a: "dayPeriod",
  h: "hour", m: "minute", s: "second", S: "fractionalSecond", z: "timeZoneName",
};

/**
 * Splits a pattern into components, whose values are their letters, and literals. @ is the word "at".
 * @param {string} pattern
 */
function stepsOf(pattern) {
  /** @type {import("./options.js").Part[]} */
  const steps = [];
  let start = 0;
  for (let i = 0; i < pattern.length; i++) {
    const type = TYPES[pattern[i]];
    if (!type) continue;
    if (start < i) array.push(steps, { type: "literal", value: string.replace(string.slice(pattern, start, i), "@", "at") });
    array.push(steps, { type, value: pattern[i] });
    start = i + 1;
  }
  if (start < pattern.length) array.push(steps, { type: "literal", value: string.slice(pattern, start) });
  return steps;
}

module.exports = { patternFor, componentsOf, stepsOf, isNumeric };
