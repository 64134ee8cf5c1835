// Builds the client and the command, for an install from git. The published packages carry a command that is built already.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const client = fileURLToPath(new URL("..", import.meta.url));
const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

/**
 * @param {string} command
 * @param {string[]} args
 */
function run(command, args) {
  const options = { cwd: client, env: { ...process.env, CGO_ENABLED: "0" }, shell: command === "npm" && process.platform === "win32" };
  const { error, status } = spawnSync(command, args, { ...options, stdio: "inherit" });
  if (error) console.error(`codemode is built from source here, which needs ${command} on the PATH. Install Go from go.dev/dl, or install the packages that carry the command.`);
  if (status !== 0) process.exit(1);
}

run("go", ["build", "-trimpath", "-ldflags", `-s -w -X main.version=${version}`, "-o", "dist/bin/", "../../cmd/codemode"]);
run("npm", ["ci", "--ignore-scripts", "--no-audit", "--include=dev", "--global=false"]);
run("npm", ["run", "build"]);
