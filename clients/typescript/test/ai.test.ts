// The adapter, in the real AI SDK.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { convertToModelMessages, readUIMessageStream, tool, type ModelMessage } from "ai";
import * as v from "valibot";
import { z } from "zod";
import { codeTools } from "../dist/ai.js";
import { run, shop, stream } from "./agent.ts";
import { folder, open } from "./harness.ts";

const user = (code: string): ModelMessage[] => [{ role: "user", content: code }];
const respond = (approvalId: string, approved: boolean): ModelMessage => ({ role: "tool", content: [{ type: "tool-approval-response", approvalId, approved }] });
const ledger = (path: string) => (existsSync(join(path, "ledger")) ? readFileSync(join(path, "ledger"), "utf8").trim().split("\n") : []);

test("tools keep their schemas, transforms and context", async (t) => {
  const tools = await codeTools(
    {
      greet: tool({
        description: "Greets someone.",
        inputSchema: z.object({ name: z.string().transform((name) => name.toUpperCase()), times: z.number().default(2) }),
        contextSchema: z.object({ greeting: z.string() }),
        execute: ({ name, times }, { context, messages }) => `${context.greeting} ${name} ${times} ${messages.length}`,
      }),
      count: tool({
        inputSchema: v.object({ to: v.pipe(v.number(), v.minValue(1)) }),
        async *execute({ to }) {
          for (let n = 1; n <= to; n++) yield n;
        },
      }),
      inBrowser: tool({ inputSchema: z.object({}), outputSchema: z.string() }),
    },
    { executor: open(t), toolsContext: { greet: { greeting: "Hello" } } },
  );
  assert.match(String(tools.execute?.description), /Greets someone/);
  assert.ok(tools.inBrowser);
  const code = "return new Map([[await tools.greet({ name: 'a' }), [await tools.count({ to: 3 }), 10n]]])";
  assert.equal((await run(tools, user(code))).text, 'text: {"Hello A 2 1":[3,10]}');
  assert.match((await run(tools, user(code), { toolsContext: { execute: { greet: { greeting: "Bye" } } } })).text, /Bye A/);
  assert.match((await run(tools, user("tools.count({ to: 0 })"))).text, /^error-text: .*Invalid input for tool .*count/s);
  assert.match((await run(tools, user("tools.greet({ name: 1 })"))).text, /^error-text: .*name/s);
});

test("a failure is the model's to read, and aborting reaches the tool", async (t) => {
  const controller = new AbortController();
  let aborted: Promise<unknown> | undefined;
  const tools = await codeTools(
    {
      broken: tool({ inputSchema: z.object({}), execute: (): Promise<string> => Promise.reject(new Error("out of stock")) }),
      wait: tool({
        inputSchema: z.object({}),
        execute(_, { abortSignal }) {
          aborted = once(abortSignal!, "abort");
          controller.abort();
          return aborted;
        },
      }),
    },
    { executor: open(t) },
  );
  assert.match((await run(tools, user("await tools.broken()"))).text, /^error-text: .*out of stock/s);
  await assert.rejects(run(tools, user("await tools.wait()"), { abortSignal: controller.signal }));
  assert.ok(await aborted);
});

test("each approval resumes in a new process, and holds only for the calls that it showed", (t) => {
  const path = folder(t);
  const file = join(path, "messages.json");
  const turn = (messages: ModelMessage[]) => {
    writeFileSync(file, JSON.stringify(messages));
    const { text, requests } = JSON.parse(execFileSync(process.execPath, [join(import.meta.dirname, "agent.ts"), path], { encoding: "utf8" }));
    return { text, request: requests[0], messages: JSON.parse(readFileSync(file, "utf8")) as ModelMessage[] };
  };

  const first = turn(user("await tools.credit({ amount: 1 }); let last; for (const amount of [5, 40, 50]) last = await tools.refund({ amount }); if (String(last).startsWith('refund')) await tools.refund({ amount: 60 }); return 'done'"));
  assert.deepEqual(first.request.toolCall.input.calls, [{ index: 2, tool: "refund", input: { amount: 40 } }, { tool: "refund", input: { amount: 50 } }]);
  assert.deepEqual(ledger(path), ["credit 1", "refund 5"]);

  const approved = [...first.messages, respond(first.request.approvalId, true)];
  const second = turn(approved);
  assert.deepEqual(second.request.toolCall.input.calls, [{ index: 4, tool: "refund", input: { amount: 60 } }]);
  turn(approved); // as when a button is pressed twice
  assert.deepEqual(ledger(path), ["credit 1", "refund 5", "refund 40", "refund 50"]);

  assert.match(turn([...second.messages, respond(second.request.approvalId, true)]).text, /^text: .*done/);
  assert.deepEqual(ledger(path), ["credit 1", "refund 5", "refund 40", "refund 50", "refund 60"]);
});

