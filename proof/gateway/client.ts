// Drives the gateway with the official client, over the reference servers. gateway_test.go starts it, with the folder
// that the filesystem server serves, and then either the gateway's command line or its URL and a token.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import { CallToolResultSchema, ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [folder, target, ...args] = process.argv.slice(2);
const client = new Client({ name: "proof", version: "1" }, { capabilities: { elicitation: {}, roots: {} } });
const questions: string[] = [];
client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: "file:///elsewhere" }] }));
client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
  questions.push(params.message);
  return { action: "accept", content: { call1: false, call2: true } };
});
await client.connect(
  target.startsWith("http:")
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${args[0]}` } } })
    : new StdioClientTransport({ command: target, args, env: process.env as Record<string, string> }),
);
after(() => client.close());

async function call(name: string, input: Record<string, string>, options?: RequestOptions) {
  const { content, isError } = CallToolResultSchema.parse(await client.callTool({ name, arguments: input }, undefined, options));
  assert(content[0].type === "text");
  return { text: content[0].text, content, isError };
}

/** Runs a program that can name the folder's files with at(). */
async function execute(code: string, options?: RequestOptions) {
  const answer = await call("execute", { code: `const at = (name) => ${JSON.stringify(folder)} + "/" + name; ${code}` }, options);
  const output = JSON.parse(answer.text);
  assert.equal(Boolean(answer.isError), "error" in output);
  return { ...answer, ...output };
}

async function value(code: string, options?: RequestOptions) {
  const { result, error } = await execute(code, options);
  assert.equal(error, undefined);
  return result;
}

test("three tools stand for all, and search finds the rest", async () => {
  await value(`await Promise.all([fs.list_allowed_directories(), memory.read_graph(), server_everything.echo({ message: "" })])`);
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), ["execute", "resume", "search"]);
  assert.match(tools[0].description ?? "", /create_entities[^]*Instructions from server_everything/);
  assert.match((await call("search", { query: "add two numbers" })).text, /^\/\/ Best first: server_everything\.get_sum[^]*a: number/);
  assert.match((await call("search", { query: "read_file" })).text, /^\/\/ Best first: fs\.read_file\n/);
  assert.doesNotMatch((await call("search", { query: "gzip" })).text, /gzip_file/);
});

test("the client's roots do not replace the server's folder", async () => {
  assert((await value(`await fs.list_allowed_directories()`)).content.includes(folder));
});

test("a task across three servers", async () => {
  await writeFile(join(folder, "orders.csv"), "ada,3\nbob,4\nada,5\n");
  const totals = await value(`
    const { content } = await fs.read_text_file({ path: at("orders.csv") });
    const totals: Record<string, number> = {};
    for (const [name, amount] of content.trim().split("\\n").map((row) => row.split(","))) {
      const said = await server_everything.get_sum({ a: totals[name] ?? 0, b: Number(amount) });
      totals[name] = Number(said.match(/is (\\d+)/)[1]);
    }
    await memory.create_entities({
      entities: Object.entries(totals).map(([name, total]) => ({ name, entityType: "customer", observations: ["spent " + total] })),
    });
    const { entities } = await memory.search_nodes({ query: "spent 8" });
    await fs.write_file({ path: at("best.txt"), content: entities[0].name });
    return totals;`);
  assert.deepEqual(totals, { ada: 8, bob: 4 });
  assert.equal(await readFile(join(folder, "best.txt"), "utf8"), "ada");
});

test("twenty parallel writes all survive, in order", async () => {
  const names = await value(`
    await Promise.all(Array.from({ length: 20 }, (_, i) => memory.create_entities({ entities: [{ name: "n" + i, entityType: "number", observations: [] }] })));
    (await memory.read_graph()).entities.filter((entity) => entity.entityType === "number").map((entity) => entity.name)`);
  assert.deepEqual(names, Array.from({ length: 20 }, (_, i) => `n${i}`));
});

test("a misspelt dryRun edits nothing, and the failure says what was done", async () => {
  const { error, logs, completedCalls, runId } = await execute(`await fs.write_file({ path: at("draft.txt"), content: "old" });
    console.log("written");
    await fs.edit_file({ path: at("draft.txt"), edits: [{ oldText: "old", newText: "new" }], dry_run: true });`);
  assert.match(error.message, /unknown key "dry_run". Nearest: "dryRun"/);
  assert.deepEqual([error.line, logs, completedCalls.length], [3, ["written"], 1]);
  assert.equal(await readFile(join(folder, "draft.txt"), "utf8"), "old");
  assert.match((await execute(`await fs.read_text_file({ path: at("missing.txt") })`)).error.message, /ENOENT/);
  const again = `await fs.write_file({ path: at("draft.txt"), content: "new" })`;
  assert.equal((await execute(again)).error.kind, "repeat");
  await call("execute", { code: "1", repeatWrites: runId });
  await value(again);
});

test("a large file passes through whole, is cut for the model, and a huge one fails its call alone", async () => {
  await writeFile(join(folder, "large.txt"), "x".repeat(6 << 20));
  await writeFile(join(folder, "huge.txt"), "x".repeat(25 << 20));
  const { result, text, note } = await execute(`
    const huge = await fs.read_text_file({ path: at("huge.txt") }).catch((error) => error.message);
    const { content } = await fs.read_text_file({ path: at("large.txt") });
    return { content, length: content.length, huge };`);
  assert.equal(result.length, 6 << 20);
  assert.match(result.huge, /over the limit/);
  assert.match(note, /Truncated/);
  assert(text.length <= 24000);
});

test("images arrive as images", async () => {
  const { content, text } = await execute(`await server_everything.get_tiny_image()`);
  assert.equal(content[1].mimeType, "image/png");
  assert(text.length < 500);
  await writeFile(join(folder, "logo.png"), Buffer.from(content[1].data, "base64"));
  assert.equal((await execute(`await fs.read_media_file({ path: at("logo.png") })`)).content[1].data, content[1].data);
});

test("a program can search, and read a raw result", async () => {
  const raw = await value(`const [{ name }] = await codemode.search("structured content"); await codemode.raw(name, { location: "Chicago" })`);
  assert.deepEqual(JSON.parse(raw.content[0].text), raw.structuredContent);
});

test("progress comes through, and cancelling stops the program", async () => {
  const stop = new AbortController();
  const seen: (number | undefined)[][] = [];
  const code = `await server_everything.trigger_long_running_operation({ duration: 60, steps: 600 }).catch(() => {});
    await fs.write_file({ path: at("late.txt"), content: "" });`;
  const onprogress: RequestOptions["onprogress"] = ({ progress, total }) => seen.push([progress, total]) === 2 && stop.abort();
  await assert.rejects(execute(code, { signal: stop.signal, onprogress }), /abort/i);
  assert.deepEqual(seen, [[1, 600], [2, 600]]);
  assert.doesNotMatch((await value(`await fs.list_directory({ path: at("") })`)).content, /late/);
});

test("a person is asked", async () => {
  const outcomes = await value(`
    await fs.write_file({ path: at("a.txt"), content: "moved" });
    await Promise.allSettled(["refused.txt", "approved.txt"].map((name) => fs.move_file({ source: at("a.txt"), destination: at(name) })))`);
  assert.match(outcomes[0].reason.message, /declined/);
  assert.equal(await readFile(join(folder, "approved.txt"), "utf8"), "moved");
  assert.equal(questions.length, 1);
  assert.match(questions[0], /^1\. fs\.move_file .*refused\.txt.*\n2\. fs\.move_file .*approved\.txt/m);
});
