// Lets an application say that it has rolled back what programs wrote.

import { AsyncLocalStorage } from "node:async_hooks";
import type { CodemodeExecutor } from "./executor.js";

type Undo = () => Promise<void>;

const open = new AsyncLocalStorage<Undo[][]>();

/**
 * A finished run is answered from its journal when its call or its approval is sent again. So if you roll back the
 * transaction that its tools wrote in, call `undone`, and they are called again.
 */
export class Writes {
  readonly #attempts: Undo[] = [];

  /** Notes the runs that the adapter begins or resumes during `work`. */
  track<T>(work: () => T): T {
    return open.run([...(open.getStore() ?? []), this.#attempts], work);
  }

  /** Says that none of the writes made so far still stands. */
  async undone(): Promise<void> {
    for (let undo = this.#attempts.at(-1); undo; undo = this.#attempts.at(-1)) {
      await undo();
      this.#attempts.pop();
    }
  }
}

/** `index` is that of a call on which the run had paused. A new run has none. */
export function noteWrites(executor: CodemodeExecutor, runId: string | undefined, { identity, index }: { identity?: string; index?: number }): void {
  for (const attempts of open.getStore() ?? []) {
    if (runId) attempts.push(() => executor.undone(runId, { identity, index }));
  }
}
