// Words for times, sizes and outcomes.

import { element } from "./dom.js";

/** @param {number} ms */
export function formatMillis(ms) {
  if (ms < 1000) {
    return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  }
  return `${(ms / 1000).toFixed(1)} s`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (bytes < 2 ** 10) {
    return `${bytes} B`;
  }
  return bytes < 2 ** 20 ? `${(bytes / 2 ** 10).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** @param {string} time */
export function formatTime(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {string} time */
export function formatAge(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) {
    return "just now";
  }
  if (minutes < 60) {
    return `${minutes} min ago`;
  }
  if (minutes < 24 * 60) {
    return `${Math.floor(minutes / 60)} h ago`;
  }
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Returns the class that colours an outcome, of a run or of a call.
 * @param {string} outcome
 */
export function toneOf(outcome) {
  switch (outcome) {
    case "ok":
    case "reused":
      return "good";
    case "failed":
    case "error":
    case "denied":
      return "bad";
    case "pending":
    case "unknown":
    case "interrupted":
      return "attention";
    default:
      return "neutral";
  }
}

/** @param {Summary} run */
export function outcomeBadge(run) {
  if (run.outcome === "paused" && run.awaiting > 0) {
    return element("span", { class: "badge attention" }, "Needs a decision");
  }
  const failed = run.errorKind && run.errorKind !== "throw" ? `Failed: ${run.errorKind}` : "Failed";
  const labels = { ok: "Succeeded", failed, paused: "Awaits resume", running: "Running", interrupted: "Interrupted" };
  return element("span", { class: `badge ${toneOf(run.outcome)}` }, labels[run.outcome]);
}

/** @param {Decision} decision */
export function describeDecision(decision) {
  const by = decision.by ? ` by ${decision.by}` : "";
  const reason = decision.reason ? `: ${decision.reason}` : "";
  return `${decision.approve ? "Approved" : "Denied"}${by} on ${formatTime(decision.at)}${reason}`;
}
