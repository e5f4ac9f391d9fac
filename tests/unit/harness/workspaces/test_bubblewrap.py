"""However a command or a workspace ends, nothing of it is left."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

from harness.errors import Fault, LeaseLost
from harness.sockets import serving
from harness.workspaces.bubblewrap import Bubblewrap, namespace_fix
from harness.workspaces.protocol import EGRESS_SOCKET, Capture, Command, Layout
from tests.world import wait_until

# The last word names every one of its processes. The child has left its session and its pipes.
DETACHED = """
mkfifo /tmp/ready
setsid sh -c 'trap "" TERM HUP; echo > /tmp/ready; sleep 60; :' "$0" > /dev/null 2>&1 &
read _ < /tmp/ready
echo ready
"""
OWNER = f"""
import os, sys
from harness.settings import Settings
from harness.workspaces.bubblewrap import Bubblewrap
from harness.workspaces.protocol import Command, Layout

settings = Settings({{"OPENFLOWS_HOME": sys.argv[1]}})
with Bubblewrap(settings).open(Layout(settings.folder("empty"))) as workspace:
    argv = ["sh", "-c", {DETACHED + "sleep 60; :"!r}, sys.argv[2]]
    workspace.run(Command(argv, stdout=lambda chunk: os.write(1, chunk)))
