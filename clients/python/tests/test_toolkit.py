import gc
import os

from conftest import until
from test_executor import daemon_of, is_alive

from codemode import Decision, Executor, current_call, tool


def double(n: int) -> int:
    """Doubles a number."""
    return n * 2


def digest(data: bytes) -> int:
    return sum(data)


def test_it_describes_and_runs_tools(executor):
    toolkit = executor.toolkit({"math": [double, digest]})
    description = next(offered.description for offered in toolkit.tools if offered.name == "execute")
    assert "Doubles a number" in description
    assert "data: Uint8Array" in description
    assert toolkit.call("execute", {"code": "math.double({n: x})"}, inputs={"x": 21}).text == '{"result":42}'
    assert toolkit.call("execute", {"code": "math.digest({data: new Uint8Array([1, 2])})"}).text == '{"result":3}'
    assert toolkit.call("execute", {"cod": "1"}).is_error


def test_it_pauses_by_a_tools_mark_or_by_policy(executor):
    for toolkit in (
        executor.toolkit([tool(double, needs_approval=True)]),
        executor.toolkit([double], policy={"confirm_writes": True}),
    ):
        paused = toolkit.call("execute", {"code": "tools.double({n: 2})"})
        assert "double" in paused.question
        assert toolkit.resume(paused.run_id, [call.approve() for call in paused.pending]).text == '{"result":4}'


def test_an_approval_for_the_whole_run(executor):
    toolkit = executor.toolkit([tool(double, needs_approval=True)])
    paused = toolkit.call("execute", {"code": "tools.double({n: await tools.double({n: 2})})"})
    assert toolkit.resume(paused.run_id, [Decision(0, True, for_run=True)]).text == '{"result":8}'


def test_refreshing_shows_the_shapes_of_replies(executor):
    def look():
        return {"was_raw": current_call().raw}

    toolkit = executor.toolkit([look], sessions=False, resume_tool=False)
    assert [offered.name for offered in toolkit.tools] == ["execute", "search"]
    assert '"was_raw":true' in toolkit.call("execute", {"code": "codemode.raw('tools.look')"}).text
    toolkit.call("execute", {"code": "tools.look()"})
    assert "was_raw" not in toolkit.tools[0].description
    toolkit.refresh()
    assert "was_raw" in toolkit.tools[0].description


def test_it_outlives_its_daemon():
    with Executor() as executor:
        toolkit = executor.toolkit([double])
        pid = daemon_of(executor)
        os.kill(pid, 9)
        until(lambda: executor._client._connections[-1].retired and not is_alive(pid))
        assert toolkit.call("execute", {"code": "tools.double({n: 2})"}).text == '{"result":4}'


def test_forgotten_toolkits_are_released():
    with Executor() as executor:
        # More than a connection may hold.
        for i in range(1100):
            assert executor.toolkit().tools
            if i % 500 == 0:
                gc.collect()


def test_repeats_and_sessions_are_each_owners_own(executor):
    ann = {"identity": "ann", "conversation": "1", "stop_repeats": True}
    failed = executor.execute("await tools.double({n: 1}); oops()", [double], **ann)
    mended = "await tools.double({n: 1})"
    error = executor.execute(mended, [double], **ann).error
    assert (error.kind, error.earlier_run) == ("repeat", failed.run_id)
    for change in ({"identity": "bob"}, {"conversation": "2"}, {"repeat_writes": failed.run_id}):
        assert executor.execute(mended, [double], **ann | change).value == 2

    executor.execute("const salary = 7", session="main", identity="ann")
    executor.close_session("main", identity="bob")
    values = [executor.execute("typeof salary", session="main", identity=name).value for name in ("ann", "bob", None)]
    assert values == ["number", "undefined", "undefined"]
