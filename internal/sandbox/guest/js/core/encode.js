// The whole value table, for what is not plain data. Each property is read once.

const { kindOf } = require("native");
const {
  apply, late, Array, JSON, Object, Set, String, Symbol, Uint8Array, isArray, isFinite, isView,
  array, arrayBuffer, bigInt, boolean, dataView, map, number, regExp, set, string, typedArray,
} = require("./intrinsics.js");
const limits = require("./limits.js");
const doubts = require("./doubts.js");
const { BINARY_TAG, Unfit, isExact } = require("./values.js");

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

/** Pieces are joined once there are this many, since a rope of short strings takes far more memory than its text. */
const BATCH = 2048;

/** @returns {any[]} an array that no setter on a prototype can see into */
const newList = () => Object.setPrototypeOf([], null);

class Encoder {
  text = "";
  pieces = newList();
  /** The keys that lead to the value being written. */
  keys = newList();
  ancestors = new Set();
  /** @type {InstanceType<typeof Unfit> | undefined} */
  unfit = undefined;
  root = "";
  room = 0;
  retain = false;
  /** @type {((text: string) => string | undefined) | undefined} returns the JSON of a string, if that is to be shared */
  shared = undefined;
  rich = limits.rich ? require("./rich.js") : undefined;

  /** @param {string} piece */
  write(piece) {
    this.need(piece.length);
    this.room -= piece.length;
    if (array.push(this.pieces, piece) === BATCH) this.flush();
  }

  flush() {
    this.text += array.join(this.pieces, "");
    this.pieces.length = 0;
    return this.text;
  }

  /** @param {number} size */
  need(size) {
    if (size > this.room) throw (this.unfit = new Unfit("payload", ""));
  }

  /** Returns the place of the value being written. */
  path() {
    let path = this.root;
    for (let i = 0; i < this.keys.length; i++) {
      if (i === 24 && this.keys.length > 32) {
        path += "...";
        i = this.keys.length - 4;
      }
      const key = this.keys[i];
      if (typeof key === "number") path += `[${key}]`;
      else path += key.length <= 80 && regExp.exec(IDENTIFIER, key) ? `.${key}` : `[${JSON.stringify(string.slice(key, 0, 80))}]`;
    }
    return path;
  }

  /**
   * @param {string} why
   * @returns {never}
   */
  refuse(why) {
    throw (this.unfit = new Unfit("value", `${this.path()} ${why}`));
  }

  /** @param {number} value one that is not finite, or is large */
  doubt(value) {
    if (isFinite(value)) doubts.noteLarge(value);
    else doubts.noteLost(() => `${this.path()} is ${value}`);
  }

  /**
   * Writes a value after a prefix. If the value has no JSON, it writes neither and returns false.
   * @param {any} value
   * @param {string} prefix
   * @param {string | number} key
   * @param {unknown} [holder] what it was found in
   */
  value(value, prefix, key, holder) {
    const tagged = this.rich?.tagOf(value);
    if (tagged !== undefined) {
      if (typeof value === "number" && !isExact(value)) this.doubt(value);
      this.write(`${prefix}{"${this.rich?.TAG}":"${tagged.type}","data":`);
      this.enter(value);
      this.value(tagged.data, "", key);
      set.delete(this.ancestors, value);
      this.write("}");
      return true;
    }
    if (typeof value === "object" && value !== null && !isView(value)) {
      const { toJSON } = value;
      const given = value;
      if (typeof toJSON === "function" && !isPollution(toJSON)) value = apply(toJSON, value, [String(key)]);
      if (value === null && kindOf(given) === "Date") doubts.noteLost(() => `${this.path()} is an invalid Date`);
    }
    if (value === undefined || typeof value === "symbol") return false;
    if (prefix !== "") this.write(prefix);
    if (typeof value === "function" && this.retain) this.write(require("./handles.js").add(value, holder));
    else if (typeof value === "function") this.refuse("is a function, which is not data");
    else if (typeof value === "object" && value !== null) this.object(value);
    else this.primitive(value);
    return true;
  }

  /** @param {unknown} value */
  primitive(value) {
    if (typeof value === "string") {
      this.need(value.length);
      const shared = this.shared?.(value);
      if (shared === undefined) return this.write(JSON.stringify(value));
      // Joining it with the pieces would copy it. Both engines add a long string by reference.
      this.need(shared.length);
      this.room -= shared.length;
      this.text = this.flush() + shared;
    } else {
      if (typeof value === "number" && !isExact(value)) this.doubt(value);
      this.write(typeof value === "number" && !isFinite(value) ? "null" : String(value));
    }
  }

