// Which variable a module's export stands for, and the two ways to reach it: an imported name and a namespace.

const native = require("native");
const { Object, Reflect, Symbol, SyntaxError, TypeError, array, string } = require("./intrinsics.js");
const { append } = require("./link.js");

/** @typedef {import("./modules.js").Module} Module */
/** @typedef {import("./modules.js").Import} Import */

/** @typedef {{ get: () => unknown, mutable: boolean }} Binding */

/**
 * @typedef {object} Exports
 * @property {Record<string, Binding>} own
 * @property {Record<string, { from: Module, name: string }>} forwarded
 * @property {Module[]} stars the modules of `export *`
 * @property {Binding | undefined} whole the namespace
 */

/** What a CommonJS module exports is only known once it has run. */
const NOT_YET = { get: () => undefined, mutable: false };

/** Two `export *` give different variables under the name. */
const AMBIGUOUS = { get: () => undefined, mutable: false };

/** @returns {Exports} */
const newExports = () => ({ own: Object.create(null), forwarded: Object.create(null), stars: [], whole: undefined });

/**
 * Notes an ES module's exports. Their getters come later, when it is instantiated.
 * @param {Module} module
 */
function declareExports(module) {
  const { own, forwarded, stars } = module.exports;
  /** @type {Record<number, Binding>} */
  const variables = Object.create(null);
  array.forEach(module.plan.exports ?? [], ({ name, getter, mutable }) => {
    variables[getter] ??= { get: () => module.getters[getter](), mutable };
    own[name] = variables[getter];
  });
  array.forEach(module.imports, ({ exports, from }) => {
    array.forEach(exports ?? [], (pair) => {
      if (pair[0] === "*") append(stars, from);
      else forwarded[pair[0]] = { from, name: pair[1] };
    });
  });
}

/**
 * Notes what a module that is not an ES module has put in module.exports.
 * @param {Module} module
 */
function declareCommonExports(module) {
  const { own } = module.exports;
  const exports = module.common?.exports;
  array.forEach(native.kindOf(exports) === undefined ? [] : Object.keys(exports), (key) => {
    own[key] = { get: () => exports[key], mutable: false };
  });
  // A module that a compiler made from an ES module keeps its own default. For a package, Node's rule holds.
  const keepsDefault = !module.plan.package && "default" in own && exports.__esModule === true;
  if (!keepsDefault) own.default = { get: () => exports, mutable: false };
}

/**
 * @param {Module} module
 * @param {string} name "*" for the namespace
 * @param {Record<string, true>} [seen] the questions being asked further up, in a cycle of re-exports
 * @returns {Binding | undefined}
 */
function find(module, name, seen) {
  const { own, forwarded, stars } = module.exports;
  if (name === "*") return wholeOf(module);
  if (name in own) return own[name];
  if (module.common !== undefined) return module.state === "done" ? undefined : NOT_YET;

  const asked = seen ?? Object.create(null);
  const question = `${name.length} ${name} ${module.name}`;
  if (question in asked) return undefined;
  asked[question] = true;
  if (name in forwarded) return find(forwarded[name].from, forwarded[name].name, asked);
  if (name === "default") return undefined;

  let found;
  for (let i = 0; i < stars.length; i++) {
    const candidate = find(stars[i], name, asked);
    if (found === undefined || found === NOT_YET) found = candidate ?? found;
    else if (candidate !== undefined && candidate !== NOT_YET && candidate !== found) return AMBIGUOUS;
  }
  return found;
}

/**
 * Adds the names that a module may export to a table.
 * @param {Module} module
 * @param {Record<string, true>} names
 * @param {Record<string, true>} seen
 */
function collectNames(module, names, seen) {
  if (module.name in seen) return;
  seen[module.name] = true;
  const { own, forwarded, stars } = module.exports;
  for (const name in own) names[name] = true;
  for (const name in forwarded) names[name] = true;
  array.forEach(stars, (from) => collectNames(from, names, seen));
}

/** @param {Module} module */
function namesOf(module) {
  const names = Object.create(null);
  collectNames(module, names, Object.create(null));
  return array.sort(array.filter(Object.keys(names), (name) => (find(module, name) ?? AMBIGUOUS) !== AMBIGUOUS));
}

