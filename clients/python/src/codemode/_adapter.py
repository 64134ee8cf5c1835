"""What the adapters for agent frameworks share."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ._answers import read_model_tools
from ._client import Catalog
from ._executor import AsyncExecutor, Executor
from ._options import Cancellation, SharedToolkitOptions, ToolkitCallOptions, ToolkitOptions, check_names
from ._request import Operation
from ._tools import DEFAULT_PROVIDER, Provider, Tool
from ._types import Decision, Image, ModelTool, PendingCall, ToolOutput

EXECUTE = "execute"


class AdapterOptions(SharedToolkitOptions, total=False):
    executor: Executor | AsyncExecutor
    """The default is one with no options. To resume in another process, give one that has a `store`."""
    provider: str
    """The name under which the program finds the tools. The default is `tools`."""
    session: Callable[[Any], str]
    """Returns the name of a conversation's session, given the framework's context. Without it there are none."""


class Adapter:
    """An adapter's options, and its way to the daemon's toolkit."""

    def __init__(self, options: AdapterOptions) -> None:
        check_names(options, AdapterOptions)
        rest = options.copy()
        self._client = (rest.pop("executor", None) or Executor())._client
        self._session = rest.pop("session", None)
        self.provider = rest.pop("provider", DEFAULT_PROVIDER)
        shared: SharedToolkitOptions = rest
        # Conversations share an identity, so their models must not be able to name one session.
        self._toolkit_options: ToolkitOptions = {**shared, "resume_tool": False, "sessions": self._session is not None}

    def catalog(self, tools: Sequence[Tool]) -> Catalog:
        return Catalog([Provider(self.provider, tools)], self._toolkit_options)

    def describe(self, catalog: Catalog) -> Operation[list[ModelTool]]:
        return read_model_tools((yield from self._client.prepare(catalog)))

    def call(
        self,
        catalog: Catalog,
        name: str,
        arguments: Mapping[str, Any],
        context: object,
        run_id: str | None = None,
        cancellation: Cancellation | None = None,
    ) -> Operation[ToolOutput]:
        options = ToolkitCallOptions(run_id=run_id, cancellation=cancellation)
        if self._session:
            options["session"] = self._session(context)
        return self._client.call_toolkit(catalog, name, arguments, options)

    def resume(
        self, catalog: Catalog, run_id: str, decisions: Iterable[Decision], cancellation: Cancellation | None = None
    ) -> Operation[ToolOutput]:
        return self._client.resume_toolkit(catalog, run_id, decisions, {"cancellation": cancellation})

    def name_of(self, call: PendingCall) -> str:
        """Returns the framework's own name for a tool. One that the daemon serves has its provider's too."""
        return call.tool if call.provider == self.provider else f"{call.provider}.{call.tool}"


def arguments_of(call: PendingCall) -> dict[str, Any]:
    """Returns all that a pending call would pass, as the one object that frameworks show."""
    if len(call.args) == 1 and isinstance(call.args[0], dict):
        return call.args[0]
    return {"args": call.args} if call.args else {}


def base64_of(image: Image) -> str:
    return base64.b64encode(image.data).decode()
