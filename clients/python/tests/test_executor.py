"""Options, cancellation, faults, and the life of the connection."""

import asyncio
import gc
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import python, until

from codemode import AsyncExecutor, Cancellation, Executor, Fault, FetchResponse, ProgramError, Tool, current_call


def daemon_of(executor):
    executor.execute("1")
    return executor._client._connections[-1]._transport._process.pid


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def fault_of(function, *args, **options):
    with pytest.raises(Fault) as raised:
        function(*args, **options)
    return raised.value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timout": 1}, "no option timout. Did you mean timeout"),
        ({"timeout": 0}, "timeout must be positive"),
        ({"timeout": "1"}, "timeout must be a number"),
        ({"limits": {"memory": 1}}, "no limit memory. Did you mean memory_bytes"),
        ({"limits": {"calls": 1.5}}, "calls must be an integer"),
        ({"token": "t"}, "token needs url"),
        ({"url": "ws://127.0.0.1:1", "engine": "v8"}, "engine is for a daemon that the executor starts"),
        ({"url": "127.0.0.1:1"}, "url must start with"),
        ({"allow_hosts": []}, "at least one host"),
        ({"allow_hosts": "example.test"}, "not one string"),
        ({"allow_hosts": ["example.test"], "fetch": print}, "not both"),
    ],
)
def test_a_wrong_option_is_reported(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Executor(**options)


def test_a_wrong_option_of_a_run_is_reported(executor):
    with pytest.raises(TypeError, match="Did you mean retry_of"):
        executor.execute("1", retryOf="x")
    assert fault_of(executor.execute, "1", timeout=3600).code == "INVALID_REQUEST"


def test_a_daemon_that_cannot_start_says_why(tmp_path):
    missing = fault_of(Executor(command=tmp_path / "none").execute, "1")
    assert (missing.code, missing.retryable) == ("UNAVAILABLE", False)
    assert "Cannot start" in missing.message
    wrong = fault_of(Executor(args=["--no-such-flag"]).execute, "1")
    assert wrong.code == "INVALID_REQUEST"
    assert "no-such-flag" in wrong.message


def test_an_executors_limits_may_be_above_the_defaults():
    with Executor(timeout=7200.5, limits={"calls": 1_000_000}) as executor:
        limits = executor.info()["limits"]
    assert (limits["timeoutMs"], limits["calls"]) == (7_200_500, 1_000_000)


def test_unwrap_raises_the_programs_failure(executor):
    with pytest.raises(ProgramError, match=r"RangeError: no \(line 2\)"):
        executor.execute("\nthrow new RangeError('no')").unwrap()


def test_logs_come_while_the_program_runs_on_the_callers_thread(executor):
    logged = threading.Event()
    seen = []

    def on_log(log):
        seen.append((log.level, log.text, threading.current_thread()))
        logged.set()

    result = executor.execute("console.warn('a'); tools.wait()", [Tool("wait", lambda: logged.wait(60))], on_log=on_log)
    assert result.unwrap() is True
    assert seen == [("warn", "a", threading.current_thread())]


def test_a_log_handler_that_raises_cancels_the_run(executor):
    with pytest.raises(ZeroDivisionError):
        executor.execute("console.log(1); await new Promise((r) => setTimeout(r, 50000))", on_log=lambda _: 1 / 0)


def test_cancellation_reaches_a_sync_tool(executor):
    cancellation = Cancellation()
    noticed = threading.Event()

    def wait():
        cancellation.cancel()
        if current_call().cancelled.wait(60):
            noticed.set()

    fault = fault_of(executor.execute, "await tools.wait()", [wait], cancellation=cancellation)
    assert (fault.code, fault.calls_dispatched) == ("CANCELLED", 1)
    assert noticed.wait(60)
    assert fault_of(executor.execute, "await tools.wait()", [wait], cancellation=cancellation).calls_dispatched == 0


def test_cancelling_the_task_cancels_an_async_tool():
    async def main():
        entered, cancelled = asyncio.Event(), asyncio.Event()

        async def wait():
            entered.set()
            try:
                await asyncio.sleep(600)
            finally:
                cancelled.set()

        async with AsyncExecutor(args=["--max-runs=1"]) as executor:
            task = asyncio.create_task(executor.execute("await tools.wait()", [wait]))
            await entered.wait()
            task.cancel()
            await asyncio.wait_for(cancelled.wait(), 60)
            assert (await executor.execute("1")).value == 1
            assert task.cancelled()

    asyncio.run(main())


def test_fetch_is_served_by_the_caller():
    def fetch(request):
        assert (request.method, request.url) == ("POST", "https://shop.example/a")
        return FetchResponse(201, request.body * 2, [("x-got", dict(request.headers)["x-sent"])])

    code = """
        const response = await fetch("https://shop.example/a", {method: "POST", body: "ab", headers: {"x-sent": "1"}});
        return [response.status, response.headers.get("x-got"), await response.text()];
    """
    with Executor(fetch=fetch) as executor:
        assert executor.execute(code).unwrap() == [201, "1", "abab"]


def test_nested_runs_with_one_worker():
    with Executor(args=["--max-runs=1"]) as executor:
        inner = Tool("inner", lambda n: executor.execute(f"{n} * 2").unwrap())
        assert executor.execute("tools.inner(21)", [inner]).unwrap() == 42


def test_threads_share_an_executor(executor):
    def run(n):
        return executor.execute("tools.own()", [Tool("own", lambda: n)]).unwrap()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(run, range(40))) == list(range(40))


