// The options of one run, plain JSON and the toolkit. proof/clients has the cases that all clients share.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ToolError } from "../dist/index.js";
import { folder, open, serve } from "./harness.ts";

test("with json, a result is what JSON.stringify writes whole", async (t) => {
  const code = "return { map: new Map([['a', new Set([1n])]]), big: 2n ** 70n, date: new Date(0), nan: NaN, gone: undefined, bytes: new Uint8Array([255]) }";
  const plain = { map: { a: [1] }, big: "1180591620717411303424", date: "1970-01-01T00:00:00.000Z", nan: null, bytes: { __codemode_binary_v1__: "Uint8Array", data: "/w==" } };
  const executor = open(t, { json: true });
  assert.deepEqual((await executor.execute(code)).result, plain);
  assert.equal((await executor.execute("10n", [], { json: false })).result, 10n);
  assert.match((await executor.execute("({ a: new Map([[{}, 1]]) })")).error ?? "", /result\.a is a Map with an object as a key/);
});

test("a run has its own limits and modules, and inputs keep their types", async (t) => {
  const executor = open(t, { modules: { one: "export default 1" } });
  const code = "import one from 'one'; import two from 'two'; return [one, two, day.getTime(), seen.has(3n)]";
  const options = { modules: { two: "export default 2" }, inputs: { day: new Date(5), seen: new Set([3n]) } };
  assert.deepEqual((await executor.execute(code, [], options)).result, [1, 2, 5, true]);
  const twice = "await codemode.f(); await codemode.f();";
  assert.ok((await executor.execute(twice, { f() {} }, { limits: { calls: 1 } })).error);
  assert.equal((await executor.execute(twice, { f() {} })).error, undefined);
});

test("a wrong option is reported, and nothing runs", async (t) => {
  const executor = open(t);
  const f = () => assert.fail("it ran");
  const wrong: [object, object, RegExp][] = [
    [{ f }, { abortSignal: AbortSignal.abort() }, /no option abortSignal\. Did you mean signal\?/],
    [{ f }, { limit: {} }, /Did you mean limits\?/],
    [{ f }, { limits: { memory: 1 } }, /no limit memory/],
    [{ f }, { timeout: -1 }, /timeout must be a positive/],
    [{ f: { call: f, needs_approval: true } }, {}, /Did you mean needsApproval\?/],
    [{ f: { execute: f } }, {}, /use codeTools/],
  ];
  for (const [fns, options, message] of wrong) {
    const { fault } = await executor.execute("codemode.f()", fns as never, options);
    assert.equal(fault?.code, "INVALID_REQUEST");
    assert.match(fault.message, message);
  }
});

test("only a ToolError's data reaches the program", async (t) => {
  const fns = {
    plain: () => Promise.reject(Object.assign(new Error("a"), { data: "secret" })),
    cyclic: () => Promise.reject(new ToolError("b", { data: globalThis })),
  };
  const { result } = await open(t).execute("Promise.all([codemode.plain(), codemode.cyclic()].map((p) => p.catch((e) => [e.message.slice(0, 26), e.data])))", fns);
  assert.deepEqual(result, [
    ["a", undefined],
    ["b (its data cannot be sent", undefined],
  ]);
});

test("another executor on the store resumes a run, with its types", async (t) => {
  const store = join(folder(t), "runs.db");
  const fns = { refund: { call: () => "done", needsApproval: true } };
  const first = open(t, { store });
  const { runId = "", pending = [] } = await first.execute("new Map([[1n, await codemode.refund()]])", fns);
  await first.close();
  const decisions = pending.map(({ index }) => ({ index, approve: true }));
  assert.deepEqual((await open(t, { store }).resume(runId, fns, { decisions })).result, new Map([[1n, "done"]]));
});

test("a toolkit describes and runs tools, and outlives its connection", async (t) => {
  const daemon = await serve(t);
  const inputSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
  const toolkit = await open(t, { url: daemon.url }).toolkit({ double: { description: "Doubles a number.", inputSchema, call: ({ n }: { n: number }) => n * 2 } });
  assert.match(toolkit.tools.find(({ name }) => name === "execute")?.description ?? "", /Doubles a number/);
  assert.equal((await toolkit.call("execute", { code: "tools.double({ n: 'a' })" })).isError, true);

  daemon.child.kill();
  await daemon.exited;
  await serve(t, `--listen=127.0.0.1:${daemon.port}`);
  assert.equal(JSON.parse((await toolkit.call("execute", { code: "tools.double({ n: 21 })" })).text).result, 42);
  await toolkit.refresh();
  assert.match(toolkit.tools[0]?.description ?? "", /Promise<number>/);
});

test("files pass in both directions, also with a daemon at a URL", async (t) => {
  const path = folder(t);
  writeFileSync(join(path, "in"), "a".repeat(300_000));
  const code = `for (const name of ["path", "bytes"]) await codemode.save("out", await codemode.load(name), { append: true })`;
  const files = { path: join(path, "in"), bytes: Buffer.from("!") };
  for (const executor of [open(t, { args: [`--output-dir=${path}`] }), open(t, { url: (await serve(t, `--output-dir=${path}`)).url })]) {
    for (const ended of [await executor.execute(code, [], { files }), await (await executor.toolkit()).call("execute", { code }, { files })]) {
      assert.equal(String(await executor.readFile(ended.files![0]!)), `${"a".repeat(300_000)}!`);
    }
  }
});

test("a plan is approved, and a run cancelled", async (t) => {
  const executor = open(t);
  const paid: unknown[] = [];
  const providers = [{ name: "t", fns: { pay: { needsApproval: true, call: (n: unknown) => void paid.push(n) } } }];
  const code = "for (const n of [1, 2, 3]) await t.pay(n).catch(() => {})";
  const { runId, plan } = await executor.execute(code, providers, { plan: true });
  assert.equal((await executor.resume(runId!, providers, { plan: { id: plan!.id, approve: true, except: [1] } })).error, undefined);
  assert.equal((await executor.cancel((await executor.execute(code, providers)).runId!)).failure?.kind, "abandoned");
  assert.deepEqual(paid, [1, 3]);
});
