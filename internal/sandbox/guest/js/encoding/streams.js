// TextEncoderStream and TextDecoderStream, from the Encoding standard.

const { pin, resolved, Uint8Array, string } = require("../core/intrinsics.js");
const { toStrategy } = require("../streams/queue.js");
const { Transform } = require("../streams/transform.js");
const { defineInterface, toBytes } = require("../webidl/idl.js");
const { Decoder } = require("./decoder.js");
const { encode } = require("./utf8.js");

/**
 * Sets up a transform stream that passes on what two functions return, unless that is undefined.
 * @param {(chunk: unknown) => unknown} convert
 * @param {() => unknown} finish
 */
function transformWith(convert, finish) {
  /** @type {(produce: (chunk: unknown) => unknown, chunk?: unknown) => Promise<void>} */
  const pass = async (produce, chunk) => {
    const output = produce(chunk);
    if (output !== undefined) transform.enqueue(output);
  };
  const transform = new Transform(
    { transform: (chunk) => pin(pass(convert, chunk)), flush: () => pin(pass(finish)), cancel: () => pin(resolved()) },
    pin(resolved()),
    toStrategy(undefined),
    toStrategy(undefined),
  );
  return transform;
}

class TextEncoderStream {
  #encoding = "utf-8";
  /** The first half of a surrogate pair that ended the last chunk. */
  #held = "";
  #transform = transformWith(
    (chunk) => {
      const text = `${this.#held}${chunk}`;
      const end = (string.charCodeAt(text, text.length - 1) & 0xfc00) === 0xd800 ? text.length - 1 : text.length;
      this.#held = string.slice(text, end);
      return end > 0 ? encode(string.slice(text, 0, end)) : undefined;
    },
    () => (this.#held ? encode(this.#held) : undefined),
  );

  get encoding() {
    return this.#encoding;
  }

  get readable() {
    return this.#transform.source.stream.face;
  }

  get writable() {
    return this.#transform.writable.face;
  }

  static {
    defineInterface(this, { is: (value) => #held in value, show: ["encoding", "readable", "writable"] });
  }
}

class TextDecoderStream {
  #decoder;
  #transform;

  /**
   * @param {unknown} label
   * @param {unknown} options
   */
  constructor(label = "utf-8", options = undefined) {
    const decoder = (this.#decoder = new Decoder(label, options));
    this.#transform = transformWith(
      (chunk) => decoder.decode(toBytes(chunk, "A chunk written to a TextDecoderStream"), false) || undefined,
      () => decoder.decode(new Uint8Array(0), true) || undefined,
    );
  }

  get encoding() {
    return this.#decoder.encoding;
  }

  get fatal() {
    return this.#decoder.fatal;
  }

  get ignoreBOM() {
    return this.#decoder.ignoreBOM;
  }

  get readable() {
    return this.#transform.source.stream.face;
  }

  get writable() {
    return this.#transform.writable.face;
  }

  static {
    defineInterface(this, { is: (value) => #decoder in value, show: ["encoding", "fatal", "ignoreBOM", "readable", "writable"] });
  }
}

module.exports = { TextEncoderStream, TextDecoderStream };
