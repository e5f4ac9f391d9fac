"""Publishes a ticket's status on its issue and pull request.

It posts what is still missing, from stored records. So it can be late, or cut short and run again,
without running a model twice. The status comment changes seldom, since writes are rate-limited.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from harness.base.markup import md_block, md_inline
from harness.base.record import digest
from harness.base.text import pluralise
from harness.hosts.api import (
    CiOutcome,
    HostApi,
    HostRejectedError,
    IssueComment,
    ItemRef,
    NotFoundOnHostError,
)
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ReviewOutcome
from harness.tickets.conclusion import Conclusion
from harness.tickets.events import JournalEntry
from harness.tickets.ticket import BLOCKED, Ticket
from nexus.host_sync.posts import (
    STATUS_BY_VERDICT,
    list_items,
    make_marker,
    post_review,
    question_id,
)
from nexus.host_sync.redaction import details_hint, postable_reason, redact, redact_review
from nexus.views.summaries import advise_on_answer
from sentinel.review import Review

# The commands come first: whoever lent their own token is the author, and cannot use a review.
_DECIDE_HINT = (
    "Comment `/openflows approve` to merge it, or `/openflows reject` and say what should change. "
    "Any maintainer but the pull request's author can also decide it in a review."
)
_PUSH_GATE_HINT = "Comment `/openflows approve`, or `/openflows reject` and what should change."
_REVIEW_ONLY_HINT = (
    "A maintainer can settle the status with `/openflows approve` or `/openflows reject`."
)
_HUMAN_EVENT_KINDS = ("declined", "decided", "retried", "changes_requested")
_ANSWER_HINT = "Reply here to answer, or comment `/openflows retry`."
_RETRY_HINT = "To go on, comment `/openflows retry`."
_BLOCKED_HINT = "It goes on by itself once that changes. To try now, comment `/openflows retry`."
_FROZEN_EDITS = "These tests were seen to fail, and have been changed since:"
_STATE_PHRASES = {
    "queued": "is being planned",
    "planning": "is being planned",
    "building": "is being built",
    "testing": "is being built",
    "revising": "is being revised",
    "review_ready": "is being reviewed",
    "approved": "waits for your approval",
    "merging": "is in the merge queue",
    BLOCKED: "needs you",
}
_PATCH_CHARACTERS, _ANSWER_CHARACTERS = 40_000, 16_000


def decision_hint(ticket: Ticket) -> str:
    if ticket.flow != "change":
        return _REVIEW_ONLY_HINT
    return _PUSH_GATE_HINT if ticket.gate and ticket.gate.name == "push" else _DECIDE_HINT


def render_status(context: TicketContext, journal: Sequence[JournalEntry]) -> str:
    ticket, change = context.ticket, context.change
    phrase = _STATE_PHRASES.get(ticket.state, f"is {ticket.state}")
    blocks = [f"**{ticket.id} {'is waiting' if ticket.resumes else phrase}.**"]
    settings = context.engine.settings
    reason = (
        redact(settings, change.held)
        if ticket.work
        else postable_reason(settings, ticket, _ANSWER_CHARACTERS)
    )
    if change.conclusion:
        blocks += _render_answer(context, reason, change.conclusion)
    elif lines := [line for line in reason.splitlines() if line.strip()][:40]:
        blocks.append("\n>\n".join(f"> {md_inline(line, 8000 // len(lines))}" for line in lines))
    gate = ticket.gate.name if ticket.gate and ticket.waits_for_a_person else ""
    if gate == "push":
        patch = context.get_blob(change.withheld).decode(errors="replace")
        language = "text" if change.withheld_secrets else "diff"
        blocks.append(md_block(patch, _PATCH_CHARACTERS, language))
        if len(patch) > _PATCH_CHARACTERS:
            blocks.append(f"That is only the start. `openflows show {ticket.id}` prints all of it.")
    if gate == "planning":
        contract = redact(settings, context.contract.text)
        blocks.append(md_block(contract, _PATCH_CHARACTERS, "markdown"))
        if edits := context.frozen_edits:
            edits = redact(settings, edits)
            blocks += [_FROZEN_EDITS, md_block(edits, _PATCH_CHARACTERS // 4, "diff")]
    if ticket.needs_a_decision:
        blocks.append(decision_hint(ticket))
    elif ticket.waits_for_a_person:
        takes_an_answer = context.engine.catalog.flows[ticket.flow].takes_an_answer(ticket)
        hint = _ANSWER_HINT if takes_an_answer else _RETRY_HINT
        blocks.append(_BLOCKED_HINT if change.held else hint)
        if gate == "planning":
            blocks.append("To go on with this plan, comment `/openflows approve`.")
    elif ticket.state == "cancelled" and ticket.label:
        blocks.append("To start again, put the label on afresh.")
    by_people = [e for e in journal if e.kind in _HUMAN_EVENT_KINDS and e.actor != "sentinel"]
    if by_people and (latest := by_people[-1]).kind == "declined":
        blocks.append(md_inline(str(latest.data["reason"])))
    facts = [f"Pull request #{change.pr.number}"] if change.pr and ticket.issue else []
    if ticket.round > 1:
        facts.append(f"round {ticket.round}")
    if not ticket.work and (cost := context.store.ledger.costs([ticket])[0]):
        facts.append(f"${cost:.2f} spent")
    return "\n\n".join([*blocks, " · ".join(facts)] if facts else blocks)


def _render_answer(context: TicketContext, reason: str, conclusion: Conclusion) -> list[str]:
    """Post the whole answer, as text: no link, image or mention in it takes effect."""
    lines = [md_inline(line, len(line)) for line in reason.splitlines() if line.strip()]
    quoted = "\n>\n".join(f"> {line}" for line in lines)
    blocks = [quoted if len(quoted) <= _ANSWER_CHARACTERS else md_block(reason, len(reason))]
    # A command may hold a path, or a piece of a secret that no scan would know.
    commands = pluralise(len(conclusion.commands) + conclusion.commands_left_out, "command")
    checks = pluralise(len(conclusion.checks), "check")
    blocks.append(
        f"The platform saw {commands} and {checks} run. {details_hint(context.ticket.id)}"
    )
    if context.change.pr:
        blocks.append("The pull request is closed, and its branch is kept.")
    return blocks if context.ticket.is_bound else [*blocks, advise_on_answer(context.ticket)]


class StatusPublisher:
    def __init__(self, context: TicketContext, api: HostApi) -> None:
        self._context, self._api, self._ticket = context, api, context.ticket
        self._sync_store = context.store.host_sync(self._ticket.tenant)
        self._state = self._sync_store.get(self._ticket.id)

    def publish(self) -> None:
        ticket, pr = self._ticket, self._context.change.pr
        if self._state.version >= ticket.version:
            return
        journal = self._context.store.journal.read(ticket)[: ticket.version]
        if pr:
            self._leave_merge_queue(pr.number, journal[max(self._state.version - 1, 0) :])
        # The comment before the review: whoever answers that must find the question asked.
        has_comment = ticket.flow == "change" or ticket.waits_for_a_person or self._state.comment
        if has_comment and (items := list_items(ticket)):
            self._update_comment(items[0], render_status(self._context, journal))
        if pr:
            self._update_status(pr.head)
            self._post_reviews(pr.number, journal)
        if ticket.finished and ticket.flow == "change":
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

    def _post_reviews(self, number: int, journal: Sequence[JournalEntry]) -> None:
        """Post the review of every judged and pushed commit, even if the ticket has moved on."""
        context = self._context
        published = {context.change.pushed, *(_entry_field(e, "pr").get("head") for e in journal)}
        for entry in (entry for entry in journal if entry.kind in ("verified", "reviewed")):
            judgement = ReviewOutcome.model_validate(_entry_field(entry, "judgement"))
            subject = judgement.subject
            is_final = entry.kind == "reviewed" or judgement.verdict == "reject"
            commit = subject.partition(":")[0]
            if not is_final or subject in self._state.reviews or commit not in published:
                continue
            posted = 0
            is_past = commit != context.change.pushed
            # An earlier commit may have been pushed out of the branch.
            with suppress(*(HostRejectedError, NotFoundOnHostError) if is_past else ()):
                posted = self._post_once(number, judgement)
                if is_past:
                    self._set_status(commit, STATUS_BY_VERDICT[judgement.verdict], judgement.reason)
            self._save_state(reviews=self._state.reviews | {subject: posted})

    def _post_once(self, number: int, judgement: ReviewOutcome) -> int:
        context, gate = self._context, self._ticket.gate
        marker = make_marker(self._state.secret, judgement.subject)
        for other in self._api.list_reviews(number):
            if other.body.startswith(marker):
                return other.id
        review = Review.model_validate_json(context.get_blob(judgement.review))
        review = redact_review(context.engine.settings, review, f"openflows show {self._ticket.id}")
        advice = decision_hint(self._ticket) if gate and gate.subject == judgement.subject else ""
        return post_review(self._api, context.mirror, number, review, marker, advice)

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


def _entry_field(entry: JournalEntry, name: str) -> dict[str, Any]:
    found = entry.data.get(name)
    return found if isinstance(found, dict) else {}
