// A run's program, with marks on the lines that made calls, on the chosen call's line and on the line that failed.

import { button, element, fill } from "./dom.js";

/** A longer program is shown in parts of so many lines. */
const linesAtOnce = 2000;

export class Source {
  #body = element("div", { class: "source", tabindex: "0", role: "group", "aria-label": "Source" });
  element = element("section", { class: "panel", "aria-label": "Program" }, element("header", {}, element("h3", {}, "Program")), this.#body);

  #code = "";
  /** @type {string[]} */
  #lines = [];
  /** @type {Map<number, HTMLElement>} The lines that are shown, by their numbers. */
  #rows = new Map();
  /** @type {Map<number, number>} */
  #callsByLine = new Map();
  #failingLine = 0;
  #chosenLine = 0;

  /** @param {(line: number) => void} onClick It is called for a line that made a call. */
  constructor(onClick) {
    this.#body.addEventListener("click", (event) => {
      const row = event.target instanceof Element ? event.target.closest(".line") : null;
      const line = Number(row?.getAttribute("data-line"));
      if (this.#callsByLine.has(line) && getSelection()?.isCollapsed) {
        onClick(line);
      }
    });
  }

  /** @param {RunView} run */
  update(run) {
    this.#callsByLine.clear();
    for (const { line } of run.calls.filter((call) => call.line > 0)) {
      this.#callsByLine.set(line, (this.#callsByLine.get(line) ?? 0) + 1);
    }
    if (run.code !== this.#code) {
      this.#code = run.code;
      this.#lines = run.code.replace(/^\uFEFF/, "").replace(/\r?\n$/, "").split(/\r\n|\r|\n/);
      this.#showPart(0);
    }
    const failingLine = run.error?.line ?? 0;
    if (failingLine !== this.#failingLine) {
      this.#failingLine = failingLine;
      this.#reveal(failingLine);
    }
    this.#mark();
  }

  /** @param {number} line Zero highlights none. */
  highlight(line) {
    if (line !== this.#chosenLine) {
      this.#chosenLine = line;
      this.#reveal(line);
      this.#mark();
    }
  }

  /** @param {number} part */
  #showPart(part) {
    const first = part * linesAtOnce;
    this.#rows.clear();
    this.#lines.slice(first, first + linesAtOnce).forEach((text, i) => {
      const number = String(first + i + 1);
      const note = element("span", { class: "note", title: "Calls that this line made" });
      const cells = [element("span", { class: "number" }, number), element("span", { class: "text" }, text), note];
      this.#rows.set(first + i + 1, element("div", { class: "line", "data-line": number }, ...cells));
    });
    const earlier = part > 0 && button("Earlier lines", () => this.#showPart(part - 1));
    const later = first + linesAtOnce < this.#lines.length && button("Later lines", () => this.#showPart(part + 1));
    fill(this.#body, earlier, ...this.#rows.values(), later);
    this.#body.style.setProperty("--digits", String(String(this.#lines.length).length));
    this.#body.scrollTop = 0;
    this.#mark();
  }

  #mark() {
    for (const [line, row] of this.#rows) {
      const calls = this.#callsByLine.get(line);
      const notes = [calls && `×${calls.toLocaleString()}`, line === this.#failingLine && "failed"];
      const note = notes.filter(Boolean).join(", ");
      if (row.lastElementChild && row.lastElementChild.textContent !== note) {
        fill(row.lastElementChild, note);
      }
      row.classList.toggle("has-calls", calls !== undefined);
      row.classList.toggle("failing", line === this.#failingLine);
      row.classList.toggle("chosen", line === this.#chosenLine);
    }
  }

  /**
   * Scrolls the pane, and not the page, to a line.
   * @param {number} line
   */
  #reveal(line) {
    if (line < 1 || line > this.#lines.length) {
      return;
    }
    if (!this.#rows.has(line)) {
      this.#showPart(Math.floor((line - 1) / linesAtOnce));
    }
    const top = this.#rows.get(line)?.offsetTop ?? 0;
    const { scrollTop, clientHeight } = this.#body;
    if (top < scrollTop || top > scrollTop + clientHeight * 0.9) {
      this.#body.scrollTop = top - clientHeight / 3;
    }
  }
}
