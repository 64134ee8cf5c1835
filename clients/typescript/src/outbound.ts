// Serves a program's fetch with the caller's globalOutbound.

import { fromBase64 } from "./decode.js";
import { toBase64 } from "./encode.js";
import type { ExecutorOptions } from "./types.js";

export type Outbound = NonNullable<ExecutorOptions["globalOutbound"]>;

export interface WireRequest {
  method: string;
  url: string;
  headers?: [string, string][];
  body?: string;
}

/** Makes one exchange and returns the response's JSON. The daemon follows redirects, so each one comes through here. */
export async function exchange(outbound: Outbound, request: WireRequest, largestBody: number, signal: AbortSignal): Promise<string> {
  const { method, url, headers, body } = request;
  const response = await outbound.fetch(new Request(url, { method, headers: headers ?? [], body: body ? fromBase64(body) : null, redirect: "manual", signal }));
  if (typeof response?.status !== "number" || response.status === 0) throw new TypeError("globalOutbound.fetch did not return a response");
  const chunks: Uint8Array[] = [];
  let size = 0;
  const sink = new WritableStream<Uint8Array>({
    write(chunk) {
      if ((size += chunk.byteLength) > largestBody) throw new RangeError(`The response is over the payload limit of ${largestBody} bytes`);
      chunks.push(chunk);
    },
  });
  await response.body?.pipeTo(sink, { signal });
  return JSON.stringify({ status: response.status, statusText: response.statusText, headers: [...response.headers], body: toBase64(Buffer.concat(chunks)) });
}
