// The list of runs, with its filters and its pages.

import { keyOf, linkTo } from "./api.js";
import { announce, arrange, byId, element, fill, redraw } from "./dom.js";
import { formatAge, formatMillis, outcomeBadge, plural } from "./format.js";

export class RunList {
  #element = byId("runs", HTMLElement);
  #filters = { outcome: byId("outcome", HTMLSelectElement), tool: byId("tool", HTMLInputElement), session: byId("session", HTMLInputElement) };

  /** @type {Map<number, {run: Summary, item: HTMLElement, link: HTMLAnchorElement}>} By seq, in the order shown. */
  #rows = new Map();
  /** @type {number[]} Where each page after the first began, up to the one that is shown. */
  #pages = [];
  /** @type {number | undefined} */
  #older;
  /** @type {RunKey | undefined} */
  #selected;
  #awaiting = 0;

  /** @param {() => void} onChange It is called when other runs are wanted. */
  constructor(onChange) {
    this.#readAddress();
    addEventListener("popstate", () => this.#readAddress());
    for (const filter of Object.values(this.#filters)) {
      filter.addEventListener("input", () => {
        this.#pages = [];
        this.#writeAddress();
        onChange();
      });
    }
    byId("older", HTMLElement).addEventListener("click", () => {
      if (this.#older) {
        this.#pages.push(this.#older);
      }
      this.#older = undefined;
      this.#element.scrollIntoView();
      onChange();
    });
    byId("newer", HTMLElement).addEventListener("click", () => {
      this.#pages.pop();
      this.#element.scrollIntoView();
      onChange();
    });
    this.#element.addEventListener("keydown", (event) => this.#onKey(event));
  }

  #readAddress() {
    for (const [name, filter] of Object.entries(this.#filters)) {
      filter.value = new URLSearchParams(location.search).get(name) ?? "";
    }
  }

  #writeAddress() {
    const given = Object.entries(this.#filters).flatMap(([name, filter]) => (filter.value ? [[name, filter.value]] : []));
    history.replaceState(null, "", `/${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}${location.hash}`);
  }

  /** Returns the parameters that ask for the runs to show. */
  params() {
    const filters = Object.entries(this.#filters).map(([name, filter]) => [name, filter.value.trim()]);
    return { ...Object.fromEntries(filters), before: String(this.#pages.at(-1) ?? 0) };
  }

  /** @param {ListView} view */
  update(view) {
    const before = this.#rows;
    this.#rows = new Map();
    for (const run of view.runs) {
      const link = before.get(run.seq)?.link ?? element("a", { href: linkTo(keyOf(run)) });
      const item = before.get(run.seq)?.item ?? element("li", {}, link);
      redraw(link, [run, formatAge(run.created)], () => drawRow(run));
      this.#rows.set(run.seq, { run, item, link });
    }
    arrange(this.#element, Array.from(this.#rows.values(), (row) => row.item));
    this.#markSelected();

    this.#older = view.older;
    byId("older", HTMLElement).hidden = !view.older;
    byId("newer", HTMLElement).hidden = this.#pages.length === 0;
    fill(byId("store", HTMLElement), view.inMemory ? "No store: only paused runs, sessions, and failed runs that wrote" : view.store);
    document.body.classList.toggle("is-empty", view.runs.length === 0 && this.#showsAll());
    redraw(byId("list-note", HTMLElement), [view.runs.length, view.morePaused, this.params()], () => this.#drawNote(view));
    if (this.#showsAll()) {
      this.#countAwaiting(view.runs);
    }
  }

  #isFiltered() {
    return Object.values(this.#filters).some((filter) => filter.value.trim());
  }

  #showsAll() {
    return !this.#isFiltered() && this.#pages.length === 0;
  }

  /** @param {ListView} view */
  #drawNote(view) {
    if (view.morePaused) {
      return [element("p", {}, "More runs may be paused than fit here. Choose Paused above to go through them all.")];
    }
    if (view.runs.length > 0) {
      return [];
    }
    if (this.#pages.length > 0) {
      return [element("p", {}, "There are no older runs.")];
    }
    if (this.#isFiltered()) {
      return [element("h2", {}, "No run matches"), element("p", {}, "Clear a filter to see more.")];
    }
    if (view.inMemory) {
      return [element("h2", {}, "No runs yet"), element("p", {}, "A run appears here when it needs a decision. To see every run, start codemode with --store FILE.")];
    }
    return [
      element("h2", {}, "No runs yet"),
      element("p", {}, "Give this store to codemode run, serve or mcp, and their runs appear here. Try:"),
      element("pre", {}, `codemode run --store ${view.store} --echo -e 'await tools.echo("hello")'`),
    ];
  }

  /** @param {Summary[]} runs */
  #countAwaiting(runs) {
    const awaiting = runs.filter((run) => run.outcome === "paused" && run.awaiting > 0).length;
    if (awaiting > this.#awaiting) {
      announce(`${plural(awaiting, "run")} to decide on`);
    }
    this.#awaiting = awaiting;
    document.title = awaiting > 0 ? `(${awaiting}) codemode` : "codemode";
  }

  /** @param {RunKey | undefined} key */
  select(key) {
    const last = this.#selectedLink();
    this.#selected = key;
    this.#markSelected();
    if (!key) {
      last?.focus();
    }
  }

  #selectedLink() {
    const key = this.#selected;
    const rows = Array.from(this.#rows.values());
    return rows.find(({ run }) => run.runId === key?.run && (key.identity === undefined || key.identity === (run.identity ?? "")))?.link;
  }

  #markSelected() {
    const selected = this.#selectedLink();
    for (const { link } of this.#rows.values()) {
      link.setAttribute("aria-current", String(link === selected));
    }
  }

  /** Reports whether the person is typing in a filter, so that the focus should stay there. */
  hasFocus() {
    return Object.values(this.#filters).some((filter) => filter === document.activeElement);
  }

  /**
   * @param {Element | null | undefined} from
   * @param {1 | -1} step
   */
  #neighbour(from, step) {
    const links = Array.from(this.#rows.values(), (row) => row.link);
    const at = links.findIndex((link) => link === from);
    return links.at(at < 0 ? 0 : Math.max(at + step, 0));
  }

  /** @param {1 | -1} step */
  openNext(step) {
    const link = this.#neighbour(this.#selectedLink(), step);
    link?.scrollIntoView({ block: "nearest" });
    link?.click();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      this.#neighbour(document.activeElement, event.key === "ArrowDown" ? 1 : -1)?.focus();
    }
  }
}

/** @param {Summary} run */
function drawRow(run) {
  const facts = [plural(run.callCount, "call"), formatMillis(run.durationMs)];
  if (run.session) {
    facts.push(`session ${run.session}`);
  }
  if (run.identity) {
    facts.push(run.identity);
  }
  return [
    element("div", { class: "spread" }, outcomeBadge(run), element("span", { class: "muted" }, formatAge(run.created))),
    element("div", { class: "code clipped" }, run.title.replace(/[ \t\r\n]+/g, " ")),
    run.errorMessage && element("div", { class: "clipped bad" }, run.errorMessage),
    element("div", { class: "spread muted" }, element("span", { class: "clipped" }, facts.join(" · ")), element("span", { class: "code clipped id" }, run.runId)),
  ];
}
