// FormData, from the XMLHttpRequest standard.

const { define, isArray, Object, TypeError, array } = require("../core/intrinsics.js");
const { defineInterface, inspectKey, isObject, requireArguments, toUSVString } = require("../webidl/idl.js");
const { definePairIterable } = require("../webidl/iterable.js");

/** @typedef {[name: string, value: string | object]} Entry */

/** @type {(value: unknown) => boolean} */
let isFormData;
/** @type {(form: any) => Entry[]} */
let entriesOf;

/**
 * @param {number} given the count of arguments
 * @param {unknown} name @param {unknown} value @param {unknown} filename
 * @returns {Entry}
 */
function toEntry(given, name, value, filename) {
  requireArguments(given, 2, "An entry of FormData");
  const key = toUSVString(name);
  const blobs = isObject(value) ? require("./blob.js") : undefined;
  if (!blobs?.isBlob(value)) {
    if (given > 2) throw new TypeError("A value with a file name must be a Blob");
    return [key, toUSVString(value)];
  }
  const file = blobs.fileOf(value);
  if (file !== undefined && filename === undefined) return [key, /** @type {object} */ (value)];
  const { bytes, type } = blobs.contentOf(value);
  return [key, blobs.newFile(bytes, type, filename === undefined ? "blob" : toUSVString(filename), file?.lastModified)];
}

/** @param {number} given @param {unknown} name */
const toName = (given, name) => (requireArguments(given, 1, "A method of FormData"), toUSVString(name));

/** @param {Entry[]} entries @param {string} name @param {number} from */
function remove(entries, name, from) {
  let kept = from;
  for (let i = from; i < entries.length; i++) if (entries[i][0] !== name) entries[kept++] = entries[i];
  entries.length = kept;
}

/** @param {Entry[]} entries @param {string} name */
const indexOf = (entries, name) => array.findIndex(entries, (entry) => entry[0] === name);

class FormData {
  /** @type {Entry[]} */
  #entries = [];

  /** @param {unknown} form */
  constructor(form = undefined) {
    if (form !== undefined) throw new TypeError("FormData takes no argument here, since there are no form elements: call append");
  }

  /** @param {unknown} name @param {unknown} value @param {unknown} filename */
  append(name, value, filename = undefined) {
    array.push(this.#entries, toEntry(arguments.length, name, value, filename));
  }

  /** @param {unknown} name */
  delete(name) {
    remove(this.#entries, toName(arguments.length, name), 0);
  }

  /** @param {unknown} name */
  get(name) {
    const index = indexOf(this.#entries, toName(arguments.length, name));
    return index < 0 ? null : this.#entries[index][1];
  }

  /** @param {unknown} name */
  getAll(name) {
    const entries = this.#entries;
    const key = toName(arguments.length, name);
    /** @type {unknown[]} */
    const values = [];
    for (let i = 0; i < entries.length; i++) if (entries[i][0] === key) array.push(values, entries[i][1]);
    return values;
  }

  /** @param {unknown} name */
  has(name) {
    return indexOf(this.#entries, toName(arguments.length, name)) >= 0;
  }

  /** @param {unknown} name @param {unknown} value @param {unknown} filename */
  set(name, value, filename = undefined) {
    const entries = this.#entries;
    const entry = toEntry(arguments.length, name, value, filename);
    const index = indexOf(entries, entry[0]);
    if (index < 0) return void array.push(entries, entry);
    entries[index] = entry;
    remove(entries, entry[0], index + 1);
  }

  /** @param {number} depth @param {object} options @param {(value: unknown, options: object) => string} inspect */
  [inspectKey](depth, options, inspect) {
    if (!isFormData(this)) return this;
    /** @type {Record<string, unknown>} */
    const fields = {};
    array.forEach(this.#entries, (entry) => {
      const before = Object.hasOwn(fields, entry[0]) ? fields[entry[0]] : undefined;
      if (isArray(before)) array.push(before, entry[1]);
      else define(fields, entry[0], before === undefined ? entry[1] : [before, entry[1]], true);
    });
    return `FormData ${inspect(fields, { ...options, depth })}`;
  }

  static {
    isFormData = (value) => isObject(value) && #entries in value;
    entriesOf = (form) => form.#entries;
    defineInterface(this, { is: isFormData });
    definePairIterable(this, entriesOf);
  }
}

module.exports = { FormData, isFormData, entriesOf };
