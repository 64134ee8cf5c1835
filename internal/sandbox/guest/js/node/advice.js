// What to tell a model that reaches for a part of Node, a browser or npm that is not here.

const { array, string } = require("../core/intrinsics.js");

const NO_PROCESS = "There is no process, environment or command line here: use the tools for data, console.log for output, and return the answer.";
const NO_FILES = "There is no file system here: use the tools to read and write data, and return the answer.";
const NO_SOCKETS = "There are no sockets here: use the tools, or fetch where the network is allowed.";
const USE_FETCH = "Use the tools, or the global fetch where the network is allowed.";
const NO_THREADS = "There is one thread here: use Promise.all to run tool calls at the same time.";
const NO_DOM = "There is no DOM here: read markup with string methods and regular expressions.";

/** Each advice, after the names that it is for. */
const NAMES = [
  ["process", NO_PROCESS],
  ["global", "Use globalThis."],
  ["window location history", "This is not a browser: the web APIs that exist, such as fetch, URL and crypto, are on globalThis."],
  ["document DOMParser XMLSerializer HTMLElement Element Image", NO_DOM],
  ["alert prompt confirm print", "Nobody can be asked here: use console.log for output, and return the answer."],
  ["localStorage sessionStorage indexedDB caches", "There is no storage here: keep data in variables, or save it with the tools."],
  ["__dirname __filename fs", NO_FILES],
  ["module exports", "A program is not a CommonJS module: give its answer with return or export default."],
  ["XMLHttpRequest axios $ jQuery http https", USE_FETCH],
  ["WebSocket EventSource", NO_SOCKETS],
  ["WebAssembly", "There is no WebAssembly here: write the computation in JavaScript."],
  ["SharedArrayBuffer", "There is no shared memory here: use ArrayBuffer."],
  ["Worker SharedWorker BroadcastChannel", NO_THREADS],
  ["Deno Bun", "This is neither Deno nor Bun: use the tools, and web APIs such as fetch, URL and crypto."],
  ["FileReader", "Read a Blob with its text, bytes or arrayBuffer method."],
  ["requestAnimationFrame requestIdleCallback", "Use setTimeout."],
  ["sleep delay", "To wait, use await new Promise((done) => setTimeout(done, ms))."],
  ["await", "It works only at the top level or in an async function."],
  ["lt gt amp quot apos", "The code may have HTML entities such as &lt; and &amp;: send the characters themselves."],
  ["True False None", "That is Python: JavaScript has true, false and null."],
  ["len range enumerate zip sorted isinstance str int float dict json asyncio", "If that is meant as in Python: the code must be JavaScript."],
  ["path", 'If you mean the module, import it from "node:path".'],
];

const MODULES = [
  ["fs fs-extra glob", NO_FILES],
  ["process os readline tty dotenv", NO_PROCESS],
  ["child_process execa shelljs", "No command can be run here: use the tools."],
  ["http https http2 axios node-fetch cross-fetch undici got ky request superagent", USE_FETCH],
  ["net tls dgram dns ws express", NO_SOCKETS],
  ["worker_threads cluster p-limit p-map", NO_THREADS],
  ["stream", "Use the global ReadableStream, WritableStream and TransformStream."],
  ["zlib pako", "Use the global CompressionStream and DecompressionStream."],
  ["events", "Use the global EventTarget."],
  ["util", "Use console.log or JSON.stringify to show a value, and the global TextEncoder, TextDecoder and structuredClone."],
  ["assert", "Use an if statement that throws an Error."],
  ["querystring qs", "Use the global URLSearchParams."],
  ["string_decoder iconv-lite", "Use the global TextDecoder."],
  ["timers", "The timers are globals: to wait, use await new Promise((done) => setTimeout(done, ms))."],
  ["perf_hooks", "Use the global performance."],
  ["console", "Use the global console."],
  ["module", "Use import, or the global require."],
  ["lodash lodash-es underscore ramda", "Use the language's own Array methods, Object.groupBy, Set and structuredClone."],
  ["moment moment-timezone dayjs date-fns luxon", "Use Date and Intl.DateTimeFormat."],
  ["uuid nanoid", "Use the global crypto.randomUUID()."],
  ["crypto-js js-sha256 md5", 'Use "node:crypto", or the global crypto.subtle.'],
  ["form-data", "Use the global FormData."],
  ["cheerio jsdom", NO_DOM],
];

/** What V8 can do and QuickJS cannot, after the start of QuickJS's message. */
const QUICKJS_LIMITS = [
  ["too many arguments in function call", "Use a loop or reduce in the place of a spread. The v8 engine takes about twice as many."],
  ["BigInt is too large", "A BigInt of more than a million bits needs the v8 engine."],
  ["too many local variables", "More than 65,534 in one function or at the top level need the v8 engine."],
  ["too many captures", "More than 254 groups need the v8 engine."],
];

/**
 * @param {string[][]} table
 * @param {string} name
 * @returns {string | undefined}
 */
const lookUp = (table, name) => (string.includes(name, " ") ? undefined : array.find(table, (row) => string.includes(` ${row[0]} `, ` ${name} `))?.[1]);

module.exports = {
  /**
   * Returns what to add to the message of an uncaught ReferenceError, or "".
   * @param {string} message
   */
  forMissingName(message) {
    const ending = " is not defined";
    const advice = message.length < 64 && string.endsWith(message, ending) ? lookUp(NAMES, string.slice(message, 0, -ending.length)) : undefined;
    return advice === undefined ? "" : `. ${advice}`;
  },

  /**
   * Returns what to add to the message of an uncaught RangeError or SyntaxError on QuickJS, or "".
   * @param {string} message
   */
  forQuickJS(message) {
    const found = array.find(QUICKJS_LIMITS, (row) => string.startsWith(message, row[0]));
    return found === undefined ? "" : `. ${found[1]}`;
  },

  /**
   * Returns what to use in the place of a module: a sentence and a space, or "".
   * @param {string} given
   */
  forMissingModule(given) {
    const specifier = string.slice(given, 0, 200);
    if (string.includes(specifier, "://")) return "Nothing is ever downloaded. ";
    const ofNode = string.startsWith(specifier, "node:");
    const path = string.slice(specifier, ofNode ? 5 : string.startsWith(specifier, "npm:") ? 4 : 0);
    const name = string.slice(path, 0, string.indexOf(`${path}/`, "/"));
    if (name === "" || name[0] === ".") return "";
    return `${lookUp(MODULES, name) ?? (ofNode ? "This is not Node, and has few of its modules." : "No package can be installed here.")} `;
  },
};
