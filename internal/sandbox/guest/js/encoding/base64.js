// atob and btoa, from the HTML standard.

const { apply, fromCharCode, late, Math, Uint8Array, regExp, string, typedArray } = require("../core/intrinsics.js");
const { requireArguments } = require("../webidl/idl.js");
const { decode, encode, view } = require("./utf8.js");

/** @param {string} message */
function invalidCharacter(message) {
  const { DOMException } = require("../webidl/exception.js");
  return new DOMException(message, "InvalidCharacterError");
}

/** @param {unknown} data */
function btoa(data) {
  requireArguments(arguments.length, 1, "btoa");
  const text = `${data}`;
  let bytes = encode(text);
  if (typedArray.length(bytes) !== text.length) {
    bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) {
      const unit = string.charCodeAt(text, i);
      if (unit > 255) throw invalidCharacter("Invalid character");
      bytes[i] = unit;
    }
  }
  return /** @type {string} */ (apply(late.toBase64, bytes, []));
}

/** How many bytes become the arguments of one call. */
const BATCH = 8192;

/** @param {unknown} data */
function atob(data) {
  requireArguments(arguments.length, 1, "atob");
  const text = `${data}`;
  let bytes;
  try {
    bytes = apply(late.fromBase64, Uint8Array, [text]); // by default it forgives just what atob does
  } catch (error) {
    if (/** @type {Error} */ (error)?.name !== "SyntaxError") throw error;
    const foreign = regExp.exec(/[^\t\n\f\r A-Za-z0-9+/]/, text);
    throw invalidCharacter(foreign ? "Invalid character" : "The string to be decoded is not correctly encoded.");
  }
  const size = typedArray.length(bytes);
  let binary = "";
  for (let start = 0; start < size; start += BATCH) {
    const batch = view(bytes, start, Math.min(start + BATCH, size));
    const plain = decode(batch); // which is right if they are all ASCII
    binary += plain.length === typedArray.length(batch) && !string.includes(plain, "\ufffd") ? plain : apply(fromCharCode, undefined, batch);
  }
  return binary;
}

module.exports = { atob, btoa };
