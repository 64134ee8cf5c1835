"""Code mode for LangChain and LangGraph: `create_agent(model, code_tools(tools))`.

After an interrupt LangGraph runs the tool again from its start. The run's id therefore comes from the graph's task, and
a checkpoint of its own says that the run has paused before.
"""

import contextlib
import functools
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, cast

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_core.tools import tool as make_tool
from langchain_core.utils.function_calling import convert_to_json_schema
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.runtime import get_runtime
from langgraph.types import Command
from typing_extensions import Unpack

from ._adapter import Adapter, AdapterOptions, Answer, Asked, Origin, Pause, base64_of, digest
from ._client import Catalog
from ._errors import Fault
from ._langchain import calls, internals
from ._langchain.calls import Task
from ._langchain.questions import ASK, Questions, asking
from ._request import Operation, run_async, run_sync
from ._signature import output_schema_of
from ._tools import Tool
from ._types import ModelTool, ToolOutput

__all__ = ["code_tools"]

_NOBODY_TO_ASK = "Nobody can be asked. That needs a checkpointer, and this to be the message's first call of execute"


def code_tools(
    tools: Sequence[BaseTool | Callable[..., Any]],
    interrupt_on: Mapping[str, bool] | None = None,
    **options: Unpack[AdapterOptions],
) -> list[BaseTool]:
    """Turns tools, or plain functions, into the tools through which the model calls them from code.

    A tool that steers the graph, with `return_direct` or a Command, is returned as it is.

    Args:
        interrupt_on: The tools whose calls need approval, in a graph that has no HumanInTheLoopMiddleware.
    """
    given = [item if isinstance(item, BaseTool) else make_tool(item) for item in tools]
    inner = [item for item in given if not _steers(item)]
    approvals = dict(interrupt_on or {})
    for name, setting in approvals.items():
        if name not in [item.name for item in inner]:
            raise ValueError(f'interrupt_on names "{name}", which is not one of the tools that a program calls')
        if not isinstance(setting, bool):
            raise TypeError(f'interrupt_on["{name}"] must be True or False')
    adapter = Adapter(options)
    catalog = adapter.catalog([_declare(item, approvals.get(item.name, False)) for item in inner], calls.check)
    driver = _Driver(adapter, catalog, [calls.watched(item) for item in inner])
    return [*map(driver.offer, run_sync(adapter.describe(catalog))), *filter(_steers, given)]


def _function_of(tool: BaseTool) -> Callable[..., Any] | None:
    return getattr(tool, "func", None) or getattr(tool, "coroutine", None)


def _steers(tool: BaseTool) -> bool:
    returns = getattr(_function_of(tool), "__annotations__", {}).get("return")
    return tool.return_direct or Command in (returns, typing.get_origin(returns)) or returns == "Command"


def _declare(tool: BaseTool, needs_approval: bool) -> Tool:
    schema, function = tool.tool_call_schema, _function_of(tool)
    if not isinstance(schema, dict):
        schema = {k: v for k, v in convert_to_json_schema(schema).items() if k not in ("title", "description")}
    return Tool(
        tool.name,
        functools.partial(calls.serve, tool),
        tool.description,
        schema,
        output_schema_of(function) if function and tool.response_format == "content" else None,
        read_only=(tool.metadata or {}).get("readOnlyHint") is True,
        needs_approval=needs_approval,
    )


_node: ContextVar[ToolNode | None] = ContextVar("codemode_node", default=None)


class _CodeTool(StructuredTool):
    """It notes which node calls it, which only the stack shows, and only here."""

    def invoke(self, *args: Any, **kwargs: Any) -> Any:
        with _set(_node, internals.calling_node()):
            return super().invoke(*args, **kwargs)

    async def ainvoke(self, *args: Any, **kwargs: Any) -> Any:
        with _set(_node, internals.calling_node()):
            return await super().ainvoke(*args, **kwargs)


