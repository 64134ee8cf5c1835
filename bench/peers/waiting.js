// Many runs at once that mostly wait for tools, as real runs do, on both peers and both engines. Prints a Markdown table.
// usage: node waiting.js [CONTENDER...]
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { daemon } from "./daemon.js";
import { isolatedVM, workerd } from "./peers.js";

const program = (name) => readFileSync(`${import.meta.dirname}/../programs/${name}.js`, "utf8");
const engines = ["auto", "quickjs", "v8"];
const starters = { "isolated-vm": isolatedVM, workerd, ...Object.fromEntries(engines.map((engine) => [engine, () => daemon(`--engine=${engine}`)])) };
const contenders = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(starters);
const rounds = Number(process.env.ROUNDS ?? 3);

/** Reads a file of /proc, whose process may have ended. */
function proc(path) {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

/** A process and its children, which for codemode are its workers. */
function family(pid) {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) => proc(`${pid}/task/${thread}/children`).split(" ").filter(Boolean));
  return [pid, ...children];
}

const memoryMiB = (pid) => family(pid).reduce((sum, member) => sum + Number(/^Pss:\s+(\d+)/m.exec(proc(`${member}/smaps_rollup`))?.[1] ?? 0), 0) / 1024;

/** Starts a contender afresh, and returns the seconds and the peak memory that `work` takes on it. */
async function measure(start, work) {
  const contender = start();
  try {
    await contender.run("async () => 1");
    let mib = 0;
    const sample = () => (mib = Math.max(mib, memoryMiB(contender.pid)));
    const sampler = setInterval(sample, 200);
    const began = performance.now();
    const rest = await work(contender, sample).finally(() => clearInterval(sampler));
    return { seconds: (performance.now() - began) / 1000, mib, ...rest };
  } finally {
    contender.stop();
    await sleep(1000); // or the next contender would share the cores with the freeing of this one's memory
  }
}

/** Returns the median figures of each contender. They take turns, so that a slow spell of the machine falls on all. */
async function compare(name, runs, delay, answer) {
  const all = Object.fromEntries(contenders.map((who) => [who, []]));
  for (let round = 0; round < rounds; round++) {
    for (const who of contenders) {
      console.error(`measuring: ${name} on ${who}`);
      const figures = await measure(starters[who], async (contender) => {
        const outcomes = await contender.together(program(name), runs, { delay });
        assert.deepEqual(outcomes.find((outcome) => outcome.result !== answer), undefined, `${who} gives another answer`);
      });
      all[who].push(figures);
    }
  }
  const median = (who, key) => all[who].map((figures) => figures[key]).sort((a, b) => a - b)[rounds >> 1];
  return (key) => Object.fromEntries(contenders.map((who) => [who, median(who, key)]));
}

/** Sends runs whose tool does not reply until no more arrive, and returns how many then wait together. */
function fill(engine, runs) {
  console.error(`measuring: ${runs} runs in 1 GiB on ${engine}`);
  return measure(() => daemon(`--engine=${engine}`, "--memory-budget=1GiB"), async (contender, sample) => {
    const held = [];
    let onCall = (reply) => held.push(reply);
    const outcomes = contender.together(program("waiting"), runs, { onCall: (reply) => onCall(reply) });
    for (let seen = -1; held.length > seen && held.length < runs; await new Promise((ok) => setTimeout(ok, 2000))) seen = held.length;
    sample();
    onCall = (reply) => reply();
    held.forEach(onCall);
    const wrong = (await outcomes).find((outcome) => outcome.result !== 4950 && outcome.error !== "QUEUE_OVERFLOW");
    assert.equal(wrong, undefined);
    return { waited: held.length };
  });
}

const figure = (n) => (n === undefined ? "" : Number(n.toPrecision(n < 1 ? 2 : 3)).toLocaleString("en-US"));

function row(title, figures, targets) {
  const best = Math.min(figures["isolated-vm"], figures.workerd);
  const cells = engines.flatMap((engine, i) => {
    const ratio = figures[engine] / best;
    return [figure(figures[engine]), ratio > 0 ? `${figure(ratio)} (${targets[i] ?? "none"}${ratio > targets[i] ? ", missed" : ""})` : ""];
  });
  return `| ${[title, figure(figures["isolated-vm"]), figure(figures.workerd), ...cells].join(" | ")} |`;
}

const waiting = await compare("waiting", 1000, 1000, 4950);
const steps = await compare("steps", 200, 50, 190);
const lines = [
  "| | isolated-vm | workerd | auto | ratio (target) | quickjs | ratio (target) | v8 | ratio (target) |",
  "|---|---|---|---|---|---|---|---|---|",
  row("1,000 runs that wait 1 s: seconds", waiting("seconds"), [0.3, 0.5, 1]),
  row("the same: peak MiB", waiting("mib"), [0.25, 0.25, 0.5]),
  row("200 runs of 20 calls of 50 ms: seconds", steps("seconds"), [0.8, 0.8]),
  "",
];
for (const engine of engines.filter((name) => contenders.includes(name))) {
  const { waited, mib } = await fill(engine, 10_000);
  lines.push(`${engine}: ${waited.toLocaleString("en-US")} of 10,000 runs waited together under --memory-budget 1GiB, in ${figure(mib)} MiB`);
}
console.log(lines.join("\n"));
