"""Turn what people did on a ticket's issue and pull request into events.

All is read afresh each time, and the ticket remembers what has had its effect. So any process may
listen at any time, and a missed or repeated webhook changes nothing.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from harness.base.errors import NotAllowedError
from harness.base.text import clip, one_line, printable
from harness.changes.external_pushes import detect_external_push
from harness.hosts.api import (
    HostApi,
    HostNotFoundError,
    InlineComment,
    IssueComment,
    PullRequestInfo,
    PullRequestReview,
)
from harness.runner.command import MAX_NOTE_CHARACTERS
from harness.runner.ticket_context import TicketContext
from harness.store.host_sync import HostSyncState
from harness.tickets.change import ChangesRequested, MergedElsewhere
from harness.tickets.events import Cancelled, CommandIgnored, Decided, Event, Retried
from harness.tickets.ticket import BLOCKED, NEXUS_ROLE, Decision
from nexus.host_sync.posts import has_marker, question_id

# FOLDED: All that people have written on a ticket's issue and pull request, as one list.
_COMMAND = re.compile(r"\s*/openflows\b[ \t]*(\w*)[.!:,]?(.*)", re.S | re.I)


class HumanComment(NamedTuple):
    act: str  # its name among what a ticket has heard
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
    def is_objection(self) -> bool:
        if self.command is not None:
            return self.command == "reject"
        state = self.review.state if self.review else ""
        return bool(
            self.place or state == "changes_requested" or (state == "commented" and self.text)
        )


def fetch_comments(api: HostApi, talk: HostSyncState, issue: int, pull: int) -> list[HumanComment]:
    """Oldest first, and none of the platform's own. Anyone may have written it."""
    said = [
        _parse_comment(f"comment:{comment.id}", comment)
        for number in filter(None, (issue, pull))
        for comment in api.list_comments(number)
        if comment.id != talk.comment and not has_marker(comment.body)
        # What is older than the status comment was said to an earlier ticket, or to none.
        if talk.began and comment.id > talk.began
    ]
    reviews = {review.id: review for review in (api.list_reviews(pull) if pull else ())}
    said += [
        _parse_inline_comment(remark, reviews[remark.review])
        for remark in (api.list_inline_comments(pull) if reviews else ())
        if remark.review in reviews and not has_marker(remark.note.body)
        if (reviews[remark.review].state, reviews[remark.review].author)
        != ("dismissed", remark.author)
    ]
    said += [
        _parse_comment(f"review:{review.id}", review)._replace(review=review)
        for review in reviews.values()
        if review.id not in talk.reviews.values() and not has_marker(review.body)
    ]
    return sorted(said, key=lambda one: one.at)


def _parse_comment(act: str, written: IssueComment | PullRequestReview) -> HumanComment:
    found = _COMMAND.fullmatch(written.body)
    command, text = (found[1].lower(), found[2]) if found else (None, written.body)
    return HumanComment(act, written.author, written.created, _clean_text(text), command)


def _parse_inline_comment(remark: InlineComment, review: PullRequestReview) -> HumanComment:
    path, line, body = remark.note
    place = one_line(f"{path}:{line}" if line else path, 400)
    # A server may stamp a review's own notes a moment after the review.
    is_part_of_it = remark.author == review.author and remark.created <= review.created + 2
    at = review.created if is_part_of_it else remark.created
    return HumanComment(f"remark:{remark.id}", remark.author, at, _clean_text(body), place=place)


def _clean_text(text: str) -> str:
    return clip(printable(text).strip(), MAX_NOTE_CHARACTERS)


_MAX_REQUESTS = 100  # in one round; the rest make the next


