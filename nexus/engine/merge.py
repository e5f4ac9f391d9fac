"""The merge step: test the very tree that will land, on the base's present tip, and land it."""

from harness.checks.comparison import Comparison
from harness.errors import Fault
from harness.records.change import Landing, Merged, Returned, subject_of
from harness.records.ticket import PLATFORM
from harness.steps.attempt import Attempt
from harness.steps.step import PlatformStep
from harness.text import listing
from nexus.engine.candidates import candidate
from sentinel.critic import evidence_of
from sentinel.examination import regressions
from sentinel.review import as_feedback

_RACES = 3  # how often the tip may move under one attempt


def _merge(attempt: Attempt) -> Merged | Returned:
    ticket, host, mirror, head = attempt.ticket, attempt.host, attempt.mirror, attempt.head
    for _ in range(_RACES):
        tip = attempt.look_again()
        for commit in filter(None, (attempt.change.landing, head)):
            if mirror.contains(tip, commit):  # by an earlier delivery, or by a person
                return _done(attempt, commit)
        attempt.base_of(head)
        merged = mirror.merge(tip, head)
        if merged.conflicts:
            finding = f"{ticket.base} has moved on, and conflicts in {listing(merged.conflicts)}."
            return Returned(tip=tip, feedback=(finding,))
        if merged.tree == mirror.tree_of(tip):
            return _done(attempt, tip)
        commit = candidate(attempt, tip, merged.tree)
        if feedback := _what_breaks(attempt, tip, commit):
            return Returned(tip=tip, feedback=feedback)
        attempt.record(Landing(subject=subject_of(ticket), commit=commit))
        if host.land(ticket.base, tip, commit):
            return _done(attempt, commit)
    raise Fault(f"{ticket.base} moved {_RACES} times while the merge was being tested.")


def _what_breaks(attempt: Attempt, tip: str, commit: str) -> tuple[str, ...]:
    """L1 again, if the base has moved. L2 and L3 stand, since the platform did the merging."""
    reviewed = evidence_of(attempt)
    if tip == reviewed.base:
        return ()
    comparison = Comparison(attempt.mirror, attempt.config, tip, commit)
    feedback = as_feedback(regressions(comparison, attempt.checks, attempt.contract, reviewed))
    return tuple(f"With the latest {attempt.ticket.base} merged in: {text}" for text in feedback)


def _done(attempt: Attempt, commit: str) -> Merged:
    attempt.host.retire(attempt.ticket.branch, attempt.ticket.commits.head)
    return Merged(commit=commit)


MERGE = PlatformStep(name="merge", role=PLATFORM, perform=_merge)
