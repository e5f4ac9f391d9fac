"""Workspaces under bubblewrap: three private folders, and fresh namespaces for every command."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from harness.base.disk import guard_disk
from harness.base.errors import PlatformError
from harness.base.settings import Settings
from harness.base.text import one_line
from harness.config.registry import WorkspacePolicy
from harness.sandbox import protocol
from harness.sandbox.protocol import OutputBuffer, SandboxCommand, Watch, Workspace, WorkspaceLayout
from harness.sandbox.providers import cgroups
from harness.sandbox.providers.bubblewrap_sandbox import BubblewrapSandbox
from harness.sandbox.providers.disk_usage import ACCESS_DENIED
from harness.sandbox.providers.folders import WorkspaceFolders, remove_tree
from harness.sandbox.providers.quota import DiskLimitedWorkspace, describe
from harness.sandbox.providers.systemd import CgroupDelegation

_APPARMOR_SYSCTL = "kernel/apparmor_restrict_unprivileged_userns"
_UBUNTU_PROFILE = Path("/etc/apparmor.d/bwrap-userns-restrict")
_BLOCKING_SYSCTLS = {
    _APPARMOR_SYSCTL: (
        "1",
        "AppArmor forbids user namespaces, as on Ubuntu 24.04. Allow them for bubblewrap alone: "
        "put `profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` below the line "
        "`abi <abi/4.0>,` in /etc/apparmor.d/bwrap, then run `sudo systemctl reload apparmor`.",
    ),
    "kernel/unprivileged_userns_clone": (
        "0",
        "Run `sudo sysctl kernel.unprivileged_userns_clone=1`.",
    ),
    "user/max_user_namespaces": ("0", "Run `sudo sysctl user.max_user_namespaces=10000`."),
}


class BubblewrapSandboxProvider:
    def __init__(self, settings: Settings, policy: WorkspacePolicy) -> None:
        self._settings = settings
        self._resources = protocol.ResourceLimits.from_policy(policy)
        self._folders = WorkspaceFolders(settings, "workspaces")

    def check(self, mounts: Sequence[str]) -> None:
        output = OutputBuffer()
        with self.open(WorkspaceLayout(self._settings.folder("empty"), mounts)) as workspace:
            if workspace.run(SandboxCommand(["git", "--version"], stdout=output, timeout=30)) == 0:
                return
            starts = workspace.run(SandboxCommand(["true"], timeout=30)) == 0
        why = one_line(output.text)
        if starts:
            raise PlatformError(
                f"git does not run in a sandbox ({why}). Run `sudo apt-get install git`, or list "
                "its folder under `workspace.mounts`."
            )
        raise PlatformError(f"No sandbox can be started ({why}). {suggest_namespace_fix()}")

    def describe_limits(self) -> str:
        with self._new_folder() as folder:
            output = cgroups.describe(cgroups.create(folder, self._resources), self._resources)
        return f"{output} {describe(self._resources.disk_mb)}"

    @contextmanager
    def open(self, layout: WorkspaceLayout, watch: Watch = protocol.ignore) -> Iterator[Workspace]:
        with guard_disk(self._settings.folder("")), self._new_folder() as folder:
            workspace = BubblewrapSandbox(folder, layout, self._resources, self._settings.home)
            workspace.create()
            with DiskLimitedWorkspace(
                workspace, folder, self._resources.disk_mb, _run_privileged
            ) as held:
                yield held

    def sweep(self) -> None:
        for folder in self._folders.claim_orphans():
            _kill_sandboxes(folder)
            _remove(folder)

    @contextmanager
    def _new_folder(self) -> Iterator[Path]:
        _claim_cgroups()
        with self._folders.create() as folder:
            try:
                yield folder
            finally:
                _remove(folder)


@cache  # once: the processes that this one starts are born in the right place
def _claim_cgroups() -> None:
    CgroupDelegation().claim()


def _run_privileged(argv: Sequence[str]) -> bytes:
    """Run as root of a user namespace, who may read whatever belongs to the namespace's owner."""
    as_root = ["--unshare-user", "--uid", "0", "--cap-add", "CAP_DAC_READ_SEARCH"]
    args = ["bwrap", "--die-with-parent", *as_root, "--ro-bind", "/", "/", "--", *argv]
    env = {"PATH": os.environ.get("PATH", os.defpath)}  # with no locale, errors are in English
    done = subprocess.run(args, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    # Ubuntu's AppArmor profile withholds the capability. A partial answer must not pass for whole.
    return b"" if ACCESS_DENIED in done.stderr else done.stdout


def _kill_sandboxes(folder: Path) -> None:
    """Kill the sandboxes that were still starting when their owner died, and so outlived it.

    They are known by the folder's random name. A second look finds what forked during the first.
    """
    named = os.fsencode(f"\0{folder}/")
    for _ in range(2):
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                args = (process / "cmdline").read_bytes()
                if args.partition(b"\0")[0].endswith(b"/bwrap") and named in args:
                    os.kill(int(process.name), signal.SIGKILL)


def _remove(folder: Path) -> None:
    cgroups.remove(folder)
    remove_tree(folder)


def suggest_namespace_fix(sysctl: Path = Path("/proc/sys"), profile: Path = _UBUNTU_PROFILE) -> str:
    for name, (forbidding, fix) in _BLOCKING_SYSCTLS.items():
        with suppress(OSError):
            if (sysctl / name).read_text().strip() == forbidding:
                if name == _APPARMOR_SYSCTL and profile.exists():
                    # A second profile of the same name would be replaced by this one.
                    return (
                        "AppArmor allows user namespaces only to /usr/bin/bwrap, by a profile that "
                        "may not be loaded. See that no other `bwrap` comes first on PATH, and run "
                        f"`sudo apparmor_parser --replace {profile}`."
                    )
                return fix
    return (
        "The kernel refuses new namespaces, as it does in a chroot and in a container with default "
        "settings. Run OpenFlows on the host itself or in a virtual machine."
    )
