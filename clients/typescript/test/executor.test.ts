// What the executor offers beyond Cloudflare's, over each transport and on each engine.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { CodemodeExecutor, Fault, currentCall, type ExecutorOptions, type Handle, type Log } from "../dist/index.js";
import { gate, open, serve, until } from "./harness.ts";

const echo = (value: unknown) => value;

for (const [engine, transport] of [["quickjs", "stdio"], ["v8", "stdio"], ["quickjs", "socket"], ["v8", "socket"]] as const) {
  test(`${engine} over ${transport}`, async (t) => {
    const flags = [`--engine=${engine}`, "--max-runs=2"];
    const way: ExecutorOptions = transport === "stdio" ? { args: flags } : { url: (await serve(t, ...flags)).url };
    const executor = open(t, way);

    await t.test("a failure has its kind and its place", async () => {
      const outcome = await executor.execute("1;\nthrow new RangeError('far');");
      assert.deepEqual({ ...outcome }, { result: undefined, error: "far", logs: [] });
      assert.deepEqual([outcome.failure?.kind, outcome.failure?.name, outcome.failure?.line, outcome.stats?.engine, outcome.fault], ["throw", "RangeError", 2, engine, undefined]);
    });

    await t.test("concurrent runs keep their own tools and their own context", async () => {
      const context = new AsyncLocalStorage<number>();
      const runs = Array.from({ length: 40 }, (_, i) => context.run(i, () => executor.execute("codemode.who()", { who: () => [i, context.getStore()] })));
      assert.deepEqual((await Promise.all(runs)).map(({ result }) => result), runs.map((_, i) => [i, i]));
    });

    await t.test("logs arrive while the run goes on", async () => {
      const held = gate();
      const seen: Log[] = [];
      const outcome = await executor.execute("console.warn('early'); await codemode.wait(); console.log('late')", { wait: held.wait }, { onLog: (log) => held.open(seen.push(log)) });
      assert.deepEqual(seen, [{ level: "warn", text: "early" }, { level: "log", text: "late" }]);
      assert.deepEqual(outcome.logs, ["[warn] early", "late"]);
      const { fault } = await executor.execute("console.log(1); for (;;);", [], { onLog: () => assert.fail("my bug") });
      assert.match(String(fault?.message), /onLog threw: my bug/);
    });

    await t.test("a signal cancels the run and its tools", async () => {
      const controller = new AbortController();
      let signal: AbortSignal | undefined;
      const wait = () => new Promise(() => ((signal = currentCall()?.signal), controller.abort(new Error("enough"))));
      const { fault, error } = await executor.execute("await codemode.wait()", { wait }, { signal: controller.signal });
      assert.ok(fault instanceof Fault);
      assert.deepEqual([fault.code, fault.callsDispatched, error, signal?.aborted], ["CANCELLED", 1, "Execution was cancelled: enough", true]);
      const early = await executor.execute("codemode.wait()", { wait }, { signal: controller.signal });
      assert.deepEqual([early.fault?.code, early.fault?.callsDispatched], ["CANCELLED", 0]);
    });

    await t.test("runs nest on a full pool", async () => {
      const held = gate();
      async function inner(depth: number): Promise<unknown> {
        const waiting = held.wait();
        if (held.entered === 2) held.open();
        await waiting;
        return depth === 0 ? "bottom" : (await executor.execute(`codemode.inner(${depth - 1})`, { inner })).result;
      }
      assert.deepEqual((await Promise.all([1, 2].map(() => executor.execute("codemode.inner(2)", { inner })))).map(({ result }) => result), ["bottom", "bottom"]);
    });

    await t.test("handles", async () => {
      const code = "let n = 0n; return { add: async (k, at) => [(n += k), await codemode.echo(at.getTime())], more: new Map([[1, () => () => 'deep']]) };";
      const { result, execution = "" } = await executor.execute(code, { echo }, { retainHandles: true });
      const { add, more } = result as { add: Handle; more: Map<number, Handle> };
      assert.deepEqual(await executor.invoke(add, [2n ** 70n, new Date(5)]), { result: [2n ** 70n, 5], logs: [], execution });
      assert.equal((await executor.invoke((await executor.invoke(more.get(1) as Handle)).result as Handle)).result, "deep");
      assert.equal((await executor.invoke(add, [1])).failure?.name, "TypeError");
      assert.match(String((await executor.invoke(add, [echo])).error), /args\[0\] is a function/);
      const other = transport === "socket" ? open(t, way) : executor;
      assert.deepEqual((await other.invoke({ ...add }, [1n, new Date(0)], { providers: { echo: () => "other" } })).result, [2n ** 70n + 1n, "other"]);
      assert.deepEqual([await executor.release(execution), await executor.release(execution)], [true, false]);
      assert.equal((await executor.invoke(add)).fault?.code, "UNKNOWN_EXECUTION");
    });

    await t.test("integers keep their digits", async () => {
      const digits = [9007199254740993n, -(10n ** 30n), 2n ** 60n];
      const { result } = await executor.execute(`[await codemode.get(), JSON.rawJSON("9007199254740993"), 0.30000000000000004, "a\\\\\\",9007199254740993"]`, { get: () => digits });
      assert.deepEqual(result, [digits, 9007199254740993n, 0.30000000000000004, 'a\\",9007199254740993']);
      assert.match(String((await executor.execute('JSON.rawJSON("9".repeat(100001))')).error), /more than 100000 digits/);
    });

    await t.test("what cannot cross fails that call alone", async () => {
      const cycle: unknown[] = [];
      cycle.push({ cycle });
      const replies = [cycle, { rows: [Promise.resolve()] }, new Map([[{}, 1]]), new WeakMap(), "x".repeat(40 << 20), "\ud83d"];
      const { result } = await executor.execute("Promise.all([0, 1, 2, 3, 4, 5].map((i) => codemode.get(i).catch((e) => e.message)))", { get: (i) => replies[i] });
      const wanted = [/^reply\[0\]\.cycle is a cycle/, /^reply\.rows\[0\] is a promise/, /object as a key/, /WeakMap/, /MiB/, /^\ufffd$/];
      wanted.forEach((pattern, i) => assert.match(String((result as string[])[i]).slice(0, 200), pattern));
      const deep = await executor.execute("let v = []; for (let i = 0; i < 990; i++) v = [v]; return (await codemode.echo(v)).flat(Infinity)", { echo });
      assert.deepEqual(deep, { result: [], logs: [] });
    });

    await t.test("a program reaches only what was granted", async () => {
      const code = `Promise.all([["codemode", "constructor"], ["codemode", "__proto__"], ["other", "echo"]].map((n) => __callTool(...n).catch((e) => e.message)))`;
      assert.deepEqual(((await executor.execute(code, { echo })).result as string[]).map((message) => message.includes("not found")), [true, true, true]);
      const forged = await executor.execute(`({ toJSON: () => ({ __codemode_value_v1__: "Function", data: "1" }) })`);
      assert.deepEqual([forged.result, forged.failure?.kind], [undefined, "value"]);
    });

    await t.test("limits, and an endless response", async (t) => {
      const globalOutbound = { fetch: () => new Response(new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1024)) })) };
      const bounded = open(t, { ...way, globalOutbound, limits: { payloadBytes: 65536, calls: 1 } });
      assert.match(String((await bounded.execute("fetch('https://api.test/').catch((e) => `${e.message} ${e.cause?.message}`)")).result), /over the payload limit of 65536/);
      assert.match(String((await bounded.execute("await codemode.echo(); await codemode.echo()", { echo })).error), /at most 1 calls/);
      const patient = await open(t, { ...way, timeout: 120_000 }).execute("1");
      assert.equal(patient.fault?.code, transport === "socket" ? "INVALID_REQUEST" : undefined);
    });

    await t.test("close ends runs, now and later", async (t) => {
      const closing = open(t, way);
      const held = gate();
      const running = closing.execute("codemode.wait()", { wait: held.wait });
      await until(() => held.entered === 1);
      await closing.close();
      assert.deepEqual([(await running).fault?.code, (await running).fault?.callsDispatched, (await closing.execute("1")).fault?.code], ["CLOSED", 1, "CLOSED"]);
    });
  });
}

