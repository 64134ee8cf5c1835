// Code mode for the Vercel AI SDK: `generateText({ model, tools: await codeTools(tools) })`.
//
// The SDK asks for approval before a tool runs, never halfway. So a paused run is answered to the model, which calls
// `resume`, and that call is what the SDK has approved. Its input is filled in with the pending calls, as the daemon
// has them. The SDK validates an approved input again, so an approval holds for those calls and no later ones.

import { jsonSchema, type Tool as SdkTool, type ToolSet } from "ai";
import { consultedFor, note, watch, WATCHED } from "./ai/approvals.js";
import { check, declare, invocations, type Setup } from "./ai/calls.js";
import { ADAPTER_OPTIONS, partsOf, runOptionsFor, turnOf, valueOf, type CodeToolsOptions, type Execution } from "./ai/options.js";
import { toJson } from "./decode.js";
import { CodemodeExecutor } from "./executor.js";
import { Fault, messageOf } from "./fault.js";
import { CHECK, type ModelTool, type Toolkit, type ToolkitResumeOptions, type ToolOutput } from "./toolkit.js";
import type { Tool } from "./types.js";
import { noteWrites } from "./writes.js";

export type { CodeToolsOptions };

/** The input of `resume`, and so of an approval request. */
export interface ResumeInput {
  runId: string;
  /** Only with a function for `identity`, or else for `session`. */
  owner?: string;
  /** The id of the plan whose steps the calls are. One that the program has yet to make has no `index`. */
  plan?: string;
  calls: { index?: number; tool: string; input: unknown }[];
}

/** What a code tool returns: plain JSON. */
export type CodeOutput = Pick<ToolOutput, "text" | "isError" | "images" | "runId" | "files">;

interface Adapter extends Setup {
  executor: CodemodeExecutor;
  toolkit: Toolkit;
  provider: string;
}

/** How many runs' latest pauses are remembered. */
const PAUSES_KEPT = 1000;

/** Turns tools into those through which the model calls them from code. One without `execute` is returned as it is. */
export async function codeTools<Tools extends ToolSet>(tools: Tools, options: CodeToolsOptions<Tools> = {}): Promise<ToolSet> {
  const { executor = new CodemodeExecutor(), provider = "tools", toolApproval = {}, readOnly = [] } = options;
  for (const [option, names] of Object.entries({ toolApproval: Object.keys(toolApproval), readOnly })) {
    const unknown = names.find((name) => !tools[name]?.execute);
    if (unknown) throw new TypeError(`${option} names ${unknown}, which is not one of the tools that a program calls`);
  }
  const setup: Setup = { tools, options };
  const offered: ToolSet = {};
  const fns: Record<string, Tool> = {};
  for (const [name, tool] of Object.entries(tools)) {
    if (tool.execute) fns[name] = await declare(name, tool, setup);
    else offered[name] = tool;
  }
  const toolkitOptions = Object.fromEntries(Object.entries(options).filter(([name]) => !ADAPTER_OPTIONS.includes(name)));
  const forAdapters = { checks: true, allTools: [], [CHECK]: (name: string, input: unknown) => check(name, input, setup) };
  const toolkit = await executor.toolkit([{ name: provider, fns }], { ...toolkitOptions, ...forAdapters, resumeTool: false, sessions: options.session !== undefined });
  const adapter = { ...setup, executor, toolkit, provider };
  const own: ToolSet = Object.fromEntries(toolkit.tools.map((tool) => [tool.name, offer(tool, adapter)]));
  own.resume = resumeTool(adapter);
  const clash = Object.keys(own).find((name) => name in offered);
  if (clash) throw new TypeError(`A tool without execute is named ${clash}, as one of the code tools is`);
  return { ...offered, ...own };
}

function offer({ name, description, inputSchema, readOnly }: ModelTool, adapter: Adapter): SdkTool {
  const { toolkit, options } = adapter;
  if (readOnly) {
    const search = (input: unknown, execution: Execution) => toolkit.call(name, input, runOptionsFor(options, execution));
    return { description, inputSchema: jsonSchema(inputSchema), execute: search, toModelOutput };
  }
  const validate = (value: unknown) => (watch(), { success: true as const, value: Object(value) as object });
  return {
    ...{ [WATCHED]: true },
    description,
    inputSchema: jsonSchema<object>(inputSchema, { validate }),
    needsApproval: (input: object) => (note(input), false),
    async execute(input: object, execution) {
      const given = { ...runOptionsFor(options, execution), inputs: valueOf(options.inputs, execution), turn: turnOf(execution) };
      const output = await answer(input, execution, adapter, given, () => toolkit.call(name, input, given));
      noteWrites(adapter.executor, output.runId, given);
      return output;
    },
    toModelOutput,
  };
}

/** The SDK validates without a context, so the model says whose run to show. The run goes on only for its true owner. */
const ownerOption = (options: CodeToolsOptions<any>) => (options.identity === undefined ? (["session"] as const) : (["identity"] as const)).find((name) => typeof options[name] === "function");

