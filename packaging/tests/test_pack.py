"""The packer on all six platforms, with stand-ins for the commands. test_install.py installs this machine's."""

import base64
import csv
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from packaging.metadata import Metadata
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).parents[2]
VERSION = json.loads((ROOT / "clients/typescript/package.json").read_text())["version"]
PLATFORMS = {
    "linux/amd64": ("linux", "x64", "manylinux_2_17_x86_64"),
    "linux/arm64": ("linux", "arm64", "musllinux_1_1_aarch64"),
    "darwin/amd64": ("darwin", "x64", "macosx_12_0_x86_64"),
    "darwin/arm64": ("darwin", "arm64", "macosx_12_0_arm64"),
    "windows/amd64": ("win32", "x64", "win_amd64"),
    "windows/arm64": ("win32", "arm64", "win_arm64"),
}


def executable(platform):
    return "codemode.exe" if platform.startswith("windows") else "codemode"


def pack(inputs, out, *more):
    command = [sys.executable, ROOT / "packaging/pack.py", *PLATFORMS, "--commands", inputs, "--out", out, *more]
    return subprocess.run([*command, "--v8", inputs / "bundle"], capture_output=True, text=True)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    files = {f"{platform}/{executable(platform)}": platform for platform in PLATFORMS}
    files |= {"licenses/go/LICENSE": "Go's", "bundle/licenses/nodejs/LICENSE": "Node's"}
    files |= {"bundle/bin/codemode-v8": "\0GLIBC_2.2.5\0GLIBC_2.34\0", "bundle/lib/libnode.so": "\0GLIBC_2.28\0"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def out(inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    assert pack(inputs, folder).stderr == ""
    return folder


def npm(out, suffix):
    return tarfile.open(out / f"npm/codemode-codemode{suffix}-{VERSION}.tgz")


def manifest_of(package):
    return json.load(package.extractfile("package/package.json"))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_platform_has_an_npm_package_that_the_client_names(out, platform):
    system, cpu, _ = PLATFORMS[platform]
    with npm(out, "") as client, npm(out, f"-{system}-{cpu}") as package:
        manifest = manifest_of(package)
        assert (manifest["os"], manifest["cpu"]) == ([system], [cpu])
        assert manifest_of(client)["optionalDependencies"][manifest["name"]] == manifest["version"] == VERSION
        assert "scripts" not in manifest | manifest_of(client)
        command = package.getmember(f"package/bin/{executable(platform)}")
        assert (command.mode, package.extractfile(command).read().decode()) == (0o755, platform)
        assert "package/licenses/go/LICENSE" in package.getnames()


@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_platform_has_a_valid_wheel(out, platform):
    (path,) = (out / "wheels").glob(f"codemode_codemode-*{PLATFORMS[platform][2]}*.whl")
    name, version, _, tags = parse_wheel_filename(path.name)
    about = f"codemode_codemode-{VERSION}.dist-info"
    with zipfile.ZipFile(path) as wheel:
        metadata = Metadata.from_email(wheel.read(f"{about}/METADATA"))
        assert (metadata.name, metadata.version) == (name, version)
        assert all(f"Tag: {tag}\n" in wheel.read(f"{about}/WHEEL").decode() for tag in tags)
        command = wheel.getinfo(f"codemode/bin/{executable(platform)}")
        assert (command.external_attr >> 16, wheel.read(command).decode()) == (0o100755, platform)
        assert "codemode/py.typed" in wheel.namelist()

        *rows, last = csv.reader(wheel.read(f"{about}/RECORD").decode().splitlines())
        assert [row[0] for row in [*rows, last]] == wheel.namelist()
        for member, digest, size in rows:
            data = wheel.read(member)
            assert base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == hashlib.sha256(data).digest()
            assert int(size) == len(data)


def test_v8_is_not_installed_unasked_and_names_the_glibc_that_it_needs(out):
    with npm(out, "") as client, npm(out, "-v8-linux-x64") as v8:
        name = manifest_of(v8)["name"]
        assert name not in manifest_of(client)["optionalDependencies"]
        assert manifest_of(client)["peerDependenciesMeta"][name] == {"optional": True}
    assert (out / f"wheels/codemode_codemode_v8-{VERSION}-py3-none-manylinux_2_34_x86_64.whl").exists()


def test_the_same_input_makes_the_same_bytes(inputs, out, tmp_path):
    pack(inputs, tmp_path)
    packages = sorted(out.glob("*/*"))
    assert len(packages) == 8 + 7
    for path in packages:
        assert (tmp_path / path.relative_to(out)).read_bytes() == path.read_bytes()


def test_a_missing_command_or_a_second_version_is_refused(inputs, tmp_path):
    assert "linux/amd64/codemode has not been built" in pack(tmp_path, tmp_path).stderr

    for name in ("clients/typescript/package.json", "clients/python/pyproject.toml"):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(ROOT / name, tmp_path / name)
    manifest = tmp_path / "clients/typescript/package.json"
    manifest.write_text(manifest.read_text().replace(VERSION, "99.0.0", 1))
    assert "has the version 99.0.0, but pyproject.toml has" in pack(inputs, tmp_path, "--root", tmp_path).stderr
