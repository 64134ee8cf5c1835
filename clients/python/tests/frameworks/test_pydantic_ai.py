import asyncio

import pytest
from conftest import plain
from pydantic import BaseModel, Field
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunContext,
    Tool,
    ToolDenied,
    UserError,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.toolsets import FunctionToolset
from shop import CAUGHT_REFUND, FAILS, MENDED, OUTCOMES, PLANNED_REFUNDS, TWO_REFUNDS, Shop, paying

from codemode import Executor
from codemode.pydantic_ai import code_toolset


def model(messages, info):
    """Runs the user's message as code, and then repeats the tool's result."""
    last = messages[-1].parts[-1]
    if isinstance(last, UserPromptPart):
        return ModelResponse([ToolCallPart("execute", {"code": last.content})])
    return ModelResponse([TextPart(f"{last.outcome}: {plain(last.content)}")])


def agent_of(tools, **options):
    toolsets = [code_toolset(tools, **options)]
    return Agent(FunctionModel(model), toolsets=toolsets, output_type=[str, DeferredToolRequests])


class Item(BaseModel):
    sku: str
    count: int = Field(gt=0)


def test_tools_keep_their_validation_context_and_preparation():
    def order(ctx: RunContext[str], item: Item) -> Item:
        """Orders an item."""
        return Item(sku=f"{item.sku} for {ctx.deps} by {ctx.tool_name}", count=item.count)

    async def audit() -> str:
        return "secret"

    def no_sevens(ctx, item):
        if item.count == 7:
            raise ModelRetry("no sevens")

    async def only_admin(ctx, definition):
        return definition if ctx.deps == "admin" else None

    agent = agent_of([Tool(order, args_validator=no_sevens), FunctionToolset([Tool(audit, prepare=only_admin)])])
    assert (
        agent.run_sync("(await tools.order({sku: 'a', count: 1})).sku", deps="me").output
        == "success: a for me by order"
    )
    assert agent.run_sync("tools.audit()", deps="admin").output == "success: secret"
    for code, part in [
        ("tools.order({sku: 'a', count: 0})", "count"),
        ("tools.order({sku: 'a', count: 7})", "no sevens"),
        ("tools.audit()", "audit"),
        ("null.x", "TypeError"),
    ]:
        output = agent.run_sync(code, deps="me").output
        assert output.startswith("failed: ")
        assert part in output


