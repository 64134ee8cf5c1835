// Drives the page as a person would. TestThePageInChromium runs this for each kind of store.

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { launchChromium, startAgent, startUI } from "./harness.js";

const { EMPTY_STORE, SEEDED_STORE, FOLDER } = process.env;
const [browser, agent, ui] = await Promise.all([launchChromium(), startAgent(FOLDER, ["--store", EMPTY_STORE]), startUI(SEEDED_STORE)]);
after(() => Promise.all([browser.close(), agent.stop(), ui.stop()]));

const context = await browser.newContext();
context.setDefaultTimeout(60_000);
const page = await context.newPage();

/** What must never happen: an exception, a dialog, a breach of the content policy, or a request to another server. */
const incidents = [];
context.on("weberror", (error) => incidents.push(error.error().stack));
context.on("dialog", (dialog) => incidents.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
context.on("console", (message) => /Content Security|Trusted/.test(message.text()) && incidents.push(message.text()));
context.on("request", (request) => {
  if (![agent.link, ui.link].some((link) => new URL(link).origin === new URL(request.url()).origin)) {
    incidents.push(request.url());
  }
});

const see = (text, within = page) => within.getByText(text).first().waitFor();
const region = (name, on = page) => on.getByRole("region", { name, exact: true });
const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
const rows = page.locator("#runs a");
const linkIn = (output) => /http:\S+/.exec(output.note)[0];

describe("with a gateway", () => {
  test("an empty store says what to do, and the token leaves the address", async () => {
    await page.goto(agent.link);
    await see("No runs yet");
    await see("codemode run --store");
    assert.doesNotMatch(page.url(), /token/);
  });

  test("a failed run appears by itself, with its failing line and its calls", async () => {
    const output = await agent.execute(`const { orders } = await shop.listOrders({ days: 30 });
      console.log("found", orders.length);
      const parcel = await shop.trackParcel({ order: orders[0].id });
      parcel.carrier.name`);
    assert.equal(output.error.line, 4);
    await rows.filter({ hasText: "Failed" }).click();
    await see("Failed on line 4");
    assert.match(await page.locator(".line.failing").innerText(), /parcel\.carrier\.name/);
    await see("found 240", region("Logs"));
    await see(/^2\d\.\d KiB$/, page.locator(".bytes"));
    await see(`${Buffer.byteLength(JSON.stringify(output))} B`, page.locator(".bytes"));

    await page.getByRole("option", { name: /listOrders/ }).click();
    await see('"days": 30', region("Chosen call"));
    await see('"A-1239"', region("Chosen call"));
    assert.equal(await page.locator(".line.chosen").getAttribute("data-line"), "1");
    await page.keyboard.press("ArrowDown");
    await see("Leipzig hub", region("Chosen call"));
    assert.equal(await page.locator(".line.chosen").getAttribute("data-line"), "3");
  });

  test("an approval by keyboard, at the model's link, lets the agent resume", async () => {
    const paused = await agent.execute(`await shop.refund({ order: "A-1017", amount: 55.5 })`);
    await agent.execute(`"a newer run"`);
    await rows.filter({ hasText: "a newer run" }).waitFor();
    assert.match(await rows.first().innerText(), /Needs a decision/);
    assert.equal(await page.title(), "(1) codemode");

    const tab = await context.newPage();
    await tab.goto(linkIn(paused));
    await see('{ "order": "A-1017", "amount": 55.5 }', region("Pending call 0", tab));
    assert.ok((await agent.resume(paused.runId)).pending, "looking approves nothing");
    await tab.locator("button.approve:enabled").waitFor();
    for (let tabs = 0; (await tab.evaluate(() => document.activeElement.textContent)) !== "Approve"; tabs++) {
      assert.ok(tabs < 5, "Approve is a few tabs away");
      await tab.keyboard.press("Tab");
    }
    await tab.keyboard.press("Enter");
    await see(/^Approved by .+ on .*\d/, tab);
    assert.deepEqual(agent.refunds(), []);

    assert.deepEqual((await agent.resume(paused.runId)).result, { refunded: "A-1017" });
    assert.deepEqual(agent.refunds(), [{ order: "A-1017", amount: 55.5 }]);
    await see("A-1017", region("Result", tab));
    await tab.close();
  });

  test("a denial's reason reaches the program, and a second decision is refused", async () => {
    const paused = await agent.execute(`await shop.refund({ order: "A-1" }).catch((error) => error.message)`);
    const late = await context.newPage();
    await late.goto(linkIn(paused));
    await region("Pending call 0", late).waitFor();
    await late.route("**/api/run?*", (route) => route.fulfill({ json: null })); // it hears of no change

    await page.bringToFront();
    await page.goto(linkIn(paused));
    await page.getByLabel("Reason").fill("refunded already");
    await agent.execute(`"an update while typing"`);
    await rows.filter({ hasText: "an update while typing" }).waitFor();
    await press("Deny");
    await see(/^Denied by .+: refunded already$/);

    await press("Approve", late);
    await see(/was already denied by/, late);
    await late.close();
    assert.match((await agent.resume(paused.runId)).result, /not called: refunded already/);
    assert.equal(agent.refunds().length, 1);
  });

  test("several calls are decided one by one, or together", async () => {
    const paused = await agent.execute(`(await Promise.allSettled(["B", "C", "D"].map((order) => shop.refund({ order })))).map((r) => r.status)`);
    await page.goto(linkIn(paused));
    await press("Deny", region("Pending call 1"));
    await press("Approve all 2");
    await see("Every call is decided");
    assert.deepEqual((await agent.resume(paused.runId)).result, ["fulfilled", "rejected", "fulfilled"]);
    assert.deepEqual(agent.refunds().slice(1), [{ order: "B" }, { order: "D" }]);
  });

  test("a plan of 300 steps is one decision, and steps can be opened and struck out", async () => {
    const before = agent.refunds().length;
    const paused = await agent.execute(`let denied = 0;
      for (let i = 0; i < 300; i++) await shop.refund({ order: "P-" + i, shop: "<b>acme", amount: i == 211 ? 9000 : 10 + (i % 9) }).catch(() => denied++);
      denied`);
    await page.goto(linkIn(paused));
    const plan = region("Plan");
    for (const text of ["Plan of 300 steps", "shop.refund × 300", 'shop: "<b>acme"', /amount: from 10 to 9000, in total 13\d{3}/]) {
      await see(text, plan);
    }
    await plan.locator("summary").first().click();
    await see('"order": "P-211"', plan);
    assert.match(await plan.locator(".step").first().innerText(), /step 211 +Unusual/);
    await plan.getByLabel("Allow step 211").uncheck();
    await plan.getByLabel("Filter steps").fill("P-29");
    await press("Strike these out");
    await press("Approve 288 of 300");
    await see("Every call is decided");
    assert.equal((await agent.resume(paused.runId)).result, 12);
    assert.equal(agent.refunds().length, before + 288);
    await page.getByText("Every call is decided").waitFor({ state: "detached" });
  });

  test("many pending calls are grouped, and what is approved of them is sent", async () => {
    const before = agent.refunds().length;
    const paused = await agent.execute(`await Promise.all(Array.from({ length: 60 }, (_, i) => shop.refund({ order: "M-" + i })))`);
    await page.goto(linkIn(paused));
    await page.getByLabel("Allow call 0", { exact: true }).uncheck();
    await page.getByLabel("Allow call 30").uncheck();
    await press("Approve 58 of 60");
    await see("Every call is decided");
    await agent.resume(paused.runId);
    assert.equal(agent.refunds().length, before + 58);

    const mended = await agent.execute(`await shop.refund({ order: "M-1" }); "a mend"`, { retryOf: paused.runId });
    assert.equal(mended.result, "a mend");
    await page.locator(".facts li", { hasText: "mended by" }).getByRole("link").click();
    await page.getByRole("option", { name: /write shop.refund.*reused/ }).waitFor();
    await see(`retry of ${paused.runId}`);
  });

  test("an approved call says what it waits for, and each denial keeps its reason", async () => {
    const paused = await agent.execute(`(await Promise.allSettled(["X", "Y", "Z"].map((order) => shop.refund({ order })))).map((r) => r.reason?.message)`);
    await page.goto(linkIn(paused));
    await press("Approve", region("Pending call 2"));
    await see("It waits until call 0 is decided");
    await region("Pending call 1").getByLabel("Reason").fill("its own reason");
    await press("Deny all 2");
    await see("Every call is decided");
    assert.match((await agent.resume(paused.runId)).result[1], /its own reason/);
  });

  test("a slow call's bar grows while it is in flight", async () => {
    const running = agent.execute(`await shop.wait({ ms: 6000 })`);
    await rows.filter({ hasText: "ms: 6000" }).click();
    await page.waitForFunction(() => Number.parseFloat(document.querySelector(".waterfall .bar")?.style.width) > 50 && document.querySelector(".run-header").innerText.includes("Running"));
    await running;
  });

  test("an answer that was cut counts as what the model got", async () => {
    await agent.execute(`"long".repeat(100000)`);
    await rows.filter({ hasText: '"long"' }).click();
    await see(/^2\d\.\d KiB$/, page.locator(".run-header", { hasText: "0 calls" }));
  });

  test("the model never hears the token, and its link alone shows nothing", async () => {
    const paused = await agent.execute(`await shop.refund({ order: "SECRET" })`);
    assert.ok(agent.heard().includes(new URL(agent.link).origin));
    assert.ok(!agent.heard().includes(new URL(agent.link).searchParams.get("token")));
    const stranger = await browser.newPage();
    await stranger.goto(linkIn(paused));
    await stranger.getByRole("heading", { name: "This page needs its token" }).waitFor();
    assert.doesNotMatch(await stranger.content(), /SECRET/);
    await stranger.close();
  });
});

describe("with codemode ui", () => {
  test("the list has filters and pages", async () => {
    await page.goto(ui.link);
    await rows.filter({ hasText: "many-119" }).waitFor();
    await press("Older");
    await press("Older");
    await rows.filter({ hasText: /many-3$/ }).waitFor();
    await page.getByLabel("Session").fill("old");
    await rows.filter({ hasText: "many-117" }).waitFor();
    assert.equal(await rows.count(), 12);
    await page.getByLabel("Outcome").selectOption("failed");
    await see("No run matches");
    await page.getByLabel("Session").fill("");
    await page.getByLabel("Tool").fill("FETC");
    await rows.filter({ hasText: "failedRun" }).click();
    await page.goBack();
    await page.reload();
    await rows.filter({ hasText: "failedRun" }).waitFor();
    assert.equal(await rows.count(), 1);
    await page.goto(ui.link);
  });

  test("markup in every field stays text", async () => {
    const spelt = (field) => `<script>alert(1)</script><b id=${field}>\\u202e`;
    const expectText = async (within, ...fields) => {
      for (const field of fields) {
        await within.getByText(spelt(field)).first().waitFor({ state: "attached" });
      }
      assert.equal(await page.locator("body script, b, img[src=x]").count(), 0);
      assert.doesNotMatch(await page.locator("body").textContent(), /(?![\n\t])[\p{C}\u00a0\u3164]/u);
    };
    const main = page.getByRole("main");
    await expectText(page.getByRole("navigation"), "failedRun", "code", "message", "identity", "session");

    await rows.filter({ hasText: "failedRun" }).click();
    await expectText(main, "failedRun", "identity", "code", "name", "message", "log", "input", "module");
    const calls = [["tool", "key", "argument", "reply"], ["toolError", "errorData"], ["provider"], ["request", "response"]];
    for (const [position, fields] of calls.entries()) {
      await page.locator(`#call-${position}`).click();
      await expectText(region("Chosen call"), ...fields);
    }
    await see("id=url", region("Chosen call"));

    await rows.filter({ hasText: "mendedRun" }).click();
    await expectText(main, "mendedRun", "result");
    await main.getByRole("link", { name: /failedRun/ }).click();
    await region("Error").waitFor();

    await rows.filter({ hasText: "pausedRun" }).click();
    await expectText(region("Pending call 0"), "pendingTool", "by", "reason");
    await expectText(region("Pending call 1"), "pending");
    const shown = await region("Pending call 1").innerText();
    assert.ok(shown.includes(`${"x".repeat(300000)}THE END`), "the arguments are whole");
    assert.ok(shown.includes(String.raw`a\u200bb\u00a0\u3164\udb40\udc41\u2066`));
    assert.match(shown, /characters that are invisible/);
  });

  test("the browser itself refuses markup and inline scripts", async () => {
    assert.deepEqual(incidents, []);
    const guarded = await browser.newPage();
    await guarded.goto(ui.link);
    await assert.rejects(guarded.evaluate(() => (document.body.innerHTML = "<b>")), /TrustedHTML/);
    await assert.rejects(guarded.addScriptTag({ content: "1" }));
    await guarded.close();
  });

  test("a run of 10,000 calls stays usable", async (t) => {
    const timed = async (what, action) => {
      const started = performance.now();
      await action();
      t.diagnostic(`${what}: ${Math.round(performance.now() - started)} ms`);
    };
    const calls = page.getByRole("listbox", { name: "Calls" });
    await timed("opening it", async () => {
      await page.evaluate(() => (location.hash = "run=large"));
      await see("t.read 0", calls);
    });
    await timed("going to its last call", async () => {
      await calls.press("End");
      await see('"n": "last"', region("Chosen call"));
    });
    assert.ok((await page.locator("main *").count()) < 1000, "only the rows in view exist");
    await timed("finding the call that failed", async () => {
      await page.getByLabel("Filter calls").fill("error");
      await see("1 of 10,000");
    });
    await see("t.absent", calls);
  });

  test("it follows the dark scheme, and fits a narrow screen", async () => {
    const background = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    assert.ok((await background()) > 200);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.ok((await background()) < 50);

    await page.setViewportSize({ width: 360, height: 700 });
    await page.getByRole("link", { name: "All runs" }).click();
    await rows.first().waitFor();
    await page.keyboard.press("j");
    await region("Pending call 1").waitFor();
    const overflow = await page.evaluate(() => [document.documentElement, document.querySelector("main")].map((box) => box.scrollWidth - box.clientWidth));
    assert.deepEqual(overflow, [0, 0]);
    await page.keyboard.press("Escape");
    await rows.first().waitFor();
  });

  test("an unknown run and a stopped server say what to do", async () => {
    await page.evaluate(() => (location.hash = "run=absent"));
    await see(/There is no run "absent".*Choose another/);
    await ui.stop();
    await see(/does not answer.*start it again/);
    assert.deepEqual(incidents, []);
  });
});
