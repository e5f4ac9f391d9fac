"""The time that one review may spend on mutants, whatever they are for."""

from dataclasses import dataclass

LIMIT_SECONDS = 120


@dataclass
class MutationBudget:
    mutants: int = 0
    seconds: float = 0  # with `setup` and the control runs

    @property
    def seconds_left(self) -> float:
        return max(LIMIT_SECONDS - self.seconds, 0)
