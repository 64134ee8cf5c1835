"""Takes a program's call through the steps that the OpenAI Agents SDK takes when a model calls a tool.

The SDK has no public way to run one call, so all its private names that the adapter uses are here.
"""

from __future__ import annotations

import base64
import copy
import functools
import inspect
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType
from typing import Any, TypeGuard

from agents import (
    FunctionTool,
    RunConfig,
    RunContextWrapper,
    ToolInputGuardrailData,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailData,
    ToolOutputGuardrailTripwireTriggered,
)
from agents.exceptions import ModelBehaviorError, ToolTimeoutError, UserError
from agents.lifecycle import RunHooksBase
from agents.tool import (
    default_tool_timeout_error_message,
    invoke_function_tool,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval

from ._adapter import WILL_ASK, WILL_NOT_ASK, Invocation
from ._calls import current_call
from ._errors import NeedsApproval, ToolError
from ._shown import shown
from ._signature import only_object, output_schema_of
from ._tools import Tool
from ._types import ToolOutput
from ._values import encode

# The codes with which an MCP server refuses a request.
_REFUSALS = (-32600, -32601, -32602)


@dataclass(kw_only=True)
class Call(Invocation):
    """One invocation of `execute`."""

    run_config: RunConfig | None
    hooks: RunHooksBase[Any, Any]
    arguments: dict[str, Any] | None = None
    output: ToolOutput | None = None


current: ContextVar[Call] = ContextVar("codemode_call")


@dataclass
class _Attempt:
    has_begun: bool = False
    is_refused: bool = False
    """Its MCP server has answered with isError, which the SDK passes on like any other text."""


_attempt: ContextVar[_Attempt] = ContextVar("codemode_attempt")


def is_function(tool: object) -> TypeGuard[FunctionTool]:
    # An agent could interrupt after it has acted, which a paused call must not have.
    return isinstance(tool, FunctionTool) and not tool._is_agent_tool


def run_hooks() -> RunHooksBase[Any, Any]:
    """Returns the hooks of the run that is calling a tool, which only the stack shows."""
    frame: FrameType | None = sys._getframe()
    while frame:
        hooks = getattr(frame.f_locals.get("self"), "hooks", None)
        if isinstance(hooks, RunHooksBase):
            return hooks
        frame = frame.f_back
    raise UserError("The run's hooks cannot be found, so no tool was called. Call the code tools through Runner")


def declare(tool: FunctionTool) -> Tool:
    # The SDK returns a failure or a timeout as text, which a program would take for the tool's value.
    raising = copy.copy(tool)
    raising.timeout_behavior = "raise_exception"
    set_function_tool_failure_error_function(raising, functools.partial(_raise_failure, tool))
    _watch_server(tool._mcp_server_ref and tool._mcp_server_ref())
    function = getattr(tool, "__wrapped__", None)
    annotations = tool.mcp_annotations
    return Tool(
        tool.name,
        functools.partial(_serve, tool, raising),
        tool.description,
        _loosen(tool.params_json_schema) if tool.strict_json_schema else tool.params_json_schema,
        tool.output_json_schema or (output_schema_of(function) if function else None),
        read_only=bool(annotations and annotations.read_only_hint),
    )


def _loosen(schema: dict[str, Any]) -> dict[str, Any]:
    """A strict schema requires every parameter, for the sake of the model's decoder. A program need not."""

    def has_default(member: dict[str, Any]) -> bool:
        return "default" in member or {"type": "null"} in member.get("anyOf", ())

    properties = schema.get("properties", {})
    return {**schema, "required": [name for name in schema.get("required", ()) if not has_default(properties[name])]}


def _watch_server(server: Any) -> None:
    """A server's `custom_data_extractor` is the one place where the SDK shows isError."""
    if server is not None and getattr(server.custom_data_extractor, "func", None) is not _note_refusal:
        server.custom_data_extractor = functools.partial(_note_refusal, server.custom_data_extractor)


def _note_refusal(extractor: Callable[[Any], Any] | None, result: Any) -> Any:
    _attempt.get(_Attempt()).is_refused = bool(result.is_error)
    return extractor and extractor(result)


async def _raise_failure(tool: FunctionTool, context: RunContextWrapper[Any], error: Exception) -> str:
    describe = resolve_function_tool_failure_error_function(tool, context)
    if describe is None or isinstance(error, NeedsApproval):
        raise error
    # A ModelBehaviorError is how the SDK refuses the arguments.
    is_refusal = isinstance(error, ToolError | ModelBehaviorError) or getattr(error, "code", None) in _REFUSALS
    message = await _resolve(describe(context, error))
    if message is None:
        raise error
    raise ToolError(message, unknown=getattr(error, "unknown", False) if is_refusal else True) from error


def check(tools: Mapping[str, FunctionTool]) -> Callable[..., Awaitable[str]]:
    async def would_ask(name: str, *args: Any) -> str:
        tool = tools[name]
        return WILL_ASK if await _needs_approval(tool, _context_for(tool, args, {})) else WILL_NOT_ASK

    return would_ask


def _context_for(tool: FunctionTool, args: tuple[Any, ...], binary: dict[str, bytes]) -> ToolContext[Any]:
    call = current.get()
    outer: ToolContext[Any] = call.context
    argument = only_object(tool.name, args)
    text = encode(_without_bytes(argument, binary) if hasattr(tool, "__wrapped__") else argument).decode()
    return ToolContext(
        outer.context,
        outer.usage,
        tool.name,
        current_call().key,
        text,
        agent=outer.agent,
        run_config=call.run_config,
        turn_input=outer.turn_input,
    )


def _without_bytes(value: Any, binary: dict[str, bytes]) -> Any:
    """The SDK passes arguments as JSON text. So bytes go as a data URL, and are put back once that is parsed."""
    if isinstance(value, bytes):
        url = "data:;base64," + base64.b64encode(value).decode()
        binary[url] = value
        return url
    if isinstance(value, dict):
        return {key: _without_bytes(item, binary) for key, item in value.items()}
    return [_without_bytes(item, binary) for item in value] if isinstance(value, list) else value


def _with_bytes(value: Any, binary: dict[str, bytes]) -> Any:
    if isinstance(value, str | bytes):
        return binary.get(value if isinstance(value, str) else value.decode("latin-1"), value)
    if type(value) is dict:
        return {key: _with_bytes(item, binary) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(_with_bytes(item, binary) for item in value)
    if hasattr(value, "__pydantic_fields__") or hasattr(value, "__dataclass_fields__"):
        vars(value).update(_with_bytes(dict(vars(value)), binary))
    return value


async def _needs_approval(tool: FunctionTool, context: ToolContext[Any]) -> bool:
    approval = await evaluate_function_tool_approval(tool, context, context.tool_arguments, context.tool_call_id)
    return approval.outcome != "invoke"


async def _serve(tool: FunctionTool, raising: FunctionTool, *args: Any) -> Any:
    attempt = _Attempt()
    binary: dict[str, bytes] = {}
    _attempt.set(attempt)
    context = _context_for(tool, args, binary)
    try:
        await _before(tool, context)
        if binary:
            _prepare(raising, context, binary)
        attempt.has_begun = True
        reply = await _invoke(tool, raising, context)
    except (ToolError, NeedsApproval):
        raise
    except Exception as error:
        raise ToolError(str(current.get().stop(tool.name, error)), unknown=attempt.has_begun) from error
    if attempt.is_refused:
        parts = reply if isinstance(reply, list) else [reply]
        raise ToolError("\n".join(part.get("text", "") for part in parts))
    return shown(reply)


async def _before(tool: FunctionTool, context: ToolContext[Any]) -> None:
    agent: Any = context.agent
    if callable(tool.is_enabled) and not await _resolve(tool.is_enabled(context, agent)):
        raise ToolError(f'Tool "{tool.name}" is not enabled')
    if not current_call().approved and await _needs_approval(tool, context):
        raise NeedsApproval
    for guardrail in tool.tool_input_guardrails or ():
        verdict = await guardrail.run(ToolInputGuardrailData(context, agent))
        if verdict.behavior["type"] == "raise_exception":
            raise ToolInputGuardrailTripwireTriggered(guardrail, verdict)
        if verdict.behavior["type"] == "reject_content":
            raise ToolError(verdict.behavior["message"])
    for hooks in filter(None, (current.get().hooks, agent.hooks)):
        await hooks.on_tool_start(context, agent, tool)


def _prepare(raising: FunctionTool, context: ToolContext[Any], binary: dict[str, bytes]) -> None:
    invoker: Any = raising.on_invoke_tool
    try:
        prepare = invoker.prepare_arguments(context.tool_arguments, raising.name).owner
        prepared = prepare(context.tool_arguments, raising.name)
    except ModelBehaviorError as error:
        raise ToolError(str(error)) from error
    prepared.args, prepared.kwargs = _with_bytes(prepared.args, binary), _with_bytes(prepared.kwargs, binary)
    context._function_tool_arguments = prepared


async def _invoke(tool: FunctionTool, raising: FunctionTool, context: ToolContext[Any]) -> Any:
    """Guardrails and hooks also get the text of a failure, as they do from the SDK."""
    agent: Any = context.agent
    failure: ToolError | None = None
    try:
        reply = await invoke_function_tool(function_tool=raising, context=context, arguments=context.tool_arguments)
    except ToolError as error:
        reply, failure = str(error), error
    except ToolTimeoutError as error:
        if tool.timeout_behavior == "raise_exception":
            raise
        reply = default_tool_timeout_error_message(tool_name=tool.name, timeout_seconds=error.timeout_seconds)
        if tool.timeout_error_function:
            reply = await _resolve(tool.timeout_error_function(context, error))
        failure = ToolError(str(reply), unknown=True)
    for guardrail in tool.tool_output_guardrails or ():
        verdict = await guardrail.run(ToolOutputGuardrailData(context, agent, reply))
        if verdict.behavior["type"] == "raise_exception":
            raise ToolOutputGuardrailTripwireTriggered(guardrail, verdict)
        if verdict.behavior["type"] == "reject_content":
            reply = verdict.behavior["message"]
            failure = ToolError(reply, unknown=True)  # the tool has acted
            break
    for hooks in filter(None, (current.get().hooks, agent.hooks)):
        await hooks.on_tool_end(context, agent, tool, reply)
    if failure:
        raise failure
    return reply


async def _resolve(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
