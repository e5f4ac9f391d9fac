"""Decide whether one series of benchmark runs is better than another, or differs by chance.

Each case of each run counts as one trial. Cases differ in difficulty, which makes a total vary
less than that assumes, so the intervals err on the wide side.
"""

from collections.abc import Sequence
from math import hypot, sqrt
from statistics import NormalDist, fmean
from typing import Literal

from pydantic import Field

from harness.base.errors import InputError
from harness.base.record import Record
from harness.base.text import pluralise
from nexus.features.learning.benchmark.runs import BenchmarkReport

MIN_RUNS = 3  # a side. With fewer, one bad hour at a provider would look like a difference
CONFIDENCE = 0.975  # of each of two intervals, so that together they hold 95 times in 100

ComparisonVerdict = Literal["better", "worse", "indistinguishable", "too_few_runs"]


class PassRateDifference(Record):
    """The difference between two proportions, with its confidence interval."""

    before: float
    after: float
    difference: float
    low: float
    high: float

    def __str__(self) -> str:
        mid, low, high = (f"{value * 100:+.0f}" for value in (self.difference, self.low, self.high))
        return f"{self.before:.0%} to {self.after:.0%}: {mid} points (between {low} and {high})"


class BenchmarkRunSeries(Record):
    runs: list[str]
    library: str
    models: dict[str, str]
    cost_usd: float = Field(description="Of one run, on average.")
    seconds: float


class BenchmarkComparison(Record):
    verdict: ComparisonVerdict
    scripted: bool
    before: BenchmarkRunSeries
    after: BenchmarkRunSeries
    score: PassRateDifference
    false_approvals: PassRateDifference

    def __str__(self) -> str:
        runs = f"{pluralise(len(self.before.runs), 'run')} before and {len(self.after.runs)} after"
        labels = {
            "better": "Better",
            "worse": "Worse",
            "indistinguishable": "No difference shows",
            "too_few_runs": f"Too few runs to tell, since each side needs {MIN_RUNS}",
        }
        agents = ", with scripted agents" if self.scripted else ""
        figures = f"Solved: {self.score}. False approvals: {self.false_approvals}."
        return f"{labels[self.verdict]}, on {runs}{agents}. {figures}"


def compare(
    before: Sequence[BenchmarkReport], after: Sequence[BenchmarkReport]
) -> BenchmarkComparison:
    one, other = before[-1], after[-1]
    if one.scripted != other.scripted:
        raise InputError(
            f"Of {one.id} and {other.id}, one is scripted, so they are never compared."
        )
    cases = [[result.case for result in run.cases] for run in (one, other)]
    if one.setting.suite != other.setting.suite or cases[0] != cases[1]:
        raise InputError(f"{one.id} and {other.id} did not run the same cases.")
    trials = [len(side) * len(one.cases) for side in (before, after)]

    def estimate(measure: str) -> PassRateDifference:
        old, new = (sum(getattr(run, measure) for run in side) for side in (before, after))
        return estimate_difference(old, trials[0], new, trials[1])

    score, wrong = estimate("solved"), estimate("false_approvals")
    return BenchmarkComparison(
        verdict=decide_verdict(min(len(before), len(after)), score, wrong),
        scripted=one.scripted,
        before=_summarise_runs(before),
        after=_summarise_runs(after),
        score=score,
        false_approvals=wrong,
    )


def decide_verdict(
    runs: int, score: PassRateDifference, false_approvals: PassRateDifference
) -> ComparisonVerdict:
    if runs < MIN_RUNS:
        return "too_few_runs"
    if score.high < 0 or false_approvals.low > 0:
        return "worse"
    return "better" if score.low > 0 or false_approvals.high < 0 else "indistinguishable"


def estimate_difference(
    old: int, of_old: int, new: int, of_new: int, confidence: float = CONFIDENCE
) -> PassRateDifference:
    """Newcombe's interval, which is still accurate with few trials and at 0% and 100%."""
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    before, after = old / of_old, new / of_new
    old_low, old_high = _compute_wilson_interval(before, of_old, z)
    new_low, new_high = _compute_wilson_interval(after, of_new, z)
    return PassRateDifference(
        before=before,
        after=after,
        difference=after - before,
        low=after - before - hypot(after - new_low, old_high - before),
        high=after - before + hypot(new_high - after, before - old_low),
    )


def _compute_wilson_interval(share: float, trials: int, z: float) -> tuple[float, float]:
    weight = z**2 / trials
    centre, spread = share + weight / 2, z * sqrt((share * (1 - share) + weight / 4) / trials)
    return (centre - spread) / (1 + weight), (centre + spread) / (1 + weight)


def _summarise_runs(runs: Sequence[BenchmarkReport]) -> BenchmarkRunSeries:
    return BenchmarkRunSeries(
        runs=[run.id for run in runs],
        library=runs[-1].library,
        models=runs[-1].models,
        cost_usd=round(fmean(run.cost_usd for run in runs), 6),
        seconds=round(fmean(run.seconds for run in runs), 2),
    )
