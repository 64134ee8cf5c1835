#!/usr/bin/env node
// The `codemode` that npm puts on the path. It runs the command of this machine's package.

import { spawn } from "node:child_process";
import { environmentFor, packagedCommand, PLATFORM_PACKAGE } from "./command.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

function fail(message: string): never {
  console.error(`codemode: ${message}`);
  process.exit(1);
}

const command = packagedCommand() ?? fail(`${PLATFORM_PACKAGE} is not installed. Install without --omit=optional, on Linux, macOS or Windows, on x64 or arm64.`);
const args = process.argv.slice(2);
const env = environmentFor(command);

// Node 22.15 and later can become the command, which then gets every signal itself.
const { execve } = process as { execve?(file: string, args: string[], env: NodeJS.ProcessEnv): never };
if (process.platform !== "win32") execve?.(command, [command, ...args], env);

const child = spawn(command, args, { stdio: "inherit", env });
for (const signal of SIGNALS) {
  process.on(signal, () => {
    // A terminal sends Ctrl-C to both processes, and a second one would cut the command's drain short.
    if (signal !== "SIGINT" || !process.stderr.isTTY) child.kill(signal);
  });
}
child.on("error", (error) => fail(`cannot start ${command}: ${error.message}`));
child.on("exit", (status, signal) => {
  if (signal === null) process.exit(status ?? 1);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
