// Cloudflare's own MCP servers, under Node, with our executor in place of theirs.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { codeMcpServer, openApiMcpServer } from "@cloudflare/codemode/mcp";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";
import { CodemodeExecutor } from "../../clients/typescript/dist/index.js";

async function connect(t: TestContext, server: McpServer) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: "proof", version: "1" });
  await Promise.all([server.connect(far), client.connect(near)]);
  t.after(() => client.close());
  return async (name: string, code: string) => {
    const { content, isError } = await client.callTool({ name, arguments: { code } });
    const [{ text }] = content as [{ text: string }];
    return isError ? { error: text } : JSON.parse(text);
  };
}

function shop(): McpServer {
  const server = new McpServer({ name: "shop", version: "1" });
  server.registerTool("get-price", { inputSchema: { sku: z.string() } }, ({ sku }) => ({ content: [{ type: "text", text: JSON.stringify({ sku, cents: sku.length * 100 }) }] }));
  server.registerTool("refund", {}, () => ({ isError: true, content: [{ type: "text", text: "refunds are closed" }] }));
  return server;
}

const order = { $ref: "#/components/schemas/Order" };
const spec = {
  openapi: "3.1.0",
  info: { title: "Shop </script>", version: "1" },
  paths: Object.fromEntries(Array.from({ length: 3000 }, (_, i) => [`/orders/${i}`, { get: { summary: `Order ${i}. `.repeat(20), responses: { 200: { schema: order } } } }])),
  components: { schemas: { Order: { type: "object", properties: { id: { type: "integer" }, parent: order } } } },
};

for (const engine of ["quickjs", "v8"] as const) {
  const start = (t: TestContext, args: string[] = []) => {
    const executor = new CodemodeExecutor({ engine, args });
    t.after(() => executor.close());
    return executor;
  };

  test(`codeMcpServer on ${engine}`, async (t) => {
    const call = await connect(t, await codeMcpServer({ server: shop(), executor: start(t) }));
    assert.deepEqual(await call("code", `async () => (await Promise.all(["a", "bcd"].map((sku) => codemode.get_price({ sku })))).map((p) => p.cents)`), [100, 300]);
    assert.deepEqual(await call("code", "async () => codemode.refund({})"), { error: "Error: refunds are closed" });
    assert.match((await call("code", "async () => codemode.get_price({ sku: 1 })")).error, /sku/);
  });

  test(`codeMcpServer around itself, with one worker, on ${engine}`, async (t) => {
    const executor = start(t, ["--max-workers=1"]);
    const call = await connect(t, await codeMcpServer({ server: await codeMcpServer({ server: shop(), executor }), executor }));
    assert.deepEqual(await call("code", `async () => codemode.code({ code: "async () => codemode.get_price({ sku: 'ab' })" })`), { sku: "ab", cents: 200 });
  });

  test(`openApiMcpServer on ${engine}`, async (t) => {
    const request = async (options: { path: string }) => (options.path === "/orders/1" ? { asked: options } : Promise.reject(new Error("404")));
    const call = await connect(t, openApiMcpServer({ spec, executor: start(t), request }));
    const search = `async () => { const { info, paths } = await codemode.spec(); return [info.title, Object.keys(paths).length, paths["/orders/7"].get.responses[200].schema.properties]; }`;
    assert.deepEqual(await call("search", search), ["Shop </script>", 3000, { id: { type: "integer" }, parent: { $circular: order.$ref } }]);
    assert.deepEqual(await call("execute", `async () => codemode.request({ method: "GET", path: "/orders/1", query: { full: true, page: undefined } })`), {
      asked: { method: "GET", path: "/orders/1", query: { full: true } },
    });
    assert.deepEqual(await call("execute", `async () => codemode.request({ method: "GET", path: "/x" })`), { error: "Error: 404" });
  });
}
