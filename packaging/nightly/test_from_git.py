"""Installs from a git URL, which builds the command. It needs the package registries."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NODE = Path(os.environ["CODEMODE_NODE"])
JS = """import { CodemodeExecutor } from "@codemode/codemode";
console.log((await new CodemodeExecutor().execute("6*7")).result)"""
PYTHON = "import codemode; print(codemode.Executor().execute('6*7').unwrap())"
WAYS = {
    "pip": (
        ["venv/bin/python", "-m", "pip", "install", "--no-cache-dir", f"git+file://{ROOT}#subdirectory=clients/python"],
        ["venv/bin/python", "-c", PYTHON],
    ),
    "npm": (["npm", "install", "--no-audit", f"git+file://{ROOT}"], ["node", "--input-type=module", "-e", JS]),
    "npm with a path": (
        ["npm", "install", "--no-audit", f"git+file://{ROOT}#HEAD::path:clients/typescript"],
        ["node", "--input-type=module", "-e", JS],
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_with_go_it_works_and_without_it_says_so(way, tmp_path):
    install, use = WAYS[way]
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / "path").mkdir()
    for name in ("sh", "git", "env", "basename", "sed", "uname"):
        (tmp_path / "path" / name).symlink_to(shutil.which(name))
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    ours = ("CODEMODE_", "PYTHONPATH")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    variables |= {"npm_config_update_notifier": "false", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}

    def run(command, path):
        environment = variables | {"PATH": f"{NODE.parent}{os.pathsep}{path}"}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    refused = run(install, tmp_path / "path")
    assert refused.returncode != 0
    assert "Install Go" in refused.stdout + refused.stderr
    installed = run(install, os.environ["PATH"])
    assert installed.returncode == 0, installed.stdout + installed.stderr
    assert run(use, tmp_path / "path").stdout == "42\n"
