// One fetch, on its way to the pool and back. The heads are those of package outbound, which follows redirects.

const native = require("native");
const { JSON, TypeError, array, string } = require("../core/intrinsics.js");
const calls = require("../core/calls.js");
const limits = require("../core/limits.js");
const { Status } = require("../core/values.js");
const { Body } = require("./body.js");
const { HeaderList } = require("./headers.js");
const { newResponse } = require("./response.js");

/** @typedef {ReturnType<typeof import("./request.js").toRequestState>} RequestState */
/** @typedef {{ status: number, statusText: string, url: string, redirected: boolean, headers: [string, string][] }} Head */

/**
 * Only strings go through JSON.stringify, which would ask anything else for a toJSON.
 * @param {RequestState} request
 */
function headOf({ method, url, redirect, integrity, headers, referrer }) {
  const { stringify } = JSON;
  const pairs = headers.pairs();
  if (headers.get("referer") === null && string.startsWith(referrer, "http")) {
    array.push(pairs, ["referer", `${new (require("../url/url.js").URL)(referrer).origin}/`]);
  }
  let list = "";
  array.forEach(pairs, (pair, i) => (list += `${i === 0 ? "" : ","}[${stringify(pair[0])},${stringify(pair[1])}]`));
  return `{"method":${stringify(method)},"url":${stringify(url)},"redirect":"${redirect}","integrity":${stringify(integrity)},"headers":[${list}]}`;
}

/**
 * @param {RequestState} request
 * @param {Error} site where the program called fetch
 * @param {(response: unknown) => void} resolve
 * @param {(error: unknown) => void} reject
 */
function start(request, site, resolve, reject) {
  const { body, signal } = request;
  let aborted = false;
  let forget = () => {};
  /** @type {(reason: unknown) => void} stops whatever is under way */
  let stop = (reason) => body?.stream && require("./streaming.js").cancelStream(body.stream, reason);

  if (signal !== null) {
    const { isAborted, onAbort, reasonOf } = require("../events/abort.js");
    const abort = () => {
      aborted = true;
      reject(reasonOf(signal));
      stop(reasonOf(signal));
    };
    if (isAborted(signal)) return abort();
    forget = onAbort(signal, abort);
  }

  /** @param {string} message @param {{ cause: unknown }} [options] */
  const fail = (message, options) => failWith(new TypeError(message, options));

  /** @param {Error} error */
  function failWith(error) {
    forget();
    if (aborted) return;
    const { framesOf, withFrames } = require("../core/failure.js");
    reject(withFrames(error, framesOf(site)));
  }

  /** @param {Head} head @param {Uint8Array | undefined} content */
  function respond({ status, statusText, url, redirected, headers }, content) {
    forget();
    const received = content === undefined ? null : new Body(content);
    if (received !== null && signal !== null) received.signal = signal;
    resolve(newResponse({ type: "basic", url, redirected, status, statusText, headers: HeaderList.of(headers, true), body: received }));
  }

  /** @param {string | Uint8Array} content */
  function send(content) {
    stop = () => {};
    if (aborted) return;
    if (calls.exhausted()) return fail(`fetch failed: a run may make at most ${limits.calls} calls`);
    calls.enqueue({
      send() {
        if (aborted) throw new TypeError("It was aborted while it waited its turn");
        const id = native.call("fetch", headOf(request), content);
        content = "";
        stop = () => native.call("abort", id);
        return id;
      },
      settle(status, text) {
        if (status === Status.FAILURE) return failWith(require("../core/refusal.js").errorOf(text, TypeError));
        if (aborted || status !== Status.RESPONSE) return fail(text);
        const head = JSON.parse(text);
        respond(head, head.hasBody ? native.call("responseBody") : undefined);
      },
      reject: (error) => fail(`fetch failed: ${/** @type {Error} */ (error)?.message}`),
      next: undefined,
    });
  }

  if (string.startsWith(request.url, "data:")) {
    const hash = string.indexOf(request.url, "#");
    const url = hash < 0 ? request.url : string.slice(request.url, 0, hash);
    try {
      const content = native.call("fetch.dataBody", url);
      /** @type {Head} */
      const head = { status: 200, statusText: "OK", url, redirected: false, headers: [["content-type", native.call("fetch.dataType", url)]] };
      return respond(head, request.method === "HEAD" ? undefined : content);
    } catch (error) {
      return fail(`fetch failed: ${/** @type {Error} */ (error).message}`);
    }
  }

  const content = body === null ? "" : body.take();
  if (content !== undefined) return send(content);
  require("./streaming.js").upload(body?.stream, send, fail);
}

module.exports = { start };
