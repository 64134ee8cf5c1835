import type { Fault } from "./fault.js";

/** Arguments are positional, and come from the program: check them. */
export type ToolFunction = (...args: any[]) => unknown;

/** A tool that says more about itself than a bare function does. */
export interface Tool {
  call: ToolFunction;
  title?: string;
  description?: string;
  /** The JSON Schemas of the first argument and of the reply. They only describe, unless `enforceSchema` is set. */
  inputSchema?: object;
  outputSchema?: object;
  /** The daemon refuses a call whose argument does not fit `inputSchema`. */
  enforceSchema?: boolean;
  /** The tool changes nothing, so a call of it may be sent again. Any other tool is taken to write. */
  readOnly?: boolean;
  /** Each call pauses the run until it is approved. */
  needsApproval?: boolean;
}

/** Providers, or the tools of the one provider `codemode`. */
export type Providers = Provider<ToolFunction | Tool>[] | Record<string, ToolFunction | Tool>;

/** A name in the program's scope whose members are tools. */
export interface Provider<T = ToolFunction> {
  name: string;
  /** The tools, by name. */
  fns: Record<string, T>;
  /** For the model, in a toolkit. */
  description?: string;
  /** Serves a run's calls of the tools that are not `readOnly` one at a time, in the order in which the program made them. */
  orderWrites?: boolean;
  /** Such as `"5/s"` or `"100/m"`, over all runs. */
  rateLimit?: string;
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

  /** The command to start. The default is `$CODEMODE_COMMAND`, else the one that was installed with this package, else `codemode` on the `PATH`. */
  command?: string;
  /** Further flags for `codemode serve --stdio`. */
  args?: string[];
  /** The engine of the daemon that is started. The default is `$CODEMODE_ENGINE`, else `auto`. */
  engine?: "auto" | "quickjs" | "v8";
  /** A SQLite file or a `postgres://` URL, in which the runs and sessions of the daemon that is started outlive it. */
  store?: string;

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
  /** The default for each run's {@link RunOptions.json}. */
  json?: boolean;
  /** Gives the trace that a run continues, if its own options name none. A run started from a tool continues that call's. */
  trace?: () => TraceContext | undefined;
}

/** The output of one console call. */
export interface Log {
  level: "log" | "info" | "debug" | "warn" | "error";
  text: string;
}

/** For whom a request is made. */
export interface Owner {
  /** A person or a tenant, under the connection's own identity. Runs, sessions and shapes never cross identities. */
  identity?: string;
  /** One of that identity's conversations. Repeats are stopped, and the sessions that a model names are kept, within it. */
  conversation?: string;
}

export interface RunOptions extends Owner {
  connectors?: Connector[];
  /** Ends the run, with the fault `CANCELLED`. */
  signal?: AbortSignal;
  /** Gets each log as it is written; the result has them all the same. If it throws, the run is cancelled. */
  onLog?: (log: Log) => void;
  trace?: TraceContext;
  /**
   * Makes `result` plain JSON, to pass on to a model. A Map is an object, a Set an array and a Date its ISO text. An
   * integer that no number holds is a string of its digits, and bytes are `{ __codemode_binary_v1__, data }`.
   */
  json?: boolean;
}

/** Bounds on one run. They may only lower the executor's. */
export interface RunLimits {
  /** Milliseconds, tool waits included. */
  timeout?: number;
  limits?: Limits;
}

export interface ResumeOptions extends RunOptions, RunLimits {
  decisions?: Decision[];
  /** Decides the plan that came with the pause. `true` only asks for one at the next. */
  plan?: PlanDecision | true;
  files?: GivenFiles;
  /** Asks for {@link ExecuteResult.calls}. */
  recordCalls?: boolean;
}

export interface ExecuteOptions extends RunOptions, RunLimits {
  /** Rehearses the rest of the run at each pause, for {@link ExecuteResult.plan}. */
  plan?: boolean;
  files?: GivenFiles;
  /** Modules for this run, besides the executor's. */
  modules?: Record<string, string>;
  /** Variables of the program, by name. They keep their types. */
  inputs?: Record<string, unknown>;
  /** Asks for {@link ExecuteResult.calls}. */
  recordCalls?: boolean;
  /** Names the run. Sending the same again goes on with that run, or returns its result again. */
  runId?: string;
  /** Keeps the program's top-level names for the next run of that session. */
  session?: string;
  /** The id of a failed run that this one mends. The writes that completed there are not made again. */
  retryOf?: string;
  /** Stops the run before it calls a tool with which an unfinished run of its conversation has written. A toolkit always does. */
  stopRepeats?: boolean;
  /** The id of such a run, whose writes this one is meant to make again. */
  repeatWrites?: string;
  /** Turns each function in the answer into a {@link Handle}, and keeps the isolate. */
  retainHandles?: boolean;
}

