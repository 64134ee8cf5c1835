// Request, from the Fetch standard. There is no origin, cache or cookie jar, so what concerns those is only kept.

const { Object, TypeError, array, regExp, string } = require("../core/intrinsics.js");
const { defineInterface, internal, isObject, requireArguments, toByteString, toDictionary, toEnum, toUSVString } = require("../webidl/idl.js");
const { parse } = require("../url/url.js");
const { Body, cloneBody, includeBody, toBody } = require("./body.js");
const { HeaderList, headersOver, isToken, quoted, toHeaderList } = require("./headers.js");

const DEFAULTS = {
  url: "", method: "GET", referrer: "about:client", referrerPolicy: "", mode: "cors", credentials: "same-origin",
  cache: "default", redirect: "follow", integrity: "", keepalive: false,
  /** @type {InstanceType<typeof import("../events/abort.js").AbortSignal> | null} the one that the request's own follows */
  signal: null,
  /** @type {InstanceType<typeof import("./body.js").Body> | null} */
  body: null,
  /** @type {InstanceType<typeof import("./headers.js").HeaderList>} */
  headers: new HeaderList(),
};

/** @typedef {typeof DEFAULTS} State */

/** @type {(allowed: string[]) => (value: unknown, name: string) => string} */
const oneOf = (allowed) => (value, name) => toEnum(value, allowed, name);

/**
 * How each member of a RequestInit is converted, in the order in which they are read.
 * @type {Record<string, (value: any, name: string) => unknown>}
 */
const MEMBERS = {
  body: toBody,
  cache: oneOf(["default", "no-store", "reload", "no-cache", "force-cache", "only-if-cached"]),
  credentials: oneOf(["omit", "same-origin", "include"]),
  duplex: oneOf(["half"]),
  headers: toHeaderList,
  integrity: (value) => `${value}`,
  keepalive: (value) => !!value,
  method: toMethod,
  mode: oneOf(["same-origin", "no-cors", "cors"]),
  priority: oneOf(["high", "low", "auto"]),
  redirect: oneOf(["follow", "error", "manual"]),
  referrer: (value) => ((value = toUSVString(value)) === "" ? "" : toURL(value)),
  referrerPolicy: oneOf([
    "", "no-referrer", "no-referrer-when-downgrade", "same-origin", "origin", "strict-origin", "origin-when-cross-origin",
    "strict-origin-when-cross-origin", "unsafe-url",
  ]),
  signal(value) {
    if (value !== null && !require("../events/abort.js").isSignal(value)) throw new TypeError("signal must be an AbortSignal");
    return value;
  },
  window(value) {
    if (value !== null) throw new TypeError("window can only be null");
  },
};
const MEMBER_NAMES = Object.keys(MEMBERS);

/** @param {unknown} value */
function toMethod(value) {
  const method = toByteString(value, "The method");
  const upper = string.toUpperCase(method);
  if (!isToken(method)) throw new TypeError(`${quoted(method)} is not a valid HTTP method`);
  if (array.includes(["CONNECT", "TRACE", "TRACK"], upper)) throw new TypeError(`The method ${upper} is not allowed`);
  return array.includes(["DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT"], upper) ? upper : method;
}

/** @type {(text: string) => string} */
function toURL(text) {
  const href = parse(text);
  if (href === undefined) throw new TypeError(`Failed to parse URL from ${quoted(text)}: it must be absolute, such as "https://example.com/"`);
  return href;
}

/** @type {(value: unknown) => State | undefined} */
let stateOf;

/**
 * Does what the constructor does, for fetch too.
 * @param {unknown} input @param {unknown} init
 * @returns {State}
 */
