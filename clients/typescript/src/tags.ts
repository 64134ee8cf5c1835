// What encode.ts and decode.ts share: see "Values" in docs/protocol.md.

export const BINARY = "__codemode_binary_v1__";
export const VALUE = "__codemode_value_v1__";
export const HANDLE = "__codemode_handle_v1__";

/** The keys that lead to a value, after the name of the whole. */
export type Path = (string | number)[];

/** Throws an error that says where a value is, and why it cannot cross. */
export function refuse(path: Path, why: string): never {
  const steps = path.slice(1, 33).map((key) => (typeof key === "string" && /^[A-Za-z_$][\w$]{0,79}$/.test(key) ? `.${key}` : `[${JSON.stringify(key).slice(0, 80)}]`));
  throw new TypeError(`${path[0]}${steps.join("")}${path.length > 33 ? "..." : ""} ${why}`);
}

export const OBJECT_KEY = "is a Map with an object as a key. Use [...map] for its entries";
export const REGEXP = "is a RegExp, which is not data. Use String() on it";
