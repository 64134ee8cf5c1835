"""The threads on which tools run when the caller has none to lend."""

from __future__ import annotations

import asyncio
import os
import queue
import threading
from collections.abc import Callable

_IDLE_SECONDS = 30


def start_thread(name: str, target: Callable[[], object]) -> None:
    threading.Thread(target=target, name=f"codemode-{name}", daemon=True).start()


class _Threads:
    """A pool without a bound, since a tool may wait for a nested run that needs another thread.

    The daemon's `callsInFlight` bounds it in effect. A ThreadPoolExecutor would refuse work once the main thread
    has returned, and would let a stuck tool keep the process from exiting.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = 0
        self._loop: asyncio.AbstractEventLoop | None = None

    def submit(self, job: Callable[[], None]) -> None:
        """Runs a job, which must not raise."""
        with self._lock:
            if self._idle:
                self._idle -= 1
            else:
                start_thread("tool", self._work)
            self._jobs.put(job)

    def loop(self) -> asyncio.AbstractEventLoop:
        """Returns the event loop for the async tools of sync callers."""
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                start_thread("loop", self._loop.run_forever)
            return self._loop

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                with self._lock:
                    # With none idle, a job has just been promised to this thread.
                    if self._idle:
                        self._idle -= 1
                        return
                continue
            job()
            del job  # or an idle thread would keep the run alive
            with self._lock:
                self._idle += 1


threads = _Threads()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=threads.reset)
