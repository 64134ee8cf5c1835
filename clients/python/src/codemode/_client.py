"""The protocol's methods as operations, and the connections that carry them."""

from __future__ import annotations

import atexit
import base64
import contextlib
import dataclasses
import os
import queue
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._answers import read_logs, read_output, read_result
from ._calls import served_calls
from ._command import find_command
from ._connection import Connection, Incoming, Outcome
from ._errors import Fault
from ._options import (
    ExecuteOptions,
    ExecutorOptions,
    GivenFiles,
    LimitedOptions,
    Policy,
    ResumeOptions,
    RunOptions,
    ToolkitCallOptions,
    ToolkitOptions,
    ToolkitResumeOptions,
    camel_case,
    check_names,
    flags_of,
    limits_of,
    strings_of,
)
from ._request import Operation, Plan, Request
from ._tools import Grant, Tools
from ._transport import Child, Transport, WebSocket, endpoint_of
from ._types import Decision, File, Handle, PlanDecision, Result, ToolOutput
from ._values import with_handles

# The seconds before a request that a draining daemon never began is sent again.
_RESEND_PAUSES = (0.0, 0.025, 0.1, 0.4)


class Catalog:
    """A toolkit as the client knows it. Each connection prepares it once."""

    def __init__(self, tools: Tools, options: ToolkitOptions) -> None:
        check_names(options, ToolkitOptions)
        policy = options.get("policy") or {}
        check_names(policy, Policy, "policy")
        self.grant = Grant(tools)
        self.params = camel_case(options)
        self.params["policy"] = camel_case(policy) or None
        self.params["providers"] = self.grant.declare(described=True)


