"""Stack ready changes on the base's tip, test the top, and find the culprit if it is red."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from harness.checks.comparison import Comparison
from harness.hosts.api import Method
from harness.library.vetting import lint_findings
from harness.records.change import Returned
from harness.records.config import CONFIG_FILE
from harness.records.evidence import Finding
from harness.steps.attempt import Attempt
from nexus.merging.candidates import candidate
from sentinel.critic import evidence_of
from sentinel.recheck import Promise, regressions
from sentinel.review import as_feedback

MAX_BATCH = 16


class Place(NamedTuple):
    """A change in a batch, and what the base would be with it and all before it."""

    rider: Attempt
    commit: str
    method: Method


def assemble(leader: Attempt, followers: Iterable[Attempt]) -> list[Place]:
    mirror, top = leader.mirror, leader.tip
    batch: list[Place] = []
    for rider in chain([leader], followers):
        merged = mirror.merge(top, rider.head)
        if batch and (merged.conflicts or merged.tree == mirror.tree_of(top)):
            continue
        top, method = candidate(rider, top, merged.tree)
        batch.append(Place(rider, top, method))
        # Those behind a change to the rules are judged by the new ones.
        changes_rules = mirror.read(top, CONFIG_FILE) != mirror.read(leader.tip, CONFIG_FILE)
        if changes_rules or len(batch) == MAX_BATCH:
            break
    return batch


def split(batch: Sequence[Place]) -> tuple[int, list[Finding]]:
    """How many may land, from the front, and what is wrong with the next one.

    Only the suspect's failures are retried. If they were flakes, it lands with those before it.
    """

    def is_red(size: int) -> bool:
        return bool(_findings(batch[:size], retry=False))

    if not is_red(len(batch)):
        return len(batch), []
    suspect = bisect_left(range(1, len(batch)), True, key=is_red)
    found = _findings(batch[: suspect + 1], retry=True)
    return (suspect, found) if found else (suspect + 1, [])


def _findings(places: Sequence[Place], *, retry: bool) -> list[Finding]:
    leader, riders = places[0].rider, [place.rider for place in places]
    if len(places) == 1 and leader.tip == evidence_of(leader).base:
        return []  # the very tree that was reviewed
    return recheck(riders, leader.tip, places[-1].commit, retry=retry)


def recheck(
    riders: Sequence[Attempt], base: str, commit: str, *, retry: bool = True
) -> list[Finding]:
    """L1 again. L2 and L3 stand, since no agent did the merging."""
    leader = riders[0]
    promises = [
        Promise(r.contract, r.change.red, evidence_of(r), r.change.hard_checks) for r in riders
    ]
    comparison = Comparison(leader.mirror, leader.config, base, commit)
    found = lint_findings(leader, commit)
    return found or regressions(comparison, leader.checks, promises, retry=retry)


def returned(rider: Attempt, tip: str, findings: Sequence[Finding]) -> Returned:
    prefix = f"With the latest {rider.ticket.base} merged in: "
    return Returned(tip=tip, feedback=tuple(prefix + text for text in as_feedback(findings)))
