"""One request from start to end, and the two ways to wait for it.

An operation is a generator of steps that does no I/O itself. `run_sync` and `run_async` drive the same operations, and
are all that the sync and asyncio forms do not share.
"""

from __future__ import annotations

import asyncio
import contextlib
import queue
import threading
import time
from collections.abc import Callable, Generator
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from ._calls import Server, post_to
from ._connection import Connection, Incoming, Outcome
from ._errors import Fault
from ._options import Fetch, RunOptions
from ._tools import Grant
from ._types import Log
from ._values import encode

T = TypeVar("T")

# How long a cancelled run waits for the daemon's answer, which has its logs.
_CANCEL_WAIT_SECONDS = 1


@dataclass
class Plan:
    """What to send, and what serves the calls that come of it."""

    method: str
    params: dict[str, Any]
    grant: Grant | None = None
    fetch: Fetch | None = None
    options: RunOptions = field(default_factory=RunOptions)
    native: bool = False
    """The daemon may make requests for the run that never come here."""


class Request:
    """A plan on one connection. The connection's thread posts its events to the thread or the loop that waits."""

    def __init__(self, connection: Connection, plan: Plan) -> None:
        self._connection = connection
        self._plan = plan
        self._logs: list[dict[str, Any]] = []
        self._calls = 0
        self._cancelled = False
        self._id = 0

    def start(self, post: Callable[[Log | Outcome], object], loop: asyncio.AbstractEventLoop | None) -> None:
        plan = self._plan
        params = encode({name: value for name, value in plan.params.items() if value is not None})
        self._post = post
        self._server = Server(plan.grant, plan.fetch, copy_context(), loop)
        cancellation = plan.options.get("cancellation")
        if cancellation and cancellation._cancelled:
            self._cancelled = True
            self.end(Outcome())
            return
        self._id = self._connection.request(plan.method, params, self)
        if cancellation:
            cancellation._subscribe(self._cancel)

    def handle(self, log: Log) -> None:
        on_log = self._plan.options.get("on_log")
        if on_log:
            on_log(log)

    def finish(self) -> None:
        """Lets go of the request, and cancels it if its caller has stopped waiting before the end."""
        cancellation = self._plan.options.get("cancellation")
        if cancellation:
            cancellation._unsubscribe(self._cancel)
        if self._connection.abandon(self._id):
            self._connection.cancel(self._id)

    def serve(self, call: Incoming) -> None:
        # A call that crossed the cancellation is neither performed nor answered: the daemon is about to withdraw it.
        if not self._cancelled:
            self._calls += 1
            self._server.serve(call)

    def log(self, logs: list[dict[str, Any]]) -> None:
        self._logs += logs
        if self._plan.options.get("on_log"):
            for entry in logs:
                self._post(Log(entry["level"], entry["text"]))

    def end(self, outcome: Outcome) -> None:
        fault = outcome.fault
        if self._cancelled:
            # Even if the run ended before the cancellation reached it, since some calls may not have been performed.
            told = fault.calls_dispatched if fault else (outcome.answer.get("stats") or {}).get("toolCalls", 0)
            run_id = fault.run_id if fault else outcome.answer.get("runId")
            fault = Fault("CANCELLED", "The run was cancelled", calls_dispatched=max(self._calls, told))
            fault.run_id = run_id
        elif fault and outcome.local:
            fault = Fault(fault.code, fault.message, fault.retryable and not self._may_have_acted(outcome), self._calls)
        answer = {**outcome.answer, "logs": self._logs + (outcome.answer.get("logs") or [])}
        resend = outcome.resend and not (self._cancelled or self._calls or self._logs)
        self._post(Outcome(answer, fault, resend=resend))

    def _may_have_acted(self, outcome: Outcome) -> bool:
        """Whether the daemon may have made calls for the run that were never seen here."""
        greeting = self._connection.greeting
        if greeting is None or outcome.resend:
            return False
        return self._plan.native or bool(greeting.get("providers"))

    def _cancel(self) -> None:
        self._cancelled = True
        self._connection.cancel(self._id)
        timer = threading.Timer(_CANCEL_WAIT_SECONDS, self._give_up)
        timer.daemon = True
        timer.start()

    def _give_up(self) -> None:
        if self._connection.abandon(self._id):
            self.end(Outcome())


Operation: TypeAlias = Generator[Request | float, Outcome, T]
"""Yields each request and is sent its outcome, or yields the seconds to pause."""


def run_sync(operation: Operation[T]) -> T:
    with contextlib.closing(operation):
        try:
            step = next(operation)
            while True:
                step = operation.send(_wait_sync(step))
        except StopIteration as stop:
            value: T = stop.value
            return value


async def run_async(operation: Operation[T]) -> T:
    with contextlib.closing(operation):
        try:
            step = next(operation)
            while True:
                step = operation.send(await _wait_async(step))
        except StopIteration as stop:
            value: T = stop.value
            return value


def _wait_sync(step: Request | float) -> Outcome:
    if not isinstance(step, Request):
        time.sleep(step)
        return Outcome()
    events: queue.SimpleQueue[Log | Outcome] = queue.SimpleQueue()
    try:
        step.start(events.put, None)
        while True:
            event = events.get()
            if isinstance(event, Outcome):
                return event
            step.handle(event)
    except StopIteration as error:  # of `on_log`, which must not pass for the operation's end
        raise RuntimeError("on_log raised StopIteration") from error
    finally:
        step.finish()


async def _wait_async(step: Request | float) -> Outcome:
    if not isinstance(step, Request):
        await asyncio.sleep(step)
        return Outcome()
    loop = asyncio.get_running_loop()
    events: asyncio.Queue[Log | Outcome] = asyncio.Queue()
    try:
        step.start(lambda event: post_to(loop, lambda: events.put_nowait(event)), loop)
        while True:
            event = await events.get()
            if isinstance(event, Outcome):
                return event
            step.handle(event)
    finally:
        step.finish()
