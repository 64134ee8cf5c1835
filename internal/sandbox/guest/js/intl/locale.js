// Intl.Locale for QuickJS, in English. Libraries ask it how weeks are counted, and guess if it cannot say.

const { Reflect, Symbol, TypeError, array, define } = require("../core/intrinsics.js");
const { englishOf, needsV8, tagsOf } = require("./options.js");
const { fixed } = require("./service.js");

class Locale {
  /** @type {string} "en" or "en-US" */
  #tag;

  /** @param {unknown} tag @param {unknown} options */
  constructor(tag, options = undefined) {
    if (typeof tag !== "string" && (typeof tag !== "object" || tag === null)) throw new TypeError("First argument to Intl.Locale constructor can't be empty or missing");
    const given = tagsOf(`${tag}`)[0];
    const english = englishOf(given);
    if (english === undefined) throw needsV8(`The locale "${given}"`);
    if (options !== undefined) throw needsV8("Intl.Locale with options");
    this.#tag = english;
  }

  toString() { return this.#tag; }
  get baseName() { return this.#tag; }
  get language() { return "en"; }
  get region() { return this.#tag === "en" ? undefined : "US"; }
  get numeric() { return false; }

  minimize() { return new Locale("en"); }
  getWeekInfo() { return { firstDay: 7, weekend: [6, 7] }; }
  getTextInfo() { return { direction: "ltr" }; }
  getCalendars() { return ["gregory"]; }
  getHourCycles() { return ["h12"]; }
  getNumberingSystems() { return ["latn"]; }
}

array.forEach(["script", "calendar", "caseFirst", "collation", "firstDayOfWeek", "hourCycle", "numberingSystem"], (name) => {
  Reflect.defineProperty(Locale.prototype, name, /** @type {{}} */ ({ __proto__: null, get: () => undefined, configurable: true }));
});
array.forEach(["maximize", "getCollations", "getTimeZones"], (name) => {
  define(Locale.prototype, name, () => {
    throw needsV8(`Intl.Locale.prototype.${name}`);
  });
});
fixed(Locale.prototype, Symbol.toStringTag, "Intl.Locale");

module.exports = { Locale };
