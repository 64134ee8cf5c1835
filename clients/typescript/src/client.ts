// The connections of one executor, and the choice of the one that takes a request.

import { Connection, type Outcome } from "./connection.js";
import { Fault, invalid } from "./fault.js";
import { limitsOf, settle, unknownOption, type Settings } from "./options.js";
import { frames, run, type Frame, type Plan } from "./run.js";
import type { ExecutorOptions, RunLimits, RunOptions } from "./types.js";

/** The pauses, in milliseconds, before a request that a draining daemon never began is sent again. */
const RESEND_PAUSES = [0, 25, 100, 400];

const closed = () => new Fault("CLOSED", "The executor is closed");

/** Makes one try at a request. `parent` is the id of the call that the caller is serving. */
export type Attempt = (connection: Connection, parent: number | undefined) => Promise<Outcome>;

export class Client {
  readonly options: ExecutorOptions;
  readonly settings: Settings;
  /** The current connection, and those that are finishing their runs. */
  readonly #connections = new Set<Connection>();
  #current: Connection | undefined;
  #closed = false;

  constructor(options: ExecutorOptions) {
    this.settings = settle(options);
    this.options = { ...options };
  }

  /** Checks a run's options, and returns what they and the executor's add to its plan. */
  planFor(options: RunOptions, known: readonly string[]): Omit<Plan, "method" | "params"> {
    const unknown = unknownOption(options, known);
    if (unknown) throw invalid(unknown);
    const { signal, onLog, identity, conversation } = options;
    if (signal != null && typeof signal.addEventListener !== "function") throw invalid("signal must be an AbortSignal");
    const { globalOutbound: outbound, allowHosts, limits } = this.options;
    const trace = options.trace ?? frames.getStore()?.call.params.trace ?? this.options.trace?.();
    return { signal, onLog, identity, conversation, trace, outbound, largestBody: limits?.payloadBytes, native: allowHosts !== undefined };
  }

  /** Returns the parameters that say what a run may do. */
  authority(options: RunLimits): Record<string, unknown> {
    const { outbound, limits } = this.settings.params;
    return { outbound, limits: { ...limits, ...Object.fromEntries(limitsOf(options)) } };
  }

  send(plan: Plan): Promise<Outcome> {
    return this.attempt((connection, parent) => run(connection, plan, plan.grant && parent));
  }

  /** A nested run stays on its parent's connection, where the daemon keeps room for it even while it drains. */
  async attempt(once: Attempt): Promise<Outcome> {
    const parent = this.#parent();
    for (let attempt = 0; ; attempt++) {
      if (this.#closed) return { answer: {}, fault: closed() };
      const outcome = await once(parent?.connection ?? this.#connection(), parent?.call.id);
      const pause = RESEND_PAUSES[attempt];
      if (!outcome.resend || parent || pause === undefined) return outcome;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(Array.from(this.#connections, (connection) => connection.close(closed())));
  }

  /** Finds the call of this executor's that the caller is serving, if it is still in flight. */
  #parent(): Frame | undefined {
    let frame = frames.getStore();
    while (frame && !(this.#connections.has(frame.connection) && frame.connection.isServing(frame.call.id))) frame = frame.outer;
    return frame;
  }

  #connection(): Connection {
    if (this.#current && !this.#current.retired) return this.#current;
    const connection: Connection = new Connection(this.settings.dial, () => this.#connections.delete(connection));
    this.#connections.add(connection);
    this.#current = connection;
    return connection;
  }
}
