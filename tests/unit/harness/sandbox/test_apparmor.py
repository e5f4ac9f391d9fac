"""Hosts whose AppArmor profile denies every capability to what bubblewrap starts."""

import os
import subprocess
import uuid

import pytest

from harness.base.errors import PlatformError
from harness.sandbox.protocol import OutputBuffer, SandboxCommand, WorkspaceLayout
from harness.sandbox.providers import bubblewrap, disk_usage, user_namespace
from harness.sandbox.providers.sandbox_root import UNPRIVILEGED_ID
from tests.programs import require
from tests.sandboxes import marked, policy
from tests.world import wait_until


def install_bwrap(folder, script):
    (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bwrap").chmod(0o755)
    return str(folder / "bwrap")


@pytest.mark.parametrize(
    ("enabled", "error", "is_needed"),
    [
        ("Y", "setpriv: setresuid failed: Operation not permitted", True),
        ("Y", "", False),
        ("Y", "bwrap: Creating new namespace failed", False),
        ("N", "setpriv: setresuid failed: Operation not permitted", False),
    ],
)
@pytest.mark.integration
def test_root_needs_a_user_namespace_only_where_apparmor_refuses_setpriv(
    tmp_path, monkeypatch, enabled, error, is_needed
):
    (tmp_path / "enabled").write_text(f"{enabled}\n")
    monkeypatch.setattr(user_namespace, "_APPARMOR", tmp_path / "enabled")
    bwrap = install_bwrap(tmp_path, f"echo '{error}' >&2")
    assert user_namespace.is_needed(bwrap, ("setpriv",)) is is_needed


@pytest.mark.integration
def test_in_that_namespace_a_command_has_no_privilege_and_leaves_no_process(home, monkeypatch):
    require(os.geteuid() == 0, "root, whose sandboxes these are")
    monkeypatch.setattr(user_namespace, "is_needed", lambda *_: True)
    provider, said = bubblewrap.BubblewrapSandboxProvider(home, policy()), OutputBuffer()
    mark = uuid.uuid4().hex
    script = (
        f"sh -c 'sleep 3600; :' {mark} >/dev/null 2>&1 &"
        "touch made; id -G; grep -E '^(CapPrm|CapBnd|NoNewPrivs)' /proc/self/status; exit 7"
    )

    with provider.open(WorkspaceLayout(home.folder("empty"))) as workspace:
        assert workspace.run(SandboxCommand(["sh", "-c", script], stdout=said)) == 7
        assert (workspace.sockets.parent / "repo/made").stat().st_uid == UNPRIVILEGED_ID
        wait_until(lambda: not marked(mark), "the sandbox to end")

    none = "0" * 16
    assert said.text == f"{UNPRIVILEGED_ID}\nCapPrm:\t{none}\nCapBnd:\t{none}\nNoNewPrivs:\t1\n"


def test_a_folder_that_even_bubblewrap_cannot_list_is_not_taken_for_empty(tmp_path, monkeypatch):
    denied = b"du: cannot read directory 'repo/closed': Permission denied\n"
    partial = subprocess.CompletedProcess([], 1, b"4096\trepo\n", denied)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: partial)
    with pytest.raises(PlatformError, match="cannot be listed"):
        disk_usage.measure_tree(tmp_path, bubblewrap._run_privileged)


def test_where_ubuntu_has_a_profile_the_fix_is_to_load_it_and_not_to_write_another(tmp_path):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    (profile := tmp_path / "bwrap-userns-restrict").touch()
    fix = bubblewrap.suggest_namespace_fix(tmp_path, profile)
    assert f"apparmor_parser --replace {profile}" in fix
