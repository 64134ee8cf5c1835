// Finds the command and the V8 worker in the packages that were installed beside this one.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const CLIENT_PACKAGE = "@codemode/codemode";
const PLATFORM = `${process.platform}-${process.arch}`;
const COMMAND = `bin/codemode${process.platform === "win32" ? ".exe" : ""}`;

/** The package that carries the command for this machine. */
export const PLATFORM_PACKAGE = `${CLIENT_PACKAGE}-${PLATFORM}`;

/** What to do when there is no command. */
export const HOW_TO_INSTALL =
  `Install ${PLATFORM_PACKAGE}, put codemode on the PATH, or set the option command or url. In a bundled app, mark ${CLIENT_PACKAGE} as external ` +
  "(esbuild's --external, Next.js's serverExternalPackages) and ship node_modules, or ship the command and set CODEMODE_COMMAND";

function resolve(file: string): string | undefined {
  // A bundler may have taken this file's own place away, and then the program's is the next best.
  for (const from of [import.meta.url, process.argv[1]]) {
    try {
      return createRequire(from as string).resolve(file);
    } catch {
      // the package is optional
    }
  }
  return undefined;
}

/** An install from git has built the command into the client's own package. */
function builtCommand(): string | undefined {
  const entry = resolve(CLIENT_PACKAGE);
  const command = entry && join(dirname(entry), COMMAND);
  return command && existsSync(command) ? command : undefined;
}

export const packagedCommand = (): string | undefined => builtCommand() ?? resolve(`${PLATFORM_PACKAGE}/${COMMAND}`);

export const findCommand = (): string => process.env.CODEMODE_COMMAND || (packagedCommand() ?? "codemode");

/** Tells the packaged command of the packaged V8 worker. No other is told, since the two must be of one release. */
export function environmentFor(command: string): NodeJS.ProcessEnv {
  if (process.env.CODEMODE_V8_WORKER || command !== packagedCommand()) return process.env;
  const worker = resolve(`${CLIENT_PACKAGE}-v8-${PLATFORM}/bin/codemode-v8`);
  return worker ? { ...process.env, CODEMODE_V8_WORKER: worker } : process.env;
}
