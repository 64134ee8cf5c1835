// Time zones: their offsets and their English names.

const { call } = require("native");
const { Math, RangeError, array, regExp, string } = require("../core/intrinsics.js");
const { needsV8 } = require("./options.js");

/**
 * `name` is what resolvedOptions shows. A zone has either an `id` that Go knows, or a fixed offset in `seconds`.
 * @typedef {{ name: string, id: string | undefined, seconds: number | undefined }} Zone
 */

/** @param {number} number */
const two = (number) => (number < 10 ? `0${number}` : `${number}`);

/** @param {unknown} option @returns {Zone} */
function zoneOf(option) {
  const text = option === undefined ? "UTC" : `${option}`;
  if (text === "UTC") return { name: text, id: text, seconds: 0 };
  const offset = regExp.exec(/^([+\u2212-])([01]\d|2[0-3])(?::?([0-5]\d))?$/, text);
  if (offset) {
    const minutes = offset[3] ?? "00";
    const seconds = (offset[1] === "+" ? 60 : -60) * (+offset[2] * 60 + +minutes);
    return { name: `${seconds < 0 ? "-" : "+"}${offset[2]}:${minutes}`, id: seconds === 0 ? "Etc/GMT+0" : undefined, seconds };
  }
  const row = regExp.exec(/^[!-~]{1,64}$/, text) && call("intl.zone", string.toLowerCase(text));
  if (!row) throw new RangeError(`Invalid time zone specified: ${text}`);
  const fields = string.split(row, "\t");
  return { name: fields[0], id: array.at(fields, -1), seconds: undefined };
}

/** @param {Zone} zone @param {number} time @returns {number} seconds east of UTC */
function offsetAt(zone, time) {
  const seconds = zone.seconds ?? call("intl.offset", zone.id, time);
  if (seconds === undefined) throw needsV8(`The time in ${zone.name} at that date`);
  return seconds;
}

/** @param {Zone} zone @param {number} time @param {number} offset @param {string} style */
function nameAt(zone, time, offset, style) {
  const long = string.startsWith(style, "long");
  if (zone.id !== undefined && (style === "long" || style === "short")) {
    const name = call("intl.zoneName", zone.id, time, long);
    if (name === undefined) throw needsV8(`The name of the time zone ${zone.name} at that date`);
    if (name !== "") return name;
  }
  const size = Math.abs(offset);
  const hours = Math.floor(size / 3600);
  const minutes = long || size % 3600 ? `:${two(Math.floor(size / 60) % 60)}` : "";
  return `GMT${offset < 0 ? "-" : "+"}${long ? two(hours) : hours}${minutes}${size % 60 ? `:${two(size % 60)}` : ""}`;
}

module.exports = { zoneOf, offsetAt, nameAt, two };
