"""The options of executors and of runs, and their form in the protocol."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from difflib import get_close_matches
from ssl import SSLContext
from typing import Any, Literal, TypedDict

from ._types import FetchRequest, FetchResponse, Log

Fetch = Callable[[FetchRequest], FetchResponse | Awaitable[FetchResponse]]

GivenFiles = Mapping[str, bytes | str | os.PathLike[str]]
"""What a program can load with `codemode.load`, by name: bytes, or a path."""


class Limits(TypedDict, total=False):
    """Bounds on a run. One that is left out is the daemon's own."""

    timeout_ms: float
    compute_timeout_ms: float
    grace_ms: float
    drain_ms: float
    memory_bytes: int
    payload_bytes: int
    console_bytes: int
    nesting: int
    calls: int
    calls_in_flight: int
    crypto_keys: int
    random_bytes: int


_LIMIT_FLAGS = {
    "timeout_ms": "timeout",
    "compute_timeout_ms": "compute-timeout",
    "grace_ms": "grace",
    "drain_ms": "drain",
    "memory_bytes": "memory",
    "payload_bytes": "max-payload",
    "console_bytes": "max-console",
    "nesting": "max-nesting",
    "calls": "max-calls",
    "calls_in_flight": "max-calls-in-flight",
    "crypto_keys": "max-crypto-keys",
    "random_bytes": "max-random-bytes",
}


class TraceContext(TypedDict, total=False):
    """As in W3C Trace Context."""

    traceparent: str
    tracestate: str


class Cancellation:
    """Ends the runs that were given it, from any thread. Each raises the fault CANCELLED."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cancelled = False
        self._callbacks: set[Callable[[], None]] = set()

    def cancel(self) -> None:
        """Cancels the runs in progress, and any that is given this later."""
        with self._lock:
            self._cancelled = True
            callbacks = list(self._callbacks)
        for callback in callbacks:
            callback()

    def _subscribe(self, callback: Callable[[], None]) -> None:
        with self._lock:
            self._callbacks.add(callback)
            cancelled = self._cancelled
        if cancelled:
            callback()

    def _unsubscribe(self, callback: Callable[[], None]) -> None:
        with self._lock:
            self._callbacks.discard(callback)


class ExecutorOptions(TypedDict, total=False):
    url: str | None
    """A running daemon, such as ws://127.0.0.1:8780. Without it the executor starts a daemon of its own."""
    token: str | Callable[[], str] | None
    """The bearer token for `url`. A function is asked again for each new connection."""
    ssl: SSLContext | None
    """For a wss: URL, the authorities to trust and a client certificate."""
    command: str | os.PathLike[str] | None
    """The command to start. The default is $CODEMODE_COMMAND, else this package's, else `codemode` on the PATH."""
    args: Sequence[str] | None
    """Further flags for `codemode serve --stdio`."""
    engine: Literal["auto", "quickjs", "v8"] | None
    """The default is $CODEMODE_ENGINE, else auto."""
    store: str | os.PathLike[str] | None
    """A SQLite file or a postgres:// URL, in which runs and sessions outlive the process."""
    timeout: float | None
    """Seconds for each run, tool waits included. The default is the daemon's: 60 unless its operator changed it."""
    limits: Limits | None
    """With `url`, these and `timeout` may only lower the daemon's."""
    modules: Mapping[str, str] | None
    """The source of each specifier that a program may import."""
    fetch: Fetch | None
    """Serves the program's `fetch`. With neither this nor `allow_hosts`, `fetch` rejects."""
    allow_hosts: Sequence[str] | None
    """Has the daemon itself perform `fetch`, to these HOST[:PORT] only."""


class Owner(TypedDict, total=False):
    """For whom a request is made."""

    identity: str | None
    """A person or a tenant, under the connection's own identity. Runs, sessions and shapes never cross identities."""
    conversation: str | None
    """One of that identity's. Repeats are stopped, and the sessions that a model names are kept, within it."""


class RunOptions(Owner, total=False):
    on_log: Callable[[Log], object] | None
    """Gets each log as it is written, on the caller's thread. If it raises, the run is cancelled."""
    cancellation: Cancellation | None
    trace: TraceContext | None
    """The trace that the run continues. A run started from a tool continues that call's."""


class LimitedOptions(RunOptions, total=False):
    timeout: float | None
    """Seconds. It and `limits` may only lower the executor's."""
    limits: Limits | None
    files: GivenFiles | None


class ResumeOptions(LimitedOptions, total=False):
    record_calls: bool
    """Asks for `Result.calls`."""
    plan: bool
    """Rehearses the rest of the run at each pause, for `Result.plan`."""


