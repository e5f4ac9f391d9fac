"""Turns what people did on a ticket's issue and pull request into events.

Everything is read afresh each time, and the ticket records what it has processed. So any process
may poll at any time, and a missed or repeated webhook changes nothing.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import clip, format_list, one_line
from harness.changes.external_pushes import detect_external_push
from harness.hosts import api as host
from harness.hosts.api import (
    HostApi,
    NotFoundOnHostError,
)
from harness.runner.command import MAX_NOTE_CHARACTERS
from harness.runner.ticket_context import TicketContext
from harness.tickets.change import ReviewThread
from harness.tickets.change_events import ChangesRequested, MergedElsewhere
from harness.tickets.events import Cancelled, Event, HostCommandIgnored
from harness.tickets.ticket import BLOCKED, NEXUS_ROLE
from nexus.host_sync.comments import HumanComment, fetch_comments
from nexus.host_sync.posts import list_items, question_id
from nexus.host_sync.questions import start_question
from nexus.operations import decisions
from nexus.operations.actions import TICKET_OPERATIONS, TicketOperation
from nexus.operations.requests import Actor
from nexus.protocol.requests import DECISIONS, TicketAction, TicketRequest

_COMMANDS: dict[str, TicketAction] = {
    # A plain reply answers, and a comment approves only what its writer could see.
    **{name: name for name in TICKET_OPERATIONS if name not in ("answer", "merge")},
    "fix": "reject",
}
_MAX_REQUESTS = 100  # change requests in one round; the rest make the next


class HostEventReader:
    def __init__(self, context: TicketContext, api: HostApi) -> None:
        self._context, self._api = context, api
        self._state = context.store.host_sync(context.ticket.tenant).get(context.ticket.id)
        self._can_write = cache(api.can_write)

    def apply_new_events(self) -> None:
        context = self._context
        # The issue first: if a merge has closed it, the pull request is then seen to be merged.
        reason = self._explain_issue_cancel()
        pr = context.change.pr
        pull = self._api.get_pull(pr.number) if pr else None
        if pull and pull.merged_as and context.ticket.flow == "change":
            if not (context.change.landing and context.ticket.work):  # or its own step will see
                actor = pull.merged_by or "a person"
                self._apply(MergedElsewhere(commit=pull.merged_as, actor=actor), actor)
        elif reason := reason or self._explain_pull_cancel(pull):
            self._apply(Cancelled(actor=reason), NEXUS_ROLE)
        else:
            has_moved = pull and pull.head != context.change.pushed
            if has_moved and (pushed := detect_external_push(context)):
                self._apply(pushed, NEXUS_ROLE)
            self._apply_comments(fetch_comments(self._api, self._state, list_items(context.ticket)))

    def _explain_issue_cancel(self) -> str:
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

    def _explain_pull_cancel(self, pull: host.PullRequestInfo | None) -> str:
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
            if self._context.ticket.finished:
                break
            if comment in requests or self._context.ticket.has_processed([comment.act]):
                continue
            if comment.command is not None:
                self._apply_command(comment, trusted)
            elif comment.is_approval:
                self._apply_approval(comment, trusted)
            elif comment.is_praise and comment.review:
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
            for later in _list_follow_ups(comment, trusted)
        )
        return not (decides and self._is_after_question(comment)) and not withdrawn

    def _request_changes(self, requests: Sequence[HumanComment]) -> None:
        """Send the change back. While FORGE works the flow refuses, and they are applied later."""
        if not requests:
            return
        actor = requests[0].author
        feedback = [comment.note for comment in requests if comment.text]
        wordless = [f"{actor} asked for changes without saying which. Ask them."]
        event = ChangesRequested(
            actor=actor, feedback=tuple(feedback or wordless), threads=_list_threads(requests)
        )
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
            with suppress(NotAllowedError):
                self._operate(decisions.answer, people, answers, text)

    def _apply_command(self, comment: HumanComment, trusted: Sequence[HumanComment]) -> None:
        action = _COMMANDS.get(comment.command or "")
        if comment.command == "fix" and self._context.ticket.flow != "change":
            return  # it starts a ticket of its own
        try:
            if action is None:
                raise InputError(f"the commands are {format_list(sorted(_COMMANDS), 20)}")
            if action == "ask":
                start_question(self._context, comment)
            elif action in DECISIONS:
                self._apply_decision(action, comment, trusted)
            else:
                operation = TICKET_OPERATIONS[action]
                self._operate(operation, comment.author, [comment], comment.placed_text)
        except (InputError, NotAllowedError) as error:
            written, why = one_line(f"/openflows {comment.command}", 40), str(error).rstrip(".")
            reason = f"`{written}` by {comment.author} was not acted on: {why}."
            self._apply(HostCommandIgnored(reason=reason), comment.author, [comment])

    def _apply_decision(
        self, action: TicketAction, comment: HumanComment, trusted: Sequence[HumanComment]
    ) -> None:
        ticket = self._context.ticket
        if comment.review and comment.review.commit != self._context.change.pushed:
            raise NotAllowedError("it is about an earlier commit")
        if self._is_retracted(comment, trusted):
            raise NotAllowedError("they said otherwise afterwards")
        # Their earlier objections end with an approval, or the merge step would come upon them.
        earlier = (c for c in trusted if c.is_objection and comment in _list_follow_ups(c, trusted))
        settled = [c for c in earlier if action == "approve" and not ticket.has_processed([c.act])]
        if self._is_after_question(comment):
            with suppress(NotAllowedError):
                operation = TICKET_OPERATIONS[action]
                return self._operate(operation, comment.author, [comment, *settled], comment.text)
        raise NotAllowedError(f"it came when {ticket.id} was not waiting for that")

    def _apply_approval(self, comment: HumanComment, trusted: Sequence[HumanComment]) -> None:
        """Apply an approving review. It may come early, unless a finding must be seen first."""
        ticket = self._context.ticket
        assert comment.review is not None
        gate = ticket.gate.name if ticket.gate else ""
        is_due = gate == "merge" or (gate == "review" and self._is_after_question(comment))
        is_current = comment.review.commit == ticket.commits.head
        if not is_due or not is_current or self._is_retracted(comment, trusted):
            return
        with suppress(NotAllowedError):
            self._operate(decisions.approve, comment.author, [comment], comment.text)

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
        later = _list_follow_ups(comment, trusted)
        if comment.command in ("reject", "fix"):
            return any(c.is_approval or c.command == "approve" for c in later)
        return comment.command != "retry" and any(c.is_objection for c in later)

    def _is_after_question(self, comment: HumanComment) -> bool:
        """Could its author see the current question? A comment counts for no other."""
        state, question = self._state, question_id(self._context.ticket)
        return bool(question) and state.asked == question and comment.at >= state.asked_at

    def _operate(
        self, operation: TicketOperation, person: str, causes: Sequence[HumanComment], text: str
    ) -> None:
        """A decision is for the gate as it was when these comments were matched to it."""
        context, ticket = self._context, self._context.ticket
        request = TicketRequest(id=ticket.id, notes=text)
        if gate := ticket.gate:
            request = request.replace(gate=gate.name, subject=gate.subject)
        actor = Actor(person, [comment.act for comment in causes])
        context.ticket = operation(context.engine, actor, request)

    def _apply(self, event: Event, actor: str, causes: Sequence[HumanComment] = ()) -> None:
        context, acts = self._context, [comment.act for comment in causes]
        with suppress(NotAllowedError):
            context.ticket = context.engine.apply(context.ticket, event, actor, acts=acts)


def _list_threads(requests: Sequence[HumanComment]) -> tuple[ReviewThread, ...]:
    """Each has the latest of its comments. FORGE's feedback has them all."""
    inline = ((comment.inline, comment.text) for comment in requests if comment.inline)
    threads = {
        each.thread: ReviewThread(
            id=each.thread, path=one_line(each.note.path, 400), line=each.note.line, text=text
        )
        for each, text in inline
    }
    return tuple(threads.values())


def _list_follow_ups(
    comment: HumanComment, everything: Sequence[HumanComment]
) -> list[HumanComment]:
    """List what the same author wrote afterwards."""
    return [c for c in everything[everything.index(comment) + 1 :] if c.author == comment.author]
