"""One attempt's log: capped, and sent to the store in batches."""

import threading

from harness.records.ticket import PendingStep, Ticket
from harness.store.logs import LogStore
from harness.text import printable

MAX_LOG_CHARACTERS = 1024 * 1024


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

    def flush(self) -> None:
        with self._lock:
            if self._pending:
                text = "\n".join(self._pending)
                self._logs.append(self._ticket, self._work.fence, self._work.step, text)
                self._pending.clear()
