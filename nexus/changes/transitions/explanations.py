"""Findings that go to FORGE before a person is asked. It mends them, or explains."""

from harness.base.text import one_line
from harness.config.registry import Registry
from harness.tickets.change import ChangeState
from harness.tickets.change_events import EvidenceJudged
from harness.tickets.ticket import Ticket
from nexus.changes.transitions import common
from nexus.changes.transitions.common import update_change

MAX_EXPLANATION_CHARACTERS = 2000


def ask_forge(ticket: Ticket, event: EvidenceJudged, registry: Registry) -> Ticket | None:
    """Send FORGE the findings that it has not seen. None if the review is to go on instead.

    This is no rejection and uses none of `limits.review_rounds`. The same number bounds it, so
    that an agent whose every revision brings a new finding still reaches a person.
    """
    change = ChangeState.of(ticket)
    new = {key: text for key, text in event.judgement.queries.items() if key not in change.queried}
    is_spent = ticket.strikes.get("queries", 0) >= registry.limits.review_rounds
    if not new or is_spent or change.may_query != ticket.commits.head:
        return None
    findings = tuple(new.values())
    ticket = common.start_next_round(ticket, findings).increment("queries")
    ticket = update_change(
        ticket,
        queried=(*change.queried, *new),
        owes_explanation=True,
        standing=change.standing,
    )
    return common.schedule_revision(ticket.replace(feedback=(*findings, event.how_to_answer)))


def record_handoff(ticket: Ticket, head: str, notes: str, *, is_unchanged: bool) -> Ticket:
    """Keep FORGE's answer apart from its notes, which the next hand-over replaces."""
    change = ChangeState.of(ticket)
    if change.owes_explanation and notes:
        answers = (*change.explanations, one_line(notes, MAX_EXPLANATION_CHARACTERS))
        ticket = update_change(ticket, explanations=answers)
    # Unchanged work counts as answered, even if a second run words the finding differently.
    return update_change(ticket, owes_explanation=False, may_query="" if is_unchanged else head)


def describe_explanation(change: ChangeState) -> str:
    """Return what FORGE has to say to the person who is asked to judge its change."""
    return _describe_answers(change) or _describe_untested(change)


def _describe_untested(change: ChangeState) -> str:
    """With no test, FORGE's notes are all that says how the change was tried."""
    codes = change.evidence.codes.get("needs_human", {}) if change.evidence else {}
    if "untested-change" not in codes or not change.notes:
        return ""
    return f" FORGE's notes (its own claim): {one_line(change.notes, MAX_EXPLANATION_CHARACTERS)}"


def _describe_answers(change: ChangeState) -> str:
    """Return FORGE's answers, if a finding that it was asked about still stands."""
    standing = change.evidence.queries if change.evidence else {}
    came_back = bool(standing and change.queried) and not change.may_query
    if standing.keys().isdisjoint(change.queried) and not came_back:
        return ""
    if not change.explanations:
        return " FORGE was asked about this, and gave no explanation."
    return f" FORGE explains (its own claim): {' Later: '.join(change.explanations)}"
