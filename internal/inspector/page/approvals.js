// The calls that a run is paused on, each with its whole arguments and the buttons that decide on it.

import { explain, keyOf, request } from "./api.js";
import { Controls } from "./controls.js";
import { announce, arrange, element, fill, hasHiddenCharacters, jsonBlock, redraw } from "./dom.js";
import { describeDecision } from "./format.js";
import { PlanPanel } from "./plan.js";

/** @typedef {import("./controls.js").Decide} Decide */

export class Approvals {
  /** It outlasts the cards, since a decision is most often refused because its card is out of date. */
  #problem = element("p", { class: "banner bad", role: "alert" });
  element = element("div");

  /** @type {Map<number, Card>} By the call's index. */
  #cards = new Map();
  /** @type {{indexes: string, element: HTMLElement} | undefined} */
  #forAll;
  /** @type {{key: string, panel: PlanPanel} | undefined} */
  #plan;
  #outcome = "";

  #run;
  #refresh;

  /**
   * @param {Summary} run
   * @param {() => Promise<void>} refresh
   */
  constructor(run, refresh) {
    this.#run = run;
    this.#refresh = refresh;
  }

  /**
   * A call that is decided keeps its card until the run goes on, so that the next card does not move under the pointer.
   * @param {RunView} run
   */
  update(run) {
    if (this.#outcome === "paused" && run.outcome !== "paused") {
      fill(this.#problem);
    }
    this.#outcome = run.outcome;
    if (run.plan) {
      arrange(this.element, [this.#panelFor(run.plan), this.#problem]);
      return;
    }
    const lines = new Map(run.calls.map((call) => [call.index, call.line]));
    const before = this.#cards;
    this.#cards = new Map();
    for (const approval of run.approvals) {
      const card = before.get(approval.index) ?? new Card(approval, lines.get(approval.index), this.#decider(() => ({ indexes: [approval.index] })));
      card.update(approval);
      this.#cards.set(approval.index, card);
    }
    const cards = Array.from(this.#cards.values(), (card) => card.element);
    const undecided = run.approvals.filter((approval) => !approval.decision).map((approval) => approval.index);
    if (undecided.length > 1) {
      cards.push(this.#cardForAll(undecided));
    }
    arrange(this.element, [...cards, this.#problem]);
  }

  /** @param {PlanView} plan */
  #panelFor(plan) {
    const key = plan.id || plan.steps.map((step) => step.number).join();
    if (this.#plan?.key !== key) {
      this.#plan = { key, panel: new PlanPanel(plan, (subject) => this.#decider(subject)) };
    }
    return this.#plan.panel.element;
  }

  /** @param {number[]} indexes */
  #cardForAll(indexes) {
    if (this.#forAll?.indexes !== indexes.join()) {
      const reasons = () => Object.fromEntries(indexes.map((index) => [index, this.#cards.get(index)?.reason ?? ""]));
      const controls = new Controls(` all ${indexes.length}`, this.#decider(() => ({ indexes, reasons: reasons() })));
      const card = element("section", { class: "panel", "aria-label": "All pending calls" }, controls.element);
      this.#forAll = { indexes: indexes.join(), element: card };
    }
    return this.#forAll.element;
  }

  /**
   * @param {() => Subject} subject
   * @returns {Decide}
   */
  #decider(subject) {
    return async (approve, reason) => {
      fill(this.#problem);
      try {
        await request("decide", keyOf(this.#run), { seq: this.#run.seq, ...subject(), approve, reason });
        announce(approve ? "Approved" : "Denied");
        return true;
      } catch (error) {
        fill(this.#problem, `Your ${approve ? "approval" : "denial"} was not confirmed. ${explain(error)}`);
        this.#problem.scrollIntoView({ block: "nearest" });
        return false;
      } finally {
        await this.#refresh();
      }
    };
  }
}

class Card {
  #controls;

  /**
   * @param {Approval} approval
   * @param {number | undefined} line
   * @param {Decide} decide
   */
  constructor(approval, line, decide) {
    this.#controls = new Controls("", decide);
    const isDisguised = [approval.name, ...approval.args].some(hasHiddenCharacters);
    const warning = "This call has characters that are invisible or change the direction of text. They are spelt out and highlighted.";
    this.element = element(
      "section",
      { class: "panel approval", "aria-label": `Pending call ${approval.index}` },
      element(
        "header",
        {},
        element("h3", { class: "code" }, approval.name),
        element("span", { class: "muted" }, line ? `call ${approval.index}, line ${line}` : `call ${approval.index}`),
      ),
      ...approval.args.map(jsonBlock),
      approval.args.length === 0 && element("p", { class: "muted" }, "No arguments"),
      approval.rule && element("p", { class: "muted" }, `Rule: ${approval.rule}.`),
      isDisguised && element("p", { class: "attention" }, warning),
      this.#controls.element,
    );
  }

  get reason() {
    return this.#controls.reason;
  }

  /** @param {Approval} approval */
  update({ decision, waitsFor }) {
    if (!decision) {
      return;
    }
    this.element.classList.add("decided");
    const verdict = element("strong", { class: decision.approve ? "good" : "bad" }, describeDecision(decision));
    const waits = waitsFor !== undefined && element("span", { class: "attention" }, `It waits until call ${waitsFor} is decided, since writes keep their order.`);
    redraw(this.#controls.element, [decision, waitsFor], () => [verdict, waits]);
  }
}