test("a signed approval survives streaming and the messages of a chat UI", async (t) => {
  const path = folder(t);
  const tools = await codeTools(shop(path), { executor: open(t) });
  const messages = user("tools.refund({ amount: 50 })");
  let shown: any;
  for await (const message of readUIMessageStream({ stream: stream(tools, messages).toUIMessageStream() })) shown = JSON.parse(JSON.stringify(message));
  const part = shown.parts.at(-1);
  assert.deepEqual([part.state, part.input.calls[0].input], ["approval-requested", { amount: 50 }]);
  part.state = "approval-responded";
  part.approval.approved = true;
  assert.equal(await stream(tools, [...messages, ...(await convertToModelMessages([shown], { tools }))]).text, "text: refund 50");
  assert.deepEqual(ledger(path), ["refund 50"]);
});

test("toolApproval asks or denies, and neither a refusal nor the model approves", async (t) => {
  const path = folder(t);
  const tools = await codeTools(shop(path), { executor: open(t), toolApproval: { credit: "user-approval", refund: { type: "denied", reason: "not today" } } });
  assert.match((await run(tools, user("tools.refund({ amount: 1 })"))).text, /denied: not today/);

  const messages = user("tools.credit({ amount: 1 })");
  const asked = await run(tools, messages);
  const request = asked.content.find((part) => part.type === "tool-approval-request");
  assert.ok(request);
  assert.match((await run(tools, [...messages, ...asked.responseMessages, respond(request.approvalId, false)])).text, /^execution-denied/);
  assert.match((await run(tools, messages, { toolApproval: () => undefined })).text, /Nobody approved/);
  assert.deepEqual(ledger(path), []);
  await assert.rejects(codeTools(shop(path), { toolApproval: { refnud: "user-approval" } as never }), /names refnud/);
});

test("sessions are off unless the caller names one", async (t) => {
  const executor = open(t);
  const [plain, mine, theirs] = await Promise.all([undefined, "mine", "theirs"].map((session) => codeTools({}, { executor, session })));
  assert.doesNotMatch(JSON.stringify(plain?.execute?.inputSchema), /session/);
  await run(mine!, user("const kept = 7"));
  assert.equal((await run(mine!, user("kept"))).text, "text: 7");
  assert.match((await run(theirs!, user("kept"))).text, /^error-text/);
});

test("a repeat is stopped in its own chat only", async (t) => {
  const path = folder(t);
  const tools = await codeTools(shop(path), { executor: open(t) });
  const [fails, mended] = [user("await tools.credit({amount: 1}); oops()"), user("await tools.credit({amount: 1})")];
  const { responseMessages } = await run(tools, fails);
  assert.match((await run(tools, [...fails, ...responseMessages, ...mended])).text, /repeatWrites/);
  assert.equal((await run(tools, mended)).text, "text: credit 1");
  assert.equal(ledger(path).length, 2);
});

test("nothing crosses identities", async (t) => {
  const path = folder(t);
  const tools = await codeTools(shop(path), { executor: open(t), session: "main", identity: ({ context }) => context.user });
  const as = (name: string, messages: ModelMessage[]) => run(tools, messages, { toolsContext: { execute: { user: name }, resume: { user: name } } });
  await as("ann", user("const salary = 7"));
  assert.match((await as("bob", user("salary"))).text, /^error-text/);
  const asking = user("await tools.refund({amount: salary * 10})");
  const paused = await as("ann", asking);
  const request = paused.content.find((part) => part.type === "tool-approval-request");
  const approved = [...asking, ...paused.responseMessages, respond(request!.approvalId, true)];
  await as("bob", approved);
  assert.deepEqual(ledger(path), []);
  assert.equal((await as("ann", approved)).text, "text: refund 70");
});

test("the example of docs/frameworks.md runs", (t) => {
  const [, example = ""] = /^```ts\n(.*?)^```/ms.exec(readFileSync(join(import.meta.dirname, "../../../docs/frameworks.md"), "utf8")) ?? [];
  const source = `
    const model = (await import("./test/agent.ts")).model();
    const messages = [{ role: "user", content: "await tools.refund({ order: 7 })" }];
    ${example.replace('"runs.db"', JSON.stringify(join(folder(t), "runs.db")))}
    console.log(result.text);`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-"], { input: source, cwd: join(import.meta.dirname, ".."), encoding: "utf8" });
  assert.equal(output, `${/\); \/\/ (.*)/.exec(example)?.[1]}\ntext: refunded 7\n`);
});
