"""Hold a workspace on this host to `workspace.disk_mb`, and to the room that the disk has.

The kernel's quotas need root and a file system prepared for them, so this measures. Asking how much
of the disk is free costs nothing, and a workspace has not grown by more than that has fallen. So
its tree is walked only when it may be over, once in a while, and after each command.

When the disk is almost full, every workspace pauses its own processes, and the largest one ends.
"""

import math
import os
import re
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from harness.base import disk
from harness.base.disk import MIN_FREE_BYTES, DiskLimitExceeded, free_bytes, has_inodes, has_space
from harness.base.errors import OpenFlowsError, PlatformError, UnavailableError
from harness.sandbox.protocol import SandboxCommand, Workspace
from harness.sandbox.providers import disk_usage
from harness.sandbox.providers.disk_usage import RunPrivileged, list_processes, measure_tree

_MB = 1 << 20
RESERVE_BYTES = 8 * _MB  # given back when the disk runs out, so that Redis and git can write
PLUMBING_BYTES = 256 * _MB  # what one plumbing command may add to a workspace that is over
_EXHAUSTED_BYTES, _EXHAUSTED_INODES = 32 * _MB, 256  # with less, writes may have failed
_FASTEST_WRITER = 8 << 30  # bytes a second
_TICK_SECONDS, _SHORTEST_TICK_SECONDS = 0.1, 0.005
_WALK_SECONDS = 10  # at least, between two walks that nothing calls for
_IDLE_RATIO = 100  # of the time between two routine measurements to the time that one takes
_COMPARE_SECONDS = 2
_HARMLESS_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 120
_NO_ROOM = "The worker's disk was full for a while, through no fault of this workspace."


def describe(disk_mb: int) -> str:
    return f"Each workspace may hold {disk_mb} MB of disk."