"""


def opened(home):
    return Bubblewrap(home).open(Layout(home.folder("empty")))


@pytest.fixture
def workspace(home):
    with opened(home) as made:
        yield made


@pytest.fixture
def mark():
    return uuid.uuid4().hex


def marked(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [path.name] * (mark.encode() in (path / "cmdline").read_bytes())
    return found


def folders(home):
    return list(home.folder("workspaces").iterdir())


def test_input_output_and_status_pass(workspace):
    out, err, data = Capture(1 << 20), Capture(), bytes(range(256)) * 4096
    argv = ["sh", "-c", "cat /dev/stdin; echo oh > /dev/stderr; exit 3"]

    assert workspace.run(Command(argv, stdin=data, stdout=out, stderr=err)) == 3
    assert (out.data, err.text) == (data, "oh\n")


def test_a_command_that_signals_its_own_group_still_gives_its_status(workspace):
    assert workspace.run(Command(["sh", "-c", "trap '' TERM; kill 0; exit 5"])) == 5


def test_a_missing_program_is_named(workspace):
    said = Capture()
    with serving(workspace.sockets / EGRESS_SOCKET, print):
        assert workspace.run(Command(["absent"], stdout=said, sockets=[EGRESS_SOCKET])) == 127
    assert said.text == "Cannot start absent: No such file or directory\n"


def test_an_exit_ends_every_descendant(workspace, mark):
    said = Capture()
    assert workspace.run(Command(["sh", "-c", DETACHED, mark], stdout=said, timeout=30)) == 0
    assert said.text == "ready\n"
    wait_until(lambda: not marked(mark), "the descendants to end", seconds=10)


def test_a_timeout_ends_every_descendant(workspace, mark, monkeypatch):
    said, real = Capture(), time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + (100 if said.data else 0))
    argv = ["sh", "-c", DETACHED + "sleep 60; :", mark]

    assert workspace.run(Command(argv, stdout=said, timeout=50)) is None
    assert said.text == "ready\n"
    wait_until(lambda: not marked(mark), "the descendants to end", seconds=10)


def test_a_watch_that_raises_ends_every_descendant(workspace, mark):
    def watch():
        if said.data:
            assert marked(mark)
            raise LeaseLost("Cancelled.")

    said = Capture()
    with pytest.raises(LeaseLost):
        workspace.run(
            Command(["sh", "-c", DETACHED + "sleep 60; :", mark], {}, b"", said, watch=watch)
        )
    wait_until(lambda: not marked(mark), "the descendants to end", seconds=10)


def test_a_sandbox_that_is_still_starting_is_ended_too(workspace, mark):
    def watch():
        deadline = time.monotonic() + 30
        while len(marked(mark)) < 2 and time.monotonic() < deadline:
            pass  # until bubblewrap has forked
        raise LeaseLost("Cancelled.")

    slow_to_mount = {f"/opt/tools/{number}": Path("/usr/bin/env") for number in range(300)}
    with pytest.raises(LeaseLost):
        workspace.run(Command(["sh", "-c", "sleep 60; :", mark], watch=watch, tools=slow_to_mount))
    wait_until(lambda: not marked(mark), "the sandbox to end", seconds=10)


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize(
    "script",
    [
        "mkdir -p a/b; touch a/b/c; chmod 0 a/b/c a/b a . ~",
        'python3 -c \'import os\nfor _ in range(1200): os.mkdir("deep"); os.chdir("deep")\n'
        'os.mkdir("last"); os.chmod(".", 0)\'',
    ],
    ids=["unreadable", "deep"],
)
def test_the_folder_is_gone_however_it_ends(home, tmp_path, script, fails):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").touch(0o400)
    argv = ["sh", "-ec", f'ln -s "$0" link; {script}', str(outside)]

    with pytest.raises(LeaseLost) if fails else nullcontext(), opened(home) as workspace:
        assert workspace.run(Command(argv)) == 0
        if fails:
            raise LeaseLost("Cancelled.")

    assert folders(home) == []
    assert (outside / "kept").stat().st_mode & 0o777 == 0o400


def test_a_killed_owners_sandbox_ends_and_a_sweep_removes_only_its_folder(home, workspace, mark):
    argv = [sys.executable, "-c", OWNER, str(home.home), mark]
    environ = {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(argv, env=environ, stdout=subprocess.PIPE) as owner:
        try:
            assert owner.stdout.readline() == b"ready\n"
            Bubblewrap(home).sweep()
            assert len(folders(home)) == 2
        finally:
            owner.kill()
    wait_until(lambda: not marked(mark), "the orphans to end", seconds=10)

    Bubblewrap(home).sweep()

    assert folders(home) == [workspace.sockets.parent]
    assert workspace.run(Command(["touch", "alive"])) == 0


@pytest.mark.parametrize(
    ("setting", "value", "fix"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "/etc/apparmor.d/bwrap"),
        ("kernel/apparmor_restrict_unprivileged_userns", 0, "on the host itself"),
        ("kernel/unprivileged_userns_clone", 0, "sysctl kernel.unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", 0, "sysctl user.max_user_namespaces=10000"),
    ],
)
def test_the_fix_for_forbidden_namespaces_is_named(tmp_path, setting, value, fix):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    assert fix in namespace_fix(tmp_path)


def test_a_working_sandbox_passes_the_check(home):
    Bubblewrap(home).check([])
    assert folders(home) == []


@pytest.mark.parametrize(
    ("program", "phrases"),
    [
        (None, ["sudo apt-get install bubblewrap"]),
        ("not a program", ["Exec format error", "sudo apt-get install --reinstall bubblewrap"]),
        (
            "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1",
            ["No permissions", namespace_fix()],
        ),
        ("#!/bin/sh\nexit 1", ["No sandbox can be started", namespace_fix()]),
        ('#!/bin/sh\ncase "$*" in *"git --version") exit 127; esac', ["apt-get install git"]),
    ],
    ids=["missing", "damaged", "refused", "silent", "no git"],
)
def test_a_missing_or_failing_bwrap_is_a_fault_with_its_fix(
    home, tmp_path, monkeypatch, program, phrases
):
    monkeypatch.setenv("PATH", str(tmp_path))
    if program:
        (tmp_path / "bwrap").write_text(program)
        (tmp_path / "bwrap").chmod(0o755)

    with pytest.raises(Fault) as caught:
        Bubblewrap(home).check([])

    assert [phrase for phrase in phrases if phrase not in str(caught.value)] == []
    assert folders(home) == []
