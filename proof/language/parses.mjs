// Prints the files that Node parses, as CommonJS, as modules or as TypeScript, under the folders given on standard input.
// Of files with the same text, it prints one.
import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import vm from "node:vm";

function succeeds(parse) {
  try {
    parse();
    return true;
  } catch {
    return false;
  }
}

function parses(name, text) {
  if (name.endsWith("ts")) return succeeds(() => stripTypeScriptTypes(text));
  return succeeds(() => vm.compileFunction(text)) || succeeds(() => new vm.SourceTextModule(text));
}

const paths = new Map();
for (const folder of await json(process.stdin)) {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile() || !/\.[cm]?[jt]s$/.test(entry.name)) continue;
    if (entry.name.includes(".d.") && process.env.CODEMODE_SWEEP !== "all") continue; // declarations are many, and slow
    const path = join(entry.parentPath, entry.name);
    const text = readFileSync(path, "utf8");
    const key = hash("sha1", text);
    if (!paths.has(key) && parses(entry.name, text)) paths.set(key, path);
  }
}
process.stdout.write(JSON.stringify([...paths.values()]));
