// One run: what awaits a decision, its program beside its calls, the chosen call, its logs and its ending.

import { keyOf, linkTo } from "./api.js";
import { Approvals } from "./approvals.js";
import { CallPanel } from "./call.js";
import { button, element, jsonBlock, redraw } from "./dom.js";
import { formatBytes, formatMillis, formatTime, outcomeBadge, plural } from "./format.js";
import { Source } from "./source.js";
import { Waterfall } from "./waterfall.js";

/** How many logs are shown at first, and added by each click. */
const logsAtOnce = 500;

export class RunPage {
  #header = element("header", { class: "run-header" });
  #ending = element("div");
  #logs = element("div");
  #result = element("div");
  #attachments = element("div");
  #logsShown = logsAtOnce;

  #run;
  #approvals;
  #source;
  #waterfall;
  #call;

  /**
   * @param {RunView} run
   * @param {() => Promise<void>} refresh It is called once a decision has been sent.
   */
  constructor(run, refresh) {
    this.#run = run;
    this.#approvals = new Approvals(run, refresh);
    this.#source = new Source((line) => this.#waterfall.chooseOnLine(line));
    this.#call = new CallPanel(keyOf(run));
    this.#waterfall = new Waterfall((position) => this.#choose(position));
    this.element = element(
      "article",
      {},
      this.#header,
      this.#approvals.element,
      this.#ending,
      element("div", { class: "panes" }, this.#source.element, this.#waterfall.element),
      this.#call.element,
      this.#result,
      this.#logs,
      this.#attachments,
    );
  }

  get seq() {
    return this.#run.seq;
  }

  get version() {
    return this.#run.version;
  }

  /** @param {RunView} run */
  update(run) {
    this.#run = run;
    const { outcome, awaiting, error, result, attachments } = run;
    redraw(this.#header, run.version, () => drawHeader(run));
    this.#approvals.update(run);
    redraw(this.#ending, [outcome, awaiting, error], () => [drawEnding(run)]);
    this.#source.update(run);
    this.#waterfall.update(run);
    redraw(this.#result, [outcome, result], () => [outcome === "ok" && panel("Result", jsonBlock(result || "undefined"))]);
    this.#drawLogs();
    redraw(this.#attachments, attachments, () => attachments.map(drawAttachment));
  }

  tick() {
    this.#waterfall.tick();
  }

  /** @param {number} position */
  #choose(position) {
    const call = this.#run.calls[position];
    this.#source.highlight(call.line);
    void this.#call.show(position, call);
  }

  #drawLogs() {
    const { logs } = this.#run;
    redraw(this.#logs, [logs.length, this.#logsShown], () => {
      const lines = logs.slice(0, this.#logsShown).map(drawLog);
      const more = button(`Show more (${(logs.length - lines.length).toLocaleString()} left)`, () => {
        this.#logsShown += logsAtOnce;
        this.#drawLogs();
      });
      return [logs.length > 0 && panel("Logs", element("div", { class: "logs" }, ...lines, lines.length < logs.length && more))];
    });
  }
}

/**
 * @param {string} title
 * @param {Element} body
 */
function panel(title, body) {
  return element("section", { class: "panel", "aria-label": title }, element("header", {}, element("h3", {}, title)), body);
}

/** @param {RunView} run */
function drawHeader(run) {
  const mended = run.retryOf && element("a", { href: linkTo({ ...keyOf(run), run: run.retryOf }) }, run.retryOf);
  const mend = run.mendedBy && element("a", { href: linkTo({ ...keyOf(run), run: run.mendedBy }) }, run.mendedBy);
  const facts = [
    formatTime(run.created),
    formatMillis(run.durationMs),
    plural(run.calls.length, "call"),
    run.engine,
    run.session && `session ${run.session}`,
    run.identity && `identity ${run.identity}`,
    mended && element("span", {}, "retry of ", mended),
    mend && element("span", {}, "mended by ", mend),
  ];
  const most = Math.max(run.replyBytes, run.outputBytes, 1);
  return [
    element(
      "div",
      {},
      element("div", { class: "title" }, element("h2", { class: "code" }, run.runId), outcomeBadge(run)),
      element("ul", { class: "facts muted" }, ...facts.map((fact) => fact && element("li", {}, fact))),
    ),
    element("div", { class: "bytes" }, ...drawBytes("Tools returned", run.replyBytes, most), ...drawBytes("The model got", run.outputBytes, most)),
  ];
}

/**
 * @param {string} label
 * @param {number} bytes
 * @param {number} most
 */
function drawBytes(label, bytes, most) {
  const bar = element("span", { class: "bar" });
  bar.style.width = `${(100 * bytes) / most}%`;
  return [element("span", { class: "muted" }, label), element("span", { class: "track" }, bytes > 0 && bar), element("strong", {}, formatBytes(bytes))];
}

/** @param {RunView} run */
function drawEnding(run) {
  const { error } = run;
  if (run.outcome === "interrupted" || (run.outcome === "paused" && run.awaiting === 0)) {
    const state = run.outcome === "paused" ? "Every call is decided, and nothing is sent until the run is resumed." : "This run stopped before its end.";
    const advice = element("p", {}, `${state} Tell its agent to resume it, or use `, element("code", {}, "codemode resume"), " with the same tools.");
    return element("section", { class: "banner neutral" }, advice);
  }
  if (run.outcome !== "failed" || !error) {
    return undefined;
  }
  return element(
    "section",
    { class: "banner bad", "aria-label": "Error" },
    element("h3", {}, error.line ? `Failed on line ${error.line}` : "Failed"),
    element("pre", {}, `${error.name}: ${error.message}`),
    error.stack && element("details", {}, element("summary", {}, "Stack"), element("pre", {}, error.stack)),
  );
}

/** @param {RunView["logs"][number]} log */
function drawLog(log) {
  const tone = { warn: "attention", error: "bad" }[log.level] ?? "muted";
  return element(
    "div",
    { class: "log" },
    element("span", { class: "muted" }, formatMillis(log.atMs)),
    element("span", { class: tone }, log.level),
    element("span", {}, log.text),
  );
}

/** @param {RunView["attachments"][number]} attachment */
function drawAttachment({ kind, name, text }) {
  const summary = element("summary", {}, kind === "input" ? "Input " : "Module ", element("code", {}, name));
  return element("details", { class: "panel" }, summary, element("pre", {}, text.replaceAll("\r\n", "\n")));
}
