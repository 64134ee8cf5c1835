import asyncio
from dataclasses import replace

import pytest
from compare import FIVE, ROW, SAVE, call, comparer, leak, paying, play, row, saving
from pydantic import Field
from pydantic.dataclasses import dataclass
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    Tool,
    ToolApproved,
    ToolDenied,
    ToolReturn,
    UsageLimitExceeded,
    UsageLimits,
    UserError,
)
from pydantic_ai.capabilities import AbstractCapability, PrepareTools
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.toolsets import FunctionToolset
from test_pydantic_ai import agent_of

from codemode import Fault, Writes
from codemode.pydantic_ai import code_toolset


def drive(tools, settings, steps, decide, seen):
    script = iter(steps)

    def model(messages, info):
        parts = [part for message in messages[1:] if isinstance(message, ModelRequest) for part in message.parts]
        seen.told = " ".join(p.model_response_str() if isinstance(p, ToolReturnPart) else str(p) for p in parts)
        return ModelResponse([ToolCallPart(*one) for one in next(script, ())] or [TextPart("done")])

    toolset = FunctionToolset(tools) if isinstance(tools, list) else tools
    agent = Agent(FunctionModel(model), toolsets=[toolset], output_type=[str, DeferredToolRequests])
    result = agent.run_sync("go", **settings)
    while isinstance(result.output, DeferredToolRequests):
        ids = [one.tool_call_id for one in result.output.approvals]
        seen.asked.append(ids)
        results = DeferredToolResults(approvals=dict.fromkeys(ids, decide), metadata={i: {"by": "ann"} for i in ids})
        result = agent.run_sync(message_history=result.all_messages(), deferred_tool_results=results, **settings)
    seen.kept = result.all_messages_json().decode()


compare = comparer(drive, code_toolset)
PAY = [call("pay", amount=500)]


def gated(ledger):
    return [Tool(paying(ledger), requires_approval=True)], {}


def test_approvals():
    compare(gated, PAY, decide=True, effects=[500], rounds=1)
    compare(gated, PAY, decide=ToolDenied("too much"), effects=[], rounds=1, told=["too much"])
    compare(gated, PAY, decide=ToolApproved(override_args={"amount": 5}), effects=[5], rounds=1, told=["paid 5"])
    compare(gated, FIVE, decide=True, effects=[1, 2, 3, 4, 5], rounds=1)


@pytest.mark.parametrize(("steps", "edit"), [(PAY, {"code": "1"}), (FIVE, {"amount": 5})])
def test_an_edit_that_fits_no_one_call_pays_nothing(steps, edit):
    seen = play(drive, gated, [steps], code_toolset, ToolApproved(override_args=edit))
    assert (seen.raised, seen.effects) == (UserError, [])


def test_a_tool_that_asks_itself_gets_the_metadata_of_the_approval():
    def case(ledger):
        def pay(ctx: RunContext, amount: int):
            if not ctx.tool_call_approved:
                raise ApprovalRequired
            ledger.append((amount, ctx.tool_call_metadata["by"]))

        return [pay], {}

    compare(case, FIVE, decide=True, effects=[(amount, "ann") for amount in range(1, 6)], rounds=1)


def test_prepare_tools():
    def preparing(change):
        async def prepare(ctx, definitions):
            return [one for one in (change(d) if d.name == "pay" else d for d in definitions) if one]

        return lambda ledger: ([paying(ledger)], {"capabilities": [PrepareTools(prepare)]})

    hidden = play(drive, preparing(lambda d: None), [PAY], code_toolset)
    assert hidden.effects == play(drive, preparing(lambda d: None), [PAY]).effects == []
    compare(preparing(lambda d: replace(d, kind="unapproved")), PAY, decide=False, effects=[], rounds=1)


def test_prepare_is_asked_before_each_call():
    def case(ledger):
        async def once(ctx, definition):
            return None if ledger else definition

        return [Tool(paying(ledger), prepare=once)], {}

    compare(case, [call("pay", amount=1)], [call("pay", amount=2)], effects=[1])


