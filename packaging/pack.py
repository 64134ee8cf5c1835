"""Packs built commands into npm packages and wheels. `make packages` builds them, and then runs this.

For npm there is the client, and a package for each platform as an optional dependency of it. For Python there is one
wheel for each platform, with the client in it. V8 is one more package of each kind, which users ask for by name.
The same input makes the same bytes.
"""

import argparse
import base64
import csv
import gzip
import hashlib
import io
import json
import shutil
import sys
import tarfile
import tomllib
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Platform:
    os: str
    """As Node names it, like `cpu`."""
    cpu: str
    wheel_tags: tuple[str, ...]

    @property
    def executable(self) -> str:
        return "codemode.exe" if self.os == "win32" else "codemode"


# By Go's name. On Linux the command is static, so it suits any C library. Go 1.26 needs macOS 12.
PLATFORMS = {
    "linux/amd64": Platform("linux", "x64", ("manylinux_2_17_x86_64", "musllinux_1_1_x86_64")),
    "linux/arm64": Platform("linux", "arm64", ("manylinux_2_17_aarch64", "musllinux_1_1_aarch64")),
    "darwin/amd64": Platform("darwin", "x64", ("macosx_12_0_x86_64",)),
    "darwin/arm64": Platform("darwin", "arm64", ("macosx_12_0_arm64",)),
    "windows/amd64": Platform("win32", "x64", ("win_amd64",)),
    "windows/arm64": Platform("win32", "arm64", ("win_arm64",)),
}
V8_PLATFORM = PLATFORMS["linux/amd64"]

Files = dict[str, Path | bytes]
"""The contents of an archive, by path."""


def files_under(folder: Path, prefix: str) -> Files:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    if not paths:
        sys.exit(f"{folder} has no files")
    return {f"{prefix}{path.relative_to(folder).as_posix()}": path for path in paths}


