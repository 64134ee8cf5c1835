"""JSON-RPC with one daemon: see docs/protocol.md.

A connection has a thread that reads and one that writes. So it belongs to no event loop, and sending need not block.
No listener is called with the lock held.
"""

from __future__ import annotations

import queue
import re
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from ._answers import read_fault
from ._errors import Fault, message_of, unavailable
from ._threads import start_thread
from ._transport import Lost, Transport
from ._values import decode, encode

_GREETING_WAIT_SECONDS = 30
_CLOSE_WAIT_SECONDS = 6

# The daemon writes these members first.
_HEAD = re.compile(rb'\{"jsonrpc":"2\.0","id":(\d+),"(method|result)"')


@dataclass
class Outcome:
    """How a request ended."""

    answer: dict[str, Any] = field(default_factory=dict)
    fault: Fault | None = None
    local: bool = False
    """The fault was made here, not by the daemon."""
    resend: bool = False
    """The daemon never began the request, and another connection may take it."""


class Listener(Protocol):
    """The caller's side of a request in progress. Its methods must neither block nor raise."""

    def serve(self, call: Incoming) -> None: ...

    def log(self, logs: list[dict[str, Any]]) -> None: ...

    def end(self, outcome: Outcome) -> None: ...


class Incoming:
    """A `callTool`, `checkTool` or `fetch` of the daemon's."""

    def __init__(self, connection: Connection, call_id: int, method: str, params: dict[str, Any]) -> None:
        self.connection = connection
        self.id = call_id
        self.method = method
        self.params = params
        self.withdrawn = threading.Event()
        self.on_withdrawn: Callable[[], object] | None = None

    def withdraw(self) -> None:
        self.withdrawn.set()
        if self.on_withdrawn:
            self.on_withdrawn()


class _Greeter:
    """Listens for the answer to `initialize`."""

    def __init__(self, on_end: Callable[[Outcome], None]) -> None:
        self.end = on_end

    def serve(self, call: Incoming) -> None:
        pass

    def log(self, logs: list[dict[str, Any]]) -> None:
        pass


