"""The examples of docs/frameworks.md, each with its framework's fake model."""

import asyncio
import re
from pathlib import Path

import pytest
import test_langchain
import test_openai_agents
import test_pydantic_ai
from pydantic_ai.models.function import FunctionModel

PAGE = (Path(__file__).parents[4] / "docs/frameworks.md").read_text()
CODE = "await tools.refund({order: 7})"
FRAMEWORKS = {
    "pydantic_ai": (lambda: FunctionModel(test_pydantic_ai.model), lambda result: result.output),
    "openai_agents": (test_openai_agents.model, lambda result: result.final_output),
    "langchain": (
        lambda: test_langchain.Model(messages=iter([test_langchain.calling(CODE), "finished"])),
        lambda result: test_langchain.outputs(result)[0],
    ),
}


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_example(name, tmp_path, monkeypatch, capsys):
    examples = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    (source,) = (example for example in examples if f"codemode.{name} " in example)
    model, answer = FRAMEWORKS[name]
    scope = {"model": model(), "prompt": CODE}
    monkeypatch.chdir(tmp_path)
    asyncio.set_event_loop(asyncio.new_event_loop())
    exec(source, scope)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", source)
    assert answer(scope["result"]).endswith("refunded 7")
