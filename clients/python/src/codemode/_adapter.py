"""What the adapters for agent frameworks share."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ._answers import read_model_tools
from ._client import Catalog
from ._executor import AsyncExecutor, Executor
from ._options import (
    Cancellation,
    LimitedOptions,
    SharedToolkitOptions,
    ToolkitCallOptions,
    ToolkitOptions,
    check_names,
)
from ._request import Operation
from ._tools import DEFAULT_PROVIDER, Provider, Tool
from ._types import Decision, Image, ModelTool, PendingCall, ToolOutput
from ._values import encode

EXECUTE = "execute"


class AdapterOptions(SharedToolkitOptions, total=False):
    executor: Executor | AsyncExecutor
    """The default is one with no options. To resume in another process, give one that has a `store`."""
    provider: str
    """The name under which the program finds the tools. The default is `tools`."""
    session: Callable[[Any], str]
    """Returns the name of a conversation's session, given the framework's context. Without it there are none."""
    identity: Callable[[Any], str]
    """Returns the person or tenant for whom the model acts, given that context. Nothing crosses identities."""
    conversation: Callable[[Any], str]
    """Returns the conversation's id, given that context. The default is `session`, or else the framework's own."""


class Adapter:
    """An adapter's options, and its way to the daemon's toolkit."""

    def __init__(self, options: AdapterOptions, conversation_of: Callable[[Any], str | None]) -> None:
        check_names(options, AdapterOptions)
        rest = options.copy()
        self._client = (rest.pop("executor", None) or Executor())._client
        self._session = rest.pop("session", None)
        self._identity = rest.pop("identity", None)
        conversation = rest.pop("conversation", None)
        self._conversation = conversation or self._session or conversation_of
        self.provider = rest.pop("provider", DEFAULT_PROVIDER)
        shared: SharedToolkitOptions = rest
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
        options = ToolkitCallOptions(
            identity=self._identity_of(context),
            conversation=self._conversation(context),
            run_id=run_id,
            cancellation=cancellation,
        )
        if self._session:
            options["session"] = self._session(context)
        return self._client.call_toolkit(catalog, name, arguments, options)

    def resume(
        self,
        catalog: Catalog,
        run_id: str,
        decisions: Iterable[Decision],
        context: object,
        cancellation: Cancellation | None = None,
    ) -> Operation[ToolOutput]:
        options = LimitedOptions(
            identity=self._identity_of(context), conversation=self._conversation(context), cancellation=cancellation
        )
        return self._client.resume_toolkit(catalog, run_id, decisions, options)

    def _identity_of(self, context: object) -> str | None:
        identity = self._identity(context) if self._identity else None
        if self._identity and not identity:
            # Its runs would be shared with everybody else for whom that happens.
            raise ValueError(f"The function for identity returned {identity!r}, and not a name")
        return identity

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


def digest(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()[:32]
