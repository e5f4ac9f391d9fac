"""OpenFlows as its users get it: outside the checkout, in an empty home, and not as root."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nexus.demo.scripted_model import ScriptedModel
from tests.programs import program
from tests.repository import Repository

CHECKOUT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def call(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def copy_of_the_checkout(folder):
    """As it would be committed, whether or not it has been."""
    copy = Repository(folder)
    names = call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    paths = [name for name in names.stdout.splitlines() if (CHECKOUT / name).is_file()]
    copy.commit({name: (CHECKOUT / name).read_bytes() for name in paths})
    return copy.path


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_merges_its_ticket_once_installed(tmp_path, source):
    for name in ("git", "redis-server", "bwrap"):
        program(name)
    copy = copy_of_the_checkout(tmp_path / "copy")
    package = f"git+file://{copy}"
    if source == "wheel":
        call(UV, "build", "--out-dir", tmp_path / "dist", copy)  # from the sdist, so that is whole
        [package] = (tmp_path / "dist").glob("*.whl")
    call(UV, "venv", "--python", sys.executable, tmp_path / "venv")
    pins = ("--constraint", copy / "requirements.lock")
    call(UV, "pip", "install", "--python", tmp_path / "venv/bin/python", *pins, package)
    shutil.rmtree(copy)
    (home := tmp_path / "home").mkdir()

    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    demo = call(tmp_path / "venv/bin/openflows", "demo", "--json", env=environment, cwd=home)

    [ticket] = json.loads(demo.stdout)["tickets"]
    assert (ticket["state"], ticket["round"]) == ("merged", 2)
    assert "Only the model's replies are scripted" in demo.stderr
    assert list(home.iterdir()) == []


def test_the_command_that_doctor_names_adds_claude_code_to_an_installed_tool(tmp_path):
    folder, copy = tmp_path / "my tools", copy_of_the_checkout(tmp_path / "copy")
    places = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    options = ("--python", sys.executable, "--constraint", copy / "requirements.lock")
    call(UV, "tool", "install", *options, copy, env=os.environ | places)
    shutil.rmtree(copy)
    call(UV, "venv", "--python", sys.executable, tmp_path / ".venv")  # the person's own project's

    def forge():
        words = [tmp_path / "bin/openflows", "doctor", "--json"]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "ANTHROPIC_API_KEY": "dummy"}
        with (model := ScriptedModel({})).running():
            env["ANTHROPIC_BASE_URL"] = model.url
            printed = subprocess.run(words, env=env, cwd=tmp_path, capture_output=True).stdout
        return next(c["message"] for c in json.loads(printed)["checks"] if c["name"] == "forge")

    [fix] = re.findall(r"run `(.*)`", forge())
    call("sh", "-c", fix, cwd=tmp_path, env=os.environ | {"VIRTUAL_ENV": str(tmp_path / ".venv")})

    assert forge().startswith("claude-code, at most 4 at once. The login works")
    assert list((folder / "openflows").glob("lib/*/site-packages/codex_cli_bin")) == []


def as_nobody(*needed):
    """Words that run a command as another user, who can reach these paths under closed folders."""
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 1}
    words = ["bwrap", "--dev-bind", "/", "/"]
    for folder in sorted(closed):
        words += ["--tmpfs", folder]
    for path in needed:
        for parent in reversed(path.parents):
            words += ["--perms", "0755", "--dir", parent]
        words += ["--bind", path, path]
    return [*words, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def test_an_ordinary_user_gets_sandboxes_too(world):
    world.play("weeks")
    if os.geteuid() == 0:
        world.home.mkdir(mode=0o700)  # or root would make it, for the scanner's shared cache
        call("chown", "-R", "65534:65534", world.root)
        needed = (CHECKOUT, Path(sys.prefix), Path(sys.base_prefix), world.root)
        world.command = [*as_nobody(*needed), *world.command]

    assert world.run("weeks").states == ["merged"]
    assert (world.repo.path / "weeks.py").stat().st_uid != 0
