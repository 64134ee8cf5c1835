"""Code mode for Pydantic AI: `Agent(model, toolsets=[code_toolset(tools)])`."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, cast

from pydantic import ValidationError
from pydantic_ai import RunContext
from pydantic_ai import Tool as AgentTool
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ModelRetry, ToolFailed, UserError
from pydantic_ai.messages import BinaryContent, ModelRequest, ModelResponse, ToolCallPart, ToolReturn, ToolReturnPart
from pydantic_ai.tool_manager import ToolManager
from pydantic_ai.tools import AgentDepsT, ToolDefinition, ToolDenied
from pydantic_ai.toolsets import (
    AbstractToolset,
    CombinedToolset,
    FunctionToolset,
    PreparedToolset,
    ToolsetTool,
    WrapperToolset,
)
from pydantic_core import SchemaValidator, core_schema, to_jsonable_python
from typing_extensions import Unpack

from ._adapter import (
    ASKS_ITSELF,
    WILL_ASK,
    WILL_NOT_ASK,
    Adapter,
    AdapterOptions,
    Answer,
    Invocation,
    Origin,
    Pause,
    digest,
)
from ._calls import current_call
from ._client import Catalog
from ._errors import NeedsApproval, ToolError
from ._request import Operation, run_async
from ._signature import invalid_argument, only_object
from ._tools import Tool
from ._types import ToolOutput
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
    return _CodeToolset(CombinedToolset([functions, *toolsets]), Adapter(options))


@dataclass(kw_only=True)
class _Step(Invocation):
    """What serves the calls of one program."""

    toolset: AbstractToolset[Any]
    one_at_a_time: contextlib.AbstractAsyncContextManager[Any]
    in_flight: int = 0
    questions: dict[int, Any] = field(default_factory=dict)
    """What each tool that asked for approval had to say, by the call's index."""
    content: list[Any] = field(default_factory=list)
    metadata: list[dict[str, Any]] = field(default_factory=list)
    """With `content`, what tools gave in a ToolReturn besides their values."""


_step: ContextVar[_Step] = ContextVar("codemode_step")


@dataclass(kw_only=True)
class _CodeTool(ToolsetTool[AgentDepsT]):
    catalog: Catalog
    is_sequential: bool


