// Values on their way to a program.

import { types } from "node:util";
import { BINARY, OBJECT_KEY, REGEXP, VALUE, refuse, type Path } from "./tags.js";

/** The default of the daemon's own bound, which also keeps the recursion here within the stack. */
const DEEPEST = 1000;

const quote = (text: string) => JSON.stringify(text.toWellFormed());
const tag = (type: string, data: string) => `{"${VALUE}":"${type}","data":${data}}`;

export const toBase64 = (view: ArrayBufferView): string => Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("base64");

const bytes = (type: string, view: ArrayBufferView) => `{"${BINARY}":"${type}","data":"${toBase64(view)}"}`;

/**
 * Returns a value's JSON, or undefined if it has none. If it is rich, what JSON lacks is tagged. Otherwise it is as
 * JSON.stringify has it, but for bytes, BigInts, Maps, Sets and Errors. Throws if the value cannot cross. `readsTags`
 * says whether the program reads tags, which one that a toolkit runs does not.
 */
export function encode(root: unknown, name: string, rich: boolean, readsTags = true): string | undefined {
  const path: Path = [name];
  const ancestors = new Set<object>();

  function member(value: unknown, key: string | number): string | undefined {
    path.push(key);
    const json = write(value, key);
    path.pop();
    return json;
  }

  function items(list: Iterable<unknown>): string {
    const written: string[] = [];
    for (const item of list) written.push(member(item, written.length) ?? "null");
    return `[${written.join(",")}]`;
  }

  function fields(entries: Iterable<[unknown, unknown]>): string {
    const written: [string, string][] = [];
    for (const [key, item] of entries) {
      if (Object(key) === key) refuse(path, OBJECT_KEY);
      const json = member(item, String(key));
      if (json !== undefined) written.push([quote(String(key)), json]);
    }
    // The program reads tags in every reply, so data that looks like one is escaped even where none is meant.
    if (readsTags && written.some(([key]) => key === `"${VALUE}"`)) return tag("Object", `[${written.map(([key, json]) => `[${key},${json}]`).join(",")}]`);
    return `{${written.map(([key, json]) => `${key}:${json}`).join(",")}}`;
  }

  function container(value: object): string {
    if (Array.isArray(value)) return items(value);
    if (types.isSet(value)) return rich ? tag("Set", items(value)) : items(value);
    if (types.isMap(value)) return rich ? tag("Map", items(value)) : fields(value);
    if (value instanceof Error || types.isNativeError(value)) return fields(Object.entries({ ...value, name: value.name, message: value.message }));
    const entries = Object.entries(value);
    const type: unknown = entries.length === 0 ? Reflect.get(value, Symbol.toStringTag) : undefined;
    if (typeof type === "string") refuse(path, `is an object of type ${type}, whose contents are not data`);
    return fields(entries);
  }

  function object(value: object): string {
    if (types.isAnyArrayBuffer(value)) return bytes("ArrayBuffer", new Uint8Array(value));
    if (types.isUint8Array(value)) return bytes("Uint8Array", value);
    if (ArrayBuffer.isView(value)) return rich ? tag(Reflect.get(value, Symbol.toStringTag), bytes("Uint8Array", value)) : bytes("ArrayBufferView", value);
    if (types.isDate(value)) return rich ? tag("Date", write(value.getTime(), "") as string) : JSON.stringify(value);
    if (types.isRegExp(value)) return rich ? tag("RegExp", items([value.source, value.flags])) : refuse(path, REGEXP);
    if (types.isPromise(value)) refuse(path, "is a promise. Did you forget to await it?");
    if ((JSON as { isRawJSON?(value: object): boolean }).isRawJSON?.(value)) return JSON.stringify(value);
    if (ancestors.has(value)) refuse(path, "is a cycle: it refers to a value that contains it");
    if (ancestors.size >= DEEPEST) refuse(path, `nests too deep: the limit is ${DEEPEST} levels`);
    ancestors.add(value);
    const json = container(value);
    ancestors.delete(value);
    return json;
  }

  function write(value: unknown, key: string | number): string | undefined {
    if (typeof value === "object" && value !== null && !ArrayBuffer.isView(value) && !types.isDate(value)) {
      const { toJSON } = value as { toJSON?: unknown };
      if (typeof toJSON === "function") value = toJSON.call(value, String(key));
      if (types.isBoxedPrimitive(value)) value = (value as object).valueOf();
    }
    switch (typeof value) {
      case "string":
        return quote(value);
      case "object":
        return value === null ? "null" : object(value);
      case "bigint":
        return rich ? tag("BigInt", `"${value}"`) : String(value);
      case "number":
        if (rich && Object.is(value, -0)) return tag("Number", '"-0"');
        return rich && !Number.isFinite(value) ? tag("Number", `"${value}"`) : JSON.stringify(value);
      case "boolean":
        return String(value);
      case "undefined":
        return rich ? tag("undefined", "null") : undefined;
      default:
        return rich ? refuse(path, `is a ${typeof value}, which is not data`) : undefined;
    }
  }

  return write(root, "");
}
