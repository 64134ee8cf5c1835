// The buttons that decide.

import { button, element, fill } from "./dom.js";

/** New buttons do nothing for this long, so that a click meant for what was there before cannot land on them. */
const armingMs = 700;

/** @typedef {(approve: boolean, reason: string) => Promise<boolean>} Decide It reports whether the decision was recorded. */

/** A reason, Deny and Approve. */
export class Controls {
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

  get reason() {
    return this.#reason.value.trim();
  }

  /** @param {string} suffix It follows "Approve". */
  relabel(suffix) {
    fill(this.#buttons[1], `Approve${suffix}`);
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
    const isRecorded = await this.#decide(approve, this.reason);
    this.#setEnabled(!isRecorded);
  }
}
