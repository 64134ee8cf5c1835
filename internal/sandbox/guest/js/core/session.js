// A session's top-level names, which are properties of the global object. Package source has turned each declaration
// into a call of one of these and an assignment.

const { global, apply, define, Object, ReferenceError, Reflect, TypeError, array, string } = require("./intrinsics.js");
const { evaluating } = require("./link.js");

/** @typedef {{ get: () => unknown, earlier: PropertyDescriptor | undefined }} Unset */

/** @type {Record<string, Unset>} the names whose declarations have begun and not finished */
const unset = Object.create(null);

/**
 * @param {object} holder
 * @param {string} name
 * @returns {PropertyDescriptor | undefined}
 */
function descriptorOf(holder, name) {
  const descriptor = Reflect.getOwnPropertyDescriptor(holder, name);
  return descriptor && Object.setPrototypeOf(descriptor, null);
}

/**
 * @param {string} name
 * @param {() => unknown} get
 * @param {(value: unknown) => void} set
 */
function defineAccessor(name, get, set) {
  Reflect.defineProperty(global, name, /** @type {{}} */ ({ __proto__: null, get, set, enumerable: true, configurable: true }));
}

/**
 * Outside strict mode, an assignment to a read-only property would be ignored without a word.
 * @param {string} name
 * @param {unknown} value
 */
function defineConstant(name, value) {
  const set = () => {
    throw new TypeError(`Assignment to constant variable '${name}'`);
  };
  defineAccessor(name, () => value, set);
}

/**
 * Makes the next assignment to a name its initialisation. Until then it means what it did, so that a run can say
 * `const rows = rows.filter(keep)`. To a module the name is not declared at all: lodash reads `globalThis._` while
 * `const _ = require("lodash")` loads it.
 * @param {string} name
 * @param {boolean} constant
 */
function declare(name, constant) {
  const earlier = descriptorOf(global, name);
  const get = () => {
    if (earlier === undefined && evaluating.modules > 0) return undefined;
    if (earlier === undefined) throw new ReferenceError(`Cannot access '${name}' before initialization`);
    return earlier.get === undefined ? earlier.value : apply(earlier.get, global, []);
  };
  unset[name] = { get, earlier };
  defineAccessor(name, get, (value) => {
    if (evaluating.modules > 0) return;
    delete unset[name];
    if (constant) defineConstant(name, value);
    else define(global, name, value, true);
  });
}

/**
 * @param {string} names with spaces between them
 * @param {(name: string) => void} each
 */
function forNames(names, each) {
  for (let start = 0; start < names.length; ) {
    const space = string.indexOf(names, " ", start);
    const end = space < 0 ? names.length : space;
    each(string.slice(names, start, end));
    start = end + 1;
  }
}

/** @type {Record<string, { provider: object, hidden: PropertyDescriptor | undefined }>} the latest run's, by name */
const providers = Object.create(null);

module.exports = {
  /**
   * Puts a provider in scope for one run.
   * @param {string} name
   * @param {object} provider
   */
  addProvider(name, provider) {
    providers[name] = { provider, hidden: descriptorOf(global, name) };
    define(global, name, provider);
  },

  /** Takes the last run's providers out of scope, unless it has given their names to something else. */
  removeProviders() {
    array.forEach(Object.keys(providers), (name) => {
      const { provider, hidden } = providers[name];
      delete providers[name];
      if (descriptorOf(global, name)?.value !== provider) return;
      if (hidden === undefined) Reflect.deleteProperty(global, name);
      else Reflect.defineProperty(global, name, hidden);
    });
  },

  /**
   * Starts a run. It undoes the declarations that an earlier run's throw cut short, and declares this one's imports.
   * @param {object} [imports]
   */
  begin(imports) {
    array.forEach(Object.keys(unset), (name) => {
      const { get, earlier } = unset[name];
      delete unset[name];
      if (descriptorOf(global, name)?.get !== get) return; // a provider or an input has taken the name since
      if (earlier === undefined) Reflect.deleteProperty(global, name);
      else Reflect.defineProperty(global, name, earlier);
    });
    if (imports === undefined) return;
    array.forEach(Object.keys(imports), (name) => Reflect.defineProperty(global, name, descriptorOf(imports, name) ?? {}));
  },

  let: (/** @type {string} */ names) => forNames(names, (name) => declare(name, false)),
  const: (/** @type {string} */ names) => forNames(names, (name) => declare(name, true)),
  var: (/** @type {string} */ names) => forNames(names, (name) => define(global, name, Object.hasOwn(global, name) ? global[name] : undefined, true)),

  /** Returns the value of a last expression. A function has none that could be returned, and is not to be called. */
  shown: (/** @type {unknown} */ value) => (typeof value === "function" ? undefined : value),
};
