// Shows any value as Node's util.inspect does, without colours. Plain objects and arrays are here, and the rest is in
// kinds.js. A property's getter and a proxy's traps are not run.
//
// The work is bounded by the output: once a text is longer than its room, nothing more is looked at.

const { kindOf, proxyTarget } = require("native");
const { apply, isView, symbolFor, Map, Math, Object, Reflect, String, Symbol, array, map, object, regExp, string } =
  require("../core/intrinsics.js");
const { newList, plural, clip, indent, escape, quote, enclose } = require("./layout.js");

const { getOwnPropertyDescriptor, getPrototypeOf, hasOwn, prototype: ObjectPrototype } = Object;
const { toStringTag } = Symbol;

const CUSTOM = symbolFor("nodejs.util.inspect.custom");
const IDENTIFIER = /^[a-zA-Z_][a-zA-Z_0-9]*$/;

/** The room of a caller that names none. */
const DEFAULT_ROOM = 1 << 20;

/** No depth goes past this, so that the stack holds. */
const DEEPEST = 256;

/** To list an array's named properties is to list its indices too, so those of a longer one are left out. */
const LONGEST_LISTED = 10000;

const DEFAULTS = {
  showHidden: false, depth: 2, colors: false, customInspect: true, maxArrayLength: 100, maxStringLength: 10000,
  breakLength: 80, compact: 3, sorted: /** @type {any} */ (false), getters: /** @type {boolean | string} */ (false),
  numericSeparator: false,
};

/**
 * What is shown of one object.
 * @typedef {object} Shape
 * @property {string} base stands for the object itself, as a date's time does; alone, it needs no brackets
 * @property {string} open
 * @property {string} close
 * @property {PropertyKey[]} keys
 * @property {((entries: string[], level: number) => void) | undefined} contents adds what comes before the properties
 * @property {number} length of a list, whose items may share lines; else -1
 */

/**
 * What an object is called.
 * @typedef {object} Title
 * @property {string | null} type its constructor's name, or null if it inherits nothing
 * @property {string} tag its Symbol.toStringTag, if that says something more
 */

/**
 * Reads a property of an object that may throw.
 * @param {any} holder
 * @param {PropertyKey} key
 */
function peek(holder, key) {
  try {
    return holder[key];
  } catch {
    return undefined;
  }
}

/**
 * Returns what is behind any proxies, or null if one is revoked.
 * @param {any} value
 */
function unwrap(value) {
  while (kindOf(value) === "Proxy") value = proxyTarget(value);
  return value;
}

/**
 * @param {object} value
 * @param {number} [tries] how many nameless prototypes may yet be described
 * @returns {string | null}
 */
function typeOf(value, tries = 3) {
  const prototype = unwrap(getPrototypeOf(value));
  if (prototype === ObjectPrototype && !hasOwn(value, "constructor")) return "Object";
  // A proxy's target can lead back to an object that inherits from the proxy.
  for (let holder = prototype, steps = 0; holder !== null && steps < 1000; holder = unwrap(getPrototypeOf(holder)), steps++) {
    const found = getOwnPropertyDescriptor(holder, "constructor");
    const type = found !== undefined && hasOwn(found, "value") ? found.value : undefined;
    const name = typeof type === "function" ? peek(type, "name") : "";
    if (typeof name !== "string" || name === "") continue;
    if (peek(type, "prototype") === holder || object.isPrototypeOf(peek(type, "prototype") ?? type, holder)) return name;
  }
  if (prototype === null) return null;
  return `Object <${tries === 0 ? "Complex prototype" : (typeOf(prototype, tries - 1) ?? "[Object: null prototype] {}")}>`;
}

/**
 * @param {Title} title
 * @param {string} kind what to call an object that inherits nothing
 * @param {string} [size]
 */
function nameOf({ type, tag }, kind, size = "") {
  if (type === null) return `[${kind}${size}: null prototype]${tag === "" || tag === kind ? "" : ` [${tag}]`}`;
  return tag === "" || string.includes(type, tag) ? type + size : `${type}${size} [${tag}]`;
}

class Printer {
  /** The spaces before the current line. */
  margin = 0;
  /** The level of the object whose entries were last begun. */
  lastLevel = 0;
  /** @type {object[]} the objects that the current one is inside */
  path = newList();
  /** @type {Map<object, number> | undefined} the number of each object that contains itself */
  cycles;
  options;
  limit;
  /** What is left of the limit. Below zero, the text is sure to be cut. */
  room;

  /**
   * @param {typeof DEFAULTS} options
   * @param {number} limit
   */
  constructor(options, limit) {
    this.options = options;
    this.limit = this.room = limit;
  }

