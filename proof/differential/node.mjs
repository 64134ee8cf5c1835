// Runs the programs given on standard input, as a JSON array, and prints how each ended.
import { Console } from "node:console";
import { createRequire } from "node:module";
import { Writable } from "node:stream";
import { json } from "node:stream/consumers";

const AsyncFunction = (async () => {}).constructor;
const require = createRequire(import.meta.url);
const outcomes = [];
for (const code of await json(process.stdin)) {
  const logs = [];
  const out = new Writable({
    write(chunk, _encoding, done) {
      logs.push(String(chunk).replace(/\n$/, ""));
      done();
    },
  });
  const console = new Console({ stdout: out, stderr: out, colorMode: false });
  const tools = { echo: async (value) => value };
  try {
    const value = await new AsyncFunction("console", "require", "tools", `{${code}\n}`)(console, require, tools);
    const result = JSON.stringify(value, (_key, item) => (typeof item === "string" ? item.toWellFormed() : item));
    outcomes.push({ result, logs });
  } catch (error) {
    outcomes.push({ error: { name: error?.name ?? "Error", message: String(error?.message) }, logs });
  }
}
process.stdout.write(JSON.stringify(outcomes), () => process.exit(0));
