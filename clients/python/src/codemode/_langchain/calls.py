"""Takes a program's call through the agent's middleware and a ToolNode, as if the model had made it."""

import functools
import threading
import uuid
from collections.abc import Callable, Generator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.channels import BinaryOperatorAggregate
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command, Interrupt

from .._adapter import ASKS_ITSELF, EXECUTE, WILL_ASK, WILL_NOT_ASK, Invocation, digest
from .._calls import current_call
from .._errors import NeedsApproval, ToolError
from .._shown import shown
from .._signature import only_object
from . import internals

Steps: TypeAlias = Generator[tuple[Runnable[Any, Any], Any, RunnableConfig, dict[str, Any]], Any, Any]
"""Yields what to invoke, and is sent the output. So one function serves both `invoke` and `ainvoke`."""


@dataclass(kw_only=True)
class Task(Invocation):
    """One invocation of a code tool. Its context is a ToolRuntime, or None outside a graph."""

    node: ToolNode
    is_async: bool
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    interrupts: list[dict[str, Any]] = field(default_factory=list)
    answers: list[dict[str, Any]] = field(default_factory=list)
    updates: dict[str, Any] = field(default_factory=dict)
    """What middleware has changed in the state, such as a count of calls."""
    artifacts: list[dict[str, Any]] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def config(self) -> RunnableConfig:
        config: RunnableConfig = self.context.config if self.context else {}
        return config

    @property
    def is_first(self) -> bool:
        """Whether this is its message's first call of execute."""
        calls = last_calls(self.context)
        own = self.context and self.context.tool_call_id
        return bool(next((call["id"] for call in calls if call["name"] == EXECUTE), own) == own)

    @functools.cached_property
    def hooks(self) -> list[tuple[Any, Runnable[Any, Any]]]:
        """Each middleware that judges the model's calls, with its node, in the order in which they run."""
        nodes = internals.graph_of(self.config).nodes if internals.is_in_graph(self.config) else {}
        bound = [node.bound for name, node in reversed(nodes.items()) if name.endswith(".after_model")]
        return [(getattr(hook.func or hook.afunc, "__self__", None), hook) for hook in bound]

    def review_of(self, call: ToolCall) -> Mapping[str, Any] | None:
        """Returns the entry of a HumanInTheLoopMiddleware that wants this call approved."""
        for middleware, _ in self.hooks:
            review = middleware.interrupt_on.get(call["name"]) if _asks_in_batches(middleware) else None
            runtime: Any = review and replace(self.context, tool_call_id=call["id"])
            if review and review.get("when", lambda _: True)(ToolCallRequest(call, None, runtime.state, runtime)):
                return {"description": f"{middleware.description_prefix}\n\nTool: {call['name']}", **review}
        return None


task: ContextVar[Task] = ContextVar("codemode_task")


def messages_of(runtime: ToolRuntime[Any, Any] | None) -> list[Any]:
    state = runtime and runtime.state
    messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    return messages if isinstance(messages, list) else []


def last_calls(runtime: ToolRuntime[Any, Any] | None) -> list[ToolCall]:
    return next((m.tool_calls for m in reversed(messages_of(runtime)) if isinstance(m, AIMessage)), [])


def _is_a(middleware: object, name: str) -> bool:
    """By name, since a graph can be built without the package that has the class."""
    return any(base.__name__ == name for base in type(middleware).__mro__)


def _asks_in_batches(middleware: Any) -> bool:
    return _is_a(middleware, "HumanInTheLoopMiddleware") and middleware.interrupt_mode == "batched"


@dataclass
class _Attempt:
    """What a tool's function did with a call."""

    has_begun: bool = False
    value: Any = None
    error: BaseException | None = None

    @property
    def may_have_acted(self) -> bool:
        is_refusal = isinstance(self.error, ToolException | ToolError) and not getattr(self.error, "unknown", False)
        return self.has_begun and not is_refusal


_attempt: ContextVar[_Attempt] = ContextVar("codemode_attempt")


