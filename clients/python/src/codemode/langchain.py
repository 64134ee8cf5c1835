"""Code mode for LangChain and LangGraph: `create_agent(model, code_tools(tools))`.

After an interrupt LangGraph runs the tool again from its start. The run's id therefore comes from the graph's task, so
that sending the program again finds the paused run and calls nothing.
"""

import dataclasses
import functools
import itertools
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypedDict

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, ToolException
from langchain_core.tools import tool as make_tool
from langchain_core.utils.function_calling import convert_to_json_schema
from langgraph.errors import GraphInterrupt
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, interrupt
from pydantic import ValidationError
from typing_extensions import Unpack

from ._adapter import EXECUTE, Adapter, AdapterOptions, arguments_of, base64_of, digest
from ._calls import current_call
from ._client import Catalog
from ._errors import NeedsApproval, ToolError
from ._request import Operation, run_async, run_sync
from ._signature import invalid_argument, only_object, output_schema_of
from ._tools import Tool
from ._types import Decision, ModelTool, ToolOutput

__all__ = ["code_tools"]

# Where LangGraph keeps a task's answers to interrupts, and how it records that they were used.
_SCRATCHPAD = "__pregel_scratchpad"
_SEND = "__pregel_send"


def code_tools(
    tools: Sequence[BaseTool | Callable[..., Any]],
    interrupt_on: Mapping[str, bool] | None = None,
    **options: Unpack[AdapterOptions],
) -> list[BaseTool]:
    """Turns tools, or plain functions, into the tools through which the model calls them from code.

    Args:
        interrupt_on: The tools whose calls need approval. The interrupt and its answer are those of
            HumanInTheLoopMiddleware, which itself sees only the model's calls. A tool's own `interrupt` works too.
    """
    inner = [item if isinstance(item, BaseTool) else make_tool(item) for item in tools]
    approvals = dict(interrupt_on or {})
    for name, setting in approvals.items():
        if name not in [item.name for item in inner]:
            raise ValueError(f'interrupt_on names "{name}", which is not one of the tools')
        if not isinstance(setting, bool):
            raise TypeError(f'interrupt_on["{name}"] must be True or False')
    adapter = Adapter(options, _conversation_of)
    node = ToolNode(inner)
    catalog = adapter.catalog([_declare(item, node, approvals.get(item.name, False)) for item in inner])
    return [_offer(tool, adapter, catalog) for tool in run_sync(adapter.describe(catalog))]


def _conversation_of(runtime: ToolRuntime[Any, Any] | None) -> str | None:
    """Returns the thread, or without a checkpointer the id that LangGraph gave the first message."""
    if runtime is None:
        return None
    thread = runtime.config.get("configurable", {}).get("thread_id")
    if thread is not None:
        return str(thread)
    return next((getattr(message, "id", None) for message in _messages_of(runtime)), None)


def _messages_of(runtime: ToolRuntime[Any, Any]) -> list[Any]:
    state = runtime.state
    messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    return messages if isinstance(messages, list) else []


def _offer(tool: ModelTool, adapter: Adapter, catalog: Catalog) -> BaseTool:
    def run(runtime: ToolRuntime[Any, Any] = None, **arguments: Any) -> Any:  # type: ignore[assignment]
        with _Invocation(adapter, catalog, runtime, is_async=False) as invocation:
            output = run_sync(invocation.start(tool.name, arguments))
            while output.pending:
                asked = _ASK.invoke(*invocation.question(output)) if invocation.can_ask() else None
                output = run_sync(invocation.resume(output, asked))
        return _content_of(output)

    async def run_later(runtime: ToolRuntime[Any, Any] = None, **arguments: Any) -> Any:  # type: ignore[assignment]
        with _Invocation(adapter, catalog, runtime, is_async=True) as invocation:
            output = await run_async(invocation.start(tool.name, arguments))
            while output.pending:
                asked = await _ASK.ainvoke(*invocation.question(output)) if invocation.can_ask() else None
                output = await run_async(invocation.resume(output, asked))
        return _content_of(output)

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.input_schema,
        func=run,
        coroutine=run_later,
        handle_tool_error=True,
    )


def _content_of(output: ToolOutput) -> str | list[dict[str, str]]:
    if output.is_error:
        raise ToolException(output.text)
    if not output.images:
        return output.text
    images = [{"type": "image", "base64": base64_of(image), "mime_type": image.mime_type} for image in output.images]
    return [{"type": "text", "text": output.text}, *images]


class _Pause(TypedDict):
    """The state of the graph that asks about one pause. A checkpoint keeps it for the process that resumes."""

    invocation: str
    approvals: list[dict[str, Any]]
    """The calls that need approval: `index`, `name` and `args`."""
    interrupts: list[dict[str, Any]]
    """The calls whose tools interrupted: `index`, `value`, and later `answer`."""
    decisions: list[dict[str, Any]]