class DiskLimitedWorkspace:
    """Enforces the quota on a workspace while entered. Its folder's siblings share the disk."""

    def __init__(
        self, inner: Workspace, folder: Path, disk_mb: int, as_root: RunPrivileged
    ) -> None:
        self._workspace, self._folder, self._run_privileged = inner, folder, as_root
        self._limit = disk_mb * _MB
        self._free_at_first = free_bytes(folder) if has_space(folder) else None
        self._reserve = folder / "reserve"
        self._size = 0  # when it was last measured
        self._error: OpenFlowsError | None = None  # once there is one, only plumbing runs
        self._starved_at = -math.inf  # when the disk last may have made a command fail
        self._running: list[None] = []  # an entry for each command but plumbing
        self._closed = threading.Event()

    @property
    def sockets(self) -> Path:
        return self._workspace.sockets

    def __enter__(self) -> Workspace:
        if free_bytes(self._folder) > MIN_FREE_BYTES + 4 * RESERVE_BYTES:
            with suppress(OSError), self._reserve.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
        with ExitStack() as stack:
            # Two, so that a long walk does not keep a filling disk from being noticed.
            for job in self._monitor_size, self._monitor_free_space:
                thread = threading.Thread(target=self._run_monitor, args=(job,), daemon=True)
                thread.start()
                stack.callback(thread.join)
                stack.callback(self._closed.set)
            self._monitors = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._monitors.close()

    def run(self, command: SandboxCommand) -> int | None:
        started = time.monotonic()
        status = self._run_plumbing(command) if command.is_plumbing else self._run_limited(command)
        if status != 0 and (self._starved_at >= started or self._is_exhausted()):
            raise self._error or UnavailableError(_NO_ROOM, public=True)
        return status

    def _run_limited(self, command: SandboxCommand) -> int | None:
        def watch() -> None:
            command.watch()
            self._raise_if_stopped()

        self._raise_if_stopped()
        self._running.append(None)
        try:
            status = self._workspace.run(replace(command, watch=watch))
        finally:
            self._running.pop()
            if self._error:
                self._measure()  # plumbing's allowance starts from here
        if not (self._running or self._error):  # one that still runs is measured when it ends
            self._measure()
            if not has_space(self._folder):
                self._stop_if_largest()
        self._raise_if_stopped()
        return status

    def _run_plumbing(self, command: SandboxCommand) -> int | None:
        """Run even over quota, to save the work, but only so far: git runs an agent's filters."""
        ceiling = self._size + min(PLUMBING_BYTES, free_bytes(self._folder) // 2)

        def watch() -> None:
            command.watch()
            if self._size > ceiling:
                self._raise_if_stopped()

        return self._workspace.run(replace(command, watch=watch))

    def _raise_if_stopped(self) -> None:
        if self._error:
            raise self._error

    def _stop(self, error: OpenFlowsError) -> None:
        self._error = self._error or error
        self._reserve.unlink(missing_ok=True)

    def _run_monitor(self, job: Callable[[], None]) -> None:
        """Run a monitor, and stop the workspace if it fails, so that none runs without a limit."""
        try:
            job()
        except Exception as error:
            self._stop(PlatformError(f"Cannot measure the workspace's use of the disk: {error}"))

    def _monitor_size(self) -> None:
        free, fallen = free_bytes(self._folder), 0
        tree = unlisted = 0
        next_scan, next_walk = 0.0, time.monotonic() + _WALK_SECONDS
        while not self._closed.wait(_TICK_SECONDS):
            before, free = free, free_bytes(self._folder)
            fallen += max(0, before - free)
            if time.monotonic() >= next_scan:
                spent = time.thread_time()
                unlisted = self._measure_unlisted()
                next_scan = time.monotonic() + (time.thread_time() - spent) * _IDLE_RATIO
            ceiling = self._size if self._error else self._limit
            # Routine too, since what another process deletes can hide growth.
            if tree + fallen + unlisted > ceiling + _MB or time.monotonic() >= next_walk:
                started = time.monotonic()
                (tree, unlisted), fallen = self._measure(), 0
                seconds = time.monotonic() - started
                next_walk = started + max(_WALK_SECONDS, seconds * _IDLE_RATIO)
                self._closed.wait(seconds)

    def _measure_unlisted(self) -> int:
        """Count what no walk of the folders finds: deleted open files, and tmpfs."""
        folder, own = self._folder, list(list_processes(self._folder))
        return disk_usage.measure_deleted(folder, own) + disk_usage.measure_scratch(folder, own)

    def _measure(self) -> tuple[int, int]:
        """Return the bytes in the tree and the unlisted bytes. Stop if they exceed the limit."""
        tree, unlisted = measure_tree(self._folder, self._run_privileged), self._measure_unlisted()
        self._size = tree + unlisted
        if self._size > self._limit:
            cause = f"it held more than its {self._limit // _MB} MB of disk"
            self._stop(DiskLimitExceeded(cause, "raise `workspace.disk_mb` in the registry"))
        return tree, unlisted

    def _monitor_free_space(self) -> None:
        while not self._error:
            spare = free_bytes(self._folder) - MIN_FREE_BYTES
            seconds = min(max(spare / _FASTEST_WRITER, _SHORTEST_TICK_SECONDS), _TICK_SECONDS)
            if self._closed.wait(seconds):
                return
            if not has_space(self._folder):
                self._wait_for_space()

    def _wait_for_space(self) -> None:
        """Pause the workspace, or the disk would run out while the workspaces are compared."""
        paused: set[Path] = set()
        started = next_comparison = time.monotonic()
        try:
            # A command that is about to be killed must not write meanwhile.
            while self._running if self._error else not has_space(self._folder):
                _pause(self._folder, paused)
                if self._is_exhausted():
                    self._reserve.unlink(missing_ok=True)
                    self._starved_at = time.monotonic()
                if not self._error and time.monotonic() >= next_comparison:
                    self._stop_if_largest()
                    next_comparison = time.monotonic() + _COMPARE_SECONDS
                if time.monotonic() - started > _HARMLESS_PAUSE_SECONDS:
                    self._starved_at = time.monotonic()
                if time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
                    self._stop(UnavailableError(_NO_ROOM, public=True))
                if self._closed.wait(_TICK_SECONDS):
                    return
        finally:
            for process in paused.intersection(list_processes(self._folder)):
                _signal(process, signal.SIGCONT)

    def _is_exhausted(self) -> bool:
        folder = self._folder
        return free_bytes(folder) < _EXHAUSTED_BYTES or not has_inodes(folder, _EXHAUSTED_INODES)

    def _stop_if_largest(self) -> None:
        """Stop if this is the largest. Every workspace gets the same answer, with no messages."""
        root, by_inodes = self._folder.parent, not has_inodes(self._folder)
        sizes = {}
        for folder in root.iterdir():
            sizes[folder] = measure_tree(folder, self._run_privileged, inodes=by_inodes)
            if not by_inodes:
                sizes[folder] += disk_usage.measure_deleted(folder, list(list_processes(folder)))
        if has_space(root) or max(sizes, key=lambda f: (sizes[f], f)) != self._folder:
            return
        own, first = sizes[self._folder], self._free_at_first
        if by_inodes:
            held, is_to_blame = f"{own} files", own > disk.MIN_FREE_INODES
        else:
            held = f"{math.ceil(own / _MB)} MB"
            is_to_blame = 2 * sum(sizes.values()) > (first or 0) - free_bytes(root)
        if first is None or not is_to_blame:  # something else has filled it
            self._stop(disk.disk_full_error(root.parent))
            return
        cause = f"the worker's disk is full, and no other workspace held as much ({held})"
        self._stop(DiskLimitExceeded(cause, "free some space on that disk"))


def _pause(folder: Path, paused: set[Path]) -> None:
    """Stop the workspace's processes, and repeat until no new one has forked."""
    while found := set(list_processes(folder)) - paused:
        paused |= found
        for process in found:
            with suppress(OSError):
                if not _is_essential(process):
                    _signal(process, signal.SIGSTOP)


def _is_essential(process: Path) -> bool:
    """Is it the heartbeat, or process 1, which ends the sandbox if the worker dies?"""
    is_init = re.search(rb"(?m)^NSpid:\t\d+\t(\d+\t)*1$", (process / "status").read_bytes())
    return bool(is_init) or (process / "cmdline").read_bytes().endswith(b"\0heartbeat\0start\0")


def _signal(process: Path, number: int) -> None:
    with suppress(OSError):
        os.kill(int(process.name), number)
