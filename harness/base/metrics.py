"""The fleet's metrics. Their totals are in the store, so they span hosts and restarts.

A label's value is a tenant's name or a fixed word, and never untrusted text.

"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

SUM = "sum"


class MetricSample(NamedTuple):
    series: tuple[str, ...]  # a metric's name and labels; in a histogram, then a bound or SUM
    amount: float


MetricSamples = list[MetricSample]
MetricSink = Callable[[MetricSamples], None]


@dataclass(frozen=True)
class MetricSpec:
    name: str
    meaning: str
    # Each label's known values. Empty if they depend on the installation.
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    bounds: Sequence[float] = ()  # with any, it is a histogram

    def sample(self, *labels: str, amount: float = 1) -> MetricSamples:
        series = (self.name, *labels)
        if not self.bounds:
            return [MetricSample(series, amount)]
        bound = next((bound for bound in self.bounds if amount <= bound), math.inf)
        return [MetricSample((*series, str(bound)), 1), MetricSample((*series, SUM), amount)]


def discard_samples(_: MetricSamples) -> None:
    """A sink for work outside the fleet, such as a standalone `review`."""


_SECONDS = (0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1200, 2700, 7200)
_VERDICTS = ("approve", "needs_human", "reject")
_KINDS = ("input", "output", "cache_read", "cache_write")
_FINDING_LABELS = {"severity": ["reject"], "code": ["test-fails", "critic-veto"]}
_FAILURE_LABELS = {"cause": ["agent", "platform", "outage"]}
_CACHE_LABELS = {"cache": ["result", "setup", "build"], "outcome": ["hit", "miss"]}

FINISHED = MetricSpec("tickets_finished", "Tickets that have ended.", {"tenant": (), "state": ()})
ROUNDS = MetricSpec("ticket_rounds", "Rounds that a merged ticket took.", {}, (1, 2, 3, 5, 8))
VERDICTS = MetricSpec("verdicts", "SENTINEL's, one for each review.", {"verdict": _VERDICTS})
FINDINGS = MetricSpec("findings", "The findings of reviews.", _FINDING_LABELS)
STEP_FAILURES = MetricSpec("step_setbacks", "Steps that failed or were put off.", _FAILURE_LABELS)
LEASE_EXPIRIES = MetricSpec("lease_expiries", "Steps whose worker died, froze or was cut off.")
STEP_SECONDS = MetricSpec("step_duration_seconds", "An attempt at a step.", {"step": ()}, _SECONDS)
CHECK_SECONDS = MetricSpec("check_duration_seconds", "A check's run, with set-up.", {}, _SECONDS)
CACHE = MetricSpec("cache_lookups", "Looks for a result, a set-up or a build.", _CACHE_LABELS)
COST = MetricSpec("cost_usd", "Dollars spent on models.", {"tenant": (), "role": ()})
TOKENS = MetricSpec("tokens", "Tokens of model calls.", {"role": (), "kind": _KINDS})
GUARD_REFUSALS = MetricSpec(
    "guard_refusals", "What a hook refused.", {"guard": ["shell", "test_first"]}
)
NOTIFICATIONS = MetricSpec("notifications", "Tries to send one.", {"outcome": ["sent", "failed"]})

ALL = [spec for spec in list(globals().values()) if isinstance(spec, MetricSpec)]
