"""The arithmetic by which two series of runs are told apart."""

import random

import pytest

from nexus.features.learning.benchmark.comparison import decide_verdict, estimate_difference

NONE = estimate_difference(0, 10, 0, 10)


# Newcombe (1998), "Interval estimation for the difference between independent proportions".
@pytest.mark.parametrize(
    ("counts", "low", "high"),
    [
        ((48, 80, 56, 70), 0.0524, 0.3339),
        ((3, 10, 9, 10), 0.1705, 0.8090),
        ((0, 10, 0, 10), -0.2775, 0.2775),
    ],
)
def test_the_interval_agrees_with_published_values(counts, low, high):
    found = estimate_difference(*counts, confidence=0.95)
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-4)


def test_two_runs_tell_nothing_however_they_came_out():
    assert decide_verdict(2, estimate_difference(0, 200, 200, 200), NONE) == "too_few_runs"


def test_more_false_approvals_are_worse_even_with_more_solved():
    assert (
        decide_verdict(3, estimate_difference(5, 50, 30, 50), estimate_difference(0, 50, 20, 50))
        == "worse"
    )


def told_apart(before, after, runs):
    """How often, in 2,000 comparisons. A third of what is not solved is approved all the same."""
    chance, told = random.Random(1), 0

    def tally(cases):
        draws = [(chance.random(), solves) for solves in cases * runs]
        return sum(d < s for d, s in draws), sum(d > 1 - (1 - s) / 3 for d, s in draws), len(draws)

    for _ in range(2000):
        (old, old_wrong, trials), (new, new_wrong, _) = tally(before), tally(after)
        found = (
            estimate_difference(old, trials, new, trials),
            estimate_difference(old_wrong, trials, new_wrong, trials),
        )
        told += decide_verdict(runs, *found) != "indistinguishable"
    return told / 2000


MIXED = [0.9, 0.8, 0.7, 0.6, 0.5]


@pytest.mark.parametrize("runs", [3, 10])
@pytest.mark.parametrize("cases", [MIXED, [0.5] * 5, [0.95] * 5])
def test_equal_agents_are_seldom_told_apart(cases, runs):
    assert told_apart(cases, cases, runs) < 0.06


def test_few_runs_show_only_a_large_loss():
    assert told_apart(MIXED, [solves - 0.5 for solves in MIXED], 3) > 2 / 3
    assert told_apart(MIXED, [solves - 0.1 for solves in MIXED], 3) < 0.15