def read(content: Path | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.read_bytes()


def mode_of(name: str) -> int:
    return 0o755 if Path(name).parent.name == "bin" or name == "dist/bin.js" else 0o644


def glibc_needed(files: Iterable[Path | bytes]) -> int:
    """Returns the newest minor version of glibc that the programs and libraries name."""
    minors = [17]
    for content in files:
        # Each such name is a string of its own in the file.
        for rest in read(content).split(b"\0GLIBC_2.")[1:]:
            digits = rest[:8].partition(b"\0")[0].partition(b".")[0]
            if digits.isdigit():
                minors.append(int(digits))
    return max(minors)


class Packer:
    def __init__(self, root: Path, out: Path, level: int) -> None:
        self.root = root
        self.out = out
        self.level = level
        self.manifest: dict[str, Any] = json.loads((root / "clients/typescript/package.json").read_text("utf-8"))
        pyproject = tomllib.loads((root / "clients/python/pyproject.toml").read_text("utf-8"))
        self.project: dict[str, Any] = pyproject["project"]
        self.version: str = self.manifest["version"]
        if self.project["version"] != self.version:
            sys.exit(f"package.json has the version {self.version}, but pyproject.toml has {self.project['version']}")
        from_git = root / "package.json"
        if from_git.is_file() and json.loads(from_git.read_text("utf-8"))["version"] != self.version:
            sys.exit(f"the two package.json files differ in their version, which is {self.version} for the client")
        self.notices: Files = {"LICENSE": root / "LICENSE", "NOTICE": root / "NOTICE"}

    def pack_client(self) -> None:
        """It names every platform, whichever of them were built, since npm skips one that it cannot find."""
        folder = self.root / "clients/typescript"
        manifest = {key: value for key, value in self.manifest.items() if key not in ("scripts", "devDependencies")}
        manifest["optionalDependencies"] = {self.npm_name(platform): self.version for platform in PLATFORMS.values()}
        # An optional peer is not installed unasked, but is within the client's reach under any package manager.
        v8 = self.npm_name(V8_PLATFORM, "v8-")
        manifest["peerDependencies"] = manifest.get("peerDependencies", {}) | {v8: self.version}
        manifest["peerDependenciesMeta"] = manifest.get("peerDependenciesMeta", {}) | {v8: {"optional": True}}
        files = files_under(folder / "dist", "dist/") | {name: folder / name for name in ("README.md", "LICENSE")}
        self.write_npm(manifest, files)

    def pack_command(self, platform: Platform, command: Path, licenses: Path) -> None:
        notices = self.notices | files_under(licenses, "licenses/")
        program: Files = {f"bin/{platform.executable}": command}
        self.write_npm(self.platform_manifest(platform, "", "The codemode command"), program | notices)

        folder = self.root / "clients/python"
        files = files_under(folder / "src/codemode", "codemode/") | {f"codemode/bin/{platform.executable}": command}
        v8 = f'{self.project["name"]}-v8=={self.version}; sys_platform == "linux" and platform_machine == "x86_64"'
        headers = [
            f"Summary: {self.project['description']}",
            *(f"Classifier: {classifier}" for classifier in self.project["classifiers"]),
            *(f"Requires-Dist: {requirement}" for requirement in self.project["dependencies"]),
            "Provides-Extra: v8",
            f'Requires-Dist: {v8} and extra == "v8"',
        ]
        metadata = self.metadata(self.project["name"], headers, (folder / "README.md").read_text("utf-8"))
        scripts = b"[console_scripts]\ncodemode = codemode._command:main\n"
        about = {"METADATA": metadata, "entry_points.txt": scripts} | prefixed("licenses/", notices)
        self.write_wheel(self.project["name"], platform.wheel_tags, files, about)

    def pack_v8(self, bundle: Path) -> None:
        """The worker finds its libraries in ../lib, as it does in the bundle."""
        program = {"bin/codemode-v8": bundle / "bin/codemode-v8"} | files_under(bundle / "lib", "lib/")
        notices = self.notices | files_under(bundle / "licenses", "licenses/")
        summary = "The V8 engine for codemode"
        manifest = self.platform_manifest(V8_PLATFORM, "v8-", summary) | {"libc": ["glibc"]}
        self.write_npm(manifest, program | notices)

        name = f"{self.project['name']}-v8"
        files = prefixed("codemode_v8/", program | {"__init__.py": f'"""{summary}."""\n'.encode()})
        metadata = self.metadata(name, [f"Summary: {summary}"], f"Install it as `{self.project['name']}[v8]`.\n")
        tag = f"manylinux_2_{glibc_needed(program.values())}_x86_64"
        self.write_wheel(name, (tag,), files, {"METADATA": metadata} | prefixed("licenses/", notices))

    def npm_name(self, platform: Platform, kind: str = "") -> str:
        return f"{self.manifest['name']}-{kind}{platform.os}-{platform.cpu}"

    def platform_manifest(self, platform: Platform, kind: str, summary: str) -> dict[str, Any]:
        return {
            "name": self.npm_name(platform, kind),
            "version": self.version,
            "description": f"{summary}, on {platform.os} {platform.cpu}. It is used through {self.manifest['name']}.",
            "license": self.manifest["license"],
            "repository": self.manifest["repository"],
            "os": [platform.os],
            "cpu": [platform.cpu],
            "preferUnplugged": True,  # or Yarn would keep the program in a zip file
        }

    def metadata(self, name: str, headers: list[str], readme: str) -> bytes:
        lines = [
            "Metadata-Version: 2.4",
            f"Name: {name}",
            f"Version: {self.version}",
            f"License-Expression: {self.project['license']}",
            "License-File: LICENSE",
            f"Requires-Python: {self.project['requires-python']}",
            *(f"Project-URL: {label}, {url}" for label, url in self.project["urls"].items()),
            *headers,
            "Description-Content-Type: text/markdown",
        ]
        return "\n".join([*lines, "", readme]).encode()

    def write_npm(self, manifest: dict[str, Any], files: Files) -> None:
        stem = manifest["name"].removeprefix("@").replace("/", "-")
        path = self.out / "npm" / f"{stem}-{self.version}.tgz"
        contents = {"package.json": json.dumps(manifest, indent=2).encode() + b"\n"} | files
        with gzip.GzipFile(path, "wb", self.level, mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as tar:
            for name, content in contents.items():
                data = read(content)
                entry = tarfile.TarInfo(f"package/{name}")
                entry.size = len(data)
                entry.mode = mode_of(name)
                tar.addfile(entry, io.BytesIO(data))
        print(path)

    def write_wheel(self, name: str, tags: tuple[str, ...], files: Files, about: Files) -> None:
        stem = f"{name.replace('-', '_')}-{self.version}"
        path = self.out / "wheels" / f"{stem}-py3-none-{'.'.join(tags)}.whl"
        lines = ["Wheel-Version: 1.0", "Generator: codemode", "Root-Is-Purelib: false"]
        lines += [f"Tag: py3-none-{tag}" for tag in tags]
        contents = files | prefixed(f"{stem}.dist-info/", about | {"WHEEL": "\n".join([*lines, ""]).encode()})
        record = io.StringIO()
        rows = csv.writer(record, lineterminator="\n")
        with zipfile.ZipFile(path, "w") as wheel:
            for member, content in contents.items():
                data = read(content)
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
                rows.writerow([member, f"sha256={digest}", len(data)])
                self.add_to_wheel(wheel, member, data)
            rows.writerow([f"{stem}.dist-info/RECORD", "", ""])
            self.add_to_wheel(wheel, f"{stem}.dist-info/RECORD", record.getvalue().encode())
        print(path)

    def add_to_wheel(self, wheel: zipfile.ZipFile, name: str, data: bytes) -> None:
        entry = zipfile.ZipInfo(name)
        entry.create_system = 3  # Unix, whose modes these are
        entry.external_attr = (0o100000 | mode_of(name)) << 16
        wheel.writestr(entry, data, zipfile.ZIP_DEFLATED, self.level)


def prefixed(prefix: str, files: Files) -> Files:
    return {prefix + name: content for name, content in files.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platforms", nargs="+", choices=PLATFORMS, metavar="OS/ARCH")
    parser.add_argument("--commands", type=Path, required=True, help="has OS/ARCH/codemode[.exe] and licenses/")
    parser.add_argument("--v8", type=Path, help="the folder that `make dist-tree` makes on linux/amd64")
    parser.add_argument("--out", type=Path, required=True, help="gets npm/ and wheels/, in place of earlier ones")
    parser.add_argument("--level", type=int, default=9, choices=range(10), help="of compression")
    parser.add_argument("--root", type=Path, default=ROOT, help="the repository")
    options = parser.parse_args()

    commands = {name: options.commands / name / PLATFORMS[name].executable for name in options.platforms}
    for command in commands.values():
        if not command.is_file():
            sys.exit(f"{command} has not been built")
    packer = Packer(options.root, options.out, options.level)
    for folder in (options.out / "npm", options.out / "wheels"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    packer.pack_client()
    for name, command in commands.items():
        packer.pack_command(PLATFORMS[name], command, options.commands / "licenses")
    if options.v8:
        packer.pack_v8(options.v8)


if __name__ == "__main__":
    main()
