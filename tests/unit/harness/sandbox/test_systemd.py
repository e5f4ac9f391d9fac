"""Where sandboxes' cgroups go under systemd, against a folder and programs that imitate it.

The paths and the answers are those of systemd 252 on Debian 12.
"""

import os
from pathlib import Path

import pytest

from harness.sandbox.protocol import ResourceLimits
from harness.sandbox.providers import cgroups
from harness.sandbox.providers.systemd import CgroupDelegation

USER = "user.slice/user-1000.slice"
APPS = f"{USER}/user@1000.service/app.slice"
UNIT, LOGIN = f"{APPS}/openflows.service", f"{USER}/session-2.scope"


class Host:
    def __init__(self, folder, group, *, delegates=False):
        self.own, self.tree, self.programs = folder / "own", folder / "tree", folder / "bin"
        self.group, self.log = self.tree / group, folder / "log"
        for path in (self.group, self.tree / "init.scope", self.programs):
            path.mkdir(parents=True)
        for path in (self.log, self.tree / "cgroup.controllers"):
            path.touch()
        for path in (self.group, self.group.parent):
            for name in ("procs", "subtree_control", "type"):
                (path / f"cgroup.{name}").touch()
        (self.group / "cgroup.procs").write_text("41\n")
        (self.group / "memory.max").write_text("max\n")
        self.own.write_text(f"0::/{group}\n")
        answer = "yes" if delegates else "no"
        self.install("systemctl", f"echo ControlGroup=/{group}; echo Delegate={answer}")
        self.install("setsid", "")
        self.install(
            "busctl",
            f'cd {self.tree}; /bin/mkdir "$8"; echo 42 > "$8/cgroup.procs"; echo "0::/$8" > ../own',
        )

    def install(self, name, script):
        (self.programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {self.log}\n{script}\n')
        (self.programs / name).chmod(0o755)

    def claim(self):
        CgroupDelegation(self.own, self.tree, str(self.programs)).claim()

    def calls(self, name):
        return [line for line in self.log.read_text().splitlines() if line.startswith(name)]

    def leaves(self):
        found = self.tree.rglob(f"{cgroups.LEAF}/cgroup.procs")
        return {file.parents[1].name: file.read_text() for file in found}


@pytest.fixture(autouse=True)
def user(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)


@pytest.mark.parametrize(
    ("unit", "manager"), [(UNIT, "--user"), ("system.slice/openflows.service", "--system")]
)
def test_a_delegated_units_processes_move_into_a_leaf_of_it(tmp_path, unit, manager):
    host = Host(tmp_path, unit, delegates=True)
    host.claim()
    assert (host.leaves(), host.calls("busctl")) == ({"openflows.service": "41"}, [])
    assert host.calls("systemctl")[0].split()[1] == manager


@pytest.mark.parametrize(
    ("user_id", "group", "manager", "ending"),
    [
        (1000, LOGIN, "--user", "Delegate b true 0"),
        (1000, f"{APPS}/terminal.scope", "--user", "Delegate b true Slice s app.slice 0"),
        (0, f"{APPS}/terminal.scope", "--system", "Delegate b true Slice s user-1000.slice 0"),
    ],
    ids=["a login", "a desktop's terminal", "sudo in that"],
)
def test_from_a_shell_this_process_gets_a_delegated_scope_in_the_same_slice(
    tmp_path, monkeypatch, user_id, group, manager, ending
):
    monkeypatch.setattr(os, "geteuid", lambda: user_id)
    host = Host(tmp_path, group)
    host.claim()

    [call] = host.calls("busctl")
    assert call.split()[1] == manager
    assert call.endswith(f"PIDs au 1 {os.getpid()} {ending}")
    assert host.leaves() == {call.split()[8]: "42"}
    assert len(host.calls("setsid")) == (1 if group == LOGIN else 0)


def test_a_service_that_is_not_delegated_keeps_its_processes(tmp_path):
    host = Host(tmp_path, UNIT)
    host.claim()
    assert (host.leaves(), host.calls("busctl")) == ({}, [])


def test_a_scope_on_which_somebody_set_a_limit_is_not_left(tmp_path):
    host = Host(tmp_path, f"{APPS}/run-1.scope")
    (host.group / "memory.max").write_text("4294967296\n")
    host.claim()
    assert (host.leaves(), host.calls("busctl")) == ({}, [])


def test_a_manager_that_does_not_answer_changes_nothing(tmp_path):
    host = Host(tmp_path, LOGIN)
    for name in ("systemctl", "busctl"):
        host.install(name, "exit 1")
    host.claim()
    assert host.leaves() == {}


@pytest.mark.parametrize(("leaf", "is_used"), [(f"/{cgroups.LEAF}", True), ("", False)])
def test_a_sandboxs_group_is_made_inside_the_unit_and_never_in_a_slice(tmp_path, leaf, is_used):
    host, folder = Host(tmp_path, UNIT), tmp_path / "openflows-1"
    host.own.write_text(f"0::/{UNIT}{leaf}\n")
    (host.group / "cgroup.procs").write_text("")
    folder.mkdir()
    for parent in (host.group, host.group.parent):
        (parent / folder.name).mkdir()
        for name in ("cgroup.controllers", "memory.max", "cpu.max", "pids.max"):
            (parent / folder.name / name).touch()

    made = cgroups.create(folder, ResourceLimits(100, 2, 50, 100), host.own, host.tree)

    inside = dict.fromkeys(("memory", "cpu", "pids"), str(host.group / folder.name))
    assert made == (inside if is_used else {})
    assert (host.group.parent / "cgroup.subtree_control").read_text() == ""


@pytest.mark.parametrize("unit", ["openflows.service", "openflows-worker.service"])
def test_each_shipped_unit_is_delegated_and_outlives_a_sandbox_that_is_killed(unit):
    lines = (Path(__file__).parents[4] / "deploy/systemd" / unit).read_text().splitlines()
    assert {"Delegate=yes", "OOMPolicy=continue"} <= set(lines)
