"""The graph that asks a person about one pause. Its checkpoint keeps the question for the process that resumes."""

import operator
from contextvars import ContextVar
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from .internals import answering

asking: ContextVar[str] = ContextVar("codemode_asking")
"""The id of the invocation that is under way."""


class Questions(TypedDict):
    invocation: str
    """The id of the one that first asked."""
    pause: dict[str, Any]
    request: dict[str, Any]
    """The calls that need approval, as HumanInTheLoopMiddleware asks about them."""
    interrupts: list[dict[str, Any]]
    """Those of the tools themselves, each with its `value`, its `id` and the `index` of its call."""
    kept: dict[str, Any]
    """What the program's calls have given the application so far."""
    answers: Annotated[list[dict[str, Any]], operator.add]
    """The `decisions` on the request, and each interrupt with its `answer`."""


def _spread(state: Questions) -> list[Send]:
    """Each question is a task, so that all are put at once."""
    approvals = [{"request": state["request"]}] if state["request"]["action_requests"] else []
    return [Send("ask", {**one, "invocation": state["invocation"]}) for one in [*approvals, *state["interrupts"]]]


def _ask(state: dict[str, Any], config: RunnableConfig) -> dict[str, Any]:
    if state["invocation"] == asking.get():
        # Nobody has seen this pause yet, so an answer that is at hand was meant for another.
        return RunnableLambda(_collect).invoke(state, answering(config, [], {}))
    return _collect(state)


def _collect(question: dict[str, Any]) -> dict[str, Any]:
    if "request" in question:
        return {"answers": [{"decisions": _decisions_on(question["request"])}]}
    return {"answers": [{**question, "answer": interrupt(question["value"])}]}


def _decisions_on(request: dict[str, Any]) -> list[dict[str, Any]]:
    reviews = request["review_configs"]
    while True:
        answer = interrupt(request)
        given = answer.get("decisions") if isinstance(answer, dict) else None
        if isinstance(given, list) and len(given) == len(reviews) and all(map(_is_allowed, given, reviews)):
            return given
        # An exception would leave the wrong answer in the checkpoint for good.
        error = f'Resume with {{"decisions": [...]}}: {len(reviews)}, each of a "type" that review_configs allows'
        request = {**request, "error": error + ". An edit cannot name another tool"}


def _is_allowed(decision: object, review: dict[str, Any]) -> bool:
    if not isinstance(decision, dict) or decision.get("type") not in review["allowed_decisions"]:
        return False
    edit = decision.get("edited_action")
    is_same_tool = isinstance(edit, dict) and edit.get("name") == review["action_name"]
    return decision["type"] != "edit" or (is_same_tool and isinstance(decision["edited_action"].get("args"), dict))


_builder = StateGraph(Questions).add_node("ask", _ask, input_schema=dict)  # type: ignore[type-var]
ASK = _builder.add_conditional_edges(START, _spread).compile(name="codemode")
