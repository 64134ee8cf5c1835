// What the suites share. CODEMODE_COMMAND and CODEMODE_V8_WORKER name the binaries.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { CodemodeExecutor, type ExecutorOptions } from "../dist/index.js";

export const command = process.env.CODEMODE_COMMAND ?? "codemode";

export function open(t: TestContext, options?: ExecutorOptions): CodemodeExecutor {
  const executor = new CodemodeExecutor(options);
  t.after(() => executor.close());
  return executor;
}

export function folder(t: TestContext): string {
  const path = mkdtempSync(join(tmpdir(), "codemode-client-"));
  t.after(() => rmSync(path, { recursive: true }));
  return path;
}

/** Starts a daemon on a loopback port. */
export async function serve(t: TestContext, ...flags: string[]) {
  const child = spawn(command, ["serve", "--listen=127.0.0.1:0", "--admin=", ...flags], { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  t.after(() => child.kill("SIGKILL"));
  const records: Record<string, string>[] = [];
  const logged = async (pattern: RegExp) => {
    const find = () => records.find(({ msg = "" }) => pattern.test(msg));
    await until(() => find() !== undefined);
    return find() ?? {};
  };
  createInterface(child.stderr).on("line", (line) => records.push(JSON.parse(line)));
  const { listen } = await logged(/^serving$/);
  return { url: `ws://${listen}`, port: Number(listen?.split(":")[1]), child, exited };
}

export async function until(condition: () => boolean): Promise<void> {
  for (const deadline = Date.now() + 30_000; !condition(); await new Promise((resolve) => setTimeout(resolve, 10))) {
    if (Date.now() > deadline) throw new Error(`this never held: ${condition}`);
  }
}

/** A tool that waits until it is let go. */
export function gate() {
  const state = { entered: 0, open: (_value?: unknown) => {} };
  const opened = new Promise((resolve) => (state.open = resolve));
  return Object.assign(state, { wait: () => (state.entered++, opened) });
}
