"""Code mode for the OpenAI Agents SDK: `Agent(name=..., tools=code_tools(tools))`.

The SDK lets a tool interrupt halfway only if that tool is an agent. So `execute` is an agent whose model is a _Driver:
it runs the program, and for each pending call it calls a stand-in of that tool's name which needs approval. The SDK
then shows, stores and restores those approvals as it does any others. No language model is involved.
"""

from __future__ import annotations

import inspect
import json
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelResponse,
    RunConfig,
    ToolOutputImage,
    ToolOutputText,
    TResponseInputItem,
    Usage,
    function_tool,
)
from agents import Tool as AgentTool
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from typing_extensions import Unpack

from ._adapter import EXECUTE, Adapter, AdapterOptions, Answer, Asked, Invocation, Origin, Pause, base64_of, digest
from ._client import Catalog
from ._openai_calls import Call, check, current, declare, is_function, run_hooks
from ._request import run_async, run_sync
from ._types import ModelTool, ToolOutput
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
    inner = {item.name: item for item in given if is_function(item)}
    adapter = Adapter(options)
    declared = [declare(item) for item in inner.values() if item.is_enabled is not False]
    catalog = adapter.catalog(declared, check(inner), inner)
    driver = _Driver(adapter, catalog, set(inner))
    stand_ins: list[AgentTool] = [_stand_in(name) for name in (_DAEMON_TOOL, *inner)]
    agent: Agent[Any] = Agent(name=f"codemode {adapter.provider}", model=driver, tools=stand_ins)
    offered = [
        _execute_tool(tool, agent) if tool.name == EXECUTE else _plain_tool(tool, adapter, catalog)
        for tool in run_sync(adapter.describe(catalog))
    ]
    return [*offered, *(item for item in given if not is_function(item))]


# The id of the first call of `execute` in each of the SDK's runs, by the id of the usage that the run's contexts share.
_first_calls: dict[int, str] = {}


def _origin_of(context: ToolContext[Any]) -> Origin:
    """The conversation is the run's `group_id`, or else a digest of the first message and call of `execute`."""
    history = cast(list[dict[str, Any]], context.turn_input)
    words = next((item.get("content") for item in history if item.get("role") == "user"), None)
    group = context.run_config and context.run_config.group_id
    conversation = group or digest([words, _first_call_of(context, history)])
    return Origin(None, conversation, digest([len(history), str(history[-1:]), context.usage.requests]))


def _first_call_of(context: ToolContext[Any], history: list[dict[str, Any]]) -> str:
    for item in history:
        if item.get("type") == "function_call" and item.get("name") == EXECUTE:
            return str(item["call_id"])
    if context.tool_name != EXECUTE:
        return _first_calls.get(id(context.usage), context.tool_call_id)
    if id(context.usage) not in _first_calls:
        weakref.finalize(context.usage, _first_calls.pop, id(context.usage), None)
    return _first_calls.setdefault(id(context.usage), context.tool_call_id)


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

    def invoke(context: ToolContext[Any], text: str) -> Awaitable[Any]:
        return drive(Call(context, _origin_of(context), run_config=context.run_config, hooks=run_hooks()), text)

    async def drive(call: Call, text: str) -> Any:
        call.arguments = _parse(text)
        if call.arguments is None:
            return "The arguments must be a JSON object."
        token = current.set(call)
        call.context.run_config = _driver_config(call.run_config)
        try:
            interrupted = await run_driver(call.context, text)
        finally:
            call.context.run_config = call.run_config
            current.reset(token)
        return _content_of(call.output) if call.output else interrupted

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
        invocation = Invocation(context, _origin_of(context))
        return _content_of(await run_async(adapter.call(catalog, tool.name, arguments, invocation)))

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
    def __init__(self, adapter: Adapter, catalog: Catalog, names: set[str]) -> None:
        self._adapter = adapter
        self._catalog = catalog
        self._names = names

    async def get_response(
        self, system_instructions: str | None, input: str | list[TResponseInputItem], *args: Any, **kwargs: Any
    ) -> ModelResponse:
        call = current.get()
        pause, answers = _answered([] if isinstance(input, str) else cast(list[dict[str, Any]], input))
        if answers:
            output = await run_async(self._adapter.resume(self._catalog, pause, answers, call))
        else:
            output = await run_async(self._adapter.call(self._catalog, EXECUTE, call.arguments or {}, call))
        if output.pending:
            pause = self._adapter.pause_of(output)
            return ModelResponse([self._ask(pause, asked) for asked in pause["pending"]], Usage(), None)
        call.output = output
        text = ResponseOutputText(type="output_text", text=output.text, annotations=[])
        message = ResponseOutputMessage(id="done", type="message", role="assistant", status="completed", content=[text])
        return ModelResponse([message], Usage(), None)

    def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        raise NotImplementedError("The driver is never streamed")

    def _ask(self, pause: Pause, asked: Asked) -> ResponseFunctionToolCall:
        name, arguments = asked["tool"], asked["args"]
        if name not in self._names:
            name, arguments = _DAEMON_TOOL, {"tool": name, "args": arguments}
        call_id, text = f"{pause['run_id']}:{asked.get('index', '')}", encode(arguments).decode()
        if "plan" in pause:
            call_id += f".{asked['step']}.{pause['plan']}"
        return ResponseFunctionToolCall(type="function_call", call_id=call_id, name=name, arguments=text)


def _answered(history: list[dict[str, Any]]) -> tuple[Pause, list[Answer]]:
    """Reads the latest pause from the ids of the stand-ins' calls, and its answers from their outputs."""
    pause, answers = Pause(run_id="", pending=[]), []
    for item in reversed(history):
        if item.get("type") != "function_call_output":
            break
        pause["run_id"], _, place = item["call_id"].rpartition(":")
        index, *of_plan = place.split(".")
        asked = Asked(tool="", args={})
        if index:
            asked["index"] = int(index)
        if of_plan:
            asked["step"], pause["plan"] = int(of_plan[0]), of_plan[1]
        pause["pending"].append(asked)
        approve = item["output"] == _APPROVED
        answers.append(Answer(approve, None if approve else str(item["output"])))
    return pause, answers
