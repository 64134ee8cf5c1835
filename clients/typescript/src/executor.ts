/// <reference lib="esnext.disposable" preserve="true" />

import { Connection, type Outcome } from "./connection.js";
import { decodeRich } from "./decode.js";
import { encode } from "./encode.js";
import { Fault, invalid, messageOf } from "./fault.js";
import { Grant } from "./grant.js";
import { settle, type Settings } from "./options.js";
import { frames, run, type Frame, type Plan } from "./run.js";
import type { ExecuteOptions, ExecuteResult, ExecutorOptions, Handle, InvokeOptions, Provider, RunOptions } from "./types.js";

/** The pauses, in milliseconds, before a request that a draining daemon never began is sent again. */
const RESEND_PAUSES = [0, 25, 100, 400];

/** What serves each handle's tool calls. */
const grants = new WeakMap<Handle, Grant>();

/**
 * Runs programs in a codemode daemon, while their tools run here. It connects, or starts its daemon, at the first run,
 * and again whenever that is gone. Any number of runs may be in progress, and it keeps Node alive only while one is.
 */
export class CodemodeExecutor {
  readonly #options: ExecutorOptions;
  readonly #settings: Settings;
  /** The current connection, and those that are finishing their runs. */
  readonly #connections = new Set<Connection>();
  #current: Connection | undefined;
  #closed = false;

  /** Throws a TypeError or a RangeError if an option is wrong. */
  constructor(options: ExecutorOptions = {}) {
    this.#settings = settle(options);
    this.#options = { ...options };
  }

  /** Runs a program. It never rejects: any trouble is in `error`. A record of functions is the provider `codemode`. */
  execute(code: string, providers: Provider[] | Provider["fns"] = [], options?: ExecuteOptions): Promise<ExecuteResult> {
    return this.#run(options ?? {}, () => {
      if (typeof code !== "string") throw invalid("The code must be a string");
      const grant = new Grant(providers, options?.connectors ?? []);
      const params = { ...this.#settings.params, retainHandles: options?.retainHandles, providers: grant.declarations, code: code.toWellFormed() };
      return { method: "execute", params, grant };
    });
  }

  /** Calls a function that a run with `retainHandles` returned. It never rejects. The arguments keep their types. */
  invoke(handle: Handle, args: unknown[] = [], options?: InvokeOptions): Promise<ExecuteResult> {
    return this.#run(options ?? {}, () => {
      if (typeof handle?.execution !== "string" || !Number.isSafeInteger(handle.id)) throw invalid("That is not a handle: run the program with retainHandles, and take a function from its result");
      if (!Array.isArray(args)) throw invalid("The arguments must be an array");
      const remembered = options?.providers || options?.connectors ? undefined : grants.get(handle);
      const grant = remembered ?? new Grant(options?.providers ?? [], options?.connectors ?? []);
      const native = !grants.has(handle); // a copy's execution may have native outbound, for all that is known here
      return { method: "invoke", params: { execution: handle.execution, handle: handle.id }, args: encode(args, "args", true), grant, native };
    });
  }

  /** Ends a retained execution. It resolves to false if that had ended already, and rejects with any other {@link Fault}. */
  async release(execution: string): Promise<boolean> {
    const { fault } = await this.#send({ method: "release", params: { execution } }, undefined);
    if (fault && fault.code !== "UNKNOWN_EXECUTION") throw fault;
    return !fault;
  }

  /** Ends the runs in progress with the fault `CLOSED`, as it will any later one, and stops a daemon that it started. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(Array.from(this.#connections, (connection) => connection.close(closed())));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #run(options: RunOptions, prepare: () => Plan & { grant: Grant }): Promise<ExecuteResult> {
    try {
      const { signal, onLog } = options;
      if (signal != null && typeof signal.addEventListener !== "function") throw invalid("signal must be an AbortSignal");
      const { globalOutbound: outbound, allowHosts, limits } = this.#options;
      const trace = options.trace ?? frames.getStore()?.call.params.trace ?? this.#options.trace?.();
      const plan = { ...prepare(), signal, onLog, trace, outbound, largestBody: limits?.payloadBytes };
      plan.native ||= allowHosts !== undefined;
      return resultOf(await this.#send(plan, this.#parent()), plan.grant);
    } catch (error) {
      const fault = error instanceof Fault ? error : invalid(messageOf(error));
      return withDetails({ result: undefined, error: fault.message }, { fault });
    }
  }

  /** Finds the call of this executor's that the caller is serving, if it is still in flight. */
  #parent(): Frame | undefined {
    let frame = frames.getStore();
    while (frame && !(this.#connections.has(frame.connection) && frame.connection.isServing(frame.call.id))) frame = frame.outer;
    return frame;
  }

  /** A nested run stays on its parent's connection, where the daemon keeps room for it even while it drains. */
  async #send(plan: Plan, parent: Frame | undefined): Promise<Outcome> {
    for (let attempt = 0; ; attempt++) {
      if (this.#closed) return { answer: {}, fault: closed() };
      const outcome = await run(parent?.connection ?? this.#connection(), plan, parent?.call.id);
      const pause = RESEND_PAUSES[attempt];
      if (!outcome.resend || parent || pause === undefined) return outcome;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  #connection(): Connection {
    if (this.#current && !this.#current.retired) return this.#current;
    const connection: Connection = new Connection(this.#settings.dial, () => this.#connections.delete(connection));
    this.#connections.add(connection);
    return (this.#current = connection);
  }
}

const closed = () => new Fault("CLOSED", "The executor is closed");

function withDetails(result: ExecuteResult, details: Pick<ExecuteResult, "failure" | "fault" | "stats">): ExecuteResult {
  for (const [name, value] of Object.entries(details)) if (value) Object.defineProperty(result, name, { value, configurable: true });
  return result;
}

function resultOf({ answer, fault }: Outcome, grant: Grant): ExecuteResult {
  if (fault?.code === "INVALID_REQUEST") throw invalid(grant.reword(fault.message));
  const { execution, stats } = answer;
  const logs = (answer.logs ?? []).map(({ level, text }) => (level === "warn" || level === "error" ? `[${level}] ${text}` : text));
  const rest = execution ? { logs, execution } : { logs };
  if (fault) return withDetails({ result: undefined, error: fault.message || fault.code, ...rest }, { fault, stats });

  let failure = answer.error;
  if (!failure) {
    const toHandle = (id: number) => {
      const handle = Object.freeze({ execution: execution as string, id });
      grants.set(handle, grant);
      return handle;
    };
    try {
      return withDetails({ result: decodeRich(answer.result, execution ? toHandle : undefined), ...rest }, { stats });
    } catch (error) {
      failure = { kind: "value", name: "TypeError", message: `The answer cannot be returned: ${messageOf(error)}` };
    }
  }
  // Callers of Cloudflare's executor compare this message whole.
  const error = failure.kind === "timeout" ? "Execution timed out" : failure.message;
  return withDetails({ result: undefined, error, ...rest }, { failure, stats });
}
