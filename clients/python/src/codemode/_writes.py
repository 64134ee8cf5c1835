"""Lets an application say that it has rolled back what programs wrote."""

from __future__ import annotations

from contextvars import ContextVar

from ._client import Client
from ._request import Operation, run_async, run_sync


class Writes:
    """Notes the runs that adapters begin or resume inside its `with`.

    A finished run is answered from its journal when its call or its approval is sent again. So if you roll back the
    transaction that its tools wrote in, call `undone`, and they are called again.
    """

    def __init__(self) -> None:
        self._attempts: list[tuple[Client, str | None, str, int | None]] = []

    def __enter__(self) -> Writes:
        self._token = _open.set((*_open.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _open.reset(self._token)

    def undone(self) -> None:
        """Says that none of the writes made so far still stands."""
        run_sync(self._undo())

    async def undone_async(self) -> None:
        """The same, for an event loop."""
        await run_async(self._undo())

    def _undo(self) -> Operation[None]:
        while self._attempts:
            client, identity, run_id, index = self._attempts[-1]
            yield from client.undone(run_id, index, identity)
            self._attempts.pop()


_open: ContextVar[tuple[Writes, ...]] = ContextVar("codemode_writes", default=())


def note_writes(client: Client, identity: str | None, run_id: str | None, index: int | None) -> None:
    """`index` is that of a call on which the run had paused, or None for a new run."""
    for writes in _open.get() if run_id else ():
        writes._attempts.append((client, identity, run_id or "", index))
