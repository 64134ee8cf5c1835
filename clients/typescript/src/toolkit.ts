// The daemon's toolkit: the few tools through which a model writes and runs code.

import type { Client } from "./client.js";
import type { Connection, Outcome } from "./connection.js";
import { decodeArguments } from "./decode.js";
import { encode } from "./encode.js";
import { Fault } from "./fault.js";
import { givenTo } from "./files.js";
import { Grant } from "./grant.js";
import { run, type Plan } from "./run.js";
import type { Decision, GivenFiles, Owner, PendingCall, Plan as RunPlan, PlanDecision, Providers, Rule, RunLimits, RunOptions, SavedFile } from "./types.js";

export interface ToolkitOptions {
  /** Which tools a program may call, and which need approval. The lists hold patterns, as in docs/mcp.md. */
  policy?: { allow?: string[]; deny?: string[]; readOnly?: boolean; confirm?: string[]; confirmWrites?: boolean; rules?: Rule[] };
  /** Whether a run that pauses is rehearsed, so that all of it can be decided at once. The default is true. */
  plan?: boolean;
  /** Patterns of the tools that the model also gets as ordinary ones. */
  direct?: string[];
  /** Lets a run's writes go side by side. By default they are served in order. */
  parallel?: boolean;
  /** The most that a tool answers the model. */
  outputTokens?: number;
  /** The most that declarations add to the description. With more, the model finds tools by search. */
  inlineTokens?: number;
  /** Whether the model may name sessions. The default is true. */
  sessions?: boolean;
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
  files?: SavedFile[];
  pending?: PendingCall[];
  /** The pending calls, worded for a person. */
  question?: string;
  /** Its `question` is for a person, and `shown` has, by step, arguments with words at the places that a reply will fill. */
  plan?: RunPlan & { question: string; shown?: Record<number, unknown[]> };
  /** The executor's trouble, if that is what `text` tells the model of. */
  fault?: Fault;
}

export interface ToolkitRunOptions extends Pick<RunOptions, "signal" | "onLog" | "trace">, Owner, RunLimits {}

export interface ToolkitResumeOptions extends ToolkitRunOptions {
  /** The session of the run. One that the model names is kept apart, under this one. */
  session?: string;
  files?: GivenFiles;
}

export interface ToolkitCallOptions extends ToolkitResumeOptions {
  /** Names the run, if the tool starts one. */
  runId?: string;
  /** Names the model's message. A session does not wait for a run that another turn has left paused. */
  turn?: string;
  /** Variables of the program, by name, as JSON and bytes. */
  inputs?: Record<string, unknown>;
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
  resume(runId: string, decisions?: Decision[], options?: ToolkitResumeOptions & { plan?: PlanDecision }): Promise<ToolOutput>;
  /** Brings `tools` up to date with the shapes of the replies that an identity has seen since. */
  refresh(owner?: Owner): Promise<void>;
}

interface Prepared extends Pick<Toolkit, "tools" | "instructions"> {
  toolkit: string;
}

const RESUME_OPTIONS = ["signal", "onLog", "trace", "timeout", "limits", "identity", "conversation", "session", "files"];
const CALL_OPTIONS = [...RESUME_OPTIONS, "runId", "turn", "inputs"];

/** The key of the option with which an adapter answers `checkTool`. */
export const CHECK = Symbol("check");

/** Releases a toolkit that nobody can use any more, since a connection may hold only so many. */
const unused = new FinalizationRegistry<{ connection: Connection; toolkit: string }>(({ connection, toolkit }) => {
  connection.request("releaseToolkit", JSON.stringify({ toolkit }), { end() {} });
});

export async function prepareToolkit(client: Client, providers: Providers, options: ToolkitOptions): Promise<Toolkit> {
  const grant = new Grant(providers, [], true);
  grant.check = Reflect.get(options, CHECK);
  const preparation = { method: "prepareToolkit", params: { ...options, ...client.settings.params, providers: grant.declarations } };

  // A toolkit belongs to its connection, so each new one prepares it again.
  function prepare(connection: Connection): Promise<Outcome> {
    const known = connection.toolkits.get(grant);
    if (known) return known;
    const preparing = run(connection, preparation, undefined).then((outcome) => {
      if (outcome.fault) connection.toolkits.delete(grant);
      else unused.register(grant, { connection, toolkit: (outcome.answer as Prepared).toolkit });
      return outcome;
    });
    connection.toolkits.set(grant, preparing);
    return preparing;
  }

  async function request(plan: Plan): Promise<object> {
    const { answer, fault } = await client.attempt(async (connection, parent) => {
      const prepared = await prepare(connection);
      if (prepared.fault) return prepared;
      const { toolkit } = prepared.answer as Prepared;
      return run(connection, { ...plan, params: { toolkit, ...plan.params } }, plan.grant && parent);
    });
    const { output } = answer as { output?: ToolOutput };
    if (fault && output) fault.output = outputOf(output);
    if (fault) throw fault;
    return answer;
  }

  async function send(method: string, params: object, given: ToolkitCallOptions, known: string[]): Promise<ToolOutput> {
    const plan = { ...client.planFor(given, known), method, grant, encoded: { inputs: encode(given.inputs, "inputs", false, false) } };
    const { limits } = client.authority(given);
    return outputOf((await request({ ...plan, params: { limits, files: givenTo(client, given.files), ...params } })) as ToolOutput);
  }

  const { answer, fault } = await client.attempt(prepare);
  if (fault) throw fault;
  let described = answer as Prepared;
  return {
    get tools() {
      return described.tools;
    },
    get instructions() {
      return described.instructions;
    },
    async refresh({ identity } = {}) {
      described = (await request({ method: "describeToolkit", params: {}, identity })) as Prepared;
    },
    call(name, args, given = {}) {
      const params = { name, arguments: args, runId: given.runId, session: given.session, turn: given.turn };
      return send("callToolkit", params, given, CALL_OPTIONS);
    },
    resume: (runId, decisions = [], given = {}) => send("resumeToolkit", { runId, decisions, session: given.session, plan: given.plan }, given, [...RESUME_OPTIONS, "plan"]),
  };
}

function outputOf({ text, isError, images, runId, files, pending, question, plan, fault }: ToolOutput): ToolOutput {
  const output: ToolOutput = { text, isError: isError ?? false, images: images ?? [] };
  if (runId) output.runId = runId;
  if (pending?.length) output.pending = pending.map((call) => ({ ...call, args: decodeArguments(call.args ?? []) }));
  if (plan) output.plan = { ...plan, steps: plan.steps.map((step) => ({ ...step, args: decodeArguments(step.args) })) };
  if (files) output.files = files;
  if (question) output.question = question;
  if (fault) output.fault = new Fault(fault.code, fault.message, fault);
  return output;
}
