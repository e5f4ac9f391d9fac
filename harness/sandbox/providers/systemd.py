"""Get a part of the cgroup tree from systemd, in which this process may make its sandboxes' groups.

On cgroup version 2, systemd owns the tree, and switches off any controller that it did not ask for.
It leaves alone only what is below a unit with `Delegate=yes`.
"""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePosixPath

from harness.sandbox.providers import cgroups

_TIMEOUT_SECONDS = 10
_MOVING_PASSES = 10  # a process may fork while the others are moved
_START_UNIT = (
    *("call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1"),
    *("org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))"),
)


@dataclass(frozen=True)
class CgroupDelegation:
    own: Path = cgroups.OWN
    mounted: Path = cgroups.MOUNTED
    programs: str = "/usr/bin:/bin"

    def claim(self) -> None:
        """Move into a leaf of a delegated unit. If that fails, `cgroups` finds no place to use."""
        with suppress(OSError, subprocess.SubprocessError):
            if not cgroups.is_managed_by_systemd(self.mounted):
                return
            unit = self._read_own_group()
            if unit.suffix not in (".service", ".scope"):
                return
            if self._is_delegated(unit):
                self._move_to_leaf(unit)
            elif self._may_leave(unit):
                self._move_to_leaf(self._enter_new_scope(unit))

    def _read_own_group(self) -> PurePosixPath:
        return PurePosixPath(self.own.read_text().partition("0::/")[2].partition("\n")[0])

    def _is_delegated(self, unit: PurePosixPath) -> bool:
        """Ask systemd, since a user's own manager leaves no mark on the group."""
        manager = "--user" if _name_user_manager() in unit.parts else "--system"
        with suppress(subprocess.CalledProcessError):
            shown = self._run("systemctl", manager, "show", "-pDelegate,ControlGroup", unit.name)
            return {"Delegate=yes", f"ControlGroup=/{unit}"} <= set(shown.splitlines())
        return False

    def _may_leave(self, unit: PurePosixPath) -> bool:
        """A service must keep its processes, and limits that somebody set must go on holding."""
        files = (self.mounted / unit / name for name in ("memory.max", "memory.high", "cpu.max"))
        limits = (file.read_text() for file in files if file.exists())
        return unit.suffix == ".scope" and all(limit.startswith("max") for limit in limits)

    def _enter_new_scope(self, unit: PurePosixPath) -> PurePosixPath:
        name = f"openflows-{os.getpid()}-{os.urandom(4).hex()}.scope"
        properties = [("PIDs", "au", "1", str(os.getpid())), ("Delegate", "b", "true")]
        if same_slice := _find_slice(unit):
            properties.append(("Slice", "s", same_slice))
        if unit.name.startswith("session-"):
            self._keep_session_open()
        words = [str(len(properties)), *(word for one in properties for word in one), "0"]
        manager = "--user" if os.geteuid() else "--system"
        self._run("busctl", manager, *_START_UNIT, name, "fail", *words)
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while (group := self._read_own_group()).name != name:  # the call only queues a job
            if time.monotonic() > deadline:
                raise TimeoutError(name)
            time.sleep(0.005)
        return group

    def _keep_session_open(self) -> None:
        """Leave a process in the login session for as long as this one lives.

        Once a user's last session is empty, systemd stops their scopes, even one under `nohup`.
        """
        reader, _never_closed = os.pipe()
        with os.fdopen(reader, "rb") as lifeline:
            subprocess.run(
                ["setsid", "--fork", "cat"],
                env={"PATH": self.programs},
                cwd="/",
                stdin=lifeline,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def _move_to_leaf(self, unit: PurePosixPath) -> None:
        """Empty the unit's own group: one that holds a process cannot limit its children."""
        group = self.mounted / unit
        leaf = group / cgroups.LEAF
        leaf.mkdir(exist_ok=True)
        for _ in range(_MOVING_PASSES):
            for pid in (group / "cgroup.procs").read_text().split():
                with suppress(ProcessLookupError):
                    (leaf / "cgroup.procs").write_text(pid)

    def _run(self, *argv: str) -> str:
        return subprocess.run(
            argv,
            env={"PATH": self.programs, "XDG_RUNTIME_DIR": f"/run/user/{os.geteuid()}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        ).stdout


def _name_user_manager() -> str:
    return f"user@{os.geteuid()}.service"


def _find_slice(unit: PurePosixPath) -> str | None:
    """Name the innermost slice around `unit` that belongs to the manager of the new scope."""
    parts = unit.parts
    if os.geteuid():
        manager = _name_user_manager()
        parts = parts[parts.index(manager) + 1 :] if manager in parts else ()
    slices = list(takewhile(lambda part: part.endswith(".slice"), parts))
    return slices[-1] if slices else None
