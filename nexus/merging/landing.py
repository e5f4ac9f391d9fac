"""Put a tested batch on the base, and delete its branches once the base is known to be green."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from harness.checks.comparison import Comparison
from harness.errors import BadInput, Obstacle, Refusal
from harness.hosts.api import Hold, HostApi, Method
from harness.records.change import Landing, Merged, subject_of
from harness.steps.attempt import Attempt
from harness.steps.trunk import note_the_tip
from harness.text import listing
from harness.workspaces.protocol import KILLED
from nexus.merging.batches import Place
from nexus.merging.boarding import CiStatus, check_ci, hear_objections, note_excuses
from nexus.merging.candidates import message
from nexus.merging.history import earlier_merge
from sentinel.critic import evidence_of
from sentinel.evidence import NOT_STARTED, Runs
from sentinel.gathering import Gatherer

# After each merge, a server works out again whether the others can be merged.
_SETTLING_SECONDS = (0.5, 1, 1, 2, 2, 4, 4)
# A dead attempt's request may still be under way, and Gitea grants two that come together.
_IN_FLIGHT_SECONDS = (1, 2, 2)


class Landed(NamedTuple):
    rider: Attempt
    commit: str


def earlier_result(leader: Attempt) -> str:
    """The commit that it was merged as: by an earlier delivery of this step, or by a person."""
    change = leader.change
    assert change.pr is not None
    if change.landing and leader.mirror.contains(leader.tip, change.landing):
        return change.landing
    for pause in (0, *(_IN_FLIGHT_SECONDS if change.landing and leader.host.api else ())):
        time.sleep(pause)
        if merge := leader.host.merged(change.pr, leader.ticket.base):
            return merge.commit
    if commit := earlier_merge(leader):
        return commit
    if change.landing:
        _announce(leader, "")
    return ""


def land(
    batch: Sequence[Place], tip: str, excused: Sequence[str]
) -> tuple[list[Landed], Hold | None]:
    """Those that landed, from the front. With none and no hold, something moved meanwhile.

    Each was tested on top of those before it, so nothing lands unless all are still going.
    """
    leader, announced = batch[0].rider, 0
    landed: list[Landed] = []
    hold = None
    for place in takewhile(lambda place: _passes_a_last_look(place, excused), batch):
        with suppress(Refusal):
            _announce(place.rider, place.commit)
            announced += 1
    if announced == len(batch) and (api := leader.host.api):
        landed, hold = _one_by_one(api, batch, tip)
    elif announced == len(batch):
        has_moved = leader.host.land(leader.ticket.base, tip, batch[-1].commit)
        landed = [Landed(place.rider, place.commit) for place in batch if has_moved]
    for place in (place for place in batch[len(landed) :] if place.rider.change.landing):
        with suppress(Refusal):
            _announce(place.rider, "")
    return landed, hold


def _passes_a_last_look(place: Place, excused: Sequence[str]) -> bool:
    """The checks may have taken minutes. Whatever is wrong, its next turn meets it and says so."""
    rider, pr = place.rider, place.rider.change.pr
    assert pr is not None
    with suppress(Obstacle, Refusal):
        hear_objections(rider)
        ci = check_ci(rider, api) if (api := rider.host.api) else CiStatus()
        if not (ci.obstacle or rider.host.merged(pr, rider.ticket.base)):
            note_excuses(rider, [*ci.excused, *excused])
            return True
    return False


def _one_by_one(api: HostApi, batch: Sequence[Place], tip: str) -> tuple[list[Landed], Hold | None]:
    """A server pins the head and not the base, so the base is looked at before every merge."""
    leader, landed = batch[0].rider, list[Landed]()
    for rider, commit, method in batch:
        if leader.mirror.tree_of(leader.look_again()) != leader.mirror.tree_of(tip):
            break
        try:
            hold = _ask_to_merge(api, rider, method)
            assert rider.change.pr is not None
            if not (merge := rider.host.merged(rider.change.pr, rider.ticket.base)):
                return landed, hold or Hold("checking", "The code host has not merged it yet.")
        except Obstacle:
            if not landed:
                raise
            break  # its own step meets the same, and says so
        landed.append(Landed(rider, merge.commit))
        tip = commit
    return landed, None


def _ask_to_merge(api: HostApi, rider: Attempt, method: Method) -> Hold | None:
    pr = rider.change.pr
    assert pr is not None
    title, _, body = message(rider).partition("\n\n")
    for pause in (0, *_SETTLING_SECONDS):
        time.sleep(pause)
        hold = api.merge(pr.number, rider.head, method, f"{title} (#{pr.number})", body)
        if hold is None or hold.kind != "checking":
            break
    return hold


def _announce(rider: Attempt, commit: str) -> None:
    rider.record(Landing(subject=subject_of(rider.ticket), commit=commit))


def conclude(leader: Attempt, landed: Sequence[Landed], tested: str = "") -> Merged:
    """Finish the followers, and return the leader's outcome. `tested` is a tree that is green."""
    tree = leader.mirror.tree_of(leader.look_again())
    doubt, error = ("", "") if tree == tested else _doubt(leader)
    _note_the_new_tip(leader, tree)
    for rider, commit in landed:
        if not doubt:
            leader.require_lease()
            rider.host.retire(rider.ticket.branch, rider.change.pushed)
        if rider is not leader:
            with suppress(Refusal):
                rider.record(Merged(commit=commit, doubt=doubt, error=error))
    return Merged(commit=landed[0].commit, doubt=doubt, error=error)


def _note_the_new_tip(leader: Attempt, tree: str) -> None:
    """The tree that was reviewed was run in another step."""
    with suppress(Obstacle, BadInput):  # the merge has happened, whatever the new rules say
        review = evidence_of(leader) if leader.change.evidence else None
        checks = review.checks if review and review.tree == tree else ()
        note_the_tip(leader, {check.name: check.passes and not check.failed for check in checks})


def _doubt(leader: Attempt) -> tuple[str, str]:
    """Test the base's tip, which is not the tree that was tested. Returns a doubt and its error."""
    base, evidence = leader.ticket.base, leader.change.evidence
    was_green = evidence and evidence.verdict != "reject"
    if was_green and evidence_of(leader).tree == leader.mirror.tree_of(leader.tip):
        return "", ""
    untested = f"{base} could not be tested afterwards, so the branch was kept."
    try:
        head = leader.head
        comparison = Comparison(
            leader.mirror, leader.config, leader.ticket.commits.base, leader.tip
        )
        gatherer = Gatherer(comparison, leader.checks)
        all_runs = [gatherer.on_the_head_alone(check) for check in leader.config.checks]
    except (Obstacle, BadInput) as error:
        return untested, str(error)
    failing = [runs for runs in all_runs if runs.head_fails]
    if red := [f"`{runs.check.name}`" for runs in failing if not _why_inconclusive(runs)]:
        return f"{base} now fails {listing(red)}, so the branch was kept.", ""
    if failing:
        errors = (f"`{runs.check.name}`: {_why_inconclusive(runs)}." for runs in failing)
        return untested, " ".join(errors)
    if not leader.mirror.has_taken(leader.tip, head):
        return f"{base} has since changed or reverted some of it, so the branch was kept.", ""
    return "", ""


def _why_inconclusive(runs: Runs) -> str:
    """Empty if the check ran and gave its verdict. The machine may be to blame for the rest."""
    if runs.green.status == KILLED:
        return "it was killed"
    if runs.runs_on_neither_side:
        return "it cannot run on the commit that the work began at either"
    return runs.green.problem or ("it did not start" if runs.green.status in NOT_STARTED else "")
