"""However a command or a workspace ends, nothing of it is left."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import nullcontext

import pytest

from harness.base.errors import LeaseLost
from harness.base.sockets import serve_unix_socket
from harness.sandbox.protocol import EGRESS_SOCKET, OutputBuffer, SandboxCommand
from tests.sandboxes import marked
from tests.world import wait_until

# The last word names every one of its processes. The child has left its session and its pipes.
DETACHED = """
mkfifo /tmp/ready
setsid sh -c 'trap "" TERM HUP; echo > /tmp/ready; sleep 60; :' "$0" > /dev/null 2>&1 &
read _ < /tmp/ready
echo ready
"""
OWNER = f"""
import json, os, sys
from harness.config.registry import build_registry
from harness.base.settings import Settings
from harness.sandbox.protocol import SandboxCommand, WorkspaceLayout
from harness.sandbox.providers.factory import create_provider

settings = Settings(json.loads(sys.argv[1]))
policy = build_registry({{"workspace": json.loads(sys.argv[2])}}).workspace
with create_provider(settings, policy).open(WorkspaceLayout(settings.folder("empty"))) as workspace:
    argv = ["sh", "-c", {DETACHED + "sleep 60; :"!r}, sys.argv[3]]
    workspace.run(SandboxCommand(argv, stdout=lambda chunk: os.write(1, chunk)))
