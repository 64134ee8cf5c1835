// How the console sets out text: quotes, margins, and where an object's lines break.

const { Math, Object, array, number, regExp, string } = require("../core/intrinsics.js");

/** @typedef {import("./inspect.js").Printing} Printer */

/**
 * Returns an array that inherits nothing, so that no setter of the program's sees its items.
 * @returns {any[]}
 */
const newList = () => Object.setPrototypeOf([], null);

/** @type {(count: number, noun: string) => string} */
const plural = (count, noun) => `${count} ${noun}${count > 1 ? "s" : ""}`;

/**
 * Cuts a text that is longer than `room`, to a length that still is.
 * @param {string} text
 * @param {number} room
 */
const clip = (text, room) => (text.length > room + 1 ? string.slice(text, 0, Math.max(room, 0) + 1) : text);

/**
 * Puts spaces after each line break. It stops once it has more than `room` characters.
 * @param {string} text
 * @param {number} spaces
 * @param {number} room
 */
function indent(text, spaces, room) {
  if (spaces === 0) return clip(text, room);
  const margin = string.repeat(" ", spaces);
  let result = "";
  let from = 0;
  for (let end; result.length <= room && (end = string.indexOf(text, "\n", from) + 1) > 0; from = end) {
    result += clip(string.slice(text, from, end), room) + margin;
  }
  return result + clip(string.slice(text, from), room - result.length);
}

/* oxlint-disable no-control-regex */
const UNUSUAL = /[\0-\x1f'\\\x7f-\x9f\ud800-\udfff]/;
const NOT_PRINTABLE_ASCII = /[^ -~]/;

/**
 * @param {string} text
 * @param {string} mark the quotation mark that needs a backslash, or ""
 */
function escape(text, mark) {
  let result = "";
  let from = 0;
  for (let i = 0; i < text.length; i++) {
    const code = /** @type {number} */ (string.codePointAt(text, i));
    let escaped;
    if (code > 0xffff) i++;
    else if (code === 0x5c || text[i] === mark) escaped = text[i];
    else if (code >= 8 && code <= 13 && code !== 11) escaped = "btn fr"[code - 8];
    else if (code < 0x20 || (code >= 0x7f && code <= 0x9f)) escaped = `x${code < 16 ? "0" : ""}${string.toUpperCase(number.toString(code, 16))}`;
    else if (code >= 0xd800 && code <= 0xdfff) escaped = `u${number.toString(code, 16)}`;
    if (escaped === undefined) continue;
    result += `${string.slice(text, from, i)}\\${escaped}`;
    from = i + 1;
  }
  return result + string.slice(text, from);
}

/**
 * Writes a string literal, in the first kind of quotation marks that the text does not contain.
 * @param {string} text
 */
function quote(text) {
  if (regExp.exec(UNUSUAL, text) === null) return `'${text}'`;
  let mark = "'";
  if (string.includes(text, "'")) {
    if (!string.includes(text, '"')) mark = '"';
    else if (!string.includes(text, "`") && !string.includes(text, "${")) mark = "`";
  }
  return mark + escape(text, mark) + mark;
}

/**
 * Returns the columns that a text takes in a terminal.
 * @param {string} text
 * @returns {number}
 */
const widthOf = (text) => (regExp.exec(NOT_PRINTABLE_ASCII, text) === null ? text.length : require("./width.js").widthOf(text));

/**
 * Sets a list's short entries out in columns, and returns the rows. It returns the entries if they do not suit that.
 * The numbers here are those that give Node's layout.
 * @param {Printer} printer
 * @param {string[]} entries
 * @param {boolean} alignRight
 */
function inColumns({ margin, options }, entries, alignRight) {
  const GAP = 2;
  const count = entries.length - (entries.length > options.maxArrayLength ? 1 : 0); // "... more items" has its own row
  const widths = newList();
  let total = 0;
  let widest = 0;
  for (let i = 0; i < count; i++) {
    widths[i] = widthOf(entries[i]);
    total += widths[i] + GAP;
    if (widths[i] > widest) widest = widths[i];
  }
  const cell = widest + GAP;
  if (cell * 3 + margin >= options.breakLength || (total / cell <= 5 && widest > 6)) return entries;

  // Aim for a square, given that a character is 2.5 times as high as it is wide.
  const weight = Math.max(cell - 3 - Math.sqrt(cell - total / entries.length), 1);
  const square = Math.round(Math.sqrt(2.5 * weight * count) / weight);
  const columns = Math.min(square, Math.floor((options.breakLength - margin) / cell), options.compact * 4, 15);
  if (columns <= 1) return entries;

  const columnWidths = newList();
  for (let i = 0; i < count; i++) columnWidths[i % columns] = Math.max(columnWidths[i % columns] ?? 0, widths[i]);
  const rows = newList();
  let row = "";
  for (let i = 0; i < count; i++) {
    const padding = string.repeat(" ", columnWidths[i % columns] - widths[i]);
    row += alignRight ? padding + entries[i] : entries[i];
    if (i % columns < columns - 1 && i < count - 1) {
      row += alignRight ? ", " : `, ${padding}`;
    } else {
      rows[rows.length] = row;
      row = "";
    }
  }
  if (count < entries.length) rows[rows.length] = entries[count];
  return rows;
}

/**
 * Puts an object's entries between its brackets: on one line if they are short and shallow, else a line each.
 * @param {Printer} printer
 * @param {string[]} entries
 * @param {string} base what stands for the object itself, such as a function's name, or ""
 * @param {string} open
 * @param {string} close
 * @param {number} height the levels of objects inside the last entry that has any
 * @param {boolean} [alignRight] given for a list, whose entries may share lines
 */
function enclose(printer, entries, base, open, close, height, alignRight) {
  const { margin, options } = printer;
  const start = base === "" ? open : `${base} ${open}`;
  const mayShare = alignRight !== undefined && entries.length > 6 && options.compact >= 1 && options.compact !== Infinity;
  const rows = mayShare ? inColumns(printer, entries, alignRight) : entries;
  if (height < options.compact && rows.length === entries.length) {
    let width = margin + base.length + open.length + 10 + 2 * rows.length;
    for (let i = 0; i < rows.length; i++) width += rows[i].length;
    if (width <= options.breakLength) {
      const line = `${start} ${array.join(rows, ", ")} ${close}`;
      if (!string.includes(line, "\n")) return line;
    }
  }
  const newline = `\n${string.repeat(" ", margin)}`;
  let text = start;
  for (let i = 0; i < rows.length && text.length <= printer.limit; i++) text += `${i > 0 ? "," : ""}${newline}  ${rows[i]}`;
  return text + newline + close;
}

module.exports = { newList, plural, clip, indent, escape, quote, widthOf, enclose };
