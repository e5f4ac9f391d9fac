"""The time that one review may spend on mutants, whatever they are for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

LIMIT_SECONDS = 120


@dataclass
class MutationBudget:
    mutants: int = 0
    seconds: float = 0  # with `setup` and the control runs

    @property
    def seconds_left(self) -> float:
        return max(LIMIT_SECONDS - self.seconds, 0)

    @contextmanager
    def spend(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds += time.monotonic() - started
