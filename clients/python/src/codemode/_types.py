"""What runs return, and what a caller sends besides tools."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ._errors import Fault, ProgramError


@dataclass(frozen=True)
class Log:
    """The output of one console call."""

    level: Literal["log", "info", "debug", "warn", "error"]
    text: str


@dataclass(frozen=True)
class Failure:
    """Why a program has no value. docs/protocol.md lists the kinds, such as syntax, throw, timeout and paused."""

    kind: str
    name: str
    message: str
    line: int | None = None
    column: int | None = None
    stack: str | None = None
    earlier_run: str | None = None
    """For the kind `repeat`, the run whose writes this one would have made again."""

    def __str__(self) -> str:
        place = f" (line {self.line})" if self.line else ""
        return f"{self.name or self.kind}: {self.message}{place}"


@dataclass(frozen=True)
class Stats:
    """What a run took."""

    engine: str
    duration_ms: float
    tool_calls: int


@dataclass(frozen=True)
class CallRecord:
    """One tool call of a run. `args` and `reply` are previews, as JSON that may be cut short."""

    index: int
    provider: str
    tool: str
    line: int
    start_ms: float
    duration_ms: float
    outcome: Literal["ok", "error", "denied", "reused", "unknown"]
    args: str
    reply: str


@dataclass(frozen=True)
class Decision:
    """Approves or denies the pending call with that index. The program's error for a denial has the reason."""

    index: int
    approve: bool
    reason: str | None = None
    for_run: bool = False
    """Also allows that tool for the rest of the run."""
    args: Sequence[Any] | None = None
    """The arguments to send in place of those that were shown."""


@dataclass(frozen=True)
class PendingCall:
    """A call that has not been sent, because it awaits a decision."""

    index: int
    provider: str
    tool: str
    args: list[Any]
    rule: str | None = None
    """The rule that has the call confirmed, if one does."""

    def approve(self) -> Decision:
        """Returns the decision that approves this call, with exactly these arguments."""
        return Decision(self.index, True)

    def deny(self, reason: str | None = None) -> Decision:
        """Returns the decision that denies this call."""
        return Decision(self.index, False, reason)


@dataclass(frozen=True)
class PlanDecision:
    """Approves or denies a whole plan. Pass it among the decisions."""

    id: str
    approve: bool
    except_steps: Sequence[int] = ()
    reason: str | None = None


@dataclass(frozen=True)
class Step:
    """One call of a plan.

    Attributes:
        index: That of the pending call, or None if the program has yet to make it.
        needs: Each place that will hold an identifier from an earlier step's reply: `at`, `step` and `from`.
        shown: The arguments for a person, with words at those places if a toolkit gave the plan.
    """

    step: int
    provider: str
    tool: str
    args: list[Any]
    shown: list[Any]
    index: int | None = None
    needs: list[dict[str, Any]] = field(default_factory=list)
    rule: str | None = None


@dataclass(frozen=True)
class Plan:
    """The pending calls, and every later one that would need approval.

    Attributes:
        complete: The rehearsal reached the program's end. If not, `stopped` says why.
        assumes: The parts of replies on which the program may have branched.
        question: The plan, worded for a person, if a toolkit gave it.
    """

    id: str
    complete: bool
    steps: list[Step]
    stopped: str = ""
    assumes: list[str] = field(default_factory=list)
    question: str = ""

    def approve(self, except_steps: Sequence[int] = ()) -> PlanDecision:
        """Returns the decision that approves each step once, and denies those that are named."""
        return PlanDecision(self.id, True, except_steps)

    def deny(self, reason: str | None = None) -> PlanDecision:
        """Returns the decision that denies every step."""
        return PlanDecision(self.id, False, reason=reason)


@dataclass(frozen=True)
class Handle:
    """A function that a retained execution holds. Any connection of the same identity can use a copy."""

    execution: str
    id: int


@dataclass(frozen=True)
class File:
    """One that a program has saved. It has a `path` unless the daemon is at a URL. `read_file` reads either."""

    name: str
    bytes: int
    path: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class Result:
    """How a run ended.

    Attributes:
        value: The program's value. It is None for null and undefined, and if there is an error.
        error: Set if the program failed or paused.
        run_id: Set if the run is kept, for `resume` and `retry_of`.
        pending: The calls on which the run has paused.
        calls: The run's calls, if `record_calls` asked for them.
        fetches: The same for its fetches, each with its method as `tool`.
        execution: The retained execution, for as long as it lives.
    """

    value: Any
    error: Failure | None
    logs: list[Log]
    stats: Stats
    run_id: str | None = None
    pending: list[PendingCall] = field(default_factory=list)
    calls: list[CallRecord] = field(default_factory=list)
    execution: str | None = None
    fetches: list[CallRecord] = field(default_factory=list)
    plan: Plan | None = None
    files: list[File] = field(default_factory=list)

    @property
    def paused(self) -> bool:
        """Whether the run awaits decisions on `pending`."""
        return self.error is not None and self.error.kind == "paused"

    def unwrap(self) -> Any:
        """Returns the value, or raises ProgramError."""
        if self.error:
            raise ProgramError(self.error)
        return self.value


@dataclass(frozen=True)
class FetchRequest:
    """A request of the program's `fetch`."""

    method: str
    url: str
    headers: list[tuple[str, str]]
    body: bytes | None


@dataclass(frozen=True)
class FetchResponse:
    """The answer to a FetchRequest. Return a redirect as it is: the daemon follows it with another request."""

    status: int = 200
    body: bytes = b""
    headers: Sequence[tuple[str, str]] = ()
    status_text: str = ""


@dataclass(frozen=True)
class ModelTool:
    """One of a toolkit's tools, to offer to a model."""

    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool


@dataclass(frozen=True)
class Image:
    """An image for the model."""

    mime_type: str
    data: bytes


@dataclass(frozen=True)
class ToolOutput:
    """What a toolkit's tool answers the model. If `pending` is not empty, the run has paused.

    Attributes:
        question: The pending calls, worded for a person.
        fault: The executor's trouble, if that is what `text` tells the model of.
    """

    text: str
    is_error: bool
    images: list[Image] = field(default_factory=list)
    run_id: str | None = None
    pending: list[PendingCall] = field(default_factory=list)
    question: str = ""
    fault: Fault | None = None
    plan: Plan | None = None
    files: list[File] = field(default_factory=list)
