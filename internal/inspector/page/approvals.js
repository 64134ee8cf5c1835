// The calls that a run is paused on, each with its whole arguments and the buttons that decide on it.

import { explain, keyOf, request } from "./api.js";
import { announce, arrange, button, element, fill, hasHiddenCharacters, jsonBlock } from "./dom.js";
import { describeDecision } from "./format.js";

/** New buttons do nothing for this long, so that a click meant for what was there before cannot land on them. */
const armingMs = 700;

/** @typedef {(approve: boolean, reason: string) => Promise<boolean>} Decide It reports whether the decision was recorded. */

export class Approvals {
  /** It outlasts the cards, since a decision is most often refused because its card is out of date. */
  #problem = element("p", { class: "banner bad", role: "alert" });
  element = element("div");

  /** @type {Map<number, Card>} By the call's index. */
  #cards = new Map();
  /** @type {{indexes: string, element: HTMLElement} | undefined} */
  #forAll;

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
    const lines = new Map(run.calls.map((call) => [call.index, call.line]));
    const before = this.#cards;
    this.#cards = new Map();
    for (const approval of run.approvals) {
      const card = before.get(approval.index) ?? new Card(approval, lines.get(approval.index), this.#decider([approval.index]));
      card.update(approval.decision);
      this.#cards.set(approval.index, card);
    }
    const cards = Array.from(this.#cards.values(), (card) => card.element);
    const undecided = run.approvals.filter((approval) => !approval.decision).map((approval) => approval.index);
    if (undecided.length > 1) {
      cards.push(this.#cardForAll(undecided));
    }
    arrange(this.element, [...cards, this.#problem]);
  }

  /** @param {number[]} indexes */
  #cardForAll(indexes) {
    if (this.#forAll?.indexes !== indexes.join()) {
      const controls = new Controls(` all ${indexes.length}`, this.#decider(indexes));
      const card = element("section", { class: "panel", "aria-label": "All pending calls" }, controls.element);
      this.#forAll = { indexes: indexes.join(), element: card };
    }
    return this.#forAll.element;
  }

  /**
   * @param {number[]} indexes
   * @returns {Decide}
   */
  #decider(indexes) {
    return async (approve, reason) => {
      fill(this.#problem);
      try {
        await request("decide", keyOf(this.#run), { seq: this.#run.seq, indexes, approve, reason });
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
  #isDecided = false;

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
      isDisguised && element("p", { class: "attention" }, warning),
      this.#controls.element,
    );
  }

  /** @param {Decision | undefined} decision */
  update(decision) {
    if (!decision || this.#isDecided) {
      return;
    }
    this.#isDecided = true;
    this.element.classList.add("decided");
    fill(this.#controls.element, element("strong", { class: decision.approve ? "good" : "bad" }, describeDecision(decision)));
  }
}

/** A reason, Deny and Approve. */
class Controls {
  // The store takes 4 KiB, and a UTF-16 unit is at most three bytes.
  #reason = element("input", { type: "text", "aria-label": "Reason", placeholder: "Reason, which a denial passes to the model", maxlength: "1000" });
  #buttons;
  #decide;

  /**
   * @param {string} suffix It follows the verb on each button.
   * @param {Decide} decide
   */
  constructor(suffix, decide) {
    this.#decide = decide;
    this.#buttons = [button(`Deny${suffix}`, () => this.#send(false), "deny"), button(`Approve${suffix}`, () => this.#send(true), "approve")];
    this.element = element("div", { class: "controls", tabindex: "-1" }, this.#reason, ...this.#buttons);
    this.#setEnabled(false);
    setTimeout(() => this.#setEnabled(true), armingMs);
  }

  /** @param {boolean} isEnabled */
  #setEnabled(isEnabled) {
    for (const each of this.#buttons) {
      each.disabled = !isEnabled;
    }
  }

  /** @param {boolean} approve */
  async #send(approve) {
    this.element.focus({ preventScroll: true }); // a disabled button would lose the keyboard's place
    this.#setEnabled(false);
    const isRecorded = await this.#decide(approve, this.#reason.value.trim());
    this.#setEnabled(!isRecorded);
  }
}
