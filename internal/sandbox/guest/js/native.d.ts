/** What each engine gives the guest's library. A program can never reach it. */
declare module "native" {
  /** What can cross to Go. Half a surrogate pair becomes U+FFFD, and null becomes undefined. */
  export type Crossing = undefined | null | boolean | number | string | Uint8Array;

  export type Kind =
    | "Object" | "Proxy" | "Array" | "Arguments" | "Error" | "Date" | "RegExp" | "Promise"
    | "Map" | "Set" | "WeakMap" | "WeakSet" | "WeakRef" | "Map Iterator" | "Set Iterator"
    | "ArrayBuffer" | "DataView" | "Number" | "String" | "Boolean" | "Symbol" | "BigInt";

  export const engine: "quickjs" | "v8";

  /** Calls the Go function of that name. Its error is thrown as an Error. */
  export function call(name: string, ...args: Crossing[]): any;

  /** Evaluates one of the library's scripts. */
  export function load(name: string): (require: unknown, module: { exports: any }) => void;

  /** Evaluates a script in the global scope. A SyntaxError has `lineNumber` and `columnNumber`. */
  export function evaluate(script: string, filename: string): any;

  /**
   * The same as `evaluate`, but the process keeps the compiled code under a key, for a while, and later isolates do not
   * compile it again. The key must stand for this script and this filename alone.
   */
  export function evaluateCached(script: string, filename: string, key: string): any;

  /**
   * What an object really is, whatever its prototype or tag says, without running any of the guest's code. Functions,
   * typed arrays and all else are "Object". A primitive gives undefined.
   */
  export function kindOf(value: unknown): Kind | undefined;

  /** A promise's state (0 pending, 1 fulfilled, 2 rejected) and its value or reason. Undefined for anything else. */
  export function promiseState(value: unknown): [0 | 1 | 2, unknown] | undefined;

  /** A proxy's target: null if it is revoked, and undefined if the value is no proxy. */
  export function proxyTarget(value: unknown): object | null | undefined;

  /** The oldest rejected promise that still has no handler. */
  export function unhandled(): Promise<unknown> | undefined;

  /**
   * Whether JSON.stringify would write a value as the value table says, nesting no deeper than `depth` and perhaps in
   * `room` characters. It runs none of the guest's code, and may say no when unsure. Only an engine that is slow at
   * core/values.js's own check has it. With `rich`, undefined and -0 are not plain.
   */
  export const isPlain: ((value: unknown, room: number, depth: number, rich: boolean) => boolean) | undefined;

  /**
   * Takes the place of Date.now on an engine whose optimiser drops a call with an unused result. A replay needs the same
   * readings whenever the optimiser runs.
   */
  export const now: (() => number) | undefined;

  /** Restarts Math.random from four 32-bit words. An engine without it gets core/random.js, which gives the same numbers. */
  export const seed: ((a: number, b: number, c: number, d: number) => void) | undefined;

  /**
   * Sets the bytes that a token, new unless given, counts against the memory limit until it is collected. Throws a
   * RangeError if they do not fit. Only an engine whose meter cannot see resizable buffers has it.
   */
  export const reserve: ((bytes: number, token?: ArrayBuffer) => ArrayBuffer) | undefined;
}

declare function require(name: string): any;
declare const module: { exports: any };
