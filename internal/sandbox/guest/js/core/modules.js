// import and require, over the request's module map and the built-in modules. The worker resolves the names and
// makes each module the body of an async function: see package source.

const native = require("native");
const { apply, define, pin, promise, Error, JSON, Object, Reflect, String, Symbol, SyntaxError, TypeError, array, string } =
  require("./intrinsics.js");
const failure = require("./failure.js");
const builtins = require("./builtins.js");

/**
 * What a script is given, as `__codemode`.
 * @typedef {object} Link
 * @property {((value: unknown) => unknown) | undefined} last marks a value that was not given with `return`
 * @property {(specifier: unknown) => Promise<unknown>} import
 * @property {((getters: Record<string, () => unknown>) => void) | undefined} export
 * @property {object | undefined} imports a getter for each name imported
 * @property {object} meta
 */

/** @typedef {{ specifier: string, bindings: [string, string][] | null, exports: [string, string][] | null, line: number, column: number }} Import */

/**
 * @typedef {object} Module
 * @property {string} name
 * @property {any} namespace what import gives
 * @property {{ exports: any } | undefined} common what require gives, if that differs
 * @property {"loading" | "done" | "failed"} state
 * @property {Promise<void> | undefined} pending set while it awaits at its top level
 * @property {unknown} error
 */

/** @type {Record<string, Module>} */
const modules = Object.create(null);

/**
 * @param {object} holder
 * @param {string} name
 * @param {() => unknown} get
 */
function defineBinding(holder, name, get) {
  const set = () => {
    throw new TypeError(`Cannot assign to "${name}", which is imported`);
  };
  Reflect.defineProperty(holder, name, /** @type {{}} */ ({ __proto__: null, get, set, enumerable: true, configurable: true }));
}

/**
 * Finds a module, and starts it if it is new.
 * @param {string} referrer
 * @param {string} specifier
 */
function load(referrer, specifier) {
  const name = native.call("resolve", referrer, specifier) ?? builtins.resolve(specifier);
  if (name === undefined) {
    const available = `${native.call("modules")}${builtins.available}`;
    const offer = available === "" ? "This run has no modules" : `Available modules: ${string.slice(available, 2)}`;
    const error = new Error(`Cannot find module ${JSON.stringify(string.slice(specifier, 0, 200))}. ${builtins.advice(specifier)}${offer}`);
    define(error, "code", "ERR_MODULE_NOT_FOUND");
    throw error;
  }
  if (modules[name] === undefined) {
    const namespace = Object.create(null);
    define(namespace, Symbol.toStringTag, "Module");
    start((modules[name] = { name, namespace, common: undefined, state: "loading", pending: undefined, error: undefined }));
  }
  if (modules[name].state === "failed") throw modules[name].error;
  return modules[name];
}

/**
 * Runs a module as far as it goes without waiting, which for most is to the end. That is what lets require work.
 * @param {Module} module
 */
function start(module) {
  const running = pin(evaluate(module));
  if (module.state === "loading") module.pending = running;
}

/** @param {Module} module */
async function evaluate(module) {
  try {
    const script = native.call("script", module.name);
    const waiting = script === undefined ? void (module.common = { exports: builtins.load(module.name) }) : run(module, script);
    if (waiting !== undefined) await waiting;
    if (module.common !== undefined) exposeCommon(module.namespace, module.common.exports);
    module.state = "done";
  } catch (error) {
    module.state = "failed";
    module.error = error;
  }
  module.pending = undefined;
}

/**
 * @param {Module} module
 * @param {string} script
 * @returns {Promise<unknown> | undefined} a promise, if the module has not finished
 */
function run(module, script) {
  const { name, namespace } = module;
  const plan = JSON.parse(native.call("plan", name));
  if (plan.mistake !== "") throw failure.ofSyntax(plan.mistake, `    at ${name}:${plan.line}:${plan.column}`);
  if (plan.json) return void (module.common = { exports: require("./revive.js").parse(script) });
  let factory;
  try {
    factory = native.evaluate(script, `guest:${name}`);
  } catch (error) {
    throw failure.ofCompiler(error, name);
  }
  /** @type {Link} */
  const link = {
    last: undefined,
    import: (specifier) => importFrom(name, specifier),
    export: (getters) => array.forEach(array.sort(Object.keys(getters)), (key) => defineBinding(namespace, key, getters[key])),
    imports: undefined,
    meta: { url: name, main: false },
  };
  const common = (module.common = plan.esm ? undefined : { exports: {} });
  const body = () => unlessSettled(apply(factory(link, requireFrom(name), common, common?.exports), common?.exports, []));
  const linking = unlessSettled(linkImports(link, plan.imports ?? [], name, namespace));
  return linking === undefined ? body() : pin(after(linking, body));
}

