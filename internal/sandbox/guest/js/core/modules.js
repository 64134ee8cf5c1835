// import and require, over the request's module map, the packages and the built-in modules.
//
// As in Node, an import has three phases. All that it reaches is loaded; then linked, which checks the names and makes
// each module's functions exist; and only then evaluated, dependencies first. The worker resolves the names and makes
// each module the body of a function: see package source.

const native = require("native");
const { apply, define, pin, uncurry, Error, JSON, Object, array, string } = require("./intrinsics.js");
const bindings = require("./bindings.js");
const builtins = require("./builtins.js");
const failure = require("./failure.js");
const limits = require("./limits.js");
const { append, evaluating, newLink } = require("./link.js");

/**
 * A source.Import, and the module that it names.
 * @typedef {object} Import
 * @property {string} specifier
 * @property {[string, string][] | null} bindings
 * @property {[string, string][] | null} exports
 * @property {boolean} optional
 * @property {number} line
 * @property {number} column
 * @property {Module} from
 */

/**
 * What the worker says of a module: see worker.plan.
 * @typedef {object} Plan
 * @property {"esm" | "common" | "json" | "builtin"} kind
 * @property {string} key
 * @property {boolean} package
 * @property {boolean} awaits
 * @property {Import[] | null} imports
 * @property {{ name: string, getter: number, mutable: boolean }[] | null} exports
 * @property {string} mistake
 * @property {number} line
 * @property {number} column
 */

/**
 * @typedef {object} Module
 * @property {string} name
 * @property {Plan} plan
 * @property {"loading" | "loaded" | "running" | "waiting" | "done" | "failed"} state
 * @property {Import[]} imports
 * @property {import("./bindings.js").Exports} exports
 * @property {{ exports: any } | undefined} common what require gives, if it is not an ES module
 * @property {(() => unknown)[]} getters of an ES module's exported variables
 * @property {object | undefined} body an ES module's generator, paused before its first statement
 * @property {boolean} awaits it or one of its dependencies awaits at its top level
 * @property {boolean} cyclic it may be used before it has run, or run before its dependencies have
 * @property {boolean} settled it has run, and so has all that it exports from
 * @property {Promise<void> | undefined} pending set while it waits. It never rejects
 * @property {unknown} error
 */

/** @typedef {{ modules: Module[], cyclic: boolean }} Batch the modules that one import finds new */

/** @type {Record<string, Module>} */
const modules = Object.create(null);

/** @type {Promise<unknown> | undefined} settles when the last async generator has paused, which takes it a turn */
let pausing;

let checkedRun = 0;
let modulesKey = "";

const resume = uncurry(Object.getPrototypeOf(function* () {}.prototype).next);
const resumeAsync = uncurry(Object.getPrototypeOf(async function* () {}.prototype).next);

/**
 * @param {string} referrer
 * @param {string} specifier
 * @param {boolean} [required] whether require asks
 * @returns {string | undefined}
 */
const resolve = (referrer, specifier, required) => native.call("resolve", referrer, specifier, required) ?? builtins.resolve(specifier);

/** @param {string} specifier */
function notFound(specifier) {
  const shown = string.slice(specifier, 0, 200);
  const advice = native.call("importAdvice", shown) ?? builtins.advice(specifier);
  const available = string.slice(`${native.call("modules")}${builtins.available}`, 2);
  const error = new Error(`Cannot find module ${JSON.stringify(shown)}. ${advice}Available modules: ${available}`);
  define(error, "code", "ERR_MODULE_NOT_FOUND");
  return error;
}

/**
 * Does some work for an import statement, and adds the statement to the stack of what that throws.
 * @template T
 * @param {string} referrer "" for the program
 * @param {Import} statement
 * @param {() => T} work
 */
function at(referrer, statement, work) {
  try {
    return work();
  } catch (error) {
    if (!failure.isError(error)) throw error;
    const inner = failure.framesOf(error);
    const frame = `    at ${referrer || "program"}:${statement.line}:${statement.column}`;
    throw failure.withFrames(error, inner === "" ? frame : `${inner}\n${frame}`);
  }
}

/**
 * @param {string} referrer
 * @param {string} specifier
 * @param {Batch} batch
 * @param {boolean} [required]
 */