  /**
   * @param {any} value
   * @param {number} level how many objects it is inside
   * @returns {string}
   */
  show(value, level) {
    const { room } = this;
    const text = clip(kindOf(value) === undefined ? this.primitive(value) : this.#reference(value, level), room);
    this.room = room - text.length;
    return text;
  }

  /**
   * Shows a value that is inside brackets.
   * @param {unknown} value
   * @param {number} level
   */
  nested(value, level) {
    this.margin += 2;
    const text = this.show(value, level);
    this.margin -= 2;
    return text;
  }

  /**
   * @param {unknown} value
   * @returns {string}
   */
  primitive(value) {
    if (typeof value === "string") return this.#string(value);
    if (typeof value !== "number" && typeof value !== "bigint") return String(value);
    const digits = Object.is(value, -0) ? "-0" : `${value}`;
    return (this.options.numericSeparator ? require("./kinds.js").separated(digits) : digits) + (typeof value === "bigint" ? "n" : "");
  }

  /** @param {string} value */
  #string(value) {
    const { maxStringLength, breakLength } = this.options;
    const over = value.length - maxStringLength;
    const text = clip(over > 0 ? string.slice(value, 0, maxStringLength) : value, this.room);
    let lines = "";
    let from = 0;
    if (text.length > 16 && text.length > breakLength - this.margin - 4) {
      for (let end; lines.length <= this.room && (end = string.indexOf(text, "\n", from) + 1) > 0 && end < text.length; from = end) {
        lines += `${quote(string.slice(text, from, end))} +\n${string.repeat(" ", this.margin + 2)}`;
      }
    }
    return lines + quote(string.slice(text, from)) + (over > 0 ? `... ${plural(over, "more character")}` : "");
  }