  /** @param {any} value */
  object(value) {
    const kind = kindOf(value);
    switch (kind) {
      case "Number":
        return this.primitive(number.valueOf(value));
      case "String":
        return this.primitive(string.valueOf(value));
      case "Boolean":
        return this.primitive(boolean.valueOf(value));
      case "BigInt":
        return this.primitive(bigInt.valueOf(value));
      case "ArrayBuffer":
        return this.bytes("ArrayBuffer", value, 0, arrayBuffer.byteLength(value));
      case "DataView":
        return this.bytes("ArrayBufferView", dataView.buffer(value), dataView.byteOffset(value), dataView.byteLength(value));
      case "Promise":
        return this.refuse("is a promise. Did you forget to await it?");
      case "RegExp":
        return this.refuse("is a RegExp, which is not data. Use String() on it");
    }
    if (isView(value)) {
      const view = /** @type {Uint8Array} */ (value);
      const type = typedArray[Symbol.toStringTag](view) === "Uint8Array" ? "Uint8Array" : "ArrayBufferView";
      return this.bytes(type, typedArray.buffer(view), typedArray.byteOffset(view), typedArray.byteLength(view));
    }
    if (/** @type {any} */ (JSON).isRawJSON(value)) return this.write(value.rawJSON);
    this.enter(value);
    if (isArray(value)) this.items(value);
    else if (kind === "Set") this.items(itemsOf(value));
    else if (kind === "Map") this.fields(this.entriesOf(value));
    else if (kind === "Error" || isErrorLike(value)) this.fields(fieldsOf(value));
    else this.fields(value, true);
    set.delete(this.ancestors, value);
  }

  /** @param {unknown} value */
  enter(value) {
    if (set.has(this.ancestors, value)) this.refuse("is a cycle: it refers to a value that contains it");
    if (set.size(this.ancestors) >= limits.nesting) this.refuse(`nests too deep: the limit is ${limits.nesting} levels`);
    set.add(this.ancestors, value);
  }

  /**
   * @param {string} type
   * @param {ArrayBufferLike} buffer
   * @param {number} offset
   * @param {number} length
   */
  bytes(type, buffer, offset, length) {
    this.need((length / 3) * 4);
    const data = length === 0 ? "" : apply(late.toBase64, new Uint8Array(buffer, offset, length), []);
    this.write(`{"${BINARY_TAG}":"${type}","data":"${data}"}`);
  }

  /** @param {unknown[]} list */
  items(list) {
    const { length } = list;
    const level = this.keys.length;
    this.need(length * 2);
    this.write("[");
    for (let i = 0; i < length; i++) {
      this.keys[level] = i;
      if (!this.value(list[i], i === 0 ? "" : ",", i, list)) this.write(i === 0 ? "null" : ",null");
    }
    this.keys.length = level;
    this.write("]");
  }

  /**
   * @param {any} record
   * @param {boolean} [mayHideState] refuse it if it looks like a WeakMap, an iterator or a Response, and not write {}
   */
  fields(record, mayHideState) {
    const keys = Object.keys(record);
    const tag = mayHideState && keys.length === 0 ? record[Symbol.toStringTag] : undefined;
    if (typeof tag === "string") {
      const advice = typeof record[Symbol.iterator] === "function" ? ". Spread it into an array" : "";
      this.refuse(`is an object of type ${string.slice(tag, 0, 80)}, whose contents are not data${advice}`);
    }
    const level = this.keys.length;
    let separator = "";
    this.write("{");
    for (let i = 0; i < keys.length; i++) {
      const key = (this.keys[level] = keys[i]);
      this.need(key.length);
      if (this.value(record[key], `${separator}${JSON.stringify(key)}:`, key, record)) separator = ",";
    }
    this.keys.length = level;
    this.write("}");
  }

  /** @param {Map<unknown, unknown>} table */
  entriesOf(table) {
    const record = Object.create(null);
    map.forEach(table, (value, key) => {
      if (kindOf(key) !== undefined) this.refuse("is a Map with an object as a key. Use [...map] for its entries");
      record[/** @type {PropertyKey} */ (key)] = value;
    });
    return record;
  }
}

/**
 * A toJSON that a program put on every object or array is not that value's own.
 * @param {Function} toJSON
 */
function isPollution(toJSON) {
  return toJSON === /** @type {any} */ (Array.prototype).toJSON || toJSON === /** @type {any} */ (Object.prototype).toJSON;
}

/** @param {object} value such as a DOMException */
const isErrorLike = (value) => require("./failure.js").isError(value);

/** @param {Set<unknown>} members */
function itemsOf(members) {
  const list = newList();
  set.forEach(members, (member) => array.push(list, member));
  return list;
}

/** @param {any} error */
function fieldsOf(error) {
  const record = Object.create(null);
  record.name = error.name;
  record.message = error.message;
  const keys = Object.keys(error);
  for (let i = 0; i < keys.length; i++) if (!(keys[i] in record)) record[keys[i]] = error[keys[i]];
  if (Object.hasOwn(error, "cause") && !("cause" in record)) record.cause = error.cause;
  if (Object.hasOwn(error, "errors") && !("errors" in record)) record.errors = error.errors;
  return record;
}

/**
 * @param {unknown} value
 * @param {string} path
 * @param {number} room
 * @param {boolean} retain
 * @param {Encoder["shared"]} [shared]
 */
function encode(value, path, room, retain, shared) {
  const encoder = new Encoder();
  encoder.root = path;
  encoder.room = room;
  encoder.retain = retain;
  encoder.shared = shared;
  try {
    return encoder.value(value, "", "") ? encoder.flush() : undefined;
  } catch (error) {
    if (encoder.unfit === undefined) throw error;
    return encoder.unfit;
  }
}

module.exports = { encode };
