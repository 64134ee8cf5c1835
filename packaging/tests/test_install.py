"""This machine's packages as users get them: installed where there is nothing else, with no Go on the path."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VERSION = json.loads((ROOT / "clients/typescript/package.json").read_text())["version"]
PACKAGES = Path(os.environ["CODEMODE_PACKAGES"])
NODE = Path(os.environ["CODEMODE_NODE"])
UV = os.environ["CODEMODE_UV"]


class Project:
    """An empty folder, and an environment that has nothing of this repository's."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "path").mkdir()
        (folder / "path/sh").symlink_to(shutil.which("sh"))
        self.environment = {"HOME": str(folder), "PATH": str(folder / "path")}

    def run(self, *command, status=0, **variables):
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment | variables, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout


class NodeProject(Project):
    readme = "node_modules/@codemode/codemode/README.md"
    fence, comment, example = "js", "//", "example.mjs"
    interpreter = "node"
    command = ("npx", "--offline", "codemode")
    engine_program = """
        import { CodemodeExecutor } from "@codemode/codemode";
        console.log((await new CodemodeExecutor({ engine: "v8" }).execute("1")).stats.engine);
    """

    def install(self):
        for name in ("node", "npm", "npx"):
            (self.folder / "path" / name).symlink_to(NODE.parent / name)
        self.environment["npm_config_update_notifier"] = "false"
        (self.folder / "package.json").write_text("{}")
        # Its one dependency is packed too, so that no registry is needed.
        self.run("npm", "pack", "--offline", "--ignore-scripts", ROOT / "clients/typescript/node_modules/ws")
        packages = [path for path in PACKAGES.glob("npm/*.tgz") if "-v8-" not in path.name]
        self.run("npm", "install", "--offline", "--no-audit", *packages, *self.folder.glob("ws-*.tgz"))
        self.script = self.folder / "node_modules/.bin/codemode"

    def install_v8(self):
        self.run("npm", "install", "--offline", "--no-audit", *PACKAGES.glob("npm/*-v8-*.tgz"))


class PythonProject(Project):
    readme = f"venv/lib/python3.10/site-packages/codemode_codemode-{VERSION}.dist-info/METADATA"
    fence, comment, example = "python", "#", "example.py"
    interpreter = "python"
    command = ("codemode",)
    engine_program = "import codemode; print(codemode.Executor(engine='v8').execute('1').stats.engine)"

    def install(self):
        self.run(os.environ["CODEMODE_OLDEST_PYTHON"], "-m", "venv", "--without-pip", "venv")
        self.environment["PATH"] += os.pathsep + str(self.folder / "venv/bin")
        self.pip("codemode-codemode")
        self.script = self.folder / "venv/bin/codemode"

    def install_v8(self):
        self.pip("codemode-codemode[v8]")

    def pip(self, requirement):
        # The dependencies come from the cache that `make peers` filled.
        pins = ROOT / "clients/python/requirements-oldest.txt"
        flags = ["--offline", "--python=venv", f"--find-links={PACKAGES / 'wheels'}", f"--constraints={pins}"]
        index = {name: value for name, value in os.environ.items() if name.startswith("UV_")}
        self.run(UV, "pip", "install", *flags, requirement, **index)


def check_examples(project, engine):
    text = (project.folder / project.readme).read_text()
    examples = re.findall(rf"^```{project.fence}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert len(examples) >= 2
    for source in examples:
        (project.folder / project.example).write_text(source)
        wanted = re.findall(rf"(?:console\.log|print)\(.*\);? +{project.comment} (.*)", source)
        assert wanted
        assert project.run(project.interpreter, project.example, CODEMODE_ENGINE=engine).splitlines() == wanted


def check_command(project, engine):
    result = json.loads(project.run(*project.command, "run", "--engine", engine, "--json", "-e", "6 * 7"))
    assert (result["result"], result["stats"]["engine"]) == (42, engine)


def check_gateway(project):
    """An MCP client talks to it over its standard streams, and then stops it with a signal."""
    (project.folder / "mcp.json").write_text('{"mcpServers": {}}')
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [project.script, "mcp", "--config", "mcp.json"]
    with subprocess.Popen(command, cwd=project.folder, env=project.environment, **pipes) as gateway:
        print(request, file=gateway.stdin, flush=True)
        assert json.loads(gateway.stdout.readline())["result"]["serverInfo"]["version"] == VERSION
        gateway.send_signal(signal.SIGTERM)
        assert gateway.stdout.read() == ""


def test_a_bundled_app_finds_the_command_or_says_what_to_do(tmp_path):
    project = NodeProject(tmp_path)
    project.install()
    esbuild = ROOT / "proof/cloudflare/node_modules/.bin/esbuild"
    (example,) = re.findall(r"^```js\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    imports, _, body = example.partition("\n\n")
    (tmp_path / "app.mjs").write_text(f"{imports}\n(async () => {{ {body} }})();")
    bundles = {"cjs": "bundle.cjs", "esm": "bundle.mjs"}
    for form, name in bundles.items():
        project.run(esbuild, "app.mjs", "--bundle", "--platform=node", f"--format={form}", f"--outfile={name}")
        assert project.run("node", name) == "30\n"
    shutil.rmtree(tmp_path / "node_modules")
    for name in bundles.values():
        assert "as external" in project.run("node", name, status=1)


@pytest.mark.parametrize("kind", [NodeProject, PythonProject])
def test_installed(kind, tmp_path):
    project = kind(tmp_path)
    project.install()
    assert shutil.which("go", path=project.environment["PATH"]) is None

    assert VERSION in project.run(*project.command, "--version")
    assert "on purpose" in project.run(project.script, "run", "-e", "throw new Error('on purpose')", status=1)
    check_command(project, "quickjs")
    check_examples(project, "quickjs")
    check_gateway(project)

    if platform.machine() == "x86_64":
        project.install_v8()
        check_command(project, "v8")
        check_examples(project, "v8")
        (tmp_path / project.example).write_text(project.engine_program)
        assert project.run(project.interpreter, project.example) == "v8\n"
    shutil.rmtree(tmp_path)  # pytest would keep V8 three times over
