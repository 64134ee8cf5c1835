// JSON-RPC with one daemon: see docs/protocol.md.

import { parse } from "./decode.js";
import { encode } from "./encode.js";
import { Fault, messageOf, NeedsApproval, ToolError, unavailable } from "./fault.js";
import type { Dial, Transport } from "./transport.js";
import type { CallRecord, CurrentCall, ExecuteResult, Log, PendingCall } from "./types.js";

/** How long a daemon has to accept the connection and answer `initialize`. */
const GREETING_WAIT_MS = 30_000;

export interface Greeting {
  limits: { payloadBytes: number };
  providers?: string[] | null;
}

export interface Answer {
  result?: unknown;
  logs?: Log[] | null;
  error?: ExecuteResult["failure"];
  stats?: ExecuteResult["stats"];
  execution?: string;
  runId?: string;
  pending?: PendingCall[];
  plan?: ExecuteResult["plan"];
  files?: ExecuteResult["files"];
  calls?: CallRecord[];
  fetches?: CallRecord[];
}

/** How a request ended. */
export interface Outcome {
  answer: Answer;
  fault?: Fault;
  /** The fault was made here, not by the daemon. */
  local?: boolean;
  /** The daemon never began the request, and another connection may take it. */
  resend?: boolean;
}

/** A `callTool`, `checkTool` or `fetch` of the daemon's. */
export interface Call {
  id: number;
  method: string;
  params: { run: number } & Omit<CurrentCall, "signal"> & Record<string, unknown>;
  /** Node makes its signal only when that is read, which takes longer than a quick tool. */
  controller: AbortController;
}

/** The caller's side of a request in progress. */
export interface Listener {
  /** Returns the JSON of the call's result. */
  serve?(call: Call): Promise<string>;
  log?(logs: Log[]): void;
  end(outcome: Outcome): void;
}

interface Message {
  id?: number | null;
  method?: string;
  params?: any;
  result?: Answer;
  error?: { message: string; data?: Answer & { fault?: Fault & { runId?: string }; resend?: boolean } };
}

export class Connection {
  /** Resolves once the daemon has answered `initialize`, or cannot. */
  readonly ready: Promise<Outcome>;
  greeting: Greeting | undefined;
  /** Later runs need another connection. */
  retired = false;
  /** How `prepareToolkit` ended, for each toolkit that has used this connection. */
  readonly toolkits = new WeakMap<object, Promise<Outcome>>();

  readonly #transport: Transport;
  readonly #onGone: () => void;
  readonly #requests = new Map<number, Listener>();
  readonly #calls = new Map<number, { run: number; controller: AbortController }>();
  #lastId = 0;
  #ending: Outcome | undefined;
  #closed: Promise<void> | undefined;

  constructor(dial: Dial, onGone: () => void) {
    this.#onGone = onGone;
    this.#transport = dial({ message: (text) => this.#receive(text), lost: (fault, orderly) => void this.close(fault, orderly) });
    const timer = setTimeout(() => this.close(unavailable(`The daemon did not answer within ${GREETING_WAIT_MS / 1000} s`)), GREETING_WAIT_MS);
    this.ready = new Promise((resolve) => {
      this.request("initialize", '{"protocol":1}', {
        end: (outcome) => {
          clearTimeout(timer);
          if (outcome.fault) void this.close(outcome.fault);
          else this.greeting = outcome.answer as Greeting;
          resolve(outcome);
        },
      });
    });
  }

