"""One attempt's log: capped, and sent to the store in batches."""

import threading
from collections import deque
from collections.abc import Callable

from harness.base.text import one_line, printable
from harness.store.journal import LogStore
from harness.tickets.ticket import PendingStep, Ticket

MAX_LOG_CHARACTERS = 1024 * 1024
_MAX_LINE_BYTES = 4 * 1024 * 1024


class AttemptLog:
    def __init__(self, logs: LogStore, ticket: Ticket, work: PendingStep) -> None:
        self._logs, self._ticket, self._work = logs, ticket, work
        self._lock = threading.Lock()
        self._pending: list[str] = []
        self._room = MAX_LOG_CHARACTERS

    def write(self, text: str) -> None:
        with self._lock:
            if self._room <= 0:
                return
            self._pending.append(printable(text[: self._room]))
            self._room -= len(text) + 1
            if self._room <= 0:
                self._pending.append(f"[The log stops at {MAX_LOG_CHARACTERS:,} characters.]")

    def continue_as(self, work: PendingStep) -> None:
        self.flush()
        self._work = work

    def flush(self) -> None:
        with self._lock:
            if self._pending:
                text = "\n".join(self._pending)
                self._logs.append(self._ticket, self._work.fence, self._work.step, text)
                self._pending.clear()


class AgentOutputLogger:
    """Splits an agent's output into lines, and formats each one for the log."""

    def __init__(
        self,
        format_line: Callable[[str], str],
        write: Callable[[str], None],
        on_line: Callable[[str], None],
    ) -> None:
        self._format_line, self._write, self._on_line = format_line, write, on_line
        self._pending = bytearray()
        self._recent: deque[str] = deque(maxlen=3)

    def __call__(self, chunk: bytes) -> None:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._pending += end
            self.flush()
        self._pending += rest
        if len(self._pending) > _MAX_LINE_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._pending:
            return
        self._on_line(raw := self._pending.decode(errors="replace"))
        if line := self._format_line(raw):
            self._write(line)
            self._recent.append(line)
        self._pending.clear()

    @property
    def tail(self) -> str:
        return one_line(" ".join(line[-300:] for line in self._recent)[-400:], 400)
