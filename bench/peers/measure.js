// Times the programs on both peers and both engines, in one run, and checks that all give the same answers.
// Prints a Markdown table, or JSON with --json.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isolatedVM, workerd } from "./peers.js";

const command = process.env.CODEMODE_COMMAND ?? `${import.meta.dirname}/../../bin/codemode`;
const engines = ["auto", "quickjs", "v8"];
const rounds = 7;

// The runs in one round of each program, and the most that each engine may take over the faster peer.
const programs = {
  cold: { targets: [0.2, 0.18, 0.6] },
  empty: { runs: 100, targets: [0.1, 0.1, 0.8] },
  fanout: { runs: 50, targets: [0.3, 0.3, 0.7] },
  chain: { runs: 25, targets: [0.45, 0.7, 0.7] },
  web: { runs: 50, targets: [0.6, 0.5, 0.6] },
  records: { runs: 10, targets: [0.9, 1.3, 1] },
  log: { runs: 10, targets: [0.9, 2, 1] },
  data: { runs: 3, targets: [0.9, 2.2, 1] },
  compute: { runs: 3, targets: [1.2, Infinity, 1.15] },
};
const pathOf = (name) => `${import.meta.dirname}/../programs/${name === "cold" ? "empty" : name}.js`;

// A contender gives { ms, result } for one execution, or { error }.
function peer(start) {
  const warm = start();
  return {
    stop: warm.stop,
    async time(name, runs) {
      const began = performance.now();
      const running = name === "cold" ? start() : warm;
      const outcome = await running.run(readFileSync(pathOf(name), "utf8"), runs);
      const ms = (performance.now() - began) / runs;
      if (running !== warm) {
        running.stop();
        await sleep(100); // or the next contender would share the cores with this one's exit
      }
      return { ...outcome, ms };
    },
  };
}

function ours(engine) {
  return {
    stop() {},
    async time(name, runs) {
      if (name !== "cold") {
        // The peers stay warm between rounds. Each of ours is a new process, so more runs share its first ones.
        const report = JSON.parse(execFileSync(command, ["bench", pathOf(name), "--runs", runs > 3 ? 6 * runs : runs, "--json", "--engine", engine]));
        assert(report.confined, "the workers are not confined");
        return { ms: report.meanMs, result: report.result };
      }
      const began = performance.now();
      const child = spawn(command, ["run", pathOf(name), "--json", "--engine", engine], { stdio: ["ignore", "pipe", "inherit"] });
      const closed = once(child, "close");
      const [answer] = await once(child.stdout, "data");
      const ms = performance.now() - began;
      await closed;
      return { ...JSON.parse(answer), ms };
    },
  };
}

const contenders = { "isolated-vm": peer(isolatedVM), workerd: peer(workerd), ...Object.fromEntries(engines.map((engine) => [engine, ours(engine)])) };
const table = {};
try {
  for (const [name, { runs = 1 }] of Object.entries(programs)) {
    console.error(`measuring: ${name}`);
    const times = {};
    let answer;
    // Contenders take turns, so that a slow spell of the machine falls on all. The first round is a warm-up.
    for (let round = 0; round <= rounds; round++) {
      for (const [who, contender] of Object.entries(contenders)) {
        const { ms, result, error } = await contender.time(name, runs);
        if (error && who === "isolated-vm" && name === "web") continue; // it has no web APIs
        assert.ifError(error);
        assert.deepEqual(result, (answer ??= result), `${who} gives another answer to ${name}`);
        if (round > 0) (times[who] ??= []).push(ms);
      }
    }
    table[name] = Object.fromEntries(Object.entries(times).map(([who, all]) => [who, all.sort((a, b) => a - b)[rounds >> 1]]));
  }
} finally {
  for (const contender of Object.values(contenders)) contender.stop();
}

if (process.argv.includes("--json")) {
  console.log(JSON.stringify(table));
} else {
  const figure = (n) => (n === undefined ? "cannot" : Number(n.toPrecision(n < 1 ? 2 : 3)));
  console.log("| ms | isolated-vm | workerd | auto | ratio (target) | quickjs | ratio (target) | v8 | ratio (target) |\n|---|---|---|---|---|---|---|---|---|");
  for (const [name, row] of Object.entries(table)) {
    const faster = Math.min(row["isolated-vm"] ?? Infinity, row.workerd);
    const cells = engines.flatMap((engine, i) => {
      const [ratio, target] = [row[engine] / faster, programs[name].targets[i]];
      return [figure(row[engine]), `${figure(ratio)} (${target === Infinity ? "none" : target}${ratio > target ? ", missed" : ""})`];
    });
    console.log(`| ${[name, figure(row["isolated-vm"]), figure(row.workerd), ...cells].join(" | ")} |`);
  }
}
