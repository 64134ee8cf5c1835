// A run's calls on its clock. Only the rows in view exist, so a run may have any number.

import { element, fill } from "./dom.js";
import { formatMillis, toneOf } from "./format.js";

/** In pixels. */
const rowHeight = 26;

/** More rows than the pane's greatest height in style.css has room for. */
const rowsInView = 40;

export class Waterfall {
  #filter = element("input", { type: "search", "aria-label": "Filter calls", placeholder: "Name, argument or outcome", spellcheck: "false" });
  #count = element("span", { class: "muted" });
  #rows = element("div", { class: "rows", role: "presentation" });
  #list = element("div", { class: "waterfall", role: "listbox", tabindex: "0", "aria-label": "Calls" }, this.#rows);
  #note = element("p", { class: "muted" });
  element = element("section", { class: "panel" }, element("header", {}, element("h3", {}, "Calls"), this.#count, this.#filter), this.#list, this.#note);

  /** @type {CallRow[]} */
  #calls = [];
  /** @type {number[]} The positions of the calls that pass the filter. */
  #shown = [];
  #chosen = -1;
  #endMs = 1;
  #updated = 0;
  #isRunning = false;
  #onChoose;

  /** @param {(position: number) => void} onChoose It is also called when the chosen call may have changed. */
  constructor(onChoose) {
    this.#onChoose = onChoose;
    this.#list.addEventListener("scroll", () => this.#draw());
    this.#list.addEventListener("keydown", (event) => this.#onKey(event));
    this.#list.addEventListener("pointerdown", (event) => {
      const row = event.target instanceof Element ? event.target.closest("[data-position]") : null;
      if (row) {
        this.#choose(Number(row.getAttribute("data-position")));
      }
    });
    this.#filter.addEventListener("input", () => {
      this.#list.scrollTop = 0;
      this.#applyFilter();
    });
  }

  /** @param {RunView} run */
  update(run) {
    this.#calls = run.calls;
    this.#isRunning = run.outcome === "running";
    this.#endMs = run.calls.reduce((total, call) => Math.max(total, call.startMs + call.durationMs), Math.max(run.durationMs, 0.001));
    this.#updated = Date.parse(run.updated);
    this.#applyFilter();
    if (this.#chosen >= 0) {
      this.#onChoose(this.#chosen);
    } else if (run.outcome === "failed" && run.calls.length > 0) {
      // The likeliest cause: a call that failed on the failing line, or else the last, whose reply was being used.
      const culprit = run.calls.findLastIndex((call) => call.line === run.error?.line && toneOf(call.outcome) !== "good");
      this.#choose(culprit >= 0 ? culprit : run.calls.length - 1);
    }
  }

  /** A run's record stands still while a slow call is in flight, and its clock does not. */
  get #totalMs() {
    return this.#endMs + (this.#isRunning ? Math.max(Date.now() - this.#updated, 0) : 0);
  }

  /** Lets the bars of the calls in flight grow. */
  tick() {
    if (this.#isRunning) {
      this.#draw();
    }
  }

  /**
   * Chooses the next call that a line made.
   * @param {number} line
   */
  chooseOnLine(line) {
    const positions = this.#calls.flatMap((call, position) => (call.line === line ? [position] : []));
    this.#choose(positions.find((position) => position > this.#chosen) ?? positions[0]);
  }

  #applyFilter() {
    const wanted = this.#filter.value.trim().toLowerCase();
    this.#shown = this.#calls.flatMap((call, position) => {
      const matches = !wanted || `${call.name} ${call.preview} ${call.outcome} ${call.writes ? "write" : ""}`.toLowerCase().includes(wanted);
      return matches ? [position] : [];
    });
    const total = this.#calls.length.toLocaleString();
    fill(this.#count, wanted ? `${this.#shown.length.toLocaleString()} of ${total}` : total);

    let note = "";
    if (this.#calls.length === 0) {
      note = this.#isRunning ? "No calls so far." : "This run made no calls.";
    } else if (this.#shown.length === 0) {
      note = "No call matches. Only the start of the arguments is searched.";
    }
    fill(this.#note, note);
    this.#filter.hidden = this.#calls.length < 2;
    this.#list.hidden = this.#shown.length === 0;
    this.#rows.style.height = `${this.#shown.length * rowHeight}px`;
    this.#draw();
  }

  /** @param {number} position */
  #choose(position) {
    this.#chosen = position;
    const place = this.#shown.indexOf(position);
    if (place >= 0) {
      const top = place * rowHeight;
      const lowest = top + rowHeight - this.#list.clientHeight;
      this.#list.scrollTop = Math.min(Math.max(this.#list.scrollTop, lowest), top);
    }
    this.#draw();
    this.#onChoose(position);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = Math.floor(this.#list.clientHeight / rowHeight);
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const step = steps[event.key];
    if (step === undefined) {
      return;
    }
    event.preventDefault();
    const place = this.#shown.indexOf(this.#chosen) + step;
    this.#choose(this.#shown[Math.min(Math.max(place, 0), this.#shown.length - 1)]);
  }

  #draw() {
    const margin = 8;
    const first = Math.max(Math.floor(this.#list.scrollTop / rowHeight) - margin, 0);
    const positions = this.#shown.slice(first, first + rowsInView);
    fill(this.#rows, ...positions.map((position, i) => this.#drawRow(position, first + i)));
    this.#list.setAttribute("aria-activedescendant", positions.includes(this.#chosen) ? `call-${this.#chosen}` : "");
  }

  /**
   * @param {number} position
   * @param {number} place Among the rows that pass the filter.
   */
  #drawRow(position, place) {
    const call = this.#calls[position];
    const isRefused = (call.status ?? 0) >= 400 && call.outcome !== "unknown";
    const outcome = isRefused ? `status ${call.status}` : call.outcome;
    const tone = isRefused ? "bad" : toneOf(call.outcome);
    const durationMs = this.#isRunning && call.outcome === "waiting" ? this.#totalMs - call.startMs : call.durationMs;
    const bar = element("span", { class: `bar ${tone}` });
    bar.style.marginLeft = `min(${(100 * call.startMs) / this.#totalMs}%, 100% - 3px)`;
    bar.style.width = `${(100 * durationMs) / this.#totalMs}%`;
    const row = element(
      "div",
      {
        id: `call-${position}`,
        role: "option",
        "data-position": String(position),
        "aria-selected": String(position === this.#chosen),
        "aria-posinset": String(place + 1),
        "aria-setsize": String(this.#shown.length),
      },
      element("span", { class: "code clipped" }, call.writes && element("span", { class: "attention" }, "write "), call.name, " ", element("span", { class: "muted" }, call.preview)),
      element("span", { class: "track" }, bar),
      outcome === "ok" ? element("span", { class: "muted" }, formatMillis(call.durationMs)) : element("span", { class: tone }, outcome),
    );
    row.style.top = `${place * rowHeight}px`;
    row.style.height = `${rowHeight}px`;
    return row;
  }
}
