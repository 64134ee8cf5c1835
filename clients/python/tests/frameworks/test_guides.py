"""Runs the code of docs/guides, and looks for the output that each shows."""

import asyncio
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest
import test_pydantic_ai
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

GUIDES = sorted((Path(__file__).parents[4] / "docs/guides").glob("*.md"))


def with_free_ports(script):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return script.replace(":8780", f":{one.getsockname()[1]}").replace(":8781", f":{other.getsockname()[1]}")


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_guide(guide, tmp_path, monkeypatch, capfd):
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", guide.read_text(), re.MULTILINE | re.DOTALL))

    def model(messages, info):
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("execute", {"code": blocks["js"]})])
        return test_pydantic_ai.model(messages, info)

    monkeypatch.chdir(tmp_path)
    if "python" in blocks:
        asyncio.set_event_loop(asyncio.new_event_loop())
        exec(blocks["python"], {"model": FunctionModel(model)})
    else:
        (tmp_path / "codemode").symlink_to(os.environ["CODEMODE_COMMAND"])
        environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
        subprocess.run(["bash", "-ec", with_free_ports(blocks["sh"])], env=environment, check=True, timeout=120)
    assert blocks["text"].strip() in capfd.readouterr().out