function toRequestState(input, init) {
  const from = stateOf(input);
  const state = { ...(from ?? DEFAULTS) };
  if (from === undefined) {
    state.url = toURL(toUSVString(input));
    if (regExp.exec(/^[^:]+:\/\/[^/?#]*@/, state.url) !== null) {
      throw new TypeError("The URL of a request may not include credentials: send an Authorization header");
    }
  }
  const given = toDictionary(init, "The options of a request");
  /** @type {Record<string, any>} */
  const members = Object.create(null);
  array.forEach(MEMBER_NAMES, (name) => {
    const value = given[name];
    if (value !== undefined) members[name] = MEMBERS[name](value, name);
  });
  array.forEach(Object.keys(members), (name, i) => {
    if (i === 0) Object.assign(state, { referrer: DEFAULTS.referrer, referrerPolicy: "" });
    if (name !== "body" && Object.hasOwn(state, name)) /** @type {any} */ (state)[name] = members[name];
  });
  state.headers = members.headers ?? HeaderList.of(state.headers.pairs());

  const { method, mode } = state;
  if (state.cache === "only-if-cached" && mode !== "same-origin") throw new TypeError('The cache mode "only-if-cached" needs the mode "same-origin"');
  if (mode === "no-cors" && method !== "GET" && method !== "HEAD" && method !== "POST") throw new TypeError(`The mode "no-cors" does not allow ${method}`);
  const body = members.body ?? state.body;
  if (body === null) return state;
  if (method === "GET" || method === "HEAD") throw new TypeError("Request with GET/HEAD method cannot have body.");
  if (body.streamed && mode !== "cors" && mode !== "same-origin") throw new TypeError(`The mode "${mode}" does not allow a stream as the body`);
  if (body === state.body) {
    const content = body.take();
    state.body = content === undefined ? require("./streaming.js").moveStream(body) : new Body(content);
    return state;
  }
  if (body.streamed && members.duplex === undefined) throw new TypeError('A stream as the body needs the option duplex: "half"');
  if (body.streamed && state.keepalive) throw new TypeError("keepalive does not allow a stream as the body");
  if (body.type !== "" && state.headers.get("content-type") === null) state.headers.set("content-type", body.type);
  state.body = body;
  return state;
}

class Request {
  /** @type {State} */
  #state;
  /** @type {object | undefined} */
  #headers;
  /** @type {object | undefined} */
  #signal;

  /** @param {unknown} input @param {any} init */
  constructor(input, init = undefined) {
    requireArguments(arguments.length, 1, "Request");
    this.#state = input === internal ? init : toRequestState(input, init);
  }

  get method() { return this.#state.method; }
  get url() { return this.#state.url; }
  get headers() { return (this.#headers ??= headersOver(this.#state.headers)); }
  get destination() { return this.#state && ""; }
  get referrer() { return this.#state.referrer; }
  get referrerPolicy() { return this.#state.referrerPolicy; }
  get mode() { return this.#state.mode; }
  get credentials() { return this.#state.credentials; }
  get cache() { return this.#state.cache; }
  get redirect() { return this.#state.redirect; }
  get integrity() { return this.#state.integrity; }
  get keepalive() { return this.#state.keepalive; }
  get isReloadNavigation() { return this.#state && false; }
  get isHistoryNavigation() { return this.#state && false; }
  get duplex() { return this.#state && "half"; }

  get signal() {
    const { signal } = this.#state;
    return (this.#signal ??= require("../events/abort.js").dependentSignal(signal === null ? [] : [signal]));
  }

  /** @returns {Request} */
  clone() {
    const { headers, body } = this.#state;
    return new Request(internal, { ...this.#state, headers: HeaderList.of(headers.pairs()), body: cloneBody(body) });
  }

  static {
    stateOf = (value) => (isObject(value) && #state in value ? value.#state : undefined);
    defineInterface(this, {
      is: (value) => #state in value,
      show: [
        "method", "url", "headers", "destination", "referrer", "referrerPolicy", "mode", "credentials", "cache", "redirect",
        "integrity", "keepalive", "isReloadNavigation", "isHistoryNavigation", "signal",
      ],
    });
    includeBody(this, (request) => request.#state);
  }
}

module.exports = { Request, toRequestState };
