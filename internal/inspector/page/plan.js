// All that a run would do, by tool: what the steps share, what differs, and each step, which can be opened or struck out.

import { Controls } from "./controls.js";
import { button, element, fill, jsonBlock } from "./dom.js";
import { plural } from "./format.js";

/** @typedef {PlanView["groups"][number]} Group */

export class PlanPanel {
  /** @type {Set<number>} The places of the steps that are struck out. */
  #struck = new Set();
  /** @type {Map<number, {row: HTMLElement, box: HTMLInputElement}>} */
  #rows = new Map();
  #filter = element("input", { type: "search", "aria-label": "Filter steps", placeholder: "Any text in the arguments", spellcheck: "false" });
  #count = element("span", { class: "muted" });
  #plan;
  #controls;

  /**
   * @param {PlanView} plan
   * @param {(subject: () => Subject) => import("./controls.js").Decide} decider
   */
  constructor(plan, decider) {
    this.#plan = plan;
    this.#controls = new Controls(` all ${plan.steps.length}`, decider(() => this.#subject()));
    this.#filter.addEventListener("input", () => this.#applyFilter());
    const title = plan.id ? `Plan of ${plural(plan.steps.length, "step")}` : plural(plan.steps.length, "pending call");
    const tools = [this.#filter, this.#count, button("Strike these out", () => this.#strikeShown(true)), button("Keep these", () => this.#strikeShown(false))];
    this.element = element(
      "section",
      { class: "panel approval plan", "aria-label": "Plan" },
      element("header", {}, element("h3", {}, title)),
      element("div", { class: "controls" }, ...tools),
      ...plan.groups.map((group) => this.#drawGroup(group)),
      ...plan.notes.map((note) => element("p", { class: "muted" }, note)),
      this.#controls.element,
    );
  }

  /** @returns {Subject} */
  #subject() {
    const { id, steps } = this.#plan;
    const except = Array.from(this.#struck, (place) => steps[place].number);
    return id ? { plan: id, except } : { indexes: steps.map((step) => step.number), except };
  }

  /** @param {Group} group */
  #drawGroup({ tool, steps, shared, differs, unusual }) {
    const oddities = Map.groupBy(unusual, (odd) => odd.step);
    const draw = (/** @type {number} */ place) => this.#drawStep(place, oddities.get(place)?.map((odd) => odd.why) ?? []);
    const facts = (/** @type {string} */ label, /** @type {string[]} */ lines) =>
      lines.length > 0 && element("div", { class: "facts-of" }, element("span", { class: "muted" }, label), element("ul", { class: "code" }, ...lines.map((line) => element("li", {}, line))));
    return element(
      "section",
      { class: "group", "aria-label": "Steps of one tool" },
      element("h4", { class: "code" }, `${tool} × ${steps.length}`),
      facts("In all", shared),
      facts("Differs", differs),
      element("div", { class: "steps" }, ...Array.from(oddities.keys(), draw), ...steps.filter((place) => !oddities.has(place)).map(draw)),
    );
  }

  /**
   * @param {number} place
   * @param {string[]} oddities
   */
  #drawStep(place, oddities) {
    const { number, preview, args } = this.#plan.steps[place];
    const name = `${this.#plan.id ? "step" : "call"} ${number}`;
    const box = element("input", { type: "checkbox", checked: "", "aria-label": `Allow ${name}` });
    box.addEventListener("change", () => this.#strike([place], !box.checked));
    const why = oddities.length > 0 && element("span", { class: "attention" }, ` Unusual: ${oddities.join("; ")}. `);
    const details = element("details", {}, element("summary", { class: "code clipped" }, `${name} `, why, preview));
    details.addEventListener("toggle", () => details.append(...args.map(jsonBlock)), { once: true });
    const row = element("div", { class: "step" }, box, details);
    this.#rows.set(place, { row, box });
    return row;
  }

  #applyFilter() {
    const wanted = this.#filter.value.trim().toLowerCase();
    for (const [place, { row }] of this.#rows) {
      const { preview, args } = this.#plan.steps[place];
      row.hidden = ![preview, ...args].some((text) => text.toLowerCase().includes(wanted));
    }
    fill(this.#count, wanted && `${this.#shown().length} of ${this.#rows.size}`);
  }

  #shown() {
    return Array.from(this.#rows).flatMap(([place, { row }]) => (row.hidden ? [] : [place]));
  }

  /** @param {boolean} isStruck */
  #strikeShown(isStruck) {
    this.#strike(this.#shown(), isStruck);
  }

  /**
   * @param {number[]} places
   * @param {boolean} isStruck
   */
  #strike(places, isStruck) {
    for (const place of places) {
      this.#struck[isStruck ? "add" : "delete"](place);
      const shown = this.#rows.get(place);
      if (shown) {
        shown.box.checked = !isStruck;
        shown.row.classList.toggle("struck", isStruck);
      }
    }
    const all = this.#plan.steps.length;
    this.#controls.relabel(this.#struck.size > 0 ? ` ${all - this.#struck.size} of ${all}` : ` all ${all}`);
  }
}
