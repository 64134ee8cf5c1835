// Blob and File, from the File API.

const { dateNow, Math, Uint8Array, regExp, string, typedArray } = require("../core/intrinsics.js");
const {
  defineInterface, isBufferSource, isObject, requireArguments, toBytes, toDictionary, toEnum, toInteger, toSequence, toUSVString,
} = require("../webidl/idl.js");
const { join, textOf, view, withNewlines } = require("./bytes.js");

/** @type {(value: unknown) => boolean} */
let isBlob;
/** @type {(blob: any) => { bytes: Uint8Array, type: string }} the bytes are shared, and must never be changed */
let contentOf;
/** @type {(value: any) => { name: string, lastModified: number } | undefined} */
let fileOf;

/** @param {any} part */
const toPart = (part) => (isBlob(part) || isBufferSource(part) ? part : toUSVString(part));

/** @param {unknown} value */
function toType(value) {
  const type = value === undefined ? "" : `${value}`;
  return regExp.exec(/[^ -~]/, type) === null ? string.toLowerCase(type) : "";
}

/** What a Blob holds. Given to a constructor in place of the parts, it is taken as it is. */
class Content {
  #brand = true;
  bytes;
  type;

  /** @param {Uint8Array} bytes @param {string} type */
  constructor(bytes, type) {
    this.bytes = bytes;
    this.type = type;
  }

  /** @param {unknown} value @returns {value is Content} */
  static is(value) {
    return isObject(value) && #brand in value && value.#brand;
  }
}

/**
 * Reads the options that Blob and File share. Buffers are copied only by the function returned, since converting a
 * later argument may change them.
 * @param {any[]} parts @param {Record<string, any>} options
 */
function prepare(parts, options) {
  const { endings = "transparent" } = options;
  const isNative = toEnum(endings, ["transparent", "native"], "endings") === "native";
  const type = toType(options.type);
  return () => {
    for (let i = 0; i < parts.length; i++) {
      const part = parts[i];
      if (typeof part !== "string") parts[i] = isBlob(part) ? contentOf(part).bytes : toBytes(part, "A part");
      else if (isNative) parts[i] = withNewlines(part, "\n");
    }
    return new Content(join(parts), type);
  };
}

/**
 * Converts an index of slice, which has [Clamp] and so rounds halves to even.
 * @param {any} value @param {number} size
 */
function toIndex(value, size) {
  const number = +value || 0;
  let index = Math.round(number);
  if (index - number === 0.5 && index % 2 !== 0) index--;
  return index < 0 ? Math.max(size + index, 0) : Math.min(index, size);
}

class Blob {
  #content;

  /** @param {unknown} parts @param {unknown} options */
  constructor(parts = undefined, options = undefined) {
    this.#content = Content.is(parts)
      ? parts
      : prepare(parts === undefined ? [] : toSequence(parts, toPart, "The parts of a Blob"), toDictionary(options, "The options of a Blob"))();
  }

  get size() { return typedArray.length(this.#content.bytes); }
  get type() { return this.#content.type; }

  /** @param {unknown} start @param {unknown} end @param {unknown} type */
  slice(start = undefined, end = undefined, type = undefined) {
    const { bytes } = this.#content;
    const size = typedArray.length(bytes);
    const from = toIndex(start, size);
    const to = end === undefined ? size : toIndex(end, size);
    return newBlob(view(bytes, from, Math.max(from, to)), type);
  }

  stream() { return require("../streams/body.js").streamOfBytes(this.#content.bytes); }
  textStream() { return require("./streaming.js").textStreamOf(new (require("./body.js").Body)(this.#content.bytes)); }
  async text() { return textOf(this.#content.bytes); }
  async arrayBuffer() { return typedArray.buffer(new Uint8Array(this.#content.bytes)); }
  async bytes() { return new Uint8Array(this.#content.bytes); }

  static {
    isBlob = (value) => isObject(value) && #content in value;
    contentOf = (blob) => blob.#content;
    defineInterface(this, { is: isBlob, clone: (blob) => new Blob(blob.#content), show: ["size", "type"] });
  }
}

class File extends Blob {
  #file;

  /** @param {unknown} parts @param {any} name @param {any} options */
  constructor(parts, name, options = undefined) {
    requireArguments(arguments.length, 2, "File");
    let content = parts;
    let lastModified = options;
    if (!Content.is(parts)) {
      const converted = toSequence(parts, toPart, "The parts of a File");
      name = toUSVString(name);
      const given = toDictionary(options, "The options of a File");
      const finish = prepare(converted, given);
      lastModified = given.lastModified;
      if (lastModified !== undefined) lastModified = toInteger(lastModified, 64, true);
      content = finish();
    }
    super(content);
    this.#file = { name, lastModified: lastModified ?? dateNow() };
  }

  get name() { return this.#file.name; }
  get lastModified() { return this.#file.lastModified; }

  static {
    fileOf = (value) => (#file in value ? value.#file : undefined);
    defineInterface(this, {
      is: (value) => #file in value,
      clone: (file) => new File(contentOf(file), file.#file.name, file.#file.lastModified),
      show: ["size", "type", "name", "lastModified"],
    });
  }
}

/** @param {Uint8Array} bytes which it keeps @param {unknown} type */
const newBlob = (bytes, type) => new Blob(new Content(bytes, toType(type)));

/** @param {Uint8Array} bytes which it keeps @param {string} type @param {string} name @param {number} [lastModified] */
const newFile = (bytes, type, name, lastModified) => new File(new Content(bytes, toType(type)), name, lastModified);

module.exports = { Blob, File, isBlob, contentOf, fileOf, newBlob, newFile };