class _Invocation:
    """One invocation of a code tool."""

    def __init__(
        self, adapter: Adapter, catalog: Catalog, runtime: ToolRuntime[Any, Any] | None, *, is_async: bool
    ) -> None:
        self._adapter = adapter
        self._catalog = catalog
        self.runtime = runtime
        self.is_async = is_async
        self.id = uuid.uuid4().hex
        self.interrupts: dict[int, Any] = {}
        """The value of each tool's own interrupt, by the call's index."""
        self.answers: dict[int, Any] = {}

    def __enter__(self) -> "_Invocation":
        self._token = _invocation.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _invocation.reset(self._token)

    def start(self, name: str, arguments: dict[str, Any]) -> Operation[ToolOutput]:
        run_id = None
        if self.runtime and self._settings.get("thread_id") is not None:
            # The namespace has the task's id, which comes from the checkpoint's.
            place = [str(self._settings["thread_id"]), self._settings.get("checkpoint_ns"), self.runtime.tool_call_id]
            run_id = digest([place, arguments])
        return self._adapter.call(self._catalog, name, arguments, self.runtime, run_id)

    def can_ask(self) -> bool:
        """Whether an interrupt would reach a person, and the answer be sure to come back to this call.

        A ToolNode may run several calls as one task, which hands an answer to whichever asks first.
        """
        if self.runtime is None or _SCRATCHPAD not in self._settings or self._settings.get("thread_id") is None:
            return False
        if self.runtime.config.get("metadata", {}).get("langgraph_path", [""])[0] == "__pregel_push":
            return True
        messages = _messages_of(self.runtime)
        calls = next((m.tool_calls for m in reversed(messages) if isinstance(m, AIMessage)), [])
        first = next((call["id"] for call in calls if call["name"] == EXECUTE), self.runtime.tool_call_id)
        return first == self.runtime.tool_call_id

    def question(self, output: ToolOutput) -> tuple[_Pause, RunnableConfig]:
        """Each pause is asked about in a subgraph of its own, so that an answer to one is never taken for another's."""
        pause = _Pause(invocation=self.id, approvals=[], interrupts=[], decisions=[])
        for call in output.pending:
            if call.index in self.interrupts:
                pause["interrupts"].append({"index": call.index, "value": self.interrupts[call.index]})
            else:
                name = self._adapter.name_of(call)
                pause["approvals"].append({"index": call.index, "name": name, "args": arguments_of(call)})
        name = digest([output.run_id, [call.index for call in output.pending]])
        settings = {
            **self._settings,
            "checkpoint_ns": f"{self._settings['checkpoint_ns']}|codemode:{name}",
            _SCRATCHPAD: dataclasses.replace(self._settings[_SCRATCHPAD], subgraph_counter=lambda: 0),
        }
        return pause, {**self.config, "configurable": settings}

    def resume(self, output: ToolOutput, asked: Mapping[str, Any] | None) -> Operation[ToolOutput]:
        if asked is None:
            reason = (
                "Nobody can be asked. That needs a checkpointer, and this to be the message's first call of execute"
            )
            decisions = [call.deny(reason) for call in output.pending]
        else:
            decisions = [Decision(**decision) for decision in asked["decisions"]]
            self.answers |= {entry["index"]: entry["answer"] for entry in asked["interrupts"]}
        return self._adapter.resume(self._catalog, output.run_id or "", decisions, self.runtime)

    @property
    def config(self) -> RunnableConfig:
        return self.runtime.config if self.runtime else {}

    @property
    def _settings(self) -> dict[str, Any]:
        return self.config.get("configurable", {})


_invocation: ContextVar[_Invocation] = ContextVar("codemode_invocation")


def _ask(state: _Pause, config: RunnableConfig) -> dict[str, Any]:
    if state["invocation"] == _invocation.get().id:
        # Nobody has seen this pause yet, so an answer that is at hand was meant for another.
        return RunnableLambda(_collect_answers).invoke(state, _with_answers(config, []))
    return _collect_answers(state)


def _collect_answers(pause: _Pause) -> dict[str, Any]:
    decisions = _ask_for_approval(pause["approvals"]) if pause["approvals"] else []
    answered = [{**entry, "answer": interrupt(entry["value"])} for entry in pause["interrupts"]]
    decisions += [{"index": entry["index"], "approve": True} for entry in answered]
    return {"decisions": decisions, "interrupts": answered}


