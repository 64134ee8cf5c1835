// Reads Punycode (RFC 3492), for hosts that the URL parser has already accepted.

const { fromCodePoint, Math, Object, array, string } = require("../core/intrinsics.js");

/** @param {string} label without its "xn--" */
function decode(label) {
  const letters = Object.setPrototypeOf([], null);
  const dash = string.lastIndexOf(label, "-");
  for (let i = 0; i < dash; i++) letters[i] = label[i];
  for (let at = dash + 1, code = 128, place = 0, bias = 72, damping = 700; at < label.length; place++, damping = 2) {
    let delta = 0;
    for (let weight = 1, k = 36; ; k += 36) {
      const digit = at < label.length ? string.indexOf("abcdefghijklmnopqrstuvwxyz0123456789", label[at++]) : -1;
      if (digit < 0) return undefined;
      delta += digit * weight;
      const threshold = Math.min(Math.max(k - bias, 1), 26);
      if (digit < threshold) break;
      weight *= 36 - threshold;
    }
    const slots = letters.length + 1;
    code += Math.floor((place + delta) / slots);
    place = (place + delta) % slots;
    if (!(code <= 0x10ffff)) return undefined;
    array.splice(letters, place, 0, fromCodePoint(code));
    delta = Math.floor(delta / damping);
    delta += Math.floor(delta / slots);
    for (bias = 0; delta > 455; bias += 36) delta = Math.floor(delta / 35);
    bias += Math.floor((36 * delta) / (delta + 38));
  }
  return array.join(letters, "");
}

/** @param {string} host */
function toUnicode(host) {
  const labels = string.split(host, ".");
  for (let i = 0; i < labels.length; i++) {
    if (string.startsWith(labels[i], "xn--")) labels[i] = decode(string.slice(labels[i], 4)) ?? labels[i];
  }
  return array.join(labels, ".");
}

module.exports = { toUnicode };
