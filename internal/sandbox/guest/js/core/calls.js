// The run's calls to the caller: they leave in the order made, and those over the bound in flight wait here.

const native = require("native");
const limits = require("./limits.js");

/**
 * @typedef {object} Call
 * @property {() => number} send hands the call to the worker and returns its id, or throws
 * @property {(status: number, text: string) => void} settle takes the reply, or throws
 * @property {(error: unknown) => void} reject takes what the other two throw
 * @property {Call | undefined} next
 * @property {Error} [site] has the frames that made the call
 */

/** @type {Record<number, Call>} */
let inFlight = /** @type {{}} */ ({ __proto__: null });

const counts = { made: 0, inFlight: 0, backlog: 0, told: 0 };

/** @type {Call | undefined} */
let first;
/** @type {Call | undefined} */
let last;

/** Whether the run has made all the calls that it may. */
const exhausted = () => counts.made >= limits.calls;

/** Whether a call that is made now would wait here. */
const wouldWait = () => first !== undefined || counts.inFlight >= limits.callsInFlight;

/** Returns the site of the first call that is still in flight. */
function oldestSite() {
  for (const id in inFlight) return inFlight[id].site;
  return undefined;
}

/** @param {Call} call */
function enqueue(call) {
  counts.made++;
  if (!wouldWait()) return send(call);
  if (first === undefined) first = call;
  else /** @type {Call} */ (last).next = call;
  last = call;
  counts.backlog++;
}

/** @param {Call} call */
function send(call) {
  try {
    inFlight[call.send()] = call;
    counts.inFlight++;
  } catch (error) {
    call.reject(error);
  }
}

/**
 * @param {number} id
 * @param {number} status
 * @param {string} text
 */
function settle(id, status, text) {
  const call = inFlight[id];
  delete inFlight[id];
  counts.inFlight--;
  while (first !== undefined && counts.inFlight < limits.callsInFlight) {
    const waiting = first;
    first = waiting.next;
    waiting.next = undefined;
    counts.backlog--;
    send(waiting);
  }
  try {
    call.settle(status, text);
  } catch (error) {
    call.reject(error);
  }
}

function tellBacklog() {
  if (counts.backlog !== counts.told) native.call("backlog", (counts.told = counts.backlog));
}

/** Forgets the calls that an earlier run in this isolate left. The pool has cancelled them. */
function reset() {
  inFlight = /** @type {{}} */ ({ __proto__: null });
  first = last = undefined;
  counts.made = counts.inFlight = counts.backlog = counts.told = 0;
}

module.exports = { reset, tellBacklog, counts, exhausted, wouldWait, oldestSite, enqueue, settle };
