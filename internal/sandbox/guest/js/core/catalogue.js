// The providers of a large catalogue. A program calls a few of thousands of tools, so a function is made only when it
// is asked for, and the whole list is read only if the program looks at the provider in any other way.

const { define, string, JSON, Object, Proxy, Reflect } = require("./intrinsics.js");
const { addTools, emptyProvider, isProtocol, toolFunction } = require("./providers.js");

/** Each of these must see the provider's own properties. */
const TRAPS = /** @type {const} */ (["has", "set", "ownKeys", "getOwnPropertyDescriptor", "defineProperty", "deleteProperty", "preventExtensions", "setPrototypeOf"]);

const plainObject = {};

/**
 * Returns the tool that a key is an alias of, or else the key. The pairs are sorted, and no string in them has a quote
 * or a bracket.
 * @param {string} text
 * @param {number} from where the first pair starts
 * @param {number} to where the last ends
 * @param {string} key
 */
function resolve(text, from, to, key) {
  while (from < to) {
    const start = string.lastIndexOf(text, "[", (from + to) >>> 1);
    const comma = string.indexOf(text, ",", start);
    const end = string.indexOf(text, "]", comma);
    const alias = string.slice(text, start + 2, comma - 1);
    if (alias === key) return JSON.parse(string.slice(text, comma + 1, end));
    if (alias < key) from = end + 2;
    else to = start - 1;
  }
  return key;
}

/**
 * @param {string} text
 * @param {string} name
 * @param {number} tools where the list of tools starts
 * @param {number} aliases where that of aliases does
 * @param {number} end
 */
function lazyProvider(text, name, tools, aliases, end) {
  const provider = emptyProvider(name);
  /** @type {Record<string, Function>} by each name that was asked for, and by its tool's own */
  const made = Object.create(null);
  /** @type {any} */
  const handler = Object.create(null);

  // With no traps left, the proxy is as the provider itself.
  function fill() {
    delete handler.get;
    for (let i = 0; i < TRAPS.length; i++) delete handler[TRAPS[i]];
    // A deletion has V8 keep the object as a table. Otherwise freezing it through the proxy takes quadratic time.
    define(provider, "first", 0);
    define(provider, "second", 0);
    delete provider.first;
    delete provider.second;
    addTools(provider, name, JSON.parse(string.slice(text, tools, aliases - 1)), JSON.parse(string.slice(text, aliases, end)), made);
  }

  handler.get = (/** @type {object} */ target, /** @type {string | symbol} */ key, /** @type {unknown} */ receiver) => {
    if (typeof key === "symbol" || isProtocol(key)) return Reflect.get(target, key, receiver);
    if (key in made) return made[key];
    if (key in plainObject) {
      fill(); // a tool may be called toString
      return Reflect.get(target, key, receiver);
    }
    const tool = resolve(text, aliases + 1, end - 1, key);
    made[tool] ??= toolFunction(name, tool);
    made[key] = made[tool];
    return made[key];
  };
  for (let i = 0; i < TRAPS.length; i++) {
    const forward = Reflect[TRAPS[i]];
    handler[TRAPS[i]] = (/** @type {unknown[]} */ ...args) => {
      fill();
      return Reflect.apply(forward, undefined, args);
    };
  }
  return new Proxy(provider, handler);
}

/**
 * @param {string} declarations whose last line says where each provider's lists are
 * @param {(name: string, provider: object) => void} install
 */
function declare(declarations, install) {
  const contents = JSON.parse(string.slice(declarations, string.lastIndexOf(declarations, "\n"), -"]]".length));
  for (let i = 0; i < contents.length; i++) {
    const entry = contents[i];
    install(entry[0], lazyProvider(declarations, entry[0], entry[1], entry[2], entry[3]));
  }
}

module.exports = { declare };
