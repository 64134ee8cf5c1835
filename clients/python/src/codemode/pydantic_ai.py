"""Code mode for Pydantic AI: `Agent(model, toolsets=[code_toolset(tools)])`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError
from pydantic_ai import RunContext
from pydantic_ai import Tool as AgentTool
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ModelRetry, ToolFailed, UserError
from pydantic_ai.messages import BinaryContent, ModelRequest, ModelResponse, ToolCallPart, ToolReturn, ToolReturnPart
from pydantic_ai.tool_manager import ToolManager
from pydantic_ai.tools import AgentDepsT, ToolDefinition, ToolDenied
from pydantic_ai.toolsets import AbstractToolset, CombinedToolset, FunctionToolset, ToolsetTool, WrapperToolset
from pydantic_core import SchemaValidator, core_schema
from typing_extensions import Unpack

from ._adapter import Adapter, AdapterOptions, arguments_of
from ._calls import current_call
from ._client import Catalog
from ._errors import NeedsApproval, ToolError
from ._request import run_async
from ._signature import invalid_argument, only_object
from ._tools import Tool
from ._types import Decision, ToolOutput
from ._values import encode

__all__ = ["code_toolset"]

_METADATA_KEY = "codemode"
_CATALOGS_KEPT = 32

# The daemon checks the model's arguments, and words its errors for the model.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())


def code_toolset(
    tools: AbstractToolset[AgentDepsT]
    | Sequence[AbstractToolset[AgentDepsT] | AgentTool[AgentDepsT] | Callable[..., Any]],
    **options: Unpack[AdapterOptions],
) -> AbstractToolset[AgentDepsT]:
    """Turns functions, tools and toolsets into one toolset through which the model calls them from code.

    A call that needs approval ends the agent's run with DeferredToolRequests, whose metadata lists the pending calls.
    """
    items = [tools] if isinstance(tools, AbstractToolset) else list(tools)
    toolsets = [item for item in items if isinstance(item, AbstractToolset)]
    functions = FunctionToolset([item for item in items if not isinstance(item, AbstractToolset)])
    return _CodeToolset(CombinedToolset([functions, *toolsets]), Adapter(options, lambda ctx: ctx.conversation_id))


@dataclass
class _Step:
    """What serves the calls of one program."""

    manager: ToolManager[Any]
    metadata: dict[int, Any] = field(default_factory=dict)
    """What each tool that asked for approval had to say, by the call's index."""


_step: ContextVar[_Step] = ContextVar("codemode_step")


@dataclass(kw_only=True)
class _CodeTool(ToolsetTool[AgentDepsT]):
    catalog: Catalog
    inner: dict[str, ToolsetTool[AgentDepsT]]


@dataclass
class _CodeToolset(WrapperToolset[AgentDepsT]):
    adapter: Adapter
    catalogs: dict[bytes, Catalog] = field(default_factory=dict)
    """By their declarations, since `prepare` functions and filters may change the tools at each step."""

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> dict[str, ToolsetTool[AgentDepsT]]:
        everything = await self.wrapped.get_tools(ctx)
        # An external tool is executed by the application, so it stays the model's to call.
        offered = {name: tool for name, tool in everything.items() if tool.tool_def.kind == "external"}
        inner = {name: tool for name, tool in everything.items() if name not in offered}
        catalog = self._catalog([tool.tool_def for tool in inner.values()])
        for tool in await run_async(self.adapter.describe(catalog)):
            definition = ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.input_schema, strict=False
            )
            offered[tool.name] = _CodeTool(
                toolset=self,
                tool_def=definition,
                max_retries=1,
                args_validator=_ANY_OBJECT,
                catalog=catalog,
                inner=inner,
            )
        await self._pass_on_denials(ctx, catalog, inner)
        return offered

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[AgentDepsT], tool: ToolsetTool[AgentDepsT]
    ) -> Any:
        if not isinstance(tool, _CodeTool):
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        step = self._step_for(ctx, tool.inner)
        token = _step.set(step)
        try:
            if ctx.tool_call_approved:
                pause = _approved_pause(ctx)
                decisions = [Decision(call["index"], True) for call in pause["pending"]]
                output = await run_async(self.adapter.resume(tool.catalog, pause["run_id"], decisions, ctx))
            else:
                output = await run_async(self.adapter.call(tool.catalog, name, tool_args, ctx))
        finally:
            _step.reset(token)
        if output.pending:
            pause = self._describe_pause(output, step)
            _remember(ctx, pause)
            raise ApprovalRequired(pause)
        if output.is_error:
            raise ToolFailed(output.text)  # not ModelRetry, whose small budget would end the agent's run
        if output.images:
            return ToolReturn(
                output.text, content=[BinaryContent(i.data, media_type=i.mime_type) for i in output.images]
            )
        return output.text

    def _catalog(self, definitions: list[ToolDefinition]) -> Catalog:
        members = [
            (d.name, d.description or "", d.parameters_json_schema, d.return_schema, _is_read_only(d))
            for d in definitions
        ]
        key = encode(members)
        catalog = self.catalogs.pop(key, None) or self.adapter.catalog(
            [Tool(name, functools.partial(_serve, name), *rest) for name, *rest in members]  # type: ignore[arg-type]
        )
        self.catalogs[key] = catalog
        for oldest in list(self.catalogs)[:-_CATALOGS_KEPT]:
            self.catalogs.pop(oldest, None)
        return catalog

    def _step_for(self, ctx: RunContext[AgentDepsT], inner: dict[str, ToolsetTool[AgentDepsT]]) -> _Step:
        """The framework's own manager checks each call's arguments, builds its context and runs the agent's hooks."""
        return _Step(ToolManager(self.wrapped, root_capability=ctx.root_capability, ctx=ctx, tools=inner))

    def _describe_pause(self, output: ToolOutput, step: _Step) -> dict[str, Any]:
        pending = []
        for call in output.pending:
            pending.append({"index": call.index, "tool": self.adapter.name_of(call), "args": arguments_of(call)})
            if step.metadata.get(call.index):
                pending[-1]["metadata"] = step.metadata[call.index]
        return {"run_id": output.run_id, "pending": pending}

    async def _pass_on_denials(
        self, ctx: RunContext[AgentDepsT], catalog: Catalog, inner: dict[str, ToolsetTool[AgentDepsT]]
    ) -> None:
        """The framework answers a denied call itself. The run must still end, and the model learn what it had done."""
        request = ctx.messages[-1] if ctx.messages else None
        if not isinstance(request, ModelRequest):
            return
        for part in request.parts:
            if not isinstance(part, ToolReturnPart) or part.outcome != "denied" or part.metadata:
                continue
            pause = _recall(ctx, part.tool_call_id)
            if pause is None:
                continue
            reason = str(part.content)
            indexes = [call["index"] for call in pause["pending"]]
            token = _step.set(self._step_for(ctx, inner))
            try:
                # Nobody can be asked from here, so the denial also holds for whatever the program goes on to ask.
                while indexes:
                    decisions = [Decision(index, False, reason) for index in indexes]
                    output = await run_async(self.adapter.resume(catalog, pause["run_id"], decisions, ctx))
                    indexes = [call.index for call in output.pending]
                    part.content = f"{reason}\n\n{output.text}"
            finally:
                _step.reset(token)
            part.metadata = {_METADATA_KEY: "ended"}


