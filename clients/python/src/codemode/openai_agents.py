"""Code mode for the OpenAI Agents SDK: `Agent(name=..., tools=code_tools(tools))`.

The SDK lets a tool interrupt halfway only if that tool is an agent. So `execute` is an agent whose model is a _Driver:
it runs the program, and for each pending call it calls a stand-in of that tool's name which needs approval. The SDK
then shows, stores and restores those approvals as it does any others. No language model is involved.
"""

from __future__ import annotations

import copy
import functools
import inspect
import json
import weakref
from collections.abc import AsyncIterator, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelResponse,
    RunConfig,
    RunContextWrapper,
    ToolInputGuardrailData,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailData,
    ToolOutputGuardrailTripwireTriggered,
    ToolOutputImage,
    ToolOutputText,
    TResponseInputItem,
    Usage,
    function_tool,
)
from agents import Tool as AgentTool
from agents.exceptions import ModelBehaviorError, ToolTimeoutError
from agents.tool import (
    invoke_function_tool,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from typing_extensions import Unpack

from ._adapter import EXECUTE, Adapter, AdapterOptions, arguments_of, base64_of, digest
from ._calls import current_call
from ._client import Catalog
from ._errors import Fault, NeedsApproval, ToolError
from ._options import Cancellation
from ._request import run_async, run_sync
from ._signature import only_object, output_schema_of
from ._tools import Tool
from ._types import Decision, ModelTool, PendingCall, ToolOutput
from ._values import encode

__all__ = ["code_tools"]

# What a stand-in returns. Any other output is the SDK's message for a rejection.
_APPROVED = "codemode:approved"

# The stand-in for the tools that the daemon itself serves.
_DAEMON_TOOL = "codemode_call"

# Each pause is one turn of the driver. The run's own limit on calls is what bounds them.
_MOST_TURNS = 1_000_000


def code_tools(tools: Sequence[AgentTool | Callable[..., Any]], **options: Unpack[AdapterOptions]) -> list[AgentTool]:
    """Turns function tools, or plain functions, into the tools through which the model calls them from code.

    A call that needs approval is one of the run's `interruptions`, under its own name and with its own arguments.
    Hosted tools and agents are returned as they are, for the model to call.
    """
    given = [function_tool(item) if inspect.isroutine(item) else cast(AgentTool, item) for item in tools]
    inner = [item for item in given if _runs_here(item) and isinstance(item, FunctionTool)]
    adapter = Adapter(options, _conversation_of)
    catalog = adapter.catalog([_declare(item) for item in inner if item.is_enabled is not False])
    driver = _Driver(adapter, catalog)
    stand_ins: list[AgentTool] = [_stand_in(name) for name in (_DAEMON_TOOL, *(item.name for item in inner))]
    agent: Agent[Any] = Agent(name=f"codemode {adapter.provider}", model=driver, tools=stand_ins)
    offered = [
        _execute_tool(tool, agent) if tool.name == EXECUTE else _plain_tool(tool, adapter, catalog)
        for tool in run_sync(adapter.describe(catalog))
    ]
    return [*offered, *(item for item in given if not _runs_here(item))]


# The id of the first call of `execute` in each of the SDK's runs, by the id of the usage that the run's contexts share.
_first_calls: dict[int, str] = {}


def _conversation_of(context: ToolContext[Any]) -> str | None:
    """Returns the run's `group_id`, or else a digest of the chat's first message and first call of `execute`."""
    invocation = _invocation.get(None)
    if invocation is None:
        return None
    if invocation.run_config and invocation.run_config.group_id:
        return invocation.run_config.group_id
    history = cast(list[dict[str, Any]], context.turn_input)
    words = next((item.get("content") for item in history if item.get("role") == "user"), None)
    return digest([words, _first_call_of(context, history)])


def _first_call_of(context: ToolContext[Any], history: list[dict[str, Any]]) -> str:
    for item in history:
        if item.get("type") == "function_call" and item.get("name") == EXECUTE:
            return str(item["call_id"])
    if id(context.usage) not in _first_calls:
        weakref.finalize(context.usage, _first_calls.pop, id(context.usage), None)
    return _first_calls.setdefault(id(context.usage), context.tool_call_id)


def _runs_here(tool: AgentTool) -> bool:
    # An agent could interrupt after it has acted, which a paused call must not have.
    return isinstance(tool, FunctionTool) and not tool._is_agent_tool


@dataclass
class _Invocation:
    """One invocation of `execute`."""

    context: ToolContext[Any]
    run_config: RunConfig | None
    arguments: dict[str, Any]
    cancellation: Cancellation = field(default_factory=Cancellation)
    output: ToolOutput | None = None
    fatal: Exception | None = None
    """What would have ended the agent's run if the model had called the tool, such as a guardrail's tripwire."""


_invocation: ContextVar[_Invocation] = ContextVar("codemode_invocation")


@dataclass
class _AnyArguments:
    """The daemon checks the model's arguments, and words its errors for the model."""


def _execute_tool(tool: ModelTool, agent: Agent[Any]) -> FunctionTool:
    execute = agent.as_tool(
        tool.name,
        tool.description,
        max_turns=_MOST_TURNS,
        failure_error_function=None,
        parameters=_AnyArguments,
        input_builder=lambda _: "run",
    )
    run_driver = execute.on_invoke_tool

    async def invoke(context: ToolContext[Any], text: str) -> Any:
        arguments = _parse(text)
        if arguments is None:
            return "The arguments must be a JSON object."
        invocation = _Invocation(context, context.run_config, arguments)
        token = _invocation.set(invocation)
        context.run_config = _driver_config(context.run_config)
        try:
            interrupted = await run_driver(context, text)
        finally:
            context.run_config = invocation.run_config
            _invocation.reset(token)
        return _content_of(invocation.output) if invocation.output else interrupted

    execute.on_invoke_tool = invoke
    execute.params_json_schema = tool.input_schema
    execute.strict_json_schema = False
    return execute


def _driver_config(parent: RunConfig | None) -> RunConfig:
    """The parent's model would replace the driver, and its retries would run the program twice."""
    if parent is None:
        return RunConfig()
    return RunConfig(
        tracing_disabled=parent.tracing_disabled,
        trace_include_sensitive_data=parent.trace_include_sensitive_data,
        tool_error_formatter=parent.tool_error_formatter,
    )


def _plain_tool(tool: ModelTool, adapter: Adapter, catalog: Catalog) -> FunctionTool:
    async def invoke(context: ToolContext[Any], text: str) -> Any:
        arguments = _parse(text)
        if arguments is None:
            return "The arguments must be a JSON object."
        return _content_of(await run_async(adapter.call(catalog, tool.name, arguments, context)))

    return FunctionTool(tool.name, tool.description, tool.input_schema, invoke, strict_json_schema=False)


def _parse(text: str) -> dict[str, Any] | None:
    try:
        arguments = json.loads(text or "{}")
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


def _content_of(output: ToolOutput) -> Any:
    if not output.images:
        return output.text
    images = [ToolOutputImage(image_url=f"data:{i.mime_type};base64,{base64_of(i)}") for i in output.images]
    return [ToolOutputText(text=output.text), *images]


def _stand_in(name: str) -> FunctionTool:
    async def approve(context: ToolContext[Any], text: str) -> str:
        return _APPROVED

    return FunctionTool(name, "", {"type": "object"}, approve, strict_json_schema=False, needs_approval=True)


class _Driver(Model):
    def __init__(self, adapter: Adapter, catalog: Catalog) -> None:
        self._adapter = adapter
        self._catalog = catalog

    async def get_response(
        self, system_instructions: str | None, input: str | list[TResponseInputItem], *args: Any, **kwargs: Any
    ) -> ModelResponse:
        invocation = _invocation.get()
        output = await self._advance(invocation, [] if isinstance(input, str) else cast(list[dict[str, Any]], input))
        if output.pending:
            return ModelResponse([self._ask(output.run_id, call) for call in output.pending], Usage(), None)
        invocation.output = output
        text = ResponseOutputText(type="output_text", text=output.text, annotations=[])
        message = ResponseOutputMessage(id="done", type="message", role="assistant", status="completed", content=[text])
        return ModelResponse([message], Usage(), None)

    def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        raise NotImplementedError("The driver is never streamed")

    async def _advance(self, invocation: _Invocation, history: list[dict[str, Any]]) -> ToolOutput:
        run_id = None
        decisions = []
        for item in history:
            if item.get("type") == "function_call_output":
                run_id, _, index = item["call_id"].rpartition(":")
                approve = item["output"] == _APPROVED
                decisions.append(Decision(int(index), approve, None if approve else str(item["output"])))
        cancellation = invocation.cancellation
        if run_id:
            operation = self._adapter.resume(self._catalog, run_id, decisions, invocation.context, cancellation)
        else:
            arguments, context = invocation.arguments, invocation.context
            operation = self._adapter.call(self._catalog, EXECUTE, arguments, context, cancellation=cancellation)
        try:
            return await run_async(operation)
        except Fault:
            if invocation.fatal:
                raise invocation.fatal from None
            raise

    def _ask(self, run_id: str | None, call: PendingCall) -> ResponseFunctionToolCall:
        name, arguments = call.tool, arguments_of(call)
        if call.provider != self._adapter.provider:
            name, arguments = _DAEMON_TOOL, {"tool": self._adapter.name_of(call), "args": arguments}
        text = encode(arguments).decode()
        return ResponseFunctionToolCall(
            type="function_call", call_id=f"{run_id}:{call.index}", name=name, arguments=text
        )


def _declare(tool: FunctionTool) -> Tool:
    # The SDK returns a failure or a timeout as text, which a program would take for the tool's value.
    raising = copy.copy(tool)
    raising.timeout_behavior = "raise_exception"
    set_function_tool_failure_error_function(raising, functools.partial(_raise_failure, tool))
    function = getattr(tool, "__wrapped__", None)
    annotations = tool.mcp_annotations
    return Tool(
        tool.name,
        functools.partial(_serve, raising),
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


class _Described(Exception):
    """An exception that a tool did not mean, in the words of its failure_error_function."""


async def _raise_failure(tool: FunctionTool, context: RunContextWrapper[Any], error: Exception) -> str:
    describe = resolve_function_tool_failure_error_function(tool, context)
    if describe is None:
        raise error
    message = await _resolve(describe(context, error))
    if isinstance(error, ToolError | ModelBehaviorError):  # the second is how the SDK refuses the arguments
        raise ToolError(message, unknown=getattr(error, "unknown", False)) from error
    raise _Described(message) from error


async def _serve(tool: FunctionTool, *args: Any) -> Any:
    invocation = _invocation.get()
    text = encode(only_object(tool.name, args)).decode()
    outer = invocation.context
    context = ToolContext(
        outer.context,
        outer.usage,
        tool.name,
        current_call().key,
        text,
        agent=outer.agent,
        run_config=invocation.run_config,
    )
    try:
        return await _invoke(tool, context, text)
    except (ToolError, NeedsApproval, _Described):
        raise
    except ToolTimeoutError as error:
        raise ToolError(str(error), unknown=True) from error
    except Exception as error:
        invocation.fatal = error
        invocation.cancellation.cancel()
        raise


async def _invoke(tool: FunctionTool, context: ToolContext[Any], text: str) -> Any:
    """Takes the steps that the SDK takes when a model calls the tool."""
    agent = cast(Agent[Any], context.agent)
    if callable(tool.is_enabled) and not await _resolve(tool.is_enabled(context, agent)):
        raise ToolError(f'Tool "{tool.name}" is not enabled')
    if not current_call().approved:
        approval = await evaluate_function_tool_approval(tool, context, text, context.tool_call_id)
        if approval.outcome != "invoke":
            raise NeedsApproval
    for before in tool.tool_input_guardrails or ():
        verdict = await before.run(ToolInputGuardrailData(context, agent))
        if verdict.behavior["type"] == "raise_exception":
            raise ToolInputGuardrailTripwireTriggered(before, verdict)
        if verdict.behavior["type"] == "reject_content":
            raise ToolError(verdict.behavior["message"])
    reply = await invoke_function_tool(function_tool=tool, context=context, arguments=text)
    for after in tool.tool_output_guardrails or ():
        verdict = await after.run(ToolOutputGuardrailData(context, agent, reply))
        if verdict.behavior["type"] == "raise_exception":
            raise ToolOutputGuardrailTripwireTriggered(after, verdict)
        if verdict.behavior["type"] == "reject_content":
            raise ToolError(verdict.behavior["message"], unknown=True)  # the tool has acted
    return reply


async def _resolve(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
