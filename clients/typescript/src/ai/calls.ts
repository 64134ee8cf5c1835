// Takes a program's call through the steps that the SDK takes when a model calls the tool.

import { AsyncLocalStorage } from "node:async_hooks";
import { asSchema, type Tool as SdkTool, type ToolSet } from "ai";
import { NeedsApproval, ToolError } from "../fault.js";
import { currentCall } from "../run.js";
import type { Tool } from "../types.js";
import type { Consulted } from "./approvals.js";
import { valueOf, type CodeToolsOptions, type Execution } from "./options.js";

/** The model's call that a program belongs to. */
export const invocations = new AsyncLocalStorage<Consulted & { execution: Execution }>();

/** The tools that a program calls, and the adapter's options. */
export interface Setup {
  tools: ToolSet;
  options: CodeToolsOptions<any>;
}

export async function declare(name: string, tool: SdkTool, setup: Setup): Promise<Tool> {
  const annotations = tool.metadata?.annotations as { readOnlyHint?: unknown } | undefined;
  return {
    description: typeof tool.description === "string" ? tool.description : undefined,
    inputSchema: await jsonSchemaOf(tool.inputSchema),
    outputSchema: tool.toModelOutput ? undefined : tool.outputSchema && (await jsonSchemaOf(tool.outputSchema)),
    readOnly: annotations?.readOnlyHint === true || setup.options.readOnly?.includes(name),
    call: (input: unknown) => serve(name, input, setup),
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

/** Returns a call as its tool would get it. */
async function prepare(name: string, given: unknown, { tools, options }: Setup) {
  const invocation = invocations.getStore();
  const call = currentCall();
  // A run that was approved elsewhere may go on while `resume` only looks at it. Its tools wait for a context.
  if (invocation === undefined || call === undefined) throw new NeedsApproval();
  const { execution, toolApproval } = invocation;
  const tool = tools[name] as SdkTool;
  const input = await validated(tool.inputSchema, given ?? {}, `input for tool "${name}"`);
  let context = execution.context?.[name] ?? options.toolsContext?.[name];
  if (tool.contextSchema) context = await validated(tool.contextSchema, context, `context for tool "${name}"`);
  const abortSignal = AbortSignal.any(execution.abortSignal ? [call.signal, execution.abortSignal] : [call.signal]);
  return { name, tool, input, toolApproval, approved: call.approved, execution, own: { ...execution, toolCallId: call.key ?? execution.toolCallId, context, abortSignal } };
}

type Prepared = Awaited<ReturnType<typeof prepare>>;

/** Throws if the call is denied. Of the SDK's rules and the adapter's, the stricter holds. */
async function needsApproval({ name, tool, input, toolApproval, execution, own }: Prepared, { tools, options }: Setup): Promise<boolean> {
  const { toolCallId, messages, context } = own;
  const about = <T extends object>(members: T) =>
    Object.defineProperty({ ...members, messages }, "runtimeContext", {
      enumerable: true,
      get() {
        if (options.runtimeContext !== undefined) return valueOf(options.runtimeContext, execution);
        throw new ToolError(`"${name}" was not called: its toolApproval reads runtimeContext, which the SDK gives to no tool. Give runtimeContext to codeTools`);
      },
    }) as any;

  const verdicts: unknown[] = [];
  for (const rules of [toolApproval, options.toolApproval]) {
    if (typeof rules === "function") {
      const toolCall = { type: "tool-call", toolName: name, toolCallId, input };
      verdicts.push(await rules(about({ toolCall, tools, toolsContext: { ...options.toolsContext, ...execution.context } })));
    } else if (rules && Object.hasOwn(rules, name) && rules[name] != null) {
      const rule = rules[name];
      verdicts.push(typeof rule === "function" ? await rule(input, about({ toolCallId, toolContext: context })) : rule);
    }
  }
  if (verdicts.length === 0) return Boolean(typeof tool.needsApproval === "function" ? await tool.needsApproval(input, { toolCallId, messages, context }) : tool.needsApproval);

  const statuses = verdicts.map((verdict) => (typeof verdict === "object" && verdict ? verdict : { type: verdict }) as { type?: string; reason?: string });
  const denial = statuses.find(({ type }) => type === "denied");
  if (denial) throw new ToolError(`The call of "${name}" was denied${denial.reason ? `: ${denial.reason}` : ""}`);
  return statuses.some(({ type }) => type != null && type !== "not-applicable" && type !== "approved");
}

/** Answers the daemon's question whether a call would need approval. */
export async function check(name: string, given: unknown, setup: Setup): Promise<string> {
  return (await needsApproval(await prepare(name, given, setup), setup)) ? "yes" : "";
}

async function serve(name: string, given: unknown, setup: Setup): Promise<unknown> {
  const prepared = await prepare(name, given, setup);
  const { tool, input, own, approved } = prepared;
  if (!approved) await tool.onInputAvailable?.({ ...own, input });
  if ((await needsApproval(prepared, setup)) && !approved) throw new NeedsApproval();

  let output = await tool.execute?.(input, own);
  // A tool that streams preliminary results ends with its final one.
  if (typeof output?.[Symbol.asyncIterator] === "function") {
    const results = output;
    output = undefined;
    for await (output of results);
  }
  return shown(prepared, output);
}

const textOf = (parts: { text?: string }[]) => parts.map((part) => part.text ?? "").join("\n");

/** A program may hand the model whatever it gets, so it gets only what the model would. */
async function shown({ tool, input, own }: Prepared, output: any): Promise<unknown> {
  const isMcpResult = Array.isArray(output?.content);
  const told = await tool.toModelOutput?.({ toolCallId: own.toolCallId, input, output });
  if (isMcpResult && output.isError === true) throw new ToolError(told?.type === "text" ? told.value : textOf(told?.type === "content" ? (told.value as object[]) : output.content));
  if (told === undefined) return output;
  if (isMcpResult && tool.toModelOutput?.name === "mcpToModelOutput") return { ...output, _meta: undefined };
  if (told.type === "execution-denied") throw new ToolError(told.reason ?? "The call was denied");
  if (told.type.startsWith("error")) throw new ToolError(typeof told.value === "string" ? told.value : JSON.stringify(told.value), { unknown: true });
  return told.value;
}
