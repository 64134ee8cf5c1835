// Runs each entry of the JSON array on standard input as a module of a folder of its own, beside this folder's
// node_modules, and prints the default exports. An entry maps file names to texts, and starts at main.mjs.
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const root = mkdtempSync(join(tmpdir(), "codemode-"));
symlinkSync(join(import.meta.dirname, "node_modules"), join(root, "node_modules"));
const outcomes = [];
for (const [index, files] of (await json(process.stdin)).entries()) {
  const folder = join(root, String(index));
  mkdirSync(folder);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const main = join(folder, "main.mjs");
  globalThis.require = createRequire(main);
  globalThis.seen = [];
  try {
    outcomes.push({ result: (await import(pathToFileURL(main))).default });
  } catch (error) {
    outcomes.push({ error: error.name, message: error.message });
  }
}
rmSync(root, { recursive: true });
process.stdout.write(JSON.stringify(outcomes));
