// Decimal numbers as strings of digits, and the options that round them.

const { BigInt, Math, RangeError, TypeError, array, string } = require("../core/intrinsics.js");
const { choice, within } = require("./options.js");

/**
 * The size of a number is 0.`digits` times ten to the `point`. The digits neither start nor end with 0, and zero has
 * none, with its point at 1.
 * @typedef {{ digits: string, point: number }} Decimal
 */
/** @typedef {ReturnType<typeof readDigits>} Rounding */

/** @param {string} digits @param {number} point @returns {Decimal} */
function trimmed(digits, point) {
  let start = 0;
  let end = digits.length;
  while (start < end && digits[start] === "0") start++;
  while (end > start && digits[end - 1] === "0") end--;
  return { digits: string.slice(digits, start, end), point: start === end ? 1 : point - start };
}

/** @param {string} text a decimal literal without a sign, and with any exponent after a small e */
function parse(text) {
  const e = string.indexOf(text, "e");
  const exponent = e < 0 ? 0 : +string.slice(text, e + 1);
  if (e >= 0) text = string.slice(text, 0, e);
  const dot = string.indexOf(text, ".");
  return dot < 0 ? trimmed(text, text.length + exponent) : trimmed(string.slice(text, 0, dot) + string.slice(text, dot + 1), dot + exponent);
}

const MODES = ["ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfExpand", "halfTrunc", "halfEven"];
const INCREMENTS = [1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 2500, 5000];

/**
 * Reads the options about digits. What does not apply is undefined.
 * @param {import("./options.js").Options} options
 * @param {string} service
 * @param {number} least the default of minimumFractionDigits
 * @param {number} most the default of maximumFractionDigits
 * @param {boolean} compact
 */
function readDigits(options, service, least, most, compact) {
  const minimumIntegerDigits = within(options.minimumIntegerDigits, "minimumIntegerDigits", 1, 21) ?? 1;
  let { minimumFractionDigits: minFraction, maximumFractionDigits: maxFraction } = options;
  let { minimumSignificantDigits: minSignificant, maximumSignificantDigits: maxSignificant } = options;
  const roundingIncrement = within(options.roundingIncrement, "roundingIncrement", 1, 5000) ?? 1;
  if (!array.includes(INCREMENTS, roundingIncrement)) throw new RangeError("roundingIncrement value is out of range.");
  const roundingMode = choice(options, service, "roundingMode", MODES) ?? "halfExpand";
  let roundingPriority = choice(options, service, "roundingPriority", ["auto", "morePrecision", "lessPrecision"]) ?? "auto";
  const trailingZeroDisplay = choice(options, service, "trailingZeroDisplay", ["auto", "stripIfInteger"]) ?? "auto";

  const hasSignificant = minSignificant !== undefined || maxSignificant !== undefined;
  const hasFraction = minFraction !== undefined || maxFraction !== undefined;
  if (hasSignificant || roundingPriority !== "auto") {
    minSignificant = within(minSignificant, "minimumSignificantDigits", 1, 21) ?? 1;
    maxSignificant = within(maxSignificant, "maximumSignificantDigits", minSignificant, 21) ?? 21;
  }
  if (roundingPriority === "auto" && hasSignificant) {
    minFraction = maxFraction = undefined;
  } else if (roundingPriority === "auto" && compact && !hasFraction) {
    minFraction = maxFraction = 0;
    minSignificant = 1;
    maxSignificant = 2;
    roundingPriority = "morePrecision";
  } else {
    minFraction = within(minFraction, "minimumFractionDigits", 0, 100);
    maxFraction = within(maxFraction, "maximumFractionDigits", 0, 100);
    minFraction ??= Math.min(least, maxFraction ?? least);
    maxFraction ??= Math.max(most, minFraction);
    if (minFraction > maxFraction) throw new RangeError("maximumFractionDigits value is out of range.");
  }
  if (roundingIncrement !== 1) {
    if (maxSignificant !== undefined) throw new TypeError("RoundingType is not fractionDigits");
    if (minFraction !== maxFraction) throw new RangeError("maximumFractionDigits value is out of range.");
  }
  // V8 rounds by the priority, but loses it from resolvedOptions when zeros are stripped.
  const reportedPriority = trailingZeroDisplay === "auto" ? roundingPriority : "auto";
  return {
    minimumIntegerDigits, minFraction, maxFraction, minSignificant, maxSignificant,
    roundingIncrement, roundingMode, roundingPriority, reportedPriority, trailingZeroDisplay,
  };
}

/**
 * Says whether a number that lies between two steps goes to the one further from zero.
 * @param {string} mode
 * @param {boolean} negative
 * @param {number} half below, at or above zero as the number is nearer to zero than the middle, on it, or past it
 * @param {boolean} odd whether the nearer step is odd
 */
function goesOut(mode, negative, half, odd) {
  if (half !== 0 && mode[0] === "h") return half > 0;
  switch (mode) {
    case "ceil": case "halfCeil": return !negative;
    case "floor": case "halfFloor": return negative;
    case "expand": case "halfExpand": return true;
    default: return mode === "halfEven" && odd;
  }
}

/**
 * @param {Decimal} value
 * @param {boolean} negative
 * @param {number} places how many digits stay after the point; fewer than none for tens or hundreds
 * @param {Rounding} rounding
 */
function roundAt(value, negative, places, { roundingIncrement, roundingMode }) {
  const { digits, point } = value;
  const keep = point + places;
  if (digits === "" || (keep >= digits.length && roundingIncrement === 1)) return value;
  const kept = keep > 0 ? string.padEnd(string.slice(digits, 0, keep), keep, "0") : "0";
  const rest = keep < 0 ? `0${digits}` : string.slice(digits, keep);
  // 10,000 is an even multiple of every increment, so the last four digits decide.
  const low = +string.slice(kept, -4);
  const over = low % roundingIncrement;
  if (over === 0 && rest === "") return value;
  const half = 2 * over + (rest === "" ? 0 : rest < "5" ? 0.5 : rest === "5" ? 1 : 1.5) - roundingIncrement;
  const step = (goesOut(roundingMode, negative, half, ((low - over) / roundingIncrement) % 2 === 1) ? roundingIncrement : 0) - over;
  const result = step === 0 ? kept : `${kept.length < 16 ? +kept + step : BigInt(kept) + BigInt(step)}`;
  return trimmed(result, result.length - places);
}

/**
 * Rounds a number, and gives the digits to show on each side of its point.
 * @param {Decimal} value
 * @param {boolean} negative
 * @param {Rounding} rounding
 */
function round(value, negative, rounding) {
  const { minFraction, maxFraction, minSignificant, maxSignificant, roundingPriority } = rounding;
  let significant = maxSignificant !== undefined;
  if (roundingPriority !== "auto") {
    const { point } = roundAt(value, negative, maxSignificant - value.point, rounding);
    significant = maxSignificant - point >= maxFraction === (roundingPriority === "morePrecision");
  }
  const { digits, point } = roundAt(value, negative, significant ? maxSignificant - value.point : maxFraction, rounding);
  const whole = point > 0 ? string.padEnd(string.slice(digits, 0, point), point, "0") : "0";
  let fraction = point >= 0 ? string.slice(digits, point) : string.repeat("0", -point) + digits;
  if (fraction !== "" || rounding.trailingZeroDisplay === "auto") {
    fraction = string.padEnd(fraction, significant ? minSignificant - point : minFraction, "0");
  }
  return { whole, fraction, digits, point, zero: digits === "" };
}

module.exports = { parse, readDigits, round };
