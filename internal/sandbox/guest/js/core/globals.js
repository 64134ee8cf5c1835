// What the global object has beyond the language. Each name loads its module when a program first reads it.

const { call } = require("native");
const { global, define, Object, Reflect } = require("./intrinsics.js");

/**
 * Each module, and the names of its exports that are globals.
 * @type {Record<string, string>}
 */
const provided = {
  "../console/console.js": "console",
  "./timers.js": "setTimeout clearTimeout setInterval clearInterval setImmediate clearImmediate queueMicrotask",
  "./modules.js": "require",
  "../webidl/exception.js": "DOMException QuotaExceededError",
  "../url/url.js": "URL URLSearchParams",
  "../url/pattern.js": "URLPattern",
  "../encoding/text.js": "TextEncoder TextDecoder",
  "../encoding/streams.js": "TextEncoderStream TextDecoderStream",
  "../encoding/base64.js": "atob btoa",
  "../events/events.js": "Event CustomEvent EventTarget",
  "../events/abort.js": "AbortController AbortSignal",
  "../events/kinds.js": "ErrorEvent MessageEvent PromiseRejectionEvent",
  "../events/channel.js": "MessageChannel MessagePort",
  "../scope/scope.js": "self navigator Navigator reportError",
  "../scope/timeline.js": "PerformanceEntry PerformanceMark PerformanceMeasure",
  "../scope/clone.js": "structuredClone",
  "../scope/performance.js": "performance Performance",
  "../streams/readable.js": "ReadableStream ReadableStreamDefaultReader ReadableStreamDefaultController",
  "../streams/bytes.js": "ReadableByteStreamController ReadableStreamBYOBReader ReadableStreamBYOBRequest",
  "../streams/writable.js": "WritableStream WritableStreamDefaultWriter WritableStreamDefaultController",
  "../streams/transform.js": "TransformStream TransformStreamDefaultController",
  "../streams/strategies.js": "ByteLengthQueuingStrategy CountQueuingStrategy",
  "../compression/compression.js": "CompressionStream DecompressionStream",
  "../fetch/blob.js": "Blob File",
  "../fetch/formdata.js": "FormData",
  "../fetch/headers.js": "Headers",
  "../fetch/request.js": "Request",
  "../fetch/response.js": "Response",
  "../fetch/fetch.js": "fetch",
  "../crypto/crypto.js": "crypto Crypto CryptoKey SubtleCrypto",
  "../node/buffer.js": "Buffer",
};

const paths = Object.keys(provided);
for (const [index, path] of paths.entries()) {
  for (const name of provided[path].split(" ")) defineLazy(name, index);
}

/**
 * @param {string} name
 * @param {number} index of its module
 */
function defineLazy(name, index) {
  Reflect.defineProperty(global, name, {
    configurable: true,
    get() {
      const value = require(paths[index])[name];
      define(global, name, value);
      call("touched", index);
      return value;
    },
    set(value) {
      define(this, name, value);
    },
  });
}

module.exports = {
  /**
   * Loads a module ahead of the run, which cannot tell. So a module must read nothing of its run as it loads, but for
   * native.call, which throws here and leaves the module for later.
   * @param {number} index
   */
  preload(index) {
    try {
      require(paths[index]);
    } catch {
      // It will load when it is touched.
    }
  },
};
