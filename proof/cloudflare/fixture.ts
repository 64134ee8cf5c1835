// What a program is given, and how its run is written down. The same code runs under Node and inside workerd.

import type { Executor, ResolvedProvider } from "@cloudflare/codemode";

export interface Job {
  code: string;
  timeout?: number;
  /** Further providers and connectors, for their names' sake. */
  providers?: string[];
  connectors?: string[];
  /** Further tools of the provider `odd`. */
  tools?: string[];
  prelude?: string;
  /** Pass a record of functions in place of providers. */
  record?: boolean;
  outbound?: boolean;
}

export const modules = {
  "math.js": "export const double = (n) => n * 2; export default 'math';",
  "stats.js": "import { double } from './math.js'; export const quadruple = (n) => double(double(n));",
};

/** Stands in for the network: nothing is dialled. */
export async function answerFetch(request: Request): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  if (pathname === "/moved") return new Response(null, { status: 302, headers: { location: "https://api.test/target" } });
  if (pathname === "/missing") return new Response("no such thing", { status: 404, statusText: "Not Found" });
  if (pathname === "/empty") return new Response(null, { status: 204 });
  if (pathname === "/bytes") return new Response(new Uint8Array(await request.arrayBuffer()).reverse());
  const seen = { method: request.method, path: pathname + search, key: request.headers.get("x-key"), body: await request.text() };
  return Response.json(seen, { headers: { "x-served": "yes" } });
}

/** Writes a value so that two differ in text if they differ in type or content. */
export function show(value: unknown, ancestors: unknown[] = []): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "function";
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (ancestors.includes(value)) return "cycle";
  const inner = (item: unknown) => show(item, [...ancestors, value]);
  const type = Object.getPrototypeOf(value)?.constructor.name;
  if (value instanceof Date) return `Date(${value.getTime()})`;
  if (value instanceof RegExp) return String(value);
  if (value instanceof Error) return `${value.name}(${inner(value.message)})`;
  if (value instanceof ArrayBuffer) return `${type}(${new Uint8Array(value)})`;
  if (ArrayBuffer.isView(value)) return `${type}(${new Uint8Array(value.buffer, value.byteOffset, value.byteLength)})`;
  if (Array.isArray(value)) return `[${Array.from(value, inner).join(", ")}]`;
  if (value instanceof Map || value instanceof Set) return type + inner([...value]);
  return `${type === "Object" ? "" : type}{${Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`).join(", ")}}`;
}

const samples: Record<string, () => unknown> = {
  date: () => ({ at: new Date(86_400_000), invalid: new Date(NaN) }),
  holes: () => ({ gone: undefined, list: [undefined, null], nan: NaN, far: -Infinity, zero: -0 }),
  bytes: () => [new Uint8Array([0, 1, 2, 255]).subarray(1), new Uint8Array([7, 8]).buffer, new Uint16Array([258]), new DataView(new ArrayBuffer(2))],
  collections: () => [new Map([["a", 1]]), new Set([1, 2])],
  big: () => 2n ** 64n + 1n,
  wide: () => [2 ** 53, 2 ** 60, 1e20, 1e21, 0.1 + 0.2],
  toJSON: () => ({ toJSON: () => "mine" }),
  method: () => ({ id: 1, save() {} }),
  instance: () => new (class Order { id = 7 })(),
  pattern: () => /a+/gi,
  lookalike: () => ({ __codemode_value_v1__: "Date", data: 0 }),
  proto: () => JSON.parse('{"__proto__": {"admin": true}}'),
  error: () => new RangeError("as data"),
  cycle: () => ((list: unknown[]) => (list.push(list), list))([]),
};

/** Runs a job, and returns what the caller saw: the outcome, and each call with its arguments. */
export async function observe(executor: Executor, job: Job): Promise<string> {
  const calls: string[] = [];
  const watched = (fns: Record<string, (...args: any[]) => unknown>): ResolvedProvider["fns"] =>
    Object.fromEntries(Object.entries(fns).map(([name, fn]) => [name, async (...args: unknown[]) => (calls.push(name + show(args)), fn(...args))]));
  const named = (names: string[]) => watched(Object.fromEntries(names.map((name) => [name, () => name])));
  const tools = watched({
    echo: (value) => value,
    add: (a, b) => a + b,
    nothing: () => {},
    sample: (name) => samples[name]?.(),
    slow: (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value)),
    fail: (message) => Promise.reject(new TypeError(message)),
    raise: (value) => Promise.reject(value),
    orders: ({ page }) => ({ items: [1, 2, 3].map((n) => ({ id: page * 3 + n, total: n * 10.5, open: n !== 2 })), next: page < 2 ? page + 1 : null }),
    nested: (code) => executor.execute(code, [{ name: "tools", fns: tools }]),
  });
  const binding = {
    async callTool(method: string, argument: any) {
      calls.push(`connector ${method}(${show(argument)})`);
      if (method === "pause" || method === "error") return { __codemode_control__: method, message: argument };
      if (method === "fail") throw new Error(argument);
      return method === "sample" ? samples[argument]?.() : argument;
    },
  };
  const providers = [
    { name: "tools", fns: tools, prelude: job.prelude },
    { name: "odd", fns: named(["list-orders", "files.read", "two words", "3d", "delete", "int", "what?", ...(job.tools ?? [])]) },
    ...(job.providers ?? []).map((name) => ({ name, fns: named(["ping"]) })),
  ];
  const connectors = ["crm", ...(job.connectors ?? [])].map((name) => ({ name, binding }));
  const outcome = await executor.execute(job.code, job.record ? tools : providers, { connectors }).then(show, (error) => `rejected: ${error.message}`);
  return `${outcome} calls: ${calls.join(" ")};`;
}
