"""Serves the daemon's calls: a sync tool on a thread, and an async one on an event loop."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import inspect
import threading
from collections.abc import Awaitable, Callable
from contextvars import Context, ContextVar
from dataclasses import dataclass
from typing import Any

from ._connection import Incoming
from ._errors import NeedsApproval, ToolError, message_of
from ._options import Fetch, TraceContext
from ._threads import threads
from ._tools import Grant
from ._types import FetchRequest, FetchResponse
from ._values import encode


@dataclass(frozen=True)
class Call:
    """The tool call that is being served. For a fetch, only `cancelled` and `trace` are set.

    Attributes:
        index: The call's place in its run, from zero.
        key: The same each time that this call is sent, and no other call's. Pass it on as an idempotency key.
        approved: The caller approved this call, with these arguments, after it had paused the run.
        raw: The program called through `codemode.raw`, and wants the whole response and not only its value.
        cancelled: Set when the program no longer waits for the call. An async tool is also cancelled as a task.
        trace: The context of the call's span.
    """

    provider: str
    tool: str
    run_id: str
    index: int
    key: str
    approved: bool
    raw: bool
    cancelled: threading.Event
    trace: TraceContext | None


served_calls: ContextVar[tuple[Incoming, ...]] = ContextVar("codemode_served_calls", default=())
"""The call that is being served, after those from which its run was started."""

# An event loop refers to its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


def current_call() -> Call:
    """Inside a tool, returns the call that is being served. Anywhere else it raises LookupError."""
    if not served_calls.get():
        raise LookupError("current_call() works only inside a tool")
    call = served_calls.get()[-1]
    params = call.params
    return Call(
        provider=params.get("provider", ""),
        tool=params.get("tool", ""),
        run_id=params.get("runId", ""),
        index=params.get("index", 0),
        key=params.get("key", ""),
        approved=params.get("approved", False),
        raw=params.get("raw", False),
        cancelled=call.withdrawn,
        trace=params.get("trace"),
    )


@dataclass
class Server:
    """What serves one run's calls, in copies of its caller's context and on its caller's loop, if there is one."""

    grant: Grant | None
    fetch: Fetch | None
    context: Context
    loop: asyncio.AbstractEventLoop | None

    def serve(self, call: Incoming) -> None:
        """Starts the handler, and returns at once."""
        context = self.context.copy()
        context.run(lambda: served_calls.set((*served_calls.get(), call)))
        try:
            handler, args = self._resolve(call)
            if inspect.iscoroutinefunction(handler):
                self._schedule(call, lambda: handler(*args), context)
            else:
                threads.submit(lambda: self._run(call, handler, args, context))
        except Exception as error:
            _fail(call, error)

    def _resolve(self, call: Incoming) -> tuple[Callable[..., Any], list[Any]]:
        if call.method == "callTool" and self.grant:
            return self.grant.handler(call.params["provider"], call.params["tool"]), call.params.get("args") or []
        if call.method == "checkTool" and self.grant and self.grant.check:
            return self.grant.check, [call.params["tool"], *call.params["args"]]
        if call.method == "fetch" and self.fetch:
            request = call.params["request"]
            body = None if request.get("body") is None else base64.b64decode(request["body"])
            headers = [(name, value) for name, value in request.get("headers") or ()]
            return self.fetch, [FetchRequest(request["method"], request["url"], headers, body)]
        raise ToolError(f"This run has nothing that serves {call.method}")

    def _run(self, call: Incoming, handler: Callable[..., Any], args: list[Any], context: Context) -> None:
        if call.withdrawn.is_set():
            return
        try:
            reply = context.run(handler, *args)
            if inspect.isawaitable(reply):
                self._schedule(call, lambda: reply, context)
            else:
                _reply(call, reply, may_block=True)
        except BaseException as error:  # even SystemExit, which on this thread would only leave the call unanswered
            _fail(call, error)

    def _schedule(self, call: Incoming, begin: Callable[[], Awaitable[Any]], context: Context) -> None:
        loop = self.loop or threads.loop()

        def start() -> None:
            task = loop.create_task(_await(call, begin))
            _tasks.add(task)
            task.add_done_callback(_tasks.discard)
            call.on_withdrawn = lambda: post_to(loop, task.cancel)
            if call.withdrawn.is_set():
                task.cancel()

        loop.call_soon_threadsafe(start, context=context)


def post_to(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    with contextlib.suppress(RuntimeError):  # the loop is closed, so nobody waits
        loop.call_soon_threadsafe(callback)


async def _await(call: Incoming, begin: Callable[[], Awaitable[Any]]) -> None:
    try:
        _reply(call, await begin())
    except asyncio.CancelledError:
        _fail(call, ToolError("The tool was cancelled", unknown=True))
        raise
    except (Exception, SystemExit) as error:
        _fail(call, error)


def _reply(call: Incoming, reply: Any, may_block: bool = False) -> None:
    if call.method == "fetch":
        call.connection.answer(call, b'"result":' + encode(_response_of(reply)))
        return
    try:
        value = encode(reply)
    except (TypeError, ValueError, RecursionError) as error:
        # The tool has acted, so a mended run must not take this for a call that failed.
        message = f'Tool "{call.params["tool"]}" ran, but its reply cannot be sent: {error}'
        raise ToolError(message, unknown=True) from error
    call.connection.answer(call, b'"result":{"value":%s}' % value, may_block)


def _response_of(response: object) -> dict[str, Any]:
    if not isinstance(response, FetchResponse):
        raise TypeError(f"fetch must return a FetchResponse, not {type(response).__name__}")
    return {
        "status": response.status,
        "statusText": response.status_text,
        "headers": list(response.headers),
        "body": base64.b64encode(response.body).decode(),
    }


def _fail(call: Incoming, error: BaseException) -> None:
    if isinstance(error, NeedsApproval) and call.method == "callTool":
        call.connection.answer(call, b'"result":{"pause":true}')
        return
    failure: dict[str, Any] = {"code": -32000, "message": message_of(error)}
    if isinstance(error, ToolError):
        details = {"data": error.data, "toolCode": error.code, "outcome": "unknown" if error.unknown else "error"}
        failure |= {name: value for name, value in details.items() if value is not None}
    else:
        failure["unexpected"] = True
    try:
        text = encode(failure)
    except Exception as problem:
        failure.pop("data", None)
        failure["message"] += f" (its data cannot be sent: {message_of(problem)})"
        text = encode(failure)
    call.connection.answer(call, b'"error":' + text)
