"""What the fleet counts. The totals are in the store, so they span its hosts and its restarts.

A label's value is a tenant's name or a word of the platform's own, and never anybody's text.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

SUM = "sum"


class Count(NamedTuple):
    series: tuple[str, ...]  # a measure's name and labels; in a histogram, then a bound or SUM
    amount: float


Counts = list[Count]
Counter = Callable[[Counts], None]


@dataclass(frozen=True)
class Measure:
    name: str
    meaning: str
    labels: Sequence[str] = ()
    bounds: Sequence[float] = ()  # with any, it is a histogram

    def of(self, *labels: str, amount: float = 1) -> Counts:
        series = (self.name, *labels)
        if not self.bounds:
            return [Count(series, amount)]
        bound = next((bound for bound in self.bounds if amount <= bound), math.inf)
        return [Count((*series, str(bound)), 1), Count((*series, SUM), amount)]


def uncounted(_: Counts) -> None:
    """For work that is not the fleet's, such as `review` on its own."""


_SECONDS = (0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1200, 2700, 7200)

FINISHED = Measure("tickets_finished", "Tickets that have ended.", ["tenant", "state"])
ROUNDS = Measure("ticket_rounds", "Rounds that a merged ticket took.", [], (1, 2, 3, 5, 8))
VERDICTS = Measure("verdicts", "SENTINEL's verdicts, one for each review.", ["verdict"])
FINDINGS = Measure("findings", "The findings of those reviews.", ["severity", "code"])
SETBACKS = Measure("step_setbacks", "Steps that failed or were put off.", ["cause"])
LEASE_EXPIRIES = Measure("lease_expiries", "Steps whose worker died, froze or was cut off.")
STEP_SECONDS = Measure("step_duration_seconds", "An attempt at a step.", ["step"], _SECONDS)
CHECK_SECONDS = Measure("check_duration_seconds", "A check's run, with set-up.", [], _SECONDS)
CACHE = Measure("cache_lookups", "Looks for a check's result or a set-up.", ["cache", "outcome"])
COST = Measure("cost_usd", "Dollars spent on models.", ["tenant", "role"])
TOKENS = Measure("tokens", "Tokens of model calls.", ["role", "kind"])
GUARD_REFUSALS = Measure("guard_refusals", "Commands and edits that a hook refused.", ["guard"])
NOTIFICATIONS = Measure("notifications", "Tries to send a notification.", ["outcome"])
