// The columns that text beyond ASCII takes in a terminal.

const { regExp, string } = require("../core/intrinsics.js");

/* oxlint-disable no-control-regex */
const COLOUR = /\x1b\[[0-9;]*[A-Za-z]/y;
const INVISIBLE = /(?!\xad)[\p{Cc}\p{Cf}\p{Me}\p{Mn}]/uy;
const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2329\u232a\u2e80-\u303e\u3041-\u3247\u3250-\ua4c6\ua960-\ua97c\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6b\uff01-\uff60\uffe0-\uffe6\u{16fe0}-\u{1b2ff}\u{1f200}-\u{1f265}\u{20000}-\u{3fffd}]/uy;

/**
 * @param {RegExp} pattern a sticky one
 * @param {string} text
 * @param {number} at
 */
function matches(pattern, text, at) {
  pattern.lastIndex = at;
  return regExp.exec(pattern, text) !== null;
}

/** @param {string} given */
function widthOf(given) {
  const text = string.normalize(given, "NFC");
  let width = 0;
  for (let i = 0; i < text.length; ) {
    const code = /** @type {number} */ (string.codePointAt(text, i));
    if (code === 0x1b && matches(COLOUR, text, i)) {
      i = COLOUR.lastIndex;
      continue;
    }
    if (code < 0x7f) width += code < 0x20 ? 0 : 1;
    else if (!matches(INVISIBLE, text, i)) width += matches(WIDE, text, i) ? 2 : 1;
    i += code > 0xffff ? 2 : 1;
  }
  return width;
}

module.exports = { widthOf };
