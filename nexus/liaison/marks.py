"""How the platform knows its own words on a code host. It may share its account with a person."""

from harness.records.base import digest
from harness.records.ticket import Ticket

_MARKER_PREFIX = "<!-- openflows:"


def make_marker(*about: object) -> str:
    """An invisible first line. After a lost reply, it finds the comment whose id never came."""
    return f"{_MARKER_PREFIX}{digest(repr(about))[:24]} -->"


def has_marker(body: str) -> bool:
    """By any installation. Whoever forges a mark only gets their own words ignored."""
    return body.startswith(_MARKER_PREFIX)


def question_id(ticket: Ticket) -> str:
    """Names the question that a ticket is asking now. Empty if it asks none."""
    about = (ticket.fence, ticket.gate, ticket.reason)
    return digest(repr(about))[:24] if ticket.waits_for_a_person else ""
