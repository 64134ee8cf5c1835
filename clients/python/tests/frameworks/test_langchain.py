import asyncio
from typing import Annotated

import pytest
from conftest import plain
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import InjectedToolCallId, StructuredTool, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode
from langgraph.types import Command, interrupt
from shop import CAUGHT_REFUND, FAILS, MENDED, OUTCOMES, PLANNED_REFUNDS, TWO_REFUNDS, Shop, paying

from codemode.langchain import code_tools

THREAD = {"configurable": {"thread_id": "1"}}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def calling(*programs):
    calls = [{"name": "execute", "args": {"code": code}, "id": f"call-{i}"} for i, code in enumerate(programs)]
    return AIMessage("", tool_calls=calls)


def agent_of(tools, *script, **options):
    return create_agent(Model(messages=iter([*script, "finished"])), tools, **options)


def outputs(state):
    return [f"{message.status}: {plain(message.content)}" for message in state["messages"] if message.type == "tool"]


def invoke(form, agent, *args, **options):
    return agent.invoke(*args, **options) if form == "sync" else asyncio.run(agent.ainvoke(*args, **options))


each_form = pytest.mark.parametrize("form", ["sync", "asyncio"])


@each_form
def test_tools_keep_their_validation_context_and_state(form):
    def greet(name: str, runtime: ToolRuntime[dict], state: Annotated[dict, InjectedState]) -> dict:
        """Greets someone."""
        return {"text": f"{runtime.context['greeting']} {name}", "messages": len(state["messages"])}

    @tool
    async def digits() -> str:
        """Returns text that looks like a number."""
        return "12"

    @tool
    def own_id(call_id: Annotated[str, InjectedToolCallId]) -> str:
        """Returns whether it was given an id."""
        return "yes" if call_id else "no"

    def refuse():
        raise ToolException("out of stock")

    handled = StructuredTool.from_function(refuse, description="Fails.", handle_tool_error=True)
    tools = code_tools([greet, digits, own_id, handled])
    assert "Greets someone" in tools[0].description
    assert "Promise<string>" in tools[0].description
    programs = [
        "[await tools.greet({name: 'a'}), await tools.digits(), await tools.own_id()]",
        "tools.greet({name: 1})",
        "tools.greet({name: 'a', state: {messages: []}})",
        "tools.refuse()",
    ]
    state = invoke(form, agent_of(tools, calling(*programs)), {"messages": ["go"]}, context={"greeting": "Hello"})
    good, wrong, forged, failed = outputs(state)
    assert good == 'success: [{"text":"Hello a","messages":2},"12","yes"]'
    assert wrong.startswith("error: ")
    assert forged.startswith("error: ")
    assert failed.startswith("error: ")
    assert "out of stock" in failed


def test_it_works_outside_a_graph():
    assert plain(code_tools([])[0].invoke({"code": "6 * 7"})) == "42"


def tools_of(shop, **options):
    def credit(amount: int):
        """Credits."""
        return shop.write(f"credit {amount}")

    def refund(amount: int):
        """Refunds."""
        return shop.write(f"refund {amount}")

    return code_tools([credit, refund], interrupt_on={"refund": True}, **options)


def turn(shop, message):
    with shop.executor() as executor, SqliteSaver.from_conn_string(str(shop.state)) as saver:
        tools = tools_of(shop, executor=executor)
        if message in ("approve", "reject"):
            answer = Command(resume={"decisions": [{"type": message, "message": "too much"}]})
            state = agent_of(tools, checkpointer=saver).invoke(answer, THREAD)
        else:
            state = agent_of(tools, calling(message), checkpointer=saver).invoke({"messages": ["go"]}, THREAD)
    return state["__interrupt__"][0].value["action_requests"] if "__interrupt__" in state else outputs(state)[-1]


def test_an_approval_resumes_in_a_new_process_and_holds_only_for_what_it_showed(tmp_path):
    shop = Shop(tmp_path)
    assert turn(shop, TWO_REFUNDS) == [{"name": "refund", "args": {"amount": 5}}]
    assert turn(shop, "approve") == [{"name": "refund", "args": {"amount": 50}}]
    shown = shop.state.read_bytes()
    assert shop.in_new_process(__file__, "approve") == [{"name": "refund", "args": {"amount": 60}}]

    shop.state.write_bytes(shown)  # as after a crash between the run's step and the graph's checkpoint
    assert turn(shop, "approve") == [{"name": "refund", "args": {"amount": 60}}]
    assert shop.ledger == ["credit 1", "refund 5", "refund 50"]

    assert turn(shop, "approve") == "success: done"
    assert shop.ledger == ["credit 1", "refund 5", "refund 50", "refund 60"]

    turn(shop, TWO_REFUNDS)  # the same code under the same call id, in a later turn, is another run
    assert shop.ledger[4:] == ["credit 1"]


