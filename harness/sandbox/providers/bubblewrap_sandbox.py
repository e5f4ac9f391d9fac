"""Runs commands under bubblewrap on the local machine."""

import errno
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harness.base.errors import PlatformError
from harness.sandbox.protocol import REPO, ResourceLimits, SandboxCommand, WorkspaceLayout
from harness.sandbox.providers import cgroups, user_namespace
from harness.sandbox.providers.mounts import MountTable, get_scratch_limit
from harness.sandbox.providers.process import supervise
from harness.sandbox.providers.sandbox_root import UNPRIVILEGED_ID, SandboxRoot

_SYSTEM = ("bin", "sbin", "lib", "lib32", "lib64", "libx32")
# Most commands are plumbing, and the other mounts would be a third of the time that one takes.
_ETC_FOR_PLUMBING = ("alternatives", "ld.so.cache")
_ETC = (
    *_ETC_FOR_PLUMBING,
    *("ld.so.conf", "ld.so.conf.d", "fonts", "mime.types"),
    *("os-release", "debian_version", "protocols", "services", "python3*", "java-*", "perl"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust/extracted"),
    "chromium.d",  # Debian's Chromium does not start without it
)
_DROP_ROOT = (
    *("/usr/bin/setpriv", f"--reuid={UNPRIVILEGED_ID}", f"--regid={UNPRIVILEGED_ID}"),
    *("--clear-groups", "--no-new-privs", "--bounding-set=-all", "--inh-caps=-all"),
)
_OPTIONS = {
    "read": ["--ro-bind"],
    "write": ["--bind"],
    "scratch": ["--perms", "1777", "--tmpfs"],
    "empty": ["--tmpfs"],
    "link": ["--symlink"],
}


class _UserSwitch(NamedTuple):
    """How a command comes to run as the sandbox's user, with no capabilities."""

    before: Sequence[str] = ()  # the command that starts bubblewrap
    options: Sequence[str] = ()
    inside: Sequence[str] = ()  # the command that bubblewrap starts
    descriptors: Sequence[int] = ()


class BubblewrapSandbox:
    def __init__(
        self, folder: Path, layout: WorkspaceLayout, resources: ResourceLimits, state: Path
    ) -> None:
        self._program = shutil.which("bwrap") or ""
        if not self._program:
            raise PlatformError(
                "bubblewrap is not installed. Run `sudo apt-get install bubblewrap`."
            )
        self._folder, self._resources = folder, resources
        self._as_root = os.geteuid() == 0
        self._id = UNPRIVILEGED_ID if self._as_root else 1000
        python, mounts = _find_python()
        layout = replace(layout, mounts=[*layout.mounts, *mounts])
        self._root = SandboxRoot(folder, layout, python, self._id, self._id, state)
        self.sockets = self._root.sockets

    def create(self) -> None:
        self._root.create()
        cgroups.create(self._folder, self._resources)

    def run(self, command: SandboxCommand) -> int | None:
        groups = cgroups.load(self._folder)
        # bubblewrap waits for the end of `--args`, so it starts nothing outside the limits.
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb"), os.fdopen(writer, "wb") as hold, ExitStack() as stack:
            user = self._prepare_user_switch(stack, reader)

            def admit(pid: int) -> None:
                cgroups.add_process(groups, pid)
                hold.close()

            argv = [
                *(*user.before, self._program, "--args", str(reader)),
                *("--die-with-parent", "--hostname", "openflows"),
                *(f"--unshare-{kind}" for kind in ("net", "pid", "ipc", "uts", "cgroup-try")),
                *user.options,
                *_mount_args(self._build_mounts(command), self._scratch_options),
                *("--chdir", REPO, "--"),
                *user.inside,
                *(() if "pids" in groups else self._process_limit_args()),
                # The environment is set only now: LD_PRELOAD must not reach setpriv.
                *self._root.build_argv(command),
            ]
            try:
                return supervise(argv, command, pass_fds=[reader, *user.descriptors], started=admit)
            except OSError as error:
                if error.filename != self._program:
                    raise
                fix = "Run `sudo apt-get install --reinstall bubblewrap`."
                if error.errno == errno.E2BIG:
                    fix = "Shorten the command or its `env`."
                problem = f"Cannot start {self._program}: {error.strerror}."
                raise PlatformError(f"{problem} {fix}") from error

    @cached_property
    def _scratch_options(self) -> list[str]:
        """The options that limit a tmpfs. bubblewrap has had `--size` since 0.7."""
        if size := get_scratch_limit(self._resources.disk_mb):
            with suppress(OSError):  # `run` says why
                usage = subprocess.run([self._program, "--help"], capture_output=True).stdout
                return ["--size", str(size)] if b"--size" in usage else []
        return []

    def _prepare_user_switch(self, stack: ExitStack, gate: int) -> _UserSwitch:
        ids = ["--uid", str(self._id), "--gid", str(self._id), "--cap-drop", "ALL"]
        if not self._as_root:
            return _UserSwitch(options=["--unshare-user", *ids])
        if not user_namespace.is_needed(self._program, _DROP_ROOT):
            return _UserSwitch(inside=_DROP_ROOT)
        namespace = stack.enter_context(user_namespace.create())
        return _UserSwitch(
            before=user_namespace.build_wrapper(gate),
            options=["--userns", str(namespace), *ids],
            descriptors=[namespace],
        )

    def _process_limit_args(self) -> list[str]:
        allowed = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        if 0 <= allowed <= self._resources.processes:
            return []
        return ["/usr/bin/prlimit", f"--nproc={self._resources.processes}", "--"]

    def _build_mounts(self, command: SandboxCommand) -> MountTable:
        table = MountTable()
        table.bind("/usr", Path("/usr"))
        table.hide("/usr/local")  # the operator's own software, unless it is listed
        for path in (Path("/", name) for name in _SYSTEM):
            if path.is_symlink():
                table.link(str(path), str(path.readlink()))
            elif path.exists():
                table.bind(str(path), path)
        patterns = _ETC_FOR_PLUMBING if command.is_plumbing else _ETC
        for path in (path for pattern in patterns for path in Path("/etc").glob(pattern)):
            if path.exists():
                table.bind(str(path), path)
        self._root.add_mounts(table, command)
        return table


def is_always_shown(path: Path) -> bool:
    """Whether this is one of the parts of /etc that need no entry in `workspace.mounts`."""
    return any(place.match(f"/etc/{name}") for place in (path, *path.parents) for name in _ETC)


def _mount_args(table: MountTable, scratch_options: list[str]) -> list[str]:
    """Build bubblewrap's mount options. Parent folders are public, whatever the host's mode."""
    args = ["--proc", "/proc", "--dev", "/dev"]
    made = {PurePosixPath("/"), PurePosixPath("/dev")}
    for inside, mount in table.list_mounts():
        missing = list(takewhile(lambda parent: parent not in made, inside.parents))
        for parent in reversed(missing):
            args += ["--perms", "0755", "--dir", str(parent)]
        made.update([inside, *missing])
        if mount.kind == "scratch":
            args += scratch_options
        args += [*_OPTIONS[mount.kind], *filter(None, [mount.source]), str(inside)]
    return [*args, "--remount-ro", "/"]


def _find_python() -> tuple[str, list[str]]:
    """Return an interpreter for the harness's client, and the mounts that it needs."""
    system = Path("/usr/bin/python3")
    if system.exists() and system.resolve().is_relative_to("/usr/bin"):
        return str(system), []
    own = Path(sys.executable).resolve()
    return str(own), [str(own.parent.parent)]
