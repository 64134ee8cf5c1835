// Chromium, `codemode ui`, and an agent that talks to `codemode mcp --ui`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const children = new Set();
process.on("exit", () => children.forEach((child) => child.kill()));

export function launchChromium() {
  return chromium.launch({
    executablePath: process.env.CODEMODE_CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
}

function start(args, cwd) {
  const child = spawn(process.env.CODEMODE_COMMAND, args, { cwd });
  children.add(child);
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
  };
  return { child, stop };
}

async function findLink(stream) {
  let text = "";
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    text += chunk;
    const link = /(http:\S+token=\S+)\n/.exec(text);
    if (link) {
      return link[1];
    }
  }
  throw new Error(`codemode printed no link: ${text}`);
}

export async function startUI(store, cwd) {
  const { child, stop } = start(["ui", "--store", store], cwd);
  child.stderr.pipe(process.stderr);
  return { link: await findLink(child.stdout), stop };
}

/** Starts a gateway to shop.js, and returns the client of a model that cannot ask its person anything. */
export async function startAgent(folder, flags) {
  const ledger = join(folder, "ledger");
  const config = join(folder, "mcp.json");
  writeFileSync(ledger, "");
  writeFileSync(config, JSON.stringify({ mcpServers: { shop: { command: process.execPath, args: [join(import.meta.dirname, "shop.js"), ledger] } } }));
  const { child, stop } = start(["mcp", "--config", config, "--confirm-tool", "refund", "--ui", ...flags], folder);
  const link = await findLink(child.stderr);
  child.stderr.pipe(process.stderr);

  const waiting = [];
  let heard = "";
  createInterface({ input: child.stdout }).on("line", (line) => {
    heard += line;
    const message = JSON.parse(line);
    waiting[message.id]?.(message);
  });
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = (method, params) => new Promise((resolve) => send({ id: waiting.push(resolve) - 1, method, params }));
  await request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "agent", version: "1" } });
  send({ method: "notifications/initialized" });
  await request("tools/list", {});

  const call = async (name, input) => JSON.parse((await request("tools/call", { name, arguments: input })).result.content[0].text);
  return {
    link,
    stop,
    execute: (code, more) => call("execute", { code, ...more }),
    resume: (runId) => call("resume", { runId }),
    /** All that the gateway has sent to the model's side. */
    heard: () => heard,
    refunds: () => readFileSync(ledger, "utf8").split("\n").filter(Boolean).map(JSON.parse),
  };
}
