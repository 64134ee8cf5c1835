// A run's providers and connectors: how they are declared to the daemon, and how their calls are served.

import { decodeArguments, decodeRich } from "./decode.js";
import { encode } from "./encode.js";
import { invalid, messageOf, ToolError } from "./fault.js";
import { unknownOption } from "./options.js";
import type { Connector, Provider, Providers, Tool, ToolFunction } from "./types.js";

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

const TOOL_MEMBERS = "call title description inputSchema outputSchema enforceSchema readOnly needsApproval".split(" ");

interface Declaration extends Omit<Provider, "fns"> {
  tools: (Omit<Tool, "call" | "inputSchema"> & { name: string; inputSchema?: unknown })[];
}

/** Serves a call: it takes the arguments as parsed, and returns the JSON of the reply if there is one. */
type Handler = (args: unknown) => Promise<string | undefined>;

export class Grant {
  readonly declarations: Declaration[] = [];
  /** Says whether a call would need approval. */
  check?: (tool: string, input: unknown) => Promise<string>;
  readonly #tools = new Map<string, Map<string, Handler>>();
  readonly #connectors: string[] = [];
  readonly #forToolkit: boolean;

  /** Throws an INVALID_REQUEST. A toolkit's tools are described, and its programs read no tags. */
  constructor(given: Providers, connectors: Connector[], forToolkit = false) {
    this.#forToolkit = forToolkit;
    if (typeof given !== "object" || given === null) throw invalid("The providers must be an array, or a record of functions");
    if (!Array.isArray(connectors)) throw invalid("The connectors must be an array");
    for (const provider of Array.isArray(given) ? given : [{ name: forToolkit ? "tools" : "codemode", fns: given }]) this.#addProvider(provider);
    for (const connector of connectors) this.#addConnector(connector);
  }

  call(provider: string, tool: string, args: unknown): Promise<string | undefined> {
    const found = this.#tools.get(provider)?.get(tool);
    if (found === undefined) throw new ToolError(`Tool "${tool}" not found`);
    return found(args);
  }

  /** Corrects a refusal by the daemon, which knows a connector only as a provider. */
  reword(message: string): string {
    const name = this.#connectors.find((candidate) => message === `Provider name "${candidate}" is reserved`);
    return name === undefined ? message : `Connector name "${name}" is reserved`;
  }

  #addProvider(provider: Provider<ToolFunction | Tool>): void {
    const name = checkName("Provider", provider?.name);
    if (this.#tools.has(name)) throw invalid(`Duplicate provider name "${name}"`);
    if (typeof provider.fns !== "object" || provider.fns === null) throw invalid(`Provider "${name}" has no fns`);
    const handlers = new Map<string, Handler>();
    const tools: Declaration["tools"] = [];
    for (const [toolName, given] of Object.entries(provider.fns)) {
      const { call, ...tool } = toolOf(given, `Tool "${toolName}" of provider "${name}"`);
      handlers.set(toolName, async (args) => this.#encodeReply(await call(...decodeArguments(args))));
      if (!this.#forToolkit) {
        tool.title = undefined;
        tool.description = undefined;
        tool.outputSchema = undefined;
      }
      // A schema that nobody reads stays here. `true` admits anything, and tells the daemon that the tool takes JSON.
      const unread = tool.inputSchema !== undefined && !this.#forToolkit && !tool.enforceSchema;
      tools.push({ name: toolName, ...tool, inputSchema: unread ? true : tool.inputSchema });
    }
    this.#tools.set(name, handlers);
    const description = this.#forToolkit ? provider.description : undefined;
    this.declarations.push({ name, description, prelude: provider.prelude, orderWrites: provider.orderWrites, rateLimit: provider.rateLimit, tools });
  }

  #encodeReply(reply: unknown): string | undefined {
    try {
      return encode(reply, "reply", false, !this.#forToolkit);
    } catch (error) {
      // The tool has acted, so a mended run must not take this for a call that failed.
      throw new ToolError(messageOf(error), { unknown: true });
    }
  }

  #addConnector(connector: Connector): void {
    const name = checkName("Connector", connector?.name);
    if (this.#tools.has(name)) throw invalid(`Duplicate name "${name}" (connector clashes with provider)`);
    const { binding } = connector;
    if (typeof binding?.callTool !== "function") throw invalid(`Connector "${name}" has no binding with a callTool method`);
    const callTool: Handler = async (args) => {
      const [method, argument] = decodeRich(args) as unknown[];
      if (typeof method !== "string") throw new ToolError("A connector's method must be a string");
      const reply = (await binding.callTool(method, argument)) as { __codemode_control__?: unknown; message?: unknown } | undefined;
      if (reply?.__codemode_control__ === "pause") throw new ToolError("__CODEMODE_PAUSE__");
      if (reply?.__codemode_control__ === "error") throw new ToolError(String(reply.message));
      return encode(reply, "reply", true);
    };
    this.#tools.set(name, new Map([["callTool", callTool]]));
    // First, so that it is in place before the providers' preludes run.
    this.declarations.unshift({ name, tools: [{ name: "callTool" }], prelude: connectorPrelude(name) });
    this.#connectors.push(name);
  }
}

function toolOf(given: ToolFunction | Tool, subject: string): Tool {
  if (typeof given === "function") return { call: given };
  if (typeof given?.call !== "function") {
    const advice = typeof Reflect.get(Object(given), "execute") === "function" ? `. For a tool of the AI SDK, use codeTools from this package's "/ai"` : "";
    throw invalid(`${subject} is not a function${advice}`);
  }
  // A misspelt needsApproval must not pass for none.
  const unknown = unknownOption(given, TOOL_MEMBERS);
  if (unknown) throw invalid(`${subject}: ${unknown}`);
  return given;
}

function checkName(role: string, name: unknown): string {
  if (typeof name !== "string" || !/^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(name)) throw invalid(`${role} name "${String(name)}" is not a valid JavaScript identifier`);
  if (RESERVED.has(name)) throw invalid(`${role} name "${name}" is reserved`);
  return name;
}