@dataclass
class _CodeToolset(WrapperToolset[AgentDepsT]):
    adapter: Adapter
    catalogs: dict[bytes, Catalog] = field(default_factory=dict)
    """By their declarations, since `prepare` functions and filters may change the tools at each step."""
    names: set[str] = field(default_factory=set)
    """Of all the tools that there have been."""

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> dict[str, ToolsetTool[AgentDepsT]]:
        everything = await _prepared(self.wrapped, ctx).get_tools(ctx)
        self.names.update(everything)
        self.wrapped.apply(lambda leaf: self.names.update(leaf.tools if isinstance(leaf, FunctionToolset) else ()))
        # An external tool is executed by the application, so it stays the model's to call.
        offered = {name: tool for name, tool in everything.items() if tool.tool_def.kind == "external"}
        inner = [tool.tool_def for name, tool in everything.items() if name not in offered]
        is_sequential = any(definition.sequential for definition in inner)
        catalog = self._catalog(inner)
        for tool in await run_async(self.adapter.describe(catalog)):
            definition = ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.input_schema,
                strict=False,
                sequential=is_sequential and not tool.read_only,
            )
            offered[tool.name] = _CodeTool(
                toolset=self,
                tool_def=definition,
                max_retries=1,
                args_validator=_ANY_OBJECT,
                catalog=catalog,
                is_sequential=is_sequential,
            )
        await self._pass_on_denials(ctx, catalog)
        return offered

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[AgentDepsT], tool: ToolsetTool[AgentDepsT]
    ) -> Any:
        if not isinstance(tool, _CodeTool):
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        step = self._step_for(ctx, tool.is_sequential)
        pause = _approved_pause(ctx, tool.tool_def)
        if pause is None:
            output = await _run(step, self.adapter.call(tool.catalog, name, tool_args, step))
        else:
            step.content, step.metadata = list(pause.get("content", ())), list(pause.get("returned", ()))
            answers = _approvals(ctx, pause, tool_args)
            output = await _run(step, self.adapter.resume(tool.catalog, cast(Pause, pause), answers, step))
        if output.pending:
            raise ApprovalRequired(self._note_pause(ctx, output, step))
        if output.is_error:  # not ModelRetry, whose small budget would end the agent's run
            raise ToolFailed("\n\n".join([output.text, *(item for item in step.content if isinstance(item, str))]))
        content = [*step.content, *(BinaryContent(i.data, media_type=i.mime_type) for i in output.images)]
        if content or step.metadata:
            return ToolReturn(output.text, content=content or None, metadata=step.metadata or None)
        return output.text

    def _catalog(self, definitions: list[ToolDefinition]) -> Catalog:
        members = [
            (d.name, d.description or "", d.parameters_json_schema, d.return_schema, _is_read_only(d))
            for d in definitions
        ]
        key = encode(members)
        catalog = self.catalogs.pop(key, None) or self.adapter.catalog(
            [Tool(name, functools.partial(_serve, name), *rest) for name, *rest in members],  # type: ignore[arg-type]
            _check,
            self.names,
        )
        self.catalogs[key] = catalog
        for oldest in list(self.catalogs)[:-_CATALOGS_KEPT]:
            self.catalogs.pop(oldest, None)
        return catalog

    def _step_for(self, ctx: RunContext[AgentDepsT], is_sequential: bool) -> _Step:
        found = _last_response(ctx)
        turn = found and digest([found[0], [call.tool_call_id for call in found[1].tool_calls]])
        if ctx.tool_manager and ctx.tool_manager.get_parallel_execution_mode() == "sequential":
            is_sequential = True
        return _Step(
            ctx,
            Origin(ctx.user_id, ctx.conversation_id, turn),
            toolset=_prepared(self.wrapped, ctx),
            one_at_a_time=asyncio.Lock() if is_sequential else contextlib.nullcontext(),
        )

    def _note_pause(self, ctx: RunContext[Any], output: ToolOutput, step: _Step) -> dict[str, Any]:
        """Returns the metadata of the request for approval."""
        pause: dict[str, Any] = dict(self.adapter.pause_of(output))
        if step.content or step.metadata:
            texts = [item for item in step.content if isinstance(item, str)]
            pause |= {"content": texts, "returned": to_jsonable_python(step.metadata, fallback=str)}
        without_args = [{key: value for key, value in asked.items() if key != "args"} for asked in pause["pending"]]
        _remember(ctx, {**pause, "pending": without_args})
        for asked in pause["pending"]:
            if step.questions.get(asked.get("index")):
                asked["metadata"] = step.questions[asked["index"]]
        return pause

    async def _pass_on_denials(self, ctx: RunContext[AgentDepsT], catalog: Catalog) -> None:
        """The framework answers a denied call itself. The run must still end, and the model learn what it had done."""
        request = ctx.messages[-1] if ctx.messages else None
        if not isinstance(request, ModelRequest):
            return
        for part in request.parts:
            if not isinstance(part, ToolReturnPart) or part.outcome != "denied" or part.metadata:
                continue
            pause = cast(Pause | None, _recall(ctx, part.tool_call_id))
            if pause is None:
                continue
            reason, step = str(part.content), self._step_for(ctx, is_sequential=True)
            # Nobody can be asked from here, so the denial also holds for whatever the program goes on to ask.
            while pause["pending"]:
                denials = [Answer(False, reason)] * len(pause["pending"])
                output = await _run(step, self.adapter.resume(catalog, pause, denials, step))
                pause = self.adapter.pause_of(output)
                part.content = f"{reason}\n\n{output.text}"
            part.metadata = {_METADATA_KEY: "ended"}


def _prepared(toolset: AbstractToolset[Any], ctx: RunContext[Any]) -> AbstractToolset[Any]:
    """The agent's capabilities hide and change these tools as they do those that the model calls."""
    return PreparedToolset(toolset, ctx.root_capability.prepare_tools) if ctx.root_capability else toolset


async def _run(step: _Step, operation: Operation[ToolOutput]) -> ToolOutput:
    token = _step.set(step)
    try:
        return await run_async(operation)
    finally:
        _step.reset(token)


async def _manager_for(step: _Step) -> ToolManager[Any]:
    """The framework's own manager checks a call, builds its context and runs the hooks. Each call is like a step."""
    ctx: RunContext[Any] = step.context
    return ToolManager(step.toolset, ctx.root_capability, ctx, await step.toolset.get_tools(ctx))


async def _check(name: str, *args: Any) -> str:
    step = _step.get()
    definition = (await _manager_for(step)).get_tool_def(name)
    if definition and definition.kind == "unapproved":
        return WILL_ASK
    return ASKS_ITSELF if name in step.asking_tools else WILL_NOT_ASK


async def _serve(name: str, *args: Any) -> Any:
    step = _step.get()
    part = ToolCallPart(name, only_object(name, args), tool_call_id=current_call().key)
    async with step.one_at_a_time:
        step.in_flight += 1
        try:
            reply = await _handle(step, part)
        except (ToolError, NeedsApproval):
            raise
        except Exception as error:
            raise step.stop(name, error) from error
        finally:
            step.in_flight -= 1
    if isinstance(reply, ToolDenied):
        raise ToolError(reply.message)
    if not isinstance(reply, ToolReturn):
        return reply
    step.content += [reply.content] if isinstance(reply.content, str) else reply.content or ()
    if reply.metadata is not None:
        step.metadata.append({"tool": name, "metadata": reply.metadata})
    return reply.return_value


