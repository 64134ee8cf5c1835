// Writes pictures of the page in each of its states to the folder that the argument names. `make screenshots` runs it.

import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchChromium, startAgent } from "./harness.js";

const out = process.argv[2];
mkdirSync(out, { recursive: true });
const folder = mkdtempSync(join(tmpdir(), "codemode-screenshots-"));
const [browser, agent] = await Promise.all([launchChromium(), startAgent(folder, ["--store", "runs.db"])]);
const page = await browser.newPage({ viewport: { width: 1320, height: 790 } });

async function shoot(name, text) {
  await page.getByText(text).first().waitFor();
  await page.waitForTimeout(1200);
  await page.screenshot({ path: join(out, `${name}.png`) });
}

await page.goto(new URL(agent.link).origin);
await shoot("locked", "needs its token");
await page.goto(agent.link);
await shoot("empty", "No runs yet");

const findLost = `const { orders } = await shop.listOrders({ days: 30 });
const lost = orders.filter((o) => o.status === "lost");
console.log(lost.length, "of", orders.length, "are lost");
const parcels = await Promise.all(
  lost.map((o) => shop.trackParcel({ order: o.id })),
);
`;
await agent.execute(`(await shop.listOrders({ days: 7 })).orders.length`);
await agent.execute(`${findLost}return parcels.map((p) => p.carrier.name);`);
await agent.execute(`const parcel = await shop.trackParcel({ order: "A-1017" });\nparcel.lastSeen`, { session: "support" });
await agent.execute(`${findLost}for (const { order, daysSilent } of parcels) {
  if (daysSilent < 14) continue;
  const amount = lost.find((o) => o.id === order).total;
  await shop.refund({ order, amount });
}`);

await page.getByText("Needs a decision").click();
await page.locator("#call-2").click();
await shoot("paused", "Leipzig");
await page.emulateMedia({ colorScheme: "dark" });
await page.locator("#runs").getByText("Failed").click();
await shoot("failed-dark", "Failed on line");

await page.emulateMedia({ colorScheme: "light" });
await page.setViewportSize({ width: 380, height: 800 });
await page.keyboard.press("Escape");
await shoot("narrow-list", "Needs a decision");
await page.getByText("Needs a decision").click();
await shoot("narrow-run", "Approve");
await agent.stop();
await shoot("narrow-stopped", "does not answer");

await browser.close();
rmSync(folder, { recursive: true });