class Client:
    """What an Executor and an AsyncExecutor are underneath. Any thread and any event loop may use it."""

    def __init__(self, options: ExecutorOptions) -> None:
        check_names(options, ExecutorOptions)
        self._dial = _dialer(options)
        self._is_remote = options.get("url") is not None
        self._limits = limits_of(options)
        self._modules = dict(options.get("modules") or {})
        self._fetch = options.get("fetch")
        self._outbound = _outbound_of(options)
        self._lock = threading.Lock()
        self._connections: list[Connection] = []
        """Those that are finishing their runs, and last the current one."""
        self._closed = False
        self._grants: weakref.WeakKeyDictionary[Handle, Grant] = weakref.WeakKeyDictionary()
        _clients.add(self)
        weakref.finalize(self, _hang_up, self._connections).atexit = False

    def info(self) -> Operation[dict[str, Any]]:
        answer = yield from self._send(Plan("initialize", {"protocol": 1}))
        return {name: value for name, value in answer.items() if name != "logs"}

    def execute(self, code: str, tools: Tools, options: ExecuteOptions) -> Operation[Result]:
        check_names(options, ExecuteOptions)
        if not isinstance(code, str):
            raise TypeError(f"The code must be a string, not {type(code).__name__}")
        grant = Grant(tools)
        params = {
            **self._authority(options),
            "providers": grant.declare(described=False),
            "inputs": options.get("inputs"),
            "modules": {**self._modules, **(options.get("modules") or {})} or None,
            "recordCalls": options.get("record_calls") or None,
            "retainHandles": options.get("retain_handles") or None,
            "runId": options.get("run_id"),
            "session": options.get("session"),
            "retryOf": options.get("retry_of"),
            "stopRepeats": options.get("stop_repeats") or None,
            "repeatWrites": options.get("repeat_writes"),
            "plan": options.get("plan") or None,
            "files": self._given(options.get("files")),
            "code": code,
        }
        answer = yield from self._send(self._run("execute", params, grant, options))
        return self._result(answer, grant)

    def resume(
        self, run_id: str, tools: Tools, decisions: Iterable[Decision | PlanDecision], options: ResumeOptions
    ) -> Operation[Result]:
        check_names(options, ResumeOptions)
        grant = Grant(tools)
        params = {
            **self._authority(options),
            "runId": run_id,
            "plan": options.get("plan") or None,
            "files": self._given(options.get("files")),
            **_decisions_of(decisions),
            "providers": grant.declare(described=False),
            "recordCalls": options.get("record_calls") or None,
        }
        answer = yield from self._send(self._run("resume", params, grant, options))
        return self._result(answer, grant)

    def invoke(
        self, handle: Handle, args: Sequence[Any], tools: Tools | None, options: RunOptions
    ) -> Operation[Result]:
        check_names(options, RunOptions)
        if not isinstance(handle, Handle):
            raise TypeError("That is not a handle: run the program with retain_handles, and take one from its value")
        remembered = self._grants.get(handle)
        grant = remembered if remembered and tools is None else Grant(tools or ())
        plan = self._run("invoke", {"execution": handle.execution, "handle": handle.id, "args": args}, grant, options)
        plan.native |= remembered is None  # another executor's run may have native outbound
        return self._result((yield from self._send(plan)), grant)

    def release(self, execution: str, identity: str | None) -> Operation[bool]:
        try:
            yield from self._send(Plan("release", {"execution": execution, "identity": identity}))
        except Fault as fault:
            if fault.code != "UNKNOWN_EXECUTION":
                raise
            return False
        return True

    def close_session(self, session: str, identity: str | None) -> Operation[None]:
        yield from self._send(Plan("closeSession", {"session": session, "identity": identity}))

    def cancel(self, run_id: str, identity: str | None) -> Operation[Result]:
        params = {"runId": run_id, "cancel": True, "identity": identity}
        return read_result((yield from self._send(Plan("resume", params))))

    def read_file(self, file: File, identity: str | None) -> Operation[bytes]:
        if file.path:
            return Path(file.path).read_bytes()
        whole = bytearray()
        while True:
            part = yield from self._send(Plan("readFile", {"id": file.id, "offset": len(whole), "identity": identity}))
            whole += base64.b64decode(part["data"])
            if len(whole) >= part["bytes"]:
                return bytes(whole)

    def undone(self, run_id: str, index: int | None, identity: str | None) -> Operation[None]:
        yield from self._send(Plan("undone", {"runId": run_id, "index": index, "identity": identity}))

    def prepare(self, catalog: Catalog) -> Operation[dict[str, Any]]:
        return self._attempt(lambda connection, _: self._prepare(connection, catalog))

    def describe_toolkit(self, catalog: Catalog, identity: str | None) -> Operation[dict[str, Any]]:
        return self._send(Plan("describeToolkit", {"identity": identity}), catalog)

    def call_toolkit(
        self, catalog: Catalog, name: str, arguments: Mapping[str, Any], options: ToolkitCallOptions
    ) -> Operation[ToolOutput]:
        check_names(options, ToolkitCallOptions)
        params = {
            "name": name,
            "limits": self._limits_for(options),
            "inputs": options.get("inputs"),
            "runId": options.get("run_id"),
            "session": options.get("session"),
            "turn": options.get("turn"),
            "files": self._given(options.get("files")),
            "arguments": arguments,
        }
        return read_output((yield from self._send(self._run("callToolkit", params, catalog.grant, options), catalog)))

    def resume_toolkit(
        self, catalog: Catalog, run_id: str, decisions: Iterable[Decision | PlanDecision], options: ToolkitResumeOptions
    ) -> Operation[ToolOutput]:
        check_names(options, ToolkitResumeOptions)
        params = {"limits": self._limits_for(options), "runId": run_id, **_decisions_of(decisions)}
        params |= {"session": options.get("session"), "files": self._given(options.get("files"))}
        return read_output((yield from self._send(self._run("resumeToolkit", params, catalog.grant, options), catalog)))

    def close(self) -> None:
        """Blocks until a child has exited."""
        with self._lock:
            self._closed = True
            connections = list(self._connections)
        _close(connections)

    def disown(self) -> None:
        """In the child of a fork: leaves the connections to the parent. The next run makes its own."""
        self._lock = threading.Lock()
        for connection in self._connections:
            connection.disown()
        self._connections.clear()

    def _given(self, files: GivenFiles | None) -> dict[str, dict[str, str]] | None:
        """A daemon at a URL may be on another machine, so it gets the bytes."""
        given = {}
        for name, file in (files or {}).items():
            if not isinstance(file, str | os.PathLike):
                given[name] = {"data": base64.b64encode(file).decode()}
            elif self._is_remote:
                given[name] = {"data": base64.b64encode(Path(file).read_bytes()).decode()}
            else:
                given[name] = {"path": str(Path(file).resolve())}
        return given or None

    def _authority(self, options: LimitedOptions) -> dict[str, Any]:
        return {"limits": self._limits_for(options), "outbound": self._outbound}

    def _limits_for(self, options: LimitedOptions) -> dict[str, object] | None:
        return camel_case(self._limits | limits_of(options)) or None

    def _prepare(self, connection: Connection, catalog: Catalog) -> Operation[Outcome]:
        known = connection.toolkits.get(catalog)
        if known:
            return Outcome(known)
        with contextlib.suppress(queue.Empty):
            while True:
                yield Request(connection, Plan("releaseToolkit", {"toolkit": connection.unused_toolkits.get_nowait()}))
        params = {**self._authority({}), "modules": self._modules or None, **catalog.params}
        outcome = yield Request(connection, Plan("prepareToolkit", params))
        if not outcome.fault:
            connection.toolkits[catalog] = outcome.answer
            weakref.finalize(catalog, connection.unused_toolkits.put, outcome.answer["toolkit"])
        return outcome

    def _run(self, method: str, params: dict[str, Any], grant: Grant, options: RunOptions) -> Plan:
        served = served_calls.get()
        trace = options.get("trace") or (served[-1].params.get("trace") if served else None)
        # Logs are streamed even with no on_log, so that they outlive the connection.
        params = {"streamLogs": True, "trace": trace, **params}
        params |= {"identity": options.get("identity"), "conversation": options.get("conversation")}
        native = self._outbound is not None and self._outbound["mode"] == "native"
        return Plan(method, params, grant, self._fetch, options, native)

    def _result(self, answer: dict[str, Any], grant: Grant) -> Result:
        result = read_result(answer)
        execution = result.execution
        if execution is None:
            return result

        def make_handle(number: int) -> Handle:
            handle = Handle(execution, number)
            self._grants[handle] = grant
            return handle

        return dataclasses.replace(result, value=with_handles(result.value, make_handle))

    def _send(self, plan: Plan, catalog: Catalog | None = None) -> Operation[dict[str, Any]]:
        def on(connection: Connection, parent: Incoming | None) -> Operation[Outcome]:
            params = dict(plan.params)
            if parent and plan.grant:
                params["parent"] = parent.id
            if catalog:
                prepared = yield from self._prepare(connection, catalog)
                if prepared.fault:
                    return prepared
                params["toolkit"] = prepared.answer["toolkit"]
            return (yield Request(connection, dataclasses.replace(plan, params=params)))

        return self._attempt(on)

    def _attempt(self, on: Callable[[Connection, Incoming | None], Operation[Outcome]]) -> Operation[dict[str, Any]]:
        """Returns the answer, or raises the fault. A nested run stays on its parent's connection, which has room."""
        parent = self._parent()
        pauses = [] if parent else list(_RESEND_PAUSES)
        while True:
            outcome = yield from on(parent.connection if parent else self._connection(), parent)
            if outcome.fault is None:
                return outcome.answer
            if not outcome.resend or not pauses:
                outcome.fault.logs = read_logs(outcome.answer)
                raise outcome.fault
            yield pauses.pop(0)

    def _parent(self) -> Incoming | None:
        """Finds the call of this client's that the caller is serving, if it is still in flight."""
        for call in reversed(served_calls.get()):
            if call.connection in self._connections and call.connection.is_serving(call):
                return call
        return None

    def _connection(self) -> Connection:
        with self._lock:
            if self._closed:
                raise _closed()
            if not self._connections or self._connections[-1].retired:
                self._connections[:] = [connection for connection in self._connections if not connection.gone.is_set()]
                self._connections.append(Connection(self._dial))
            return self._connections[-1]


