"""Publishes a ticket's status on its issue and pull request.

It posts what is still missing, from stored records. So it can be late, or cut short and run again,
without running a model twice. The status comment changes seldom, since writes are rate-limited.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from harness.base.errors import NeedsOperatorError
from harness.base.record import digest
from harness.hosts.api import (
    CiOutcome,
    HostApi,
    HostRejectedError,
    IssueComment,
    ItemRef,
    NotFoundOnHostError,
)
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import PullRequest, ReviewOutcome
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import BLOCKED, NEXUS_ROLE, Gate, Ticket
from nexus.host_sync import threads
from nexus.host_sync.posts import (
    STATUS_BY_VERDICT,
    list_items,
    make_marker,
    post_once,
    post_review,
    question_id,
)
from nexus.host_sync.redaction import redact, redact_review
from nexus.host_sync.status_text import format_advice, render_notice, render_status
from sentinel.review import Review

_LOGIN = re.compile(r"[\w.-]+", re.ASCII)


class StatusPublisher:
    def __init__(self, context: TicketContext, api: HostApi) -> None:
        self._context, self._api, self._ticket = context, api, context.ticket
        self._sync_store = context.store.host_sync(self._ticket.tenant)
        self._state = self._sync_store.get(self._ticket.id)
        self._need = self._mention = ""

    def publish(self) -> None:
        ticket, pr = self._ticket, self._context.change.pr
        if self._state.version >= ticket.version:
            return
        journal = self._context.store.journal.read(ticket)[: ticket.version]
        self._need, self._mention = _identify_need(ticket, journal), _mention(ticket, journal)
        if pr:
            self._leave_merge_queue(pr.number, journal[max(self._state.version - 1, 0) :])
        # The comment before the review: whoever answers that must find the question asked.
        has_comment = ticket.flow == "change" or ticket.waits_for_a_person or self._state.comment
        items = list_items(ticket) if has_comment else []
        if items:
            if len(items) == 1 and not (self._state.comment or self._mention):
                self._save_state(notified=self._need)  # a first comment notifies by itself
            self._update_comment(items[0], render_status(self._context, journal))
        if pr:
            try:
                self._update_status(pr.head)
            except NeedsOperatorError:  # a login that may set no status can still post the review
                self._post_reviews(pr.number, journal)
                raise
            self._post_reviews(pr.number, journal)
            self._settle_threads(pr)
        if items:
            self._notify(items[-1], journal)
        if ticket.finished and ticket.flow == "change" and not self._context.change.adopted:
            self._close_pull_and_issue()
        self._save_state(version=ticket.version)

    def _leave_merge_queue(self, number: int, entries: Sequence[JournalEntry]) -> None:
        """Leave the host's merge queue, or it would merge what has since been sent back."""
        stays = self._ticket.state in ("merging", "merged") or self._context.change.enqueued
        if not stays and any(entry.state in ("merging", BLOCKED) for entry in entries[:-1]):
            queue = self._api.get_queue_status(number)
            if queue and queue.entered:
                self._api.dequeue(number)

    def _update_comment(self, item: ItemRef, text: str) -> None:
        state, question = self._state, question_id(self._ticket)
        if (state.text, state.asked) == (digest(text), question):
            return
        marker = make_marker(state.secret, state.comment)
        body, comment = f"{marker}\n\n{text}", None
        if state.comment:
            with suppress(NotFoundOnHostError):  # someone has deleted it
                comment = self._api.edit_comment(item, state.comment, body)
        comment = comment or self._create_comment(item, marker, body)
        self._save_state(
            comment=comment.id,
            began=state.began or comment.id,
            text=digest(text),
            asked=question,
            asked_at=state.asked_at if question == state.asked else comment.updated,
        )

    def _create_comment(self, item: ItemRef, marker: str, body: str) -> IssueComment:
        for comment in self._api.list_comments(item):
            if comment.body.startswith(marker):
                is_current = comment.body == body
                return comment if is_current else self._api.edit_comment(item, comment.id, body)
        return self._api.add_comment(item, body)

    def _notify(self, item: ItemRef, journal: Sequence[JournalEntry]) -> None:
        """Say what is needed in a new comment, since a code host notifies nobody of an edit."""
        if self._need and self._need != self._state.notified:
            marker = make_marker(self._state.secret, self._need, kind="notice")
            text = self._mention + render_notice(self._context, journal)
            post_once(self._api, item, marker, text)
            self._save_state(notified=self._need)

    def _settle_threads(self, pr: PullRequest) -> None:
        change, state = self._context.change, self._state
        if posted := threads.post_replies(self._context, self._api, pr, state):
            self._save_state(replies=(*state.replies, *posted))
        if settled := threads.resolve_findings(change, self._api, pr, state):
            self._save_state(settled=(*state.settled, *settled))

    def _post_reviews(self, number: int, journal: Sequence[JournalEntry]) -> None:
        """Post the review of every judged and pushed commit, even if the ticket has moved on."""
        context, work = self._context, self._ticket.work
        is_publishing = self._ticket.state == "review_ready" and work and work.role == NEXUS_ROLE
        published = {context.change.pushed, *(_entry_field(e, "pr").get("head") for e in journal)}
        for entry in (entry for entry in journal if entry.kind in ("verified", "reviewed")):
            judgement = ReviewOutcome.model_validate(_entry_field(entry, "judgement"))
            subject = judgement.subject
            is_final = entry.kind == "reviewed" or judgement.verdict == "reject"
            commit = subject.partition(":")[0]
            if not is_final or subject in self._state.reviews or commit not in published:
                continue
            posted, is_past = 0, commit != context.change.pushed
            if is_publishing and not is_past:
                continue  # for a moment, until it can also say what a person is to do
            # An earlier commit may have been pushed out of the branch.
            with suppress(*(HostRejectedError, NotFoundOnHostError) if is_past else ()):
                posted = self._post_once(number, judgement)
                if is_past:
                    self._set_status(commit, STATUS_BY_VERDICT[judgement.verdict], judgement.reason)
            notified = self._need if posted and self._is_notice(subject) else self._state.notified
            self._save_state(reviews=self._state.reviews | {subject: posted}, notified=notified)

    def _is_notice(self, subject: str) -> bool:
        """Does this review say all that a person is needed for? Then no comment repeats it."""
        return bool(self._need) and self._ticket.gate == Gate(name="merge", subject=subject)

    def _post_once(self, number: int, judgement: ReviewOutcome) -> int:
        context, gate = self._context, self._ticket.gate
        marker = make_marker(self._state.secret, judgement.subject)
        for other in self._api.list_reviews(number):
            if other.body.startswith(marker):
                return other.id
        review = Review.model_validate_json(context.get_blob(judgement.review))
        review = redact_review(context.engine.settings, review, f"openflows show {self._ticket.id}")
        advice = format_advice(self._ticket) if gate and gate.subject == judgement.subject else ""
        advice = self._mention + advice if self._is_notice(judgement.subject) else advice
        preface = redact(context.engine.settings, context.change.came_back)
        return post_review(self._api, context.mirror, number, review, marker, advice, preface)

    def _update_status(self, commit: str) -> None:
        outcome, description = self._commit_status(commit)
        if self._state.status != (status := f"{commit}:{outcome}:{description}"):
            self._set_status(commit, outcome, description)
            self._save_state(status=status)

    def _set_status(self, commit: str, outcome: CiOutcome, description: str) -> None:
        self._api.set_status(commit, outcome, redact(self._context.engine.settings, description))

    def _commit_status(self, commit: str) -> tuple[CiOutcome, str]:
        """Return SENTINEL's verdict. A person's approval counts only if SENTINEL asked for it."""
        change = self._context.change
        subject = f"{commit}:{change.contract}"
        evidence, review = (
            judgement if judgement and judgement.subject == subject else None
            for judgement in (change.evidence, change.review)
        )
        if review and review.verdict == "needs_human" and change.approval == subject:
            return "passed", f"{change.approver} accepted it. {review.reason}"
        if judgement := review or (evidence if evidence and evidence.verdict == "reject" else None):
            return STATUS_BY_VERDICT[judgement.verdict], judgement.reason
        return "pending", "SENTINEL has not judged this commit yet."

    def _close_pull_and_issue(self) -> None:
        """Close what is still open. The host closes an issue only on a default-branch merge."""
        ticket, pr = self._ticket, self._context.change.pr
        # Gitea keeps open what depends on an open issue.
        with suppress(NotFoundOnHostError, HostRejectedError):
            if pr and self._api.get_pull(pr.number).is_open:
                self._api.close(ItemRef.pull(pr.number))
        issue = ticket.issue if ticket.state == "merged" else 0
        with suppress(NotFoundOnHostError, HostRejectedError):
            if issue and self._api.get_issue(issue).is_open:
                self._api.close(ItemRef.issue(issue))

    def _save_state(self, **changes: Any) -> None:
        self._state = self._state.replace(**changes)
        self._sync_store.put(self._ticket.id, self._state)


def _identify_need(ticket: Ticket, journal: Sequence[JournalEntry]) -> str:
    """Name what a person is needed for. It is new if it differs, or if they have acted since."""
    if not ticket.waits_for_a_person or ticket.paused_by:
        return ""
    acts = sum(entry.kind in ("decided", "retried") for entry in journal)
    return digest(repr([ticket.gate, ticket.reason, ticket.commits.head, ticket.round, acts]))[:24]


def _mention(ticket: Ticket, journal: Sequence[JournalEntry]) -> str:
    """Setting a label subscribes nobody to the issue, nor to its pull request."""
    labeller = journal[0].actor if ticket.label else ""
    return f"@{labeller} " if _LOGIN.fullmatch(labeller) else ""


def _entry_field(entry: JournalEntry, name: str) -> dict[str, Any]:
    found = entry.data.get(name)
    return found if isinstance(found, dict) else {}
