// Files that a program is given, and those that it saves.

import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Client } from "./client.js";
import type { GivenFiles, SavedFile } from "./types.js";

/** A daemon at a URL may be on another machine, so it gets the bytes. */
export function givenTo(client: Client, files: GivenFiles | undefined): object | undefined {
  const formOf = (file: string | Uint8Array) => {
    if (typeof file === "string" && client.options.url === undefined) return { path: resolve(file) };
    return { data: (typeof file === "string" ? readFileSync(file) : Buffer.from(file)).toString("base64") };
  };
  return files && Object.fromEntries(Object.entries(files).map(([name, file]) => [name, formOf(file)]));
}

export async function readSaved(client: Client, { id, path }: SavedFile, identity: string | undefined): Promise<Uint8Array> {
  if (path !== undefined) return readFile(path);
  const parts: Buffer[] = [];
  for (let offset = 0; ; ) {
    const { answer, fault } = await client.send({ method: "readFile", params: { id, offset }, identity });
    if (fault) throw fault;
    const { bytes, data } = answer as { bytes: number; data: string };
    const part = Buffer.from(data, "base64");
    parts.push(part);
    offset += part.length;
    if (offset >= bytes) return Buffer.concat(parts);
  }
}
