// Reaching a daemon, losing it, and reaching it again.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { WebSocketServer } from "ws";
import type { Handle } from "../dist/index.js";
import { command, folder, gate, open, serve, until } from "./harness.ts";

/** A load balancer with one backend at a time. */
async function balance(t: TestContext, port: number) {
  const backend = { port, url: "" };
  const server = createServer((near) => {
    const far = connect(backend.port, "127.0.0.1");
    near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
  }).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  backend.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return backend;
}

/** Wraps the command in one that notes its process id. */
function traceable(t: TestContext) {
  const path = join(folder(t), "codemode");
  writeFileSync(path, `#!/bin/sh\necho $$ > "$0.pid"\nexec "${command}" "$@"\n`, { mode: 0o755 });
  return { path, pid: () => Number(readFileSync(`${path}.pid`, "utf8")) };
}

function isRunning(pid: number): boolean {
  try {
    return !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

function startNode(t: TestContext, options: object, then: string) {
  const source = `import { CodemodeExecutor } from "${import.meta.resolve("../dist/index.js")}"; const executor = new CodemodeExecutor(${JSON.stringify(options)}); ${then}`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", source], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill("SIGKILL"));
  const state = { child, output: "" };
  child.stdout.on("data", (chunk) => (state.output += chunk));
  return state;
}

test("the token is sent, and a wrong one is a fault that does not show it", async (t) => {
  const token = "0123456789abcdef0123456789abcdef";
  const file = join(folder(t), "tokens");
  writeFileSync(file, `alice:${token}\n`, { mode: 0o600 });
  const { url } = await serve(t, `--token-file=${file}`);
  assert.equal((await open(t, { url, token }).execute("1")).result, 1);
  assert.equal((await open(t, { url }).execute("1")).fault?.code, "UNAUTHORIZED");
  const tokens = ["expired-secret", token];
  const executor = open(t, { url, token: async () => tokens.shift() ?? "" });
  const { fault } = await executor.execute("1");
  assert.deepEqual([fault?.code, fault?.retryable, fault?.message.includes("secret")], ["UNAUTHORIZED", false, false]);
  assert.equal((await executor.execute("2")).result, 2);
});

test("a lost daemon fails its runs, and later runs reconnect", async (t) => {
  const [first, second] = await Promise.all([serve(t), serve(t)]);
  const backend = await balance(t, first.port);
  const executor = open(t, { url: backend.url });
  const held = gate();
  const running = executor.execute("codemode.wait()", { wait: held.wait });
  await until(() => held.entered === 1);
  backend.port = second.port;
  first.child.kill("SIGKILL");
  const { fault } = await running;
  assert.deepEqual([fault?.code, fault?.retryable, fault?.callsDispatched, held.entered], ["UNAVAILABLE", true, 1, 1]);
  assert.equal((await executor.execute("2")).result, 2);
});

test("a drain loses no run", async (t) => {
  const [first, second] = await Promise.all([serve(t), serve(t)]);
  const backend = await balance(t, first.port);
  const executor = open(t, { url: backend.url });
  const held = gate();
  const long = executor.execute("await codemode.wait(); return codemode.inner()", { wait: held.wait, inner: async () => (await executor.execute("'nested'")).result });
  await until(() => held.entered === 1);
  backend.port = second.port;
  first.child.kill("SIGTERM");
  let effects = 0;
  for (let i = 0; i < 100; i++) assert.deepEqual(await executor.execute("codemode.count()", { count: () => ++effects }), { result: i + 1, logs: [] });
  held.open();
  assert.equal((await long).result, "nested");
  await first.exited;
  assert.equal((await executor.execute("3")).result, 3);
});

test("a run that a drain cuts short is not sent again", async (t) => {
  const [first, second] = await Promise.all([serve(t, "--drain-timeout=50ms"), serve(t)]);
  const backend = await balance(t, first.port);
  const executor = open(t, { url: backend.url });
  const cut = executor.execute("await new Promise((resolve) => setTimeout(resolve, 5000))");
  await executor.execute("'sent after it'");
  await new Promise((resolve) => setTimeout(resolve, 500));
  backend.port = second.port;
  first.child.kill("SIGTERM");
  assert.equal((await cut).error, "the daemon has stopped");
});

test("a lost connection keeps the logs, and does not vouch for a copied handle", async (t) => {
  const { url, child } = await serve(t);
  const executor = open(t, { url });
  const held = gate();
  const { result } = await executor.execute("return { f: async () => { console.log('kept'); await new Promise((r) => setTimeout(r, 100)); await codemode.wait(); } }", { wait: held.wait }, { retainHandles: true });
  const lost = executor.invoke({ ...(result as { f: Handle }).f }, [], { providers: { wait: held.wait } });
  await until(() => held.entered === 1);
  child.kill("SIGKILL");
  const { logs, fault } = await lost;
  assert.deepEqual([logs, fault?.code, fault?.retryable], [["kept"], "UNAVAILABLE", false]);
});

test("only a request that never began is sent again, and a peer that breaks the protocol is left", async (t) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  t.after(() => server.close());
  await once(server, "listening");
  const endings = [1001, "answer", 1011, "not JSON", "silence"];
  server.on("connection", (socket) =>
    socket.on("message", (data) => {
      const { id, method } = JSON.parse(String(data));
      if (method === "initialize") socket.send(JSON.stringify({ id, result: { limits: {} } }));
      const ending = method === "execute" ? endings.shift() : "silence";
      if (typeof ending === "number") socket.close(ending);
      else if (ending !== "silence") socket.send(ending === "answer" ? JSON.stringify({ id, result: { result: "again" } }) : String(ending));
    }),
  );
  const executor = open(t, { url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}` });
  assert.equal((await executor.execute("1")).result, "again");
  assert.match(String((await executor.execute("1")).error), /status 1011/);
  assert.match(String((await executor.execute("1")).error), /broke the protocol/);
  const controller = new AbortController();
  const ignored = executor.execute("1", [], { signal: controller.signal });
  await until(() => endings.length === 0);
  controller.abort();
  assert.equal((await ignored).fault?.code, "CANCELLED");
});

test("a daemon that cannot be reached or started is named", async (t) => {
  const { url, child, exited } = await serve(t);
  child.kill("SIGKILL");
  await exited;
  assert.match(String((await open(t, { url }).execute("1")).error), /^Cannot reach the daemon at 127.0.0.1:\d+: .*ECONNREFUSED/);
  assert.match(String((await open(t, { command: join(folder(t), "absent") }).execute("1")).error), /^Cannot start .*absent .*ENOENT/);
  const { fault } = await open(t, { args: ["--no-such-flag"] }).execute("1");
  assert.deepEqual([fault?.code, fault?.message.includes("no-such-flag")], ["INVALID_REQUEST", true]);
});

test("a child that died is started again, and close stops it", async (t) => {
  const { path, pid } = traceable(t);
  const executor = open(t, { command: path });
  const { fault } = await executor.execute("codemode.kill()", { kill: () => new Promise(() => process.kill(pid(), "SIGKILL")) });
  assert.deepEqual([fault?.code, fault?.callsDispatched], ["UNAVAILABLE", 1]);
  assert.equal((await executor.execute("2")).result, 2);
  assert.ok(isRunning(pid()));
  await executor.close();
  assert.ok(!isRunning(pid()));
});

test("Node lives for as long as a run does, and no longer", async (t) => {
  const { path, pid } = traceable(t);
  for (const options of [{ command: path }, { url: (await serve(t)).url }]) {
    const node = startNode(t, options, `await executor.execute("1"); console.log((await executor.execute("new Promise((r) => setTimeout(r, 200, 'late'))")).result);`);
    await until(() => node.child.exitCode !== null && node.child.stdout.closed);
    assert.deepEqual([node.child.exitCode, node.output], [0, "late\n"]);
  }
  await until(() => !isRunning(pid()));
});

test("the child does not outlive a Node that is killed during a run", async (t) => {
  const { path, pid } = traceable(t);
  const node = startNode(t, { command: path }, `await executor.execute("await codemode.tell(); for (;;);", { tell: () => console.log("running") });`);
  await until(() => node.output !== "");
  assert.ok(isRunning(pid()));
  node.child.kill("SIGKILL");
  await until(() => !isRunning(pid()));
});
