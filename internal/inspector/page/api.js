// Requests to the server, and the token that they need.

const tokenKey = "codemode-token";

/** The token of the link that opened this tab, for a browser that stores nothing. */
let linkToken = "";

/**
 * Moves the token from the address to the browser's storage for this host and port. Then an address that is copied
 * from here holds no secret, and a link without a token, as a model gives it, works.
 */
export async function takeToken() {
  linkToken = new URLSearchParams(location.search).get("token") ?? "";
  if (!linkToken) {
    return;
  }
  const address = new URL(location.href);
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  const isOld = await request("runs").then(() => false, isLocked); // an old link must not replace a good token
  try {
    if (!isOld) {
      localStorage.setItem(tokenKey, linkToken);
    }
    linkToken = "";
  } catch {
    // This browser stores nothing, so the token lasts until the tab is reloaded.
  }
}

function currentToken() {
  try {
    return linkToken || (localStorage.getItem(tokenKey) ?? "");
  } catch {
    return "";
  }
}

/** A request that failed. Its status is zero if the server did not answer. */
export class RequestError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function isLocked(error) {
  return error instanceof RequestError && error.status === 401;
}

/**
 * Returns an error's message as a sentence.
 * @param {unknown} error
 */
export function explain(error) {
  const message = error instanceof Error ? error.message : String(error);
  return message.charAt(0).toUpperCase() + message.slice(1) + (message.endsWith(".") ? "" : ".");
}

/**
 * Gets JSON from the server, or with a body posts it.
 * @param {string} route
 * @param {Record<string, string>} params
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function request(route, params = {}, body = undefined) {
  const timeoutMs = 60_000;
  /** @type {RequestInit} */
  const options = {
    headers: { Authorization: `Bearer ${encodeURIComponent(currentToken())}` },
    signal: AbortSignal.timeout(timeoutMs),
  };
  if (body) {
    options.method = "POST";
    options.body = JSON.stringify(body);
  }
  let response;
  let answer;
  try {
    response = await fetch(`/api/${route}?${new URLSearchParams(params)}`, options);
    answer = await response.json();
  } catch {
    throw new RequestError(0, "The server does not answer. If codemode has stopped, start it again and open the new link that it prints");
  }
  if (!response.ok) {
    throw new RequestError(response.status, answer.fault.message);
  }
  return answer;
}

/**
 * @param {Summary} run
 * @returns {RunKey}
 */
export function keyOf(run) {
  return { run: run.runId, identity: run.identity ?? "" };
}

/**
 * Returns the link to a run, within this page.
 * @param {RunKey} key
 */
export function linkTo(key) {
  return `#${new URLSearchParams(key)}`;
}
