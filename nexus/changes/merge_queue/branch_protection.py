"""Satisfy a code host's rules for a branch and its merge queue, or say what a person must do."""

from collections.abc import Sequence

from harness.base.text import format_list, pluralise
from harness.hosts.api import HostQueueStatus, MergeBlocker, PullRequestReview
from harness.hosts.branch_rules import BranchRules
from harness.hosts.remote import RemoteCodeHost
from harness.hosts.workflow_files import list_workflow_files
from harness.runner.attempt import Attempt
from harness.tickets.change import review_subject
from harness.tickets.change_events import BaseMergedIn, MergeBlocked, WorkflowsUpdated
from harness.tickets.events import Blocked, Event
from nexus.changes.merge_queue import batches, eligibility
from nexus.changes.merge_queue.commits import build_update_commit
from nexus.host_sync.redaction import redact

_PENDING_COMMIT = "pending"


def wait_for_blocker(first: Attempt, blocker: MergeBlocker) -> MergeBlocked:
    api, pr, why = first.host.api, first.change.pr, blocker.why
    if api and pr and blocker.may_need_reviews:
        rules, reviews = api.get_branch_rules(first.ticket.base), api.list_reviews(pr.number)
        was_updated = "updates" in first.ticket.strikes
        why = explain_reviews(rules, reviews, first.ticket.base, pr.head, was_updated) or why
    return MergeBlocked(reason=why, by_protection=blocker.kind == "protected")


def explain_reviews(
    rules: BranchRules,
    reviews: Sequence[PullRequestReview],
    base: str,
    head: str,
    was_updated: bool,
) -> str:
    """Say which approving review the branch's rules still require. Empty if none is known."""
    stances = {review.author: review for review in reviews if review.state != "commented"}
    approved = [review.commit for review in stances.values() if review.state == "approved"]
    lacks_the_last = rules.last_push_approval and head not in approved
    if len(approved) >= rules.approvals and not lacks_the_last:
        return ""
    is_outdated = any(r.commit != head and r.state != "changes_requested" for r in stances.values())
    if was_updated and is_outdated and (rules.dismisses_approvals or rules.last_push_approval):
        return (
            f"Approve the pull request again, in a review. OpenFlows only merged {base} into it, "
            f"and the rules of {base} do not count an approval from before that push."
        )
    needed = pluralise(max(rules.approvals, 1), "approving review")
    when = " since the last push" if lacks_the_last else ""
    return (
        f"{base} requires {needed}{when}. `/openflows approve` is not one, and the pull request's "
        "author cannot give one. Ask another maintainer, or merge it by hand if you may."
    )


def update_workflows(attempt: Attempt) -> WorkflowsUpdated | None:
    """Merge the base in, if the host refuses only workflows that the base has since edited."""
    mirror, tip, head = attempt.mirror, attempt.tip, attempt.head
    ours, at_the_start, now = (
        list_workflow_files(mirror, commit) for commit in (head, attempt.merge_base(head), tip)
    )
    if ours != at_the_start or ours == now or mirror.merge_into(tip, head).conflicts:
        return None
    return WorkflowsUpdated(commits=attempt.store_commits(build_update_commit(attempt)))


def update_branch(first: Attempt) -> Event:
    tip, commit = first.tip, build_update_commit(first)
    if findings := batches.recheck_together([first], tip, commit).findings:
        return batches.reject_merge(first, tip, findings)
    return BaseMergedIn(subject=review_subject(first.ticket), commits=first.store_commits(commit))


def use_host_queue(first: Attempt, queue: HostQueueStatus) -> Event:
    host, change, base = first.host, first.change, first.ticket.base
    assert isinstance(host, RemoteCodeHost)
    assert change.pr is not None
    if not queue.entered and change.enqueued:
        runs = host.api.list_ci_runs(change.enqueued) if change.enqueued != _PENDING_COMMIT else []
        failed = format_list([run.name for run in runs if run.outcome == "failed"])
        why = f" These failed there: {failed}." if failed else ""
        reason = f"The PR was taken out of the merge queue of {base}.{why}"
        return Blocked(reason=reason, public=reason)
    if not queue.entered:
        if blocker := host.api.find_merge_blocker(change.pr.number):
            return wait_for_blocker(first, blocker)
        green, findings, excused = batches.check_batch(batches.build_batch(first, ()))
        if not green:
            return batches.reject_merge(first, first.tip, findings)
        ci = eligibility.check_ci(first, host.api)
        if ci.blocker:  # it has turned red, or begun again, while the checks ran
            stop = ci.blocker
            return stop if isinstance(stop, Event) else wait_for_blocker(first, stop)
        eligibility.record_excuses(first, ci, excused)
        host.api.enqueue(change.pr.number, first.head)
    elif queue.commit and queue.commit != change.enqueued:
        # The queue builds its own commit, and waits for every required status on it.
        commit = host.fetch_commit(queue.commit)
        parent = first.mirror.git("rev-parse", f"{commit}^")
        if findings := batches.recheck_together([first], parent, commit).findings:
            description = redact(first.engine.settings, findings[0].message)
            host.api.set_status(commit, "failed", description)
            return batches.reject_merge(first, first.tip, findings)
        host.api.set_status(commit, "passed", "The evidence holds in the merge queue.")
    enqueued = queue.commit or change.enqueued or _PENDING_COMMIT
    return MergeBlocked(reason=f"It is in the merge queue of {base}.", enqueued=enqueued)
