"""Put a tested batch on the base, and delete its branches once the base is known to be green."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError
from harness.base.text import format_list
from harness.changes.base_status import record_base_status
from harness.checks.change_trees import ChangeTrees
from harness.hosts.api import HostApi, MergeBlocker, MergeMethod
from harness.runner.attempt import Attempt
from harness.sandbox.protocol import KILLED
from harness.tickets.change import Merged, MergeStarted, review_subject
from nexus.changes.merge_queue.batches import BatchEntry
from nexus.changes.merge_queue.commits import find_in_history, format_merge_message
from nexus.changes.merge_queue.eligibility import (
    CiVerdict,
    check_ci,
    poll_objections,
    record_excuses,
)
from sentinel.collector import EvidenceCollector
from sentinel.critic import load_evidence
from sentinel.evidence import NOT_STARTED, CheckEvidence

# After each merge, a server works out again whether the others can be merged.
_SETTLING_SECONDS = (0.5, 1, 1, 2, 2, 4, 4)
# A dead attempt's request may still be under way, and Gitea grants two that come together.
_IN_FLIGHT_SECONDS = (1, 2, 2)


class MergedChange(NamedTuple):
    attempt: Attempt
    commit: str


def find_earlier_merge(leader: Attempt) -> str:
    """The commit that it was merged as: by an earlier delivery of this step, or by a person."""
    change = leader.change
    assert change.pr is not None
    if change.landing and leader.mirror.contains(leader.tip, change.landing):
        return change.landing
    for pause in (0, *(_IN_FLIGHT_SECONDS if change.landing and leader.host.api else ())):
        time.sleep(pause)
        if merge := leader.host.find_merge(change.pr, leader.ticket.base):
            return merge.commit
    if commit := find_in_history(leader):
        return commit
    if change.landing:
        _record_merge_started(leader, "")
    return ""


def merge_batch(
    batch: Sequence[BatchEntry], tip: str, excused: Sequence[str]
) -> tuple[list[MergedChange], MergeBlocker | None]:
    """Those that landed, from the front. With none and no hold, something moved meanwhile.

    Each was tested on top of those before it, so nothing lands unless all are still going.
    """
    leader, announced = batch[0].attempt, 0
    landed: list[MergedChange] = []
    hold = None
    for place in takewhile(lambda place: _is_still_eligible(place, excused), batch):
        with suppress(NotAllowedError):
            _record_merge_started(place.attempt, place.commit)
            announced += 1
    if announced == len(batch) and (api := leader.host.api):
        landed, hold = _merge_on_server(api, batch, tip)
    elif announced == len(batch):
        has_moved = leader.host.advance_base(leader.ticket.base, tip, batch[-1].commit)
        landed = [MergedChange(place.attempt, place.commit) for place in batch if has_moved]
    for place in (place for place in batch[len(landed) :] if place.attempt.change.landing):
        with suppress(NotAllowedError):
            _record_merge_started(place.attempt, "")
    return landed, hold


def _is_still_eligible(place: BatchEntry, excused: Sequence[str]) -> bool:
    """The checks may have taken minutes. Whatever is wrong, its next turn meets it and says so."""
    rider, pr = place.attempt, place.attempt.change.pr
    assert pr is not None
    with suppress(NeedsOperatorError, NotAllowedError):
        poll_objections(rider)
        ci = check_ci(rider, api) if (api := rider.host.api) else CiVerdict()
        if not (ci.blocker or rider.host.find_merge(pr, rider.ticket.base)):
            record_excuses(rider, [*ci.excused, *excused])
            return True
    return False


def _merge_on_server(
    api: HostApi, batch: Sequence[BatchEntry], tip: str
) -> tuple[list[MergedChange], MergeBlocker | None]:
    """A server pins the head and not the base, so the base is looked at before every merge."""
    leader, landed = batch[0].attempt, list[MergedChange]()
    for rider, commit, method in batch:
        if leader.mirror.get_tree(leader.refresh_base()) != leader.mirror.get_tree(tip):
            break
        try:
            hold = _request_merge(api, rider, method)
            assert rider.change.pr is not None
            if not (merge := rider.host.find_merge(rider.change.pr, rider.ticket.base)):
                return landed, hold or MergeBlocker(
                    "checking", "The code host has not merged it yet."
                )
        except NeedsOperatorError:
            if not landed:
                raise
            break  # its own step meets the same, and says so
        landed.append(MergedChange(rider, merge.commit))
        tip = commit
    return landed, None


def _request_merge(api: HostApi, rider: Attempt, method: MergeMethod) -> MergeBlocker | None:
    pr = rider.change.pr
    assert pr is not None
    title, _, body = format_merge_message(rider).partition("\n\n")
    for pause in (0, *_SETTLING_SECONDS):
        time.sleep(pause)
        hold = api.merge(pr.number, rider.head, method, f"{title} (#{pr.number})", body)
        if hold is None or hold.kind != "checking":
            break
    return hold


def _record_merge_started(rider: Attempt, commit: str) -> None:
    rider.record(MergeStarted(subject=review_subject(rider.ticket), commit=commit))


def finish_merge(leader: Attempt, landed: Sequence[MergedChange], tested: str = "") -> Merged:
    """Finish the followers, and return the leader's outcome. `tested` is a tree that is green."""
    tree = leader.mirror.get_tree(leader.refresh_base())
    doubt, error = ("", "") if tree == tested else _verify_after_merge(leader)
    _record_new_tip(leader, tree)
    for rider, commit in landed:
        if not doubt:
            leader.require_lease()
            rider.host.delete_branch(rider.ticket.branch, rider.change.pushed)
        if rider is not leader:
            with suppress(NotAllowedError):
                rider.record(Merged(commit=commit, doubt=doubt, error=error))
    return Merged(commit=landed[0].commit, doubt=doubt, error=error)


