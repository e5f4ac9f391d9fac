"""Stack ready changes on the base's tip, and find how many of them may land."""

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
from harness.steps.frozen_tests import current_proof
from nexus.merging.candidates import candidate
from sentinel.critic import evidence_of
from sentinel.excuses import EXCUSES
from sentinel.recheck import Promise, Recheck, recheck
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


class Split(NamedTuple):
    green: int  # how many may land, from the front
    findings: Sequence[Finding] = ()  # what is wrong with the next one
    excused: Sequence[str] = ()  # what fails with those that may land, and on the base too


def split(batch: Sequence[Place]) -> Split:
    """Every state that the landing could leave the base in is tested."""
    return _one_at_a_time(batch) if batch[0].rider.host.api else _by_halving(batch)


def _one_at_a_time(batch: Sequence[Place]) -> Split:
    """A server merges one PR after another, and may stop after any of them."""
    excused: dict[str, None] = {}
    for size in range(1, len(batch) + 1):
        result = _test(batch[:size], retry=True)
        if result.findings:
            return Split(size - 1, result.findings, list(excused))
        excused |= dict.fromkeys(result.excused)
    return Split(len(batch), (), list(excused))


def _by_halving(batch: Sequence[Place]) -> Split:
    """In a folder, those that are green land in one move.

    Only the suspect's failures are retried. If they were flakes, it lands with those before it.
    """

    def is_red(size: int) -> bool:
        return bool(_test(batch[:size], retry=False).findings)

    if not (whole := _test(batch, retry=False)).findings:
        return Split(len(batch), (), whole.excused)
    suspect = bisect_left(range(1, len(batch)), True, key=is_red)
    if not (result := _test(batch[: suspect + 1], retry=True)).findings:
        return Split(suspect + 1, (), result.excused)
    excused = _test(batch[:suspect], retry=False).excused if suspect else ()
    return Split(suspect, result.findings, excused)


def _test(places: Sequence[Place], *, retry: bool) -> Recheck:
    leader, riders = places[0].rider, [place.rider for place in places]
    review = evidence_of(leader)
    is_excused = any(finding.code in EXCUSES for finding in review.found)
    if len(places) == 1 and leader.tip == review.base and not is_excused:
        return Recheck()  # the very tree that was reviewed
    return recheck_together(riders, leader.tip, places[-1].commit, retry=retry)


def recheck_together(
    riders: Sequence[Attempt], base: str, commit: str, *, retry: bool = True
) -> Recheck:
    """L1 again. L2 and L3 stand, since no agent did the merging."""
    leader = riders[0]
    if found := lint_findings(leader, commit):
        return Recheck(found)
    promises = [
        Promise(r.contract, current_proof(r), evidence_of(r), r.change.hard_checks) for r in riders
    ]
    comparison = Comparison(leader.mirror, leader.config, base, commit)
    return recheck(comparison, leader.checks, promises, retry=retry)


def returned(rider: Attempt, tip: str, findings: Sequence[Finding]) -> Returned:
    prefix = f"With the latest {rider.ticket.base} merged in: "
    return Returned(tip=tip, feedback=tuple(prefix + text for text in as_feedback(findings)))
