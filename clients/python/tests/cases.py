"""Takes the steps of the shared cases, and prints what it sees. proof/clients/cases_test.go has the format.

Usage: cases.py sync|asyncio FILE [URL]
"""

import dataclasses
import json
import sys
import time
from pathlib import Path

from conftest import open_executor

from codemode import Cancellation, Decision, Fault, NeedsApproval, Provider, Tool, ToolError, current_call
from codemode._values import encode

OPTIONS = {
    "inputs": "inputs",
    "modules": "modules",
    "session": "session",
    "runId": "run_id",
    "recordCalls": "record_calls",
    "retainHandles": "retain_handles",
}


class Case:
    def __init__(self, executor, tools):
        self.executor = executor
        self.writes = []
        self.run_id = None
        self.handle = None
        members = [
            Tool(
                tool["name"],
                getattr(self, tool["does"]),
                input_schema=tool.get("inputSchema"),
                read_only=tool.get("readOnly", False),
                needs_approval=tool.get("needsApproval", False),
                enforce_schema=tool.get("enforceSchema", False),
            )
            for tool in tools
        ]
        self.tools = [Provider("t", members, order_writes=True)]

    async def echo(self, *args):
        return args

    def fail(self, details):
        raise ToolError(details.pop("message"), **details)

    def crash(self, *args):
        self.write(*args)
        raise ConnectionResetError("the connection was reset")

    def describe(self):
        call = current_call()
        return {"index": call.index, "key": call.key, "runId": call.run_id}

    def execute(self, code):
        return self.executor.execute(code).unwrap()

    def hang(self):
        current_call().cancelled.wait()

    def write(self, ms):
        time.sleep(ms / 1000)
        self.writes.append(ms)
        return ms

    def pause(self, ms):
        if not current_call().approved:
            raise NeedsApproval
        return self.write(ms)

    def take(self, step):
        match step.get("do"):
            case "resume":
                decisions = [Decision(**decision) for decision in step.get("decisions", ())]
                return self.executor.resume(step.get("runId", self.run_id), self.tools, decisions)
            case "invoke":
                return self.executor.invoke(self.handle, step["args"])
            case "release":
                assert self.executor.release(self.handle.execution)
                return None
            case "closeSession":
                return self.executor.close_session(step["session"])
        options = {ours: step[theirs] for theirs, ours in OPTIONS.items() if theirs in step}
        if "timeoutMs" in step:
            options["timeout"] = step["timeoutMs"] / 1000
        if step.get("mends"):
            options["retry_of"] = self.run_id
        if step.get("cancelOnLog"):
            cancellation = Cancellation()
            options |= {"cancellation": cancellation, "on_log": lambda _: cancellation.cancel()}
        result = self.executor.execute(step["code"], self.tools, **options)
        if step.get("retainHandles"):
            self.handle = result.value
        return result

    def observe(self, step):
        try:
            result = self.take(step)
        except Fault as fault:
            return {"fault": fault.code, "message": fault.message}
        if result is None:
            return {}
        self.run_id = result.run_id or self.run_id
        seen = {
            "result": result.value,
            "logs": [log.text for log in result.logs],
            "pending": [
                {key: value for key, value in dataclasses.asdict(call).items() if value is not None}
                for call in result.pending
            ],
            "calls": [f"{call.index} {call.tool} line {call.line} {call.outcome}" for call in result.calls],
        }
        if result.error:
            seen |= {"error": result.error.kind, "message": result.error.message, "line": result.error.line}
        return seen


def main(form, path, url=None):
    suite = json.loads(Path(path).read_text("utf-8"))
    executor = open_executor(form, url=url)
    for steps in (case["steps"] for case in suite["cases"]):
        case = Case(executor, suite["tools"])
        for step in steps:
            sys.stdout.buffer.write(encode(case.observe(step) | {"writes": case.writes}) + b"\n")
    executor.close()


main(*sys.argv[1:])
