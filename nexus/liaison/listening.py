"""Turn what people did on a ticket's issue and pull request into events.

All is read afresh each time, and the ticket remembers what has had its effect. So any process may
listen at any time, and a missed or repeated webhook changes nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from harness.channel.call import MAX_NOTE_CHARACTERS
from harness.errors import Refusal
from harness.hosts.api import HostApi, NotFound, Pull
from harness.records.change import ChangesRequested, MergedElsewhere
from harness.records.events import Cancelled, Decided, Declined, Event, Retried
from harness.records.ticket import BLOCKED, PLATFORM, Decision
from harness.steps.dossier import Dossier
from harness.steps.pushes import persons_push
from harness.text import clip, one_line
from nexus.liaison.marks import wait_of
from nexus.liaison.said import Said, all_said

_MOST_REQUESTS = 100  # in one round; the rest make the next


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
            self._hear(
                all_said(self._api, self._talk, dossier.ticket.issue, pr.number if pr else 0)
            )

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

    def _hear(self, everything: Sequence[Said]) -> None:
        """Objections and answers go first, so that no approval or retry overtakes them."""
        matters = (
            said for said in everything if not said.is_a_reply or self._answers_the_wait(said)
        )
        theirs = [said for said in matters if self._may_count(said)]
        requests = [said for said in theirs if self._asks_for_changes(said, theirs)]
        self._request_changes(requests[:_MOST_REQUESTS])
        self._take_answer([said for said in theirs if said.is_a_reply or said.command == "retry"])
        for said in theirs:
            if said in requests or self._dossier.ticket.has_heard([said.act]):
                continue
            if said.command is not None:
                self._obey(said, theirs)
            elif said.is_an_approving_review:
                self._count_approval(said, theirs)

    def _may_count(self, said: Said) -> bool:
        """What was heard is from someone with write access, and tells what came before or after."""
        return self._dossier.ticket.has_heard([said.act]) or self._can_write(said.author)

    def _asks_for_changes(self, said: Said, theirs: Sequence[Said]) -> bool:
        ticket = self._dossier.ticket
        if ticket.flow != "change" or not said.objects or ticket.has_heard([said.act]):
            return False
        is_about_the_plan = ticket.gate is not None and ticket.gate.name == "planning"
        decides = said.command and ticket.gate and (is_about_the_plan or not said.text)
        withdrawn = any(
            later.is_an_approving_review
            or (later.command == "approve" and self._answers_the_wait(later))
            for later in _then(said, theirs)
        )
        return not (decides and self._answers_the_wait(said)) and not withdrawn

    def _request_changes(self, requests: Sequence[Said]) -> None:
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

    def _take_answer(self, replies: Sequence[Said]) -> None:
        ticket = self._dossier.ticket
        if ticket.state != BLOCKED or ticket.needs_a_decision or self._dossier.change.held:
            return
        answers = [
            s for s in replies if self._answers_the_wait(s) and not ticket.has_heard([s.act])
        ]
        if texts := [said.text for said in answers if said.text]:
            people = ", ".join(dict.fromkeys(said.author for said in answers))
            text = clip("\n\n".join(texts), MAX_NOTE_CHARACTERS)
            decision = Decision.answering(ticket.reason, people, text)
            self._apply(Decided(decision=decision), decision.actor, answers)

    def _obey(self, said: Said, theirs: Sequence[Said]) -> None:
        ticket, command = self._dossier.ticket, said.command
        why = f"it came when {ticket.id} was not waiting for that"
        if command not in ("approve", "reject", "retry"):
            why = "the commands are approve, reject and retry"
        elif said.review and said.review.commit != self._dossier.change.pushed:
            why = "it is about an earlier commit"
        elif self._is_taken_back(said, theirs):
            why = "they said otherwise afterwards"
        elif self._answers_the_wait(said):
            event = Retried() if command == "retry" else self._decision(said, command == "approve")
            # Their earlier objections end with it, or the merge step would come upon them.
            earlier = (s for s in theirs if s.objects and said in _then(s, theirs))
            settled = [s for s in earlier if command == "approve" and not ticket.has_heard([s.act])]
            if event and self._apply(event, said.author, [said, *settled]):
                return
        written = one_line(f"/openflows {command}", 40)
        declined = Declined(reason=f"`{written}` by {said.author} was not acted on: {why}.")
        self._apply(declined, said.author, [said])

    def _count_approval(self, said: Said, theirs: Sequence[Said]) -> None:
        """It names its commit, so it may come early, unless there is a finding to be seen first."""
        ticket = self._dossier.ticket
        assert said.review is not None
        gate = ticket.gate.name if ticket.gate else ""
        is_due = gate == "merge" or (gate == "review" and self._answers_the_wait(said))
        stands = said.review.commit == ticket.commits.head and not self._is_taken_back(said, theirs)
        if is_due and stands and (event := self._decision(said, approve=True)):
            self._apply(event, said.author, [said])

    @staticmethod
    def _is_taken_back(said: Said, theirs: Sequence[Said]) -> bool:
        if said.command == "reject":
            return any(
                s.is_an_approving_review or s.command == "approve" for s in _then(said, theirs)
            )
        return said.command != "retry" and any(later.objects for later in _then(said, theirs))

    def _answers_the_wait(self, said: Said) -> bool:
        """A comment names no commit. It counts only for a question that its writer could see."""
        talk, wait = self._talk, wait_of(self._dossier.ticket)
        return bool(wait) and talk.asked == wait and said.at >= talk.asked_at

    def _decision(self, said: Said, approve: bool) -> Decided | None:
        if (gate := self._dossier.ticket.gate) is None:
            return None
        decision = Decision.at(gate, said.author, "approve" if approve else "reject", said.text)
        return Decided(decision=decision)

    def _apply(self, event: Event, actor: str, causes: Sequence[Said] = ()) -> bool:
        dossier = self._dossier
        with suppress(Refusal):
            acts = [said.act for said in causes]
            dossier.ticket = dossier.platform.apply(dossier.ticket, event, actor, acts=acts)
            return True
        return False


def _then(said: Said, everything: Sequence[Said]) -> list[Said]:
    """What its author said afterwards."""
    return [s for s in everything[everything.index(said) + 1 :] if s.author == said.author]
