// The module node:path, for POSIX. The current directory is the root.

const { Error, Object, Reflect, array, isArray, string } = require("../core/intrinsics.js");
const { coded, wrongType, stringOf } = require("./arguments.js");

/**
 * Returns a path's names, without "." and with each ".." applied where it can be.
 * @param {string} path
 * @returns {string[]}
 */
function namesOf(path) {
  const names = Object.setPrototypeOf([], null);
  for (let start = 0, end; start < path.length; start = end + 1) {
    end = string.indexOf(path, "/", start);
    if (end < 0) end = path.length;
    const name = string.slice(path, start, end);
    if (name === ".." && names.length > 0 && names[names.length - 1] !== "..") names.length--;
    else if (name !== "" && name !== "." && (name !== ".." || path[0] !== "/")) names[names.length] = name;
  }
  return names;
}

/**
 * Returns where a path's last name starts and ends.
 * @param {string} path
 */
function lastName(path) {
  let end = path.length;
  while (end > 0 && path[end - 1] === "/") end--;
  return { start: end === 0 ? 0 : string.lastIndexOf(path, "/", end - 1) + 1, end };
}

/** @param {string} path */
function normalize(path) {
  const joined = array.join(namesOf(stringOf(path, "path")), "/");
  if (joined === "" && path[0] === "/") return "/";
  return `${path[0] === "/" ? "/" : ""}${joined || "."}${string.endsWith(path, "/") ? "/" : ""}`;
}

/** @param {unknown[]} paths */
function resolve(...paths) {
  let whole = "";
  for (let i = paths.length - 1; i >= 0 && whole[0] !== "/"; i--) {
    const path = stringOf(paths[i], `paths[${i}]`);
    if (path !== "") whole = `${path}/${whole}`;
  }
  return `/${array.join(namesOf(`/${whole}`), "/")}`;
}

/** @param {unknown[]} paths */
function join(...paths) {
  let whole = "";
  for (let i = 0; i < paths.length; i++) {
    if (stringOf(paths[i], "path") !== "") whole += whole === "" ? paths[i] : `/${paths[i]}`;
  }
  return normalize(whole);
}

/** @type {(from: unknown, to: unknown) => string} */
function relative(from, to) {
  const here = namesOf(resolve(stringOf(from, "from")));
  const there = namesOf(resolve(stringOf(to, "to")));
  let common = 0;
  while (common < here.length && here[common] === there[common]) common++;
  let path = string.repeat("/..", here.length - common);
  for (let i = common; i < there.length; i++) path += `/${there[i]}`;
  return string.slice(path, 1);
}

/** @param {string} path */
function dirname(path) {
  const { start } = lastName(stringOf(path, "path"));
  if (start <= 1) return path[0] === "/" ? "/" : ".";
  return start === 2 && path[0] === "/" ? "//" : string.slice(path, 0, start - 1);
}

/** @type {(path: string, suffix?: string) => string} */
function basename(path, suffix = "") {
  stringOf(suffix, "suffix");
  const { start, end } = lastName(stringOf(path, "path"));
  const name = string.slice(path, start, end);
  if (suffix === path) return "";
  return name !== suffix && string.endsWith(name, suffix) ? string.slice(name, 0, name.length - suffix.length) : name;
}

/** @param {string} path */
function extname(path) {
  const name = basename(path);
  const dot = string.lastIndexOf(name, ".");
  return dot <= 0 || name === ".." ? "" : string.slice(name, dot);
}

/** @param {string} path */
function parse(path) {
  const base = basename(path);
  const ext = extname(path);
  const { start } = lastName(path);
  const root = path[0] === "/" ? "/" : "";
  return { root, dir: start > 1 ? string.slice(path, 0, start - 1) : root, base, ext, name: string.slice(base, 0, base.length - ext.length) };
}

/** @param {any} parts */
function format(parts) {
  if (typeof parts !== "object" || parts === null || isArray(parts)) throw wrongType("pathObject", "of type object", parts);
  const { root, ext } = parts;
  const dir = parts.dir || root;
  const base = parts.base || `${parts.name || ""}${ext && ext[0] !== "." ? "." : ""}${ext || ""}`;
  return !dir ? base : dir === root ? `${dir}${base}` : `${dir}/${base}`;
}

const posix = {
  resolve, normalize, join, relative, dirname, basename, extname, format, parse,
  isAbsolute: (/** @type {unknown} */ path) => stringOf(path, "path")[0] === "/",
  toNamespacedPath: (/** @type {unknown} */ path) => path,
  sep: "/",
  delimiter: ":",
  posix: {},
};
posix.posix = posix;

function win32() {
  throw coded(Error, "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM", "path.win32 is not available here. Replace each backslash with a slash, and use path.");
}
Reflect.defineProperty(posix, "win32", /** @type {{}} */ ({ __proto__: null, get: win32, configurable: true }));

module.exports = posix;
