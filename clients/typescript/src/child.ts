// The transport to a daemon of one's own. It exits when its input ends, so it cannot outlive Node for long, however Node dies.

import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { environmentFor, HOW_TO_INSTALL } from "./command.js";
import { Fault, unavailable } from "./fault.js";
import type { Receiver, Transport } from "./transport.js";

const EXIT_WAIT_MS = 5000;
const WRONG_USAGE = 2;

export function startChild(command: string, flags: string[], variables: NodeJS.ProcessEnv, receiver: Receiver): Transport {
  const child = spawn(command, ["serve", "--stdio", ...flags], { stdio: "pipe", windowsHide: true, env: { ...environmentFor(command), ...variables } });
  const pipes = [child.stdin, child.stdout, child.stderr] as (Socket | undefined)[]; // absent if Node ran out of descriptors
  for (const pipe of pipes) pipe?.on("error", () => {}); // the exit says more than a broken pipe does

  let line = "";
  child.stdout?.setEncoding("utf8").on("data", (chunk: string) => {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", start)) {
      const message = line + chunk.slice(start, end);
      line = "";
      start = end + 1;
      receiver.message(message);
    }
    line += chunk.slice(start);
  });

  let lastOutput = "";
  child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
    lastOutput = (lastOutput + chunk).slice(-2000);
    process.stderr.write(chunk);
  });

  const gone = new Promise<void>((resolve) => {
    const end = (fault: Fault) => {
      for (const pipe of pipes) pipe?.destroy();
      receiver.lost(fault, false);
      resolve();
    };
    const exited = (status: number | null, signal: string | null) => {
      const message = `${command} exited with ${signal ?? `status ${status}`}${lastOutput && `: ${lastOutput.trim()}`}`;
      end(status === WRONG_USAGE && !lastOutput.includes("goroutine ") ? new Fault("INVALID_REQUEST", message) : unavailable(message));
    };
    child.on("error", (error) => end(new Fault("UNAVAILABLE", `Cannot start ${command} (${error.message}). ${HOW_TO_INSTALL}`)));
    child.on("close", exited);
    // What the daemon started may keep its pipes open after it has died.
    child.on("exit", (status, signal) => setTimeout(exited, 1000, status, signal).unref());
  });

  const hold = (held: boolean) => {
    for (const handle of [child, ...pipes]) handle?.[held ? "ref" : "unref"]();
  };
  return {
    send: (message) => void child.stdin?.write(`${message}\n`),
    hold,
    async close() {
      hold(true);
      child.stdin?.end();
      const timer = setTimeout(() => child.kill("SIGKILL"), EXIT_WAIT_MS);
      await gone;
      clearTimeout(timer);
    },
  };
}
