"""Turn what people did on a ticket's issue and pull request into events.

All is read afresh each time, and the ticket remembers what has had its effect. So any process may
listen at any time, and a missed or repeated webhook changes nothing.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

from harness.channel.call import MAX_NOTE_CHARACTERS
from harness.errors import Refusal
from harness.hosts.api import HostApi, NotFound, Pull, PullReview
from harness.records.base import digest
from harness.records.change import ChangesRequested, MergedElsewhere
from harness.records.events import Cancelled, Decided, Declined, Event, Retried
from harness.records.ticket import BLOCKED, PLATFORM, Decision
from harness.steps.dossier import Dossier
from harness.steps.pushes import persons_push
from harness.text import clip, one_line, printable
from nexus.liaison.marks import is_marked, wait_of

_COMMAND = re.compile(r"\s*/openflows\b[ \t]*(\w*)[.!:,]?(.*)", re.S | re.I)
_MOST_NOTES = 100


class Said(NamedTuple):
    """A comment, or a review."""

    act: str
    author: str
    text: str
    at: float
    command: str | None
    review: PullReview | None = None

    @classmethod
    def of(cls, act: str, author: str, body: str, at: float) -> "Said":
        found = _COMMAND.fullmatch(body)
        command, text = (found[1].lower(), found[2]) if found else (None, body)
        return cls(act, author, clip(printable(text).strip(), MAX_NOTE_CHARACTERS), at, command)

    @property
    def approves(self) -> bool:
        is_approval = self.review is not None and self.review.state == "approved"
        return is_approval or self.command == "approve"


class Listener:
    def __init__(self, dossier: Dossier, api: HostApi) -> None:
        self._dossier, self._api = dossier, api
        self._talk = dossier.store.talks(dossier.ticket.tenant).get(dossier.ticket.id)
        self._can_write = cache(api.can_write)

    def listen(self) -> None:
        dossier = self._dossier
        # The issue first: if a merge has closed it, the pull request is then seen to be merged.
        ending = self._what_ended_the_issue()
        pr = dossier.change.pr
        pull = self._api.pull(pr.number) if pr else None
        if pull and pull.merged_as and dossier.ticket.flow == "change":
            if not (dossier.change.landing and dossier.ticket.work):  # or its own step will see
                actor = pull.merged_by or "a person"
                self._apply(MergedElsewhere(commit=pull.merged_as, actor=actor), actor)
        elif ending := ending or self._what_ended(pull):
            self._apply(Cancelled(actor=ending), PLATFORM)
        else:
            if pull and pull.head != dossier.change.pushed and (pushed := persons_push(dossier)):
                self._apply(pushed, PLATFORM)
            self._hear(self._all_said(pull))

    def _what_ended_the_issue(self) -> str:
        ticket = self._dossier.ticket
        if not ticket.issue:
            return ""
        try:
            issue = self._api.issue(ticket.issue)
        except NotFound:
            self._api.default_branch()  # a token that has lost the repository gets the same answer
            return f"the removal of issue {ticket.issue}"
        if ticket.label and not issue.has_label(ticket.label):
            return f"taking the label off issue {ticket.issue}"
        return "" if issue.is_open else f"closing issue {ticket.issue}"

    def _what_ended(self, pull: Pull | None) -> str:
        if pull and not pull.is_open:
            return f"closing PR {pull.number}"
        is_theirs = self._dossier.ticket.flow != "change"
        moved = pull and is_theirs and pull.head != self._dossier.change.pushed
        return "a newer push" if moved else ""

    def _all_said(self, pull: Pull | None) -> list[Said]:
        ticket, talk = self._dossier.ticket, self._talk
        numbers = [ticket.issue] * bool(ticket.issue) + ([pull.number] if pull else [])
        said = [
            Said.of(f"comment:{comment.id}", comment.author, comment.body, comment.created)
            for number in numbers
            for comment in self._api.comments(number)
            if comment.id != talk.comment and not is_marked(comment.body)
            # What is older than the status comment was said to an earlier ticket, or to none.
            if talk.began and comment.id > talk.began
        ]
        said += [
            Said.of(f"review:{r.id}", r.author, r.body, r.created)._replace(review=r)
            for r in (self._api.reviews(pull.number) if pull else ())
            if r.id not in talk.reviews.values() and not is_marked(r.body)
        ]
        return sorted(said, key=lambda one: one.at)

    def _hear(self, everything: Sequence[Said]) -> None:
        ticket = self._dossier.ticket
        new = [said for said in everything if not ticket.has_heard([said.act])]
        if requests := [said for said in new if self._asks_for_changes(said, everything)]:
            self._request_changes(requests)
        for said in (said for said in new if said not in requests):
            if said.command is not None and self._can_write(said.author):
                self._obey(said)
            elif said.review and said.approves:
                self._count_approval(said, everything)
        replies = [said for said in new if said.command is None and not said.review]
        self._take_answer(replies)

    def _asks_for_changes(self, said: Said, everything: Sequence[Said]) -> bool:
        ticket = self._dossier.ticket
        if said.command is not None:
            at_a_gate = ticket.gate is not None and self._answers_the_wait(said)
            asks = said.command == "reject" and bool(said.text) and not at_a_gate
        else:
            asks = said.review is not None and said.review.state in (
                "changes_requested",
                "commented",
            )
        later = everything[everything.index(said) + 1 :]
        withdrawn = any(other.approves and other.author == said.author for other in later)
        is_ours = ticket.flow == "change" and self._dossier.change.pr is not None
        return asks and is_ours and not withdrawn and self._can_write(said.author)

    def _request_changes(self, requests: Sequence[Said]) -> None:
        ticket, pr = self._dossier.ticket, self._dossier.change.pr
        assert pr is not None
        if ticket.state not in ("review_ready", "approved", "merging", BLOCKED):
            return  # FORGE is at work. They are heard when it hands over.
        feedback = []
        for said in requests:
            notes = self._api.notes(pr.number, said.review.id) if said.review else []
            feedback += [f"{said.author} says: {said.text}"] * bool(said.text)
            for path, line, body in notes[:_MOST_NOTES]:
                place = one_line(f"{path}:{line}" if line else path, 400)
                text = clip(printable(body).strip(), MAX_NOTE_CHARACTERS)
                feedback.append(f"{said.author} says, at `{place}`: {text}")
        actor = requests[0].author
        wordless = [f"{actor} asked for changes without saying which. Ask them."]
        event = ChangesRequested(actor=actor, feedback=tuple(feedback or wordless))
        self._apply(event, actor, requests)

    def _obey(self, said: Said) -> None:
        ticket, command = self._dossier.ticket, said.command
        why = f"it came when {ticket.id} was not waiting for that"
        if command not in ("approve", "reject", "retry"):
            why = "the commands are approve, reject and retry"
        elif said.review and said.review.commit != self._dossier.change.pushed:
            why = "it is about an earlier commit"
        elif self._answers_the_wait(said):
            event = Retried() if command == "retry" else self._decision(said, command == "approve")
            if event and self._apply(event, said.author, [said]):
                return
        written = one_line(f"/openflows {command}", 40)
        declined = Declined(reason=f"`{written}` by {said.author} was not acted on: {why}.")
        self._apply(declined, said.author, [said])

    def _count_approval(self, said: Said, everything: Sequence[Said]) -> None:
        """It names its commit, so it may come early, unless there is a finding to be seen first."""
        ticket = self._dossier.ticket
        assert said.review is not None
        later = [
            s.review for s in everything[everything.index(said) + 1 :] if s.author == said.author
        ]
        stands = not any(review and review.state == "changes_requested" for review in later)
        gate = ticket.gate.name if ticket.gate else ""
        is_due = gate == "merge" or (gate == "review" and self._answers_the_wait(said))
        counts = stands and is_due and said.review.commit == ticket.commits.head
        if counts and self._can_write(said.author) and (event := self._decision(said, True)):
            self._apply(event, said.author, [said])

    def _take_answer(self, replies: Sequence[Said]) -> None:
        ticket = self._dossier.ticket
        if ticket.state != BLOCKED or ticket.needs_a_decision or self._dossier.change.held:
            return
        answers = [
            said
            for said in replies
            if said.text and self._answers_the_wait(said) and self._can_write(said.author)
        ]
        if answers:
            decision = Decision(
                gate="question",
                subject=digest(ticket.reason),
                actor=", ".join(dict.fromkeys(said.author for said in answers)),
                outcome="answer",
                notes=clip("\n\n".join(said.text for said in answers), MAX_NOTE_CHARACTERS),
                person=True,
            )
            self._apply(Decided(decision=decision), decision.actor, answers)

    def _answers_the_wait(self, said: Said) -> bool:
        """A comment names no commit. It counts only for a question that its writer could see."""
        talk, wait = self._talk, wait_of(self._dossier.ticket)
        return bool(wait) and talk.asked == wait and said.at >= talk.asked_at

    def _decision(self, said: Said, approve: bool) -> Decided | None:
        if (gate := self._dossier.ticket.gate) is None:
            return None
        outcome: Literal["approve", "reject"] = "approve" if approve else "reject"
        decision = Decision(
            gate=gate.name,
            subject=gate.subject,
            actor=said.author,
            outcome=outcome,
            notes=said.text,
            person=True,
        )
        return Decided(decision=decision)

    def _apply(self, event: Event, actor: str, causes: Sequence[Said] = ()) -> bool:
        dossier = self._dossier
        with suppress(Refusal):
            acts = [said.act for said in causes]
            dossier.ticket = dossier.platform.apply(dossier.ticket, event, actor, acts=acts)
            return True
        return False