class ExecuteOptions(ResumeOptions, total=False):
    inputs: Mapping[str, Any] | None
    """Variables of the program, by name."""
    modules: Mapping[str, str] | None
    """Modules for this run, besides the executor's."""
    retain_handles: bool
    """Turns each function in the value into a Handle, and keeps the isolate."""
    run_id: str | None
    """Names the run. Sending the same again goes on with that run, or returns its result again."""
    session: str | None
    """Keeps the program's top-level names for the next run of that session."""
    retry_of: str | None
    """The id of a failed run that this one mends. The writes that completed there are not made again."""
    stop_repeats: bool
    """Stops the run before it calls a tool with which an unfinished run of its conversation has written."""
    repeat_writes: str | None
    """The id of such a run, whose writes this one is meant to make again."""


class ToolkitResumeOptions(LimitedOptions, total=False):
    session: str | None
    """The session of the run. One that the model names is kept apart, under this one."""


class ToolkitCallOptions(ToolkitResumeOptions, total=False):
    inputs: Mapping[str, Any] | None
    """Variables of the program, by name."""
    run_id: str | None
    """Names the run, if the tool starts one."""
    turn: str | None
    """Names the model's message. A session does not wait for a run that another turn has left paused."""


class Policy(TypedDict, total=False):
    """Which tools a program may call, and which need approval. The lists hold patterns, as in docs/mcp.md."""

    allow: Sequence[str]
    deny: Sequence[str]
    read_only: bool
    confirm: Sequence[str]
    confirm_writes: bool
    rules: Sequence[Mapping[str, Any]]
    """Bounds on arguments and totals, as in docs/plans.md."""


class SharedToolkitOptions(TypedDict, total=False):
    policy: Policy
    plan: bool
    """Whether a run that pauses is rehearsed, so that all of it can be decided at once. The default is True."""
    parallel: bool
    """Lets a run's writes go side by side. By default they are served in order."""
    output_tokens: int
    """The most that a tool answers the model."""
    inline_tokens: int
    """The most that declarations add to the description. With more, the model finds tools by search."""


class ToolkitOptions(SharedToolkitOptions, total=False):
    direct: Sequence[str]
    """Patterns of the tools that the model also gets as ordinary ones."""
    sessions: bool
    """Whether the model may name sessions. The default is True."""
    resume_tool: bool
    """Whether the model gets a `resume` tool where a run can pause. The default is True."""


def check_names(options: Mapping[str, object], known: type, what: str = "option") -> None:
    """Raises a TypeError for a key that the TypedDict lacks, since a limit must not be ignored."""
    for name in options:
        if name not in known.__annotations__:
            near = get_close_matches(str(name), known.__annotations__, n=1)
            advice = f". Did you mean {near[0]}?" if near else ""
            raise TypeError(f"There is no {what} {name}{advice}")


def limits_of(options: ExecutorOptions | LimitedOptions) -> dict[str, float]:
    """Returns the limits that the options set, `timeout` among them."""
    given: dict[str, Any] = dict(options.get("limits") or {})
    check_names(given, Limits, "limit")
    for name, value in given.items():
        _check_positive(f"The limit {name}", value, whole=not name.endswith("_ms"))
    timeout = options.get("timeout")
    if timeout is not None:
        _check_positive("timeout", timeout, whole=False)
        given["timeout_ms"] = timeout * 1000
    return given


def _check_positive(name: str, value: object, *, whole: bool) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or (whole and not isinstance(value, int)):
        raise TypeError(f"{name} must be {'an integer' if whole else 'a number'}, not {value!r}")
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value!r}")


def strings_of(options: Mapping[str, Any], name: str) -> list[str]:
    """Returns an option that is a list of strings. One string is refused, or it would be read as its characters."""
    value = options.get(name) or ()
    if isinstance(value, str):
        raise TypeError(f"{name} must be a list of strings, not one string")
    return list(value)


def flags_of(options: ExecutorOptions) -> list[str]:
    """Returns the flags of a daemon that the executor starts. Its limits are ceilings, so they must be flags too."""
    flags = strings_of(options, "args")
    engine = options.get("engine")
    if engine:
        flags.append(f"--engine={engine}")
    for name, value in limits_of(options).items():
        text = f"{value:f}ms" if name.endswith("_ms") else str(value)
        flags.append(f"--{_LIMIT_FLAGS[name]}={text}")
    flags.extend(f"--allow-host={host}" for host in strings_of(options, "allow_hosts"))
    return flags


def camel_case(values: Mapping[str, object]) -> dict[str, object]:
    """Renames keys as the protocol spells them."""
    renamed = {}
    for name, value in values.items():
        first, *rest = name.split("_")
        renamed[first + "".join(word.title() for word in rest)] = value
    return renamed
