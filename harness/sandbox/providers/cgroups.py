"""Limit a workspace's memory, processor time and processes, where this user may make a cgroup."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from harness.base.errors import PlatformError
from harness.sandbox.protocol import ResourceLimits

PERIOD_MICROSECONDS = 100_000  # the kernel's default
OWN, MOUNTED = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
LEAF = "openflows-main"  # in a unit that systemd delegates, the group of all but the sandboxes
_RECORD = "cgroups.json"  # so that a sweep finds them
_EMPTYING_SECONDS = 2

Groups = Mapping[str, str]  # by controller


def create(
    folder: Path, resources: ResourceLimits, own: Path = OWN, mounted: Path = MOUNTED
) -> Groups:
    """Create the cgroups for the workspace in `folder`, skipping unavailable controllers."""
    wanted = {c: parent / folder.name for c, parent in _find_parents(own, mounted)}
    _save(folder, wanted)
    made = {}
    for controller, group in wanted.items():
        with suppress(OSError):
            group.mkdir(exist_ok=True)
            is_v2 = (group / "cgroup.controllers").exists()
            limit, *extras = _build_settings(resources, is_v2)[controller]
            _write(group, *limit)
            made[controller] = group
            for extra in extras:
                _write(group, *extra)
    for group in set(wanted.values()) - set(made.values()):
        with suppress(OSError):
            group.rmdir()
    _save(folder, made)
    return load(folder)


def load(folder: Path) -> Groups:
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads((folder / _RECORD).read_bytes()))
    return {}


def add_process(groups: Groups, pid: int) -> None:
    for group in set(groups.values()):
        try:
            _write(Path(group), "cgroup.procs", pid)
        except ProcessLookupError:
            return  # it failed to start, and says why
        except OSError as error:
            raise PlatformError(f"Cannot put a sandbox into {group}: {error.strerror}.") from error


def remove(folder: Path) -> None:
    deadline = time.monotonic() + _EMPTYING_SECONDS
    for group in map(Path, set(load(folder).values())):
        while group.exists() and time.monotonic() < deadline:
            try:
                group.rmdir()
            except OSError:
                time.sleep(0.005)  # its last processes are still dying


def describe(groups: Groups, resources: ResourceLimits) -> str:
    wanted = {"memory": f"{resources.memory_mb} MB", "cpu": f"{resources.cpus:g} CPUs"}
    held = [limit for controller, limit in wanted.items() if controller in groups]
    text = f"Limited to {', '.join([*held, f'{resources.processes} processes'])}."
    if free := [controller for controller in wanted if controller not in groups]:
        text += (
            f" There is no limit on {' or '.join(free).replace('cpu', 'CPUs')}, since this user "
            "cannot make such a cgroup here. That takes cgroup version 2, and a login session or "
            "a systemd unit with `Delegate=yes`. The `docker` provider needs neither."
        )
    return text


def is_managed_by_systemd(mounted: Path) -> bool:
    """Whether this is a tree of version 2 in which systemd runs."""
    return (mounted / "init.scope").exists()


def _find_parents(own: Path, mounted: Path) -> Iterator[tuple[str, Path]]:
    rows = [row.split(":", 2) for row in own.read_text().splitlines()] if own.exists() else []
    for controller in ("memory", "cpu", "pids"):
        for _, controllers, path in rows:
            if controller in controllers.split(","):
                yield controller, mounted / controller / path.lstrip("/")
            elif not controllers and (mounted / "cgroup.controllers").exists():
                group = Path(path.lstrip("/"))
                parent = mounted / group.parent
                is_ours = group.name == LEAF or not is_managed_by_systemd(mounted)
                if is_ours and _can_have_children(parent):
                    with suppress(OSError):
                        _write(parent, "cgroup.subtree_control", f"+{controller}")
                    yield controller, parent


def _can_have_children(group: Path) -> bool:
    """In version 2, only the machine's root group may hold processes and limit children too.

    A container's root is no such group. The kernel would let it enable `cpu` and `pids`, and then
    admit no process to any child of it.
    """
    members = group / "cgroup.procs"
    is_root = not (group / "cgroup.type").exists()
    return os.access(members, os.R_OK | os.W_OK) and (is_root or not members.read_text())


def _build_settings(resources: ResourceLimits, is_v2: bool) -> dict[str, list[tuple[str, object]]]:
    """List each controller's files: first the limit, then swap settings that a host may lack."""
    memory, quota = resources.memory_mb << 20, round(resources.cpus * PERIOD_MICROSECONDS)
    if is_v2:
        return {
            "memory": [("memory.max", memory), ("memory.swap.max", 0)],
            "cpu": [("cpu.max", f"{quota} {PERIOD_MICROSECONDS}")],
            "pids": [("pids.max", resources.processes)],
        }
    return {
        "memory": [("memory.limit_in_bytes", memory), ("memory.memsw.limit_in_bytes", memory)],
        "cpu": [("cpu.cfs_quota_us", quota)],
        "pids": [("pids.max", resources.processes)],
    }


def _write(group: Path, name: str, value: object) -> None:
    with (group / name).open("r+") as file:  # never creates one: then this is no cgroup
        file.write(str(value))


def _save(folder: Path, groups: Mapping[str, Path]) -> None:
    (folder / _RECORD).write_text(json.dumps(groups, default=str))
