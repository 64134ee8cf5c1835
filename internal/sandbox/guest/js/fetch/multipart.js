// Forms as bodies, both ways.

const native = require("native");
const { JSON, TypeError, Uint8Array, array, regExp, string } = require("../core/intrinsics.js");
const { FormData, entriesOf } = require("./formdata.js");

const bytes = () => require("./bytes.js");

/** @param {string} text */
const withCRLF = (text) => (regExp.exec(/[\r\n]/, text) === null ? text : bytes().withNewlines(text, "\r\n"));

/** @param {string} name */
const escaped = (name) => string.replaceAll(string.replaceAll(string.replaceAll(name, "\n", "%0A"), "\r", "%0D"), '"', "%22");

/**
 * @param {unknown} form
 * @returns {{ content: string | Uint8Array, type: string }}
 */
function encodeForm(form) {
  const boundary = native.call("fetch.boundary");
  /** @type {unknown[]} */
  const pieces = [];
  let text = "";
  array.forEach(entriesOf(form), (entry) => {
    const value = entry[1];
    text += `--${boundary}\r\nContent-Disposition: form-data; name="${escaped(withCRLF(entry[0]))}"`;
    if (typeof value === "string") return void (text += `\r\n\r\n${withCRLF(value)}\r\n`);
    const { contentOf, fileOf } = require("./blob.js");
    const file = contentOf(value);
    text += `; filename="${escaped(fileOf(value)?.name ?? "")}"\r\nContent-Type: ${file.type || "application/octet-stream"}\r\n\r\n`;
    array.push(pieces, text, file.bytes);
    text = "\r\n";
  });
  array.push(pieces, (text += `--${boundary}--\r\n`));
  return { content: pieces.length === 1 ? text : bytes().join(pieces), type: `multipart/form-data; boundary=${boundary}` };
}

/** @param {string | Uint8Array} content @param {string} type the Content-Type */
function decodeForm(content, type) {
  const form = new FormData();
  const entries = entriesOf(form);
  const index = ask("fetch.form", type, content);
  if (index === undefined) {
    array.forEach(require("../url/form.js").parseForm(content), (pair) => array.push(entries, pair));
    return form;
  }
  array.forEach(JSON.parse(index), (part) => { // see indexParts, in Go
    if (part.length === 2) return void array.push(entries, part);
    const { decode } = require("../encoding/utf8.js");
    let value = bytes().view((content = bytes().bytesOf(content)), part[1], part[2]);
    if (part[3]) value = ask("fetch.base64", value);
    array.push(entries, [part[0], part.length === 4 ? decode(value) : require("./blob.js").newFile(new Uint8Array(value), part[5], part[4])]);
  });
  return form;
}

/** @param {string} helper @param {string | Uint8Array} first @param {string | Uint8Array} [second] */
function ask(helper, first, second) {
  try {
    return native.call(helper, first, second);
  } catch (error) {
    throw new TypeError(`The body cannot be read as a form: ${/** @type {Error} */ (error).message}`);
  }
}

module.exports = { encodeForm, decodeForm };
