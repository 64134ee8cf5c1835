"""All the private names of LangGraph that the adapter uses.

LangGraph tells a tool neither which node runs it nor which middleware guards it, and a program's calls must pass both.
If a name here is gone in a later release, the call raises, and no tool is called.
"""

import dataclasses
import itertools
import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.tools.base import _format_output
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import msg_content_output

_SCRATCHPAD = "__pregel_scratchpad"


def calling_node() -> ToolNode | None:
    frame: FrameType | None = sys._getframe()
    while frame and not isinstance(frame.f_locals.get("self"), ToolNode):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None


def node_like(node: ToolNode | None, tools: list[BaseTool]) -> ToolNode:
    """Returns a node for other tools, with the same wrappers and the same handling of errors."""
    if node is None:
        return ToolNode(tools)
    return ToolNode(
        tools,
        handle_tool_errors=node._handle_tool_errors,
        messages_key=node._messages_key,
        wrap_tool_call=node._wrap_tool_call,
        awrap_tool_call=node._awrap_tool_call,
    )


def node_input(call: Mapping[str, Any], state: object) -> dict[str, Any]:
    return {"__type": "tool_call_with_context", "tool_call": call, "state": state}


def watched(tool: BaseTool, watch: Callable[[Any], Any], watch_async: Callable[[Any], Any]) -> BaseTool:
    """Returns a copy whose function is wrapped, since a node has turned a value into text by the time it returns."""
    copy = tool.model_copy()
    vars(copy).update(_run=watch(tool._run), _arun=watch_async(tool._arun))
    return copy


def words(value: object) -> Any:
    """Returns the content of the message that a node makes of a tool's value."""
    message: Any = _format_output(value, None, "id", "name", "success")
    return msg_content_output(message.content)


def is_in_graph(config: RunnableConfig) -> bool:
    return _SCRATCHPAD in config.get("configurable", {})


def has_own_task(config: RunnableConfig) -> bool:
    return bool(config.get("metadata", {}).get("langgraph_path", [""])[0] == "__pregel_push")


def checkpointer_of(config: RunnableConfig) -> Any:
    return config.get("configurable", {}).get("__pregel_checkpointer")


def graph_of(config: RunnableConfig) -> Any:
    """Returns what runs the graph, which has its `nodes` and its `channels`."""
    return config["configurable"]["__pregel_call"].keywords["schedule_task"].__self__


def within(config: RunnableConfig, name: str) -> RunnableConfig:
    """Returns a configuration under which a subgraph has its own checkpoints, however often the task is run."""
    if not is_in_graph(config):
        return config
    settings = config["configurable"]
    scratchpad = dataclasses.replace(settings[_SCRATCHPAD], subgraph_counter=itertools.count().__next__)
    namespace = f"{settings['checkpoint_ns']}|codemode:{name}"
    return {**config, "configurable": {**settings, "checkpoint_ns": namespace, _SCRATCHPAD: scratchpad}}


def answering(config: RunnableConfig, own: list[Any], by_id: Mapping[str, Any]) -> RunnableConfig:
    """Returns a configuration in which `interrupt` has only these answers: in turn, and by id in subgraphs."""
    if not is_in_graph(config):
        return config
    settings = config["configurable"]
    scratchpad = dataclasses.replace(
        settings[_SCRATCHPAD],
        resume=list(own),
        interrupt_counter=itertools.count().__next__,
        get_null_resume=lambda _=False: None,
    )
    resuming = {"__pregel_resuming": bool(own or by_id), "__pregel_resume_map": dict(by_id)}
    return {
        **config,
        "configurable": {**settings, **resuming, _SCRATCHPAD: scratchpad, "__pregel_send": lambda _: None},
    }