"""


@pytest.fixture
def workspace(sandbox):
    with sandbox.open() as made:
        yield made


@pytest.fixture
def mark():
    return uuid.uuid4().hex


def test_input_output_and_status_pass(workspace):
    out, err, data = OutputBuffer(1 << 20), OutputBuffer(), bytes(range(256)) * 4096
    argv = ["sh", "-c", "cat /dev/stdin; echo oh > /dev/stderr; exit 3"]

    assert workspace.run(SandboxCommand(argv, stdin=data, stdout=out, stderr=err)) == 3
    assert (out.data, err.text) == (data, "oh\n")


def test_a_command_that_signals_its_own_group_still_gives_its_status(workspace):
    assert workspace.run(SandboxCommand(["sh", "-c", "trap '' TERM; kill 0; exit 5"])) == 5


def test_a_missing_program_is_named(workspace):
    said = OutputBuffer()
    with serve_unix_socket(workspace.sockets / EGRESS_SOCKET, print):
        assert (
            workspace.run(SandboxCommand(["absent"], stdout=said, sockets=[EGRESS_SOCKET])) == 127
        )
    assert said.text == "Cannot start absent: No such file or directory\n"


def test_an_exit_ends_every_descendant(workspace, mark):
    said = OutputBuffer()
    assert workspace.run(SandboxCommand(["sh", "-c", DETACHED, mark], stdout=said, timeout=30)) == 0
    assert said.text == "ready\n"
    wait_until(lambda: not marked(mark), "the descendants to end", seconds=10)


def test_a_timeout_ends_every_descendant(workspace, mark, monkeypatch):
    said, real = OutputBuffer(), time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + (100 if said.data else 0))
    argv = ["sh", "-c", DETACHED + "sleep 60; :", mark]

    assert workspace.run(SandboxCommand(argv, stdout=said, timeout=50)) is None
    assert said.text == "ready\n"
    wait_until(lambda: not marked(mark), "the descendants to end", seconds=10)


def test_a_watch_that_raises_ends_every_descendant(workspace, mark):
    def watch():
        if said.data:
            assert marked(mark)
            raise LeaseLost("Cancelled.")

    said = OutputBuffer()
    with pytest.raises(LeaseLost):
        workspace.run(
            SandboxCommand(["sh", "-c", DETACHED + "sleep 60; :", mark], {}, b"", said, watch=watch)
        )
    wait_until(lambda: not marked(mark), "the descendants to end", seconds=10)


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
def test_the_workspace_is_gone_however_it_ends(sandbox, tmp_path, script, fails):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").touch(0o400)
    argv = ["sh", "-ec", f'ln -s "$0" link; {script}', str(outside)]

    with pytest.raises(LeaseLost) if fails else nullcontext(), sandbox.open() as workspace:
        assert workspace.run(SandboxCommand(argv)) == 0
        if fails:
            raise LeaseLost("Cancelled.")

    assert sandbox.running() == set()
    assert (outside / "kept").stat().st_mode & 0o777 == 0o400


def test_a_killed_owners_sandbox_ends_and_a_sweep_removes_only_its_own(sandbox, workspace, mark):
    alive = sandbox.remains()
    choices = (json.dumps(sandbox.settings.environ), json.dumps(sandbox.choice))
    environ = {"PYTHONPATH": os.pathsep.join(sys.path)}
    argv = [sys.executable, "-c", OWNER, *choices, mark]
    with subprocess.Popen(argv, env=environ, stdout=subprocess.PIPE) as owner:
        try:
            assert owner.stdout.readline() == b"ready\n"
            both = sandbox.remains()
            sandbox.provider().sweep()
            assert sandbox.remains() == both > alive
        finally:
            owner.kill()
    wait_until(lambda: not marked(mark), "the orphans to end", seconds=10)

    wait_until(lambda: sandbox.swept() == alive, "the sweep")

    assert workspace.run(SandboxCommand(["touch", "alive"])) == 0


@pytest.mark.providers("bubblewrap")
def test_a_sweep_ends_a_sandbox_that_was_too_new_to_die_with_its_owner(sandbox, mark, tmp_path):
    real, forgetful = shutil.which("bwrap"), tmp_path / "bwrap"
    forgetful.write_text(f'#!/bin/bash\nexec {real} "${{@/--die-with-parent/--unshare-ipc}}"\n')
    forgetful.chmod(0o755)
    choices = (json.dumps(sandbox.settings.environ), json.dumps(sandbox.choice))
    environ = {"PYTHONPATH": os.pathsep.join(sys.path), "PATH": f"{tmp_path}:{os.defpath}"}
    argv = [sys.executable, "-c", OWNER, *choices, mark]
    with subprocess.Popen(argv, env=environ, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.readline() == b"ready\n"
        owner.kill()
    [folder] = sandbox.settings.folder("workspaces").iterdir()
    onlooker = [sys.executable, "-c", "input()", f"{folder}/repo"]

    with subprocess.Popen(onlooker, stdin=subprocess.PIPE) as unrelated:
        assert marked(mark)
        sandbox.provider().sweep()
        wait_until(lambda: not marked(mark), "the sandbox to end", seconds=10)
        unrelated.communicate(b"\n")
    assert unrelated.returncode == 0


def test_every_status_is_the_commands_own(workspace):
    scripts = ["exit 255", "exit 125", "kill -KILL $$"]
    assert [workspace.run(SandboxCommand(["sh", "-c", script])) for script in scripts] == [
        255,
        125,
        137,
    ]


def test_output_and_errors_are_mixed_in_order(workspace):
    said, script = OutputBuffer(), "for n in $(seq 200); do echo $n; echo $n >&2; done"
    assert workspace.run(SandboxCommand(["sh", "-c", script], stdout=said)) == 0
    assert said.text.split() == [str(n) for n in range(1, 201) for _ in "ab"]


def test_a_second_command_runs_while_the_first_waits_on_its_socket(workspace):
    def answer(peer):
        said = OutputBuffer()
        workspace.run(SandboxCommand(["cat", peer.recv(100).decode()], stdout=said))
        peer.sendall(said.data)

    ask = (
        "import socket; open('note', 'w').write('both at once'); "
        "s = socket.create_connection(('127.0.0.1', 28788)); s.send(b'note'); print(s.recv(99))"
    )
    said = OutputBuffer()
    with serve_unix_socket(workspace.sockets / EGRESS_SOCKET, answer):
        command = SandboxCommand(["python3", "-c", ask], stdout=said, sockets=[EGRESS_SOCKET])
        assert (workspace.run(command), said.text) == (0, "b'both at once'\n")
        assert workspace.run(SandboxCommand(["test", "-e", f"/run/openflows/{EGRESS_SOCKET}"])) == 1


def test_tools_and_files_are_there_for_one_command_and_cannot_be_changed(workspace, tmp_path):
    (tmp_path / "tool é/bin").mkdir(parents=True)
    (tmp_path / "tool é/bin/data").write_text("tool\n")
    files = {"/etc/rules/hook": b"#!/bin/sh\necho '\xff'\n"}
    script = (
        "/etc/rules/hook; cat /opt/tool/bin/data; exec 2> /dev/null; "
        "for p in /etc/rules/hook /opt/tool/bin/data; do rm -f $p || touch $p || echo kept; done"
    )
    said, tools = OutputBuffer(), {"/opt/tool": tmp_path / "tool é"}

    workspace.run(SandboxCommand(["sh", "-c", script], stdout=said, tools=tools, files=files))

    assert said.data == b"\xff\ntool\nkept\nkept\n"
    assert (
        workspace.run(SandboxCommand(["sh", "-c", "test -e /opt/tool || test -e /etc/rules"])) == 1
    )


def test_a_fork_bomb_meets_the_limit_on_processes(sandbox):
    script = (
        "import os, signal\ncount = 0\ntry:\n"
        "    while count < 600:\n        os.fork() or signal.pause()\n        count += 1\n"
        "except BlockingIOError:\n    print('refused', count < 200)"
    )
    said = OutputBuffer()
    with sandbox.open(processes=200) as workspace:
        assert workspace.run(SandboxCommand(["python3", "-c", script], stdout=said)) == 0
    assert said.text == "refused True\n"


def test_a_working_sandbox_passes_the_check(sandbox):
    sandbox.provider().check([])
    assert "4096 processes" in sandbox.provider().describe_limits()