def _record_new_tip(leader: Attempt, tree: str) -> None:
    """The tree that was reviewed was run in another step."""
    with suppress(
        NeedsOperatorError, InputError
    ):  # the merge has happened, whatever the new rules say
        review = load_evidence(leader) if leader.change.evidence else None
        checks = review.checks if review and review.tree == tree else ()
        record_base_status(
            leader, {check.name: check.passes and not check.failed for check in checks}
        )


def _verify_after_merge(leader: Attempt) -> tuple[str, str]:
    """Test the base's tip, which is not the tree that was tested. Returns a doubt and its error."""
    base, evidence = leader.ticket.base, leader.change.evidence
    was_green = evidence and evidence.verdict != "reject"
    if was_green and load_evidence(leader).tree == leader.mirror.get_tree(leader.tip):
        return "", ""
    untested = f"{base} could not be tested afterwards, so the branch was kept."
    try:
        head = leader.head
        comparison = ChangeTrees(
            leader.mirror, leader.config, leader.ticket.commits.base, leader.tip
        )
        gatherer = EvidenceCollector(comparison, leader.checks)
        all_runs = [gatherer.collect_head_only(check) for check in leader.config.checks]
    except (NeedsOperatorError, InputError) as error:
        return untested, str(error)
    failing = [runs for runs in all_runs if runs.head_fails]
    if red := [f"`{runs.check.name}`" for runs in failing if not _explain_inconclusive(runs)]:
        return f"{base} now fails {format_list(red)}, so the branch was kept.", ""
    if failing:
        errors = (f"`{runs.check.name}`: {_explain_inconclusive(runs)}." for runs in failing)
        return untested, " ".join(errors)
    if not leader.mirror.is_merged(leader.tip, head):
        return f"{base} has since changed or reverted some of it, so the branch was kept.", ""
    return "", ""


def _explain_inconclusive(runs: CheckEvidence) -> str:
    """Empty if the check ran and gave its verdict. The machine may be to blame for the rest."""
    if runs.green.status == KILLED:
        return "it was killed"
    if runs.runs_on_neither_side:
        return "it cannot run on the commit that the work began at either"
    return runs.green.problem or ("it did not start" if runs.green.status in NOT_STARTED else "")
