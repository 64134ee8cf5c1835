import type { Fault } from "./fault.js";

/** A name in the program's scope whose members are tools. */
export interface Provider {
  name: string;
  /** The tools. Arguments are positional, and come from the program: check them. */
  fns: Record<string, (...args: any[]) => unknown>;
  /** JavaScript that runs before the program, and may define members of its own. */
  prelude?: string;
}

/** A name in the program's scope whose every method goes to one function, with its first argument. */
export interface Connector {
  name: string;
  binding: { callTool(method: string, args: unknown): unknown };
}

/** Bounds on each run. One that is left out is the daemon's own. */
export interface Limits {
  computeTimeoutMs?: number;
  graceMs?: number;
  drainMs?: number;
  memoryBytes?: number;
  payloadBytes?: number;
  consoleBytes?: number;
  nesting?: number;
  calls?: number;
  callsInFlight?: number;
  cryptoKeys?: number;
  randomBytes?: number;
}

/** As in W3C Trace Context. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

export interface ExecutorOptions {
  /** A running daemon, such as `ws://127.0.0.1:8780`. Without it the executor starts a daemon of its own. */
  url?: string | URL;
  /** The bearer token for `url`. A function is asked again for each new connection. */
  token?: string | (() => string | Promise<string>);
  /** For a `wss:` URL: the authorities to trust in place of Node's, and a client certificate, as PEM. */
  tls?: { ca?: string; cert?: string; key?: string };

  /** The command to start. The default is `$CODEMODE_COMMAND`, else `codemode` on the `PATH`. */
  command?: string;
  /** Further flags for `codemode serve --stdio`. */
  args?: string[];
  /** The engine of the daemon that is started. The default is `$CODEMODE_ENGINE`, else `quickjs`. */
  engine?: "quickjs" | "v8";

  /** Milliseconds for each run, tool waits included. The default is the daemon's: 60,000 unless its operator changed it. */
  timeout?: number;
  /** With `url`, these and `timeout` may only lower the daemon's. */
  limits?: Limits;
  /** The source of each specifier that a program may import. */
  modules?: Record<string, string>;
  /** Serves the program's `fetch`. With neither this nor `allowHosts`, `fetch` rejects. */
  globalOutbound?: { fetch(request: Request): Response | Promise<Response> } | null;
  /** Has the daemon itself perform `fetch`, to these `HOST[:PORT]` only. With `url`, its operator must allow them. */
  allowHosts?: string[];
  /** Gives the trace that a run continues, if its own options name none. A run started from a tool continues that call's. */
  trace?: () => TraceContext | undefined;
}

/** The output of one console call. */
export interface Log {
  level: "log" | "info" | "debug" | "warn" | "error";
  text: string;
}

export interface RunOptions {
  connectors?: Connector[];
  /** Ends the run, with the fault `CANCELLED`. */
  signal?: AbortSignal;
  /** Gets each log as it is written; the result has them all the same. If it throws, the run is cancelled. */
  onLog?: (log: Log) => void;
  trace?: TraceContext;
}

export interface ExecuteOptions extends RunOptions {
  /** Turns each function in the answer into a {@link Handle}, and keeps the isolate. */
  retainHandles?: boolean;
}

export interface InvokeOptions extends RunOptions {
  /** With `connectors`, what serves the tool calls of a handle that was copied. Others remember those of their run. */
  providers?: Provider[] | Provider["fns"];
}

/** A function that a retained execution holds. It is plain data: any connection of the same identity can use a copy. */
export interface Handle {
  readonly execution: string;
  readonly id: number;
}

/** How a run ended. `failure`, `fault` and `stats` are not enumerable, so that it serialises as Cloudflare's does. */
export interface ExecuteResult {
  /** The program's value; `undefined` if there is an error. */
  result: unknown;
  /** The bare message of a failure or a fault. It is never empty. */
  error?: string;
  /** The console's output, with `[warn] ` and `[error] ` before those levels. Absent if the request was refused. */
  logs?: string[];
  /** The retained execution, for as long as it lives. */
  execution?: string;
  /** Set if the program failed. The kinds are `syntax`, `throw`, `timeout`, `memory`, `payload`, `value` and `stalled`, and may grow. */
  readonly failure?: { kind: string; name: string; message: string; line?: number; column?: number; stack?: string };
  /** Set if the executor failed. */
  readonly fault?: Fault;
  readonly stats?: { engine: string; durationMs: number; toolCalls: number };
}
