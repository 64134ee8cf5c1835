// How the console shows each kind of object that is not a plain one or an array, and the rarer parts of those.

const { kindOf, promiseState } = require("native");
const intrinsics = require("../core/intrinsics.js");
const {
  apply, isNaN, isView, Error, Math, Object, RegExp, Symbol, Uint8Array,
  array, arrayBuffer, dataView, date, fn, map, number, object, regExp, set, string, typedArray,
} = intrinsics;
const { peek, unwrap, nameOf } = require("./inspect.js");
const { newList, plural } = require("./layout.js");

/** @typedef {import("./inspect.js").Printing} Printer */
/** @typedef {import("./inspect.js").Shape} Shape */
/** @typedef {import("./inspect.js").Title} Title */
/** @typedef {(printer: Printer, value: any, title: Title, kind: string) => Shape} Shaper */

/** @type {(name: string, keys: PropertyKey[], contents?: Shape["contents"]) => Shape} */
const braced = (name, keys, contents) => ({ base: "", open: name === "" ? "{" : `${name} {`, close: "}", keys, contents, length: -1 });

/** @type {(base: string, keys: PropertyKey[]) => Shape} */
const based = (base, keys) => ({ base, open: "{", close: "}", keys, contents: undefined, length: -1 });

/** @type {(title: Title, kind: string) => string} */
const unlessPlain = (title, kind) => (nameOf(title, kind) === kind ? "" : `${nameOf(title, kind)} `);

/** @type {(title: Title) => string} */
const tagOf = ({ type, tag }) => (tag === "" || tag === type ? "" : ` [${tag}]`);

/**
 * Adds as many of a collection's items as may be shown, and says how many are left.
 * @param {Printer} printer
 * @param {string[]} entries
 * @param {number} size
 * @param {(i: number) => string} show
 */
function addItems(printer, entries, size, show) {
  let i = 0;
  for (; i < size && i < printer.options.maxArrayLength && printer.room >= 0; i++) entries[entries.length] = show(i);
  if (i < size) entries[entries.length] = `... ${plural(size - i, "more item")}`;
}

/** @type {Shaper} */
function collection(printer, value, title, kind) {
  const size = kind === "Map" ? map.size(value) : set.size(value);
  /** @type {Shape["contents"]} */
  const contents = (entries, level) => {
    const items = /** @type {any} */ (kind === "Map" ? map.entries(value) : set.values(value));
    addItems(printer, entries, size, () => {
      if (kind === "Set") return printer.nested(intrinsics.setIterator.next(items).value, level);
      const pair = intrinsics.mapIterator.next(items).value; // a custom method may have emptied the map
      return `${printer.nested(pair?.[0], level)} => ${printer.nested(pair?.[1], level)}`;
    });
  };
  return braced(nameOf(title, kind, `(${size})`), printer.keysOf(value), size === 0 ? undefined : contents);
}

/** @type {Shaper} */
const opaque = (printer, value, title, kind) =>
  braced(string.endsWith(kind, "Iterator") ? `[${kind}]` : nameOf(title, kind), printer.keysOf(value), (entries) => {
    entries[0] = "<items unknown>";
  });

/** @type {Shaper} */
function boxed(printer, value, title, kind) {
  const methods = /** @type {any} */ (intrinsics)[kind === "BigInt" ? "bigInt" : string.toLowerCase(kind)];
  const primitive = methods.valueOf(value);
  const type = title.type === kind ? "" : ` (${title.type ?? "null prototype"})`;
  return based(`[${kind}${type}: ${printer.primitive(primitive)}]${tagOf(title)}`, printer.keysOf(value, kind === "String" ? primitive.length : 0));
}

/**
 * @param {Uint8Array} bytes
 * @param {number} most
 */
function hexOf(bytes, most) {
  const length = typedArray.length(bytes);
  let text = "";
  for (let i = 0; i < length && i < most; i++) text += `${i > 0 ? " " : ""}${bytes[i] < 16 ? "0" : ""}${number.toString(bytes[i], 16)}`;
  return length > most ? `${text} ... ${plural(length - most, "more byte")}` : text;
}

