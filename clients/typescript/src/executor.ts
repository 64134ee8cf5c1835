/// <reference lib="esnext.disposable" preserve="true" />

import { Client } from "./client.js";
import type { Outcome } from "./connection.js";
import { decodeArguments, decodeRich, flatten, toJson } from "./decode.js";
import { encode } from "./encode.js";
import { Fault, invalid, messageOf } from "./fault.js";
import { givenTo, readSaved } from "./files.js";
import { Grant } from "./grant.js";
import type { Plan } from "./run.js";
import { prepareToolkit, type Toolkit, type ToolkitOptions } from "./toolkit.js";
import type { ExecuteOptions, ExecuteResult, ExecutorOptions, Handle, InvokeOptions, Owner, Providers, ResumeOptions, RunOptions, SavedFile } from "./types.js";

const RUN_OPTIONS = ["connectors", "signal", "onLog", "trace", "json", "identity", "conversation"];
const INVOKE_OPTIONS = [...RUN_OPTIONS, "providers"];
const RESUME_OPTIONS = [...RUN_OPTIONS, "timeout", "limits", "recordCalls", "decisions", "plan", "files"];
const EXECUTE_OPTIONS = [...RUN_OPTIONS, "timeout", "limits", "recordCalls", "modules", "inputs", "runId", "session", "retryOf", "stopRepeats", "repeatWrites", "retainHandles", "plan", "files"];

/** What serves each handle's tool calls. */
const grants = new WeakMap<Handle, Grant>();

/**
 * Runs programs in a codemode daemon, while their tools run here. It connects, or starts its daemon, at the first run,
 * and again whenever that is gone. Any number of runs may be in progress, and it keeps Node alive only while one is.
 */
export class CodemodeExecutor {
  readonly #client: Client;

  /** Throws a TypeError or a RangeError if an option is wrong. */
  constructor(options: ExecutorOptions = {}) {
    this.#client = new Client(options);
  }

  /** Runs a program. It never rejects: any trouble is in `error`. A record of functions is the provider `codemode`. */
  execute(code: string, providers: Providers = [], options?: ExecuteOptions): Promise<ExecuteResult> {
    return this.#run(options ?? {}, EXECUTE_OPTIONS, (given) => {
      if (typeof code !== "string") throw invalid("The code must be a string");
      const grant = new Grant(providers, given.connectors ?? []);
      const { retainHandles, recordCalls, runId, session, retryOf, stopRepeats, repeatWrites, plan } = given;
      const params = {
        ...this.#client.authority(given),
        richValues: true,
        retainHandles,
        recordCalls,
        runId,
        session,
        retryOf,
        stopRepeats,
        plan,
        files: givenTo(this.#client, given.files),
        repeatWrites,
        modules: { ...this.#client.settings.params.modules, ...given.modules },
        providers: grant.declarations,
        code: code.toWellFormed(),
      };
      const inputs = given.inputs == null ? undefined : encode(given.inputs, "inputs", true);
      return { method: "execute", params, encoded: { inputs }, grant };
    });
  }