async def _handle(step: _Step, part: ToolCallPart) -> Any:
    """Raises a ToolError for what the framework would tell the model."""
    ctx: RunContext[Any] = step.context
    call, name = current_call(), part.tool_name
    was_valid = False

    async def on_validate(is_valid: bool) -> None:
        nonlocal was_valid
        was_valid = is_valid

    try:
        if ctx.usage_limits:
            ctx.usage_limits.check_before_tool_call(
                replace(ctx.usage, tool_calls=ctx.usage.tool_calls + step.in_flight)
            )
        manager = await _manager_for(step)
    except Exception as error:
        raise ToolError(str(step.stop(name, error))) from error
    try:
        metadata = ctx.tool_call_metadata if call.approved else None
        return await manager.handle_call(
            part, approved=call.approved, metadata=metadata, wrap_validation_errors=False, on_validate=on_validate
        )
    except ApprovalRequired as request:
        step.questions[call.index] = request.metadata
        step.asking_tools.add(name)
        raise NeedsApproval from request
    except CallDeferred as error:
        raise ToolError(f'Tool "{name}" deferred its result, for which a program cannot wait', unknown=True) from error
    except ModelRetry as error:
        # It is also how the framework reports a tool's timeout, after which the tool may have acted.
        raise ToolError(error.message, unknown=isinstance(error.__context__, TimeoutError)) from error
    except ToolFailed as error:
        raise ToolError(str(error)) from error
    except ValidationError as error:
        # If the tool raised it, that may have been over the answer to its write.
        raise ToolError(str(invalid_argument(name, error)), unknown=was_valid) from error


def _is_read_only(definition: ToolDefinition) -> bool:
    return bool(definition.annotations and definition.annotations.read_only)


def _last_response(ctx: RunContext[Any]) -> tuple[int, ModelResponse] | None:
    responses = ((i, message) for i, message in enumerate(ctx.messages) if isinstance(message, ModelResponse))
    return max(responses, key=lambda pair: pair[0], default=None)


def _remember(ctx: RunContext[Any], note: dict[str, Any]) -> None:
    """Notes in the message history which calls were shown, so that an approval holds for those and no later ones.

    The message is replaced and not changed, since an earlier history that shares it stands for an earlier pause.
    """
    found = _last_response(ctx)
    if found is None:
        return
    position, response = found
    metadata = response.metadata or {}
    pauses = {**metadata.get(_METADATA_KEY, {}), ctx.tool_call_id: note}
    ctx.messages[position] = replace(response, metadata={**metadata, _METADATA_KEY: pauses})


def _recall(ctx: RunContext[Any], tool_call_id: str | None) -> dict[str, Any] | None:
    found = _last_response(ctx)
    pauses: dict[str | None, dict[str, Any]] = (found[1].metadata or {}).get(_METADATA_KEY, {}) if found else {}
    return pauses.get(tool_call_id)


def _approved_pause(ctx: RunContext[Any], definition: ToolDefinition) -> dict[str, Any] | None:
    if not ctx.tool_call_approved:
        return None
    given = ctx.tool_call_metadata
    pause = given if isinstance(given, dict) and "run_id" in given else _recall(ctx, ctx.tool_call_id)
    if pause is None and definition.kind != "unapproved":  # or it is the program that was approved
        # To run the program from its start would repeat its writes.
        raise UserError(
            "A call of the code tool was approved, but the message history does not say which run had paused. "
            "Keep all_messages() whole, or pass the requests' metadata as DeferredToolResults(metadata=...)."
        )
    return pause


def _approvals(ctx: RunContext[Any], pause: dict[str, Any], arguments: dict[str, Any]) -> list[Answer]:
    """An `override_args` arrives as the arguments of `execute`, and is meant for the call that was shown."""
    found = _last_response(ctx)
    made = (
        [call.args_as_dict() for call in found[1].tool_calls if call.tool_call_id == ctx.tool_call_id] if found else []
    )
    if arguments in made:
        return [Answer(True)] * len(pause["pending"])
    if len(pause["pending"]) > 1 or ("code" in arguments and arguments.keys() <= made[0].keys()):
        raise UserError(
            "override_args can only replace the arguments of the one call that is pending, and not those of several, "
            "or a program that has begun. Nothing was called. Deny the request, and tell the model what to change."
        )
    return [Answer(True, args=arguments)]
