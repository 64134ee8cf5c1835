"""Installs published MCP servers and saves the tools that each lists, for the measurement of search.

usage: catalogues.py SERVERS.json FOLDER [NAME...]

It needs npm and uv on the path. A server runs in a network namespace of its own, so it can reach nothing.
"""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, NotRequired, TypedDict

PATIENCE_SECONDS = 120


class Server(TypedDict):
    npm: NotRequired[str]
    pypi: NotRequired[str]
    command: list[str]
    env: NotRequired[dict[str, str]]


def install(server: Server, folder: Path) -> Path:
    """Returns the folder of the package's commands."""
    if "npm" in server:
        quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        subprocess.run(["npm", "install", *quietly, "--prefix", folder, server["npm"]], check=True)
        return folder / "node_modules" / ".bin"
    subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", folder, server["pypi"]], check=True)
    return folder / "bin"


def ask(process: subprocess.Popen[str], method: str, params: dict[str, Any]) -> dict[str, Any]:
    tell(process, {"id": method, "method": method, "params": params})
    for line in process.stdout or []:
        # Some servers also log to their standard output.
        message = json.loads(line) if line.startswith("{") else {}
        if message.get("id") == method:
            return dict(message["result"])
    raise EOFError(f"the server ended before it answered {method}")


def tell(process: subprocess.Popen[str], message: dict[str, Any]) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)


def list_tools(server: Server, folder: Path) -> list[Any]:
    commands = install(server, folder)
    env = {
        "PATH": f"{commands}:{os.environ['PATH']}",
        "HOME": str(folder),
        "DO_NOT_TRACK": "1",
        **server.get("env", {}),
    }
    command = ["unshare", "--map-root-user", "--net", *server["command"]]
    with (
        (folder / "stderr.log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        deadline = threading.Timer(PATIENCE_SECONDS, process.kill)
        deadline.start()
        try:
            client = {"name": "catalogues", "version": "1"}
            ask(process, "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
            tell(process, {"method": "notifications/initialized"})
            return list(ask(process, "tools/list", {})["tools"])
        finally:
            deadline.cancel()
            process.kill()


def main() -> None:
    servers: dict[str, Server] = json.loads(Path(sys.argv[1]).read_text())
    folder = Path(sys.argv[2]).resolve()
    for name in sys.argv[3:] or servers:
        saved = folder / f"{name}.json"
        if not saved.exists():
            tools = list_tools(servers[name], folder / "servers" / name)
            saved.write_text(json.dumps({"tools": tools}))
            print(f"{name}: {len(tools)} tools")


if __name__ == "__main__":
    main()
