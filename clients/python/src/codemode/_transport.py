"""The two ways to a daemon: a child process, and a WebSocket."""

from __future__ import annotations

import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from ssl import SSLContext
from typing import TYPE_CHECKING, Protocol, cast
from urllib.parse import urlsplit

from ._command import environment_for
from ._errors import Fault, message_of, unavailable
from ._threads import start_thread

if TYPE_CHECKING:
    from websockets.http11 import Response

_EXIT_WAIT_SECONDS = 5
_WRONG_USAGE = 2
_GOING_AWAY = 1001
_KEEP_ALIVE_SECONDS = 15


class Lost(Exception):
    """The transport is gone. If that was orderly, the daemon never began the requests that are unanswered."""

    def __init__(self, fault: Fault, orderly: bool = False) -> None:
        self.fault = fault
        self.orderly = orderly


class Transport(Protocol):
    """An open connection. One thread reads, and one other at a time writes or closes. All three may block."""

    def read(self, receive: Callable[[bytes], None]) -> Lost:
        """Passes on each message, until the transport is gone."""

    def write(self, message: bytes) -> None:
        """Sends a message. If that fails, `read` finds out why."""

    def close(self) -> None:
        """Ends the connection, which makes `read` return."""

    def abort(self) -> None:
        """Ends a connection whose `write` or `close` is stuck."""

    def disown(self) -> None:
        """In the child of a fork: lets go of the descriptors, and sends nothing."""


class Child:
    """A daemon of one's own. It exits when its input ends, so it cannot outlive Python for long, however that dies."""

    def __init__(self, command: str, flags: list[str], variables: dict[str, str]) -> None:
        self._command = command
        self._last_output = b""
        self._output_ended = threading.Event()
        try:
            self._process = subprocess.Popen(
                [command, "serve", "--stdio", *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,  # a buffer has a lock, which a fork could inherit while it is held
                env=environment_for(command) | variables,
                start_new_session=True,  # Ctrl-C is for Python, which cancels the run and keeps the daemon
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            advice = "Install the wheel for this platform, or set the option command or url"
            raise Lost(Fault("UNAVAILABLE", f"Cannot start {command} ({error.strerror}). {advice}")) from error
        self._stdin = cast(io.FileIO, self._process.stdin)
        self._stdout = cast(io.FileIO, self._process.stdout)
        self._stderr = cast(io.FileIO, self._process.stderr)
        start_thread("stderr", self._forward_stderr)

    def read(self, receive: Callable[[bytes], None]) -> Lost:
        parts: list[bytes] = []
        with self._stdout:
            for chunk in iter(lambda: self._stdout.read(1 << 16), b""):
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    message = b"".join([*parts, end])
                    parts.clear()
                    receive(message)
                if rest:
                    parts.append(rest)
        status = self._wait()
        self._output_ended.wait(1)
        output = self._last_output.decode(errors="replace").strip()
        text = f"{self._command} exited with status {status}" + (f": {output}" if output else "")
        # A panic in Go has the same status as a wrong flag.
        if status == _WRONG_USAGE and "goroutine " not in output:
            return Lost(Fault("INVALID_REQUEST", text))
        return Lost(unavailable(text))

    def write(self, message: bytes) -> None:
        rest = memoryview(message + b"\n")
        with contextlib.suppress(OSError):
            while rest:
                rest = rest[self._stdin.write(rest) :]

    def close(self) -> None:
        self._stdin.close()
        self._wait()

    def abort(self) -> None:
        self._process.kill()
        self._process.wait()

    def disown(self) -> None:
        # While a fork held the daemon's input open, the daemon would outlive its parent.
        for pipe in (self._stdin, self._stdout, self._stderr):
            pipe.close()
        self._process.returncode = 0  # it is not this process's to wait for

    def _wait(self) -> int:
        try:
            return self._process.wait(_EXIT_WAIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()

    def _forward_stderr(self) -> None:
        with self._stderr:
            for chunk in iter(lambda: self._stderr.read(4096), b""):
                self._last_output = (self._last_output + chunk)[-2000:]
                with contextlib.suppress(Exception):  # a program may have no standard error
                    sys.stderr.write(chunk.decode(errors="replace"))
        self._output_ended.set()


def endpoint_of(url: str) -> str:
    """Returns the WebSocket's URL, given that or the daemon's."""
    parts = urlsplit(url)
    if parts.scheme not in ("ws", "wss", "http", "https") or not parts.hostname:
        raise ValueError("url must start with ws://, wss://, http:// or https://, and name a host")
    path = "/v1/ws" if parts.path in ("", "/") else parts.path
    return parts._replace(scheme=parts.scheme.replace("http", "ws"), path=path).geturl()


class WebSocket:
    """A daemon that is already running."""

    def __init__(self, url: str, token: str | Callable[[], str] | None, ssl: SSLContext | None) -> None:
        from websockets.exceptions import InvalidStatus
        from websockets.sync.client import connect

        self._daemon = f"the daemon at {urlsplit(url).netloc.rpartition('@')[2]}"  # the rest of a URL may be secret
        self._stack = contextlib.ExitStack()
        try:
            secret = (token() if callable(token) else token or "").strip()
            if not secret.isprintable():
                raise ValueError("the token has a control character")
            connecting = connect(
                url,
                ssl=ssl,
                additional_headers={"Authorization": f"Bearer {secret}"} if secret else None,
                proxy=None,
                compression=None,
                max_size=None,  # the daemon caps its messages at its operator's number
                open_timeout=30,
                close_timeout=1,
                ping_interval=None,  # a pong can wait long behind a large message, so the kernel checks instead
            )
            self._socket = self._stack.enter_context(connecting)
        except InvalidStatus as error:
            raise Lost(self._refusal(error.response), orderly=error.response.status_code == 503) from error
        except Exception as error:
            raise Lost(unavailable(f"Cannot reach {self._daemon}: {message_of(error)}")) from error
        with contextlib.suppress(OSError):
            self._socket.socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if hasattr(socket, "TCP_KEEPIDLE"):
                self._socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEP_ALIVE_SECONDS)

    def read(self, receive: Callable[[bytes], None]) -> Lost:
        from websockets.exceptions import ConnectionClosed

        try:
            while True:
                receive(self._socket.recv(decode=False))
        except ConnectionClosed as error:
            orderly = error.rcvd is not None and error.rcvd.code == _GOING_AWAY
            return Lost(unavailable(f"Lost {self._daemon}: {error}"), orderly)

    def write(self, message: bytes) -> None:
        from websockets.exceptions import ConnectionClosed

        with contextlib.suppress(ConnectionClosed):
            self._socket.send(message, text=True)

    def close(self) -> None:
        self._stack.close()

    def abort(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.socket.shutdown(socket.SHUT_RDWR)

    def disown(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self._socket.socket.detach())

    def _refusal(self, response: Response) -> Fault:
        """Reads why an upgrade was refused: by the daemon, with a fault, or by a proxy, with anything."""
        status = response.status_code
        message = f"Refused by {self._daemon} with status {status}"
        try:
            fault = json.loads(response.body)["fault"]
            return Fault(fault["code"], f"{message}: {fault['message']}", bool(fault.get("retryable")))
        except (ValueError, KeyError, TypeError):
            code = {401: "UNAUTHORIZED", 403: "FORBIDDEN"}.get(status, "UNAVAILABLE")
            return Fault(code, message, retryable=status == 429 or status >= 500)
