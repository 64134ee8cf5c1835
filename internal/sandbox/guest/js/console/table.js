// console.table.

const { kindOf } = require("native");
const { define, isArray, isView, Math, Object, String, TypeError, array, map, mapIterator, set, setIterator, string } =
  require("../core/intrinsics.js");
const { Level, emit, print } = require("./console.js");
const { inspect } = require("./inspect.js");
const { newList, clip, widthOf } = require("./layout.js");

/** A table that stops growing once it is sure to be cut. */
class Table {
  /** @type {{ title: string, cells: string[], width: number }[]} */
  columns = newList();
  rows = 0;
  #room;
  /** The characters in all cells, and the least that one row takes. */
  #written = 0;
  #rowLength = 2;

  /** @param {number} room */
  constructor(room) {
    this.#room = room;
  }

  get full() {
    return this.#written > this.#room || this.#rowLength * (this.rows + 1) > this.#room;
  }

  /** @param {string} given */
  newColumn(given) {
    const title = clip(given, this.#room);
    const column = { title, cells: newList(), width: widthOf(title) };
    this.#rowLength += column.width + 3;
    return column;
  }

  /**
   * Fills a cell of the current row.
   * @param {Table["columns"][0]} column
   * @param {string} text
   */
  write(column, text) {
    column.cells[this.rows] = text;
    column.width = Math.max(column.width, widthOf(text));
    this.#written += text.length;
  }

  /**
   * @param {Table["columns"][0]} column
   * @param {any} value
   */
  show(column, value) {
    const crowded = kindOf(value) !== undefined && typeof value === "object" && !isArray(value) && (isView(value) ? /** @type {any} */ (value) : Object.keys(value)).length > 2;
    this.write(column, inspect(value, { depth: crowded ? -1 : 0, maxArrayLength: 3, breakLength: Infinity }, this.#room));
  }

  draw() {
    const { columns } = this;
    /** @type {(corners: string, fill: string, textOf: (column: Table["columns"][0]) => string) => string} */
    const line = (corners, fill, textOf) => {
      let text = corners[0];
      for (let i = 0; i < columns.length && text.length <= this.#room; i++) {
        const cell = textOf(columns[i]);
        text += fill + cell + string.repeat(fill, columns[i].width - widthOf(cell) + 1) + corners[i < columns.length - 1 ? 1 : 2];
      }
      return text;
    };
    const rule = (/** @type {string} */ corners) => line(corners, "\u2500", () => "");
    const BARS = "\u2502\u2502\u2502";
    let text = `${rule("\u250c\u252c\u2510")}\n${line(BARS, " ", (column) => column.title)}\n${rule("\u251c\u253c\u2524")}\n`;
    for (let row = 0; row < this.rows && text.length <= this.#room; row++) text += `${line(BARS, " ", (column) => column.cells[row] ?? "")}\n`;
    return text + rule("\u2514\u2534\u2518");
  }
}

/**
 * A row for each item of a Map or a Set.
 * @param {Table} sheet
 * @param {any} data
 * @param {string} kind
 */
function addCollection(sheet, data, kind) {
  const items = kind === "Map" ? map.entries(data) : set.values(data);
  const next = /** @type {(items: unknown) => IteratorResult<any>} */ (kind === "Map" ? mapIterator.next : setIterator.next);
  const { columns } = sheet;
  array.forEach(kind === "Map" ? ["(iteration index)", "Key", "Values"] : ["(iteration index)", "Values"], (title, i) => {
    columns[i] = sheet.newColumn(title);
  });
  for (let step; !sheet.full && !(step = next(items)).done; sheet.rows++) {
    sheet.write(columns[0], `${sheet.rows}`);
    sheet.show(columns[1], kind === "Map" ? step.value[0] : step.value);
    if (kind === "Map") sheet.show(columns[2], step.value[1]);
  }
}

/**
 * A row for each property of an object or item of an array, and a column for each property of those.
 * @param {Table} sheet
 * @param {any} data
 * @param {unknown[] | undefined} wanted
 */
function addRecords(sheet, data, wanted) {
  const index = sheet.newColumn("(index)");
  /** @type {Record<string, Table["columns"][0]>} an object, whose order of keys is the order of Node's columns */
  const named = Object.create(null);
  /** @type {Table["columns"][0] | undefined} */
  let values;
  const long = (isView(data) || isArray(data)) && /** @type {any} */ (data).length > 10000;
  const keys = long ? undefined : Object.keys(data);
  const nextItem = long ? require("./kinds.js").itemFinder(/** @type {any} */ (data)) : undefined;
  for (let i = 0; i < (keys ?? data).length && !sheet.full; i++) {
    if (nextItem && !Object.hasOwn(data, i) && (i = nextItem(i)) >= data.length) break;
    const key = keys ? keys[i] : `${i}`;
    const item = data[key];
    const primitive = kindOf(item) === undefined;
    sheet.write(index, key);
    if (primitive && wanted === undefined) {
      sheet.show((values ??= sheet.newColumn("Values")), item);
    } else {
      const fields = wanted ?? Object.keys(item);
      for (let j = 0; j < fields.length && !sheet.full; j++) {
        const field = String(fields[j]);
        named[field] ??= sheet.newColumn(field);
        if (!primitive && Object.hasOwn(item, field)) sheet.show(named[field], item[field]);
      }
    }
    sheet.rows++;
  }
  const { columns } = sheet;
  columns[0] = index;
  array.forEach(Object.keys(named), (field) => (columns[columns.length] = named[field]));
  if (values) columns[columns.length] = values;
}

/**
 * @param {unknown} data
 * @param {unknown} wanted the columns to show
 */
function table(data, wanted) {
  if (wanted !== undefined && !isArray(wanted)) {
    const error = new TypeError('The "properties" argument must be an instance of Array');
    define(error, "code", "ERR_INVALID_ARG_TYPE", true);
    throw error;
  }
  const kind = kindOf(data);
  if (kind === undefined || typeof data === "function" || string.endsWith(kind, "Iterator")) return print(Level.LOG, [data]);
  emit(Level.LOG, (room) => {
    const sheet = new Table(room);
    if (kind === "Map" || kind === "Set") addCollection(sheet, data, kind);
    else addRecords(sheet, data, wanted);
    return sheet.draw();
  });
}

module.exports = { table };
