// Each peer is { run(code, runs, options) -> last outcome, together(code, runs, options) -> all outcomes, pid, stop() }.
// The option `delay` is the milliseconds that each tool call takes.
import { fork, spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";

const here = import.meta.dirname;

export function isolatedVM() {
  const child = fork(join(here, "ivm-child.cjs"), { execArgv: ["--no-node-snapshot"], stdio: ["ignore", "ignore", "ignore", "ipc"] });
  const running = new Map();
  let started = 0;
  child.on("exit", (code, signal) => running.forEach((finish) => finish({ error: `worker died: ${signal ?? code}` })));
  child.on("message", (message) => {
    if (message.done) {
      running.get(message.run)({ ...message.done, peakMiB: message.peakKiB >> 10 });
      running.delete(message.run);
      return;
    }
    const reply = () => child.send({ reply: message.call, json: JSON.stringify(JSON.parse(message.json)[0]) });
    if (message.delay) setTimeout(reply, message.delay);
    else reply();
  });
  const once = (code, options) => new Promise((ok) => { running.set(++started, ok); child.send({ run: started, code, ...options }); });
  const run = async (code, runs = 1, options = {}) => {
    let last;
    for (let i = 0; i < runs; i++) last = await once(code, options);
    return last;
  };
  const together = (code, runs, options) => Promise.all(Array.from({ length: runs }, () => once(code, options)));
  return { run, together, pid: child.pid, stop: () => child.kill("SIGKILL") };
}

export function workerd() {
  const dir = mkdtempSync(join(tmpdir(), "peer-"));
  const port = 20000 + Math.floor(Math.random() * 20000);
  buildSync({ entryPoints: [join(here, "workerd-host.js")], bundle: true, format: "esm", external: ["cloudflare:*"], outfile: join(dir, "host.js") });
  writeFileSync(join(dir, "config.capnp"), `using W = import "/workerd/workerd.capnp";
    const config :W.Config = (
      services = [(name = "main", worker = (modules = [(name = "host.js", esModule = embed "host.js")],
        compatibilityDate = "2025-06-01", bindings = [(name = "LOADER", workerLoader = ())])), (name = "internet", network = (allow = []))],
      sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "main")]);`);
  const binary = createRequire(import.meta.url).resolve("@cloudflare/workerd-linux-64/bin/workerd");
  const child = spawn(binary, ["serve", "--experimental", join(dir, "config.capnp")], { stdio: "ignore" });
  child.on("exit", () => rmSync(dir, { recursive: true, force: true }));
  const run = async (code, runs = 1, options = {}) => {
    for (let tries = 0; ; tries++) {
      try {
        const reply = await fetch(`http://127.0.0.1:${port}/`, { method: "POST", body: JSON.stringify({ code, runs, ...options }) });
        return await reply.json();
      } catch (error) {
        if (error.cause?.code !== "ECONNREFUSED" || tries > 2000) throw error;
        await new Promise((ok) => setTimeout(ok, 2));
      }
    }
  };
  const together = (code, runs, options) => run(code, runs, { ...options, together: true });
  return { run, together, pid: child.pid, stop: () => child.kill("SIGKILL") };
}