class Connection:
    def __init__(self, dial: Callable[[], Transport]) -> None:
        self.greeting: dict[str, Any] | None = None
        self.retired = False
        """Later runs need another connection."""
        self.toolkits: weakref.WeakKeyDictionary[object, dict[str, Any]] = weakref.WeakKeyDictionary()
        """What `prepareToolkit` answered, for each toolkit that has used this connection."""
        self.unused_toolkits: queue.SimpleQueue[str] = queue.SimpleQueue()
        """The ids of those that have been collected, and are yet to be released."""
        self.gone = threading.Event()

        self._lock = threading.Lock()
        self._writing = threading.Lock()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._requests: dict[int, Listener] = {}
        self._calls: dict[int, Incoming] = {}
        self._last_id = 0
        self._ending: Outcome | None = None
        self._transport: Transport | None = None

        silence = unavailable(f"The daemon did not answer within {_GREETING_WAIT_SECONDS} s")
        self._greeting_timer = threading.Timer(_GREETING_WAIT_SECONDS, self.close, [silence])
        self._greeting_timer.daemon = True
        self._greeting_timer.start()
        self.request("initialize", b'{"protocol":1}', _Greeter(self._greeted))
        start_thread("reader", lambda: self._read(dial))

    def request(self, method: str, params: bytes, listener: Listener) -> int:
        """Sends a request and returns its id. The listener's `end` is called once, unless the request is abandoned."""
        with self._lock:
            self._last_id += 1
            request_id = self._last_id
            ending = self._ending
            if ending is None:
                self._requests[request_id] = listener
                self._send(b'"id":%d,"method":"%s","params":%s' % (request_id, method.encode(), params))
        if ending and ending.fault:
            listener.end(Outcome(fault=ending.fault, local=True, resend=ending.fault.retryable))
        return request_id

    def cancel(self, request_id: int) -> None:
        """Asks the daemon to end a run, which it still answers."""
        self._send(b'"method":"cancel","params":{"id":%d}' % request_id)

    def abandon(self, request_id: int) -> Listener | None:
        """Forgets a request, and withdraws the calls that it has in flight."""
        with self._lock:
            listener = self._requests.pop(request_id, None)
            calls = [call for call in self._calls.values() if call.params["run"] == request_id]
            for call in calls:
                del self._calls[call.id]
        for call in calls:
            call.withdraw()
        return listener

    def answer(self, call: Incoming, member: bytes, may_block: bool = False) -> None:
        """Sends the `result` or `error` of a call, unless it was withdrawn."""
        if self._take_call(call.id):
            self._send(b'"id":%d,%s' % (call.id, member), may_block)

    def is_serving(self, call: Incoming) -> bool:
        return call.id in self._calls

    def close(self, fault: Fault, resend: bool = False) -> None:
        """Ends every request with the fault, and begins to close the transport."""
        with self._lock:
            if self._ending:
                return
            self._ending = Outcome(fault=fault, local=True, resend=resend)
            self.retired = True
            request_ids = list(self._requests)
        for request_id in request_ids:
            self.cancel(request_id)  # or a child would give it time to finish
        self._outbox.put(None)
        for request_id in request_ids:
            self._end(request_id, self._ending)

    def hang_up(self) -> None:
        """Closes a connection that has no request left. It takes no lock, so the garbage collector may call it."""
        self._outbox.put(None)

    def wait_closed(self) -> None:
        if not self.gone.wait(_CLOSE_WAIT_SECONDS) and self._transport:
            self._transport.abort()

    def disown(self) -> None:
        """In the child of a fork, where the threads are gone and the lock may be held for ever."""
        self._lock = threading.Lock()
        self._calls = {}
        if self._transport:
            self._transport.disown()

    def _send(self, members: bytes, may_block: bool = False) -> None:
        message = b'{"jsonrpc":"2.0",%s}' % members
        # Waking the writer takes longer than a quick tool does.
        if may_block and self._transport and self._outbox.empty() and self._writing.acquire(blocking=False):
            try:
                self._transport.write(message)
            finally:
                self._writing.release()
        else:
            self._outbox.put(message)

    def _greeted(self, outcome: Outcome) -> None:
        self._greeting_timer.cancel()
        if outcome.fault:
            self.close(outcome.fault)
        else:
            self.greeting = outcome.answer

    def _read(self, dial: Callable[[], Transport]) -> None:
        try:
            transport = dial()
            self._transport = transport
            start_thread("writer", lambda: self._write(transport))
            lost = transport.read(self._receive)
        except Lost as error:
            lost = error
        except Exception as error:
            lost = Lost(unavailable(f"Lost the daemon: {message_of(error)}"))
        self.close(lost.fault, lost.orderly)
        self.gone.set()

    def _write(self, transport: Transport) -> None:
        for message in iter(self._outbox.get, None):
            with self._writing:
                transport.write(message)
        self._writing.acquire()  # for good, so that nobody writes to a closed transport
        transport.close()

    def _receive(self, text: bytes) -> None:
        try:
            try:
                message = decode(text)
            except (ValueError, RecursionError) as error:
                self._refuse(text, error)
            else:
                self._route(message)
        except Exception as error:
            self.close(Fault("UNAVAILABLE", f"The daemon broke the protocol: {message_of(error)}"))

    def _refuse(self, text: bytes, error: Exception) -> None:
        """Fails only the call or the run that has a value which Python cannot read."""
        head = _HEAD.match(text)
        if head is None:
            raise error
        if head[2] == b"method":
            self._send_error(int(head[1]), -32000, f"The arguments cannot be read: {error}")
            return
        failure = {"kind": "value", "name": "TypeError", "message": f"The answer cannot be returned: {error}"}
        self._end(int(head[1]), Outcome({"error": failure}))

    def _route(self, message: dict[str, Any]) -> None:
        method = message.get("method")
        params = message.get("params") or {}
        if method is None:
            self._respond(message)
        elif message.get("id") is not None:
            self._serve(message["id"], method, params)
        elif method == "log":
            listener = self._requests.get(params["run"])
            if listener:
                listener.log(params["logs"])
        elif method == "cancel":
            call = self._take_call(params["id"])
            if call:
                call.withdraw()
        elif method == "draining":
            self.retired = True

    def _respond(self, message: dict[str, Any]) -> None:
        error = message.get("error")
        if not isinstance(message.get("id"), int):
            raise ValueError(error["message"] if error else "a response has no id")
        if not error:
            if not isinstance(message.get("result"), dict):
                raise ValueError("a response has no result")
            self._end(message["id"], Outcome(message["result"]))
            return
        data = error.get("data") or {}
        fault = read_fault(data.get("fault") or {"code": "UNAVAILABLE", "message": error["message"]})
        resend = data.get("resend") is True
        if resend:  # a refusal can overtake the notice of the drain
            self.retired = True
        self._end(message["id"], Outcome(data, fault, resend=resend))

    def _serve(self, call_id: int, method: str, params: dict[str, Any]) -> None:
        if method not in ("callTool", "checkTool", "fetch"):
            self._send_error(call_id, -32601, f"there is no method {method}")
            return
        call = Incoming(self, call_id, method, params)
        with self._lock:
            listener = self._requests.get(params["run"])
            if listener:
                self._calls[call_id] = call
        if listener:
            listener.serve(call)
        else:
            self._send_error(call_id, -32000, "The run has ended")

    def _send_error(self, call_id: int, code: int, message: str) -> None:
        self._send(b'"id":%s,"error":%s' % (encode(call_id), encode({"code": code, "message": message})))

    def _take_call(self, call_id: int) -> Incoming | None:
        with self._lock:
            return self._calls.pop(call_id, None)

    def _end(self, request_id: int, outcome: Outcome) -> None:
        listener = self.abandon(request_id)
        if listener:
            listener.end(outcome)
