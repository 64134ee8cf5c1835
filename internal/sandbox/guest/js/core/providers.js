// The providers in the program's scope, and the tool calls made through them.

const native = require("native");
const { global, apply, define, Error, JSON, Object, Promise, Proxy, RangeError, Reflect, String, TypeError } = require("./intrinsics.js");
const calls = require("./calls.js");
const limits = require("./limits.js");
const values = require("./values.js");

/** @typedef {{ provider: string, tool: string, text: string, doubts: string, site: Error, resolve(value: unknown): void, refuse(error: unknown): void }} ToolCall */

// Every tool call shares these, since a closure for each would cost more than the rest of a call on QuickJS.

/**
 * V8 asks the program's Error.prepareStackTrace, which may throw.
 * @param {Error} site
 */
function stackOf(site) {
  try {
    const { stack } = site;
    return typeof stack === "string" ? stack : "";
  } catch {
    return "";
  }
}

/** @this {ToolCall} */
function send() {
  const { text } = this;
  this.text = "";
  return native.call("call", this.provider, this.tool, text, limits.lines ? stackOf(this.site) : "", this.doubts);
}

/**
 * @this {ToolCall}
 * @param {number} status
 * @param {string} reply
 */
function settle(status, reply) {
  if (status === values.Status.ERROR) throw new Error(reply);
  if (status === values.Status.FAILURE) throw require("./refusal.js").errorOf(reply, Error);
  this.resolve(values.decode(status, reply));
}

/**
 * @this {ToolCall}
 * @param {any} error
 */
function reject(error) {
  this.refuse(require("./failure.js").ofTool(error, this.site, this.provider, this.tool));
}

/**
 * Returns the JSON of arguments that are not all plain, or the error of the call.
 * @param {unknown[]} args
 * @param {typeof values.encode} encode
 */
function encodeEach(args, encode) {
  require("./doubts.js").take(); // those of a value whose getter threw
  let text = "[";
  for (let i = 0; i < args.length; i++) {
    const json = encode(args[i], `args[${i}]`, limits.payload - text.length, false) ?? "null";
    if (typeof json !== "string") return json.kind === "value" ? new TypeError(json.message) : new RangeError(native.call("overPayload", "The call"));
    text += i === 0 ? json : `,${json}`;
  }
  return `${text}]`;
}

/**
 * Returns the JSON of the arguments as they are now, or the error of the call. Calls that wait for their turn often
 * have one long string in common, and then share its JSON.
 * @param {unknown[]} args
 * @param {string | undefined} plain their JSON, if they are plain data
 */
function encodeArguments(args, plain) {
  if (!calls.wouldWait()) return plain ?? encodeEach(args, values.encode);
  if (plain !== undefined && plain.length < 4096) return plain;
  const sharing = require("./sharing.js");
  return plain === undefined || sharing.isMostlyText(args, plain.length) ? encodeEach(args, sharing.encode) : plain;
}

/**
 * @param {string} provider
 * @param {string} tool
 */
function toolFunction(provider, tool) {
  return {
    [tool](/** @type {unknown[]} */ ...args) {
      const site = new Error(); // by the time of the reply, the program's frames are gone
      return new Promise((resolve, refuse) => {
        const plain = values.encodePlain(args, limits.payload);
        const text = encodeArguments(args, plain);
        const doubts = plain === undefined ? require("./doubts.js").take() : "";
        const call = { provider, tool, text: typeof text === "string" ? text : "", doubts, site, resolve, refuse, send, settle, reject, next: undefined };
        if (typeof text !== "string") call.reject(text);
        else if (calls.exhausted()) call.reject(new RangeError(`A run may make at most ${limits.calls} calls`));
        else calls.enqueue(call);
      });
    },
  }[tool];
}

/**
 * These are looked for on any object that is awaited or serialised, which must call no tool.
 * @param {string} name
 */
const isProtocol = (name) => name === "then" || name === "toJSON";

/**
 * A provider is an ordinary object. Its prototype answers for the names that it lacks, so that the caller's side
 * hears of them and says what the nearest names are.
 * @param {string} name
 */
function emptyProvider(name) {
  /** @type {ProxyHandler<object>} */
  const undeclared = {
    get(target, key, receiver) {
      if (typeof key === "symbol" || (key in target && !isProtocol(key))) return Reflect.get(target, key, receiver);
      return isProtocol(key) ? undefined : toolFunction(name, key);
    },
  };
  return Object.create(new Proxy({}, Object.setPrototypeOf(undeclared, null)));
}

/**
 * @param {any} provider
 * @param {string} name
 * @param {string[]} tools
 * @param {[string, string][]} aliases
 * @param {Record<string, Function>} [made] the functions that the program has been given already
 */
function addTools(provider, name, tools, aliases, made) {
  for (let i = 0; i < tools.length; i++) {
    if (!isProtocol(tools[i])) define(provider, tools[i], made?.[tools[i]] ?? toolFunction(name, tools[i]), true);
  }
  for (let i = 0; i < aliases.length; i++) {
    if (!isProtocol(aliases[i][0])) define(provider, aliases[i][0], provider[aliases[i][1]]);
  }
  return provider;
}

/**
 * @param {string} declarations see workerproto.Run
 * @param {(name: string, provider: object) => void} install
 */
function declare(declarations, install = (name, provider) => define(global, name, provider)) {
  if (declarations[0] === " ") {
    require("./catalogue.js").declare(declarations, install);
    return;
  }
  const providers = JSON.parse(declarations);
  for (let i = 0; i < providers.length; i++) {
    const name = providers[i][0];
    install(name, addTools(emptyProvider(name), name, providers[i][1], providers[i][2]));
  }
}

/** @type {(provider: unknown, tool: unknown, ...args: unknown[]) => Promise<unknown>} */
const __callTool = (provider, tool, ...args) => apply(toolFunction(String(provider), String(tool)), undefined, args);
define(global, "__callTool", __callTool);

/** Tells the worker where the program made the call that it has waited for longest. */
function tellWhere() {
  const site = calls.oldestSite();
  if (site !== undefined) native.call("waitingAt", stackOf(site));
}

module.exports = { tellWhere, addTools, emptyProvider, isProtocol, toolFunction, declare };