def test_a_rejection_reaches_the_program(tmp_path):
    shop = Shop(tmp_path)
    turn(shop, CAUGHT_REFUND)
    output = turn(shop, "reject")
    assert "caught: " in output
    assert "too much" in output
    assert shop.ledger == ["credit 1"]


def test_an_answer_of_the_wrong_shape_is_asked_for_again(tmp_path):
    shop = Shop(tmp_path)
    agent = agent_of(tools_of(shop), calling(CAUGHT_REFUND), checkpointer=InMemorySaver())
    agent.invoke({"messages": ["go"]}, THREAD)
    assert "Resume with" in agent.invoke(Command(resume="no"), THREAD)["__interrupt__"][0].value["error"]
    assert outputs(agent.invoke(APPROVE, THREAD)) == ["success: refund 50"]


@each_form
def test_a_tools_own_interrupts(form, tmp_path):
    shop = Shop(tmp_path)

    def ship(item: str):
        """Ships."""
        return shop.write(f"{item} to {interrupt(f'{item} where?')}")

    def nag():
        """Asks twice."""
        return [interrupt("sure?"), interrupt("really?")]

    tools = code_tools([StructuredTool.from_function(shop.write, description="Writes."), ship, nag])
    code = """
        await tools.write({line: "first"});
        await Promise.all([tools.ship({item: "book"}), tools.ship({item: "pen"})]);
        await tools.nag();
    """
    agent = agent_of(tools, calling(code), checkpointer=InMemorySaver())
    asked = {one.value: one.id for one in invoke(form, agent, {"messages": ["go"]}, THREAD)["__interrupt__"]}
    answers = {asked["book where?"]: "Oslo", asked["pen where?"]: "Rome"}
    assert invoke(form, agent, Command(resume=answers), THREAD)["__interrupt__"][0].value == "sure?"
    assert "can pause only once" in outputs(invoke(form, agent, Command(resume="yes"), THREAD))[0]
    assert shop.ledger == ["first", "book to Oslo", "pen to Rome"]


def test_calls_that_share_a_tool_node_neither_repeat_nor_swap_answers(tmp_path):
    shop = Shop(tmp_path)
    graph = StateGraph(MessagesState).add_node("tools", ToolNode(tools_of(shop))).add_edge(START, "tools")
    agent = graph.compile(InMemorySaver())
    programs = ["tools.refund({amount: 1})", "tools.credit({amount: 2})", "tools.refund({amount: 3})"]
    in_turn = {**THREAD, "max_concurrency": 1}  # or one refund would be stopped as a repeat of the other
    agent.invoke({"messages": [calling(*programs)]}, in_turn)
    first, second, third = outputs(agent.invoke(APPROVE, in_turn))
    assert (first, second) == ("success: refund 1", "success: credit 2")
    assert "Nobody can be asked" in third
    assert shop.ledger == ["credit 2", "refund 1"]


def test_a_misspelt_tool_in_interrupt_on_is_reported():
    with pytest.raises(ValueError, match="refnud"):
        code_tools([], interrupt_on={"refnud": True})


def test_only_a_deliberate_error_says_that_a_write_did_not_act():
    node = ToolNode(code_tools([paying(ToolException)]), handle_tool_errors=True)
    agent = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    assert outputs(agent.invoke({"messages": [calling(OUTCOMES)]})) == ["success: error,unknown,unknown,error"]


@pytest.mark.parametrize("saver", [None, InMemorySaver()])
def test_a_repeat_is_stopped_in_its_own_chat_only(tmp_path, saver):
    shop = Shop(tmp_path)
    tools = code_tools([shop.credit_tool()])

    def chat(thread, *programs):
        agent = agent_of(tools, *map(calling, programs), checkpointer=saver)
        return outputs(agent.invoke({"messages": ["go"]}, saver and {"configurable": {"thread_id": thread}}))

    assert "repeatWrites" in chat("1", FAILS, MENDED)[1]
    assert chat("2", MENDED) == ["success: done"]
    assert len(shop.ledger) == 2


def test_a_plan_is_one_interrupt_whose_steps_are_decided_each(tmp_path):
    shop = Shop(tmp_path)
    agent = agent_of(tools_of(shop), calling(PLANNED_REFUNDS), checkpointer=InMemorySaver())
    asked = agent.invoke({"messages": ["go"]}, THREAD)["__interrupt__"][0].value["action_requests"]
    assert [call["args"]["amount"] for call in asked] == [5, 50, 60]
    agent.invoke(Command(resume={"decisions": [{"type": kind} for kind in ("approve", "approve", "reject")]}), THREAD)
    assert shop.ledger == ["credit 1", "refund 5", "refund 50"]
