"""The fleet's metrics. Their totals are in the store, so they span hosts and restarts.

A label's value is a fixed word or a name that the operator set, and never untrusted text.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

SUM = "sum"

Wait = Literal["worker", "person", "ci", "merge_queue", "retry", "tickets"]
RequestReason = Literal[
    "plan", "push", "review", "merge", "decision", "question", "ci", "code_host",
    "rounds", "attempts", "faults", "outage", "provider", "budget", "other",
]  # fmt: skip
MODEL_FAILURES = (
    "rate_limited", "server_error", "unreachable", "broken_reply",  # these may pass
    "account", "misconfigured", "declined", "too_long", "rejected",
)  # fmt: skip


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
_CHANGE_SECONDS = [60 * n for n in (1, 2, 5, 10, 15, 30, 60, 120, 240, 480, 1440, 4320, 10080)]
_CALL_SECONDS = (0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600)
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

# The changes that `stats` counts.
CHANGE_SECONDS = MetricSpec(
    "change_duration_seconds",
    "From a change's submission to its end.",
    {"tenant": (), "outcome": ["merged", "unmerged"]},
    _CHANGE_SECONDS,
)
CHANGE_COST = MetricSpec(
    "change_cost_usd", "Dollars spent on changes that have ended, merged or not.", {"tenant": ()}
)
UNDELIVERED = MetricSpec(
    "changes_undelivered", "Changes that merged into a goal whose PR then did not.", {"tenant": ()}
)
CHANGE_STEPS = MetricSpec("change_step_seconds", "Time that changes spent in steps.", {"step": ()})
CHANGE_WAITS = MetricSpec(
    "change_wait_seconds", "Time that changes spent between steps.", {"waits_for": get_args(Wait)}
)
PERSON_REQUESTS = MetricSpec(
    "person_requests", "Times that a ticket needed a person.", {"reason": get_args(RequestReason)}
)
MODEL_CALLS = MetricSpec(
    "model_calls",
    "Tries of a model call.",
    {"provider": (), "outcome": ["ok", "abandoned", *MODEL_FAILURES]},
)
MODEL_SECONDS = MetricSpec(
    "model_call_duration_seconds",
    "A successful model call, until the end of its reply.",
    {"provider": ()},
    _CALL_SECONDS,
)

ALL = [spec for spec in list(globals().values()) if isinstance(spec, MetricSpec)]
