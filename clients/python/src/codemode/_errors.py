"""The exceptions that the client raises, and those that a tool may raise."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._types import Failure, Log


class Fault(Exception):
    """The executor's own trouble, as opposed to the program's.

    Attributes:
        code: Such as WORKER_CRASHED, UNAVAILABLE, INVALID_REQUEST, UNKNOWN_RUN or CANCELLED. The list may grow.
        retryable: Whether the same request might succeed later.
        calls_dispatched: The tool calls and fetches that the run had made. Unless it is zero, a retry could repeat
            an effect.
        logs: What the program had written.
        run_id: Set if the run is kept, and can be resumed or mended.
    """

    def __init__(self, code: str, message: str, retryable: bool = False, calls_dispatched: int = 0) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.retryable = retryable
        self.calls_dispatched = calls_dispatched
        self.logs: list[Log] = []
        self.run_id: str | None = None

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class ProgramError(Exception):
    """What `Result.unwrap` raises for a program that failed or paused."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure


class ToolError(Exception):
    """A tool's deliberate error, which says that it did not act. After any other, the outcome of a write is unknown.

    Attributes:
        data: The program's `error.data`.
        code: The program's `error.code`.
        unknown: The tool may have acted all the same, as when a connection is lost after a request was sent. The
            program's `error.outcome` is then "unknown", and a mended run does not send the call again.
    """

    def __init__(self, message: str, *, data: Any = None, code: int | None = None, unknown: bool = False) -> None:
        super().__init__(message)
        self.data = data
        self.code = code
        self.unknown = unknown


class NeedsApproval(Exception):
    """A tool that has not acted raises it to pause the run. The approved call comes again, with `approved` set."""


def unavailable(message: str) -> Fault:
    return Fault("UNAVAILABLE", message, retryable=True)


def message_of(error: BaseException) -> str:
    """Returns the text that a program gets for an exception."""
    try:
        text = str(error)
    except Exception:
        text = ""
    # The text of a KeyError is only the key.
    if text and isinstance(error, KeyError):
        return f"KeyError: {text}"
    return text or type(error).__name__
