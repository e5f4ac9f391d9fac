"""Turn an agent's output into lines of its attempt's log."""

from collections import deque
from collections.abc import Callable

from harness.text import one_line

_MAX_LINE_BYTES = 4 * 1024 * 1024


class AgentOutputLogger:
    def __init__(self, narrate: Callable[[str], str], write: Callable[[str], None]) -> None:
        self._narrate, self._write = narrate, write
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
        if self._pending and (told := self._narrate(self._pending.decode(errors="replace"))):
            self._write(told)
            self._recent.append(told)
        self._pending.clear()

    @property
    def tail(self) -> str:
        return one_line(" ".join(line[-300:] for line in self._recent)[-400:], 400)
