"""`workspace.disk_mb`, and a disk that has less room than its workspaces may take."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness.base.disk import DiskLimitExceeded, has_space, require_space
from harness.base.errors import PlatformError, UnavailableError
from harness.sandbox.protocol import OutputBuffer, SandboxCommand
from harness.sandbox.providers import quota
from tests.programs import require
from tests.sandboxes import on_this_host, only
from tests.world import wait_until

pytestmark = on_this_host
NOBODY = 65534
OWNER = """
import json, sys
from harness.base.disk import DiskLimitExceeded
from harness.config.registry import build_registry
from harness.base.settings import Settings
from harness.sandbox.protocol import SandboxCommand, WorkspaceLayout
from harness.sandbox.providers.factory import create_provider

environ, policy, scripts = json.loads(sys.argv[1])
settings = Settings(environ)
provider = create_provider(settings, build_registry({"workspace": policy}).workspace)
for script in scripts:
    with provider.open(WorkspaceLayout(settings.folder("empty"))) as workspace:
        try:
            print(workspace.run(SandboxCommand(["sh", "-ec", script], timeout=30)))
        except DiskLimitExceeded:
            print("stopped")
"""


def shell(script, **options):
    return SandboxCommand(["sh", "-ec", script], timeout=60, **options)


def fill(megabytes, path="big"):
    return f"head -c {megabytes}M /dev/zero > {path}"


@pytest.fixture
def small_disk(sandbox):
    """Mounts the state folder's own file system, with these options."""
    require(os.getuid() == 0, "root, to mount a small disk")
    home = sandbox.settings.folder("")

    def mount(options="size=200m"):
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", home], check=True)
        return home

    yield mount
    left = sandbox.running()
    subprocess.run(["umount", "--lazy", home], check=True)
    assert left == set()


@pytest.mark.parametrize(
    "script",
    [
        "; ".join(fill(12, f"{place}/big") for place in (".", "~", "../out")),
        "; ".join(fill(12, f"{place}/big") for place in ("/tmp", "/var/tmp", "/dev/shm")),
        f"exec 3> big; rm big; {fill(40, '/dev/fd/3')}",
    ],
    ids=["folders", "scratch", "deleted"],
)
def test_a_command_is_stopped_once_all_that_it_holds_is_over_the_limit(sandbox, script):
    stopped = pytest.raises(DiskLimitExceeded, match=r"its 32 MB.*raise `workspace\.disk_mb`")
    with sandbox.open(disk_mb=32) as workspace, stopped:
        workspace.run(shell(f"{script}; sleep 600"))


def test_a_command_too_quick_to_be_stopped_does_not_succeed(sandbox):
    with sandbox.open(disk_mb=16) as workspace:
        beyond = workspace.run(shell("fallocate -l 17M /tmp/big"))
        with pytest.raises(DiskLimitExceeded):
            workspace.run(shell("fallocate -l 17M big"))
    assert beyond == 1


def test_only_what_takes_space_counts(sandbox):
    script = (
        f"{fill(10)}; ln big twin; ln big triplet; truncate -s 1T sparse; ln -s /usr usr; "
        f"for n in 1 2 3; do {fill(4, 'brief')}; rm brief; done; head -c 50M /dev/zero"
    )
    with sandbox.open(disk_mb=16) as workspace:
        assert workspace.run(shell(script)) == 0


def test_over_the_limit_only_plumbing_runs_and_not_without_end(sandbox, monkeypatch):
    monkeypatch.setattr(quota, "PLUMBING_BYTES", 8 << 20)
    save = f"{fill(1, '/tmp/index')}; {fill(1, '../out/pack')}; sleep 0.3; cat work"
    said = OutputBuffer()
    with sandbox.open(disk_mb=16) as workspace:
        with pytest.raises(DiskLimitExceeded):
            workspace.run(shell(f"echo kept > work; {fill(40)}; sleep 600"))
        with pytest.raises(DiskLimitExceeded):
            workspace.run(shell("rm work"))

        assert workspace.run(shell(save, stdout=said, is_plumbing=True)) == 0
        assert said.text == "kept\n"
        with pytest.raises(DiskLimitExceeded):
            workspace.run(shell(f"{fill(20, 'more')}; sleep 600", is_plumbing=True))