function load(referrer, specifier, batch, required) {
  const name = resolve(referrer, specifier, required);
  if (name === undefined) throw notFound(specifier);
  if (name in modules) {
    const { state, common } = modules[name];
    batch.cyclic ||= state === "loading" || (state === "running" && (common === undefined || batch.modules.length > 0));
    return modules[name];
  }
  /** @type {Plan} */
  const plan = JSON.parse(native.call("plan", name));
  if (plan.mistake !== "") throw failure.ofSyntax(plan.mistake, `    at ${name}:${plan.line}:${plan.column}`);
  /** @type {Module} */
  const module = {
    name,
    plan,
    state: "loading",
    imports: [],
    exports: bindings.newExports(),
    common: plan.kind === "esm" ? undefined : { exports: {} },
    getters: [],
    body: undefined,
    awaits: plan.awaits,
    cyclic: false,
    settled: false,
    pending: undefined,
    error: undefined,
  };
  modules[name] = module;
  append(batch.modules, module);
  module.imports = loadImports(name, plan.imports ?? [], batch);
  module.awaits ||= array.some(module.imports, ({ from }) => from.awaits && from.state !== "done");
  module.state = "loaded";
  return module;
}

/**
 * @param {string} referrer
 * @param {Import[]} statements
 * @param {Batch} batch
 */
function loadImports(referrer, statements, batch) {
  const wanted = array.filter(statements, ({ optional, specifier }) => !optional || resolve(referrer, specifier) !== undefined);
  array.forEach(wanted, (statement) => {
    const from = at(referrer, statement, () => load(referrer, statement.specifier, batch));
    define(statement, "from", from);
  });
  return wanted;
}

/** In a session, a run that brings other modules than the last gets them anew. What was imported before stays as it is. */
function forgetIfChanged() {
  if (limits.sessionRun === checkedRun) return;
  checkedRun = limits.sessionRun;
  const key = native.call("modulesKey");
  if (key === modulesKey) return;
  modulesKey = key;
  for (const name in modules) {
    const { plan } = modules[name];
    if (!plan.package && plan.kind !== "builtin") delete modules[name];
  }
}

/**
 * Loads and links all that `start` reaches. If that fails, none of it is kept.
 * @template T
 * @param {(batch: Batch) => T} start
 */
function loadAndLink(start) {
  forgetIfChanged();
  /** @type {Batch} */
  const batch = { modules: [], cyclic: false };
  try {
    const result = start(batch);
    const linked = array.filter(batch.modules, ({ common }) => common === undefined);
    array.forEach(linked, bindings.declareExports);
    array.forEach(linked, (module) => instantiate(module, batch.cyclic));
    return result;
  } catch (error) {
    array.forEach(batch.modules, ({ name }) => delete modules[name]);
    throw error;
  }
}

/**
 * Throws if a name is missing, as far as can be known yet. Reports whether any that is imported can change.
 * @param {string} referrer
 * @param {Import[]} imports
 */
function checkImports(referrer, imports) {
  return array.reduce(imports, (mutable, statement) => at(referrer, statement, () => bindings.checkImport(statement)) || mutable, false);
}

/**
 * Returns the function that a script evaluates to, or undefined if there is no such script.
 * @param {string} name a module's, or "" for the program
 * @param {boolean} live whether each use of an import must read it anew
 * @param {string} [key] from a module's plan
 */
function compile(name, live, key) {
  const file = `${live ? "guest-live" : "guest"}:${name || "program"}`;
  const script = native.call("script", name, live);
  try {
    if (name === "") return script && native.evaluate(script, file);
    return native.evaluateCached(script, file, `${key} ${file}`);
  } catch (error) {
    throw failure.ofCompiler(error, file);
  }
}

/**
 * @param {Module} module
 * @param {boolean} cyclic
 */
function instantiate(module, cyclic) {
  const { name, imports } = module;
  const live = checkImports(name, imports) || (cyclic && imports.length > 0);
  const link = newLink(name);
  link.export = (getters) => void (module.getters = getters);
  bindings.bindImports(link, imports);
  module.cyclic = cyclic;
  module.body = compile(name, live, module.plan.key)(link, requireFrom(name))();
  if (module.plan.awaits) pausing = pin(resumeAsync(module.body));
  else resume(module.body);
}

/**
 * Runs a module as far as it goes without waiting, which for most is to the end. That is what lets require work.
 * @param {Module} module
 */
function evaluate(module) {
  if (module.state === "loaded") start(module);
  if (module.state === "failed") throw module.error;
}

