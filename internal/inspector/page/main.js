// Starts the page, follows its address, and keeps it up to date.

import { explain, isLocked, request, RequestError, takeToken } from "./api.js";
import { byId, element, fill, redraw } from "./dom.js";
import { RunList } from "./list.js";
import { RunPage } from "./run.js";

const pollMs = 1000;

const main = byId("run", HTMLElement);
const list = new RunList(refresh);

/** @type {RunKey | undefined} The run that the address names. */
let wanted;
/** @type {RunPage | undefined} */
let page;

/** Numbers the refreshes, so that a slow answer cannot overwrite a newer one. */
let latestRefresh = 0;
let timer = 0;

function followAddress() {
  const params = new URLSearchParams(location.hash.slice(1));
  const run = params.get("run");
  const identity = params.get("identity");
  wanted = undefined;
  if (run) {
    wanted = identity === null ? { run } : { run, identity };
  }
  page = undefined;
  document.body.classList.toggle("has-run", wanted !== undefined);
  list.select(wanted);
  if (wanted) {
    showNotice("Loading…", "");
  } else {
    showNotice("Choose a run", "You will see its program, each call that it made, and what came back.");
  }
  void refresh();
}

/**
 * @param {string} title
 * @param {string} text
 */
function showNotice(title, text) {
  redraw(main, [title, text], () => [backLink(), element("div", { class: "notice" }, element("h2", {}, title), element("p", {}, text))]);
}

function backLink() {
  return element("a", { href: "#", class: "back" }, "← All runs");
}

/** Brings the list and the open run up to date, and plans the next time. */
async function refresh() {
  clearTimeout(timer);
  latestRefresh++;
  const thisRefresh = latestRefresh;
  const started = performance.now();
  const [runs, run] = await Promise.allSettled([
    request("runs", list.params()),
    wanted && request("run", { ...wanted, version: page?.version ?? "" }),
  ]);
  if (thisRefresh !== latestRefresh) {
    return;
  }
  // A slow store, or a large run that keeps changing, is asked less often.
  const waitMs = Math.min(Math.max(pollMs, 3 * (performance.now() - started)), 10 * pollMs);
  timer = setTimeout(refresh, waitMs);

  showProblem(runs.status === "rejected" ? runs.reason : undefined);
  if (runs.status === "rejected") {
    return;
  }
  list.update(runs.value);
  if (run.status === "fulfilled") {
    showRun(run.value);
  } else if (!(run.reason instanceof RequestError && run.reason.status === 0)) {
    page = undefined;
    showNotice("This run cannot be shown", `${explain(run.reason)} Choose another in the list.`);
  }
}

/** @param {RunView | null | undefined} run It is null if nothing has changed. */
function showRun(run) {
  if (!run) {
    page?.tick();
    return;
  }
  if (page?.seq !== run.seq) {
    const opened = new RunPage(run, refresh);
    redraw(main, [latestRefresh], () => [backLink(), opened.element]);
    page = opened;
    main.scrollTop = 0;
    if (!list.hasFocus() && !document.hidden) {
      main.focus({ preventScroll: true });
    }
  }
  page.update(run);
}

/** @param {unknown} error It is undefined if all is well. */
function showProblem(error) {
  const locked = isLocked(error);
  byId("locked", HTMLElement).hidden = !locked;
  if (locked || !error) {
    byId("columns", HTMLElement).hidden = locked;
  }
  const problem = byId("problem", HTMLElement);
  problem.hidden = locked || !error;
  if (!problem.hidden) {
    const advice = error instanceof RequestError && error.status === 503 ? " Check that the store can be reached." : "";
    const text = `${explain(error)}${advice} This page keeps trying, and what it shows may be out of date.`;
    redraw(problem, text, () => [text]);
  }
  if (locked) {
    fill(byId("store", HTMLElement));
  }
}

/**
 * No key approves or denies: that takes a button.
 * @param {KeyboardEvent} event
 */
function onKey(event) {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  }
  if (event.key === "j" || event.key === "k") {
    list.openNext(event.key === "j" ? 1 : -1);
  } else if (event.key === "/") {
    event.preventDefault();
    byId("tool", HTMLElement).focus();
  } else if (event.key === "Escape") {
    location.hash = "";
  }
}

await takeToken();
addEventListener("hashchange", followAddress);
addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", refresh); // a hidden tab's timers are slowed
followAddress();
