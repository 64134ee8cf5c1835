// Code mode for the Vercel AI SDK: `generateText({ model, tools: await codeTools(tools) })`.
//
// The SDK asks for approval before a tool runs, never halfway. So a paused run is answered to the model, which calls
// `resume`, and that call is what the SDK has approved. Its input is filled in with the pending calls, as the daemon
// has them. The SDK validates an approved input again, so an approval holds for those calls and no later ones.

import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import { asSchema, jsonSchema, type ModelMessage, type Tool as SdkTool, type ToolApprovalStatus, type ToolExecutionOptions, type ToolSet } from "ai";
import { toJson } from "./decode.js";
import { CodemodeExecutor } from "./executor.js";
import { messageOf, NeedsApproval, ToolError } from "./fault.js";
import { currentCall } from "./run.js";
import type { ModelTool, Toolkit, ToolkitOptions, ToolkitRunOptions, ToolOutput } from "./toolkit.js";
import type { Owner, Tool } from "./types.js";

type Execution = ToolExecutionOptions<any>;

/** A name, or a function that takes it from the model's call. */
type Named = string | ((options: Execution) => string);

type ApprovalFunction = (input: any, options: { toolCallId: string; messages: ModelMessage[]; toolContext: any }) => ToolApprovalStatus | PromiseLike<ToolApprovalStatus>;

export interface CodeToolsOptions<Tools extends ToolSet = ToolSet> extends Omit<ToolkitOptions, "resumeTool" | "sessions"> {
  /** The default is one with no options. To resume in another process, give one that has a `store`. */
  executor?: CodemodeExecutor;
  /** The name under which the program finds the tools. The default is `tools`. */
  provider?: string;
  /** The conversation's session, or a function that returns it. Without it there are none. */
  session?: Named;
  /** The person or tenant for whom the model acts. Nothing crosses identities. */
  identity?: Named;
  /** The chat's id. The default is `session`, or else is made from the first message and the first tool call. */
  conversation?: Named;
  /** As in `generateText`, whose own sees only the model's calls. It overrides a tool's `needsApproval`. */
  toolApproval?: { [Name in keyof Tools]?: ToolApprovalStatus | ApprovalFunction };
  /** As in `generateText`. For a context that changes, give this object to `generateText` as that of `execute` and of `resume`. */
  toolsContext?: { [Name in keyof Tools]?: unknown };
}

/** The input of `resume`, and so of an approval request. */
export interface ResumeInput {
  runId: string;
  /** Only with a function for `identity`. */
  owner?: string;
  calls: { index: number; tool: string; input: unknown }[];
}

/** The model's call that a program belongs to. */
const executions = new AsyncLocalStorage<Execution>();

/** Turns tools into those through which the model calls them from code. One without `execute` is returned as it is. */
export async function codeTools<Tools extends ToolSet>(tools: Tools, options: CodeToolsOptions<Tools> = {}): Promise<ToolSet> {
  const { executor = new CodemodeExecutor(), provider = "tools", session, toolApproval = {}, identity: _identity, conversation: _conversation, toolsContext: _toolsContext, ...toolkitOptions } = options;
  if (typeof toolApproval === "function") throw new TypeError("toolApproval must be an object, with an entry for each tool that needs one");
  for (const name of Object.keys(toolApproval)) {
    if (!tools[name]?.execute) throw new TypeError(`toolApproval names ${name}, which is not one of the tools that a program calls`);
  }
  const offered: ToolSet = {};
  const fns: Record<string, Tool> = {};
  for (const [name, tool] of Object.entries(tools)) {
    if (tool.execute) fns[name] = await declare(name, tool, options);
    else offered[name] = tool;
  }
  const toolkit = await executor.toolkit([{ name: provider, fns }], { ...toolkitOptions, resumeTool: false, sessions: session !== undefined });
  const own: ToolSet = Object.fromEntries(toolkit.tools.map((tool) => [tool.name, offer(tool, toolkit, options)]));
  own.resume = resumeTool(toolkit, provider, options);
  const clash = Object.keys(own).find((name) => name in offered);
  if (clash) throw new TypeError(`A tool without execute is named ${clash}, as one of the code tools is`);
  return { ...offered, ...own };
}

