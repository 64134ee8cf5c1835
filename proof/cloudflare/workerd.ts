// Starts workerd on a loopback port, with no network of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { buildSync } from "esbuild";
import type { Job } from "./fixture.ts";

const CONFIG = `using W = import "/workerd/workerd.capnp";
const config :W.Config = (
  services = [
    (name = "main", worker = (
      modules = [(name = "host.js", esModule = embed "host.js")],
      compatibilityDate = "2025-06-01",
      bindings = [(name = "LOADER", workerLoader = ()), (name = "OUTBOUND", service = (name = "main", entrypoint = "outbound"))])),
    (name = "internet", network = (allow = []))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`;

export async function startWorkerd() {
  const folder = mkdtempSync(join(tmpdir(), "codemode-workerd-"));
  buildSync({ entryPoints: [join(import.meta.dirname, "host.ts")], bundle: true, format: "esm", external: ["cloudflare:*"], outfile: join(folder, "host.js") });
  writeFileSync(join(folder, "config.capnp"), CONFIG);
  const binary: string = createRequire(import.meta.url)("workerd").default;
  const child = spawn(binary, ["serve", "--experimental", "--control-fd=3", join(folder, "config.capnp")], { stdio: ["ignore", "ignore", "pipe", "pipe"] });
  const stop = () => void child.kill("SIGKILL");
  process.once("exit", stop);
  let complaints = "";
  child.stderr?.on("data", (chunk) => (complaints += chunk));
  const [event] = await Promise.race([once(child.stdio[3] as Readable, "data"), once(child, "close").then(() => [])]);
  rmSync(folder, { recursive: true });
  if (event === undefined) throw new Error(`workerd did not start: ${complaints}`);
  const { port } = JSON.parse(String(event));
  return {
    stop,
    /** Local workerd enforces no limits, so a run is watched from here. */
    async observe(job: Job, patienceMs = 60_000): Promise<string> {
      const signal = AbortSignal.timeout(patienceMs);
      try {
        return await (await fetch(`http://127.0.0.1:${port}/`, { method: "POST", body: JSON.stringify(job), signal })).text();
      } catch (error) {
        if (signal.aborted) return "no answer";
        throw error;
      }
    },
  };
}