@contextlib.contextmanager
def _set(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class _Driver:
    """Takes the model's call through its pauses."""

    def __init__(self, adapter: Adapter, catalog: Catalog, tools: list[BaseTool]) -> None:
        self._adapter = adapter
        self._catalog = catalog
        self._node_like = functools.lru_cache(maxsize=16)(lambda node: internals.node_like(node, tools))

    def offer(self, tool: ModelTool) -> BaseTool:
        def run(runtime: ToolRuntime[Any, Any] = None, **arguments: Any) -> Any:  # type: ignore[assignment]
            with self._task(runtime, is_async=False) as task:
                saver, mark = internals.checkpointer_of(task.config), _mark_of(task, arguments)
                has_paused = bool(mark and saver.get_tuple(mark))
                output = run_sync(self._start(task, tool.name, arguments, has_paused))
                if output.pending and mark and not has_paused:
                    saver.put(mark, empty_checkpoint(), {}, {})
                while output.pending:
                    asked = ASK.invoke(*self._questions(task, output)) if mark else None
                    output = run_sync(self._resume(task, output, asked))
                return _reply(task, tool.name, output)

        async def run_later(runtime: ToolRuntime[Any, Any] = None, **arguments: Any) -> Any:  # type: ignore[assignment]
            with self._task(runtime, is_async=True) as task:
                saver, mark = internals.checkpointer_of(task.config), _mark_of(task, arguments)
                has_paused = bool(mark and await saver.aget_tuple(mark))
                output = await run_async(self._start(task, tool.name, arguments, has_paused))
                if output.pending and mark and not has_paused:
                    await saver.aput(mark, empty_checkpoint(), {}, {})
                while output.pending:
                    asked = await ASK.ainvoke(*self._questions(task, output)) if mark else None
                    output = await run_async(self._resume(task, output, asked))
                return _reply(task, tool.name, output)

        return _CodeTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.input_schema,
            func=run,
            coroutine=run_later,
            handle_tool_error=True,
        )

    @contextlib.contextmanager
    def _task(self, runtime: ToolRuntime[Any, Any] | None, *, is_async: bool) -> Iterator[Task]:
        task = Task(runtime, _origin_of(runtime), node=self._node_like(_node.get()), is_async=is_async)
        with _set(calls.task, task), _set(asking, task.id):
            yield task

    def _start(self, task: Task, name: str, arguments: dict[str, Any], has_paused: bool) -> Operation[ToolOutput]:
        run_id = _run_id_of(task, arguments)
        if not has_paused:
            return (yield from self._adapter.call(self._catalog, name, arguments, task, run_id))
        try:
            return (yield from self._adapter.resume(self._catalog, Pause(run_id=run_id or "", pending=[]), [], task))
        except Fault as fault:
            if fault.code != "UNKNOWN_RUN":
                raise
            # To run the program from its start would repeat its writes.
            text = "The paused run is gone, and its pending calls were not made. Its earlier writes stand."
            return ToolOutput(f"{text} An executor with a store keeps runs through a restart. {fault}", is_error=True)

    def _questions(self, task: Task, output: ToolOutput) -> tuple[Questions, RunnableConfig]:
        """Each pause is asked about in a subgraph of its own, so that an answer to one is never taken for another's."""
        pending = [call.index for call in output.pending]
        interrupts = sorted((one for one in task.interrupts if one["index"] in pending), key=lambda one: one["index"])
        # An interrupt is no approval, and only its tool can say what the later ones ask.
        pause = self._adapter.pause_of(output, with_plan=not interrupts)
        described = [_describe(task, asked) for asked in _to_approve(pause, interrupts)]
        questions = Questions(
            invocation=task.id,
            pause=dict(pause),
            request={"action_requests": [one[0] for one in described], "review_configs": [one[1] for one in described]},
            interrupts=interrupts,
            kept={"updates": task.updates, "artifacts": task.artifacts},
            answers=[],
        )
        return questions, internals.within(task.config, digest([output.run_id, pending, "questions"]))

    def _resume(self, task: Task, output: ToolOutput, asked: Mapping[str, Any] | None) -> Operation[ToolOutput]:
        if asked is None:
            pause = self._adapter.pause_of(output)
            return self._adapter.resume(
                self._catalog, pause, [Answer(False, _NOBODY_TO_ASK)] * len(pause["pending"]), task
            )
        task.updates, task.artifacts = asked["kept"]["updates"], list(asked["kept"]["artifacts"])
        task.answers += [one for one in asked["answers"] if "answer" in one]
        pause = cast(Pause, asked["pause"])
        decisions = iter(next((one["decisions"] for one in asked["answers"] if "decisions" in one), ()))
        to_approve = _to_approve(pause, asked["interrupts"])
        answers = [_answer_of(next(decisions)) if one in to_approve else Answer(True) for one in pause["pending"]]
        return self._adapter.resume(self._catalog, pause, answers, task)


