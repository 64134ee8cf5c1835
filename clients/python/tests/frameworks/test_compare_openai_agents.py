import asyncio
import dataclasses
import json
import sys
import types
from typing import Any

from agents import Agent, AgentHooks, RunContextWrapper, RunHooks, Runner, ToolTimeoutError, function_tool
from agents.mcp import MCPServerStdio, MCPUtil
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from compare import FIVE, ROW, SAVE, call, comparer, leak, paying, play, row, saving
from pydantic import BaseModel, Field

from codemode.openai_agents import code_tools


async def drive_async(tools, settings, steps, decide, seen):
    script = iter(enumerate(steps))

    def respond(request):
        seen.told = " ".join(str(item["output"]) for item in request.input if "output" in item)
        number, step = next(script, (0, ()))
        calls = [function_call(*one, call_id=f"{number}-{i}") for i, one in enumerate(step)]
        return calls or [assistant_message("done")]

    model = ScriptedModel([ModelStep.respond(respond) for _ in range(len(steps) + 1)])
    agent = Agent("shop", model=model, tools=tools, hooks=settings.get("agent_hooks"))
    result = await Runner.run(agent, "go", hooks=settings.get("hooks"))
    while result.interruptions:
        seen.asked.append(result.interruptions)
        state = result.to_state()
        for item in result.interruptions:
            (state.approve if decide(json.loads(item.arguments)) else state.reject)(item)
        result = await Runner.run(agent, state, hooks=settings.get("hooks"))


def drive(*args):
    try:
        asyncio.run(drive_async(*args))
    except Exception as error:
        raise error.__cause__ if isinstance(error.__cause__, PermissionError | ConnectionError) else error  # noqa: B904


compare = comparer(drive, code_tools)
PAY = [call("pay", amount=500)]


def test_approvals_are_asked_for_together():
    async def is_large(ctx, arguments, call_id):
        return arguments["amount"] > 1

    def gated(setting):
        return lambda ledger: ([function_tool(paying(ledger), needs_approval=setting)], {})

    compare(gated(True), FIVE, decide=lambda args: args["amount"] != 3, effects=[1, 2, 4, 5], rounds=1)
    compare(gated(is_large), FIVE, decide=lambda args: False, effects=[1], rounds=1)


def test_hooks():
    class Forbids:
        async def on_tool_start(self, context, agent, tool):
            if tool.name == "pay":
                raise PermissionError

    for name, base in (("hooks", RunHooks), ("agent_hooks", AgentHooks)):
        settings = {name: types.new_class("Hooks", (Forbids, base))()}
        case = lambda ledger, s=settings: ([function_tool(paying(ledger))], s)  # noqa: E731
        compare(case, PAY, PAY, effects=[], raised=PermissionError)

    def audited(ledger):
        class Audit(RunHooks):
            async def on_tool_end(self, context, agent, tool, result):
                ledger.extend([result] if tool.name == "pay" else [])

        return [function_tool(paying(ledger), needs_approval=True)], {"hooks": Audit()}

    compare(audited, PAY, decide=lambda args: True, effects=[500, "paid 500"], rounds=1)


def test_errors_and_timeouts():
    async def slow():
        await asyncio.sleep(600)

    def having(function, **options):
        return lambda ledger: ([function_tool(function, **options), function_tool(paying(ledger))], {})

    compare(having(leak), [call("leak")], effects=[], hidden=["hunter2"], told=["An error occurred"])
    compare(having(leak, failure_error_function=None), [call("leak")], PAY, effects=[], raised=ConnectionError)
    raising = having(slow, timeout=0.05, timeout_behavior="raise_exception")
    compare(raising, [call("slow")], PAY, effects=[], raised=ToolTimeoutError)
    worded = having(slow, timeout=0.05, timeout_error_function=lambda ctx, error: "Too slow.")
    compare(worded, [call("slow")], effects=[], told=["Too slow."])


def test_hidden_fields():
    class User(BaseModel):
        name: str
        token: str = Field(repr=False)

    @dataclasses.dataclass
    class Key:
        owner: User
        secret: str = dataclasses.field(repr=False)

    @dataclasses.dataclass
    class Card:
        number: str

        def __repr__(self):
            return "a card"

    def everything():
        return [Key(User(name="ann", token="T0K"), "S3C"), Card("4242")]

    case = lambda _: ([function_tool(everything)], {})  # noqa: E731
    compare(case, [call("everything")], effects=[], told=["ann", "a card"], hidden=["T0K", "S3C", "4242"])


def test_bytes_and_the_values_of_pandas():
    def case(ledger):
        def keep(value: Any, nested: dict):
            ledger.extend([value, nested])

        return [saving(ledger), function_tool(keep, strict_mode=False), row], {}

    keep = "await tools.keep({value: new Uint8Array([255]), nested: {a: [new Uint8Array([1])]}})"
    seen = play(drive, case, [], code_tools, code=f"{SAVE}; {keep}; tools.row()")
    assert seen.effects == [b"\x00\xff\x80", b"\xff", {"a": [b"\x01"]}], seen
    assert ROW in seen.told


SERVER = """
import anyio
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent

server = MCPServer("shop")

@server.tool()
def charge() -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text="card declined")], is_error=True)

@server.tool()
async def slow() -> str:
    await anyio.sleep(600)

server.run()
"""


def test_an_mcp_servers_refusal_and_silence():
    code = """const all = [];
    for (const tool of ["charge", "slow"]) all.push(await tools[tool]().catch((e) => `${e.outcome}: ${e.message}`));
    all"""

    async def go(seen):
        async with MCPServerStdio(
            {"command": sys.executable, "args": ["-c", SERVER]}, client_session_timeout_seconds=60
        ) as server:
            tools = await MCPUtil.get_function_tools(server, False, RunContextWrapper(None), Agent("shop"))
            server.session._session_read_timeout_seconds = 2
            await drive_async(code_tools(tools), {}, [[call("execute", code=code)]], None, seen)

    seen = play(lambda *args: asyncio.run(go(args[-1])), lambda _: ([], {}), [])
    assert '"undefined: card declined","unknown: ' in seen.told, seen
