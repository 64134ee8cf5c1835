// The shape that Intl's constructors share.

const { Math, Object, Reflect, Symbol, TypeError, WeakMap, array, define, string, weakMap } = require("../core/intrinsics.js");
const { englishOf, optionsOf, readMatcher, tagsOf } = require("./options.js");

/**
 * Makes one of Intl's constructors. Each member is given the instance's state and then its arguments; one whose
 * name starts with "get " is a getter of a function bound to the instance.
 * @template State
 * @param {string} name
 * @param {boolean} callable whether it works without `new`
 * @param {(locales: unknown, options: unknown, service: string) => State} create
 * @param {Record<string, (state: State, a: any, b: any) => unknown>} members
 */
function service(name, callable, create, members) {
  /** @type {WeakMap<object, { state: State, bound: Function | undefined }>} */
  const instances = new WeakMap();
  const title = `Intl.${name}`;

  /** @this {any} */
  function constructor(locales = undefined, options = undefined) {
    if (!new.target && !callable) throw new TypeError(`Constructor ${title} requires 'new'`);
    const self = new.target ? this : Object.create(constructor.prototype);
    weakMap.set(instances, self, { state: create(locales, options, title), bound: undefined });
    return self;
  }

  array.forEach(Object.keys(members), (key) => {
    const member = members[key];
    const isGetter = string.startsWith(key, "get ");
    const property = isGetter ? string.slice(key, 4) : key;
    const { [key]: method } = {
      [key](/** @type {unknown} */ a, /** @type {unknown} */ b) {
        const instance = weakMap.get(instances, this);
        if (!instance) throw new TypeError(`Method ${title}.prototype.${property} called on incompatible receiver`);
        if (!isGetter) return member(instance.state, a, b);
        const { state } = instance;
        return (instance.bound ??= fixed((/** @type {unknown} */ x, /** @type {unknown} */ y) => member(state, x, y), "length", member.length - 1));
      },
    };
    fixed(method, "length", isGetter ? 0 : Math.max(member.length - 1, 0));
    if (!isGetter) define(constructor.prototype, key, method);
    else Reflect.defineProperty(constructor.prototype, property, /** @type {{}} */ ({ __proto__: null, get: method, configurable: true }));
  });

  const statics = {
    supportedLocalesOf(/** @type {unknown} */ locales, options = undefined) {
      const tags = tagsOf(locales);
      readMatcher(optionsOf(options, `${title}.supportedLocalesOf`), `${title}.supportedLocalesOf`);
      return array.filter(array.map(tags, englishOf), (tag, i, all) => tag && array.indexOf(all, tag) === i);
    },
  };
  define(constructor, "supportedLocalesOf", statics.supportedLocalesOf);
  fixed(constructor.prototype, Symbol.toStringTag, title);
  Reflect.defineProperty(constructor, "prototype", /** @type {{}} */ ({ __proto__: null, writable: false }));
  return fixed(constructor, "name", name);
}

/**
 * Gives an object a property that can be deleted but not assigned.
 * @template {object} T
 * @param {T} holder
 * @param {PropertyKey} key
 * @param {unknown} value
 */
function fixed(holder, key, value) {
  Reflect.defineProperty(holder, key, /** @type {{}} */ ({ __proto__: null, value, configurable: true }));
  return holder;
}

/**
 * Returns a plain copy without what is undefined, for resolvedOptions.
 * @param {Record<string, unknown>} settings
 */
function resolved(settings) {
  const copy = {};
  array.forEach(Object.keys(settings), (key) => settings[key] !== undefined && define(copy, key, settings[key], true));
  return copy;
}

module.exports = { service, fixed, resolved };
