"""What is particular to bubblewrap: its limits, and the fixes for a host that refuses it."""

import io
import subprocess
import sys
import time
import uuid
import zipfile
from pathlib import Path

import pytest

from harness.base.errors import LeaseLost, PlatformError
from harness.sandbox.protocol import OutputBuffer, ResourceLimits, SandboxCommand, WorkspaceLayout
from harness.sandbox.providers import cgroups, coder, remote_runner
from harness.sandbox.providers.bubblewrap import BubblewrapSandboxProvider, suggest_namespace_fix
from tests.sandboxes import marked, policy
from tests.world import wait_until


def opened(home, **choices):
    return BubblewrapSandboxProvider(home, policy(**choices)).open(
        WorkspaceLayout(home.folder("empty"))
    )


def folders(home):
    return list(home.folder("workspaces").iterdir())


@pytest.mark.integration
def test_a_sandbox_that_is_still_starting_is_ended_too(home):
    mark = uuid.uuid4().hex

    def watch():
        deadline = time.monotonic() + 30
        while len(marked(mark)) < 2 and time.monotonic() < deadline:
            pass  # until bubblewrap has forked
        raise LeaseLost("Cancelled.")

    slow_to_mount = {f"/opt/tools/{number}": Path("/usr/bin/env") for number in range(300)}
    with opened(home) as workspace, pytest.raises(LeaseLost):
        workspace.run(
            SandboxCommand(["sh", "-c", "sleep 60; :", mark], watch=watch, tools=slow_to_mount)
        )
    wait_until(lambda: not marked(mark), "the sandbox to end", seconds=10)


@pytest.mark.integration
def test_without_cgroups_processes_are_still_limited_and_the_rest_is_said(home, monkeypatch):
    monkeypatch.setattr(cgroups, "_find_parents", lambda *_: ())
    said = OutputBuffer()
    with opened(home, processes=3000) as workspace:
        workspace.run(SandboxCommand(["bash", "-c", "ulimit -Hu"], stdout=said))

    assert said.text == "3000\n"
    assert (
        "no limit on memory or CPUs" in BubblewrapSandboxProvider(home, policy()).describe_limits()
    )


def test_under_cgroup_version_2_without_systemd_the_group_is_a_sibling(tmp_path):
    """Against a folder that looks like the kernel's, in which `cpu` was not delegated."""
    folder, parent = tmp_path / "openflows-1", tmp_path / "sys/services"
    group = parent / folder.name
    for path in (folder, group):
        path.mkdir(parents=True)
    for path in (
        tmp_path / "sys/cgroup.controllers",
        *(parent / name for name in ("cgroup.procs", "cgroup.subtree_control")),
        *(group / name for name in ("cgroup.controllers", "memory.max", "pids.max")),
    ):
        path.touch()
    (tmp_path / "own").write_text("0::/services/openflows\n")
    resources = ResourceLimits(memory_mb=100, cpus=2, processes=50, disk_mb=100)

    made = cgroups.create(folder, resources, tmp_path / "own", tmp_path / "sys")

    assert made == {"memory": str(group), "pids": str(group)}
    assert [(group / f"{name}.max").read_text() for name in made] == ["104857600", "50"]
    assert cgroups.describe(made, resources).startswith(
        "Limited to 100 MB, 50 processes. There is no limit on CPUs"
    )


def test_under_cgroup_version_2_a_containers_own_group_is_left_alone(tmp_path):
    folder, root = tmp_path / "openflows-1", tmp_path / "sys"
    for path in (folder, root):
        path.mkdir()
    files = {"controllers": "cpu pids", "type": "domain", "procs": "1\n", "subtree_control": ""}
    for name, text in files.items():
        (root / f"cgroup.{name}").write_text(text)
    (tmp_path / "own").write_text("0::/\n")

    made = cgroups.create(folder, ResourceLimits(100, 2, 50, 100), tmp_path / "own", root)

    assert (made, (root / "cgroup.subtree_control").read_text()) == ({}, "")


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
    assert fix in suggest_namespace_fix(tmp_path, tmp_path / "no-profile")


@pytest.mark.parametrize(
    ("program", "phrases"),
    [
        (None, ["sudo apt-get install bubblewrap"]),
        ("not a program", ["Exec format error", "sudo apt-get install --reinstall bubblewrap"]),
        (
            "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1",
            ["No permissions", suggest_namespace_fix()],
        ),
        ("#!/bin/sh\nexit 1", ["No sandbox can be started", suggest_namespace_fix()]),
        ('#!/bin/sh\ncase "$*" in *"git --version") exit 127; esac', ["apt-get install git"]),
    ],
    ids=["missing", "damaged", "refused", "silent", "no git"],
)
@pytest.mark.integration
def test_a_missing_or_failing_bwrap_is_a_fault_with_its_fix(
    home, tmp_path, monkeypatch, program, phrases
):
    monkeypatch.setenv("PATH", str(tmp_path))
    if program:
        (tmp_path / "bwrap").write_text(program)
        (tmp_path / "bwrap").chmod(0o755)

    with pytest.raises(PlatformError) as caught:
        BubblewrapSandboxProvider(home, policy()).check([])

    assert [phrase for phrase in phrases if phrase not in str(caught.value)] == []
    assert folders(home) == []


def test_the_modules_that_are_copied_to_a_coder_workspace_need_no_others(tmp_path):
    zipfile.ZipFile(io.BytesIO(coder._zip_remote_modules())).extractall(tmp_path)
    start = f"import sys; sys.path.insert(0, sys.argv[1]); import {remote_runner.__name__}"
    done = subprocess.run([sys.executable, "-IS", "-c", start, tmp_path], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
