import asyncio

import pytest
from compare import FIVE, ROW, SAVE, call, comparer, leak, paying, play, row, saving
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    after_model,
    wrap_tool_call,
)
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import StructuredTool, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field
from test_langchain import APPROVE, THREAD, Model, agent_of, calling, each_form, outputs

import codemode
from codemode.langchain import code_tools


def message_of(number, step):
    calls = [{"name": name, "args": args, "id": f"{number}-{i}"} for i, (name, args) in enumerate(step)]
    return AIMessage("", tool_calls=calls)


def drive(tools, settings, steps, decide, seen):
    script = [message_of(*numbered) for numbered in enumerate(steps)]
    if "handle_tool_errors" in settings:
        graph = StateGraph(MessagesState).add_node("tools", ToolNode(tools, **settings)).add_edge(START, "tools")
        agent, given = graph.compile(InMemorySaver()), script
    else:
        agent, given = (
            agent_of(tools, *script, checkpointer=InMemorySaver(), middleware=settings.get("middleware", ())),
            ["go"],
        )
    invoke = (lambda *args: asyncio.run(agent.ainvoke(*args))) if settings.get("form") == "asyncio" else agent.invoke
    state = invoke({"messages": given}, THREAD)
    while "__interrupt__" in state:
        seen.asked.append(state["__interrupt__"])
        answers = {one.id: answer_to(one.value, decide) for one in state["__interrupt__"]}
        state = invoke(Command(resume=answers), THREAD)
    messages = [message for message in state["messages"] if message.type == "tool"]
    seen.told, seen.kept = str([m.content for m in messages]), str([m.artifact for m in messages])


def answer_to(question, decide):
    is_review = isinstance(question, dict) and "action_requests" in question
    return {"decisions": [decide] * len(question["action_requests"])} if is_review else decide


compare = comparer(drive, code_tools)
PAY = [call("pay", amount=500)]
YES = {"type": "approve"}


def guarded(*middleware, **settings):
    return lambda ledger: ([paying(ledger)], {"middleware": middleware, **settings})


@each_form
@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_human_in_the_loop(form, mode):
    case = guarded(HumanInTheLoopMiddleware({"pay": True}, interrupt_mode=mode), form=form)
    compare(case, PAY, decide=YES, effects=[500], rounds=1)
    compare(case, PAY, decide={"type": "reject", "message": "too much"}, effects=[], rounds=1, told=["too much"])
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 5}}}
    compare(case, PAY, decide=edit, effects=[5], rounds=1)
    compare(case, FIVE, decide=YES, effects=[1, 2, 3, 4, 5], rounds=1)


def test_a_review_with_a_condition():
    review = {"allowed_decisions": ["reject"], "when": lambda request: request.tool_call["args"]["amount"] > 100}
    case = guarded(HumanInTheLoopMiddleware({"pay": review}))
    compare(case, FIVE, PAY, decide={"type": "reject"}, effects=[1, 2, 3, 4, 5], rounds=1)


def test_wrappers_and_hooks():
    @wrap_tool_call
    def refuse(request, handler):
        if request.tool_call["name"] == "pay":
            return ToolMessage("Not today.", tool_call_id=request.tool_call["id"], status="error")
        return handler(request)

    @after_model
    def forbid(state, runtime):
        if any(one["name"] == "pay" for one in state["messages"][-1].tool_calls):
            raise PermissionError

    compare(guarded(refuse), PAY, effects=[], told=["Not today."])
    compare(guarded(forbid), PAY, effects=[], raised=PermissionError)
    compare(guarded(ModelCallLimitMiddleware(run_limit=3, exit_behavior="error")), FIVE, effects=[1, 2, 3, 4, 5])


@each_form
def test_the_limit_on_calls(form):
    steps = [[one] for one in FIVE[:3]]
    compare(guarded(ToolCallLimitMiddleware(tool_name="pay", run_limit=1), form=form), *steps, effects=[1])
    limits = ToolCallLimitMiddleware(tool_name="pay", thread_limit=2)
    seen = play(drive, guarded(limits, HumanInTheLoopMiddleware({"pay": True}), form=form), steps, code_tools, YES)
    assert seen.effects == [1, 2]
    programs = [call("execute", code="tools.pay({amount: 1})")]
    twice = lambda ledger: (code_tools([paying(ledger)]), {"middleware": [limits], "form": form})  # noqa: E731
    assert play(drive, twice, [programs * 3, programs, programs]).effects == [1, 1]


