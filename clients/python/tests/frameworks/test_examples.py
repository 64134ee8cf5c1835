"""The examples of docs/frameworks.md, each with its framework's fake model."""

import asyncio
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import test_langchain
import test_openai_agents
import test_pydantic_ai
from pydantic_ai.models.function import FunctionModel
from starlette.testclient import TestClient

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
    (source,) = (example for example in examples if f"codemode.{name} " in example and "starlette" not in example)
    model, answer = FRAMEWORKS[name]
    scope = {"model": model(), "prompt": CODE}
    monkeypatch.chdir(tmp_path)
    asyncio.set_event_loop(asyncio.new_event_loop())
    exec(source, scope)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", source)
    assert answer(scope["result"]).endswith("refunded 7")


def test_the_web_application(tmp_path, monkeypatch):
    (source,) = re.findall(r"^```python\n(import sqlite3.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    outages = []

    def model(messages, info):
        if outages:
            raise outages.pop()
        return test_pydantic_ai.model(messages, info)

    scope = {"model": FunctionModel(model)}
    monkeypatch.chdir(tmp_path)
    exec(source, scope)
    client = TestClient(scope["app"], raise_server_exceptions=False)

    def post(user, **body):
        return client.post("/chat", json=body, headers={"x-user": user})

    for user, cents in (("ann", 5), ("bob", 7)):
        assert post(user, text=f"tools.refund({{cents: {cents}}})").json()["pending"][0]["args"] == {"cents": cents}
    assert post("bob", approve=False).json()["text"].startswith("denied")
    outages.append(ConnectionError())
    assert post("ann", approve=True).status_code == 500
    assert post("ann", approve=True).json() == {"text": "success: refunded"}
    with closing(sqlite3.connect("shop.db")) as db:
        assert db.execute("select * from refunds").fetchall() == [("ann", 5)]
