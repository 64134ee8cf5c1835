// node:url's old parse, format and resolve, which take relative URLs too and normalise little.

const { decodeURIComponent, encodeURIComponent, isArray, isFinite, Object, TypeError, array, regExp, string } = require("../core/intrinsics.js");
const { URL, URLSearchParams } = require("../url/url.js");
const { coded, wrongType, stringOf } = require("./arguments.js");

/** The schemes that always have two slashes and a path. */
const SLASHED = /^(?:https?|ftp|gopher|file|wss?):$/;

/** @type {(pattern: RegExp, text: string) => boolean} */
const matches = (pattern, text) => regExp.exec(pattern, text) !== null;

/** @type {(text: string, convert: (letter: string) => string) => string} */
function translate(text, convert) {
  let result = "";
  for (let i = 0; i < text.length; i++) result += convert(text[i]);
  return result;
}

/** @type {(text: string, letters: string) => string} */
const escape = (text, letters) =>
  translate(text, (letter) => (!string.includes(letters, letter) ? letter : letter === "'" ? "%27" : encodeURIComponent(letter)));

class Url {
  /** @type {string | null} */ protocol = null;
  /** @type {boolean | null} */ slashes = null;
  /** @type {string | null} */ auth = null;
  /** @type {string | null} */ host = null;
  /** @type {string | null} */ port = null;
  /** @type {string | null} */ hostname = null;
  /** @type {string | null} */ hash = null;
  /** @type {string | null} */ search = null;
  /** @type {string | object | null} */ query = null;
  /** @type {string | null} */ pathname = null;
  /** @type {string | null} */ path = null;
  /** @type {string | null} */ href = null;

  format() {
    return format(this);
  }

  /** @param {unknown} to */
  resolve(to) {
    return resolve(format(this), to);
  }
}

/**
 * Reads the credentials, host and port at the start of a text, and returns the rest.
 * @param {Url} url
 * @param {string} text
 */