def _decisions_of(decisions: Iterable[Decision | PlanDecision]) -> dict[str, Any]:
    members: list[dict[str, Any]] = []
    params: dict[str, Any] = {"decisions": members}
    for decision in decisions:
        if isinstance(decision, PlanDecision):
            params["plan"] = {"id": decision.id, "approve": decision.approve, "reason": decision.reason}
            params["plan"]["except"] = list(decision.except_steps)
            continue
        if not isinstance(decision, Decision):
            raise TypeError(f"{decision!r} is not a Decision. Use a pending call's approve() or deny()")
        members.append({"index": decision.index, "approve": decision.approve, "reason": decision.reason})
        if decision.for_run:
            members[-1]["forRun"] = True
        if decision.args is not None:
            members[-1]["args"] = decision.args
    return params


def _dialer(options: ExecutorOptions) -> Callable[[], Transport]:
    url = options.get("url")
    for name in ("token", "ssl") if url is None else ("command", "args", "engine", "store"):
        if options.get(name) is not None:
            reason = "needs url" if url is None else "is for a daemon that the executor starts, not one at a url"
            raise TypeError(f"The option {name} {reason}")
    if url is not None:
        endpoint = endpoint_of(url)
        return lambda: WebSocket(endpoint, options.get("token"), options.get("ssl"))
    command = os.fspath(options.get("command") or find_command())
    flags = flags_of(options)
    # A variable, since a URL may have a password, and anyone can list a process's flags.
    store = options.get("store")
    variables = {"CODEMODE_STORE": os.fspath(store)} if store else {}
    return lambda: Child(command, flags, variables)


def _outbound_of(options: ExecutorOptions) -> dict[str, Any] | None:
    if options.get("allow_hosts") is None:
        return {"mode": "caller"} if options.get("fetch") else None
    if options.get("fetch"):
        raise TypeError("Give fetch or allow_hosts, not both")
    hosts = strings_of(options, "allow_hosts")
    # To the daemon, no list means every host that its operator allows.
    if not hosts:
        raise ValueError("allow_hosts must name at least one host")
    return {"mode": "native", "allowHosts": hosts}


def _closed() -> Fault:
    return Fault("CLOSED", "The executor is closed")


def _close(connections: list[Connection]) -> None:
    for connection in connections:
        connection.close(_closed())
    for connection in connections:
        connection.wait_closed()


def _hang_up(connections: list[Connection]) -> None:
    for connection in connections:
        connection.hang_up()


_clients: weakref.WeakSet[Client] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for client in list(_clients):
        client.close()


def _disown_all() -> None:
    for client in list(_clients):
        client.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)
