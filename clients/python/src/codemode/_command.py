"""Finds the command and the V8 worker that the wheels carry."""

import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

_BUNDLED = Path(__file__).parent / "bin" / ("codemode.exe" if sys.platform == "win32" else "codemode")


def find_command() -> str:
    """Returns $CODEMODE_COMMAND, else the command of this package, else the name to look for on the PATH."""
    return os.environ.get("CODEMODE_COMMAND") or (str(_BUNDLED) if _BUNDLED.is_file() else "codemode")


def environment_for(command: str) -> dict[str, str]:
    """Returns this process's environment, in which the packaged command finds the packaged V8 worker.

    No other command is told of that worker, since the two must be of one release.
    """
    environment = dict(os.environ)
    if command != str(_BUNDLED) or environment.get("CODEMODE_V8_WORKER"):
        return environment
    package = find_spec("codemode_v8")
    if package and package.origin:
        environment["CODEMODE_V8_WORKER"] = str(Path(package.origin).parent / "bin" / "codemode-v8")
    return environment


def main() -> NoReturn:
    """Replaces this process with the packaged command."""
    if not _BUNDLED.is_file():
        sys.exit("This copy of the Python client has no command. Install the wheel for this platform.")
    arguments = [str(_BUNDLED), *sys.argv[1:]]
    environment = environment_for(str(_BUNDLED))
    if sys.platform == "win32":
        # Windows cannot replace a process. Ctrl-C reaches both, and is the command's to handle.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(arguments, env=environment))
    os.execve(_BUNDLED, arguments, environment)
