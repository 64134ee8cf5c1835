// A run's providers and connectors: how they are declared to the daemon, and how their calls are served.

import { decodeRich, flatten } from "./decode.js";
import { encode } from "./encode.js";
import { invalid } from "./fault.js";
import type { Connector, Provider } from "./types.js";

/** What @cloudflare/codemode refuses. The daemon refuses some more. */
const RESERVED = new Set(
  `__dispatchers __connectors __logs __CODEMODE_BINARY_TAG __bytesToBase64 __base64ToBytes __encodeCodemodeValue
  __decodeCodemodeValue __stringifyForCodemode __parseForCodemode WorkerEntrypoint CodeExecutor Promise setTimeout Error console`.split(/\s+/),
);

/**
 * A connector's methods are not known beforehand. It is declared with the one tool callTool, and this prelude puts in
 * its place an object that sends every method there. So the daemon still checks and resolves the providers' names.
 */
const connectorPrelude = (name: string) => `((call) => {
  globalThis.${name} = Object.create(new Proxy({}, {
    get: (target, method) => typeof method !== "string" || method in target || method === "then" || method === "toJSON"
      ? target[method] : (argument) => call(method, argument),
  }));
})(${name}.callTool);`;

interface Declaration {
  name: string;
  tools: { name: string }[];
  prelude?: string;
}

/** Serves a call: it takes the arguments as parsed, and returns the JSON of the reply if there is one. */
type Tool = (args: unknown) => Promise<string | undefined>;

export class Grant {
  readonly declarations: Declaration[] = [];
  readonly #tools = new Map<string, Map<string, Tool>>();
  readonly #connectors: string[] = [];

  /** Throws an INVALID_REQUEST. */
  constructor(given: Provider[] | Provider["fns"], connectors: Connector[]) {
    if (typeof given !== "object" || given === null) throw invalid("The providers must be an array, or a record of functions");
    if (!Array.isArray(connectors)) throw invalid("The connectors must be an array");
    for (const provider of Array.isArray(given) ? given : [{ name: "codemode", fns: given }]) this.#addProvider(provider);
    for (const connector of connectors) this.#addConnector(connector);
  }

  call(provider: string, tool: string, args: unknown): Promise<string | undefined> {
    const found = this.#tools.get(provider)?.get(tool);
    if (found === undefined) throw new Error(`Tool "${tool}" not found`);
    return found(args);
  }

  /** Corrects a refusal by the daemon, which knows a connector only as a provider. */
  reword(message: string): string {
    const name = this.#connectors.find((candidate) => message === `Provider name "${candidate}" is reserved`);
    return name === undefined ? message : `Connector name "${name}" is reserved`;
  }

  #addProvider(provider: Provider): void {
    const name = checkName("Provider", provider?.name);
    if (this.#tools.has(name)) throw invalid(`Duplicate provider name "${name}"`);
    if (typeof provider.fns !== "object" || provider.fns === null) throw invalid(`Provider "${name}" has no fns`);
    const tools = new Map<string, Tool>();
    for (const [tool, fn] of Object.entries(provider.fns)) {
      if (typeof fn !== "function") throw invalid(`Tool "${tool}" of provider "${name}" is not a function`);
      tools.set(tool, async (args) => encode(await fn(...(flatten(decodeRich(args), ["args"]) as unknown[])), "reply", false));
    }
    this.declarations.push(this.#declare(name, tools, provider.prelude));
  }

  #addConnector(connector: Connector): void {
    const name = checkName("Connector", connector?.name);
    if (this.#tools.has(name)) throw invalid(`Duplicate name "${name}" (connector clashes with provider)`);
    const { binding } = connector;
    if (typeof binding?.callTool !== "function") throw invalid(`Connector "${name}" has no binding with a callTool method`);
    const callTool: Tool = async (args) => {
      const [method, argument] = decodeRich(args) as unknown[];
      if (typeof method !== "string") throw new TypeError("A connector's method must be a string");
      const reply = (await binding.callTool(method, argument)) as { __codemode_control__?: unknown; message?: unknown } | undefined;
      if (reply?.__codemode_control__ === "pause") throw new Error("__CODEMODE_PAUSE__");
      if (reply?.__codemode_control__ === "error") throw new Error(String(reply.message));
      return encode(reply, "reply", true);
    };
    // First, so that it is in place before the providers' preludes run.
    this.declarations.unshift(this.#declare(name, new Map([["callTool", callTool]]), connectorPrelude(name)));
    this.#connectors.push(name);
  }

  #declare(name: string, tools: Map<string, Tool>, prelude: string | undefined): Declaration {
    this.#tools.set(name, tools);
    return { name, tools: Array.from(tools.keys(), (tool) => ({ name: tool })), prelude };
  }
}

function checkName(role: string, name: unknown): string {
  if (typeof name !== "string" || !/^[A-Za-z_$][\w$]*$/.test(name)) throw invalid(`${role} name "${String(name)}" is not a valid JavaScript identifier`);
  if (RESERVED.has(name)) throw invalid(`${role} name "${name}" is reserved`);
  return name;
}
