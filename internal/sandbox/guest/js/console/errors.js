// How the console shows an error: its name and message, and then its frames in the text as submitted.

const { kindOf } = require("native");
const { Object, String, array, string } = require("../core/intrinsics.js");
const { framesOf } = require("../core/failure.js");
const { peek, nameOf } = require("./inspect.js");
const { newList, clip, indent } = require("./layout.js");

/**
 * @param {unknown} value an error's name or message
 * @param {string} absent
 */
function textOf(value, absent) {
  try {
    return value === undefined ? absent : String(value);
  } catch {
    return absent;
  }
}

/**
 * Reports whether a stack is one that the program wrote, or took from elsewhere, and so is to be shown as it is.
 * @param {string} stack
 * @param {string} message
 */
function isForeign(stack, message) {
  if (stack === "" || string.startsWith(stack, "    at ") || string.includes(stack, "codemode:")) return false;
  return message === "" || !string.endsWith(stack, `: ${message}`);
}

/**
 * @param {import("./inspect.js").Printing} printer
 * @param {object} error
 * @param {import("./inspect.js").Title} title
 */
function describe(printer, error, title) {
  const name = clip(textOf(peek(error, "name"), "Error"), printer.room);
  const message = clip(textOf(peek(error, "message"), ""), printer.room);
  const stack = peek(error, "stack");
  const frames = framesOf(error);
  let text = name === "" || message === "" ? name + message : `${name}: ${message}`;
  if (frames !== "") text += `\n${frames}`;
  else if (typeof stack === "string" && isForeign(stack, message)) text = clip(stack, printer.room);

  const keys = newList();
  array.forEach(printer.keysOf(error), (key) => {
    const part = !printer.options.showHidden && (key === "name" || key === "message" || key === "stack") ? peek(error, key) : undefined;
    if (typeof part !== "string" || (key !== "stack" && !string.includes(text, part))) keys[keys.length] = key;
  });
  const lacks = (/** @type {string} */ key) => Object.hasOwn(error, key) && !array.includes(keys, key);
  if (lacks("cause")) keys[keys.length] = "cause";
  if (lacks("errors") && kindOf(peek(error, "errors")) === "Array") keys[keys.length] = "errors";

  // A subclass that sets no name is still called by its own.
  if ((title.type === null || string.endsWith(name, "Error")) && string.startsWith(text, name) && string.includes(":\n", string.charAt(text, name.length))) {
    const type = nameOf(title, name);
    text = (string.includes(type, name) ? type : `${type} [${name}]`) + string.slice(text, name.length);
  }
  if (frames === "" && !string.includes(text, "\n    at")) text = `[${text}]`;
  return { base: indent(text, printer.margin, printer.room), keys };
}

module.exports = { describe };
