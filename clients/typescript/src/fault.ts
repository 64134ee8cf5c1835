import type { ToolOutput } from "./toolkit.js";

/** The executor's own trouble, as opposed to the program's. */
export class Fault extends Error {
  /** For a toolkit's run that was cancelled, what the model would have been told. */
  declare output?: ToolOutput;
  override readonly name = "Fault";

  /**
   * `WORKER_CRASHED`, `QUEUE_OVERFLOW`, `UNAVAILABLE`, `INVALID_REQUEST`, `UNKNOWN_EXECUTION`, `UNKNOWN_RUN`,
   * `RUN_IN_PROGRESS`, `CANCELLED`, `CLOSED`, `UNAUTHORIZED` or `FORBIDDEN`. Later releases may add codes.
   */
  readonly code: string;

  /** Whether the same request might succeed later. */
  readonly retryable: boolean;

  /** The tool calls and fetches that the run had made. Unless it is zero, a retry could repeat an effect. */
  readonly callsDispatched: number;

  constructor(code: string, message: string, details: { retryable?: boolean; callsDispatched?: number } = {}) {
    super(message);
    this.code = code;
    this.retryable = details.retryable ?? false;
    this.callsDispatched = details.callsDispatched ?? 0;
  }
}

/** A tool's deliberate error. It says that the tool did not act. After any other error, the outcome of a write is unknown. */
export class ToolError extends Error {
  override readonly name = "ToolError";

  /** The program's `error.data`. */
  readonly data: unknown;

  /** The program's `error.code`, an integer. */
  readonly code: number | undefined;

  /**
   * The tool may have acted all the same, as when a connection is lost after a request was sent. The program's
   * `error.outcome` is then "unknown", and a mended run does not send the call again.
   */
  readonly unknown: boolean;

  constructor(message: string, details: { data?: unknown; code?: number; unknown?: boolean; cause?: unknown } = {}) {
    super(message, details);
    this.data = details.data;
    this.code = details.code;
    this.unknown = details.unknown ?? false;
  }
}

/** A tool that has not acted throws it to pause the run. The approved call comes again, with `currentCall().approved` set. */
export class NeedsApproval extends Error {
  override readonly name = "NeedsApproval";
}

export const invalid = (message: string): Fault => new Fault("INVALID_REQUEST", message);

export const unavailable = (message: string): Fault => new Fault("UNAVAILABLE", message, { retryable: true });

/** Returns the text of whatever was thrown, and never throws. */
export function messageOf(thrown: unknown): string {
  try {
    const message = (thrown as { message?: unknown } | null | undefined)?.message;
    return (typeof message === "string" && message !== "" ? message : String(thrown)).toWellFormed();
  } catch {
    return "a value that cannot be shown was thrown";
  }
}