/**
 * @param {Promise<unknown>} first
 * @param {() => unknown} then
 */
async function after(first, then) {
  await first;
  await then();
}

/**
 * Returns a promise that is still pending. If it has been rejected, its reason is thrown.
 * @param {Promise<unknown>} running
 */
function unlessSettled(running) {
  const state = /** @type {[number, unknown]} */ (native.promiseState(pin(running)));
  if (state[0] === 0) return running;
  promise.then(running, undefined, () => {});
  if (state[0] === 2) throw state[1];
  return undefined;
}

/**
 * @param {object} namespace
 * @param {any} exports
 */
function exposeCommon(namespace, exports) {
  const keys = native.kindOf(exports) === undefined ? [] : Object.keys(exports);
  array.forEach(keys, (key) => defineBinding(namespace, key, () => exports[key]));
  if (exports?.__esModule !== true || !("default" in namespace)) defineBinding(namespace, "default", () => exports);
}

/**
 * Loads what a script imports, in order, and binds the names.
 * @param {Link} link
 * @param {Import[]} imports
 * @param {string} referrer "" for the program
 * @param {object} [namespace] takes what the script exports again
 */
async function linkImports(link, imports, referrer, namespace) {
  const scope = (link.imports = Object.create(null));
  for (let i = 0; i < imports.length; i++) {
    const { specifier, bindings, exports, line, column } = imports[i];
    try {
      const module = load(referrer, specifier);
      if (module.pending !== undefined && !waitsFor(module.name, referrer)) {
        awaiting[referrer] = module.name;
        await module.pending;
        delete awaiting[referrer];
        if (module.state === "failed") throw module.error;
      }
      bind(scope, bindings ?? [], module);
      if (namespace !== undefined) bind(namespace, exports ?? [], module);
    } catch (error) {
      if (!failure.isError(error)) throw error;
      const frames = `${failure.framesOf(error)}\n    at ${referrer || "program"}:${line}:${column}`;
      throw failure.withFrames(error, string.startsWith(frames, "\n") ? string.slice(frames, 1) : frames);
    }
  }
}

/** @type {Record<string, string>} the module that each one is waiting for */
const awaiting = Object.create(null);

/**
 * In a cycle, to wait for a module that waits for this one would be to wait for ever.
 * @param {string} name
 * @param {string} other
 * @returns {boolean}
 */
const waitsFor = (name, other) => name === other || (name in awaiting && waitsFor(awaiting[name], other));

/**
 * @param {object} holder
 * @param {[string, string][]} pairs each new name, and the module's name for it
 * @param {Module} module
 */
function bind(holder, pairs, { name, namespace, state }) {
  array.forEach(pairs, (pair) => {
    const imported = pair[1];
    if (pair[0] === "*") {
      array.forEach(Object.keys(namespace), (key) => key === "default" || key in holder || defineBinding(holder, key, () => namespace[key]));
    } else if (imported === "*" || imported in namespace || state !== "done") {
      defineBinding(holder, pair[0], () => (imported === "*" ? namespace : namespace[imported]));
    } else {
      const offered = array.join(array.slice(Object.keys(namespace), 0, 40), ", ") || "nothing";
      throw new SyntaxError(`The module "${name}" has no export named "${imported}". It exports ${offered}`);
    }
  });
}

/**
 * @param {string} referrer
 * @param {unknown} specifier
 */
async function importFrom(referrer, specifier) {
  const module = load(referrer, String(specifier));
  if (module.pending !== undefined) await module.pending;
  if (module.state === "failed") throw module.error;
  return module.namespace;
}

/** @param {string} referrer */
function requireFrom(referrer) {
  return function require(/** @type {unknown} */ specifier) {
    const module = load(referrer, String(specifier));
    if (module.pending !== undefined) throw new Error(`The module "${module.name}" awaits at its top level, so it needs import, not require`);
    return module.common === undefined ? module.namespace : module.common.exports;
  };
}

module.exports = {
  require: requireFrom(""),
  importFrom,
  linkProgram: (/** @type {Link} */ link, /** @type {string} */ imports) => linkImports(link, JSON.parse(imports), ""),
};
