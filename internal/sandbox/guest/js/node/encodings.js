// A Buffer's encodings. Like Node's, they never refuse a text: what does not belong is skipped, or ends it.

const { apply, fromCharCode, late, Math, Object, TypeError, Uint8Array, Uint16Array, string, typedArray } = require("../core/intrinsics.js");
const { encode, decode, view } = require("../encoding/utf8.js");
const { coded } = require("./arguments.js");

/**
 * @typedef {object} Encoding
 * @property {(text: string) => Uint8Array} toBytes
 * @property {(bytes: Uint8Array) => string} toText
 * @property {(text: string) => number} sizeOf
 * @property {(bytes: Uint8Array, most: number) => number} [fit] how many of the bytes are whole characters
 */

/** The most code units that one call of fromCharCode is given. */
const PIECE = 4096;

/**
 * @param {number} count
 * @param {(start: number, end: number) => ArrayLike<number>} unitsAt
 */
function textOfUnits(count, unitsAt) {
  let text = "";
  for (let i = 0; i < count; i += PIECE) text += apply(fromCharCode, undefined, unitsAt(i, Math.min(i + PIECE, count)));
  return text;
}

/** @type {Encoding} */
const utf8 = {
  toBytes: encode,
  toText: decode,
  sizeOf: (text) => typedArray.length(encode(text)),
  fit(bytes, most) {
    while (most > 0 && (bytes[most] & 0xc0) === 0x80) most--;
    return most;
  },
};

/** @type {Encoding} */
const latin1 = {
  toBytes(text) {
    const { charCodeAt } = string;
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = charCodeAt(text, i);
    return bytes;
  },
  toText: (bytes) => textOfUnits(typedArray.length(bytes), (start, end) => view(bytes, start, end)),
  sizeOf: (text) => text.length,
  fit: undefined,
};

/** @type {Encoding} */
const ascii = {
  ...latin1,
  toText: (bytes) =>
    textOfUnits(typedArray.length(bytes), (start, end) => {
      const units = new Uint8Array(end - start);
      for (let i = start; i < end; i++) units[i - start] = bytes[i] & 0x7f;
      return units;
    }),
};

/** @type {Encoding} */
const utf16le = {
  toBytes(text) {
    const bytes = new Uint8Array(text.length * 2);
    for (let i = 0; i < text.length; i++) bytes[2 * i + 1] = (bytes[2 * i] = string.charCodeAt(text, i)) >> 8;
    return bytes;
  },
  toText: (bytes) =>
    textOfUnits(Math.floor(typedArray.length(bytes) / 2), (start, end) => {
      const units = new Uint16Array(end - start);
      for (let i = start; i < end; i++) units[i - start] = bytes[2 * i] | (bytes[2 * i + 1] << 8);
      return units;
    }),
  sizeOf: (text) => text.length * 2,
  fit: (_bytes, most) => most - (most % 2),
};

/**
 * Reads digits of some bits each.
 * @param {string} text
 * @param {number} bits
 * @param {(code: number) => number} valueOf a digit's value; -1 skips the character, and -2 stops
 */
function readDigits(text, bits, valueOf) {
  const bytes = new Uint8Array(Math.floor((text.length * bits) / 8));
  let size = 0;
  for (let i = 0, held = 0, count = 0; i < text.length; i++) {
    const digit = valueOf(string.charCodeAt(text, i) & 0xff);
    if (digit === -2) break;
    if (digit === -1) continue;
    held = (held << bits) | digit;
    if ((count += bits) >= 8) bytes[size++] = held >> (count -= 8);
  }
  return view(bytes, 0, size);
}

/** @param {number} code */
const hexDigit = (code) => (code >= 48 && code <= 57 ? code - 48 : (code | 32) >= 97 && (code | 32) <= 102 ? (code | 32) - 87 : -2);

/** @param {number} code of either alphabet */
function base64Digit(code) {
  if (code >= 65 && code <= 90) return code - 65;
  if (code >= 97 && code <= 122) return code - 71;
  if (code >= 48 && code <= 57) return code + 4;
  return code === 43 || code === 45 ? 62 : code === 47 || code === 95 ? 63 : code === 61 ? -2 : -1;
}

/** @type {Encoding} */
const hex = {
  toBytes(text) {
    try {
      return late.fromHex(text);
    } catch {
      return readDigits(text, 4, hexDigit);
    }
  },
  toText: (bytes) => apply(late.toHex, bytes, []),
  sizeOf: (text) => text.length >>> 1,
  fit: undefined,
};

/**
 * @param {string} alphabet
 * @returns {Encoding}
 */
const base64In = (alphabet) => ({
  toBytes(text) {
    try {
      return late.fromBase64(text, { __proto__: null, alphabet: string.includes(text, "-") || string.includes(text, "_") ? "base64url" : "base64" });
    } catch {
      return readDigits(text, 6, base64Digit);
    }
  },
  toText: (bytes) => apply(late.toBase64, bytes, [{ __proto__: null, alphabet, omitPadding: alphabet === "base64url" }]),
  sizeOf: (text) => Math.floor(((text.length - (string.endsWith(text, "==") ? 2 : string.endsWith(text, "=") ? 1 : 0)) * 3) / 4),
  fit: undefined,
});

/** @type {Record<string, Encoding | undefined>} */
const encodings = Object.setPrototypeOf(
  {
    utf8, "utf-8": utf8, latin1, binary: latin1, ascii, hex, base64: base64In("base64"), base64url: base64In("base64url"),
    utf16le, "utf-16le": utf16le, ucs2: utf16le, "ucs-2": utf16le,
  },
  null,
);

/** @param {unknown} name */
const findEncoding = (name) => encodings[string.toLowerCase(`${name}`)];

/** @param {unknown} name undefined for UTF-8 */
function encodingOf(name) {
  const found = name === undefined ? utf8 : findEncoding(name);
  if (found === undefined) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${name}`);
  return found;
}

module.exports = { utf8, utf16le, findEncoding, encodingOf };