  /** Goes on with a paused run, with the tools that it may use now. For a finished run it returns the result again. It never rejects. */
  resume(runId: string, providers: Providers = [], options?: ResumeOptions): Promise<ExecuteResult> {
    return this.#run(options ?? {}, RESUME_OPTIONS, (given) => {
      const grant = new Grant(providers, given.connectors ?? []);
      const { decisions, recordCalls, plan } = given;
      const params = { ...this.#client.authority(given), richValues: true, runId, decisions, plan, recordCalls, providers: grant.declarations };
      return { method: "resume", params: { ...params, files: givenTo(this.#client, given.files) }, grant };
    });
  }

  /** Ends a paused or interrupted run for good. The result has its `calls` so far. It never rejects. */
  cancel(runId: string, owner: Owner = {}): Promise<ExecuteResult> {
    return this.#run(owner, RUN_OPTIONS, () => ({ method: "resume", params: { runId, cancel: true }, grant: new Grant([], []) }));
  }

  /** Returns the bytes of a file that a run has saved, wherever the daemon is. */
  readFile(file: SavedFile, { identity }: Owner = {}): Promise<Uint8Array> {
    return readSaved(this.#client, file, identity);
  }

  /** Calls a function that a run with `retainHandles` returned. It never rejects. The arguments keep their types. */
  invoke(handle: Handle, args: unknown[] = [], options?: InvokeOptions): Promise<ExecuteResult> {
    return this.#run(options ?? {}, INVOKE_OPTIONS, (given) => {
      if (typeof handle?.execution !== "string" || !Number.isSafeInteger(handle.id)) throw invalid("That is not a handle: run the program with retainHandles, and take a function from its result");
      if (!Array.isArray(args)) throw invalid("The arguments must be an array");
      const remembered = given.providers || given.connectors ? undefined : grants.get(handle);
      const grant = remembered ?? new Grant(given.providers ?? [], given.connectors ?? []);
      const native = !grants.has(handle); // a copy's execution may have native outbound, for all that is known here
      return { method: "invoke", params: { execution: handle.execution, handle: handle.id }, encoded: { args: encode(args, "args", true) }, grant, native };
    });
  }

  /** Ends a retained execution. It resolves to false if that had ended already, and rejects with any other {@link Fault}. */
  async release(execution: string, { identity }: Owner = {}): Promise<boolean> {
    const { fault } = await this.#client.send({ method: "release", params: { execution }, identity });
    if (fault && fault.code !== "UNKNOWN_EXECUTION") throw fault;
    return !fault;
  }

  /** Ends a session, and forgets what it holds. It rejects with a {@link Fault}. */
  async closeSession(session: string, { identity }: Owner = {}): Promise<void> {
    const { fault } = await this.#client.send({ method: "closeSession", params: { session }, identity });
    if (fault) throw fault;
  }

  /** Says that a run's writes were rolled back, so that they are made again: all, or those since it paused on the call `index`. It rejects with a {@link Fault}. */
  async undone(runId: string, { identity, index }: Owner & { index?: number } = {}): Promise<void> {
    const { fault } = await this.#client.send({ method: "undone", params: { runId, index }, identity });
    if (fault) throw fault;
  }

  /** Turns tools into the few that a model needs to use them through code. A record of tools is the provider `tools`. It rejects with a {@link Fault}. */
  toolkit(providers: Providers = [], options: ToolkitOptions = {}): Promise<Toolkit> {
    return prepareToolkit(this.#client, providers, options);
  }

  /** Ends the runs in progress with the fault `CLOSED`, as it will any later one, and stops a daemon that it started. */
  close(): Promise<void> {
    return this.#client.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #run<Options extends RunOptions>(options: Options, known: string[], prepare: (options: Options) => Plan & { grant: Grant }): Promise<ExecuteResult> {
    try {
      const shared = this.#client.planFor(options, known);
      const own = prepare(options);
      const outcome = await this.#client.send({ ...shared, ...own, native: shared.native || own.native });
      return resultOf(outcome, own.grant, options.json ?? this.#client.options.json ?? false);
    } catch (error) {
      const fault = error instanceof Fault ? error : invalid(messageOf(error));
      return withDetails({ result: undefined, error: fault.message }, { fault });
    }
  }
}

function withDetails(result: ExecuteResult, details: Partial<ExecuteResult>): ExecuteResult {
  for (const [name, value] of Object.entries(details)) if (value) Object.defineProperty(result, name, { value, configurable: true });
  return result;
}

function resultOf({ answer, fault }: Outcome, grant: Grant, json: boolean): ExecuteResult {
  if (fault?.code === "INVALID_REQUEST") throw invalid(grant.reword(fault.message));
  const { execution, stats, runId, calls, fetches, files } = answer;
  const details = { stats, runId, calls, fetches, files };
  const logs = (answer.logs ?? []).map(({ level, text }) => (level === "warn" || level === "error" ? `[${level}] ${text}` : text));
  const rest = execution ? { logs, execution } : { logs };
  if (fault) return withDetails({ result: undefined, error: fault.message || fault.code, ...rest }, { fault, ...details });

  const toHandle = (id: number) => {
    const handle = Object.freeze({ execution: execution as string, id });
    grants.set(handle, grant);
    return handle;
  };
  let failure = answer.error;
  let pending: ExecuteResult["pending"];
  let plan: ExecuteResult["plan"];
  try {
    if (!failure) {
      const value = decodeRich(answer.result, execution ? toHandle : undefined);
      return withDetails({ result: json ? toJson(flatten(value, ["result"])) : value, ...rest }, details);
    }
    pending = answer.pending?.map((call) => ({ ...call, args: decodeArguments(call.args ?? []) }));
    plan = answer.plan && { ...answer.plan, steps: answer.plan.steps.map((step) => ({ ...step, args: decodeArguments(step.args) })) };
  } catch (error) {
    failure = { kind: "value", name: "TypeError", message: `The answer cannot be returned: ${messageOf(error)}` };
  }
  // Callers of Cloudflare's executor compare this message whole.
  const error = failure.kind === "timeout" ? "Execution timed out" : failure.message;
  return withDetails({ result: undefined, error, ...rest }, { failure, pending, plan, ...details });
}
