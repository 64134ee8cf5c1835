import asyncio
import json

import pytest
from agents import (
    Agent,
    RunConfig,
    RunContextWrapper,
    Runner,
    RunState,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrailTripwireTriggered,
    function_tool,
    tool_input_guardrail,
)
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from conftest import plain
from pydantic import BaseModel
from shop import CAUGHT_REFUND, FAILS, MENDED, OUTCOMES, PLANNED_REFUNDS, TWO_REFUNDS, Shop, paying

from codemode import ToolError
from codemode.openai_agents import code_tools


def respond(call):
    """Runs the user's message as code, and then repeats the tool's result."""
    last = call.input[-1]
    if last.get("role") == "user":
        return [function_call("execute", {"code": last["content"]}, call_id="call-1")]
    return [assistant_message(plain(last["output"]))]


def model():
    return ScriptedModel([ModelStep.respond(respond) for _ in range(2)])


def run(tools, code, **options):
    return asyncio.run(Runner.run(Agent("shop", model=model(), tools=tools), code, **options)).final_output


class Greeting(BaseModel):
    text: str
    times: int


def test_tools_keep_their_validation_and_context():
    def greet(ctx: RunContextWrapper[str], name: str, times: int = 2, title: str | None = None) -> Greeting:
        """Greets someone."""
        return Greeting(text=f"{ctx.context} {name}", times=times)

    @function_tool(is_enabled=lambda ctx, agent: ctx.context == "admin")
    def audit():
        return "secret"

    tools = code_tools([greet, audit])
    assert "Greets someone" in tools[0].description
    assert "text: string" in tools[0].description
    assert run(tools, "tools.greet({name: 'a'})", context="Hello") == '{"text":"Hello a","times":2}'
    assert "name" in run(tools, "tools.greet({name: 1})")
    assert run(tools, "tools.audit()", context="admin") == "secret"
    assert "not enabled" in run(tools, "tools.audit()", context="me")


def test_a_model_for_the_whole_run_does_not_replace_the_driver():
    agent = Agent("shop", tools=code_tools([]))

    async def stream():
        result = Runner.run_streamed(agent, "6 * 7", run_config=RunConfig(model=model()))
        async for _ in result.stream_events():
            pass
        return result.final_output

    assert asyncio.run(stream()) == "42"


def test_a_failure_is_an_error_in_the_program_and_never_a_value():
    @function_tool(failure_error_function=lambda ctx, error: f"worded: {error}")
    def worded():
        raise ValueError("out of stock")

    @function_tool
    def hidden():
        raise ValueError("a password")

    @function_tool(timeout=0.01)
    async def slow():
        await asyncio.sleep(600)

    code = "Promise.all([tools.worded(), tools.hidden(), tools.slow()].map((p) => p.then(() => 0, (e) => e.message)))"
    messages = json.loads(run(code_tools([worded, hidden, slow]), code))
    assert messages[0] == "worded: out of stock"
    assert "password" not in messages[1]
    assert "timed out" in messages[2]


def test_guardrails_hold(tmp_path):
    shop = Shop(tmp_path)

    @tool_input_guardrail
    def guardrail(data):
        if "stop" in data.context.tool_arguments:
            return ToolGuardrailFunctionOutput.raise_exception()
        return ToolGuardrailFunctionOutput.reject_content("not that")

    tools = code_tools([function_tool(shop.write, tool_input_guardrails=[guardrail])])
    assert "not that" in run(tools, "tools.write({line: 'a'})")
    with pytest.raises(ToolInputGuardrailTripwireTriggered):
        run(tools, "tools.write({line: 'stop'}).catch(() => 'ignored')")
    assert shop.ledger == []


def turn(shop, message):
    def credit(amount: int):
        return shop.write(f"credit {amount}")

    async def is_large(ctx, arguments, call_id):
        return arguments["amount"] > 10

    @function_tool(needs_approval=is_large)
    def refund(amount: int):
        return shop.write(f"refund {amount}")

    async def go(agent):
        if message not in ("approve", "deny"):
            return await Runner.run(agent, message)
        state = await RunState.from_string(agent, shop.state.read_text())
        for item in state.get_interruptions():
            if message == "approve":
                state.approve(item)
            else:
                state.reject(item, rejection_message="too much")
        return await Runner.run(agent, state)

    with shop.executor() as executor:
        result = asyncio.run(go(Agent("shop", model=model(), tools=code_tools([credit, refund], executor=executor))))
    shop.state.write_text(result.to_state().to_string())
    return [[item.name, json.loads(item.arguments)] for item in result.interruptions] or result.final_output


def test_an_approval_resumes_in_a_new_process_and_holds_only_for_what_it_showed(tmp_path):
    shop = Shop(tmp_path)
    assert turn(shop, TWO_REFUNDS) == [["refund", {"amount": 50}]]
    shown = shop.state.read_text()
    assert shop.in_new_process(__file__, "approve") == [["refund", {"amount": 60}]]

    shop.state.write_text(shown)  # as when a button is pressed twice
    assert turn(shop, "approve") == [["refund", {"amount": 60}]]
    assert shop.ledger == ["credit 1", "refund 5", "refund 50"]

    assert turn(shop, "approve") == "done"
    assert shop.ledger == ["credit 1", "refund 5", "refund 50", "refund 60"]


def test_a_rejection_reaches_the_program(tmp_path):
    shop = Shop(tmp_path)
    turn(shop, CAUGHT_REFUND)
    output = turn(shop, "deny")
    assert "caught: " in output
    assert "too much" in output
    assert shop.ledger == ["credit 1"]


def test_only_a_deliberate_error_says_that_a_write_did_not_act():
    assert run(code_tools([paying(ToolError)]), OUTCOMES) == "error,unknown,unknown,error"


def test_a_repeat_is_stopped_in_its_own_chat_only(tmp_path):
    shop = Shop(tmp_path)
    tools = code_tools([shop.credit_tool()])

    def chat(history, **programs):
        steps = [[function_call("execute", {"code": code}, call_id=name)] for name, code in programs.items()]
        agent = Agent("shop", model=ScriptedModel([*steps, [assistant_message("finished")]]), tools=tools)
        return asyncio.run(Runner.run(agent, [*history, {"role": "user", "content": "go"}])).to_input_list()

    history = chat([], a=FAILS, b=MENDED)
    assert "repeatWrites" in history[-2]["output"]
    assert "repeatWrites" in chat(history, c=MENDED)[-2]["output"]
    assert plain(chat([], d=MENDED)[-2]["output"]) == "done"
    assert len(shop.ledger) == 2


def test_a_plan_is_approved_at_once(tmp_path):
    shop = Shop(tmp_path)
    assert turn(shop, PLANNED_REFUNDS) == [["refund", {"amount": 50}], ["refund", {"amount": 60}]]
    assert shop.in_new_process(__file__, "approve") == "done"
    assert shop.ledger == ["credit 1", "refund 5", "refund 50", "refund 60"]