async def _serve(name: str, *args: Any) -> Any:
    step = _step.get()
    call = current_call()
    part = ToolCallPart(name, only_object(name, args), tool_call_id=call.key)
    was_valid = False

    async def on_validate(is_valid: bool) -> None:
        nonlocal was_valid
        was_valid = is_valid

    try:
        reply = await step.manager.handle_call(
            part, approved=call.approved, wrap_validation_errors=False, on_validate=on_validate
        )
    except ApprovalRequired as request:
        step.metadata[call.index] = request.metadata
        raise NeedsApproval from request
    except CallDeferred as error:
        raise ToolError(f'Tool "{name}" deferred its result, for which a program cannot wait', unknown=True) from error
    except ModelRetry as error:
        # It is also how the framework reports a tool's timeout, after which the tool may have acted.
        raise ToolError(error.message, unknown=isinstance(error.__context__, TimeoutError)) from error
    except ToolFailed as error:
        raise ToolError(str(error)) from error
    except ValidationError as error:
        if was_valid:  # the tool raised it, perhaps over the answer to its write
            raise
        raise invalid_argument(name, error) from error
    if isinstance(reply, ToolDenied):
        raise ToolError(reply.message)
    return reply.return_value if isinstance(reply, ToolReturn) else reply


def _is_read_only(definition: ToolDefinition) -> bool:
    return bool(definition.annotations and definition.annotations.read_only)


def _last_response(ctx: RunContext[Any]) -> tuple[int, ModelResponse] | None:
    responses = ((i, message) for i, message in enumerate(ctx.messages) if isinstance(message, ModelResponse))
    return max(responses, key=lambda pair: pair[0], default=None)


def _remember(ctx: RunContext[Any], pause: dict[str, Any]) -> None:
    """Notes in the message history which calls were shown, so that an approval holds for those and no later ones.

    The message is replaced and not changed, since an earlier history that shares it stands for an earlier pause.
    """
    found = _last_response(ctx)
    if found is None:
        return
    position, response = found
    metadata = response.metadata or {}
    note = {"run_id": pause["run_id"], "pending": [{"index": call["index"]} for call in pause["pending"]]}
    pauses = {**metadata.get(_METADATA_KEY, {}), ctx.tool_call_id: note}
    ctx.messages[position] = replace(response, metadata={**metadata, _METADATA_KEY: pauses})


def _recall(ctx: RunContext[Any], tool_call_id: str | None) -> dict[str, Any] | None:
    found = _last_response(ctx)
    pauses: dict[str | None, dict[str, Any]] = (found[1].metadata or {}).get(_METADATA_KEY, {}) if found else {}
    return pauses.get(tool_call_id)


def _approved_pause(ctx: RunContext[Any]) -> dict[str, Any]:
    given = ctx.tool_call_metadata
    pause = given if isinstance(given, dict) and "run_id" in given else _recall(ctx, ctx.tool_call_id)
    if pause is None:
        # To run the program from its start would repeat its writes.
        raise UserError(
            "A call of the code tool was approved, but the message history does not say which run had paused. "
            "Keep all_messages() whole, or pass the requests' metadata as DeferredToolResults(metadata=...)."
        )
    return pause