const nameOf = (named: Named | undefined, execution: Execution) => (typeof named === "function" ? named(execution) : named);

function ownerOf({ identity, conversation, session }: CodeToolsOptions<any>, execution: Execution): Owner {
  const name = nameOf(identity, execution);
  // Its runs would be shared with everybody else for whom that happens.
  if (identity !== undefined && !name) throw new TypeError(`identity is ${JSON.stringify(name)}, and not a name`);
  return { identity: name, conversation: nameOf(conversation ?? session, execution) ?? conversationOf(execution) };
}

/** The SDK has no id for a chat. Two people may well begin with the same words, but a provider gives each call an id of its own. */
function conversationOf({ messages, toolCallId }: Execution): string | undefined {
  const first = messages?.find((message) => message.role === "user");
  if (first === undefined) return undefined;
  const words = typeof first.content === "string" ? first.content : first.content.map((part) => (part.type === "text" ? part.text : "")).join("");
  const firstCall = partsOf(messages).find((part) => part.type === "tool-call")?.toolCallId ?? toolCallId;
  return createHash("sha256").update(JSON.stringify([words, firstCall])).digest("hex");
}

const partsOf = (messages: ModelMessage[]) => messages.flatMap((message) => (typeof message.content === "string" ? [] : [...message.content]));

function offer(tool: ModelTool, toolkit: Toolkit, options: CodeToolsOptions<any>): SdkTool {
  return {
    description: tool.description,
    inputSchema: jsonSchema(tool.inputSchema),
    execute: (input, execution) => {
      const session = nameOf(options.session, execution);
      return answer(execution, options, (given) => toolkit.call(tool.name, input, { ...given, session }));
    },
    toModelOutput,
  };
}

function resumeTool(toolkit: Toolkit, provider: string, options: CodeToolsOptions<any>): SdkTool {
  // The SDK validates without a context, so the model says whose run to show. The run goes on only under the true identity.
  const needsOwner = typeof options.identity === "function";
  const properties = { runId: { type: "string" as const }, ...(needsOwner && { owner: { type: "string" as const } }) };

  async function validate(value: unknown) {
    try {
      const { runId, owner } = value as ResumeInput;
      const identity = typeof options.identity === "function" ? owner : options.identity;
      // With no decisions, a paused run only says again what it waits for.
      const { pending = [] } = await executions.exit(() => toolkit.resume(runId, [], { identity }));
      const calls = pending.map((call) => ({
        index: call.index,
        tool: call.provider === provider ? call.tool : `${call.provider}.${call.tool}`,
        input: toJson(call.args.length > 1 ? call.args : (call.args[0] ?? {})),
      }));
      return { success: true as const, value: { runId, ...(needsOwner && { owner }), calls } };
    } catch (error) {
      return { success: false as const, error: new Error(messageOf(error)) };
    }
  }

  return {
    description: "Asks the user to approve the calls on which a run has paused, and then goes on with that run. Call it as soon as a run pauses.",
    inputSchema: jsonSchema<ResumeInput>({ type: "object", properties, required: Object.keys(properties) }, { validate }),
    needsApproval: ({ calls }: ResumeInput) => calls.length > 0,
    execute: ({ runId, calls }: ResumeInput, execution) => {
      // A function given as generateText's toolApproval overrides needsApproval, and must not let the model approve.
      if (calls.length > 0 && !isApproved(execution)) throw new Error('Nobody approved these calls. The toolApproval of generateText must return "user-approval" for resume');
      const decisions = calls.map(({ index }) => ({ index, approve: true }));
      return answer(execution, options, (given) => toolkit.resume(runId, decisions, given));
    },
    toModelOutput,
  };
}

function isApproved({ messages, toolCallId }: Execution): boolean {
  const request = partsOf(messages).findLast((part) => part.type === "tool-approval-request" && part.toolCallId === toolCallId);
  const last = messages.at(-1);
  if (request?.type !== "tool-approval-request" || last?.role !== "tool") return false;
  return last.content.some((part) => part.type === "tool-approval-response" && part.approvalId === request.approvalId && part.approved);
}

