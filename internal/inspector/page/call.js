// The chosen call: its line, its arguments and its reply.

import { explain, request } from "./api.js";
import { button, element, fill, jsonBlock } from "./dom.js";
import { describeDecision, formatBytes, formatMillis, toneOf } from "./format.js";

/** @type {Record<string, string | undefined>} */
const meanings = {
  pending: "It has not been sent, and awaits a decision.",
  approved: "It will be sent when the run is resumed.",
  waiting: "It has no reply yet.",
  unanswered: "The run ended before it had a reply.",
  unknown: "It may have been sent, and nobody knows whether it took effect. Check before you repeat it.",
  reused: "It was not sent. The reply is from the run that this one retries.",
};

export class CallPanel {
  element = element("section", { class: "panel call", "aria-label": "Chosen call", hidden: "" });

  #key;
  /** What is shown or being loaded, so that a late answer is dropped. */
  #wanted = "";

  /** @param {RunKey} key */
  constructor(key) {
    this.#key = key;
  }

  /**
   * @param {number} position
   * @param {CallRow} row
   */
  async show(position, row) {
    const wanted = JSON.stringify([position, row]);
    if (wanted !== this.#wanted) {
      this.#wanted = wanted;
      await this.#load(row, { position: String(position) });
    }
  }

  /**
   * @param {CallRow} row
   * @param {Record<string, string>} params
   */
  async #load(row, params) {
    const wanted = this.#wanted;
    this.element.setAttribute("aria-busy", "true");
    let children;
    try {
      /** @type {CallView} */
      const call = await request("call", { ...this.#key, ...params });
      children = drawCall(row, call, () => this.#load(row, { ...params, whole: "" }));
    } catch (error) {
      children = [element("p", { class: "bad" }, `The call cannot be shown. ${explain(error)} `, button("Try again", () => this.#load(row, params)))];
    }
    if (wanted === this.#wanted) {
      fill(this.element, ...children);
      this.element.removeAttribute("aria-busy");
      this.element.hidden = false;
    }
  }
}

/**
 * @param {CallRow} row
 * @param {CallView} call
 * @param {() => void} loadWhole
 */
function drawCall(row, call, loadWhole) {
  const facts = [
    row.index !== undefined && `call ${row.index}`,
    row.line > 0 && `line ${row.line}`,
    call.status && `HTTP ${call.status}`,
    `started at ${formatMillis(row.startMs)}`,
    row.durationMs > 0 && `took ${formatMillis(row.durationMs)}`,
  ];
  const parts = call.parts.map((part) =>
    element(
      "div",
      {},
      element("h4", {}, part.label, " ", element("span", { class: "muted" }, formatBytes(part.bytes))),
      element("div", { class: "payload", tabindex: "0", role: "group", "aria-label": part.label }, jsonBlock(part.text)),
      part.isCut && button(`Show all ${formatBytes(part.bytes)}`, loadWhole),
    ),
  );
  const meaning = meanings[row.outcome];
  return [
    element(
      "header",
      {},
      element("h3", { class: "code" }, call.name),
      element("span", { class: `badge ${toneOf(row.outcome)}` }, row.outcome),
      element("span", { class: "muted" }, facts.filter(Boolean).join(" · ")),
    ),
    row.decision && element("p", {}, describeDecision(row.decision)),
    meaning && element("p", { class: "muted" }, meaning),
    element("div", { class: "parts" }, ...parts),
  ];
}
