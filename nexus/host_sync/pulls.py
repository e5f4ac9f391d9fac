"""Turns somebody else's pull request into a ticket that only reviews it."""

from functools import partial

from harness.base.text import one_line
from harness.hosts.api import PullRequestInfo
from harness.hosts.remote import RemoteCodeHost
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ChangeState, PullRequest
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import BRANCH_PREFIXES, NEXUS_ROLE, Ticket
from nexus.intake.pulls import cancel_reviews, find_pull_ticket, is_about_pull
from nexus.intake.submission import submit_once
from sentinel.review import Review

PULL_FLOW = "pull"
_LATEST_TICKETS = 200  # among which the review of a PR's last commit is looked for


def is_somebody_elses(host: RemoteCodeHost, pull: PullRequestInfo) -> bool:
    return not (host.holds_branch_of(pull) and pull.branch.startswith(BRANCH_PREFIXES))


def import_pull(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, pull: PullRequestInfo
) -> None:
    """Start one ticket for each head, however often it is seen."""
    store = engine.store
    if pull.is_draft or find_pull_ticket(engine, tenant, pull.number):
        return
    key = f"pull:{pull.number}:{pull.head}:{pull.base}"
    make = partial(_draft_replacement, engine, tenant, host, pull)
    while True:
        name = submit_once(engine, tenant.name, key, make, NEXUS_ROLE)
        last = store.journal.read(store.tickets.get(name))[-1]
        if (last.kind, last.actor) != ("cancelled", NEXUS_ROLE):
            return
        key = f"after:{name}"  # the PR has come back to this head, or was opened again


def _draft_replacement(
    engine: Engine, tenant: Tenant, host: RemoteCodeHost, pull: PullRequestInfo, name: str
) -> Ticket:
    """Draft the ticket for this head, and cancel those for earlier heads."""
    ticket = Ticket(
        id=name,
        tenant=tenant.name,
        flow=PULL_FLOW,
        title=one_line(f"Review PR {pull.number}: {pull.title}"),
        base=pull.base,
        branch="under-review",
    ).with_flow_data(ChangeState(pr=PullRequest(number=pull.number, head=pull.head, url=pull.url)))
    commits = TicketContext(engine, ticket, host).store_commits(host.fetch_commit(pull.head))
    cancel_reviews(engine, tenant, pull.number, "a newer push")
    change = ChangeState.of(ticket).replace(last_read=_inherit_review(engine, ticket, pull))
    return ticket.replace(commits=commits).with_flow_data(change)


def _inherit_review(engine: Engine, ticket: Ticket, pull: PullRequestInfo) -> str:
    """Copy what the critic last said of this PR, unless a person has approved it since."""
    ended = engine.store.tickets.finished(ticket.tenant, _LATEST_TICKETS)
    reviews = (each for each in ended if is_about_pull(each, pull.number, PULL_FLOW))
    last = max(reviews, key=lambda t: t.created, default=None)
    if last is None or (change := ChangeState.of(last)).approval:
        return ""
    blobs = engine.store.blobs(ticket.tenant)
    name = change.review.review if change.review else change.last_read
    if not name or not (stored := blobs.find(name)):
        return ""
    review = Review.model_validate_json(stored)
    # Nobody can answer a review that has ended, so a mistaken finding must not reject by itself.
    findings = tuple(each.replace(is_disputed=True) for each in review.stored_findings)
    return blobs.put(review.replace(stored_findings=findings).model_dump_json().encode(), ticket.id)
