// Collator and localeCompare. Go has the order of the characters.

const { call } = require("native");
const { TypeError, string } = require("../core/intrinsics.js");

// As in internal/sandbox/stdlib/intl/collate.go.
const ACCENTS = 1, CASE = 2, VARIANTS = 4, UPPER_FIRST = 8, LOWER_FIRST = 16, NUMERIC = 32, SKIP_PUNCTUATION = 64, DECOMPOSED = 128;
const NEEDS_DECOMPOSING = 2;

/**
 * @param {string} a
 * @param {string} b
 * @param {number} flags
 * @returns {number}
 */
function compare(a, b, flags) {
  if (a === b) return 0;
  let result = call("intl.compare", a, b, flags);
  if (result === NEEDS_DECOMPOSING) result = call("intl.compare", string.normalize(a, "NFD"), string.normalize(b, "NFD"), flags | DECOMPOSED);
  if (typeof result === "string") throw require("./options.js").needsV8(`Comparing text at the character ${result}`);
  return result;
}

/** @type {typeof import("./options.js") | undefined} */
let reading;

/** @param {unknown} locales @param {unknown} given @param {string} service */
function create(locales, given, service) {
  const { choice, localeOf, needsV8, optionsOf, readFixed, readMatcher } = (reading ??= require("./options.js"));
  const locale = localeOf(locales);
  const options = optionsOf(given, service);
  const usage = choice(options, service, "usage", ["sort", "search"]) ?? "sort";
  readMatcher(options, service);
  readFixed(options, "collation", "default");
  const numeric = !!options.numeric;
  const caseFirst = choice(options, service, "caseFirst", ["upper", "lower", "false"]) ?? "false";
  const sensitivity = choice(options, service, "sensitivity", ["base", "accent", "case", "variant"]) ?? "variant";
  const ignorePunctuation = !!options.ignorePunctuation;
  if (usage === "search") throw needsV8('The usage "search"');
  const levels = sensitivity === "variant" ? ACCENTS | VARIANTS : sensitivity === "accent" ? ACCENTS : sensitivity === "case" ? CASE : 0;
  const first = caseFirst === "upper" ? UPPER_FIRST : caseFirst === "lower" ? LOWER_FIRST : 0;
  return {
    settings: { locale, usage, sensitivity, ignorePunctuation, collation: "default", numeric, caseFirst },
    flags: levels | first | (numeric ? NUMERIC : 0) | (ignorePunctuation ? SKIP_PUNCTUATION : 0),
    compare,
  };
}

/** @param {unknown} self @param {unknown[]} args */
function localeCompare(self, args) {
  if (self == null) throw new TypeError("String.prototype.localeCompare called on null or undefined");
  const count = args.length;
  const a = `${self}`;
  const b = `${count > 0 ? args[0] : undefined}`;
  if (count < 2) return compare(a, b, ACCENTS | VARIANTS);
  return compare(a, b, create(args[1], count > 2 ? args[2] : undefined, "String.prototype.localeCompare").flags);
}

module.exports = { create, localeCompare };
