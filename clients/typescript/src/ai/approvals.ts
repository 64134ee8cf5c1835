// Finds the `toolApproval` that was given to generateText, which must hold for a program's calls too.
//
// The SDK hands that option to no tool and to no callback. All that it does with it, for a call of `execute`, is to ask
// `Object.hasOwn(toolApproval, "execute")`, right after it has asked the same of its tools. So from the moment that such a call
// is parsed until it has been judged, Object.hasOwn is wrapped, and notes that object. It answers as it always does.
// If a later release of the SDK looks in another way, nothing is noted, and the call is refused.

import { AsyncLocalStorage } from "node:async_hooks";

/** The wrapper is taken away after this long, should the SDK never get to a call. */
const PATIENCE_MS = 30_000;

/** What the SDK has consulted for one call. `toolApproval` is undefined if it has none. */
export interface Consulted {
  toolApproval?: Record<string, unknown>;
}

const consulted = new AsyncLocalStorage<Consulted>();
const byInput = new WeakMap<object, Consulted>();
const watches = new Set<NodeJS.Timeout>();
let original = Object.hasOwn;
let expected: { key: PropertyKey; found: Consulted } | undefined;

/** Marks the tools whose calls are watched. */
export const WATCHED = Symbol("codemode");

function hasOwn(target: object, key: PropertyKey): boolean {
  const answer = original(target, key);
  const before = expected;
  expected = undefined;
  if (key !== "execute" && key !== "resume") return answer;
  if (answer && Object.getOwnPropertyDescriptor(target, key)?.value?.[WATCHED]) {
    expected = { key, found: {} };
    consulted.enterWith(expected.found);
  } else if (before?.key === key) {
    before.found.toolApproval = target as Record<string, unknown>;
  }
  return answer;
}

/** Call it when a call is parsed. */
export function watch(): void {
  if (watches.size === 0 && Object.hasOwn !== hasOwn) {
    original = Object.hasOwn;
    Reflect.set(Object, "hasOwn", hasOwn);
  }
  const timer: NodeJS.Timeout = setTimeout(() => unwatch(timer), PATIENCE_MS).unref();
  watches.add(timer);
}

function unwatch(timer: NodeJS.Timeout | undefined): void {
  clearTimeout(timer);
  if (timer) watches.delete(timer);
  if (watches.size === 0 && Object.hasOwn === hasOwn) Reflect.set(Object, "hasOwn", original);
}

/** Call it from `needsApproval`, which the SDK consults only if its `toolApproval` says nothing of the tool. */
export function note(input: object): void {
  const found = consulted.getStore();
  if (found && watches.size > 0) byInput.set(input, found);
  unwatch(watches.values().next().value);
}

/** Returns undefined if it is not known what the SDK's `toolApproval` is. */
export const consultedFor = (input: object): Consulted | undefined => byInput.get(input);