test("a trace is continued, into tools and nested runs", async (t) => {
  const id = "4bf92f3577b34da6a3ce929d0e0e4736";
  const executor = open(t, { trace: () => ({ traceparent: `00-${id}-00f067aa0ba902b7-01` }) });
  const fns = { trace: () => currentCall()?.trace?.traceparent.split("-")[1], inner: async (): Promise<unknown> => (await executor.execute("codemode.trace()", fns)).result };
  assert.deepEqual((await executor.execute("[await codemode.trace(), await codemode.inner()]", fns)).result, [id, id]);
  const own = "1".repeat(32);
  assert.deepEqual((await executor.execute("[await codemode.trace(), await codemode.inner()]", fns, { trace: { traceparent: `00-${own}-00f067aa0ba902b7-01` } })).result, [own, own]);
  assert.equal(currentCall(), undefined);
});

test("allowHosts has the daemon fetch", async (t) => {
  const server = createServer((_request, response) => response.end("served")).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  assert.equal((await open(t, { allowHosts: [host] }).execute(`(await fetch("http://${host}/")).text()`)).result, "served");
});

test("a full queue is a typed fault", async (t) => {
  const executor = open(t, { args: ["--max-runs=1", "--queue-size=0", "--log-level=error"] });
  const held = gate();
  const first = executor.execute("codemode.wait()", { wait: held.wait });
  await until(() => held.entered === 1);
  const { fault } = await executor.execute("1");
  held.open("done");
  assert.deepEqual([fault?.code, fault?.retryable, fault?.callsDispatched, (await first).result], ["QUEUE_OVERFLOW", true, 0, "done"]);
});

test("wrong options and arguments are named", async (t) => {
  const options: [object, RegExp][] = [
    [{ timout: 1 }, /no option timout/],
    [{ timeout: 0 }, /timeout must be a positive/],
    [{ timeout: "5" }, /timeout must be a positive/],
    [{ limits: { memory: 1 } }, /no limit memory/],
    [{ limits: { calls: 1.5 } }, /limits.calls must be a positive integer/],
    [{ url: "localhost:8780" }, /url must start with/],
    [{ url: "ws://127.0.0.1:1", engine: "v8" }, /engine is for a daemon that/],
    [{ token: "t" }, /token needs url/],
    [{ globalOutbound: {} }, /fetch method/],
    [{ allowHosts: [] }, /at least one host/],
    [{ bindings: { KV: {} } }, /providers or connectors/],
  ];
  for (const [wrong, message] of options) assert.throws(() => new CodemodeExecutor(wrong), message);
  const executor = open(t, { loader: {}, bindings: {} } as ExecutorOptions);
  const calls: [unknown[], RegExp][] = [
    [[1], /code must be a string/],
    [["1", null], /providers must be/],
    [["1", [{ name: "a" }]], /has no fns/],
    [["1", { a: 1 }], /"a" of provider "codemode" is not a function/],
    [["1", [], { connectors: [{ name: "c" }] }], /no binding/],
    [["1", [], { signal: {} }], /AbortSignal/],
  ];
  for (const [args, message] of calls) {
    const { fault, error = "" } = await executor.execute(...(args as [string]));
    assert.match(error, message);
    assert.equal(fault?.code, "INVALID_REQUEST");
  }
});
