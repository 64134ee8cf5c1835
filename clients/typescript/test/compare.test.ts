// Each case runs twice in the real AI SDK: with the model calling the tools, and with a program calling them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test, type TestContext } from "node:test";
import { generateText, isStepCount, tool, type ModelMessage, type ToolSet } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";
import { codeTools } from "../dist/ai.js";
import { Writes } from "../dist/index.js";
import { run, stream, usage } from "./agent.ts";
import { open } from "./harness.ts";

type Call = [string, object];
type Case = (effects: unknown[]) => { tools: ToolSet; settings?: object; options?: object };

const user = (content: string): ModelMessage[] => [{ role: "user", content }];
const none = z.object({});
const paying = (effects: unknown[], more = {}) => tool({ inputSchema: z.object({ amount: z.number() }), execute: ({ amount }) => (effects.push(amount), `paid ${amount}`), ...more });
const PAY: Call[] = [["pay", { amount: 500 }]];
const FIVE = [1, 2, 3, 4, 5].map((amount): Call => ["pay", { amount }]);

function answered(result: Awaited<ReturnType<typeof run>>, approved: boolean): ModelMessage[] {
  const requests = result.content.filter((part) => part.type === "tool-approval-request").filter((part) => !part.isAutomatic);
  const content = requests.map(({ approvalId }) => ({ type: "tool-approval-response" as const, approvalId, approved }));
  return content.length > 0 ? [...result.responseMessages, { role: "tool", content }] : [];
}

async function play(tools: ToolSet, settings: object, steps: Call[][], approved: boolean) {
  const seen = { told: "", rounds: 0 };
  const model = new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      seen.told = JSON.stringify(prompt.filter(({ role }) => role === "tool"));
      const runId = /Call resume with the runId \\"(\w+)/.exec(JSON.stringify(prompt.at(-1)))?.[1];
      const calls = runId ? [["resume", { runId }] as Call] : (steps.shift() ?? []);
      const content = calls.map(([toolName, input], i) => ({ type: "tool-call" as const, toolCallId: `${prompt.length}-${i}`, toolName, input: JSON.stringify(input) }));
      return { content, finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop", raw: "" }, usage, warnings: [] };
    },
  });
  for (const messages = user("go"); ; seen.rounds++) {
    const more = answered(await generateText({ model, tools, messages, stopWhen: isStepCount(10), ...settings }), approved);
    if (more.length === 0) return seen;
    messages.push(...more);
  }
}

async function compare(t: TestContext, make: Case, steps: Call[][], expected: { effects: unknown[]; approved?: boolean; rounds?: number; told?: string; hidden?: string }) {
  const together = (step: Call[]) => `await Promise.all([${step.map(([name, input]) => `tools.${name}(${JSON.stringify(input)}).catch((e) => e.message)`).join()}])`;
  for (const throughProgram of [false, true]) {
    const effects: unknown[] = [];
    const { tools, settings = {}, options } = make(effects);
    const offered = throughProgram ? await codeTools(tools, { executor: open(t), ...options }) : tools;
    const script: Call[][] = throughProgram ? [[["execute", { code: `[${steps.map(together).join()}]` }]]] : [...steps];
    const { told, rounds } = await play(offered, settings, script, expected.approved ?? true);
    assert.deepEqual({ effects, rounds }, { effects: expected.effects, rounds: expected.rounds ?? 0 }, told);
    assert.ok(told.includes(expected.told ?? ""), told);
    assert.ok(expected.hidden === undefined || !told.includes(expected.hidden), told);
  }
}

test("the toolApproval of generateText", async (t) => {
  const original = Object.hasOwn;
  const ruled = (rule: unknown): Case => (effects) => ({ tools: { pay: paying(effects) }, settings: { toolApproval: { pay: rule } } });
  await compare(t, ruled("user-approval"), [PAY], { approved: false, effects: [], rounds: 1 });
  await compare(t, ruled("user-approval"), [FIVE], { effects: [1, 2, 3, 4, 5], rounds: 1 });
  await compare(t, ruled({ type: "denied", reason: "not today" }), [PAY], { effects: [], told: "not today" });
  assert.equal(Object.hasOwn, original);
});

test("calls at the same time keep their own toolApproval, also when streamed", async (t) => {
  const effects: number[] = [];
  const tools = await codeTools({ pay: paying(effects) }, { executor: open(t) });
  const pay = (amount: number) => {
    const given = [tools, user(`tools.pay({amount: ${amount}})`), { toolApproval: amount % 2 ? { pay: "denied" } : undefined }] as const;
    return amount < 10 ? run(...given) : stream(...given).text;
  };
  await Promise.all(Array.from({ length: 20 }, (_, amount) => pay(amount)));
  assert.deepEqual(effects.toSorted((a, b) => a - b), [0, 2, 4, 6, 8, 10, 12, 14, 16, 18]);
});

