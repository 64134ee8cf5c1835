// An agent of the AI SDK, with the SDK's mock model. As a program, it goes on with the messages in a folder.

import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateText, isStepCount, simulateStreamingMiddleware, streamText, tool, wrapLanguageModel, type ModelMessage, type ToolSet } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";
import { codeTools } from "../dist/ai.js";
import { CodemodeExecutor } from "../dist/index.js";

export const usage = { inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 }, outputTokens: { total: 1, text: 1, reasoning: 0 } };

/** Reduces what the toolkit tells the model of a success to the program's value. */
function plain(text?: string) {
  if (!text?.startsWith('{"result":')) return text;
  const { result } = JSON.parse(text);
  return typeof result === "string" ? result : JSON.stringify(result);
}

/** A model that runs the user's message as code, resumes when it is told to, and then repeats the last tool result. */
export const model = () =>
  new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      const last = prompt.at(-1)?.content.at(-1) as any;
      const text: string = last.text ?? `${last.output.type}: ${plain(last.output.value ?? last.output.reason)}`;
      const runId = /Call resume with the runId "(.*?)"/.exec(text)?.[1];
      const owner = /and the owner "(.*?)"/.exec(text)?.[1];
      const [toolName, input] = last.type === "text" ? ["execute", { code: text }] : runId ? ["resume", { runId, owner }] : [];
      if (toolName === undefined) return { content: [{ type: "text", text }], finishReason: { unified: "stop", raw: "" }, usage, warnings: [] };
      const call = { type: "tool-call" as const, toolCallId: `call-${prompt.length}`, toolName, input: JSON.stringify(input) };
      return { content: [call], finishReason: { unified: "tool-calls", raw: "" }, usage, warnings: [] };
    },
  });

export const run = (tools: ToolSet, messages: ModelMessage[], more: object = {}) => generateText({ model: model(), tools, messages, stopWhen: isStepCount(10), ...more });

export const stream = (tools: ToolSet, messages: ModelMessage[], more: object = {}) =>
  streamText({ model: wrapLanguageModel({ model: model(), middleware: simulateStreamingMiddleware() }), tools, messages, stopWhen: isStepCount(10), experimental_toolApprovalSecret: "secret", ...more });

/** Tools that write to a file, where a write that is repeated shows. */
export function shop(folder: string) {
  const write = (line: string) => (appendFileSync(join(folder, "ledger"), `${line}\n`), line);
  const inputSchema = z.object({ amount: z.number() });
  return {
    credit: tool({ inputSchema, execute: ({ amount }) => write(`credit ${amount}`) }),
    refund: tool({ inputSchema, needsApproval: ({ amount }) => amount > 10, execute: ({ amount }) => write(`refund ${amount}`) }),
  };
}

if (import.meta.filename === process.argv[1]) {
  const folder = process.argv[2] ?? "";
  const messages: ModelMessage[] = JSON.parse(readFileSync(join(folder, "messages.json"), "utf8"));
  const result = await run(await codeTools(shop(folder), { executor: new CodemodeExecutor({ store: join(folder, "runs.db") }) }), messages);
  writeFileSync(join(folder, "messages.json"), JSON.stringify([...messages, ...result.responseMessages]));
  console.log(JSON.stringify({ text: result.text, requests: result.content.filter((part) => part.type === "tool-approval-request") }));
}
