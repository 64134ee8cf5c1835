// The package as a user gets it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { command, folder } from "./harness.ts";

const client = dirname(import.meta.dirname);

test("packed and installed in an empty folder, it runs its README's examples", (t) => {
  const [packed, project] = [folder(t), folder(t)];
  const env = { ...process.env, CODEMODE_COMMAND: "", PATH: [dirname(command), dirname(process.execPath), process.env.PATH].join(delimiter) };
  const run = (file: string, ...args: string[]) => execFileSync(file, args, { cwd: project, env, encoding: "utf8", stdio: "pipe" });
  // Its one dependency is packed too, so that no registry is needed.
  run("npm", "pack", "--offline", "--ignore-scripts", `--pack-destination=${packed}`, client, join(client, "node_modules/ws"));
  run("npm", "install", "--offline", "--ignore-scripts", "--no-audit", "--prefix=.", ...readdirSync(packed).map((file) => join(packed, file)));

  const installed = join(project, "node_modules/@codemode/codemode");
  assert.deepEqual(readdirSync(installed).sort(), ["LICENSE", "README.md", "dist", "package.json"]);
  const examples = [...readFileSync(join(installed, "README.md"), "utf8").matchAll(/^```js\n(.*?)^```/gms)];
  assert.equal(examples.length, 3);
  for (const [, source = ""] of examples) {
    writeFileSync(join(project, "example.mjs"), source);
    assert.equal(run(process.execPath, "example.mjs"), /\); \/\/ (.*\n)/.exec(source)?.[1]);
  }
  assert.equal(run(process.execPath, "-p", `Object.keys(require("@codemode/codemode")).join()`), "CodemodeExecutor,Fault,NeedsApproval,ToolError,Writes,currentCall\n");
});
