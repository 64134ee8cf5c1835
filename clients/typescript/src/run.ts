// One request on one connection: its calls, its logs and its cancellation.

import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";
import type { Call, Connection, Outcome } from "./connection.js";
import { decodeArguments } from "./decode.js";
import { Fault, messageOf, ToolError } from "./fault.js";
import type { Grant } from "./grant.js";
import { exchange, type Outbound, type WireRequest } from "./outbound.js";
import type { CurrentCall, Log, RunOptions } from "./types.js";

/** How long a cancelled run waits for the daemon's answer, which has its logs. */
const CANCEL_WAIT_MS = 1000;

/** A call that is being served, and the call from which its run was started. */
export interface Frame {
  call: Call;
  connection: Connection;
  outer: Frame | undefined;
}

export const frames = new AsyncLocalStorage<Frame>();

/** Inside a tool, a connector or `globalOutbound`, returns the call that is being served. */
export function currentCall(): CurrentCall | undefined {
  const call = frames.getStore()?.call;
  if (call === undefined) return undefined;
  const { trace, runId, index = 0, key, approved = false, raw = false } = call.params;
  const { signal } = call.controller;
  if (call.method === "fetch") return { signal, trace };
  return { signal, trace, runId, index, key, approved, raw };
}

export interface Plan extends RunOptions {
  method: string;
  params: Record<string, unknown>;
  /** Further parameters, as JSON. */
  encoded?: Record<string, string | undefined>;
  /** What serves the tool calls. Only a request that runs a program has one. */
  grant?: Grant;
  outbound?: Outbound | null;
  /** The daemon may make requests for the run that never come here. */
  native?: boolean;
  largestBody?: number;
}

/** Sends a request once it is greeted, and resolves however it ends. */
export function run(connection: Connection, plan: Plan, parent: number | undefined): Promise<Outcome> {
  const { signal, onLog, trace, identity, conversation } = plan;
  const outer = frames.getStore();
  const streamed: Log[] = [];
  let calls = 0;
  let id: number | undefined;
  let cancelled: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  const streamLogs = plan.grant ? true : undefined; // even with no onLog, so that logs outlive the connection
  let params = JSON.stringify({ ...plan.params, identity, conversation, parent, streamLogs, trace: trace && { traceparent: trace.traceparent, tracestate: trace.tracestate } });
  for (const [name, json] of Object.entries(plan.encoded ?? {})) {
    if (json !== undefined) params = `${params.slice(0, -1)},"${name}":${json}}`;
  }

  async function perform(call: Call): Promise<string> {
    if (call.method === "fetch") {
      if (!plan.outbound) throw new ToolError("Network access is disabled for this execution");
      return exchange(plan.outbound, call.params.request as WireRequest, plan.largestBody ?? connection.greeting?.limits.payloadBytes ?? 0, call.controller.signal);
    }
    if (call.method === "checkTool") return JSON.stringify({ value: await plan.grant?.check?.(call.params.tool as string, decodeArguments(call.params.args)[0]) });
    const json = await plan.grant?.call(call.params.provider as string, call.params.tool as string, call.params.args ?? []);
    return json === undefined ? "{}" : `{"value":${json}}`;
  }

  return new Promise((resolve) => {
    function end(outcome: Outcome): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      let { fault } = outcome;
      if (cancelled !== undefined) {
        // Even if the run ended before the cancellation reached it, since some of its calls may not have been performed.
        fault = new Fault("CANCELLED", cancelled, { callsDispatched: Math.max(calls, fault?.callsDispatched ?? outcome.answer.stats?.toolCalls ?? 0) });
      } else if (fault && outcome.local) {
        const unseen = id !== undefined && !outcome.resend && (plan.native || Boolean(connection.greeting?.providers?.length));
        fault = new Fault(fault.code, fault.message, { retryable: fault.retryable && !unseen, callsDispatched: calls });
      }
      const resend = outcome.resend && cancelled === undefined && calls === 0 && streamed.length === 0;
      resolve({ answer: { ...outcome.answer, logs: streamed.concat(outcome.answer.logs ?? []) }, fault, resend });
    }

    function cancel(message: string): void {
      if (cancelled !== undefined) return;
      cancelled = message;
      const sent = id;
      if (sent === undefined) return end({ answer: {} });
      connection.cancel(sent);
      timer = setTimeout(() => {
        connection.abandon(sent);
        end({ answer: {} });
      }, CANCEL_WAIT_MS);
    }

    function onAbort(): void {
      cancel(`Execution was cancelled: ${messageOf(signal?.reason)}`);
    }

    // Bound, so that tools and onLog see the asynchronous context of their own run, not that of the connection.
    const serve = AsyncResource.bind((call: Call) => {
      // A call that crossed the cancellation is neither performed nor answered: the daemon is about to withdraw it.
      if (cancelled !== undefined) return new Promise<string>(() => {});
      calls++;
      return frames.run({ call, connection, outer }, perform, call);
    });
    const log = AsyncResource.bind((logs: Log[]) => {
      for (const entry of logs) {
        streamed.push(entry);
        try {
          if (cancelled === undefined) onLog?.({ ...entry });
        } catch (error) {
          cancel(`Execution was cancelled, because onLog threw: ${messageOf(error)}`);
        }
      }
    });

    if (signal?.aborted) return onAbort();
    signal?.addEventListener("abort", onAbort);
    void connection.ready.then((greeted) => {
      if (cancelled !== undefined) return;
      if (greeted.fault) end(greeted);
      else id = connection.request(plan.method, params, { serve, log, end });
    });
  });
}
