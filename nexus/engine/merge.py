"""The merge step: test the very tree that will land, on the base's present tip, and land it."""

from harness.checks.comparison import Comparison
from harness.errors import Fault
from harness.records.change import Landing, Merged, Returned, RulesChanged, subject_of
from harness.records.events import Event
from harness.records.ticket import PLATFORM
from harness.steps.attempt import Attempt
from harness.steps.step import PlatformStep
from harness.text import listing
from nexus.engine.candidates import candidate
from sentinel.critic import evidence_of
from sentinel.recheck import breaks_a_newer_rule, regressions
from sentinel.review import as_feedback

_RACES = 3  # how often the tip may move under one attempt


def _merge(attempt: Attempt) -> Event:
    ticket, host, mirror = attempt.ticket, attempt.host, attempt.mirror
    for _ in range(_RACES):
        tip, head = attempt.look_again(), attempt.head
        for commit in filter(None, (attempt.change.landing, head)):
            if mirror.contains(tip, commit):  # by an earlier delivery, or by a person
                return _done(attempt, commit)
        host.check_branch(ticket, to_write=False)
        merged = mirror.merge(tip, head)
        if merged.conflicts:
            finding = f"{ticket.base} has moved on, and conflicts in {listing(merged.conflicts)}."
            return Returned(tip=tip, feedback=(finding,))
        if merged.tree == mirror.tree_of(tip):
            return _done(attempt, tip)
        commit = candidate(attempt, tip, merged.tree)
        if objection := _recheck(attempt, tip, commit):
            return objection
        attempt.record(Landing(subject=subject_of(ticket), commit=commit))
        if host.land(ticket.base, tip, commit):
            return _done(attempt, commit)
    raise Fault(f"{ticket.base} moved {_RACES} times while the merge was being tested.")


def _recheck(attempt: Attempt, tip: str, commit: str) -> Returned | RulesChanged | None:
    """L1 again, if the base has moved. L2 and L3 stand, since the platform did the merging."""
    reviewed = evidence_of(attempt)
    if tip == reviewed.base:
        return None
    if breaks_a_newer_rule(attempt.compare(attempt.head), reviewed):
        return RulesChanged()
    comparison = Comparison(attempt.mirror, attempt.config, tip, commit)
    found = regressions(comparison, attempt.checks, attempt.contract, attempt.change.red, reviewed)
    prefix = f"With the latest {attempt.ticket.base} merged in: "
    feedback = tuple(prefix + text for text in as_feedback(found))
    return Returned(tip=tip, feedback=feedback) if feedback else None


def _done(attempt: Attempt, commit: str) -> Merged:
    attempt.host.retire(attempt.ticket.branch, attempt.ticket.commits.head)
    return Merged(commit=commit)


MERGE = PlatformStep(name="merge", role=PLATFORM, perform=_merge)
