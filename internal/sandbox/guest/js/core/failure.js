// Turns whatever a program threw into a failure that a model can read.

const native = require("native");
const { define, Error, JSON, Object, String, SyntaxError, WeakSet, object, string, weakSet } = require("./intrinsics.js");

/** The most characters of a stack that are looked at. */
const LONGEST_STACK = 16384;

const ONE_LINE = { depth: 4, breakLength: Infinity, compact: true };

/** The errors that say that the program or one of its modules does not parse. */
const syntaxErrors = new WeakSet();

/**
 * @param {unknown} value
 * @returns {value is Error}
 */
function isError(value) {
  const kind = native.kindOf(value);
  return kind === "Error" || (kind === "Object" && object.isPrototypeOf(Error.prototype, value));
}

/**
 * Reads a property that is text, of an object that may throw or lie.
 * @param {any} holder
 * @param {string} key
 */
function textAt(holder, key) {
  try {
    const value = holder[key];
    return typeof value === "string" ? value : "";
  } catch {
    return "";
  }
}

/**
 * Returns the engine's frames for an error, without the message that V8 puts before them.
 * @param {unknown} error
 */
function rawFramesOf(error) {
  const stack = textAt(error, "stack");
  const message = textAt(error, "message");
  const found = message === "" || string.startsWith(stack, "    at ") ? -1 : string.indexOf(stack, `${message}\n    at `);
  const start = found < 0 ? 0 : found + message.length;
  return string.slice(stack, start, start + LONGEST_STACK);
}

/**
 * Returns an error's frames in the program and its modules, with positions in the text as submitted. Each is a line
 * that starts with "    at ".
 * @param {unknown} error
 * @returns {string}
 */
const framesOf = (error) => native.call("frames", rawFramesOf(error));

/**
 * Gives an error other frames, in the engine's own layout.
 * @template {Error} E
 * @param {E} error
 * @param {string} frames
 */
function withFrames(error, frames) {
  const header = native.engine === "v8" ? `${textAt(error, "name")}: ${textAt(error, "message")}\n` : "";
  define(error, "stack", header + frames);
  return error;
}

/**
 * Makes an error a tool's, and places it where the program made the call.
 * @param {Error} error
 * @param {Error} site
 * @param {string} provider
 * @param {string} tool
 */
function ofTool(error, site, provider, tool) {
  define(error, "provider", provider, true);
  define(error, "tool", tool, true);
  return withFrames(error, framesOf(site));
}

/**
 * @param {string} message
 * @param {string} frames
 */
function ofSyntax(message, frames) {
  const error = withFrames(new SyntaxError(message), frames);
  weakSet.add(syntaxErrors, error);
  return error;
}

/**
 * Makes a syntax error of what native.evaluate threw.
 * @param {any} error
 * @param {string} file as native.evaluate was given it
 */
function ofCompiler(error, file) {
  const message = textAt(error, "message");
  const tooDeep = message === "stack overflow" || message === "Maximum call stack size exceeded";
  const place = Object.hasOwn(error, "lineNumber") ? `${error.lineNumber || 1}:${error.columnNumber || 1}` : "1:1";
  const explained = JSON.parse(native.call("refusal", tooDeep ? "The source nests too deep" : message, `    at ${file}:${place}`));
  return ofSyntax(explained[0], explained[1]);
}

/** @param {any} thrown */
function messageOf(thrown) {
  if (typeof thrown === "string" && thrown !== "") return thrown;
  const message = native.kindOf(thrown) === undefined ? "" : textAt(thrown, "message");
  try {
    const { inspect } = require("../console/inspect.js");
    if (isError(thrown)) {
      if (message !== "") return message;
      return thrown.message === "" || thrown.message === undefined ? textAt(thrown, "name") || "Error" : inspect(thrown.message);
    }
    if (message === "") return inspect(thrown, ONE_LINE) || "Error";
    const { message: _message, name: _name, stack: _stack, ...rest } = thrown;
    return Object.keys(rest).length === 0 ? message : `${message} ${inspect(rest, ONE_LINE)}`;
  } catch {
    return message || `${String(typeof thrown)} that cannot be shown`;
  }
}

/**
 * An AggregateError's own message says next to nothing.
 * @param {any} aggregate
 */
function membersOf(aggregate) {
  let text = "";
  try {
    for (let i = 0; i < 3 && i < aggregate.errors.length; i++) text += `${i === 0 ? ":" : ";"} ${string.slice(messageOf(aggregate.errors[i]), 0, 500)}`;
  } catch {
    // It only has the name.
  }
  return text;
}

/**
 * @param {string} name
 * @param {string} message
 * @returns {string}
 */
function adviceFor(name, message) {
  if (name === "ReferenceError") return require("../node/advice.js").forMissingName(message);
  const mayBeLimit = native.engine === "quickjs" && (name === "RangeError" || name === "SyntaxError");
  return mayBeLimit ? require("../node/advice.js").forQuickJS(message) : "";
}

/**
 * Tells the worker of a failure.
 * @param {unknown} thrown
 * @param {boolean} final false if it is a rejection that may yet be handled
 */
function report(thrown, final) {
  const isObject = native.kindOf(thrown) !== undefined;
  const name = (isObject && typeof thrown !== "function" && string.slice(textAt(thrown, "name"), 0, 128)) || "Error";
  const kind = weakSet.has(syntaxErrors, thrown) ? "syntax" : "throw";
  const message = (isError(thrown) && textAt(thrown, "message")) || messageOf(thrown);
  const members = name === "AggregateError" ? membersOf(thrown) : "";
  native.call("fail", kind, name, message + members + adviceFor(name, message), isObject ? rawFramesOf(thrown) : "", final);
}

module.exports = { isError, framesOf, withFrames, ofTool, ofSyntax, ofCompiler, report };