/** What a code tool returns: plain JSON. */
export type CodeOutput = Pick<ToolOutput, "text" | "isError" | "images" | "runId">;

async function answer(execution: Execution, options: CodeToolsOptions<any>, run: (given: ToolkitRunOptions) => Promise<ToolOutput>): Promise<CodeOutput> {
  const given = { ...ownerOf(options, execution), signal: execution.abortSignal };
  const { text, isError, images, runId, pending } = await executions.run(execution, run, given);
  if (pending) {
    const owner = typeof options.identity === "function" ? ` and the owner ${JSON.stringify(given.identity)}` : "";
    const advice = `Call resume with the runId "${runId}"${owner} now, without waiting for a decision: here that call is what asks the person.`;
    return { text: `${text}\n\n${advice}`, isError: false, images, runId };
  }
  return { text, isError, images, ...(runId && { runId }) };
}

const toModelOutput: NonNullable<SdkTool["toModelOutput"]> = ({ output }) => {
  const { text, isError, images } = output as CodeOutput;
  if (isError) return { type: "error-text", value: text };
  if (images.length === 0) return { type: "text", value: text };
  const files = images.map(({ mimeType, data }) => ({ type: "file" as const, mediaType: mimeType, data: { type: "data" as const, data } }));
  return { type: "content", value: [{ type: "text", text }, ...files] };
};

async function declare(name: string, tool: SdkTool, options: CodeToolsOptions<any>): Promise<Tool> {
  return {
    description: typeof tool.description === "string" ? tool.description : undefined,
    inputSchema: await jsonSchemaOf(tool.inputSchema),
    outputSchema: tool.outputSchema && (await jsonSchemaOf(tool.outputSchema)),
    call: (input: unknown) => serve(name, tool, input, options),
  };
}

/** A Standard Schema need not have a JSON Schema. The model then goes by the description, and the schema still validates. */
async function jsonSchemaOf(schema: SdkTool["inputSchema"]): Promise<object | undefined> {
  try {
    return await asSchema(schema).jsonSchema;
  } catch {
    return undefined;
  }
}

async function validated(schema: SdkTool["inputSchema"], value: unknown, subject: string): Promise<unknown> {
  const result = await asSchema(schema).validate?.(value);
  if (result?.success === false) throw new ToolError(`Invalid ${subject}: ${result.error.message}`);
  return result ? result.value : value;
}

/** Takes the steps that the SDK takes when a model calls the tool. */
async function serve(name: string, tool: SdkTool, given: unknown, options: CodeToolsOptions<any>): Promise<unknown> {
  const execution = executions.getStore();
  const call = currentCall();
  // A run that was approved elsewhere may go on while `resume` only looks at it. Its tools wait for a context.
  if (execution === undefined || call === undefined) throw new NeedsApproval();
  const { messages } = execution;
  const toolCallId = call.key ?? execution.toolCallId;
  const input = await validated(tool.inputSchema, given ?? {}, `input for tool "${name}"`);
  let context = execution.context?.[name] ?? options.toolsContext?.[name];
  if (tool.contextSchema) context = await validated(tool.contextSchema, context, `context for tool "${name}"`);

  const setting = options.toolApproval?.[name];
  let status = typeof setting === "function" ? await setting(input, { toolCallId, messages, toolContext: context }) : setting;
  if (setting === undefined) {
    const needed = typeof tool.needsApproval === "function" ? await tool.needsApproval(input, { toolCallId, messages, context }) : tool.needsApproval;
    status = needed ? "user-approval" : undefined;
  }
  const { type, reason } = typeof status === "object" ? (status as { type: string; reason?: string }) : { type: status, reason: undefined };
  if (type === "denied") throw new ToolError(`The call of "${name}" was denied${reason ? `: ${reason}` : ""}`);
  if (type !== undefined && type !== "not-applicable" && type !== "approved" && !call.approved) throw new NeedsApproval();

  const reply = await tool.execute?.(input, { ...execution, toolCallId, context, abortSignal: call.signal });
  if (typeof reply?.[Symbol.asyncIterator] !== "function") return reply;
  // A tool that streams preliminary results ends with its final one.
  let last: unknown;
  for await (const output of reply) last = output;
  return last;
}
