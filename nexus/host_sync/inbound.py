"""Turns what people did on a ticket's issue and pull request into events.

Everything is read afresh each time, and the ticket records what it has processed. So any process
may poll at any time, and a missed or repeated webhook changes nothing.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

from harness.base.errors import NotAllowedError
from harness.base.text import clip, one_line, printable
from harness.changes.external_pushes import detect_external_push
from harness.hosts import api as host
from harness.hosts.api import (
    HostApi,
    InlineComment,
    ItemRef,
    NotFoundOnHostError,
    PullRequestReview,
)
from harness.runner.command import MAX_NOTE_CHARACTERS
from harness.runner.ticket_context import TicketContext
from harness.store.host_sync import HostSyncState
from harness.tickets.change import ChangesRequested, MergedElsewhere
from harness.tickets.events import Cancelled, Decided, Event, HostCommandIgnored, Retried
from harness.tickets.ticket import BLOCKED, NEXUS_ROLE, Decision
from nexus.host_sync.posts import has_marker, list_items, question_id
from nexus.host_sync.praise import is_only_praise

_COMMAND = re.compile(r"\s*/openflows\b[ \t]*(\w*)[.!:,]?(.*)", re.S | re.I)
_MAX_REQUESTS = 100  # change requests in one round; the rest make the next


class HumanComment(NamedTuple):
    """A comment, review or inline comment that a person wrote on the issue or pull request."""

    act: str  # its key among the host events that a ticket has processed
    author: str
    at: float
    text: str  # without the command
    command: str | None = None
    review: PullRequestReview | None = None  # if this is the body of one
    place: str = ""  # if this is a comment on the diff

    @property
    def is_reply(self) -> bool:
        return self.command is None and not self.review and not self.place

    @property
    def is_approval(self) -> bool:
        return self.review is not None and self.review.state == "approved"

    @property
    def is_praise(self) -> bool:
        """A review that only comments "LGTM" neither objects nor approves."""
        is_remark = self.review is not None and self.review.state == "commented"
        return is_remark and self.command is None and is_only_praise(self.text)

    @property
    def is_objection(self) -> bool:
        if self.command is not None:
            return self.command == "reject"
        state = self.review.state if self.review else ""
        is_remark = state == "commented" and self.text and not self.is_praise
        return bool(self.place or state == "changes_requested" or is_remark)


def fetch_comments(
    api: HostApi, state: HostSyncState, items: Sequence[ItemRef]
) -> list[HumanComment]:
    """List what anyone but OpenFlows wrote, oldest first. Authors are not checked here."""
    comments = [
        _parse_comment(f"comment:{comment.id}", comment)
        for item in items
        for comment in api.list_comments(item)
        if comment.id != state.comment and not has_marker(comment.body)
        # What is older than the status comment was said to an earlier ticket, or to none.
        if state.began and comment.id > state.began
    ]
    pull = next((item.number for item in items if item.kind == "pull"), 0)
    reviews = {review.id: review for review in (api.list_reviews(pull) if pull else ())}
    comments += [
        _parse_inline_comment(inline, review)
        for inline in (api.list_inline_comments(pull) if reviews else ())
        if (review := reviews.get(inline.review)) and not has_marker(inline.note.body)
        if (review.state, review.author) != ("dismissed", inline.author)
    ]
    comments += [
        _parse_comment(f"review:{review.id}", review)._replace(review=review)
        for review in reviews.values()
        if review.id not in state.reviews.values() and not has_marker(review.body)
    ]
    return sorted(comments, key=lambda comment: comment.at)


def _parse_comment(act: str, written: host.IssueComment | PullRequestReview) -> HumanComment:
    found = _COMMAND.fullmatch(written.body)
    command, text = (found[1].lower(), found[2]) if found else (None, written.body)
    return HumanComment(act, written.author, written.created, _clean_text(text), command)


def _parse_inline_comment(inline: InlineComment, review: PullRequestReview) -> HumanComment:
    path, line, body = inline.note
    place = one_line(f"{path}:{line}" if line else path, 400)
    # A server may stamp a review's own notes a moment after the review.
    is_part_of_it = inline.author == review.author and inline.created <= review.created + 2
    at = review.created if is_part_of_it else inline.created
    return HumanComment(f"remark:{inline.id}", inline.author, at, _clean_text(body), place=place)


def _clean_text(text: str) -> str:
    return clip(printable(text).strip(), MAX_NOTE_CHARACTERS)


class HostEventReader:
    def __init__(self, context: TicketContext, api: HostApi) -> None:
        self._context, self._api = context, api
        self._state = context.store.host_sync(context.ticket.tenant).get(context.ticket.id)
        self._can_write = cache(api.can_write)

    def apply_new_events(self) -> None:
        context = self._context
        # The issue first: if a merge has closed it, the pull request is then seen to be merged.
        reason = self._issue_cancel_reason()
        pr = context.change.pr
        pull = self._api.get_pull(pr.number) if pr else None
        if pull and pull.merged_as and context.ticket.flow == "change":
            if not (context.change.landing and context.ticket.work):  # or its own step will see
                actor = pull.merged_by or "a person"
                self._apply(MergedElsewhere(commit=pull.merged_as, actor=actor), actor)
        elif reason := reason or self._pull_cancel_reason(pull):
            self._apply(Cancelled(actor=reason), NEXUS_ROLE)
        else:
            has_moved = pull and pull.head != context.change.pushed
            if has_moved and (pushed := detect_external_push(context)):
                self._apply(pushed, NEXUS_ROLE)
            self._apply_comments(fetch_comments(self._api, self._state, list_items(context.ticket)))

    def _issue_cancel_reason(self) -> str:
        ticket = self._context.ticket
        if not ticket.issue:
            return ""
        try:
            issue = self._api.get_issue(ticket.issue)
        except NotFoundOnHostError:
            self._api.get_default_branch()  # raises if the token has lost the whole repository
            return f"the removal of issue {ticket.issue}"
        if ticket.label and not issue.has_label(ticket.label):
            return f"taking the label off issue {ticket.issue}"
        return "" if issue.is_open else f"closing issue {ticket.issue}"

    def _pull_cancel_reason(self, pull: host.PullRequestInfo | None) -> str:
        if pull and not pull.is_open:
            return f"closing PR {pull.number}"
        is_theirs = self._context.ticket.flow != "change"
        moved = pull and is_theirs and pull.head != self._context.change.pushed
        return "a newer push" if moved else ""

    def _apply_comments(self, everything: Sequence[HumanComment]) -> None:
        """Apply objections and answers first, so that no approval or retry overtakes them."""
        relevant = (c for c in everything if not c.is_reply or self._is_after_question(c))
        trusted = [comment for comment in relevant if self._is_authorised(comment)]
        requests = [comment for comment in trusted if self._is_change_request(comment, trusted)]
        self._request_changes(requests[:_MAX_REQUESTS])
        self._apply_answer(
            [comment for comment in trusted if comment.is_reply or comment.command == "retry"]
        )
        for comment in trusted:
            if comment in requests or self._context.ticket.has_processed([comment.act]):
                continue
            if comment.command is not None:
                self._apply_command(comment, trusted)
            elif comment.is_approval:
                self._apply_approval(comment, trusted)
            elif comment.is_praise:
                self._answer_praise(comment)

    def _is_authorised(self, comment: HumanComment) -> bool:
        """Has its author write access? Processed ones count, since they order the others."""
        return self._context.ticket.has_processed([comment.act]) or self._can_write(comment.author)

    def _is_change_request(self, comment: HumanComment, trusted: Sequence[HumanComment]) -> bool:
        ticket = self._context.ticket
        if (
            ticket.flow != "change"
            or not comment.is_objection
            or ticket.has_processed([comment.act])
        ):
            return False
        is_about_the_plan = ticket.gate is not None and ticket.gate.name == "planning"
        decides = comment.command and ticket.gate and (is_about_the_plan or not comment.text)
        withdrawn = any(
            later.is_approval or (later.command == "approve" and self._is_after_question(later))
            for later in _later_by_author(comment, trusted)
        )
        return not (decides and self._is_after_question(comment)) and not withdrawn

    def _request_changes(self, requests: Sequence[HumanComment]) -> None:
        """Send the change back. While FORGE works the flow refuses, and they are applied later."""
        if not requests:
            return
        actor = requests[0].author
        feedback = [
            f"{c.author} says, at `{c.place}`: {c.text}"
            if c.place
            else f"{c.author} says: {c.text}"
            for c in requests
            if c.text
        ]
        wordless = [f"{actor} asked for changes without saying which. Ask them."]
        event = ChangesRequested(actor=actor, feedback=tuple(feedback or wordless))
        self._apply(event, actor, requests)

    def _apply_answer(self, replies: Sequence[HumanComment]) -> None:
        ticket = self._context.ticket
        if ticket.state != BLOCKED or ticket.needs_a_decision or self._context.change.held:
            return
        timely = filter(self._is_after_question, replies)
        answers = [comment for comment in timely if not ticket.has_processed([comment.act])]
        if texts := [comment.text for comment in answers if comment.text]:
            people = ", ".join(dict.fromkeys(comment.author for comment in answers))
            text = clip("\n\n".join(texts), MAX_NOTE_CHARACTERS)
            decision = Decision.for_question(ticket.reason, people, text)
            self._apply(Decided(decision=decision), decision.actor, answers)

    def _apply_command(self, comment: HumanComment, trusted: Sequence[HumanComment]) -> None:
        ticket, command = self._context.ticket, comment.command
        why = f"it came when {ticket.id} was not waiting for that"
        if command not in ("approve", "reject", "retry"):
            why = "the commands are approve, reject and retry"
        elif comment.review and comment.review.commit != self._context.change.pushed:
            why = "it is about an earlier commit"
        elif self._is_retracted(comment, trusted):
            why = "they said otherwise afterwards"
        elif self._is_after_question(comment):
            approves = command == "approve"
            event = Retried() if command == "retry" else self._decision_event(comment, approves)
            # Their earlier objections end with it, or the merge step would come upon them.
            earlier = (
                c for c in trusted if c.is_objection and comment in _later_by_author(c, trusted)
            )
            settled = [c for c in earlier if approves and not ticket.has_processed([c.act])]
            if event and self._apply(event, comment.author, [comment, *settled]):
                return
        written = one_line(f"/openflows {command}", 40)
        declined = HostCommandIgnored(
            reason=f"`{written}` by {comment.author} was not acted on: {why}."
        )
        self._apply(declined, comment.author, [comment])

    def _apply_approval(self, comment: HumanComment, trusted: Sequence[HumanComment]) -> None:
        """Apply an approving review. It may come early, unless a finding must be seen first."""
        ticket = self._context.ticket
        assert comment.review is not None
        gate = ticket.gate.name if ticket.gate else ""
        is_due = gate == "merge" or (gate == "review" and self._is_after_question(comment))
        is_current = comment.review.commit == ticket.commits.head
        if not is_due or not is_current or self._is_retracted(comment, trusted):
            return
        if event := self._decision_event(comment, approve=True):
            self._apply(event, comment.author, [comment])

    def _answer_praise(self, comment: HumanComment) -> None:
        """Its author may believe that they have approved."""
        if self._context.ticket.needs_a_decision and self._is_after_question(comment):
            reason = (
                f"The review by {comment.author} only comments, so it approves nothing. "
                "To approve, comment `/openflows approve`."
            )
            self._apply(HostCommandIgnored(reason=reason), comment.author, [comment])

    @staticmethod
    def _is_retracted(comment: HumanComment, trusted: Sequence[HumanComment]) -> bool:
        later = _later_by_author(comment, trusted)
        if comment.command == "reject":
            return any(c.is_approval or c.command == "approve" for c in later)
        return comment.command != "retry" and any(c.is_objection for c in later)

    def _is_after_question(self, comment: HumanComment) -> bool:
        """Could its author see the current question? A comment counts for no other."""
        state, question = self._state, question_id(self._context.ticket)
        return bool(question) and state.asked == question and comment.at >= state.asked_at

    def _decision_event(self, comment: HumanComment, approve: bool) -> Decided | None:
        if (gate := self._context.ticket.gate) is None:
            return None
        choice: Literal["approve", "reject"] = "approve" if approve else "reject"
        return Decided(decision=Decision.at_gate(gate, comment.author, choice, comment.text))

    def _apply(self, event: Event, actor: str, causes: Sequence[HumanComment] = ()) -> bool:
        context = self._context
        with suppress(NotAllowedError):
            acts = [comment.act for comment in causes]
            context.ticket = context.engine.apply(context.ticket, event, actor, acts=acts)
            return True
        return False


def _later_by_author(
    comment: HumanComment, everything: Sequence[HumanComment]
) -> list[HumanComment]:
    """List what the same author wrote afterwards."""
    return [c for c in everything[everything.index(comment) + 1 :] if c.author == comment.author]
