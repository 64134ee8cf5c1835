// The Intl object of QuickJS. What it formats is what V8 would; all else throws and names V8.

const { Object, Symbol, array, define } = require("../core/intrinsics.js");
const { englishOf, joined, needsV8, tagsOf } = require("./options.js");
const { fixed, resolved, service } = require("./service.js");

const numbers = () => require("./number.js");
const dates = () => require("./date.js");
const collation = () => require("./collate.js");
const words = () => require("./words.js");

/** @param {string} what */
const refused = (what) => (/** @type {unknown} */ _state, /** @type {unknown} */ _from, /** @type {unknown} */ _to) => {
  throw needsV8(`Intl.${what}`);
};

/** @param {any} state */
const resolvedOptions = (state) => resolved(state.settings);

const Intl = fixed({}, Symbol.toStringTag, "Intl");

const members = {
  getCanonicalLocales(/** @type {unknown} */ locales) {
    const tags = array.map(tagsOf(locales), (tag) => englishOf(tag) ?? refused("getCanonicalLocales")(0, 0, 0));
    return array.filter(tags, (tag, i) => array.indexOf(tags, tag) === i);
  },
  supportedValuesOf(/** @type {unknown} */ _key) {
    throw needsV8("Intl.supportedValuesOf");
  },

  Locale: require("./locale.js").Locale,

  DateTimeFormat: service("DateTimeFormat", true, (locales, options, name) => dates().create(locales, options, name, "any", "date"), {
    resolvedOptions,
    formatToParts: (state, value) => dates().toParts(state, dates().timeOf(value)),
    "get format": (state, value) => dates().format(state, dates().timeOf(value)),
    formatRange: refused("DateTimeFormat.prototype.formatRange"),
    formatRangeToParts: refused("DateTimeFormat.prototype.formatRangeToParts"),
  }),

  NumberFormat: service("NumberFormat", true, (locales, options, name) => numbers().create(locales, options, name), {
    resolvedOptions,
    formatToParts: (state, value) => numbers().toParts(state, value),
    "get format": (state, value) => joined(numbers().toParts(state, value)),
    formatRange: refused("NumberFormat.prototype.formatRange"),
    formatRangeToParts: refused("NumberFormat.prototype.formatRangeToParts"),
  }),

  Collator: service("Collator", true, (locales, options, name) => collation().create(locales, options, name), {
    resolvedOptions,
    "get compare": (state, a, b) => state.compare(`${a}`, `${b}`, state.flags),
  }),

  PluralRules: service("PluralRules", false, (locales, options, name) => words().createPlurals(locales, options, name), {
    resolvedOptions: (state) => resolved({ ...state.settings, pluralCategories: array.slice(state.settings.pluralCategories) }),
    select: (state, value) => words().select(state, +value),
    selectRange: refused("PluralRules.prototype.selectRange"),
  }),

  RelativeTimeFormat: service("RelativeTimeFormat", false, (locales, options, name) => words().createRelative(locales, options, name), {
    resolvedOptions,
    format: (state, value, unit) => joined(words().relativeParts(state, +value, `${unit}`, "format")),
    formatToParts: (state, value, unit) => words().relativeParts(state, +value, `${unit}`, "formatToParts"),
  }),

  ListFormat: service("ListFormat", false, (locales, options, name) => words().createList(locales, options, name), {
    resolvedOptions,
    format: (state, list) => joined(words().listParts(state, list)),
    formatToParts: (state, list) => words().listParts(state, list),
  }),
};

array.forEach(Object.entries(members), (entry) => define(Intl, entry[0], entry[1]));
array.forEach(["DisplayNames", "Segmenter", "DurationFormat"], (name) => {
  function missing() {
    throw needsV8(`Intl.${name}`);
  }
  define(missing, "supportedLocalesOf", missing);
  define(Intl, name, fixed(missing, "name", name));
});

module.exports = { Intl };
