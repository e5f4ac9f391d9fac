"""Finds `/openflows fix` on pull requests that have no ticket, and follows the PRs so adopted."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import clip
from harness.changes.adopted_pulls import waits_for_author
from harness.hosts.api import HostApi, IssueComment, ItemRef, PullRequestInfo, PullRequestReview
from harness.hosts.markdown import visible_markdown
from harness.hosts.remote import RemoteCodeHost
from harness.runner.command import MAX_NOTE_CHARACTERS
from harness.runner.engine import Engine
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ChangeState
from harness.tickets.events import Retried
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.host_sync.comments import COMMAND
from nexus.host_sync.refusals import post_refusal
from nexus.intake.pulls import find_pull_ticket, is_about_pull
from nexus.operations.requests import Actor
from nexus.operations.submit import file_ticket, make_fix_key
from nexus.protocol.requests import SubmitRequest

MAX_REQUEST_SECONDS = 7 * 24 * 3600  # so that a new installation does not act on old comments
_LATEST_TICKETS = 200  # among which a PR's earlier tickets are looked for


class FixRequest(NamedTuple):
    act: str  # its key among the host events that a ticket has processed
    written: IssueComment | PullRequestReview
    text: str


def import_fix_requests(engine: Engine, tenant: Tenant, host: RemoteCodeHost, number: int) -> None:
    """Start one ticket for all the requests that are new. Each counts once, or is refused once."""
    if find_pull_ticket(engine, tenant, number):
        return  # that ticket hears them
    if not (requests := _list_new_requests(engine, tenant, host.api, number)):
        return
    pull, keys = host.api.get_pull(number), engine.store.idempotency_keys(tenant.name)
    finished = engine.store.tickets.finished(tenant.name, _LATEST_TICKETS)
    earlier = [ticket for ticket in finished if is_about_pull(ticket, number)]
    current = [request for request in requests if _saw_head(host.api, pull, request.written)]
    new = [r for r in requests if not any(_was_for(t, pull, r, r in current) for t in earlier)]
    if not new or not pull.is_open:
        return
    try:
        _submit(engine, tenant, host, pull, [request for request in new if request in current])
    except InputError as error:
        post_refusal(host, ItemRef.pull(number), make_fix_key(new[-1].act), error)
    for request in new:
        keys.set_once(_make_key(request), "yes")


def _list_new_requests(
    engine: Engine, tenant: Tenant, api: HostApi, number: int
) -> list[FixRequest]:
    """List those of people with write access, oldest first. Nobody else gets a reply."""
    posts = [
        FixRequest(f"comment:{each.id}", each, each.body)
        for each in api.list_comments(ItemRef.pull(number))
    ]
    reviews = {r.id: r for r in api.list_reviews(number) if r.state != "dismissed"}
    posts += [FixRequest(f"review:{each.id}", each, each.body) for each in reviews.values()]
    for inline in api.list_inline_comments(number) if reviews else ():
        if review := reviews.get(inline.review):  # which names the commit
            written = review._replace(author=inline.author, created=inline.created)
            posts.append(FixRequest(f"remark:{inline.id}", written, inline.note.body))
    oldest = engine.store.now() - MAX_REQUEST_SECONDS
    keys, can_write = engine.store.idempotency_keys(tenant.name), cache(api.can_write)
    requests = [
        post._replace(text=found[2])
        for post in sorted(posts, key=lambda post: post.written.created)
        if post.written.created > oldest and (found := COMMAND.fullmatch(post.text))
        if found[1].lower() == "fix"
    ]
    return [r for r in requests if not keys.get(_make_key(r)) and can_write(r.written.author)]


def _make_key(request: FixRequest) -> str:
    return f"handled:{request.act}"


def _saw_head(
    api: HostApi, pull: PullRequestInfo, written: IssueComment | PullRequestReview
) -> bool:
    if isinstance(written, PullRequestReview):
        return written.commit == pull.head
    return api.was_pushed_before(pull, written)


def _was_for(ended: Ticket, pull: PullRequestInfo, request: FixRequest, saw_head: bool) -> bool:
    """Whether the request was meant for a ticket that has since ended, and so starts nothing."""
    is_about_a_later_push = saw_head and pull.head != ChangeState.of(ended).pushed
    came_in_time = request.written.created < int(ended.updated) and not is_about_a_later_push
    return came_in_time or ended.has_processed([request.act])


def _submit(
    engine: Engine,
    tenant: Tenant,
    host: RemoteCodeHost,
    pull: PullRequestInfo,
    requests: Sequence[FixRequest],
) -> None:
    if not requests:
        raise InputError(
            f"The PR's latest commit, {pull.head[:10]}, may have been pushed after you asked. Read "
            "it, and write `/openflows fix` again, as a comment or as the text of a review."
        )
    texts = (visible_markdown(request.text) for request in requests)
    text = clip("\n\n".join(filter(None, texts)), MAX_NOTE_CHARACTERS)
    actor = Actor(requests[-1].written.author, [request.act for request in requests])
    asked = SubmitRequest(tenant=tenant.name, task=text or None, pr=pull.number, head=pull.head)
    file_ticket(engine, actor, asked, host)


def resume_if_taken(context: TicketContext) -> None:
    """Go on once the author has pulled our very commits, which does not count as their push."""
    ticket = context.ticket
    if not waits_for_author(ticket):
        return
    head = context.host.fetch_branch_head(ticket.branch, context.change.offered)
    if head == ticket.commits.head:
        with suppress(NotAllowedError):  # it is paused, or has moved on
            context.ticket = context.engine.apply(ticket, Retried(), NEXUS_ROLE, fence=ticket.fence)
