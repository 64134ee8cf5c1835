// Prints the rows for Node: the median milliseconds of an empty run, and of 100 calls in a row.
//
// Usage: node measure.ts ROUNDS

import assert from "node:assert/strict";
import { experimental_runCodeMode as runCodeMode } from "@ai-sdk/code-mode";
import { tool } from "ai";
import { z } from "zod";
import { CodemodeExecutor } from "../../clients/typescript/dist/index.js";

const rounds = Number(process.argv[2]);
const WARM_UP = 5;
const PROGRAMS = [
  { code: "return 1", value: 1 },
  { code: "let n = 0; for (let i = 0; i < 100; i++) n = await tools.next({ n }); return n", value: 100 },
];

// Both sides validate each argument with the same schema.
const inputSchema = z.object({ n: z.number() });
const tools = { next: tool({ inputSchema, execute: ({ n }) => n + 1 }) };
const providers = [{ name: "tools", fns: { next: (input: unknown) => inputSchema.parse(input).n + 1 } }];

const subjects = new Map<string, (code: string) => Promise<unknown>>([["@ai-sdk/code-mode", (js) => runCodeMode({ js, tools })]]);
for (const engine of ["quickjs", "v8"] as const) {
  const executor = new CodemodeExecutor({ engine });
  subjects.set(`TypeScript client, ${engine}`, async (code) => (await executor.execute(code, providers)).result);
}

async function median(run: (code: string) => Promise<unknown>, { code, value }: (typeof PROGRAMS)[number]): Promise<number> {
  const times = [];
  for (let round = -WARM_UP; round < rounds; round++) {
    const start = performance.now();
    assert.equal(await run(code), value);
    if (round >= 0) times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[rounds >> 1] ?? NaN;
}

let peer: number[] | undefined;
for (const [name, run] of subjects) {
  const medians = [];
  for (const program of PROGRAMS) medians.push(await median(run, program));
  const base = peer ?? medians;
  peer = base;
  console.log(`| ${name} | ${medians.map((ms, i) => `${ms.toFixed(2)} (${(ms / (base[i] ?? NaN)).toFixed(2)}x)`).join(" | ")} |`);
}
