// Runs each program of testdata through Cloudflare's executor and through ours, on both engines.
//
// A case is a line `== name`, which may end in the JSON of a Job's settings, and then its program. Unless it says
// otherwise it must succeed, with the same result, logs and calls on both sides. These lines may follow:
//
//   -- fails           both sides report the same error
//   -- differs ROW     the row of the table in docs/cloudflare.md that says why the two sides differ
//   -- there PART      with differs: part of what Cloudflare's executor gives, and ours does not
//   -- here PART       with differs: the reverse

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { CodemodeExecutor } from "../../clients/typescript/dist/index.js";
import { answerFetch, modules, observe, type Job } from "./fixture.ts";
import { startWorkerd } from "./workerd.ts";

interface Case {
  name: string;
  /** A job that spins takes workerd with it, so it gets one of its own. */
  job: Job & { spins?: boolean };
  wants: Partial<Record<"fails" | "differs" | "there" | "here", string>>;
}

function readCases(file: string): Case[] {
  return readFileSync(join(import.meta.dirname, "testdata", file), "utf8").split(/^== /m).slice(1).map((text) => {
    const [header = "", ...lines] = text.trimEnd().split("\n");
    const [, name, settings] = /^(\S+) ?(.*)$/.exec(header) ?? [];
    const wants = lines.filter((line) => line.startsWith("-- ")).map((line) => /^-- (fails|differs|there|here) ?(.*)$/.exec(line)?.slice(1) ?? assert.fail(line));
    const code = lines.filter((line) => !line.startsWith("-- ")).join("\n");
    return { name: `${file.replace(".txt", "")}/${name}`, job: { ...JSON.parse(settings || "{}"), code }, wants: Object.fromEntries(wants) };
  });
}

const cases = readdirSync(join(import.meta.dirname, "testdata")).flatMap(readCases);
const workerd = await startWorkerd();
const executors = new Map<string, CodemodeExecutor>();

after(async () => {
  workerd.stop();
  await Promise.all(Array.from(executors.values(), (executor) => executor.close()));
});

function ours(engine: "quickjs" | "v8", job: Job): Promise<string> {
  const key = `${engine} ${job.timeout} ${job.outbound}`;
  const executor = executors.get(key) ?? new CodemodeExecutor({ engine, timeout: job.timeout, modules, globalOutbound: job.outbound ? { fetch: answerFetch } : null });
  executors.set(key, executor);
  return observe(executor, job);
}

async function theirs(job: Case["job"]): Promise<string> {
  if (!job.spins) return workerd.observe(job);
  const doomed = await startWorkerd();
  try {
    assert.match(await doomed.observe({ code: "1" }), /^{result: 1,/);
    return await doomed.observe(job, 5 * (job.timeout ?? 0));
  } finally {
    doomed.stop();
  }
}

test("the table of differences has a row for each that the suite shows, and no other", () => {
  const page = readFileSync(join(import.meta.dirname, "../../docs/cloudflare.md"), "utf8");
  const table = page.split(/^## /m).find((section) => section.startsWith("Differences")) ?? "";
  const rows = table.split("\n").filter((line) => line.startsWith("|")).slice(2).map((line) => line.split("|")[1]?.trim());
  assert.deepEqual(rows.sort(), [...new Set(cases.flatMap(({ wants }) => wants.differs ?? []))].sort());
});

test("at least 100 programs must agree", () => {
  assert.ok(cases.filter(({ wants }) => wants.differs === undefined).length >= 100);
  assert.equal(new Set(cases.map(({ name }) => name)).size, cases.length);
});

for (const { name, job, wants } of cases) {
  test(name, async () => {
    const there = await theirs(job);
    for (const engine of ["quickjs", "v8"] as const) {
      const here = await ours(engine, job);
      const both = `\nworkerd: ${there.slice(0, 600)}\n${engine}: ${here.slice(0, 600)}`;
      if (wants.differs === undefined) {
        assert.ok(here === there, `they differ${both}`);
        assert.ok(here.startsWith("{result: undefined, error: ") === (wants.fails !== undefined), `it should ${wants.fails === undefined ? "succeed" : "fail"}${both}`);
      } else {
        assert.ok(wants.there && there.includes(wants.there) && !here.includes(wants.there), `only workerd should give ${wants.there}${both}`);
        assert.ok(wants.here && here.includes(wants.here) && !there.includes(wants.here), `only ${engine} should give ${wants.here}${both}`);
      }
    }
  });
}
