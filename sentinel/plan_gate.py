"""The plan gate: first code's objections, then an agent's decision."""

from itertools import chain

import typer

from harness.channel.call import HarnessCall, HarnessCommand, clean_note
from harness.errors import InputError, NotAllowedError
from harness.records.events import Decided
from harness.records.ticket import Decision
from harness.steps.attempt import Attempt
from harness.text import one_line
from sentinel.plan_objections import find_objections, find_story_objections

GATE = "planning"


def decide_without_model(attempt: Attempt) -> Decided | None:
    ticket, paths = attempt.ticket, attempt.mirror.list_files(attempt.tip)
    found = find_objections(
        attempt.contract, f"{ticket.title}\n{ticket.body}", attempt.config, paths
    )
    if story := attempt.change.story:
        found = chain(found, find_story_objections(attempt.contract, story))
    if notes := "\n".join(found):
        return _build_decision(attempt, approve=False, notes=notes)
    if attempt.registry.agents["sentinel"].runtime == "none":
        return _build_decision(
            attempt, approve=True, notes="Mechanical checks only; no model read it."
        )
    return None


def approve(context: typer.Context, phase: str = GATE, notes: str = "") -> str:
    """Approve the contract, so that FORGE may build it."""
    return _decide(context, phase, notes, approve=True)


def reject(context: typer.Context, phase: str = GATE, notes: str = "") -> str:
    """Send the contract back to FORGE, with --notes that say what to change."""
    if not notes.strip():
        raise InputError("Say what FORGE must change: add --notes TEXT.")
    return _decide(context, phase, notes, approve=False)


def _decide(context: typer.Context, phase: str, notes: str, *, approve: bool) -> str:
    session = HarnessCall.of(context).session
    if phase != GATE:
        raise NotAllowedError(
            f"An agent decides only `--phase {GATE}`, not `{one_line(phase, 40)}`."
        )
    session.set_outcome(
        _build_decision(session.attempt, approve=approve, notes=clean_note(notes, "--notes"))
    )
    return (
        f"The contract {session.attempt.change.contract[:12]} is decided once you exit. Exit now."
    )


def _build_decision(attempt: Attempt, *, approve: bool, notes: str) -> Decided:
    decision = Decision(
        gate=GATE,
        subject=attempt.change.contract,
        actor="sentinel",
        outcome="approve" if approve else "reject",
        notes=notes,
    )
    return Decided(decision=decision)


COMMANDS = (HarnessCommand("gate approve", approve), HarnessCommand("gate reject", reject))
