"""Flit's build backend, with the command built from source. The published wheels come from `make packages`."""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

_flit = import_module("flit_core.buildapi")
_HERE = Path(__file__).resolve().parent
_BIN = _HERE / "src/codemode/bin"

build_sdist = _flit.build_sdist
prepare_metadata_for_build_wheel = _flit.prepare_metadata_for_build_wheel


def _build_command() -> None:
    advice = "or install a wheel that carries the command."
    if not (_HERE / "../../go.mod").is_file():
        sys.exit(f"codemode is built from source here, which needs its whole repository. Install from git, {advice}")
    if not shutil.which("go"):
        sys.exit(f"codemode is built from source here, which needs go on the PATH. Install Go from go.dev/dl, {advice}")
    (version,) = re.findall(r'^version = "(.*)"$', (_HERE / "pyproject.toml").read_text("utf-8"), re.MULTILINE)
    flags = ["-trimpath", "-ldflags", f"-s -w -X main.version={version}", "-o", f"{_BIN}{os.sep}"]
    environment = os.environ | {"CGO_ENABLED": "0"}
    subprocess.run(["go", "build", *flags, "../../cmd/codemode"], cwd=_HERE, env=environment, check=True)


def build_wheel(*args: Any, **kwargs: Any) -> Any:
    _build_command()
    try:
        return _flit.build_wheel(*args, **kwargs)
    finally:
        shutil.rmtree(_BIN)


def build_editable(*args: Any, **kwargs: Any) -> Any:
    _build_command()
    return _flit.build_editable(*args, **kwargs)
