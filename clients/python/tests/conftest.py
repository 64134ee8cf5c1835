"""What the suites share. CODEMODE_COMMAND and CODEMODE_V8_WORKER name the binaries."""

import asyncio
import inspect
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import codemode

# No framework may report to anyone.
os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
    "OTEL_SDK_DISABLED": "true",
}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def plain(text):
    """Reduces what the toolkit tells the model of a success to the program's value."""
    if not text.startswith('{"result":'):
        return text
    value = json.loads(text)["result"]
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def python(*args, **options):
    """Starts another Python that can import the client."""
    environment = os.environ | {"PYTHONPATH": str(Path(codemode.__file__).parents[1])}
    return subprocess.Popen([sys.executable, *args], env=environment, stdout=subprocess.PIPE, text=True, **options)


class Awaiting:
    """Drives an AsyncExecutor from a sync test, on a new event loop for each call."""

    def __init__(self, target):
        self.target = target

    def __getattr__(self, name):
        member = getattr(self.target, name)
        if not inspect.iscoroutinefunction(member):
            return member
        if name == "toolkit":
            return lambda *args, **options: Awaiting(asyncio.run(member(*args, **options)))
        return lambda *args, **options: asyncio.run(member(*args, **options))


def open_executor(form, **options):
    return codemode.Executor(**options) if form == "sync" else Awaiting(codemode.AsyncExecutor(**options))


@pytest.fixture(scope="session", params=["sync", "asyncio"])
def executor(request):
    opened = open_executor(request.param)
    yield opened
    opened.close()


class Daemon:
    """A daemon on a loopback port."""

    def __init__(self, *flags):
        command = [os.environ["CODEMODE_COMMAND"], "serve", "--listen=127.0.0.1:0", "--admin=", *flags]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        records = map(json.loads, self.process.stderr)
        self.address = next(record["listen"] for record in records if record["msg"] == "serving")
        self.url = f"ws://{self.address}"
        threading.Thread(target=self.process.stderr.read, daemon=True).start()

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def serve():
    daemons = []

    def start(*flags):
        daemons.append(Daemon(*flags))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.stop()
