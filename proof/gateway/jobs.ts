// Runs long jobs through the gateway, with the official client and its default timeout. jobs_test.go starts it, with the
// command, a folder, and "full" for the jobs at their real size.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, folder, size] = process.argv.slice(2);
const isFull = size === "full";
const [WRITES, RATE, PAGES] = isFull ? [600, 5, 1000] : [45, 15, 200];

const rowsOf = (page: number) => Array.from({ length: 1000 }, (_, i) => ({ id: String(page * 1000 + i).padStart(8, "0"), name: `${page}-${i}`.padEnd(90, "x") }));
const seen = { written: [] as number[], keys: new Set<unknown>(), arrivals: [] as number[], refused: 0, onPage(_page: number) {} };

const api = createServer(async (request, response) => {
  const page = new URL(request.url ?? "", "http://localhost").searchParams.get("page");
  const now = Date.now();
  if (page !== null) {
    seen.onPage(Number(page));
    return response.setHeader("Content-Type", "application/json").end(JSON.stringify(rowsOf(Number(page))));
  }
  if (seen.arrivals.filter((at) => now - at < 1000).length >= RATE) {
    seen.refused++;
    return response.writeHead(429, { "Retry-After": "1" }).end();
  }
  seen.arrivals.push(now);
  seen.keys.add(request.headers["idempotency-key"]);
  seen.written.push(JSON.parse(await text(request)).n);
  return response.writeHead(201).end();
}).listen(0, "127.0.0.1");
await once(api, "listening");
after(() => api.close());

const paths = {
  "/rows": {
    get: { operationId: "list", parameters: [{ name: "page", in: "query", schema: { type: "integer" } }] },
    post: { operationId: "create", parameters: [{ name: "Idempotency-Key", in: "header", required: true }], requestBody: { content: { "application/json": {} } } },
  },
};
writeFileSync(join(folder, "spec.json"), JSON.stringify({ openapi: "3.1.0", paths }));
const entry = { spec: "spec.json", baseUrl: `http://127.0.0.1:${(api.address() as AddressInfo).port}` };
writeFileSync(join(folder, "mcp.json"), JSON.stringify({ apis: { api: entry, paced: { ...entry, rateLimit: `${RATE}/s` } } }));

async function connect(store: string) {
  const args = ["mcp", "--config", join(folder, "mcp.json"), "--store", join(folder, store), "--output-dir", join(folder, "files")];
  const transport = new StdioClientTransport({ command, args: isFull ? args : [...args, "--yield-after", "500ms"], env: process.env as Record<string, string> });
  const client = new Client({ name: "proof", version: "1" });
  await client.connect(transport);
  after(() => client.close());
  async function call(name: string, input: Record<string, unknown>) {
    const { content, isError } = CallToolResultSchema.parse(await client.callTool({ name, arguments: input }));
    assert(content[0].type === "text" && !isError, JSON.stringify(content));
    return JSON.parse(content[0].text);
  }
  async function finish(output: { status?: string; runId?: string }): Promise<any> {
    return output.status === "running" ? finish(await call("resume", { runId: output.runId })) : output;
  }
  return { call, finish, pid: transport.pid as number };
}

for (const provider of ["api", "paced"]) {
  test(`each write to ${provider} is made once, in order`, async (t) => {
    Object.assign(seen, { written: [], keys: new Set(), arrivals: [], refused: 0 });
    const gateway = await connect(`${provider}.db`);
    const running = await gateway.call("execute", { code: `(await Promise.all(Array.from({ length: ${WRITES} }, (_, n) => ${provider}.create({ body: { n } })))).length` });
    assert.equal(running.status, "running");
    assert.equal((await gateway.finish(running)).result, WRITES);
    assert.deepEqual(seen.written, [...Array(WRITES).keys()]);
    assert.equal(seen.keys.size, WRITES);
    t.diagnostic(`${seen.refused} were refused and sent again`);
  });
}

const exportOf = (pages: number) => `await codemode.save("rows.csv", "id,name\\n");
  for (let page = 0; page < ${pages}; page++) await codemode.save("rows.csv", (await api.list({ page })).map((row) => row.id + "," + row.name + "\\n").join(""), { append: true });`;

function checkExport({ files }: { files: { path: string }[] }, pages: number) {
  const wanted = createHash("sha256").update("id,name\n");
  for (let page = 0; page < pages; page++) for (const { id, name } of rowsOf(page)) wanted.update(`${id},${name}\n`);
  assert.equal(createHash("sha256").update(readFileSync(files[0].path)).digest("hex"), wanted.digest("hex"));
}

const peakOf = (pid: number | string) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
const childrenOf = (pid: number) => readdirSync(`/proc/${pid}/task`).flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean));

test("an export of ten times the size takes about the same memory", async (t) => {
  const peaks = [];
  for (const pages of [PAGES / 10, PAGES]) {
    const gateway = await connect(`${pages}.db`);
    checkExport(await gateway.finish(await gateway.call("execute", { code: exportOf(pages) })), pages);
    peaks.push([peakOf(gateway.pid), Math.max(...childrenOf(gateway.pid).map(peakOf))]);
  }
  t.diagnostic(`peaks of the gateway and its worker, in KiB: ${peaks.join(" and ")}`);
  // The short form is too short to have reached its level.
  for (const process of isFull ? [0, 1] : []) assert(peaks[1][process] <= 1.5 * peaks[0][process]);
});

test("an export that is killed halfway is finished after a restart", async () => {
  const first = await connect("killed.db");
  const code = `await new Promise((done) => setTimeout(done, ${isFull ? 51_000 : 1500})); ${exportOf(PAGES)}`;
  const asked: number[] = [];
  const { runId } = await first.call("execute", { code });
  await new Promise((killed) => (seen.onPage = (page) => page === PAGES / 2 && killed(process.kill(first.pid, "SIGKILL"))));
  seen.onPage = (page) => void asked.push(page);
  checkExport(await (await connect("killed.db")).finish({ status: "running", runId }), PAGES);
  assert(asked[0] > 0, "it began again");
});
