"""Reads the daemon's answers into the public types. Members that a later daemon adds are ignored."""

from __future__ import annotations

import base64
from typing import Any

from ._errors import Fault
from ._types import CallRecord, Failure, File, Image, Log, ModelTool, PendingCall, Plan, Result, Stats, Step, ToolOutput


def read_result(answer: dict[str, Any]) -> Result:
    stats = answer.get("stats") or {}
    return Result(
        value=answer.get("result"),
        error=_read_failure(answer["error"]) if answer.get("error") else None,
        logs=read_logs(answer),
        stats=Stats(stats.get("engine", ""), stats.get("durationMs", 0), stats.get("toolCalls", 0)),
        run_id=answer.get("runId"),
        pending=_read_pending(answer),
        calls=[_read_call(call) for call in answer.get("calls") or ()],
        fetches=[_read_call(call) for call in answer.get("fetches") or ()],
        execution=answer.get("execution"),
        plan=_read_plan(answer["plan"]) if answer.get("plan") else None,
        files=_read_files(answer),
    )


def read_output(answer: dict[str, Any]) -> ToolOutput:
    # The connection answers with an error in place of a message that it could not read.
    if answer.get("error"):
        return ToolOutput(answer["error"]["message"], is_error=True)
    return ToolOutput(
        text=answer.get("text", ""),
        is_error=answer.get("isError", False),
        images=[Image(image["mimeType"], base64.b64decode(image["data"])) for image in answer.get("images") or ()],
        run_id=answer.get("runId"),
        pending=_read_pending(answer),
        question=answer.get("question", ""),
        fault=read_fault(answer["fault"]) if answer.get("fault") else None,
        plan=_read_plan(answer["plan"]) if answer.get("plan") else None,
        files=_read_files(answer),
    )


def read_fault(told: dict[str, Any]) -> Fault:
    fault = Fault(told["code"], told["message"], told.get("retryable", False), told.get("callsDispatched", 0))
    fault.run_id = told.get("runId")
    return fault


def read_model_tools(answer: dict[str, Any]) -> list[ModelTool]:
    return [
        ModelTool(tool["name"], tool["description"], tool["inputSchema"], tool.get("readOnly", False))
        for tool in answer["tools"]
    ]


def read_logs(answer: dict[str, Any]) -> list[Log]:
    return [Log(entry["level"], entry["text"]) for entry in answer.get("logs") or ()]


def _read_failure(error: dict[str, Any]) -> Failure:
    return Failure(
        kind=error["kind"],
        name=error.get("name", ""),
        message=error.get("message", ""),
        line=error.get("line"),
        column=error.get("column"),
        stack=error.get("stack"),
        earlier_run=error.get("earlierRun"),
    )


def _read_files(answer: dict[str, Any]) -> list[File]:
    return [File(file["name"], file["bytes"], file.get("path"), file.get("id")) for file in answer.get("files") or ()]


def _read_pending(answer: dict[str, Any]) -> list[PendingCall]:
    return [
        PendingCall(call["index"], call["provider"], call["tool"], call.get("args") or [], call.get("rule"))
        for call in answer.get("pending") or ()
    ]


def _read_plan(plan: dict[str, Any]) -> Plan:
    steps = [
        Step(
            step=step["step"],
            provider=step["provider"],
            tool=step["tool"],
            args=step["args"],
            shown=plan.get("shown", {}).get(str(step["step"]), step["args"]),
            index=step.get("index"),
            needs=step.get("needs", []),
            rule=step.get("rule"),
        )
        for step in plan["steps"]
    ]
    return Plan(
        plan["id"], plan["complete"], steps, plan.get("stopped", ""), plan.get("assumes", []), plan.get("question", "")
    )


def _read_call(call: dict[str, Any]) -> CallRecord:
    return CallRecord(
        index=call["index"],
        provider=call["provider"],
        tool=call["tool"],
        line=call.get("line", 0),
        start_ms=call.get("startMs", 0),
        duration_ms=call.get("durationMs", 0),
        outcome=call["outcome"],
        args=call.get("args", ""),
        reply=call.get("reply", ""),
    )
