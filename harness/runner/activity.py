"""Keep track of what an attempt is doing, and tell the store when that changes."""

import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from harness.base.text import one_line
from harness.runtimes.protocol import AgentRuntime
from harness.store.leases import Lease
from harness.store.shared import SharedStore
from harness.tickets.activity import Activity, ActivityKind

_MAX_OPEN_COMMANDS = 100  # an agent can write to its CLI's output


class _OpenActivity(NamedTuple):
    kind: ActivityKind
    subject: str
    began: float  # by the monotonic clock


class ActivityTracker:
    """Any thread may report an activity. Of those under way, the latest to begin is shown."""

    def __init__(self, store: SharedStore, lease: Lease, seconds: float) -> None:
        self._store, self._lease, self._seconds = store, lease, seconds
        self._lock = threading.Lock()
        self._open: dict[Hashable, _OpenActivity] = {}
        self._published: _OpenActivity | None = None
        self._clock_offset: float | None = None
        self.begin(self, "working")

    def begin(self, key: Hashable, kind: ActivityKind, subject: str = "") -> None:
        """If the activity `key` is under way, it goes on."""
        with self._lock:
            self._open.setdefault(key, _OpenActivity(kind, one_line(subject), time.monotonic()))

    def end(self, key: Hashable) -> None:
        with self._lock:
            self._open.pop(key, None)

    @contextmanager
    def report(self, kind: ActivityKind, subject: str = "") -> Iterator[None]:
        self.begin(key := object(), kind, subject)
        try:
            yield
        finally:
            self.end(key)

    def publish(self, *, renew: bool = False) -> None:
        """Only the thread that keeps the lease calls this, so no work waits for the store."""
        with self._lock:
            current = next(reversed(self._open.values()))
        if current == self._published and not renew:
            return
        if self._clock_offset is None:  # every time that is shown is by the store's clock
            self._clock_offset = self._store.now() - time.monotonic()
        since = current.began + self._clock_offset
        activity = Activity(kind=current.kind, subject=current.subject, since=since)
        self._store.leases.set_activity(self._lease, activity, self._seconds)
        self._published = current


class CommandTracker:
    """Reports the shell command that an agent is running, from its CLI's output."""

    def __init__(self, runtime: AgentRuntime, activity: ActivityTracker) -> None:
        self._runtime, self._activity = runtime, activity
        self._open: dict[str, str] = {}  # by id

    def read_line(self, line: str) -> None:
        for event in self._runtime.list_command_events(line):
            if event.command is None:
                self._end(event.id)
            elif len(self._open) < _MAX_OPEN_COMMANDS:
                self._open[event.id] = one_line(event.command)
            for name in list(self._open)[: 1 if self._runtime.queues_commands else None]:
                self._activity.begin((self, name), "command", self._open[name])

    def end_all(self) -> None:
        for name in list(self._open):
            self._end(name)

    def _end(self, name: str) -> None:
        self._open.pop(name, None)
        self._activity.end((self, name))