test("rules that cannot be seen are refused until codeTools has them", async (t) => {
  const byRole = ({ toolCall, runtimeContext }: any) => (toolCall.toolName === "pay" && runtimeContext?.role === "guest" ? "denied" : undefined);
  const settings = { toolApproval: byRole, runtimeContext: { role: "guest" } };
  const given = (options: object): Case => (effects) => ({ tools: { pay: paying(effects) }, settings, options });
  for (const options of [{}, { toolApproval: byRole }, settings]) await compare(t, given(options), [PAY], { effects: [] });
});

test("needsApproval, onInputAvailable and toModelOutput", async (t) => {
  const large: Case = (effects) => ({ tools: { pay: paying(effects, { needsApproval: ({ amount }: any) => amount > 1 }) } });
  await compare(t, large, [FIVE], { approved: false, effects: [1], rounds: 1 });
  const hooked: Case = (effects) => ({ tools: { pay: paying(effects, { onInputAvailable: () => void effects.push("seen") }) } });
  await compare(t, hooked, [PAY], { effects: ["seen", 500] });
  const whoami = tool({ inputSchema: none, execute: () => ({ name: "ann", token: "T0K" }), toModelOutput: ({ output }) => ({ type: "text", value: output.name }) });
  await compare(t, () => ({ tools: { whoami } }), [[["whoami", {}]]], { effects: [], told: "ann", hidden: "T0K" });
});

test("an MCP server's refusal throws, and its read-only mark is read", async (t) => {
  const effects: unknown[] = [];
  const charge = tool({ inputSchema: none, execute: () => ({ content: [{ type: "text", text: "card declined" }], isError: true }) });
  const balance = tool({ inputSchema: none, metadata: { annotations: { readOnlyHint: true } }, execute: () => 7 });
  const all = { charge, balance, own: tool({ inputSchema: none, execute: () => 1 }), pay: paying(effects) };
  assert.match((await run(await codeTools(all, { executor: open(t) }), user("await tools.charge({}); await tools.pay({amount: 1})"))).text, /failedCalls.*card declined/);
  const reading = await codeTools(all, { executor: open(t), policy: { readOnly: true }, readOnly: ["own"] });
  assert.equal((await run(reading, user("await tools.balance({}) + await tools.own({})"))).text, "text: 8");
  assert.deepEqual(effects, []);
  await assert.rejects(codeTools(all, { executor: open(t), policy: { deny: ["pya"] } }), /matches no tool/);
});

test("after the SDK's timeout the model knows what was done", async (t) => {
  const slow = tool({ inputSchema: none, execute: async (_, { abortSignal }) => void (abortSignal!.aborted || (await once(abortSignal!, "abort"))) });
  const tools = await codeTools({ pay: paying([]), slow }, { executor: open(t) });
  await run(tools, user("1"));
  assert.match((await run(tools, user("await tools.pay({amount: 5}); await tools.slow({})"), { timeout: { toolMs: 2000 } })).text, /completedCalls.*paid 5.*retryOf/);
});

test("an approval that is sent again gets the result, unless its writes were undone", async (t) => {
  const table: unknown[] = [];
  const tools = await codeTools({ pay: paying(table, { needsApproval: true }) }, { executor: open(t) });
  const asking = user("tools.pay({amount: 1})");
  const approved = [...asking, ...answered(await run(tools, asking), true)];
  const writes = new Writes();
  await writes.track(() => run(tools, approved));
  table.pop();
  await writes.undone();
  for (let round = 0; round < 2; round++) assert.equal((await run(tools, approved)).text, "text: paid 1");
  assert.deepEqual(table, [1]);
});

test("a session is one person's, goes on after a refusal, and has logs and inputs", async (t) => {
  const [effects, logs]: unknown[][] = [[], []];
  const options = { session: ({ context }: any) => context.user, inputs: { rate: 21 }, onLog: ({ text }: any) => logs!.push(text) };
  const tools = await codeTools({ pay: paying(effects!, { needsApproval: true }) }, { executor: open(t), ...options });
  const as = (name: string, messages: ModelMessage[]) => run(tools, messages, { toolsContext: { execute: { user: name }, resume: { user: name } } });
  const asking = user("tools.pay({amount: 1})");
  const paused = await as("ann", asking);
  await as("bob", [...asking, ...answered(paused, true)]);
  const stolen = await as("bob", [...asking, ...paused.responseMessages.slice(0, 2)]);
  assert.doesNotMatch(JSON.stringify(stolen.steps[0]?.content), /amount/);
  const refused = [...asking, ...answered(paused, false)];
  const after = [...refused, ...(await as("ann", refused)).responseMessages, ...user("console.log('hi'); rate * 2")];
  assert.equal((await as("ann", after)).text, "text: 42");
  assert.match((await as("", user("1"))).text, /not a name/);
  assert.deepEqual([effects, logs], [[], ["hi"]]);
});