/** @type {Shaper} */
function typed(printer, value, title) {
  const length = typedArray.length(value);
  const { showHidden } = printer.options;
  /** @type {Shape["contents"]} */
  const contents = (entries, level) => {
    addItems(printer, entries, length, (i) => printer.show(value[i], level));
    if (!showHidden) return;
    array.forEach(["BYTES_PER_ELEMENT", "length", "byteLength", "byteOffset"], (key) => {
      entries[entries.length] = `[${key}]: ${printer.nested(peek(value, key), level)}`;
    });
    entries[entries.length] = `[buffer]: ArrayBuffer { [byteLength]: ${arrayBuffer.byteLength(/** @type {ArrayBuffer} */ (typedArray.buffer(value)))} }`;
  };
  const name = nameOf(title, /** @type {any} */ (typedArray)[Symbol.toStringTag](value), `(${length})`);
  return { base: "", open: `${name} [`, close: "]", keys: printer.keysOf(value, length), contents: length > 0 || showHidden ? contents : undefined, length };
}

/** @type {Shaper} */
function callable(printer, value, title) {
  const { type } = title;
  const given = peek(value, "name");
  const name = typeof given === "string" ? given : "";
  if (regExp.exec(/^class(?=[\s{/])(?!\s*\()/, fn.toString(value)) !== null) {
    const parent = type === null ? "[null prototype]" : peek(unwrap(Object.getPrototypeOf(value)), "name");
    const heritage = typeof parent === "string" && parent !== "" ? ` extends ${parent}` : "";
    const own = (Object.hasOwn(value, "name") && name) || "(anonymous)";
    return based(`[class ${own}${type === "Function" || type === null ? "" : ` [${type}]`}${tagOf(title)}${heritage}]`, printer.keysOf(value));
  }
  const kind = array.includes(["AsyncFunction", "GeneratorFunction", "AsyncGeneratorFunction"], type) ? type : "Function";
  const base = `[${kind}${type === null ? " (null prototype)" : ""}${name === "" ? " (anonymous)" : `: ${name}`}]`;
  return based(`${base}${type === kind || type === null ? "" : ` ${type}`}${tagOf(title)}`, printer.keysOf(value));
}

/** @type {Shaper} */
const error = (printer, value, title) => {
  const { base, keys } = require("./errors.js").describe(printer, value, title);
  return based(base, keys);
};

/** @type {Record<string, Shaper>} */
const shapers = {
  Map: collection, Set: collection,
  WeakMap: opaque, WeakSet: opaque, "Map Iterator": opaque, "Set Iterator": opaque,
  Number: boxed, String: boxed, Boolean: boxed, Symbol: boxed, BigInt: boxed,
  Error: error,

  Arguments: (printer, value) => braced("[Arguments]", printer.keysOf(value)),

  Date: (printer, value, title) =>
    based(unlessPlain(title, "Date") + (isNaN(date.getTime(value)) ? "Invalid Date" : date.toISOString(value)), printer.keysOf(value)),

  RegExp(printer, value, title) {
    const flags = peek(title.type === null ? new RegExp(value) : value, "flags");
    return based(`${unlessPlain(title, "RegExp")}/${regExp.source(value)}/${typeof flags === "string" ? flags : ""}`, printer.keysOf(value));
  },

  Promise(printer, value, title) {
    const keys = printer.keysOf(value);
    return braced(nameOf(title, "Promise"), keys, (entries, level) => {
      const state = /** @type {[number, unknown]} */ (promiseState(value));
      entries[0] = state[0] === 0 ? "<pending>" : `${state[0] === 2 ? "<rejected> " : ""}${printer.nested(state[1], level)}`;
    });
  },

  ArrayBuffer: (printer, value, title) =>
    braced(nameOf(title, "ArrayBuffer"), printer.keysOf(value), (entries) => {
      const most = Math.min(printer.options.maxArrayLength, Math.max(printer.room, 0));
      entries[0] = arrayBuffer.detached(value) ? "(detached)" : `[Uint8Contents]: <${hexOf(new Uint8Array(value), most)}>`;
      entries[1] = `[byteLength]: ${arrayBuffer.byteLength(value)}`;
      printer.room -= entries[0].length;
    }),

  DataView: (printer, value, title) =>
    braced(nameOf(title, "DataView"), printer.keysOf(value), (entries, level) => {
      entries[0] = `[byteLength]: ${printer.nested(peek(value, "byteLength"), level)}`;
      entries[1] = `[byteOffset]: ${printer.nested(peek(value, "byteOffset"), level)}`;
      entries[2] = `[buffer]: ${printer.nested(dataView.buffer(value), level)}`;
    }),
};
Object.setPrototypeOf(shapers, null);

/**
 * @param {Printer} printer
 * @param {object} value
 * @param {Title} title
 * @returns {Shape}
 */
function shapeOf(printer, value, title) {
  const kind = kindOf(value) ?? "";
  if (kind in shapers) return shapers[kind](printer, value, title, kind);
  if (typeof value === "function") return callable(printer, value, title, kind);
  if (isView(value)) return typed(printer, value, title, kind);
  if (inheritsError(value)) return error(printer, value, title, kind);
  const name = nameOf(title, isNamespace(value) ? "Module" : "Object");
  return braced(name === "Object" ? "" : name, printer.keysOf(value));
}

/** @param {object} value */
function inheritsError(value) {
  try {
    return object.isPrototypeOf(Error.prototype, value);
  } catch {
    return false;
  }
}

/**
 * A module's bindings are getters here, which Node shows as values.
 * @param {object} value
 */
const isNamespace = (value) => Object.getPrototypeOf(value) === null && peek(value, Symbol.toStringTag) === "Module";

/**
 * @param {Printer} printer
 * @param {object} holder
 * @param {PropertyDescriptor} found
 * @param {number} level
 */
function accessor(printer, holder, { get, set: setter }, level) {
  const { getters } = printer.options;
  const label = get ? (setter ? "Getter/Setter" : "Getter") : "Setter";
  const binding = isNamespace(holder);
  printer.room -= 2;
  if (!get) return setter ? "[Setter]" : "undefined";
  if (!binding && getters !== true && getters !== (setter ? "set" : "get")) return `[${label}]`;
  printer.room += 2;
  let value;
  try {
    value = apply(get, holder, []);
  } catch (thrown) {
    return binding ? "<uninitialized>" : `[${label}: <Inspection threw (${printer.nested(thrown, level)})>]`;
  }
  const text = printer.nested(value, level);
  return binding ? text : kindOf(value) === undefined ? `[${label}: ${text}]` : `[${label}] ${text}`;
}

/**
 * Returns a function that finds where a hole in an array ends. To list the indices suits an array that is mostly
 * holes, and would fill the memory for a long one that is not, so samples decide between that and a walk.
 * @param {unknown[]} list
 */
function itemFinder(list) {
  const { length } = list;
  /** @type {string[] | undefined} */
  let indices;
  let passed = 0;
  /** @param {number} from */
  return (from) => {
    if (indices === undefined) {
      const step = Math.ceil((length - from) / 1000);
      let sample = from;
      while (sample < length && !Object.hasOwn(list, sample)) sample += step;
      if (step === 1) return sample;
      if (sample < length && sample - from < 2 ** 22) {
        while (!Object.hasOwn(list, from)) from++;
        return from;
      }
      indices = Object.keys(list);
    }
    while (passed < indices.length && +indices[passed] < from) passed++;
    return passed < indices.length && +indices[passed] < length ? +indices[passed] : length;
  };
}

/**
 * @param {string[]} entries
 * @param {number} from the first that may move
 * @param {unknown} order true, or a function that compares
 */
function sort(entries, from, order) {
  const moving = newList();
  for (let i = from; i < entries.length; i++) moving[i - from] = entries[i];
  array.sort(moving, typeof order === "function" ? /** @type {any} */ (order) : undefined);
  for (let i = from; i < entries.length; i++) entries[i] = moving[i - from];
}

/**
 * Puts an underscore between each three digits of a number, counting from its point.
 * @param {string} digits
 */
function separated(digits) {
  if (regExp.exec(/^-?[\d.]+$/, digits) === null) return digits;
  const point = string.includes(digits, ".") ? string.indexOf(digits, ".") : digits.length;
  let text = "";
  for (let i = 0; i < digits.length; i++) {
    const starts = i < point ? i > 0 && digits[i - 1] !== "-" && (point - i) % 3 === 0 : i > point + 1 && (i - point) % 3 === 1;
    text += starts ? `_${digits[i]}` : digits[i];
  }
  return text;
}

module.exports = { shapeOf, accessor, itemFinder, sort, separated, hexOf };