def _ask_for_approval(calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    request: dict[str, Any] = {
        "action_requests": [{"name": call["name"], "args": call["args"]} for call in calls],
        "review_configs": [{"action_name": call["name"], "allowed_decisions": ["approve", "reject"]} for call in calls],
    }
    while True:
        answer = interrupt(request)
        given = answer.get("decisions") if isinstance(answer, dict) else None
        kinds = [item.get("type") for item in given if isinstance(item, dict)] if isinstance(given, list) else []
        if given and len(given) == len(kinds) == len(calls) and all(kind in ("approve", "reject") for kind in kinds):
            return [
                {"index": call["index"], "approve": item["type"] == "approve", "reason": item.get("message")}
                for call, item in zip(calls, given, strict=True)
            ]
        # An exception would leave the wrong answer in the checkpoint for good.
        error = f'Resume with {{"decisions": [...]}}: {len(calls)} of {{"type": "approve"}} or {{"type": "reject"}}'
        request = {**request, "error": error}


_ASK = StateGraph(_Pause).add_node("ask", _ask).add_edge(START, "ask").compile(name="codemode")


def _with_answers(config: RunnableConfig, answers: list[Any]) -> RunnableConfig:
    """Returns a configuration under which `interrupt` returns these answers in turn, and then raises."""
    settings = config.get("configurable", {})
    if _SCRATCHPAD not in settings:
        return config
    scratchpad = dataclasses.replace(
        settings[_SCRATCHPAD],
        resume=list(answers),
        interrupt_counter=itertools.count().__next__,
        get_null_resume=lambda _=False: None,
    )
    return {**config, "configurable": {**settings, _SCRATCHPAD: scratchpad, _SEND: lambda _: None}}


def _declare(tool: BaseTool, node: ToolNode, needs_approval: bool) -> Tool:
    schema = tool.tool_call_schema
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    is_plain = tool.response_format == "content" and not _takes_call_id(tool)
    # A tool that handles its errors returns them as text, which a program would take for its value.
    raising = tool.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})
    return Tool(
        tool.name,
        functools.partial(_serve, raising, node),
        tool.description,
        schema if isinstance(schema, dict) else _without_heading(convert_to_json_schema(schema)),
        output_schema_of(function) if function and is_plain else None,
        read_only=(tool.metadata or {}).get("readOnlyHint") is True,
        needs_approval=needs_approval,
    )


def _without_heading(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key not in ("title", "description")}


def _serve(tool: BaseTool, node: ToolNode, *args: Any) -> Any:
    invocation = _invocation.get()
    call = current_call()
    answers = [invocation.answers[call.index]] if call.index in invocation.answers else []
    config = _with_answers(invocation.config, answers)
    request = ToolCall(name=tool.name, args=only_object(tool.name, args), id=call.key, type="tool_call")
    if invocation.runtime:
        runtime = dataclasses.replace(invocation.runtime, tool_call_id=call.key, config=config)
        request = node._inject_tool_args(request, runtime, tool)
    # Given a whole call, a tool turns its value into text.
    given = request if _takes_call_id(tool) else request["args"]

    async def serve_later() -> Any:
        try:
            return _value_of(tool, await tool.ainvoke(given, config))
        except (GraphInterrupt, ToolException, ValidationError) as error:
            raise _translate(tool, error) from error

    if invocation.is_async or (isinstance(tool, StructuredTool) and tool.func is None):
        return serve_later()
    try:
        return _value_of(tool, tool.invoke(given, config))
    except (GraphInterrupt, ToolException, ValidationError) as error:
        raise _translate(tool, error) from error


def _takes_call_id(tool: BaseTool) -> bool:
    fields = getattr(tool.args_schema, "model_fields", {})
    marks = [mark for field in fields.values() for mark in field.metadata]
    return any(mark is InjectedToolCallId or isinstance(mark, InjectedToolCallId) for mark in marks)


def _translate(tool: BaseTool, error: GraphInterrupt | ToolException | ValidationError) -> Exception:
    if isinstance(error, ToolException):
        return ToolError(str(error))
    if isinstance(error, ValidationError):
        # One of another model was raised by the tool, perhaps over the answer to its write.
        schema = tool.args_schema
        titles = (getattr(schema, "__name__", None), getattr(schema, "model_config", {}).get("title"))
        return invalid_argument(tool.name, error) if error.title in titles else RuntimeError(str(error))
    call = current_call()
    if call.approved:
        return ToolError(
            f'Tool "{tool.name}" interrupted a call that had paused already, and a call can pause only once'
        )
    _invocation.get().interrupts[call.index] = error.args[0][0].value
    return NeedsApproval()


def _value_of(tool: BaseTool, reply: Any) -> Any:
    if isinstance(reply, Command):
        message = f'Tool "{tool.name}" returned a Command, which a program cannot apply. Give it to the agent directly'
        raise ToolError(message, unknown=True)
    if not isinstance(reply, ToolMessage):
        return reply
    if reply.status == "error":
        raise ToolError(reply.text)
    return reply.content
