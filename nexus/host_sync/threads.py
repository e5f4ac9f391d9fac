"""Posts FORGE's replies on people's review threads, and resolves SENTINEL's own threads."""

from contextlib import suppress

from harness.base.markup import md_inline
from harness.hosts.api import HostApi, HostRejectedError, NotFoundOnHostError
from harness.runner.ticket_context import TicketContext
from harness.store.host_sync import HostSyncState
from harness.tickets.change import ChangeState, PullRequest, ReviewThread
from nexus.host_sync.posts import has_marker, make_marker
from nexus.host_sync.redaction import redact


def post_replies(
    context: TicketContext, api: HostApi, pr: PullRequest, state: HostSyncState
) -> list[str]:
    """Post the replies whose revision is published, and return their keys."""
    change = context.change
    replies = {f"{thread.id}:{thread.round}": thread for thread in change.threads}
    due = {
        key: thread
        for key, thread in replies.items()
        if thread.replied_at and thread.replied_at not in change.offered
        if key not in state.replies
    }
    comments = {each.id: each for each in api.list_inline_comments(pr.number)} if due else {}
    for key, thread in due.items():
        marker = make_marker(state.secret, key)
        is_posted = any(each.note.body.startswith(marker) for each in comments.values())
        if not is_posted and (first := comments.get(thread.id)):
            with suppress(HostRejectedError, NotFoundOnHostError):  # it has just been deleted
                body = f"{marker}\n\n{_render_reply(context, thread)}"
                api.reply_on_thread(pr.number, pr.head, first, body)
    return list(due)


def _render_reply(context: TicketContext, thread: ReviewThread) -> str:
    head = thread.replied_at[:10]
    if not thread.reply:
        return f"The change is now at {head}. FORGE gave no reply here, so check this one yourself."
    text = md_inline(redact(context.engine.settings, thread.reply), 2 * len(thread.reply) + 100)
    if thread.declined:
        return f"**Not changed.** FORGE, the coding agent, gives its reason: {text}"
    return f"**Revised in {head}.** FORGE, the coding agent, says: {text}"


def resolve_findings(
    change: ChangeState, api: HostApi, pr: PullRequest, state: HostSyncState
) -> list[str]:
    """Resolve the threads of the reviews that no longer object, and return their subjects.

    A later review repeats each finding that still stands. A thread in which a person has written
    is theirs to resolve.
    """
    subjects = list(state.reviews)
    is_accepted = change.review is not None and (
        change.review.verdict == "approve" or change.approval == change.review.subject
    )
    is_latest = change.review is not None and subjects[-1:] == [change.review.subject]
    over = subjects if is_accepted and is_latest else subjects[:-1]
    if due := [subject for subject in over if subject not in state.settled]:
        markers = tuple(make_marker(state.secret, subject) for subject in due)
        comments = api.list_inline_comments(pr.number)
        ours = {each.thread for each in comments if each.note.body.startswith(markers)}
        if ours := ours - {each.thread for each in comments if not has_marker(each.note.body)}:
            api.resolve_threads(pr.number, ours)
    return due