class HostEventReader:
    def __init__(self, context: TicketContext, api: HostApi) -> None:
        self._context, self._api = context, api
        self._state = context.store.host_sync(context.ticket.tenant).get(context.ticket.id)
        self._can_write = cache(api.can_write)

    def apply_new_events(self) -> None:
        context = self._context
        # The issue first: if a merge has closed it, the pull request is then seen to be merged.
        ending = self._issue_cancel_reason()
        pr = context.change.pr
        pull = self._api.get_pull(pr.number) if pr else None
        if pull and pull.merged_as and context.ticket.flow == "change":
            if not (context.change.landing and context.ticket.work):  # or its own step will see
                actor = pull.merged_by or "a person"
                self._apply(MergedElsewhere(commit=pull.merged_as, actor=actor), actor)
        elif ending := ending or self._pull_cancel_reason(pull):
            self._apply(Cancelled(actor=ending), NEXUS_ROLE)
        else:
            if (
                pull
                and pull.head != context.change.pushed
                and (pushed := detect_external_push(context))
            ):
                self._apply(pushed, NEXUS_ROLE)
            self._apply_comments(
                fetch_comments(self._api, self._state, context.ticket.issue, pr.number if pr else 0)
            )

    def _issue_cancel_reason(self) -> str:
        ticket = self._context.ticket
        if not ticket.issue:
            return ""
        try:
            issue = self._api.get_issue(ticket.issue)
        except HostNotFoundError:
            self._api.get_default_branch()  # a token that has lost the repository gets the same answer
            return f"the removal of issue {ticket.issue}"
        if ticket.label and not issue.has_label(ticket.label):
            return f"taking the label off issue {ticket.issue}"
        return "" if issue.is_open else f"closing issue {ticket.issue}"

    def _pull_cancel_reason(self, pull: PullRequestInfo | None) -> str:
        if pull and not pull.is_open:
            return f"closing PR {pull.number}"
        is_theirs = self._context.ticket.flow != "change"
        moved = pull and is_theirs and pull.head != self._context.change.pushed
        return "a newer push" if moved else ""

    def _apply_comments(self, everything: Sequence[HumanComment]) -> None:
        """Objections and answers go first, so that no approval or retry overtakes them."""
        matters = (
            said for said in everything if not said.is_reply or self._is_after_question(said)
        )
        theirs = [said for said in matters if self._is_authorised(said)]
        requests = [said for said in theirs if self._is_change_request(said, theirs)]
        self._request_changes(requests[:_MAX_REQUESTS])
        self._apply_answer([said for said in theirs if said.is_reply or said.command == "retry"])
        for said in theirs:
            if said in requests or self._context.ticket.has_processed([said.act]):
                continue
            if said.command is not None:
                self._apply_command(said, theirs)
            elif said.is_approval:
                self._apply_approval(said, theirs)

    def _is_authorised(self, said: HumanComment) -> bool:
        """What was heard is from someone with write access, and tells what came before or after."""
        return self._context.ticket.has_processed([said.act]) or self._can_write(said.author)

    def _is_change_request(self, said: HumanComment, theirs: Sequence[HumanComment]) -> bool:
        ticket = self._context.ticket
        if ticket.flow != "change" or not said.is_objection or ticket.has_processed([said.act]):
            return False
        is_about_the_plan = ticket.gate is not None and ticket.gate.name == "planning"
        decides = said.command and ticket.gate and (is_about_the_plan or not said.text)
        withdrawn = any(
            later.is_approval or (later.command == "approve" and self._is_after_question(later))
            for later in _later_by_author(said, theirs)
        )
        return not (decides and self._is_after_question(said)) and not withdrawn

    def _request_changes(self, requests: Sequence[HumanComment]) -> None:
        """While FORGE is at work the flow refuses them, and they are heard when it hands over."""
        if not requests:
            return
        actor = requests[0].author
        feedback = [
            f"{said.author} says{f', at `{said.place}`' * bool(said.place)}: {said.text}"
            for said in requests
            if said.text
        ]
        wordless = [f"{actor} asked for changes without saying which. Ask them."]
        event = ChangesRequested(actor=actor, feedback=tuple(feedback or wordless))
        self._apply(event, actor, requests)

    def _apply_answer(self, replies: Sequence[HumanComment]) -> None:
        ticket = self._context.ticket
        if ticket.state != BLOCKED or ticket.needs_a_decision or self._context.change.held:
            return
        answers = [
            s for s in replies if self._is_after_question(s) and not ticket.has_processed([s.act])
        ]
        if texts := [said.text for said in answers if said.text]:
            people = ", ".join(dict.fromkeys(said.author for said in answers))
            text = clip("\n\n".join(texts), MAX_NOTE_CHARACTERS)
            decision = Decision.for_question(ticket.reason, people, text)
            self._apply(Decided(decision=decision), decision.actor, answers)

    def _apply_command(self, said: HumanComment, theirs: Sequence[HumanComment]) -> None:
        ticket, command = self._context.ticket, said.command
        why = f"it came when {ticket.id} was not waiting for that"
        if command not in ("approve", "reject", "retry"):
            why = "the commands are approve, reject and retry"
        elif said.review and said.review.commit != self._context.change.pushed:
            why = "it is about an earlier commit"
        elif self._is_retracted(said, theirs):
            why = "they said otherwise afterwards"
        elif self._is_after_question(said):
            event = (
                Retried()
                if command == "retry"
                else self._decision_event(said, command == "approve")
            )
            # Their earlier objections end with it, or the merge step would come upon them.
            earlier = (s for s in theirs if s.is_objection and said in _later_by_author(s, theirs))
            settled = [
                s for s in earlier if command == "approve" and not ticket.has_processed([s.act])
            ]
            if event and self._apply(event, said.author, [said, *settled]):
                return
        written = one_line(f"/openflows {command}", 40)
        declined = CommandIgnored(reason=f"`{written}` by {said.author} was not acted on: {why}.")
        self._apply(declined, said.author, [said])

    def _apply_approval(self, said: HumanComment, theirs: Sequence[HumanComment]) -> None:
        """It names its commit, so it may come early, unless there is a finding to be seen first."""
        ticket = self._context.ticket
        assert said.review is not None
        gate = ticket.gate.name if ticket.gate else ""
        is_due = gate == "merge" or (gate == "review" and self._is_after_question(said))
        stands = said.review.commit == ticket.commits.head and not self._is_retracted(said, theirs)
        if is_due and stands and (event := self._decision_event(said, approve=True)):
            self._apply(event, said.author, [said])

    @staticmethod
    def _is_retracted(said: HumanComment, theirs: Sequence[HumanComment]) -> bool:
        if said.command == "reject":
            return any(
                s.is_approval or s.command == "approve" for s in _later_by_author(said, theirs)
            )
        return said.command != "retry" and any(
            later.is_objection for later in _later_by_author(said, theirs)
        )

    def _is_after_question(self, said: HumanComment) -> bool:
        """A comment names no commit. It counts only for a question that its writer could see."""
        talk, wait = self._state, question_id(self._context.ticket)
        return bool(wait) and talk.asked == wait and said.at >= talk.asked_at

    def _decision_event(self, said: HumanComment, approve: bool) -> Decided | None:
        if (gate := self._context.ticket.gate) is None:
            return None
        decision = Decision.at_gate(
            gate, said.author, "approve" if approve else "reject", said.text
        )
        return Decided(decision=decision)

    def _apply(self, event: Event, actor: str, causes: Sequence[HumanComment] = ()) -> bool:
        context = self._context
        with suppress(NotAllowedError):
            acts = [said.act for said in causes]
            context.ticket = context.engine.apply(context.ticket, event, actor, acts=acts)
            return True
        return False


def _later_by_author(said: HumanComment, everything: Sequence[HumanComment]) -> list[HumanComment]:
    """What its author said afterwards."""
    return [s for s in everything[everything.index(said) + 1 :] if s.author == said.author]
