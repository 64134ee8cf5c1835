"""The sync and asyncio forms of the client."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from typing_extensions import Self, Unpack

from ._answers import read_model_tools
from ._client import Catalog, Client
from ._options import (
    ExecuteOptions,
    ExecutorOptions,
    ResumeOptions,
    RunOptions,
    ToolkitCallOptions,
    ToolkitOptions,
    ToolkitResumeOptions,
)
from ._request import run_async, run_sync
from ._tools import Tools
from ._types import Decision, File, Handle, PlanDecision, Result, ToolOutput


class Executor:
    """Runs programs in a codemode daemon, while their tools run here.

    It connects, or starts its daemon, at the first run, and again whenever that is gone. Any number of threads may
    share it. A program's failure is in its Result. The executor's own trouble is raised as a Fault.
    """

    def __init__(self, **options: Unpack[ExecutorOptions]) -> None:
        self._client = Client(options)

    def execute(self, code: str, tools: Tools = (), **options: Unpack[ExecuteOptions]) -> Result:
        """Runs a program, which may call the tools."""
        return run_sync(self._client.execute(code, tools, options))

    def resume(
        self,
        run_id: str,
        tools: Tools = (),
        decisions: Iterable[Decision | PlanDecision] = (),
        **options: Unpack[ResumeOptions],
    ) -> Result:
        """Goes on with a paused run. For a finished one it returns the result again, and calls nothing."""
        return run_sync(self._client.resume(run_id, tools, decisions, options))

    def invoke(
        self, handle: Handle, args: Sequence[Any] = (), tools: Tools | None = None, **options: Unpack[RunOptions]
    ) -> Result:
        """Calls a function that a run with `retain_handles` returned. Only another executor's handle needs `tools`."""
        return run_sync(self._client.invoke(handle, args, tools, options))

    def release(self, execution: str, *, identity: str | None = None) -> bool:
        """Ends a retained execution. Returns False if it had ended already."""
        return run_sync(self._client.release(execution, identity))

    def cancel(self, run_id: str, *, identity: str | None = None) -> Result:
        """Ends a paused or interrupted run for good. The result has its `calls` so far."""
        return run_sync(self._client.cancel(run_id, identity))

    def read_file(self, file: File, *, identity: str | None = None) -> bytes:
        """Returns a file that a run has saved, wherever the daemon is."""
        return run_sync(self._client.read_file(file, identity))

    def close_session(self, session: str, *, identity: str | None = None) -> None:
        """Ends a session, and forgets what it holds."""
        run_sync(self._client.close_session(session, identity))

    def toolkit(self, tools: Tools = (), **options: Unpack[ToolkitOptions]) -> Toolkit:
        """Turns tools into the few that a model needs to use them through code."""
        catalog = Catalog(tools, options)
        return Toolkit(self._client, catalog, run_sync(self._client.prepare(catalog)))

    def info(self) -> dict[str, Any]:
        """Returns what the daemon answers to `initialize`: its version, engine, limits and features."""
        return run_sync(self._client.info())

    def close(self) -> None:
        """Ends the runs in progress with the fault CLOSED, as it will any later one, and stops a daemon of its own."""
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncExecutor:
    """An Executor for asyncio. Cancelling a task cancels its run. It is tied to no event loop."""

    def __init__(self, **options: Unpack[ExecutorOptions]) -> None:
        self._client = Client(options)

    async def execute(self, code: str, tools: Tools = (), **options: Unpack[ExecuteOptions]) -> Result:
        """Runs a program, which may call the tools. Async tools run on the caller's loop, and others on threads."""
        return await run_async(self._client.execute(code, tools, options))

    async def resume(
        self,
        run_id: str,
        tools: Tools = (),
        decisions: Iterable[Decision | PlanDecision] = (),
        **options: Unpack[ResumeOptions],
    ) -> Result:
        """Goes on with a paused run. For a finished one it returns the result again, and calls nothing."""
        return await run_async(self._client.resume(run_id, tools, decisions, options))

    async def invoke(
        self, handle: Handle, args: Sequence[Any] = (), tools: Tools | None = None, **options: Unpack[RunOptions]
    ) -> Result:
        """Calls a function that a run with `retain_handles` returned. Only another executor's handle needs `tools`."""
        return await run_async(self._client.invoke(handle, args, tools, options))

    async def release(self, execution: str, *, identity: str | None = None) -> bool:
        """Ends a retained execution. Returns False if it had ended already."""
        return await run_async(self._client.release(execution, identity))

    async def cancel(self, run_id: str, *, identity: str | None = None) -> Result:
        """Ends a paused or interrupted run for good. The result has its `calls` so far."""
        return await run_async(self._client.cancel(run_id, identity))

    async def read_file(self, file: File, *, identity: str | None = None) -> bytes:
        """Returns a file that a run has saved, wherever the daemon is."""
        return await run_async(self._client.read_file(file, identity))

    async def close_session(self, session: str, *, identity: str | None = None) -> None:
        """Ends a session, and forgets what it holds."""
        await run_async(self._client.close_session(session, identity))

    async def toolkit(self, tools: Tools = (), **options: Unpack[ToolkitOptions]) -> AsyncToolkit:
        """Turns tools into the few that a model needs to use them through code."""
        catalog = Catalog(tools, options)
        return AsyncToolkit(self._client, catalog, await run_async(self._client.prepare(catalog)))

    async def info(self) -> dict[str, Any]:
        """Returns what the daemon answers to `initialize`: its version, engine, limits and features."""
        return await run_async(self._client.info())

    async def close(self) -> None:
        """Ends the runs in progress with the fault CLOSED, as it will any later one, and stops a daemon of its own."""
        await asyncio.to_thread(self._client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class _PreparedToolkit:
    def __init__(self, client: Client, catalog: Catalog, prepared: dict[str, Any]) -> None:
        self._client = client
        self._catalog = catalog
        self._read(prepared)

    def _read(self, prepared: dict[str, Any]) -> None:
        self.tools = read_model_tools(prepared)
        """The tools to offer to the model."""
        self.instructions: str = prepared.get("instructions", "")
        """Text for the model's system prompt."""


class Toolkit(_PreparedToolkit):
    """The tools through which a model writes and runs code."""

    def call(self, name: str, arguments: Mapping[str, Any], **options: Unpack[ToolkitCallOptions]) -> ToolOutput:
        """Serves the model's call of one of `tools`."""
        return run_sync(self._client.call_toolkit(self._catalog, name, arguments, options))

    def resume(
        self, run_id: str, decisions: Iterable[Decision | PlanDecision] = (), **options: Unpack[ToolkitResumeOptions]
    ) -> ToolOutput:
        """Goes on with a paused run, and returns what the model's call would have."""
        return run_sync(self._client.resume_toolkit(self._catalog, run_id, decisions, options))

    def refresh(self, *, identity: str | None = None) -> None:
        """Brings `tools` up to date with the shapes of the replies that have been seen since."""
        self._read(run_sync(self._client.describe_toolkit(self._catalog, identity)))


class AsyncToolkit(_PreparedToolkit):
    """A Toolkit for asyncio."""

    async def call(self, name: str, arguments: Mapping[str, Any], **options: Unpack[ToolkitCallOptions]) -> ToolOutput:
        """Serves the model's call of one of `tools`."""
        return await run_async(self._client.call_toolkit(self._catalog, name, arguments, options))

    async def resume(
        self, run_id: str, decisions: Iterable[Decision | PlanDecision] = (), **options: Unpack[ToolkitResumeOptions]
    ) -> ToolOutput:
        """Goes on with a paused run, and returns what the model's call would have."""
        return await run_async(self._client.resume_toolkit(self._catalog, run_id, decisions, options))

    async def refresh(self, *, identity: str | None = None) -> None:
        """Brings `tools` up to date with the shapes of the replies that have been seen since."""
        self._read(await run_async(self._client.describe_toolkit(self._catalog, identity)))
