"""Make a ticket's issue and pull request say how it stands.

It says what is not said yet, from stored records. So it can be late, or cut short and run again,
and costs no model a second run.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from harness.hosts.api import Comment, HostApi, NotFound, Outcome, Unprocessable
from harness.records.base import digest
from harness.records.change import Judgement
from harness.records.events import JournalEntry
from harness.records.ticket import BLOCKED
from harness.steps.dossier import Dossier
from nexus.liaison.marks import mark, wait_of
from nexus.liaison.redaction import redact, redact_review
from nexus.liaison.reviews import OUTCOMES, post_review
from nexus.liaison.status import how_to_decide, status_text
from sentinel.review import Review


class Speaker:
    def __init__(self, dossier: Dossier, api: HostApi) -> None:
        self._dossier, self._api, self._ticket = dossier, api, dossier.ticket
        self._talks = dossier.store.talks(self._ticket.tenant)
        self._talk = self._talks.get(self._ticket.id)

    def speak(self) -> None:
        ticket, pr = self._ticket, self._dossier.change.pr
        if self._talk.version >= ticket.version:
            return
        journal = self._dossier.store.journal.of(ticket)[: ticket.version]
        if pr:
            self._leave_the_hosts_queue(pr.number, journal[max(self._talk.version - 1, 0) :])
        # The comment before the review: whoever answers that must find the question asked.
        worth_a_comment = ticket.flow == "change" or ticket.waits_for_a_person or self._talk.comment
        if worth_a_comment and (number := ticket.issue or (pr and pr.number)):
            self._comment(number, status_text(self._dossier, journal))
        if pr:
            self._report(pr.head)
            self._review(pr.number, journal)
        if ticket.finished and ticket.flow == "change":
            self._tidy()
        self._note(version=ticket.version)

    def _leave_the_hosts_queue(self, number: int, news: Sequence[JournalEntry]) -> None:
        """Or it would merge what has since been sent back."""
        stays = self._ticket.state in ("merging", "merged") or self._dossier.change.enqueued
        if not stays and any(entry.state in ("merging", BLOCKED) for entry in news[:-1]):
            queue = self._api.queue(number)
            if queue and queue.entered:
                self._api.dequeue(number)

    def _comment(self, number: int, text: str) -> None:
        talk, wait = self._talk, wait_of(self._ticket)
        if (talk.text, talk.asked) == (digest(text), wait):
            return
        own = mark(talk.secret, talk.comment)
        body, comment = f"{own}\n\n{text}", None
        if talk.comment:
            with suppress(NotFound):  # someone has deleted it
                comment = self._api.edit_comment(talk.comment, body)
        comment = comment or self._first_comment(number, own, body)
        self._note(
            comment=comment.id,
            began=talk.began or comment.id,
            text=digest(text),
            asked=wait,
            asked_at=talk.asked_at if wait == talk.asked else comment.updated,
        )

    def _first_comment(self, number: int, own: str, body: str) -> Comment:
        for comment in self._api.comments(number):
            if comment.body.startswith(own):
                return comment if comment.body == body else self._api.edit_comment(comment.id, body)
        return self._api.add_comment(number, body)

    def _review(self, number: int, journal: Sequence[JournalEntry]) -> None:
        """Of every commit that was judged and published, even if the ticket has moved on."""
        dossier = self._dossier
        published = {dossier.change.pushed, *(_data(e, "pr").get("head") for e in journal)}
        for entry in (entry for entry in journal if entry.kind in ("verified", "reviewed")):
            judgement = Judgement.model_validate(_data(entry, "judgement"))
            subject, is_final = (
                judgement.subject,
                entry.kind == "reviewed" or judgement.verdict == "reject",
            )
            commit = subject.partition(":")[0]
            if not is_final or subject in self._talk.reviews or commit not in published:
                continue
            posted = 0
            is_past = commit != dossier.change.pushed
            # An earlier commit may have been pushed out of the branch.
            with suppress(*(Unprocessable, NotFound) if is_past else ()):
                posted = self._post(number, judgement)
                if is_past:
                    self._set_status(commit, OUTCOMES[judgement.verdict], judgement.reason)
            self._note(reviews=self._talk.reviews | {subject: posted})

    def _post(self, number: int, judgement: Judgement) -> int:
        dossier, gate = self._dossier, self._ticket.gate
        own = mark(self._talk.secret, judgement.subject)
        for other in self._api.reviews(number):
            if other.body.startswith(own):
                return other.id
        review = Review.model_validate_json(dossier.recall(judgement.review))
        review = redact_review(
            dossier.platform.settings, review, f"openflows show {self._ticket.id}"
        )
        advice = how_to_decide(self._ticket) if gate and gate.subject == judgement.subject else ""
        return post_review(self._api, dossier.mirror, number, review, own, advice)

    def _report(self, commit: str) -> None:
        outcome, description = self._standing(commit)
        if self._talk.status != (status := f"{commit}:{outcome}:{description}"):
            self._set_status(commit, outcome, description)
            self._note(status=status)

    def _set_status(self, commit: str, outcome: Outcome, description: str) -> None:
        self._api.set_status(commit, outcome, redact(self._dossier.platform.settings, description))

    def _standing(self, commit: str) -> tuple[Outcome, str]:
        """SENTINEL's verdict. A person's approval counts here only where SENTINEL asked for it."""
        change = self._dossier.change
        subject = f"{commit}:{change.contract}"
        evidence, review = (
            judgement if judgement and judgement.subject == subject else None
            for judgement in (change.evidence, change.review)
        )
        if review and review.verdict == "needs_human" and change.approval == subject:
            return "passed", f"{change.approver} accepted it. {review.reason}"
        if judgement := review or (evidence if evidence and evidence.verdict == "reject" else None):
            return OUTCOMES[judgement.verdict], judgement.reason
        return "pending", "SENTINEL has not judged this commit yet."

    def _tidy(self) -> None:
        """A merge closes its issue only on the default branch, and nothing else closes a PR."""
        ticket, pr = self._ticket, self._dossier.change.pr
        # Gitea keeps open what depends on an open issue.
        with suppress(NotFound, Unprocessable):
            if pr and self._api.pull(pr.number).is_open:
                self._api.close(pr.number)
        with suppress(NotFound, Unprocessable):
            if ticket.state == "merged" and ticket.issue and self._api.issue(ticket.issue).is_open:
                self._api.close(ticket.issue)

    def _note(self, **said: Any) -> None:
        self._talk = self._talk.but(**said)
        self._talks.put(self._ticket.id, self._talk)


def _data(entry: JournalEntry, name: str) -> dict[str, Any]:
    found = entry.data.get(name)
    return found if isinstance(found, dict) else {}
