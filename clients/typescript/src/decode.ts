// Values on their way from a program. They are untrusted: a tag may be forged, and a key may be "__proto__".

import { toBase64 } from "./encode.js";
import { BINARY, HANDLE, OBJECT_KEY, REGEXP, VALUE, refuse, type Path } from "./tags.js";

const VIEW = /^(DataView|Int(8|16|32)Array|Uint(8Clamped|16|32)Array|Float(16|32|64)Array|Big(Int|Uint)64Array)$/;

/** Reading an integer takes more than linear time, during which the caller's event loop stands still. */
const MOST_DIGITS = 100_000;

/** Parses a message. An integer whose digits a double would change becomes a tagged BigInt. */
export function parse(text: string): unknown {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  const token = /"|-?\d[\d.eE+-]*/g;
  let safe = "";
  let copied = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    const [word] = found;
    if (word === '"') {
      let end = token.lastIndex;
      while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
      token.lastIndex = end + 1;
    } else if (word.length > 15 && /^-?\d+$/.test(word) && String(Number(word)) !== word) {
      safe += `${text.slice(copied, found.index)}{"${VALUE}":"BigInt","data":"${word}"}`;
      copied = token.lastIndex;
    }
  }
  return JSON.parse(safe + text.slice(copied));
}

/** Returns bytes in a buffer of their own: a small Buffer shares one with unrelated data. */
export const fromBase64 = (text: string): Uint8Array<ArrayBuffer> => new Uint8Array(Buffer.from(text, "base64"));

function bytesOf(record: Record<string, unknown>): Uint8Array | ArrayBuffer | undefined {
  if (!Object.hasOwn(record, BINARY) || typeof record.data !== "string") return undefined;
  const bytes = fromBase64(record.data);
  return record[BINARY] === "ArrayBuffer" ? bytes.buffer : bytes;
}

/** Turns the tags in parsed JSON into what they stand for, in place. */
export function decodeRich(value: unknown, toHandle?: (id: number) => unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => decodeRich(item, toHandle));
  const record = value as Record<string, unknown>;
  const bytes = bytesOf(record);
  if (bytes) return bytes;
  const keys = Object.keys(record);
  if (toHandle && keys.length === 1 && typeof record[HANDLE] === "number") return toHandle(record[HANDLE]);
  for (const key of keys) record[key] = decodeRich(record[key], toHandle);
  return Object.hasOwn(record, VALUE) ? untag(String(record[VALUE]), record.data) : record;
}

function untag(type: string, data: any): unknown {
  switch (type) {
    case "undefined":
      return undefined;
    case "Number":
      return Number(data);
    case "BigInt":
      if (typeof data !== "string" || data.length > MOST_DIGITS) throw new RangeError(`an integer may not have more than ${MOST_DIGITS} digits`);
      return BigInt(data);
    case "Date":
      return new Date(data);
    case "RegExp":
      return new RegExp(data[0], data[1]);
    case "Set":
      return new Set(data);
    case "Map":
      return new Map(data);
    case "Object":
      return Object.fromEntries(data);
  }
  const View = VIEW.test(type) && data instanceof Uint8Array ? Reflect.get(globalThis, type) : undefined;
  if (View === undefined) throw new TypeError(`this client knows no value of type ${type.slice(0, 80)}`);
  return new View(data.buffer);
}

/**
 * Reduces what {@link decodeRich} returned to what a provider's tool expects: JSON and bytes. A BigInt stays one only
 * where a number could not be trusted with it.
 */
export function flatten(value: unknown, path: Path): unknown {
  if (typeof value === "number") return Number.isFinite(value) ? value + 0 : null;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value !== "object" || value === null || value instanceof ArrayBuffer) return value;
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer);
  if (value instanceof Date) return value.toJSON();
  if (value instanceof RegExp) refuse(path, REGEXP);
  const member = (item: unknown, key: string | number) => {
    path.push(key);
    const flat = flatten(item, path);
    path.pop();
    return flat;
  };
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, (item, i) => member(item, i) ?? null);
  const fields: [string, unknown][] = [];
  for (const [key, item] of value instanceof Map ? value : Object.entries(value)) {
    if (typeof key === "object" && key !== null) refuse(path, OBJECT_KEY);
    if (item !== undefined) fields.push([String(key), member(item, String(key))]);
  }
  return Object.fromEntries(fields);
}

/** Reduces what {@link flatten} returned to what JSON.stringify writes whole. */
export function toJson(flat: unknown): unknown {
  if (typeof flat === "bigint") return String(flat);
  if (typeof flat !== "object" || flat === null) return flat;
  if (flat instanceof ArrayBuffer) return { [BINARY]: "ArrayBuffer", data: toBase64(new Uint8Array(flat)) };
  if (flat instanceof Uint8Array) return { [BINARY]: "Uint8Array", data: toBase64(flat) };
  if (Array.isArray(flat)) return flat.map(toJson);
  return Object.fromEntries(Object.entries(flat).map(([key, item]) => [key, toJson(item)]));
}

/** Returns a call's arguments as its tool gets them. */
export const decodeArguments = (args: unknown): unknown[] => flatten(decodeRich(args), ["args"]) as unknown[];