  /**
   * @param {object} given
   * @param {number} level
   */
  #reference(given, level) {
    let value = /** @type {any} */ (given);
    let proxies = 0;
    for (; kindOf(value) === "Proxy"; proxies++) value = proxyTarget(value);
    if (value === null) return "<Revoked Proxy>";
    const custom = this.options.customInspect ? peek(value, CUSTOM) : undefined;
    if (typeof custom === "function" && peek(peek(value, "constructor"), "prototype") !== value) {
      const { options, room } = this;
      /** @type {(inner: unknown, settings?: object) => string} */
      const inspectInner = (inner, settings) => inspect(inner, settings, room);
      const depth = options.depth === Infinity ? null : options.depth - level;
      const shown = apply(custom, given, [depth, { ...options, stylize: (/** @type {string} */ text) => text }, inspectInner]);
      if (shown !== given) return typeof shown === "string" ? indent(shown, this.margin, room) : this.show(shown, level);
    }
    const text = array.includes(this.path, value) ? this.#cycle(value) : this.#object(value, level);
    return proxies === 0 ? text : string.repeat("Proxy(", proxies) + text + string.repeat(")", proxies);
  }

  /** @param {object} value */
  #cycle(value) {
    const cycles = (this.cycles ??= new Map());
    if (!map.has(cycles, value)) map.set(cycles, value, map.size(cycles) + 1);
    return `[Circular *${map.get(cycles, value)}]`;
  }

  /**
   * @param {any} value
   * @param {number} level
   */
  #object(value, level) {
    const { options, path } = this;
    const kind = kindOf(value);
    const type = typeOf(value);
    const tag = peek(value, toStringTag);
    const listed = tag !== undefined && (options.showHidden ? hasOwn(value, toStringTag) : object.propertyIsEnumerable(value, toStringTag));
    const title = { type, tag: typeof tag === "string" && !listed ? tag : "" };
    /** @type {Shape} */
    let shape;
    if (kind === "Array") {
      const { length } = value;
      const name = type === "Array" && title.tag === "" ? "" : `${nameOf(title, "Array", `(${length})`)} `;
      const contents = length === 0 ? undefined : (/** @type {string[]} */ entries) => this.#items(value, entries, level + 1);
      shape = { base: "", open: `${name}[`, close: "]", keys: this.keysOf(value, length), contents, length };
    } else if (kind === "Object" && type === "Object" && tag === undefined && typeof value === "object" && !isView(value)) {
      shape = { base: "", open: "{", close: "}", keys: this.keysOf(value), contents: undefined, length: -1 };
    } else {
      shape = require("./kinds.js").shapeOf(this, value, title);
    }
    const { keys, contents, open, close } = shape;
    if (keys.length === 0 && contents === undefined) return shape.base || open + close;
    if (level > options.depth || level > DEEPEST) {
      if (kind === "RegExp") return shape.base;
      return type === null ? nameOf(title, kind ?? "") : `[${nameOf(title, "")}]`;
    }

    path[path.length] = value;
    this.lastLevel = level;
    const entries = newList();
    contents?.(entries, level + 1);
    const items = entries.length;
    for (let i = 0; i < keys.length && this.room >= 0; i++) entries[entries.length] = this.#property(value, keys[i], level + 1);
    path.length--;

    if (options.sorted) require("./kinds.js").sort(entries, shape.length < 0 ? 0 : items, options.sorted);
    const cycle = this.cycles && map.get(this.cycles, value);
    const base = cycle === undefined ? shape.base : `<ref *${cycle}>${shape.base && " "}${shape.base}`;
    const alignRight = shape.length < 0 ? undefined : entries.length > 6 && startsWithNumbers(value, entries.length);
    return enclose(this, entries, base, open, close, this.lastLevel - level, alignRight);
  }

  /**
   * Returns the keys to show, but for the indices of a list.
   * @param {object} value
   * @param {number} [length] of a list
   * @returns {PropertyKey[]}
   */
  keysOf(value, length = 0) {
    const { showHidden } = this.options;
    const keys = newList();
    if (length > LONGEST_LISTED) return keys;
    const own = Reflect.ownKeys(value);
    let first = length === 0 ? 0 : own.length;
    while (first > 0 && !isIndex(own[first - 1])) first--;
    for (let i = first; i < own.length && keys.length <= this.room; i++) {
      if (showHidden || object.propertyIsEnumerable(value, own[i])) keys[keys.length] = own[i];
    }
    return keys;
  }

  /**
   * @param {unknown[]} list
   * @param {string[]} entries
   * @param {number} level
   */
  #items(list, entries, level) {
    const { length } = list;
    let i = 0;
    /** @type {((from: number) => number) | undefined} */
    let nextItem;
    while (i < length && entries.length < this.options.maxArrayLength && this.room >= 0) {
      const found = getOwnPropertyDescriptor(list, i);
      const next = found ? i + 1 : /** @type {number} */ ((nextItem ??= require("./kinds.js").itemFinder(list))(i));
      entries[entries.length] = found ? this.#described(list, found, level) : `<${plural(next - i, "empty item")}>`;
      i = next;
    }
    if (i < length) entries[entries.length] = `... ${plural(length - i, "more item")}`;
  }

  /**
   * @param {object} holder
   * @param {PropertyKey} key
   * @param {number} level
   */
  #property(holder, key, level) {
    const found = getOwnPropertyDescriptor(holder, key) ?? { value: undefined, enumerable: true }; // a custom method deleted it
    let name = clip(String(key), this.room);
    if (typeof key === "symbol") name = escape(name, "'");
    else if (key === "__proto__") name = "['__proto__']";
    else if (regExp.exec(IDENTIFIER, name) === null) name = quote(name);
    if (!found.enumerable && key !== "__proto__") name = `[${name}]`;
    this.room -= name.length + 2;
    return `${name}: ${this.#described(holder, found, level)}`;
  }

  /**
   * @param {object} holder
   * @param {PropertyDescriptor} found
   * @param {number} level
   * @returns {string}
   */
  #described(holder, found, level) {
    return hasOwn(found, "value") ? this.nested(found.value, level) : require("./kinds.js").accessor(this, holder, found, level);
  }
}

/** @param {PropertyKey} key */
const isIndex = (key) => typeof key === "string" && `${+key >>> 0}` === key && key !== "4294967295";

/**
 * @param {object} list
 * @param {number} count
 */
function startsWithNumbers(list, count) {
  for (let i = 0; i < count; i++) {
    const found = getOwnPropertyDescriptor(list, i);
    const type = found !== undefined && hasOwn(found, "value") ? typeof found.value : "";
    if (type !== "number" && type !== "bigint") return false;
  }
  return true;
}

/** @param {any} given */
function optionsOf(given) {
  const own = { __proto__: null, ...given };
  const options = /** @type {any} */ ({ ...DEFAULTS });
  array.forEach(Object.keys(DEFAULTS), (key) => {
    if (own[key] !== undefined) options[key] = own[key] === null && typeof options[key] === "number" ? Infinity : own[key];
  });
  options.colors = false;
  options.compact = options.compact === true ? Infinity : +options.compact;
  options.maxArrayLength = Math.max(options.maxArrayLength, 0);
  options.maxStringLength = Math.max(options.maxStringLength, 0);
  return options;
}

/**
 * Only what a custom inspect method throws is thrown on.
 * @param {unknown} value
 * @param {object} [options] as Node has them
 * @param {number} [room] a text that would be longer is cut, one character past this
 */
function inspect(value, options = undefined, room = DEFAULT_ROOM) {
  return new Printer(options === undefined ? DEFAULTS : optionsOf(options), room).show(value, 0);
}

/** @typedef {Printer} Printing */

module.exports = { inspect, peek, unwrap, nameOf };