def test_the_agents_hooks_see_each_call():
    seen = []

    class Audit(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            seen.append(call.tool_name)
            return args

    def ping() -> bytes:
        return b"\xff"

    agent = Agent(FunctionModel(model), toolsets=[code_toolset([ping])], capabilities=[Audit()])
    assert agent.run_sync("(await tools.ping())[0]").output == "success: 255"
    assert seen == ["execute", "ping"]


def test_a_tool_that_times_out_may_have_acted():
    async def slow():
        await asyncio.sleep(600)

    agent = agent_of([Tool(slow, timeout=0.01)])
    assert agent.run_sync("tools.slow().catch((error) => error.outcome)").output == "success: unknown"


def test_a_session_is_the_conversations():
    agent = agent_of([], session=lambda ctx: ctx.deps)
    agent.run_sync("const kept = 7", deps="mine")
    assert agent.run_sync("kept", deps="mine").output == "success: 7"
    assert agent.run_sync("kept", deps="theirs").output.startswith("failed: ")


def turn(shop, message):
    def credit(amount: int):
        return shop.write(f"credit {amount}")

    def refund(ctx: RunContext, amount: int):
        if amount > 10 and not ctx.tool_call_approved:
            raise ApprovalRequired({"why": "large"})
        return shop.write(f"refund {amount}")

    with shop.executor() as executor:
        agent = agent_of([credit, refund], executor=executor)
        if message in ("approve", "deny"):
            history = ModelMessagesTypeAdapter.validate_json(shop.state.read_bytes())
            (call,) = next(item for item in reversed(history) if isinstance(item, ModelResponse)).tool_calls
            results = DeferredToolResults(approvals={call.tool_call_id: message == "approve" or ToolDenied("too much")})
            result = agent.run_sync(message_history=history, deferred_tool_results=results)
        else:
            result = agent.run_sync(message)
    shop.state.write_bytes(result.all_messages_json())
    if isinstance(result.output, str):
        return result.output
    return result.output.metadata[result.output.approvals[0].tool_call_id]["pending"]


def test_an_approval_resumes_in_a_new_process_and_holds_only_for_what_it_showed(tmp_path):
    shop = Shop(tmp_path)
    first = {"index": 2, "tool": "refund", "args": {"amount": 50}, "metadata": {"why": "large"}}
    assert turn(shop, TWO_REFUNDS) == [first]
    shown = shop.state.read_bytes()
    assert shop.in_new_process(__file__, "approve")[0]["args"] == {"amount": 60}

    shop.state.write_bytes(shown)  # as when a button is pressed twice
    assert turn(shop, "approve")[0]["args"] == {"amount": 60}
    assert shop.ledger == ["credit 1", "refund 5", "refund 50"]

    assert turn(shop, "approve") == "success: done"
    assert shop.ledger == ["credit 1", "refund 5", "refund 50", "refund 60"]


def test_a_denial_reaches_the_program(tmp_path):
    shop = Shop(tmp_path)
    turn(shop, CAUGHT_REFUND)
    output = turn(shop, "deny")
    assert output.startswith("denied: too much")
    assert "caught: " in output
    assert shop.ledger == ["credit 1"]


def test_a_history_without_its_metadata_needs_that_of_the_requests(tmp_path):
    shop = Shop(tmp_path)
    agent = agent_of([Tool(shop.write, requires_approval=True)])
    paused = agent.run_sync("tools.write({line: 'once'})")
    history = paused.all_messages()
    for message in history:
        message.metadata = None
    with pytest.raises(UserError, match="which run had paused"):
        agent.run_sync(message_history=history, deferred_tool_results=paused.output.build_results(approve_all=True))
    results = paused.output.build_results(approve_all=True, metadata=paused.output.metadata)
    assert agent.run_sync(message_history=history, deferred_tool_results=results).output == "success: once"
    assert shop.ledger == ["once"]


def test_only_a_deliberate_error_says_that_a_write_did_not_act():
    agent = agent_of([paying(ModelRetry)])
    assert agent.run_sync(OUTCOMES.replace('"time out", ', "")).output == "success: error,unknown,error"
    with pytest.raises(TimeoutError):
        agent.run_sync(OUTCOMES, conversation_id="chat")
    assert "repeatWrites" in agent.run_sync("tools.pay({how: 'time out'})", conversation_id="chat").output


def test_a_repeat_is_stopped_in_its_own_chat_only(tmp_path):
    shop = Shop(tmp_path)
    agent = agent_of([shop.credit_tool()])
    history = agent.run_sync(FAILS).all_messages()
    assert "repeatWrites" in agent.run_sync(MENDED, message_history=history).output
    assert agent.run_sync(MENDED).output == "success: done"
    assert len(shop.ledger) == 2


def test_nothing_crosses_identities():
    agent = agent_of([], session=lambda ctx: "main", identity=lambda ctx: ctx.deps)
    agent.run_sync("const salary = 7", deps="ann")
    assert agent.run_sync("salary", deps="ann").output == "success: 7"
    assert agent.run_sync("salary", deps="bob").output.startswith("failed: ")
    with pytest.raises(ValueError, match="identity"):
        agent.run_sync("salary", deps=None)


def test_a_plan_is_approved_at_once(tmp_path):
    shop = Shop(tmp_path)
    assert [call["args"]["amount"] for call in turn(shop, PLANNED_REFUNDS)] == [50, 60]
    assert shop.in_new_process(__file__, "approve") == "success: done"
    assert shop.ledger == ["credit 1", "refund 5", "refund 50", "refund 60"]


def test_files_come_from_the_context_and_go_to_the_application(tmp_path):
    saved = {}
    with Executor(args=[f"--output-dir={tmp_path}"]) as executor:
        agent = agent_of(
            [],
            executor=executor,
            files=lambda ctx: {"in": ctx.deps.encode()},
            on_file=lambda file, ctx: saved.update({ctx.deps: executor.read_file(file)}),
        )
        agent.run_sync('await codemode.save("out", await codemode.load("in"))', deps="ada")
    assert saved == {"ada": b"ada"}
