// The adapter's options, and what they make of one call of the model's.

import { createHash } from "node:crypto";
import type { ModelMessage, ToolApprovalStatus, ToolExecutionOptions, ToolSet } from "ai";
import type { CodemodeExecutor } from "../executor.js";
import type { ToolkitOptions, ToolkitResumeOptions } from "../toolkit.js";
import type { GivenFiles, Log } from "../types.js";

export type Execution = ToolExecutionOptions<any>;

/** A value, or a function that takes it from the model's call. */
type Given<T> = T | ((options: Execution) => T);

type Verdict = ToolApprovalStatus | PromiseLike<ToolApprovalStatus>;

type ToolApproval<Tools> =
  | { [Name in keyof Tools]?: ToolApprovalStatus | ((input: any, options: { toolCallId: string; messages: ModelMessage[]; toolContext: any; runtimeContext: any }) => Verdict) }
  | ((options: { toolCall: { toolName: string; toolCallId: string; input: any }; tools: Tools; toolsContext: any; messages: ModelMessage[]; runtimeContext: any }) => Verdict);

export interface CodeToolsOptions<Tools extends ToolSet = ToolSet> extends Omit<ToolkitOptions, "resumeTool" | "sessions" | "direct"> {
  /** The default is one with no options. To resume in another process, give one that has a `store`. */
  executor?: CodemodeExecutor;
  /** The name under which the program finds the tools. The default is `tools`. */
  provider?: string;
  /** The conversation's session. Without it there are none. */
  session?: Given<string>;
  /** The person or tenant for whom the model acts. Nothing crosses identities. */
  identity?: Given<string>;
  /** The chat's id. The default is `session`, or else is made from the first message and the first tool call. */
  conversation?: Given<string>;
  /** As in `generateText`, whose own holds too. */
  toolApproval?: ToolApproval<Tools>;
  /** For the functions of `toolApproval`, since the SDK gives its own to no tool. */
  runtimeContext?: Given<object>;
  /** As in `generateText`. For a context that changes, give this object to `generateText` as that of `execute` and of `resume`. */
  toolsContext?: { [Name in keyof Tools]?: unknown };
  /** The tools that change nothing, besides those with MCP's `readOnlyHint` in `metadata.annotations`. */
  readOnly?: (keyof Tools & string)[];
  /** Variables of each program. */
  inputs?: Given<Record<string, unknown>>;
  /** What programs can load. Those that they save are in the `files` of the tool's output. */
  files?: Given<GivenFiles>;
  /** Gets each log as it is written. */
  onLog?: (log: Log) => void;
}

/** The options that are the adapter's, and not the toolkit's. */
export const ADAPTER_OPTIONS = "executor provider session identity conversation toolApproval runtimeContext toolsContext readOnly inputs files onLog".split(" ");

export const valueOf = <T>(given: Given<T> | undefined, execution: Execution): T | undefined => (typeof given === "function" ? (given as (options: Execution) => T)(execution) : given);

function nameOf(options: CodeToolsOptions<any>, option: "identity" | "session" | "conversation", execution: Execution): string | undefined {
  const name = valueOf(options[option], execution);
  // It would be shared with everybody else for whom that happens.
  if (options[option] !== undefined && !name) throw new TypeError(`${option} is ${JSON.stringify(name)}, and not a name`);
  return name;
}

export function runOptionsFor(options: CodeToolsOptions<any>, execution: Execution): ToolkitResumeOptions {
  const session = nameOf(options, "session", execution);
  const conversation = nameOf(options, "conversation", execution) ?? session ?? conversationOf(execution);
  return { identity: nameOf(options, "identity", execution), session, conversation, files: valueOf(options.files, execution), signal: execution.abortSignal, onLog: options.onLog };
}

const digest = (value: unknown) => createHash("sha256").update(JSON.stringify(value)).digest("hex");

/** The SDK has no id for a chat. Two people may well begin with the same words, but a provider gives each call an id of its own. */
function conversationOf({ messages, toolCallId }: Execution): string | undefined {
  const first = messages?.find((message) => message.role === "user");
  if (first === undefined) return undefined;
  const words = typeof first.content === "string" ? first.content : first.content.map((part) => (part.type === "text" ? part.text : "")).join("");
  return digest([words, partsOf(messages).find((part) => part.type === "tool-call")?.toolCallId ?? toolCallId]);
}

/** The calls of one step have the same messages. */
export const turnOf = ({ messages = [] }: Execution): string => digest([messages.length, messages.at(-1)?.content]);

export const partsOf = (messages: ModelMessage[]) => messages.flatMap((message) => (typeof message.content === "string" ? [] : [...message.content]));
