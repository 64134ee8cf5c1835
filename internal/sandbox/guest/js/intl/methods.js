// The toLocale methods of the builtins, and the others that V8 answers differently. Each takes its receiver and its arguments.

const { call } = require("native");
const { Error, Math, TypeError, array, bigInt, date, isNaN, number, regExp, string, typedArray } = require("../core/intrinsics.js");
const { joined, needsV8, tagsOf } = require("./options.js");

/** @typedef {(self: any, args: any[]) => string} Method */

/**
 * The state that each method made last without options, which a loop asks for again and again.
 * @type {Record<string, any>}
 */
const recent = { __proto__: null };

/**
 * @param {string} file
 * @param {string} method
 * @param {any[]} args
 * @param {string} [required]
 * @param {string} [defaults]
 */
function stateFor(file, method, args, required, defaults) {
  const locales = array.at(args, 0);
  const options = array.at(args, 1);
  if (options !== undefined || (locales !== undefined && locales !== "en-US")) {
    return require(file).create(locales, options, method, required, defaults);
  }
  return (recent[method] ??= require(file).create(locales, options, method, required, defaults));
}

/** @param {number | bigint} value @param {any[]} args @param {string} method */
const numeral = (value, args, method) => joined(require("./number.js").toParts(stateFor("./number.js", method, args), value));

/**
 * @param {string} name
 * @param {string} required
 * @param {string} defaults
 * @returns {Method}
 */
const dated = (name, required, defaults) => (self, args) => {
  const time = date.getTime(self);
  if (isNaN(time)) return "Invalid Date";
  return require("./date.js").format(stateFor("./date.js", `Date.prototype.${name}`, args, required, defaults), time);
};

/**
 * The arrays that are being listed. One that contains itself is "" the second time.
 * @type {unknown[]}
 */
const listing = [];

/** @param {any} list @param {number} length @param {any[]} args */
function listed(list, length, args) {
  if (array.includes(listing, list)) return "";
  const depth = array.push(listing, list) - 1;
  try {
    let text = "";
    for (let i = 0; i < length; i++) {
      const item = list[i];
      text += `${i > 0 ? "," : ""}${item == null ? "" : item.toLocaleString(array.at(args, 0), array.at(args, 1))}`;
    }
    return text;
  } finally {
    listing.length = depth;
  }
}

/** @param {unknown} self @param {string} method */
function present(self, method) {
  if (self == null) throw new TypeError(`${method} called on null or undefined`);
  return /** @type {any} */ (self);
}

/** @param {string} name @param {(text: string) => string} change @returns {Method} */
const cased = (name, change) => (self, args) => {
  const text = `${present(self, `String.prototype.${name}`)}`;
  const tag = array.at(tagsOf(array.at(args, 0)), 0) ?? "en";
  // These have rules of their own, and a code of three letters may stand for one of them.
  if (regExp.exec(/^(?:az|el|hy|lt|tr|[a-z]{3})(?:-|$)/i, tag)) throw needsV8(`The locale "${tag}"`);
  return change(text);
};

/** @param {string} text */
const withZone = (text) => (text === "Invalid Date" ? text : `${text} (Coordinated Universal Time)`);

/** @type {Record<string, Method>} */
module.exports = {
  ofNumber: (self, args) => numeral(number.valueOf(self), args, "Number.prototype.toLocaleString"),
  ofBigInt: (self, args) => numeral(bigInt.valueOf(self), args, "BigInt.prototype.toLocaleString"),
  ofArray: (self, args) => listed(self, Math.trunc(+present(self, "Array.prototype.toLocaleString").length), args),
  ofTypedArray: (self, args) => (typedArray.at(self, 0), listed(self, typedArray.length(self), args)), // `at` refuses a detached one
  ofDateAndTime: dated("toLocaleString", "any", "all"),
  ofDate: dated("toLocaleDateString", "date", "date"),
  ofTime: dated("toLocaleTimeString", "time", "time"),
  toLower: cased("toLocaleLowerCase", string.toLowerCase),
  toUpper: cased("toLocaleUpperCase", string.toUpperCase),
  dateToString: (self) => withZone(date.toString(self)),
  dateToTimeString: (self) => withZone(date.toTimeString(self)),
  lastMatch() {
    call("needsV8");
    throw new Error("RegExp.$1 and the like need the v8 engine: use what exec or match returns");
  },
};
