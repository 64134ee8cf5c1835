// The bodies of requests and responses. One becomes a stream only if it is given as one, or asked for as one.

const native = require("native");
const { rejected, resolved, JSON, Object, Reflect, Symbol, TypeError, Uint8Array, array, typedArray } = require("../core/intrinsics.js");
const { interfaceOf, isBufferSource, isObject, toBytes, toUSVString } = require("../webidl/idl.js");

/** @typedef {InstanceType<typeof import("../streams/readable.js").ReadableStream>} Stream */
/** @typedef {InstanceType<typeof import("../events/abort.js").AbortSignal>} Signal */
/** @typedef {{ body: Body | null, headers: { get(name: string): string | null } }} Message */

const bytes = () => require("./bytes.js");
const readable = () => require("../streams/readable.js");

/** A body has content, a stream, or neither once its content has been read. */
class Body {
  /** @type {string | Uint8Array | undefined} perhaps shared, so never changed or handed out */
  content;
  /** @type {Stream | undefined} */
  stream;
  /** @type {string} the Content-Type that it implies */
  type;
  /** @type {boolean} whether it was given as a stream */
  streamed;
  /** @type {Signal | undefined} the signal of the fetch that brought it */
  signal = undefined;

  /** @param {Body["content"]} content @param {Stream} [stream] */
  constructor(content, type = "", stream = undefined) {
    this.content = content;
    this.type = type;
    this.stream = stream;
    this.streamed = stream !== undefined;
  }

  get used() {
    return this.stream === undefined ? this.content === undefined : readable().isDisturbed(this.stream);
  }

  requireUsable() {
    if (this.used) throw new TypeError("Body is unusable: Body has already been read");
    if (this.stream !== undefined && readable().isLocked(this.stream)) throw new TypeError("Body is unusable: its stream is locked");
  }

  /** Returns the content and leaves the body used, or returns undefined if its stream has to be read. */
  take() {
    this.requireUsable();
    if (this.stream !== undefined) return undefined;
    const { content, signal } = this;
    this.content = undefined;
    const reason = signal && require("../events/abort.js").reasonOf(signal);
    if (reason !== undefined) throw reason;
    return content;
  }
}

/**
 * Converts a BodyInit.
 * @param {any} init
 */
function toBody(init) {
  if (init === undefined || init === null) return null;
  if (isBufferSource(init)) return new Body(new Uint8Array(toBytes(init, "A body")));
  if (isObject(init) && interfaceOf(init) !== undefined) {
    if (require("./formdata.js").isFormData(init)) {
      const form = require("./multipart.js").encodeForm(init);
      return new Body(form.content, form.type);
    }
    const { isBlob, contentOf } = require("./blob.js");
    if (isBlob(init)) return new Body(contentOf(init).bytes, contentOf(init).type);
    const { isSearchParams, serializeSearchParams } = require("../url/url.js");
    if (isSearchParams(init)) return new Body(serializeSearchParams(init), "application/x-www-form-urlencoded;charset=UTF-8");
    if (readable().isReadableStream(init)) {
      const body = new Body(undefined, "", /** @type {Stream} */ (init));
      body.requireUsable();
      return body;
    }
  }
  if (isObject(init) && typeof init[Symbol.asyncIterator] === "function") return require("./streaming.js").bodyOfIterable(init);
  return new Body(toUSVString(init), "text/plain;charset=UTF-8");
}

/**
 * Returns a second body, and leaves the first as usable as it was.
 * @param {Body | null} body
 */
function cloneBody(body) {
  if (body === null) return null;
  body.requireUsable();
  const clone = new Body(body.content);
  clone.streamed = body.streamed;
  clone.signal = body.signal;
  if (body.stream !== undefined) {
    const branches = require("../streams/body.js").teeForClone(body.stream);
    body.stream = branches[0];
    clone.stream = branches[1];
  }
  return clone;
}

/**
 * Gives an interface the members of the Body mixin.
 * @param {Function} type
 * @param {(self: any) => Message} messageOf throws a TypeError for a foreign object
 */
function includeBody(type, messageOf) {
  /**
   * @param {unknown} self
   * @param {(content: string | Uint8Array, type: string) => unknown} convert
   */
  function consume(self, convert) {
    try {
      const { body, headers } = messageOf(self);
      const finish = (/** @type {string | Uint8Array} */ content) => convert(content, headers.get("content-type") ?? "");
      const content = body === null ? "" : body.take();
      return content === undefined ? require("./streaming.js").collect(body?.stream, finish) : resolved(finish(content));
    } catch (error) {
      return rejected(error);
    }
  }
  /** @param {string | Uint8Array} content */
  const copyOf = (content) => (typeof content === "string" ? bytes().bytesOf(content) : new Uint8Array(content));

  const members = {
    get body() {
      const { body } = messageOf(this);
      return body === null ? null : (body.stream ?? require("./streaming.js").startStream(body));
    },
    get bodyUsed() { return messageOf(this).body?.used ?? false; },
    arrayBuffer() { return consume(this, (content) => typedArray.buffer(copyOf(content))); },
    blob() { return consume(this, (content, mime) => require("./blob.js").newBlob(bytes().bytesOf(content), native.call("fetch.mimeType", mime))); },
    bytes() { return consume(this, copyOf); },
    formData() { return consume(this, (content, mime) => require("./multipart.js").decodeForm(content, mime)); },
    json() { return consume(this, (content) => JSON.parse(bytes().textOf(content))); },
    text() { return consume(this, (content) => bytes().textOf(content)); },
    /** @returns {Stream} */
    textStream() { return require("./streaming.js").textStreamOf(messageOf(this).body ?? new Body("")); },
  };
  array.forEach(Object.keys(members), (key) => {
    Reflect.defineProperty(type.prototype, key, Object.setPrototypeOf(Reflect.getOwnPropertyDescriptor(members, key), null));
  });
}

module.exports = { Body, toBody, cloneBody, includeBody };
