// An MCP server on standard input and output. It appends each refund to the file that its argument names.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const orders = Array.from({ length: 240 }, (_, i) => ({
  id: `A-${1000 + i}`,
  status: i % 48 === 17 ? "lost" : "delivered",
  total: 19.5 + (i % 7) * 12,
  customer: `c${i}`,
  items: [{ sku: `SKU-${i % 31}`, quantity: 1 + (i % 3) }],
}));

const tools = {
  listOrders: () => sleep(90, { orders }),
  trackParcel: ({ order }) => sleep(30 + (Number(order.slice(2)) % 5) * 25, { order, lastSeen: "Leipzig hub", daysSilent: order === "A-1065" ? 21 : 3 }),
  wait: ({ ms }) => sleep(ms, {}),
  refund(input) {
    appendFileSync(process.argv[2], `${JSON.stringify(input)}\n`);
    return { refunded: input.order };
  },
};

const methods = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } }),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint: name !== "refund" } })),
  }),
  "tools/call": async (params) => ({ content: [], structuredContent: await tools[params.name](params.arguments) }),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) {
    const answer = methods[method] ? { result: await methods[method](params) } : { error: { code: -32601, message: "no such method" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  }
});