function readAuthority(url, text) {
  const found = /** @type {RegExpExecArray} */ (regExp.exec(/^(?:([^/?#]*)@)?([^/?#\s"%';<>\\^`{|}]*)/, text));
  if (found[1] !== undefined) url.auth = decodeURIComponent(found[1]);
  const port = regExp.exec(/:(\d*)$/, found[2]);
  const name = string.toLowerCase(port ? string.slice(found[2], 0, port.index) : found[2]);
  const bracketed = matches(/^\[.*\]$/, name);
  if (!bracketed && string.includes(name, ":")) throw coded(TypeError, "ERR_INVALID_ARG_VALUE", "Invalid port in url");
  const ascii = matches(/[^ -~]/, name) ? new URL(`ws://${name}`).hostname : name;
  url.port = port?.[1] || null;
  url.host = url.port === null ? ascii : `${ascii}:${url.port}`;
  url.hostname = bracketed ? string.slice(ascii, 1, -1) : ascii;
  const rest = string.slice(text, found[0].length);
  return bracketed && rest[0] !== "/" ? `/${rest}` : rest;
}

/** @param {string} search */
function fieldsOf(search) {
  const fields = Object.create(null);
  /** @type {any} */ (new URLSearchParams(search)).forEach((/** @type {string} */ value, /** @type {string} */ name) => {
    if (isArray(fields[name])) array.push(fields[name], value);
    else fields[name] = name in fields ? [fields[name], value] : value;
  });
  return fields;
}

/** @type {(given: unknown, parseQuery?: unknown, slashesDenoteHost?: unknown) => Url} */
function parse(given, parseQuery, slashesDenoteHost) {
  if (given instanceof Url) return given;
  const url = new Url();
  const parts = /** @type {RegExpExecArray} */ (regExp.exec(/^([a-z0-9.+-]+:)?([^?#]*)([^]*)$/i, string.trim(stringOf(given, "url"))));
  const scheme = (url.protocol = parts[1] === undefined ? null : string.toLowerCase(parts[1]));
  let rest = translate(parts[2], (letter) => (letter === "\\" ? "/" : letter)) + parts[3];
  if (scheme !== "javascript:") {
    if (string.startsWith(rest, "//") && (scheme || slashesDenoteHost || matches(/^\/\/[^@/]+@[^@/]/, rest))) {
      url.slashes = true;
      rest = readAuthority(url, string.slice(rest, 2));
    } else if (scheme && !matches(SLASHED, scheme)) {
      rest = readAuthority(url, rest);
    }
    const plain = !scheme && !slashesDenoteHost && matches(/^\/[^\s#@]*$/, rest) && !url.slashes;
    if (!plain) rest = escape(rest, "\t\n\r \"'<>\\^`{|}");
  }
  const tail = /** @type {RegExpExecArray} */ (regExp.exec(/^([^?#]*)(\?[^#]*)?(#[^]*)?$/, rest));
  url.hash = tail[3] ?? null;
  url.search = tail[2] ?? null;
  url.query = parseQuery ? fieldsOf(tail[2] ?? "") : tail[2] === undefined ? null : string.slice(tail[2], 1);
  url.pathname = tail[1] || (url.hostname && matches(SLASHED, scheme ?? "") ? "/" : null);
  url.path = (url.pathname ?? "") + (url.search ?? "") || null;
  url.href = format(url);
  return url;
}

/** @param {Record<string, unknown>} fields */
function queryOf(fields) {
  let text = "";
  array.forEach(Object.keys(fields), (name) => {
    const given = fields[name];
    array.forEach(isArray(given) ? given : [given], (value) => {
      const written = typeof value === "string" || typeof value === "boolean" || typeof value === "bigint" || isFinite(value);
      text += `&${encodeURIComponent(name)}=${written ? encodeURIComponent(`${value}`) : ""}`;
    });
  });
  return string.slice(text, 1);
}

/**
 * @param {any} url
 * @returns {string}
 */
function format(url) {
  if (typeof url !== "object" || url === null) throw wrongType("urlObject", "one of type object or string", url);
  /** @type {(text: unknown, mark: string) => string} */
  const marked = (text, mark) => (!text ? "" : `${text}`[0] === mark ? `${text}` : mark + text);
  const { auth, hostname, port, query } = url;
  const scheme = !url.protocol ? "" : string.endsWith(url.protocol, ":") ? url.protocol : `${url.protocol}:`;
  let host = url.host || "";
  if (!host && hostname) host = (string.includes(hostname, ":") && hostname[0] !== "[" ? `[${hostname}]` : hostname) + (port ? `:${port}` : "");
  if (host && auth) host = `${string.replaceAll(encodeURIComponent(auth), "%3A", ":")}@${host}`;
  let path = escape(url.pathname || "", "#?");
  if (url.slashes || (host && matches(SLASHED, scheme))) {
    host = `//${host}`;
    path = marked(path, "/");
  } else if (scheme === "file:") {
    host = "//";
  }
  const search = url.search || (typeof query === "object" && query !== null ? queryOf(query) : "");
  return scheme + host + path + escape(marked(search, "?"), "#") + marked(url.hash, "#");
}

/**
 * Follows the URL standard. A relative base is resolved against a stand-in, which is then taken off.
 * @type {(from: unknown, to: unknown) => string}
 */
function resolve(from, to) {
  const base = stringOf(from, "url");
  const target = stringOf(to, "url");
  const SCHEME = "relative:";
  const HOST = "//relative.invalid";
  const { href } = new URL(target, new URL(base, `${SCHEME}${HOST}/`));
  if (!string.startsWith(href, SCHEME)) return href;
  const rest = string.slice(href, SCHEME.length);
  return !string.startsWith(rest, HOST) ? rest : string.slice(rest, HOST.length + (base[0] === "/" || target[0] === "/" ? 0 : 1));
}

module.exports = { parse, format, resolve };
