"""Turn a person's decision or answer into an event, for the terminal and the board alike."""

from typing import Literal

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import one_line
from harness.runner.command import clean_note
from harness.tickets.events import Decided
from harness.tickets.ticket import Decision, Ticket
from nexus.views.summaries import next_commands


def gate_event(
    ticket: Ticket, person: str, outcome: Literal["approve", "reject"], notes: str, gate: str = ""
) -> Decided:
    """Build a decision for `gate`, or by default for the gate that the ticket waits at."""
    # Someone who approves a ticket that is still being planned has not seen a plan.
    if ticket.gate is None or ticket.asks_a_question or not (gate or ticket.waits_for_a_person):
        ways = " or ".join(f"`{command}`" for command in next_commands(ticket))
        hint = f" Try {ways}." if ways else ""
        raise NotAllowedError(f"{ticket.id} is {ticket.state}, with nothing to {outcome}.{hint}")
    named = ticket.gate.replace(name=one_line(gate, 40) or ticket.gate.name)
    return Decided(decision=Decision.at_gate(named, person, outcome, notes))


def answer_event(ticket: Ticket, person: str, text: str) -> Decided:
    if not (text := clean_note(text, "The answer")):
        retry = f"`openflows retry {ticket.id}`"
        raise InputError(f"The answer is empty. To go on without one: {retry}.")
    return Decided(decision=Decision.for_question(ticket.reason, person, text))
