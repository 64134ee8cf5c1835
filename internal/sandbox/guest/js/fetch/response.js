// Response, from the Fetch standard.

const { JSON, RangeError, TypeError, regExp } = require("../core/intrinsics.js");
const { defineInterface, internal, requireArguments, toByteString, toDictionary, toInteger, toUSVString } = require("../webidl/idl.js");
const { Body, cloneBody, includeBody, toBody } = require("./body.js");
const { HeaderList, headersOver, quoted, toHeaderList } = require("./headers.js");

/**
 * @typedef {object} State
 * @property {string} type
 * @property {string} url
 * @property {boolean} redirected
 * @property {number} status
 * @property {string} statusText
 * @property {InstanceType<typeof import("./headers.js").HeaderList>} headers
 * @property {InstanceType<typeof import("./body.js").Body> | null} body
 */

/** @type {(status: number, headers: State["headers"]) => State} */
const stateOf = (status, headers) => ({ type: "default", url: "", redirected: false, status, statusText: "", headers, body: null });

/** @param {State["body"]} body @param {unknown} init */
function initialize(body, init) {
  const given = toDictionary(init, "The options of a Response");
  const { headers } = given;
  const state = stateOf(200, headers === undefined ? new HeaderList() : toHeaderList(headers));
  const { status: number = 200 } = given;
  const status = (state.status = toInteger(number, 16, false));
  const { statusText } = given;
  if (statusText !== undefined) state.statusText = toByteString(statusText, "statusText");
  if (status < 200 || status > 599) throw new RangeError(`The status of a Response must be from 200 to 599, not ${status}`);
  if (statusText !== undefined && regExp.exec(/[^\t -~\x80-\xff]/, state.statusText) !== null) {
    throw new TypeError("statusText may not contain a control character");
  }
  if (body === null) return state;
  if (status === 204 || status === 205 || status === 304) throw new TypeError(`A Response with the status ${status} cannot have a body`);
  if (body.type !== "" && state.headers.get("content-type") === null) state.headers.set("content-type", body.type);
  state.body = body;
  return state;
}

class Response {
  /** @type {State} */
  #state;
  /** @type {object | undefined} */
  #headers;

  /** @param {unknown} body @param {any} init */
  constructor(body = null, init = undefined) {
    this.#state = body === internal ? init : initialize(toBody(body), init);
  }

  static error() {
    return newResponse({ ...stateOf(0, HeaderList.of([], true)), type: "error" });
  }

  /** @param {unknown} data @param {unknown} init */
  static json(data, init = undefined) {
    const text = JSON.stringify(data);
    if (text === undefined) throw new TypeError("Value is not JSON serializable");
    return newResponse(initialize(new Body(text, "application/json"), init));
  }

  /** @param {unknown} url @param {unknown} status */
  static redirect(url, status = 302) {
    requireArguments(arguments.length, 1, "Response.redirect");
    const text = toUSVString(url);
    const code = toInteger(status, 16, false);
    const location = require("../url/url.js").parse(text);
    if (location === undefined) throw new TypeError(`${quoted(text)} is not an absolute URL`);
    if (!((code >= 301 && code <= 303) || code === 307 || code === 308)) throw new RangeError(`${code} is not the status of a redirect`);
    return newResponse(stateOf(code, HeaderList.of([["location", location]], true)));
  }

  get type() { return this.#state.type; }
  get url() { return this.#state.url; }
  get redirected() { return this.#state.redirected; }
  get status() { return this.#state.status; }
  get ok() { return this.#state.status >= 200 && this.#state.status <= 299; }
  get statusText() { return this.#state.statusText; }
  get headers() { return (this.#headers ??= headersOver(this.#state.headers)); }

  clone() {
    const { headers, body } = this.#state;
    return newResponse({ ...this.#state, headers: HeaderList.of(headers.pairs(), headers.immutable), body: cloneBody(body) });
  }

  static {
    defineInterface(this, {
      is: (value) => #state in value,
      show: ["status", "statusText", "headers", "body", "bodyUsed", "ok", "redirected", "type", "url"],
    });
    includeBody(this, (response) => response.#state);
  }
}

/** @type {(state: State) => Response} */
const newResponse = (state) => new Response(internal, state);

module.exports = { Response, newResponse };
