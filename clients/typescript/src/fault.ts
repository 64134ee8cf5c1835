/** The executor's own trouble, as opposed to the program's. */
export class Fault extends Error {
  override readonly name = "Fault";

  /**
   * `WORKER_CRASHED`, `QUEUE_OVERFLOW`, `UNAVAILABLE`, `INVALID_REQUEST`, `UNKNOWN_EXECUTION`, `CANCELLED`, `CLOSED`,
   * `UNAUTHORIZED` or `FORBIDDEN`. Later releases may add codes.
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
