// The module node:url.

const { decodeURIComponent, encodeURIComponent, Object, Reflect, TypeError, regExp, string } = require("../core/intrinsics.js");
const { URL, URLSearchParams } = require("../url/url.js");
const { coded, wrongType, stringOf } = require("./arguments.js");

const legacy = () => require("./legacy.js");

/** @param {unknown} given */
function fileURLToPath(given) {
  const url = typeof given === "string" ? new URL(given) : given;
  if (!(url instanceof URL)) throw wrongType("path", "of type string or an instance of URL", given);
  const { protocol, hostname, pathname } = /** @type {any} */ (url);
  if (protocol !== "file:") throw coded(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  if (hostname !== "") throw coded(TypeError, "ERR_INVALID_FILE_URL_HOST", 'File URL host must be "localhost" or empty');
  if (regExp.exec(/%2f/i, pathname) !== null) throw coded(TypeError, "ERR_INVALID_FILE_URL_PATH", "File URL path must not include encoded / characters");
  return decodeURIComponent(pathname);
}

/** @param {string} path */
function pathToFileURL(path) {
  let whole = string.toWellFormed(require("./path.js").resolve(stringOf(path, "path")));
  if (string.endsWith(path, "/") && whole !== "/") whole += "/";
  let escaped = "";
  for (let i = 0; i < whole.length; i++) {
    const letter = whole[i];
    escaped += letter === "~" ? "%7E" : letter <= " " || string.includes("%#?[\\]^|", letter) ? encodeURIComponent(letter) : letter;
  }
  return new URL(`file://${escaped}`);
}

/** @param {unknown} domain */
function domainToASCII(domain) {
  const url = new URL("ws://unset.invalid");
  url.hostname = `${domain}`;
  return url.hostname === "unset.invalid" && string.toLowerCase(`${domain}`) !== url.hostname ? "" : url.hostname;
}

/** @param {unknown} domain */
const domainToUnicode = (domain) => require("./punycode.js").toUnicode(domainToASCII(domain));

/**
 * @param {any} url
 * @param {any} [options]
 */
function format(url, options) {
  if (!(url instanceof URL)) return legacy().format(typeof url === "string" ? legacy().parse(url) : url);
  const { auth = true, fragment = true, search = true, unicode = false } = options || Object.create(null);
  const copy = new URL(/** @type {any} */ (url).href);
  if (!auth) copy.username = copy.password = "";
  if (!fragment) copy.hash = "";
  if (!search) copy.search = "";
  const { href, hostname, protocol, username, password } = copy;
  if (!unicode || hostname === "") return href;
  const at = username + password === "" ? protocol.length + 2 : string.indexOf(href, "@") + 1;
  return string.slice(href, 0, at) + require("./punycode.js").toUnicode(hostname) + string.slice(href, at + hostname.length);
}

/** @param {any} url */
function urlToHttpOptions(url) {
  if (typeof url !== "object" || url === null) throw wrongType("url", "of type object", url);
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url;
  /** @type {Record<string, unknown>} */
  const options = {
    __proto__: null, protocol, hostname: hostname?.[0] === "[" ? string.slice(hostname, 1, -1) : hostname,
    hash, search, pathname, path: `${pathname || ""}${search || ""}`, href,
  };
  if (port !== "") options.port = +port;
  if (username || password) options.auth = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
  return options;
}

module.exports = {
  URL, URLSearchParams, fileURLToPath, pathToFileURL, domainToASCII, domainToUnicode, format, urlToHttpOptions,
  /** @type {(url: unknown, parseQuery?: unknown, slashesDenoteHost?: unknown) => object} */
  parse: (url, parseQuery, slashesDenoteHost) => legacy().parse(url, parseQuery, slashesDenoteHost),
  /** @type {(from: unknown, to: unknown) => string} */
  resolve: (from, to) => legacy().resolve(from, to),
};

const get = () => require("../url/pattern.js").URLPattern;
Reflect.defineProperty(module.exports, "URLPattern", /** @type {{}} */ ({ __proto__: null, get, enumerable: true, configurable: true }));
