import type { Fault } from "./fault.js";

/** Carries messages to and from one daemon. */
export interface Transport {
  /** Never throws: a message that cannot be sent ends in {@link Receiver.lost}. */
  send(message: string): void;
  /** Says whether the transport keeps Node alive. */
  hold(held: boolean): void;
  /** Resolves once it is gone, and never rejects. */
  close(): Promise<void>;
}

export interface Receiver {
  message(text: string): void;
  /** The transport is gone. If that was orderly, the daemon never began the requests that are unanswered. */
  lost(fault: Fault, orderly: boolean): void;
}

/** Starts connecting. The receiver is never called before it returns, and messages may be sent at once. */
export type Dial = (receiver: Receiver) => Transport;
