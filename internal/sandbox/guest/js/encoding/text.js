// TextEncoder and TextDecoder, from the Encoding standard.

const { define, Symbol, TypeError, Uint8Array, string, typedArray } = require("../core/intrinsics.js");
const { defineInterface, inspectKey, requireArguments, toBytes, toDictionary } = require("../webidl/idl.js");
const { Decoder } = require("./decoder.js");
const { encode, view } = require("./utf8.js");

class TextEncoder {
  #encoding = "utf-8";

  get encoding() {
    return this.#encoding;
  }

  /** @param {unknown} input */
  encode(input = "") {
    void this.#encoding;
    return encode(`${input}`);
  }

  /**
   * @param {unknown} source
   * @param {Uint8Array} destination
   */
  encodeInto(source, destination) {
    void this.#encoding;
    requireArguments(arguments.length, 2, "TextEncoder.encodeInto");
    const text = `${source}`;
    if (typedArray[Symbol.toStringTag](destination) !== "Uint8Array") throw new TypeError("The destination of encodeInto must be a Uint8Array");
    const room = typedArray.length(destination);
    if (room === 0) return { read: 0, written: 0 };
    // Each unit takes a byte or more. If the slice splits a pair, its half takes three, and so is cut off below.
    const start = string.slice(text, 0, room);
    const bytes = encode(start);
    const size = typedArray.length(bytes);
    let read = start.length;
    let written = size;
    while (written > room || (written < size && (bytes[written] & 0xc0) === 0x80)) {
      const byte = bytes[--written];
      if ((byte & 0xc0) !== 0x80) read -= byte >= 0xf0 ? 2 : 1;
    }
    typedArray.set(destination, view(bytes, 0, written));
    return { read, written };
  }

  static {
    defineInterface(this, { is: (value) => #encoding in value });
    define(this.prototype, inspectKey, () => ({ encoding: "utf-8" }));
  }
}

class TextDecoder {
  #decoder;

  /**
   * @param {unknown} label
   * @param {unknown} options
   */
  constructor(label = "utf-8", options = undefined) {
    this.#decoder = new Decoder(label, options);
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

  /**
   * @param {unknown} input
   * @param {unknown} options
   */
  decode(input = undefined, options = undefined) {
    const decoder = this.#decoder;
    let bytes = input === undefined ? new Uint8Array(0) : toBytes(input, "The input of decode");
    if (options === undefined) return decoder.decode(bytes, true);
    const { stream } = toDictionary(options, "The options of decode");
    if (input !== undefined) bytes = toBytes(input, "The input of decode"); // a getter may have detached or resized it
    return decoder.decode(bytes, !stream);
  }

  static {
    defineInterface(this, { is: (value) => #decoder in value, show: ["encoding", "fatal", "ignoreBOM"] });
  }
}

module.exports = { TextEncoder, TextDecoder };