/** @param {Module} module */
function start(module) {
  module.state = "running";
  try {
    const waiting = evaluateImports(module.name, module.imports);
    const running = waiting ? executeLater(module) : execute(module);
    if (running === undefined) return finish(module);
    module.state = "waiting";
    module.pending = pin(finishLater(module, running));
  } catch (error) {
    fail(module, error);
  }
}

/**
 * Reports whether any of the modules has yet to finish.
 * @param {string} referrer
 * @param {Import[]} imports
 */
function evaluateImports(referrer, imports) {
  array.forEach(imports, (statement) => at(referrer, statement, () => evaluate(statement.from)));
  return array.some(imports, ({ from }) => from.pending !== undefined);
}

/**
 * Waits for the modules that are pending now. One that becomes so later is further up in a cycle, and waits for this.
 * @param {string} referrer
 * @param {Import[]} imports
 */
async function awaitImports(referrer, imports) {
  const pending = array.filter(imports, ({ from }) => from.pending !== undefined);
  for (let i = 0; i < pending.length; i++) {
    await pending[i].from.pending;
    at(referrer, pending[i], () => evaluate(pending[i].from));
  }
}

/** @param {Module} module */
async function executeLater(module) {
  await pin(awaitImports(module.name, module.imports));
  const running = execute(module);
  if (running !== undefined) await pin(running);
}

/**
 * @param {Module} module
 * @returns {Promise<unknown> | undefined} a promise, if the module awaits
 */
function execute(module) {
  evaluating.modules++;
  try {
    return runBody(module);
  } finally {
    evaluating.modules--;
  }
}

/**
 * @param {Module} module
 * @returns {Promise<unknown> | undefined}
 */
function runBody({ name, plan, common, imports, body }) {
  if (common === undefined) {
    checkImports(name, imports); // now that those of CommonJS are known
    return plan.awaits ? resumeAsync(body) : void resume(body);
  }
  if (plan.kind === "common") {
    const result = apply(compile(name, false, plan.key)(newLink(name), requireFrom(name), common, common.exports), common.exports, []);
    return plan.awaits ? result : undefined;
  }
  common.exports = plan.kind === "json" ? require("./revive.js").parse(native.call("script", name, false)) : builtins.load(name);
  return undefined;
}

/** @param {Module} module */
function finish(module) {
  if (module.common !== undefined) bindings.declareCommonExports(module);
  module.state = "done";
  module.settled = module.common !== undefined || !module.cyclic;
  module.pending = undefined;
}

/**
 * @param {Module} module
 * @param {unknown} error
 */
function fail(module, error) {
  module.state = "failed";
  module.error = error;
  module.pending = undefined;
}

/**
 * @param {Module} module
 * @param {Promise<unknown>} running
 */
async function finishLater(module, running) {
  try {
    await pin(running);
    finish(module);
  } catch (error) {
    fail(module, error);
  }
}

/**
 * @param {string} referrer
 * @param {unknown} specifier
 */
async function importFrom(referrer, specifier) {
  const text = `${specifier}`;
  await undefined; // the importer goes on first
  const module = loadAndLink((batch) => load(referrer, text, batch));
  await pausing;
  evaluate(module);
  await module.pending;
  evaluate(module);
  return bindings.namespaceOf(module);
}

/** @param {string} referrer */
function requireFrom(referrer) {
  return function require(/** @type {unknown} */ specifier) {
    const module = loadAndLink((batch) => load(referrer, `${specifier}`, batch, true));
    if (module.awaits && module.state !== "done" && module.state !== "failed") {
      throw new Error(`The module "${module.name}" awaits at its top level, so it needs import, not require`);
    }
    evaluate(module);
    return module.common === undefined ? bindings.namespaceOf(module) : module.common.exports;
  };
}

/**
 * Evaluates what the program imports, and binds the names. Returns what its script evaluates to, which is compiled
 * again if any of them can change.
 * @param {import("./link.js").Link} link
 * @param {string} json its source.Imports
 * @param {Function} factory
 */
async function linkProgram(link, json, factory) {
  const imports = loadAndLink((batch) => loadImports("", JSON.parse(json), batch));
  checkImports("", imports);
  await pausing;
  if (evaluateImports("", imports)) await pin(awaitImports("", imports));
  const mutable = checkImports("", imports);
  bindings.bindImports(link, imports);
  return (mutable && compile("", true)) || factory;
}

module.exports = { require: requireFrom(""), importFrom, linkProgram };