def test_errors():
    def query():
        raise ToolException("postgres://app:hunter2@db/shop refused")

    worded = StructuredTool.from_function(query, description="Asks.", handle_tool_error="The database is down.")
    secret = {"effects": [], "hidden": ["hunter2"]}
    compare(lambda _: ([worded], {}), [call("query")], told=["The database is down."], **secret)
    compare(lambda ledger: ([leak, paying(ledger)], {}), [call("leak")], PAY, raised=ConnectionError, **secret)
    compare(lambda _: ([leak], {"handle_tool_errors": "Try later."}), [call("leak")], told=["Try later."], **secret)


def test_what_a_tool_returns():
    class User(BaseModel):
        name: str
        token: str = Field(repr=False)

    def users():
        """Lists."""
        return [User(name="ann", token="T0K"), "ann@example.com"]

    @tool(response_format="content_and_artifact")
    def search():
        """Searches."""
        return "2 documents", [{"id": 17}]

    def case(ledger):
        redact = PIIMiddleware("email", apply_to_tool_results=True)
        return [users, search, paying(ledger)], {"middleware": [HumanInTheLoopMiddleware({"pay": True}), redact]}

    expected = {"told": ["ann", "2 documents"], "hidden": ["T0K", "17", "@example"], "kept": ["{'id': 17}"]}
    compare(case, [call("users"), call("search")], PAY, decide=YES, effects=[500], rounds=1, **expected)


@each_form
def test_a_tools_own_interrupts_are_put_together(form):
    def case(ledger):
        def pay(amount: int):
            """Pays."""
            ledger.append((amount, interrupt(f"{amount}?")))

        return [pay], {"form": form}

    compare(case, FIVE, decide="yes", effects=[(amount, "yes") for amount in range(1, 6)], rounds=1)


def test_a_tool_that_is_an_agent():
    class Echo(Model):
        def _generate(self, messages, *args, **options):
            self.messages = iter([f"said: {messages[-1].content}"])
            return super()._generate(messages, *args, **options)

    def asking(sub):
        def ask(q: str):
            """Asks."""
            return sub.invoke({"messages": [q]})["messages"][-1].content

        return ask

    def echoing(ledger):
        tools = [asking(create_agent(Echo(messages=iter([])))), paying(ledger)]
        return tools, {"middleware": [HumanInTheLoopMiddleware({"pay": True})]}

    def paying_inside(ledger):
        review = [HumanInTheLoopMiddleware({"pay": True})]
        return [asking(agent_of([paying(ledger)], message_of(9, [call("pay", amount=7)]), middleware=review))], {}

    steps = [call("ask", q="one")], PAY, [call("ask", q="two")]
    compare(echoing, *steps, decide=YES, effects=[500], rounds=1, told=["said: one", "said: two"])
    compare(paying_inside, [call("ask", q="one")], decide=YES, effects=[7], rounds=1, told=["finished"])


def test_a_run_that_a_restart_has_lost_calls_nothing():
    ledger, saver = [], InMemorySaver()

    def turn(due, script, given):
        notes = [StructuredTool.from_function(lambda: ledger.append("note"), name="note", description="Notes.")]
        dues = [StructuredTool.from_function(lambda: due, name="due", description="Is due.")]
        with codemode.Executor() as executor:
            tools = code_tools([*notes, *dues, paying(ledger)], {"pay": True}, executor=executor)
            return agent_of(tools, *script, checkpointer=saver).invoke(given, THREAD)

    turn(10, [calling("await tools.note(); await tools.pay({amount: await tools.due()})")], {"messages": ["go"]})
    assert "The paused run is gone" in outputs(turn(9000, [], APPROVE))[0]
    assert ledger == ["note"]


def test_writes_that_were_rolled_back_are_made_again():
    table = []

    @wrap_tool_call
    def twice(request, handler):
        if request.tool_call["name"] == "execute":
            with codemode.Writes() as writes:
                handler(request)
                table.clear()
                writes.undone()
        return handler(request)

    play(drive, lambda _: ([paying(table)], {"middleware": [twice]}), [PAY], code_tools)
    assert table == [500]


def test_a_session_goes_on_without_a_decision():
    tools = code_tools([paying([])], {"pay": True}, session=lambda runtime: "s")
    agent = agent_of(tools, calling("tools.pay({amount: 1})"), calling("1 + 1"), checkpointer=InMemorySaver())
    assert "__interrupt__" in agent.invoke({"messages": ["go"]}, THREAD)
    assert outputs(agent.invoke({"messages": ["never mind"]}, THREAD))[-1] == "success: 2"


def test_bytes_and_the_values_of_pandas():
    seen = play(drive, lambda ledger: ([saving(ledger), row], {}), [], code_tools, code=f"{SAVE}; tools.row()")
    assert seen.effects == [b"\x00\xff\x80"]
    assert ROW in seen.told


def test_a_tool_that_steers_the_graph_stays_the_models():
    final = StructuredTool.from_function(lambda: "bye", name="final", description="Ends.", return_direct=True)
    assert code_tools([final])[-1] is final