def _origin_of(runtime: ToolRuntime[Any, Any] | None) -> Origin:
    if runtime is None:
        return Origin()
    user = runtime.server_info and runtime.server_info.user
    messages = calls.messages_of(runtime)
    # Without a checkpointer, LangGraph still gives the first message an id.
    thread = runtime.config.get("configurable", {}).get("thread_id", messages and getattr(messages[0], "id", None))
    turn = digest([len(messages), [call["id"] for call in calls.last_calls(runtime)]])
    return Origin(user.identity if user else None, str(thread) if thread or thread == 0 else None, turn)


def _run_id_of(task: Task, arguments: dict[str, Any]) -> str | None:
    settings = task.config.get("configurable", {})
    if settings.get("thread_id") is None:
        return None
    # The namespace has the task's id, which comes from the checkpoint's.
    return digest([[str(settings["thread_id"]), settings.get("checkpoint_ns"), task.context.tool_call_id], arguments])


def _mark_of(task: Task, arguments: dict[str, Any]) -> RunnableConfig | None:
    """Returns where it is noted that the run has paused, or None if an answer could not be sure to come back here.

    A ToolNode may run several calls as one task, which hands an answer to whichever asks first.
    """
    run_id = _run_id_of(task, arguments)
    if (
        not run_id
        or not internals.checkpointer_of(task.config)
        or not (internals.has_own_task(task.config) or task.is_first)
    ):
        return None
    settings = internals.within(task.config, run_id)["configurable"]
    return {"configurable": {key: settings[key] for key in ("thread_id", "checkpoint_ns")}}


def _to_approve(pause: Pause, interrupts: list[dict[str, Any]]) -> list[Asked]:
    interrupted = {one["index"] for one in interrupts}
    return [asked for asked in pause["pending"] if asked.get("index") not in interrupted]


def _describe(task: Task, asked: Asked) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns a call's action request and review config."""
    action: dict[str, Any] = {"name": asked["tool"], "args": asked["args"]}
    call = ToolCall(name=asked["tool"], args=asked["args"], id=task.id)
    review = task.review_of(call) or {"allowed_decisions": ["approve", "edit", "reject"]}
    if "description" in review:
        description = review["description"]
        action["description"] = (
            description(call, task.context.state, get_runtime()) if callable(description) else description
        )
    return action, {"action_name": asked["tool"], "allowed_decisions": review["allowed_decisions"]}


def _answer_of(decision: dict[str, Any]) -> Answer:
    if decision["type"] == "edit":
        return Answer(True, args=decision["edited_action"]["args"])
    return Answer(decision["type"] == "approve", decision.get("message"))


def _reply(task: Task, name: str, output: ToolOutput) -> Any:
    images = [{"type": "image", "base64": base64_of(image), "mime_type": image.mime_type} for image in output.images]
    content: Any = [{"type": "text", "text": output.text}, *images] if images else output.text
    if task.context is None:
        if output.is_error:
            raise ToolException(output.text)
        return content
    message = ToolMessage(
        content,
        name=name,
        tool_call_id=task.context.tool_call_id,
        status="error" if output.is_error else "success",
        artifact=task.artifacts or None,
    )
    return Command(update={**task.updates, "messages": [message]}) if task.updates else message
