// The daemon's toolkit: the few tools through which a model writes and runs code.

import type { Client } from "./client.js";
import type { Connection, Outcome } from "./connection.js";
import { decodeArguments } from "./decode.js";
import { Grant } from "./grant.js";
import { run } from "./run.js";
import type { Decision, PendingCall, Providers, RunLimits, RunOptions } from "./types.js";

/** How a toolkit describes its tools, and how much it answers. */
export interface ToolkitOptions {
  /** Whether the model gets a `resume` tool where a run can pause. The default is true. */
  resumeTool?: boolean;
}

/** One of a toolkit's tools, to offer to a model. */
export interface ModelTool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  readOnly?: boolean;
}

/** What a toolkit's tool answers the model. If there is `pending`, the run has paused. */
export interface ToolOutput {
  text: string;
  isError: boolean;
  /** `data` is Base64. */
  images: { mimeType: string; data: string }[];
  runId?: string;
  pending?: PendingCall[];
}

export interface ToolkitRunOptions extends Pick<RunOptions, "signal" | "onLog" | "trace">, RunLimits {}

export interface ToolkitCallOptions extends ToolkitRunOptions {
  /** Names the run, if the tool starts one. */
  runId?: string;
  /** The session of the run, whichever the model names. */
  session?: string;
}

/** Its methods reject with a Fault. A program's failure is an output with `isError`. */
export interface Toolkit {
  /** The tools to offer to the model. */
  readonly tools: ModelTool[];
  /** Text for the model's system prompt. */
  readonly instructions: string;
  /** Serves the model's call of one of `tools`. */
  call(name: string, args: unknown, options?: ToolkitCallOptions): Promise<ToolOutput>;
  /** Goes on with a paused run, and returns what the model's call would have. */
  resume(runId: string, decisions?: Decision[], options?: ToolkitRunOptions): Promise<ToolOutput>;
}

interface Prepared extends Pick<Toolkit, "tools" | "instructions"> {
  toolkit: unknown;
}

const RESUME_OPTIONS = ["signal", "onLog", "trace", "timeout", "limits"];
const CALL_OPTIONS = [...RESUME_OPTIONS, "runId", "session"];

export async function prepareToolkit(client: Client, providers: Providers, options: ToolkitOptions): Promise<Toolkit> {
  const grant = new Grant(providers, [], true);
  const preparation = { method: "prepareToolkit", params: { providers: grant.declarations, options } };

  // A toolkit belongs to its connection, so each new one prepares it again.
  async function prepare(connection: Connection): Promise<Outcome> {
    const preparing = connection.toolkits.get(grant) ?? run(connection, preparation, undefined);
    connection.toolkits.set(grant, preparing);
    const outcome = await preparing;
    if (outcome.fault) connection.toolkits.delete(grant);
    return outcome;
  }

  async function send(method: string, params: object, given: ToolkitRunOptions, known: string[]): Promise<ToolOutput> {
    const plan = { ...client.planFor(given, known), method, grant };
    const authority = client.authority(given);
    const { answer, fault } = await client.attempt(async (connection, parent) => {
      const prepared = await prepare(connection);
      if (prepared.fault) return prepared;
      const { toolkit } = prepared.answer as Prepared;
      return run(connection, { ...plan, params: { toolkit, ...authority, ...params } }, parent);
    });
    if (fault) throw fault;
    const { text, isError = false, images, runId } = answer as ToolOutput;
    const pending = answer.pending?.map((call) => ({ ...call, args: decodeArguments(call.args ?? []) }));
    return { text, isError, images: images ?? [], ...(runId && { runId }), ...(pending?.length && { pending }) };
  }

  const { answer, fault } = await client.attempt(prepare);
  if (fault) throw fault;
  const { tools, instructions = "" } = answer as Prepared;
  return {
    tools,
    instructions,
    call(name, args, given = {}) {
      const params = { name, arguments: args, runId: given.runId, session: given.session, modules: client.settings.params.modules };
      return send("callToolkit", params, given, CALL_OPTIONS);
    },
    resume: (runId, decisions = [], given = {}) => send("resumeToolkit", { runId, decisions }, given, RESUME_OPTIONS),
  };
}
