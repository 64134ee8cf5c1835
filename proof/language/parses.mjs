// Prints the .js files that Node parses, as CommonJS or as modules, under the folders given on standard input. Of files
// with the same text, it prints one.
import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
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

const paths = new Map();
for (const folder of await json(process.stdin)) {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile() || !/\.[cm]?js$/.test(entry.name)) continue;
    const path = join(entry.parentPath, entry.name);
    const text = readFileSync(path, "utf8");
    if (succeeds(() => vm.compileFunction(text)) || succeeds(() => new vm.SourceTextModule(text))) paths.set(hash("sha1", text), path);
  }
}
process.stdout.write(JSON.stringify([...paths.values()]));
