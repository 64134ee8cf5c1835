// Takes the steps of the shared cases, and prints what it sees. proof/clients/cases_test.go has the format.
//
// Usage: node cases.ts FILE [URL]

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { encode } from "../dist/encode.js";
import { CodemodeExecutor, currentCall, NeedsApproval, ToolError, type ExecuteResult, type Handle, type ToolFunction } from "../dist/index.js";

const [path = "", url] = process.argv.slice(2);
const suite = JSON.parse(readFileSync(path, "utf8"));
await using executor = new CodemodeExecutor({ url });

for (const { steps } of suite.cases) {
  const writes: number[] = [];
  let runId = "";
  let handle: Handle;

  const write = async (ms: number) => {
    await sleep(ms);
    writes.push(ms);
    return ms;
  };
  const behaviours: Record<string, ToolFunction> = {
    write,
    echo: (...args) => args,
    fail: ({ message, ...details }) => Promise.reject(new ToolError(message, details)),
    crash: (ms) => write(ms).then(() => Promise.reject(new Error("the connection was reset"))),
    describe: () => ({ ...currentCall(), signal: undefined }),
    execute: async (code) => (await executor.execute(code)).result,
    hang: () => once(currentCall()!.signal, "abort"),
    pause: (ms) => (currentCall()?.approved ? write(ms) : Promise.reject(new NeedsApproval())),
  };
  const fns = Object.fromEntries(suite.tools.map(({ name, does, ...tool }: any) => [name, { ...tool, call: behaviours[does] }]));
  const providers = [{ name: "t", fns, orderWrites: true }];

  async function take({ do: method, want: _, code, args, timeoutMs, mends, cancelOnLog, ...options }: any): Promise<Partial<ExecuteResult>> {
    switch (method) {
      case "resume":
        return executor.resume(options.runId ?? runId, providers, { decisions: options.decisions });
      case "invoke":
        return executor.invoke(handle, args);
      case "release":
        assert.ok(await executor.release(handle.execution));
        return {};
      case "closeSession":
        await executor.closeSession(options.session);
        return {};
    }
    const controller = new AbortController();
    if (cancelOnLog) Object.assign(options, { signal: controller.signal, onLog: () => controller.abort() });
    const outcome = await executor.execute(code, providers, { ...options, timeout: timeoutMs, retryOf: mends ? runId : undefined });
    if (options.retainHandles) handle = outcome.result as Handle;
    return outcome;
  }

  for (const step of steps) {
    const outcome = await take(step);
    const { result, logs, failure, fault, pending } = outcome;
    runId = outcome.runId ?? runId;
    const calls = outcome.calls?.map(({ index, tool, line, outcome }) => `${index} ${tool} line ${line} ${outcome}`);
    console.log(encode({ result, logs, pending, calls, writes, error: failure?.kind, message: outcome.error, line: failure?.line, fault: fault?.code }, "seen", false));
  }
}
