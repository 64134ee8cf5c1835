import pytest

from codemode import Executor, Provider, ToolError, tool

JOIN = """for (const name of ["path", "bytes"]) await codemode.save("out", await codemode.load(name), {append: true})"""


@pytest.mark.parametrize("is_remote", [False, True])
def test_files_pass_in_both_directions(is_remote, serve, tmp_path):
    flag = f"--output-dir={tmp_path}"
    (tmp_path / "in").write_bytes(b"\xff" * 300_000)
    with Executor(url=serve(flag).url) if is_remote else Executor(args=[flag]) as executor:
        files = {"path": tmp_path / "in", "bytes": b"!"}
        for ended in (
            executor.execute(JOIN, files=files),
            executor.toolkit().call("execute", {"code": JOIN}, files=files),
        ):
            (saved,) = ended.files
            assert (saved.path is None) == is_remote
            assert executor.read_file(saved) == b"\xff" * 300_000 + b"!"


def test_a_plan_is_approved_and_a_run_cancelled(executor):
    paid = []
    tools = [tool(lambda n: paid.append(n), name="pay", needs_approval=True)]
    code = "for (const n of [1, 2, 3]) await tools.pay({n}).catch(() => {})"
    paused = executor.execute(code, tools, plan=True)
    assert executor.resume(paused.run_id, tools, [paused.plan.approve([1])]).error is None
    assert executor.cancel(executor.execute(code, tools).run_id).error.kind == "abandoned"
    assert paid == [1, 3]


def test_a_refused_call_is_sent_again(executor):
    answers = [ToolError("slow down", data={"status": 429}), "done"]

    def write():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    assert executor.execute("await paced.write()", [Provider("paced", [write], rate_limit="100/s")]).value == "done"