/**
 * @param {object} holder
 * @param {string} name
 * @param {() => unknown} get
 * @param {boolean} configurable
 */
function defineAccessor(holder, name, get, configurable) {
  const set = () => {
    throw new TypeError(`Cannot assign to "${name}", which is imported`);
  };
  Reflect.defineProperty(holder, name, /** @type {{}} */ ({ __proto__: null, get, set, enumerable: true, configurable }));
}

/** @param {Module} module */
function wholeOf(module) {
  /** @type {object | undefined} */
  let namespace;
  const get = () => {
    if (namespace !== undefined) return namespace;
    const made = Object.create(null);
    if (module.common === undefined || module.state === "done") namespace = made; // else it has no names yet
    return fillNamespace(made, module);
  };
  module.exports.whole ??= { get, mutable: false };
  return module.exports.whole;
}

/**
 * @param {object} namespace
 * @param {Module} module
 */
function fillNamespace(namespace, module) {
  array.forEach(namesOf(module), (name) => {
    const { get, mutable } = /** @type {Binding} */ (find(module, name));
    if (mutable || !module.settled) defineAccessor(namespace, name, get, false);
    else Reflect.defineProperty(namespace, name, /** @type {{}} */ ({ __proto__: null, value: valueOrUndefined(get), enumerable: true }));
  });
  Reflect.defineProperty(namespace, Symbol.toStringTag, /** @type {{}} */ ({ __proto__: null, value: "Module" }));
  return Object.preventExtensions(namespace);
}

/**
 * A CommonJS export may be a getter that throws, which in Node does not fail an import.
 * @param {() => unknown} get
 */
function valueOrUndefined(get) {
  try {
    return get();
  } catch {
    return undefined;
  }
}

/** @param {Module} module */
const namespaceOf = (module) => wholeOf(module).get();

/**
 * Lists a module's names. If they are many, those that start as a wrong one does come first.
 * @param {string} wrong
 * @param {string[]} names
 */
function listFor(wrong, names) {
  const MOST = 40;
  if (names.length <= MOST) return array.join(names, ", ") || "nothing";
  const start = string.toLowerCase(string.slice(wrong, 0, 3));
  const rank = (/** @type {string} */ name) => (string.startsWith(string.toLowerCase(name), start) ? 0 : 1);
  const ranked = array.toSorted(names, (a, b) => rank(a) - rank(b));
  return `${array.join(array.slice(ranked, 0, MOST), ", ")} and ${names.length - MOST} more`;
}

/**
 * Throws if an import statement names what its module does not export. Reports whether any of its names can change.
 * @param {Import} statement
 */
function checkImport({ bindings, exports, optional, from }) {
  /** @param {string} name */
  const check = (name) => {
    const binding = find(from, name);
    if (binding === AMBIGUOUS) throw new SyntaxError(`The module "${from.name}" has conflicting star exports for "${name}"`);
    if (binding !== undefined || optional) return binding?.mutable === true;
    throw new SyntaxError(`The module "${from.name}" has no export named "${name}". It exports ${listFor(name, namesOf(from))}`);
  };
  array.forEach(exports ?? [], (pair) => check(pair[1]));
  return array.reduce(bindings ?? [], (mutable, pair) => check(pair[1]) || mutable, false);
}

/**
 * Gives a script's link a way to read each name that it imports.
 * @param {import("./link.js").Link} link
 * @param {Import[]} imports
 */
function bindImports(link, imports) {
  const accessors = Object.create(null);
  const readers = Object.create(null);
  array.forEach(imports, ({ bindings, optional, from }) => {
    array.forEach(bindings ?? [], (pair) => {
      let binding = find(from, pair[1]);
      if (binding === undefined && optional) return;
      readers[pair[0]] = () => {
        if (binding === NOT_YET) binding = find(from, pair[1]);
        return binding?.get();
      };
      defineAccessor(accessors, pair[0], readers[pair[0]], true);
    });
  });
  link.imports = accessors;
  link.live = readers;
}

module.exports = { newExports, declareExports, declareCommonExports, namespaceOf, checkImport, bindImports };