def watched(tool: BaseTool) -> BaseTool:
    def watch(run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        def watching(*args: Any, **kwargs: Any) -> Any:
            attempt = _attempt.get()
            attempt.has_begun, attempt.error = True, None
            try:
                attempt.value = run(*args, **kwargs)
            except Exception as error:
                attempt.error = error
                raise
            return attempt.value

        return watching

    def watch_async(run: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(run)
        async def watching(*args: Any, **kwargs: Any) -> Any:
            attempt = _attempt.get()
            attempt.has_begun, attempt.error = True, None
            try:
                attempt.value = await run(*args, **kwargs)
            except Exception as error:
                attempt.error = error
                raise
            return attempt.value

        return watching

    return internals.watched(tool, watch, watch_async)


def _call_of(name: str, args: tuple[Any, ...]) -> ToolCall:
    return ToolCall(name=name, args=only_object(name, args), id=current_call().key, type="tool_call")


def check(name: str, *args: Any) -> str:
    if task.get().review_of(_call_of(name, args)):
        return WILL_ASK
    return ASKS_ITSELF if name in task.get().asking_tools else WILL_NOT_ASK


def serve(tool: BaseTool, *args: Any) -> Any:
    steps = _serve(task.get(), tool, _call_of(tool.name, args))
    if task.get().is_async or (isinstance(tool, StructuredTool) and tool.func is None):
        return _invoke_async(steps)
    try:
        step = next(steps)
        while True:
            try:
                output = step[0].invoke(step[1], step[2], **step[3])
            except Exception as error:
                step = steps.throw(error)
            else:
                step = steps.send(output)
    except StopIteration as stop:
        return stop.value


async def _invoke_async(steps: Steps) -> Any:
    try:
        step = next(steps)
        while True:
            try:
                output = await step[0].ainvoke(step[1], step[2], **step[3])
            except Exception as error:
                step = steps.throw(error)
            else:
                step = steps.send(output)
    except StopIteration as stop:
        return stop.value


def _serve(task: Task, tool: BaseTool, call: ToolCall) -> Steps:
    attempt = _Attempt()
    _attempt.set(attempt)
    config = _config_for(task)
    var_child_runnable_config.set(config)  # a wrapper's `interrupt` looks there
    try:
        if not current_call().approved and task.review_of(call):
            raise NeedsApproval
        call = yield from _judge(task, call, config)
        outside: dict[str, Any] = {} if internals.is_in_graph(config) else {"runtime": Runtime()}
        output = yield (
            task.node,
            internals.node_input(call, task.context.state if task.context else {}),
            config,
            outside,
        )
    except (NeedsApproval, ToolError):
        raise
    except ToolException as error:
        raise ToolError(str(error)) from error
    except GraphInterrupt as request:
        raise _pause(task, tool, request, config) from request
    except Exception as error:
        raise ToolError(str(task.stop(tool.name, error)), unknown=attempt.may_have_acted) from error
    return _value_of(task, tool, output, attempt)


def _config_for(task: Task) -> RunnableConfig:
    """Each call has checkpoints of its own for the graphs that it invokes, and only its own answers."""
    call = current_call()
    answers = [one for one in task.answers if one["index"] == call.index]
    own = [one["answer"] for one in answers if one["is_own"]]
    by_id = {one["id"]: one["answer"] for one in answers if not one["is_own"]}
    return internals.answering(internals.within(task.config, digest(call.key)), own, by_id)


def _judge(task: Task, call: ToolCall, config: RunnableConfig) -> Steps:
    """Shows a call to the `after_model` hooks, and returns it as they leave it."""
    # One counts requests to the model. The other is applied before, so that it can ask about several calls at once.
    hooks = [
        hook
        for owner, hook in task.hooks
        if not _is_a(owner, "ModelCallLimitMiddleware") and not _asks_in_batches(owner)
    ]
    while hooks:
        before, judged = task.updates, call
        updates: dict[str, Any] = {}
        for hook in hooks:
            message = AIMessage("", tool_calls=[judged], id=call["id"])
            state = {**task.context.state, **before, **updates, "messages": [*messages_of(task.context), message]}
            verdict = yield hook, state, config, {"runtime": get_runtime()}
            update = dict((verdict.update if isinstance(verdict, Command) else verdict) or {})
            judged = _as_judged(call, [message, *update.pop("messages", ())], update.pop("jump_to", None))
            updates |= update
        _check_updates(task, updates)
        with task.lock:
            if task.updates is before or not updates:  # or another call was counted meanwhile
                task.updates = {**task.updates, **updates} if updates else task.updates
                return judged
    return call


def _as_judged(call: ToolCall, messages: list[Any], jump: str | None) -> ToolCall:
    for message in messages:
        if isinstance(message, ToolMessage) and message.tool_call_id == call["id"]:
            raise ToolError(message.text)
    left = [one for one in getattr(messages[-1], "tool_calls", ()) if one["id"] == call["id"]]
    if not left or left[0]["name"] != call["name"] or jump not in (None, "tools"):
        raise ToolError(f'The agent\'s middleware did not let the call of "{call["name"]}" through')
    return ToolCall(name=call["name"], args=left[0]["args"], id=call["id"], type="tool_call")


def _check_updates(task: Task, updates: Mapping[str, Any]) -> None:
    for key in updates:
        if isinstance(internals.graph_of(task.config).channels.get(key), BinaryOperatorAggregate):
            raise TypeError(
                f'An after_model hook updates "{key}", which has a reducer. Use wrap_tool_call to judge calls'
            )
    if updates and not task.is_first:
        raise ToolError("This agent counts tool calls, so only one call of execute in a message can make any")


def _pause(task: Task, tool: BaseTool, request: GraphInterrupt, config: RunnableConfig) -> Exception:
    call = current_call()
    if call.approved:
        message = f'Tool "{tool.name}" interrupted a call that had paused already, and a call can pause only once'
        return ToolError(message + ". Give that tool to the agent directly", unknown=True)
    own_id = Interrupt.from_ns(None, config["configurable"]["checkpoint_ns"]).id
    task.asking_tools.add(tool.name)
    for one in request.args[0]:
        task.interrupts.append({"index": call.index, "value": one.value, "id": one.id, "is_own": one.id == own_id})
    return NeedsApproval()


def _value_of(task: Task, tool: BaseTool, output: Any, attempt: _Attempt) -> Any:
    messages = next(iter(output.values())) if isinstance(output, dict) else []
    if len(messages) != 1:
        text = f'Tool "{tool.name}" returned a Command, which a program cannot apply. Give it to the agent directly'
        raise ToolError(text, unknown=True)
    message: ToolMessage = messages[0]
    if message.artifact is not None:
        task.artifacts.append({"tool": tool.name, "artifact": message.artifact})
    if message.status == "error" or attempt.error:
        raise ToolError(message.text, unknown=attempt.may_have_acted)
    value = attempt.value[0] if attempt.value and tool.response_format == "content_and_artifact" else attempt.value
    # Middleware may have answered for the tool, or have taken something out.
    is_unchanged = (
        attempt.has_begun and not isinstance(value, ToolMessage) and internals.words(value) == message.content
    )
    return shown(value) if is_unchanged else message.content
