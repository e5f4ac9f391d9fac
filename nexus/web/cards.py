"""One ticket as the board shows it to one person, with what that person may do to it."""

from typing import NamedTuple

from harness.runner.engine import Engine
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.story import SignOff
from harness.tickets.ticket import QUESTION_FLOW, Ticket
from nexus.operations.actions import may_take
from nexus.operations.conversation import can_be_asked_about
from nexus.operations.requests import Actor
from nexus.protocol.requests import TicketAction
from nexus.protocol.responses import TicketSummary
from nexus.ui import TicketPresenter
from nexus.views import summaries
from nexus.views.diffs import StoredDiff


class BoardCard(NamedTuple):
    ticket: Ticket
    summary: TicketSummary
    view: TicketPresenter
    engine: Engine
    actor: Actor

    @property
    def change(self) -> ChangeState:
        return summaries.change_of(self.ticket)

    @property
    def sign_offs_due(self) -> list[SignOff]:
        story = self.change.story
        return story.pending_sign_offs(review_subject(self.ticket)) if story else []

    @property
    def actions(self) -> list[TicketAction]:
        """Those that would move it on, whoever takes them."""
        return summaries.list_available_actions(self.ticket)

    @property
    def is_to_decide(self) -> bool:
        return bool(self.actions) and not self.ticket.paused_by and self.actor.has("decide")

    def may(self, action: TicketAction) -> bool:
        ticket = self.ticket
        applies = can_be_asked_about(ticket) if action == "ask" else not ticket.finished
        if action == "say":
            applies &= self.view.takes_guidance and ticket.flow != QUESTION_FLOW
            applies &= not self.change.is_paperwork
        return applies and may_take(self.engine, self.actor, ticket, action)

    @property
    def takes_line_notes(self) -> bool:
        return self.ticket.flow == "change" and self.may("say")

    @property
    def gaps(self) -> str:
        """What an approval would cover that the board cannot show."""
        ticket = self.ticket
        is_of_commits = ticket.flow == "change" and ticket.gate and ticket.gate.name != "planning"
        if not (is_of_commits and ticket.commits.head and "approve" in self.actions):
            return ""
        return StoredDiff.of_commits(self.engine.store, ticket, ticket.commits).describe_gaps()