export interface InvokeOptions extends RunOptions {
  /** With `connectors`, what serves the tool calls of a handle that was copied. Others remember those of their run. */
  providers?: Providers;
}

/** The call that a tool is serving. For a fetch, only `signal` and `trace` are set. */
export interface CurrentCall {
  /** Aborts when the program no longer waits for the call. */
  signal: AbortSignal;
  /** The context of the call's span. */
  trace?: TraceContext;
  runId?: string;
  /** The call's place in its run, from zero. */
  index?: number;
  /** The same each time that this call is sent, and no other call's. Pass it on as an idempotency key. */
  key?: string;
  /** The caller approved this call, with these arguments, after it had paused the run. */
  approved?: boolean;
  /** The program called through `codemode.raw`, and wants the whole response and not only its value. */
  raw?: boolean;
}

/** A call that has not been sent, because it awaits a {@link Decision}. */
export interface PendingCall {
  /** The rule that has the call confirmed, if one does. */
  rule?: string;
  index: number;
  provider: string;
  tool: string;
  args: unknown[];
}

/** Approves or denies the pending call with that index. The program's error for a denial has the reason. */
export interface Decision {
  index: number;
  approve: boolean;
  reason?: string;
  /** With `approve`, also approves the other calls of this tool in this run, whatever their arguments. */
  forRun?: boolean;
  /** With `approve`, the arguments to send in place of those that were shown, as JSON. */
  args?: unknown[];
}

/** What a program can load with `codemode.load`, by name: a path, or bytes. */
export type GivenFiles = Record<string, string | Uint8Array>;

/** It has a `path`, unless the daemon is at a URL. The executor's `readFile` reads either. */
export interface SavedFile {
  name: string;
  bytes: number;
  path?: string;
  id?: string;
}

/** One call of a plan. */
export interface Step {
  step: number;
  /** That of the pending call, unless the program has yet to make it. */
  index?: number;
  provider: string;
  tool: string;
  args: unknown[];
  /** The places that will hold an identifier from an earlier step's reply, as JSON Pointers. */
  needs?: { at: string; step: number; from: string }[];
  rule?: string;
}

/** The pending calls, and every later one that would need approval. */
export interface Plan {
  id: string;
  /** The rehearsal reached the program's end. If not, `stopped` says why. */
  complete: boolean;
  stopped?: string;
  /** The parts of replies on which the program may have branched. */
  assumes?: string[];
  steps: Step[];
}

/** Approves each step of a plan once, and denies those in `except`. */
export interface PlanDecision {
  id: string;
  approve: boolean;
  except?: number[];
  reason?: string;
}

/** A bound on arguments or totals, as in docs/plans.md. */
export interface Rule {
  tool: string;
  only?: Record<string, object>;
  total?: string;
  max?: number;
  count?: number;
  per?: string;
  else: "confirm" | "deny";
}

/** One tool call of a run. `args` and `reply` are previews, as JSON that may be cut short. */
export interface CallRecord {
  index: number;
  provider: string;
  tool: string;
  line: number;
  startMs: number;
  durationMs: number;
  outcome: "ok" | "error" | "denied" | "reused" | "unknown";
  args: string;
  reply?: string;
}

/** A function that a retained execution holds. It is plain data: any connection of the same identity can use a copy. */
export interface Handle {
  readonly execution: string;
  readonly id: number;
}

/** How a run ended. The read-only members are not enumerable, so that it serialises as Cloudflare's does. */
export interface ExecuteResult {
  /** The program's value; `undefined` if there is an error. */
  result: unknown;
  /** The bare message of a failure or a fault. It is never empty. */
  error?: string;
  /** The console's output, with `[warn] ` and `[error] ` before those levels. Absent if the request was refused. */
  logs?: string[];
  /** The retained execution, for as long as it lives. */
  execution?: string;
  /** Set if the program failed. The kinds are `syntax`, `throw`, `timeout`, `memory`, `payload`, `value`, `stalled`, `paused`, `mismatch`, `repeat` and `abandoned`, and may grow. */
  readonly failure?: { kind: string; name: string; message: string; line?: number; column?: number; stack?: string; earlierRun?: string };
  /** Set if the executor failed. */
  readonly fault?: Fault;
  readonly stats?: { engine: string; durationMs: number; toolCalls: number };
  /** Set if the run is kept, for `resume` and `retryOf`. */
  readonly runId?: string;
  /** Set if the run has paused: the calls that await a decision. */
  readonly pending?: PendingCall[];
  /** Those calls and the later ones that would need approval, if `plan` asked for it. */
  readonly plan?: Plan;
  /** What the program has saved with `codemode.save`. */
  readonly files?: SavedFile[];
  /** The run's calls, if `recordCalls` asked for them. */
  readonly calls?: CallRecord[];
  /** The same for its fetches, each with its method as `tool`. */
  readonly fetches?: CallRecord[];
}