  /** Sends a request and returns its id. The listener's `end` is called once, unless the request is abandoned. */
  request(method: string, params: string, listener: Listener): number {
    const id = ++this.#lastId;
    const ending = this.#ending;
    if (ending) {
      queueMicrotask(() => listener.end({ ...ending, resend: ending.fault?.retryable }));
      return id;
    }
    this.#requests.set(id, listener);
    if (this.#requests.size === 1) this.#transport.hold(true);
    this.#send(`"id":${id},"method":"${method}","params":${params}`);
    return id;
  }

  /** Asks the daemon to end a run, which it still answers. */
  cancel(id: number): void {
    this.#send(`"method":"cancel","params":{"id":${id}}`);
  }

  /** Forgets a request, and aborts the calls that it has in flight. */
  abandon(id: number): void {
    if (!this.#requests.delete(id)) return;
    if (this.#requests.size === 0 && !this.#ending) this.#transport.hold(false);
    for (const [call, { run }] of this.#calls) if (run === id) this.#abort(call);
  }

  isServing(call: number): boolean {
    return this.#calls.has(call);
  }

  /** Ends every request with the fault, and resolves when the transport is gone. */
  close(fault: Fault, resend = false): Promise<void> {
    if (this.#ending === undefined) {
      for (const id of this.#requests.keys()) this.cancel(id); // else a child would give them time to finish
      this.#ending = { answer: {}, fault, local: true, resend };
      this.retired = true;
      this.#closed = this.#transport.close().then(this.#onGone);
      for (const id of this.#requests.keys()) this.#end(id, this.#ending);
    }
    return this.#closed ?? Promise.resolve();
  }

  #send(members: string): void {
    if (!this.#ending) this.#transport.send(`{"jsonrpc":"2.0",${members}}`);
  }

  #end(id: number, outcome: Outcome): void {
    const listener = this.#requests.get(id);
    this.abandon(id);
    listener?.end(outcome);
  }

  #abort(call: number): void {
    const controller = this.#calls.get(call)?.controller;
    this.#calls.delete(call);
    controller?.abort(new DOMException("The program no longer waits for this call", "AbortError"));
  }

  #receive(text: string): void {
    try {
      const { id, method, params, result, error } = parse(text) as Message;
      if (method === undefined) this.#respond(id, result, error);
      else if (id != null) void this.#serve(id, method, params);
      else if (method === "log") this.#requests.get(params.run)?.log?.(params.logs);
      else if (method === "cancel") this.#abort(params.id);
      else if (method === "draining") this.retired = true;
    } catch (error) {
      void this.close(new Fault("UNAVAILABLE", `The daemon broke the protocol: ${messageOf(error)}`));
    }
  }

  #respond(id: Message["id"], result: Message["result"], error: Message["error"]): void {
    if (typeof id !== "number") throw new Error(error?.message ?? "a response has no id");
    if (error) {
      const told = error.data?.fault;
      const fault = new Fault(told?.code ?? "UNAVAILABLE", told?.message ?? error.message, told);
      const resend = error.data?.resend === true;
      this.retired ||= resend; // a refusal can overtake the notice of the drain
      return this.#end(id, { answer: { runId: told?.runId, ...error.data }, fault, resend });
    }
    if (typeof result !== "object" || result === null) throw new Error("a response has no result");
    this.#end(id, { answer: result });
  }

  async #serve(id: number, method: string, params: Call["params"]): Promise<void> {
    const failure = (code: number, message: string) => `"id":${JSON.stringify(id)},"error":${JSON.stringify({ code, message })}`;
    if (method !== "callTool" && method !== "checkTool" && method !== "fetch") return this.#send(failure(-32601, `there is no method ${method}`));
    const listener = this.#requests.get(params?.run);
    if (!listener?.serve) return this.#send(failure(-32000, "The run has ended"));
    const controller = new AbortController();
    this.#calls.set(id, { run: params.run, controller });
    let response: string;
    try {
      response = `"id":${id},"result":${await listener.serve({ id, method, params, controller })}`;
    } catch (error) {
      const pauses = method === "callTool" && error instanceof NeedsApproval;
      response = pauses ? `"id":${id},"result":{"pause":true}` : `"id":${id},"error":${errorJson(error)}`;
    }
    if (this.#calls.delete(id)) this.#send(response);
  }
}

/** Only a ToolError is deliberate, and tells the program more than its message: other errors' members may hold credentials. */
function errorJson(error: unknown): string {
  const failure = { code: -32000, message: messageOf(error) };
  if (!(error instanceof ToolError)) return JSON.stringify({ ...failure, unexpected: true });
  const detailed = { ...failure, toolCode: error.code, outcome: error.unknown ? "unknown" : "error" };
  try {
    return encode({ ...detailed, data: error.data }, "error", false) as string;
  } catch (problem) {
    return JSON.stringify({ ...detailed, message: `${failure.message} (its data cannot be sent: ${messageOf(problem)})` });
  }
}