def test_an_exception_ends_the_agents_run_and_is_not_for_the_model():
    class Limit(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            if args.get("amount", 0) > 100:
                raise PermissionError
            return args

    def limited(ledger):
        return [paying(ledger)], {"capabilities": [Limit()]}

    compare(limited, PAY, [call("pay", amount=100)], effects=[], raised=PermissionError)
    leaking = lambda ledger: ([leak, paying(ledger)], {})  # noqa: E731
    compare(leaking, [call("leak")], PAY, effects=[], raised=ConnectionError, hidden=["hunter2"])


def test_a_hook_may_word_an_exception():
    class Word(AbstractCapability):
        async def on_tool_execute_error(self, ctx, *, call, tool_def, args, error):
            raise ModelRetry("Try later.")

    worded = lambda _: ([leak], {"capabilities": [Word()]})  # noqa: E731
    compare(worded, [call("leak")], effects=[], told=["Try later."], hidden=["hunter2"])


def test_the_limit_on_calls():
    def case(ledger):
        return [paying(ledger)], {"usage_limits": UsageLimits(tool_calls_limit=2)}

    compare(case, *([one] for one in FIVE), effects=[1, 2], raised=UsageLimitExceeded)


def test_what_a_tool_returns():
    @dataclass
    class User:
        name: str
        token: str = Field(exclude=True)

    def user():
        return User("ann", "T0K")

    def check():
        return ToolReturn("ok", content=["Do not ship"], metadata={"audit": 1})

    def case(ledger):
        return [user, check, *gated(ledger)[0]], {}

    steps = [call("user"), call("check")], PAY
    expected = {"told": ["ann", "Do not ship"], "hidden": ["T0K", "audit"], "kept": ['{"audit":1}']}
    compare(case, *steps, decide=True, effects=[500], rounds=1, **expected)


def test_a_sequential_tool_never_overlaps():
    def case(ledger):
        running = []

        async def step():
            running.append(1)
            await asyncio.sleep(0.02)
            ledger.append(len(running))
            running.pop()

        return [Tool(step, sequential=True)], {}

    for options in ({"parallel": True}, {"read_only": ["step"]}):
        comparer(drive, lambda tools, o=options: code_toolset(tools, **o))(case, [call("step")] * 3, effects=[1] * 3)
    seen = play(drive, lambda ledger: (code_toolset(case(ledger)[0]), {}), [[call("execute", code="tools.step()")] * 3])
    assert seen.effects == [1] * 3


def test_bytes_and_the_values_of_pandas():
    seen = play(drive, lambda ledger: ([saving(ledger), row], {}), [], code_toolset, code=f"{SAVE}; tools.row()")
    assert seen.effects == [b"\x00\xff\x80"]
    assert ROW in seen.told


def test_runs_and_shapes_belong_to_their_session():
    issued = []

    def issue(ctx: RunContext):
        issued.append(ctx.deps)
        return {f"key_of_{ctx.deps}": 1}

    def model(messages, info):
        last = messages[-1].parts[-1]
        if isinstance(last, ToolReturnPart):
            return ModelResponse([TextPart(last.content)])
        return ModelResponse([ToolCallPart(*script.pop())])

    agent = Agent(FunctionModel(model), toolsets=[code_toolset([issue], session=lambda ctx: ctx.deps)])
    script = [call("execute", code="await tools.issue(); oops()")]
    run_id = agent.run_sync("go", deps="ann").output.split('"runId":"')[1].split('"')[0]
    script = [call("search", query="issue"), call("execute", code="tools.issue()", retryOf=run_id)]
    assert "UNKNOWN_RUN" in agent.run_sync("go", deps="bob").output
    assert "key_of_ann" not in agent.run_sync("go", deps="bob").output
    script = [call("search", query="issue")]
    assert "key_of_ann" in agent.run_sync("go", deps="ann").output
    assert issued == ["ann"]
    with pytest.raises(ValueError, match="session"):
        agent_of([], session=lambda ctx: "").run_sync("1")


@pytest.mark.parametrize("policy", [{"deny": ["pya"]}, {"confirm": ["tool.pay"]}])
def test_a_pattern_that_matches_no_tool_is_refused(policy):
    with pytest.raises(Fault, match="matches no tool"):
        agent_of([paying([])], policy=policy).run_sync("tools.pay({amount: 1})")


def test_writes_that_were_rolled_back_are_made_again():
    table = []
    agent = agent_of(gated(table)[0] + [Tool(lambda: table.append("before"), name="note")])
    paused = agent.run_sync("await tools.note(); await tools.pay({amount: 1})")
    approval = {
        "message_history": paused.all_messages(),
        "deferred_tool_results": paused.output.build_results(approve_all=True),
    }
    with Writes() as writes:
        agent.run_sync(**approval)
        table.remove(1)
        writes.undone()
    for _ in range(2):
        assert agent.run_sync(**approval).output == "success: paid 1"
    assert table == ["before", 1]


def test_a_session_goes_on_without_a_decision_and_has_logs_and_inputs():
    logs = []
    options = {"session": lambda ctx: "s", "on_log": logs.append, "inputs": lambda ctx: {"rate": ctx.deps}}
    agent = agent_of(gated([])[0], **options)
    assert isinstance(agent.run_sync("tools.pay({amount: 1})").output, DeferredToolRequests)
    assert agent.run_sync("console.log('hi'); rate * 2", deps=21).output == "success: 42"
    assert [log.text for log in logs] == ["hi"]