def python_as_nobody(code, groups):
    """The checkout may be in a private folder, so its code and packages are shown in `code`."""
    root, packages = Path(harness.__file__).parents[1], sysconfig.get_path("purelib")
    shutil.copytree(root / "harness", code / "harness")
    shutil.copy(root / "registry.json", code)
    (code / "packages").mkdir()
    subprocess.run(["chmod", "-R", "a+rX", code], check=True)
    mount = ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" packages; exec "$@"', packages]
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", groups]
    python = os.path.realpath(sys.executable)
    starts = subprocess.run([*user, python, "-c", ""], capture_output=True).returncode == 0
    require(starts, "a Python that every user may run")
    return [*mount, *user, python]


def test_the_limit_holds_for_a_worker_that_is_not_root(sandbox):
    require(os.getuid() == 0, "root, to become another user")
    groups = "--clear-groups"
    if sandbox.server:
        address = Path(sandbox.server.address.removeprefix("unix://"))
        address.parent.chmod(0o711)
        groups = f"--groups={address.stat().st_gid}"
    scripts = {
        f"mkdir closed; {fill(8, 'closed/big')}; chmod 0 closed": "0",
        f"mkdir closed; {fill(20, 'closed/big')}; chmod 0 closed": "stopped",
        f"{fill(10)}; {fill(10, '/tmp/big')}; sleep 600": "stopped",
        f"exec 3> big; rm big; {fill(20, '/dev/fd/3')}; sleep 600": "stopped",
    }
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as code:
        as_nobody = python_as_nobody(Path(code), groups)
        os.chown(home, NOBODY, NOBODY)
        environ = {**sandbox.settings.environ, "OPENFLOWS_HOME": home}
        request = json.dumps([environ, {**sandbox.choice, "disk_mb": 16}, [*scripts]])
        done = subprocess.run(
            [*as_nobody, "-c", OWNER, request],
            env={"PATH": os.defpath, "PYTHONPATH": f"{code}:{code}/packages"},
            cwd=code,
            capture_output=True,
            text=True,
        )
        assert done.stdout.split() == [*scripts.values()], done.stderr
        assert not list(Path(home).glob("*/openflows-*"))


@only("docker")
def test_an_images_volume_counts(sandbox):
    client = sandbox.server.client
    container = client.containers.create("openflows-workspace", ["true"])
    container.commit("with-a-volume", changes="VOLUME /cache")
    container.remove()

    with sandbox.open(image="with-a-volume", disk_mb=16) as workspace:
        script = f"{fill(10)}; {fill(10, '/cache/big')}; sleep 600"
        with pytest.raises(DiskLimitExceeded):
            workspace.run(shell(script))


@pytest.mark.parametrize(
    ("options", "script"),
    [
        ("size=200m", "cat /dev/zero > big"),
        ("size=200m,nr_inodes=10000", "seq 20000 | xargs touch"),
    ],
    ids=["bytes", "inodes"],
)
def test_on_a_small_disk_only_the_largest_is_stopped(sandbox, small_disk, options, script):
    small_disk(options)
    said = OutputBuffer()
    waiting = shell(f"{fill(5)}; echo ready; until [ -e go ]; do sleep 0.05; done", stdout=said)
    with ThreadPoolExecutor() as pool, sandbox.open() as neighbour:
        status = pool.submit(neighbour.run, waiting)
        wait_until(lambda: said.text, "the neighbour")

        with sandbox.open() as greedy:
            with pytest.raises(DiskLimitExceeded, match=r"disk is full.*free some space"):
                greedy.run(shell(f"{script} || true; sleep 600"))
            assert greedy.run(shell(fill(1, "../out/pack"), is_plumbing=True)) == 0

        assert neighbour.run(shell("touch go")) == 0
        assert status.result() == 0


def test_a_command_that_may_have_failed_for_anothers_files_has_no_status(sandbox, small_disk):
    home = small_disk()
    with sandbox.open() as neighbour, sandbox.open() as greedy:
        # From outside, since its own command would be stopped before the disk ran out.
        (greedy.sockets.parent / "repo/big").write_bytes(bytes(180 << 20))
        with pytest.raises(DiskLimitExceeded):
            greedy.run(shell("sleep 600"))
        assert not has_space(home)
        require_space(home)  # steps with no workspace go on too

        with pytest.raises(UnavailableError, match="no fault of this workspace"):
            neighbour.run(replace(shell("fallocate -l 60M big"), timeout=1))


def test_a_disk_that_something_else_has_filled_is_no_workspaces_fault(sandbox, small_disk):
    home = small_disk()
    with sandbox.open() as workspace:
        assert workspace.run(shell(fill(5))) == 0
        (home / "other").write_bytes(bytes(80 << 20))
        with pytest.raises(PlatformError, match="is full"):
            workspace.run(shell("sleep 600"))
    with pytest.raises(PlatformError, match="is full"):
        require_space(home)
