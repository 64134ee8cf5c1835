// Dates and times in digits, for the few locales that programs use besides en-US: sv-SE and en-CA give a local ISO date.
// The patterns are those of patterns.js, but for a doubled letter, which means two digits.

const { call } = require("native");
const { array, string } = require("../core/intrinsics.js");
const { tagsOf } = require("./options.js");

/** @typedef {{ tag: string, cycle: string, glue: string, periods: string[] }} Region */
/** @typedef {import("./patterns.js").Components} Components */

const FIELDS = [["y", "year"], ["M", "month"], ["d", "day"], ["h", "hour"], ["m", "minute"], ["s", "second"]];

/**
 * Returns the first of some locales, if it is one of those here.
 * @param {unknown} locales
 * @returns {Region | undefined}
 */
function regionOf(locales) {
  const tag = array.at(tagsOf(locales), 0);
  const row = tag && call("intl.layout", string.toLowerCase(tag));
  if (!row) return undefined;
  const fields = string.split(row, "\t");
  return { tag: fields[0], cycle: fields[1], glue: fields[2], periods: array.slice(fields, 3) };
}

/** @param {(string | undefined)[]} widths */
const keyOf = (widths) => array.join(array.map(widths, (width) => width?.[0] ?? "-"), "");

/**
 * Returns a pattern, or undefined if there is none here. It changes the components' widths to those that the pattern has.
 * @param {Region} region
 * @param {Components} c
 * @param {string} cycle
 * @param {string | undefined} dateStyle
 * @param {string | undefined} timeStyle
 * @returns {string | undefined}
 */
function patternFor({ tag, glue }, c, cycle, dateStyle, timeStyle) {
  if (c.weekday ?? c.era ?? c.dayPeriod ?? c.fractionalSecondDigits ?? c.timeZoneName) return undefined;
  const dateKey = dateStyle ?? keyOf([c.year, c.month, c.day]);
  const timeKey = timeStyle ?? keyOf([c.hour, c.minute, c.second]);
  const date = dateKey === "---" ? "" : call("intl.layout", `${tag} ${dateKey}`);
  const time = timeKey === "---" ? "" : call("intl.layout", `${tag} ${cycle} ${timeKey}`);
  if (date === undefined || time === undefined) return undefined;

  let pattern = date && time ? date + glue + time : date + time;
  array.forEach(FIELDS, (field) => {
    const doubled = field[0] + field[0];
    c[field[1]] &&= string.includes(pattern, doubled) ? "2-digit" : "numeric";
    pattern = string.replace(pattern, doubled, field[0]);
  });
  return pattern;
}

module.exports = { regionOf, patternFor };
