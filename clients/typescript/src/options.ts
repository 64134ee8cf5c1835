// Checks an executor's options, and says how to reach its daemon.

import { startChild } from "./child.js";
import { findCommand } from "./command.js";
import { openSocket } from "./socket.js";
import type { Dial } from "./transport.js";
import type { ExecutorOptions, Limits, RunLimits } from "./types.js";

/** A daemon's limits are ceilings, so one that is started here is given them as flags. */
const FLAGS: Record<keyof Limits | "timeoutMs", string> = {
  timeoutMs: "timeout",
  computeTimeoutMs: "compute-timeout",
  graceMs: "grace",
  drainMs: "drain",
  memoryBytes: "memory",
  payloadBytes: "max-payload",
  consoleBytes: "max-console",
  nesting: "max-nesting",
  calls: "max-calls",
  callsInFlight: "max-calls-in-flight",
  cryptoKeys: "max-crypto-keys",
  randomBytes: "max-random-bytes",
};

/** `loader` is Cloudflare's, and is ignored so that its options can be passed unchanged. */
const KNOWN = "url token tls command args engine store timeout limits modules globalOutbound allowHosts json trace loader bindings".split(" ");

export interface Settings {
  dial: Dial;
  /** What every `execute` sends. */
  params: { modules: Record<string, string>; outbound: object; limits?: Record<string, number> };
}

/** Returns the message for the first option that is not known, if there is one. */
export function unknownOption(options: object, known: readonly string[]): string | undefined {
  const name = Object.keys(options).find((key) => !known.includes(key));
  if (name === undefined) return undefined;
  const letters = (text: string) => text.toLowerCase().replace(/[_-]|s$/g, "");
  const near = known.find((candidate) => letters(name).includes(letters(candidate)));
  return `There is no option ${name}${near ? `. Did you mean ${near}?` : ""}`;
}

/** Throws a TypeError or a RangeError that names the option. */
export function settle(options: ExecutorOptions): Settings {
  const { url, globalOutbound, allowHosts } = options;
  const unknown = unknownOption(options, KNOWN);
  if (unknown) throw new TypeError(unknown);
  if (Object.keys(Reflect.get(options, "bindings") ?? {}).length > 0) throw new TypeError("A program has no env for bindings. Pass them as providers or connectors");
  const misplaced = (url === undefined ? (["token", "tls"] as const) : (["command", "args", "engine", "store"] as const)).find((name) => options[name] !== undefined);
  if (misplaced) throw new TypeError(`The option ${misplaced} ${url === undefined ? "needs url" : "is for a daemon that the executor starts, not one at a url"}`);
  if (globalOutbound != null && typeof globalOutbound.fetch !== "function") throw new TypeError("globalOutbound must be null, or have a fetch method");
  if (allowHosts && globalOutbound) throw new TypeError("Give globalOutbound or allowHosts, not both");
  if (allowHosts && !(Array.isArray(allowHosts) && allowHosts.length > 0)) throw new TypeError("allowHosts must be an array of at least one host");

  const limits = limitsOf(options);
  const outbound = allowHosts ? { mode: "native", allowHosts: [...allowHosts] } : { mode: globalOutbound ? "caller" : "disabled" };
  const params = { modules: { ...options.modules }, outbound };
  if (url !== undefined) {
    const endpoint = endpointOf(url);
    const credentials = { token: options.token, tls: options.tls };
    return { dial: (receiver) => openSocket(endpoint, credentials, receiver), params: { ...params, limits: Object.fromEntries(limits) } };
  }
  const command = options.command ?? findCommand();
  const flags = [
    ...(options.args ?? []),
    ...(options.engine === undefined ? [] : [`--engine=${options.engine}`]),
    ...limits.map(([name, value]) => `--${FLAGS[name]}=${value}${name.endsWith("Ms") ? "ms" : ""}`),
    ...(allowHosts ?? []).map((host) => `--allow-host=${host}`),
  ];
  // A variable, since a URL may have a password, and anyone can list a process's flags.
  const variables = options.store ? { CODEMODE_STORE: options.store } : {};
  return { dial: (receiver) => startChild(command, flags, variables, receiver), params };
}

/** Throws a TypeError or a RangeError that names the limit. */
export function limitsOf({ timeout, limits }: RunLimits): [keyof typeof FLAGS, number][] {
  const given = Object.entries({ ...limits, ...(timeout != null && { timeoutMs: timeout }) }).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!Object.hasOwn(FLAGS, name)) throw new TypeError(`There is no limit ${name}`);
    const isTime = name.endsWith("Ms");
    if (!(isTime ? Number.isFinite(value) : Number.isSafeInteger(value)) || !(Number(value) > 0)) {
      throw new RangeError(`${name === "timeoutMs" ? "timeout" : `limits.${name}`} must be a positive ${isTime ? "number of milliseconds" : "integer"}, not ${String(value)}`);
    }
  }
  return given as [keyof typeof FLAGS, number][];
}

function endpointOf(given: string | URL): URL {
  const url = URL.canParse(String(given)) ? new URL(given) : undefined;
  if (url === undefined || !/^(ws|http)s?:$/.test(url.protocol)) throw new TypeError("url must start with ws://, wss://, http:// or https://");
  url.protocol = url.protocol.replace("http", "ws");
  if (url.pathname === "/") url.pathname = "/v1/ws";
  return url;
}