function resumeTool(adapter: Adapter): SdkTool {
  const { toolkit, provider, options } = adapter;
  const named = ownerOption(options);
  const properties = { runId: { type: "string" as const }, ...(named && { owner: { type: "string" as const } }) };
  const isOwner = ({ owner }: ResumeInput, execution: Execution) => !named || owner === valueOf(options[named], execution);
  // An approval that is sent again must still be valid once its run has ended, or the model would not learn the result.
  const lastAsked = new Map<string, Pick<ResumeInput, "calls" | "plan">>();

  async function validate(value: unknown) {
    try {
      const { runId, owner } = value as ResumeInput;
      if (named && typeof owner !== "string") throw new TypeError("owner must be the one that came with the runId");
      const fixed = (name: "identity" | "session") => (name === named ? owner : typeof options[name] === "string" ? options[name] : undefined);
      // With no decisions, a paused run only says again what it waits for.
      const paused = await invocations.exit(() => toolkit.resume(runId, [], { identity: fixed("identity"), session: fixed("session") }));
      const asked = paused.pending ? askedAbout(paused, provider) : (structuredClone(lastAsked.get(runId)) ?? { calls: [] });
      lastAsked.delete(runId);
      lastAsked.set(runId, structuredClone(asked));
      if (lastAsked.size > PAUSES_KEPT) lastAsked.delete(lastAsked.keys().next().value as string);
      watch();
      return { success: true as const, value: { runId, ...(named && { owner }), ...asked } };
    } catch (error) {
      return { success: false as const, error: new Error(messageOf(error)) };
    }
  }

  return {
    ...{ [WATCHED]: true },
    description: "Asks the user to approve the calls on which a run has paused, and then goes on with that run. Call it as soon as a run pauses.",
    inputSchema: jsonSchema<ResumeInput>({ type: "object", properties, required: Object.keys(properties) }, { validate }),
    onInputAvailable({ input, ...execution }) {
      if (!isOwner(input, execution)) input.calls = [];
    },
    needsApproval: (input: ResumeInput) => (note(input), input.calls.length > 0),
    execute(input: ResumeInput, execution) {
      const { runId, calls } = input;
      // A function given as generateText's toolApproval overrides needsApproval, and must not let the model approve.
      if (calls.length > 0 && !isApproved(execution)) throw new Error('Nobody approved these calls. The toolApproval of generateText must return "user-approval" for resume');
      const plan = input.plan && calls.length > 0 ? { id: input.plan, approve: true } : undefined;
      const decisions = plan ? [] : calls.map(({ index }) => ({ index: index as number, approve: true }));
      const given = runOptionsFor(options, execution);
      if (calls[0]) noteWrites(adapter.executor, runId, { ...given, index: calls[0].index });
      return answer(input, execution, adapter, given, () => toolkit.resume(runId, decisions, { ...given, plan }));
    },
    toModelOutput,
  };
}

function askedAbout({ pending = [], plan }: ToolOutput, provider: string): Pick<ResumeInput, "calls" | "plan"> {
  const isPlanned = plan !== undefined && plan.steps.length > pending.length;
  const all = isPlanned ? plan.steps.map((step) => ({ ...step, args: plan.shown?.[step.step] ?? step.args })) : pending;
  const calls = all.map((call) => ({
    ...(call.index !== undefined && { index: call.index }),
    tool: call.provider === provider ? call.tool : `${call.provider}.${call.tool}`,
    input: toJson(call.args.length > 1 ? call.args : (call.args[0] ?? {})),
  }));
  return { ...(isPlanned && { plan: plan.id }), calls };
}

function isApproved({ messages, toolCallId }: Execution): boolean {
  const request = partsOf(messages).findLast((part) => part.type === "tool-approval-request" && part.toolCallId === toolCallId);
  const last = messages.at(-1);
  if (request?.type !== "tool-approval-request" || last?.role !== "tool") return false;
  return last.content.some((part) => part.type === "tool-approval-response" && part.approvalId === request.approvalId && part.approved);
}

async function answer(input: object, execution: Execution, { options }: Adapter, given: ToolkitResumeOptions, run: () => Promise<ToolOutput>): Promise<CodeOutput> {
  const consulted = consultedFor(input);
  if (consulted === undefined && options.toolApproval === undefined) {
    const cause = "generateText has a toolApproval that is a function or names a code tool, or did not make this call";
    throw new Error(`No program was run, since it is not known which calls need approval: ${cause}. Give codeTools the toolApproval for the tools behind it, or {} for none`);
  }
  const { text, isError, images, runId, files, pending } = await invocations.run({ ...consulted, execution }, run).catch((error: unknown) => {
    // After the SDK's timeout the model goes on, and must know what was done.
    if (error instanceof Fault && error.output && execution.abortSignal?.reason?.name === "TimeoutError") return error.output;
    throw error;
  });
  if (pending) {
    const named = ownerOption(options);
    const owner = named ? ` and the owner ${JSON.stringify(given[named])}` : "";
    const advice = `Call resume with the runId "${runId}"${owner} now, without waiting for a decision: here that call is what asks the person.`;
    return { text: `${text}\n\n${advice}`, isError: false, images, runId };
  }
  return { text, isError, images, ...(runId && { runId }), ...(files && { files }) };
}

const toModelOutput: NonNullable<SdkTool["toModelOutput"]> = ({ output }) => {
  const { text, isError, images } = output as CodeOutput;
  if (isError) return { type: "error-text", value: text };
  if (images.length === 0) return { type: "text", value: text };
  const files = images.map(({ mimeType, data }) => ({ type: "file" as const, mediaType: mimeType, data: { type: "data" as const, data } }));
  return { type: "content", value: [{ type: "text", text }, ...files] };
};
