"""The plan gate: mechanical checks of a contract first, and then an agent's decision."""

from typing import Literal

import typer

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import one_line
from harness.changes.plan_rules import list_objections
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.tickets.events import Decided
from harness.tickets.ticket import Decision

GATE = "planning"

_Outcome = Literal["approve", "reject"]


def decide_without_model(attempt: Attempt) -> Decided | None:
    if notes := "\n".join(list_objections(attempt, attempt.contract)):
        return _build_decision(attempt, "reject", notes)
    if attempt.registry.agents["sentinel"].runtime == "none":
        return _build_decision(attempt, "approve", "Mechanical checks only; no model read it.")
    return None


def approve(context: typer.Context, phase: str = GATE, notes: str = "") -> str:
    """Approve the contract, so that FORGE may build it."""
    return _decide(context, phase, "approve", notes)


def reject(context: typer.Context, phase: str = GATE, notes: str = "") -> str:
    """Send the contract back to FORGE, with --notes that say what to change."""
    if not notes.strip():
        raise InputError("Say what FORGE must change: add --notes TEXT.")
    return _decide(context, phase, "reject", notes)


def _decide(context: typer.Context, phase: str, outcome: _Outcome, notes: str) -> str:
    session = HarnessCall.of(context).session
    if phase != GATE:
        given = one_line(phase, 40)
        raise NotAllowedError(f"An agent decides only `--phase {GATE}`, not `{given}`.")
    attempt = session.attempt
    session.set_outcome(_build_decision(attempt, outcome, clean_note(notes, "--notes")))
    return f"The contract {attempt.change.contract[:12]} is decided once you exit. Exit now."


def _build_decision(attempt: Attempt, outcome: _Outcome, notes: str) -> Decided:
    subject = attempt.change.contract
    decision = Decision(gate=GATE, subject=subject, actor="sentinel", outcome=outcome, notes=notes)
    return Decided(decision=decision)


COMMANDS = (HarnessCommand("gate approve", approve), HarnessCommand("gate reject", reject))