def test_a_dead_daemon_is_a_fault_and_is_replaced():
    with Executor() as executor:
        pid = daemon_of(executor)

        def kill():
            os.kill(pid, signal.SIGKILL)
            current_call().cancelled.wait(60)

        fault = fault_of(executor.execute, "tools.kill()", [kill])
        assert (fault.code, fault.retryable, fault.calls_dispatched) == ("UNAVAILABLE", True, 1)
        assert daemon_of(executor) != pid


def test_closing_ends_runs_and_the_child():
    executor = Executor()
    pid = daemon_of(executor)
    assert fault_of(executor.execute, "tools.close()", [Tool("close", executor.close)]).code == "CLOSED"
    executor.close()
    assert not is_alive(pid)
    assert fault_of(executor.execute, "1").code == "CLOSED"


def test_a_forgotten_executor_ends_its_child():
    pid = daemon_of(Executor())
    gc.collect()
    until(lambda: not is_alive(pid))


PRELUDE = """
import os, signal, sys, threading, codemode
executor = codemode.Executor()
def add(a: int, b: int): return a + b
assert executor.execute("tools.add({a: 1, b: 2})", [add]).value == 3
print(executor._client._connections[-1]._transport._process.pid, flush=True)
"""


def test_exiting_with_a_stuck_tool_leaves_no_child():
    program = """
entered = threading.Event()
def stuck(): entered.set(); threading.Event().wait()
threading.Thread(target=lambda: executor.execute("tools.stuck()", [stuck]), daemon=True).start()
entered.wait()
"""
    with python("-c", PRELUDE + program, stderr=subprocess.DEVNULL) as process:
        pid = int(process.stdout.readline())
        assert process.wait(60) == 0
    assert not is_alive(pid)


def test_ctrl_c_cancels_the_run_and_keeps_the_daemon():
    program = """
def interrupt(): os.killpg(0, signal.SIGINT); codemode.current_call().cancelled.wait()
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    executor.execute("tools.interrupt()", [interrupt])
except KeyboardInterrupt:
    executor.execute("1")
    print(executor._client._connections[-1]._transport._process.pid)
"""
    with python("-c", PRELUDE + program, start_new_session=True) as process:
        before, after = process.communicate(timeout=60)[0].split()
    assert before == after


def test_a_fork_has_its_own_daemon_and_does_not_keep_its_parents_alive():
    program = """
reader, writer = os.pipe()
if os.fork() == 0:
    print(executor.execute("tools.add({a: 2, b: 2})", [add]).value, flush=True)
    os.write(writer, b"!")
    sys.stdin.read()
    sys.exit()
os.read(reader, 1)
print(executor.execute("tools.add({a: 2, b: 3})", [add]).value, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""
    with python("-W", "ignore::DeprecationWarning", "-c", PRELUDE + program, stdin=subprocess.PIPE) as process:
        pid, in_fork, in_parent = (int(process.stdout.readline()) for _ in range(3))
        assert (in_fork, in_parent) == (4, 5)
        until(lambda: not is_alive(pid))


def test_a_fork_leaves_its_parents_websocket_open(serve):
    program = f"""
import os, sys, codemode
executor = codemode.Executor(url="{serve().url}")
executor.execute("1")
connection = executor._client._connections[-1]
if os.fork() == 0:
    sys.exit(executor.execute("7").value)
print(os.waitstatus_to_exitcode(os.wait()[1]), executor.execute("8").value, connection.retired)
"""
    with python("-W", "ignore::DeprecationWarning", "-c", program) as process:
        assert process.communicate(timeout=60)[0] == "7 8 False\n"


def test_tokens(serve, tmp_path):
    token = "a-token-that-is-long-enough-for-the-daemon"
    (tmp_path / "tokens").write_text(f"tester:{token}\n")
    daemon = serve(f"--token-file={tmp_path / 'tokens'}")
    with Executor(url=f"http://{daemon.address}", token=lambda: token + "\n") as executor:
        assert executor.execute("1").value == 1
    fault = fault_of(Executor(url=daemon.url, token="wrong").execute, "1")
    assert (fault.code, fault.retryable) == ("UNAUTHORIZED", False)


def test_a_draining_daemon_finishes_the_run_and_a_later_one_takes_the_next(serve):
    daemon = serve()
    with Executor(url=daemon.url) as executor:

        def drain():
            daemon.process.terminate()
            until(lambda: executor._client._connections[-1].retired)
            return executor.execute("'nested'").unwrap()

        assert executor.execute("tools.drain()", [drain]).unwrap() == "nested"
        daemon.process.wait(60)
        serve(f"--listen={daemon.address}")
        assert executor.execute("2").value == 2
