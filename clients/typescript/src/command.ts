// Finds the command and the V8 worker in the packages that were installed beside this one.

import { createRequire } from "node:module";

const PLATFORM = `${process.platform}-${process.arch}`;

/** The package that carries the command for this machine. */
export const PLATFORM_PACKAGE = `@codemode/codemode-${PLATFORM}`;

function resolve(file: string): string | undefined {
  try {
    return createRequire(import.meta.url).resolve(file);
  } catch {
    return undefined; // the package is optional
  }
}

export const packagedCommand = (): string | undefined => resolve(`${PLATFORM_PACKAGE}/bin/codemode${process.platform === "win32" ? ".exe" : ""}`);

export const findCommand = (): string => process.env.CODEMODE_COMMAND || (packagedCommand() ?? "codemode");

/** Tells the packaged command of the packaged V8 worker. No other is told, since the two must be of one release. */
export function environmentFor(command: string): NodeJS.ProcessEnv {
  if (process.env.CODEMODE_V8_WORKER || command !== packagedCommand()) return process.env;
  const worker = resolve(`@codemode/codemode-v8-${PLATFORM}/bin/codemode-v8`);
  return worker ? { ...process.env, CODEMODE_V8_WORKER: worker } : process.env;
}
