// What TextDecoder and TextDecoderStream share. Go decodes, and hands back its state for the next call.

const { call } = require("native");
const { define, Math, RangeError, TypeError, string, typedArray } = require("../core/intrinsics.js");
const { toDictionary } = require("../webidl/idl.js");
const utf8 = require("./utf8.js");

/** The characters of state that follow Go's text and its one of status. */
const STATE_LENGTH = 12;

/**
 * @param {Error} error
 * @param {string} code Node's
 */
const coded = (error, code) => (define(error, "code", code, true), error);

class Decoder {
  encoding = "utf-8";
  fatal = false;
  ignoreBOM = false;
  #state = "";
  #started = false;

  /**
   * @param {unknown} label
   * @param {unknown} options
   */
  constructor(label, options) {
    const name = `${label}`;
    const given = toDictionary(options, "The options of a decoder");
    this.fatal = !!given.fatal;
    this.ignoreBOM = !!given.ignoreBOM;
    if (name !== "utf-8") this.encoding = name.length <= utf8.pieceSize() / 3 && call("encoding.name", name);
    if (!this.encoding) throw coded(new RangeError(`The "${name}" encoding is not supported`), "ERR_ENCODING_NOT_SUPPORTED");
  }

  /**
   * @param {Uint8Array} bytes
   * @param {boolean} last whether the stream ends with them
   */
  decode(bytes, last) {
    const { encoding } = this;
    const started = this.#started;
    if (last) this.#started = false;
    const text = last && !this.fatal && this.#state === "" && encoding === "utf-8" ? utf8.decode(bytes) : this.#inPieces(bytes, last);
    if (started || text === "") return text;
    this.#started = !last;
    return text[0] === "\ufeff" && !this.ignoreBOM && string.startsWith(encoding, "utf-") ? string.slice(text, 1) : text;
  }

  /**
   * @param {Uint8Array} bytes
   * @param {boolean} last
   */
  #inPieces(bytes, last) {
    const size = typedArray.length(bytes);
    let text = "";
    let start = 0;
    do {
      const end = Math.min(start + utf8.pieceSize(), size);
      const piece = end - start === size ? bytes : utf8.view(bytes, start, end);
      /** @type {string} */
      const reply = call("encoding.decode", this.encoding, piece, this.#state, last && end === size, this.fatal);
      const status = reply.length - STATE_LENGTH - 1;
      const failed = reply[status] === "!";
      this.#state = last && (failed || end === size) ? "" : string.slice(reply, status + 1);
      if (failed) throw coded(new TypeError(`The encoded data was not valid for encoding ${this.encoding}`), "ERR_ENCODING_INVALID_ENCODED_DATA");
      text += string.slice(reply, 0, status);
      start = end;
    } while (start < size);
    return text;
  }
}

module.exports = { Decoder };
