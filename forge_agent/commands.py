"""FORGE's harness commands. Each is a request: the platform looks for itself before it agrees."""

import json
from typing import Annotated, cast, get_args

import typer

from forge_agent.red import prove_red
from harness.channel.call import Call, HarnessCommand, note
from harness.checks.red import thawed
from harness.checks.scope import scope_findings
from harness.errors import BadInput, Refusal
from harness.records.base import digest
from harness.records.change import (
    ContractProposed,
    HandedOff,
    Phase,
    PhaseSet,
    PullRequestOpened,
    RedProved,
)
from harness.records.contract import MAX_CONTRACT_BYTES, Contract, parse_contract
from harness.records.events import Blocked
from harness.records.ticket import BLOCKED
from harness.steps.session import Session
from harness.text import listing, one_line

_PHASES = ("planning", *get_args(Phase), "review_ready", BLOCKED)
_AMEND = (
    "edit the contract and run `openflows-harness handoff write`; it goes back to the plan gate"
)


def set_status(
    context: typer.Context, phase: Annotated[str, typer.Argument()], reason: str = ""
) -> str:
    """Say what you are doing, or `blocked --reason TEXT` to stop and ask a person."""
    session = Call.of(context).session
    state = session.attempt.ticket.state
    if phase not in _PHASES:
        raise BadInput(f"There is no phase `{one_line(phase, 40)}`. Use {', '.join(_PHASES)}.")
    if phase == BLOCKED:
        if not (reason := note(reason, "--reason")):
            raise BadInput("Say what you need from a person: add --reason TEXT.")
        session.conclude(Blocked(reason=reason), BLOCKED)
        return "A person will be asked once you exit. Commit what is worth keeping, then exit."
    if phase == session.phase:
        return f"The phase is already {phase}."
    if state == "planning" and phase != state:
        raise Refusal(f"No {phase} before the plan gate approves. {session.step.finish}")
    if phase == "planning" and phase != state:
        raise Refusal(f"To change the plan, {_AMEND}.")
    if phase == "review_ready":
        return write_handoff(context)
    session.outcome = None  # it has gone back to work
    if phase != state:
        session.attempt.record(PhaseSet(phase=cast(Phase, phase)))
    return f"The phase is {phase}."


def write_handoff(context: typer.Context, contract: str = "", notes: str = "") -> str:
    """Submit a new or changed contract to the plan gate; otherwise hand the PR to SENTINEL."""
    call = Call.of(context)
    session, attempt = call.session, call.session.attempt
    notes = note(notes, "--notes")
    path = contract or attempt.contract_path
    written = parse_contract(call.wire.file(path, MAX_CONTRACT_BYTES), one_line(path))
    if attempt.ticket.state == "planning" or digest(written.text) != attempt.change.contract:
        session.save_commits()
        session.conclude(ContractProposed(contract=attempt.keep(written.text)), "planning")
        return "The contract goes to the plan gate once you exit. Exit now."

    change = attempt.change
    if change.red is None and _must_be_red(session, written):
        raise Refusal(
            f"A {written.kind} needs a test that fails without it. Commit the tests, and run "
            "`openflows-harness tests red`."
        )
    if change.pr is None:
        raise Refusal("There is no PR to hand over. Run `openflows-harness pr opened` first.")
    head = _publish(session, change.pr.title)
    handed = HandedOff(head=head, tree=attempt.mirror.tree_of(head), notes=notes)
    session.conclude(handed, "review_ready")
    return f"SENTINEL reviews {head[:10]} once you exit. Exit now.{_left_out(session)}"


def run_red_tests(context: typer.Context) -> str:
    """Have the platform run your committed tests on the base's code, and freeze those that fail."""
    session = Call.of(context).session
    attempt = session.attempt
    if not attempt.config.checks:
        return "This repository declares no checks, so there is nothing to run. Go on."
    comparison = attempt.compare(session.save_commits())
    with session.clock_stopped():
        proof, account = prove_red(comparison, attempt.checks, attempt.contract, attempt.change.red)
    if proof is None and attempt.contract.needs_red_proof:
        raise Refusal(account + _left_out(session))
    if proof and proof != attempt.change.red:
        attempt.record(RedProved(proof=proof))
    return account + _left_out(session)


def open_pull_request(context: typer.Context, title: str = "") -> str:
    """Publish your commits, and open or update the PR."""
    session = Call.of(context).session
    attempt = session.attempt
    earlier = attempt.change.pr
    _publish(session, one_line(title) or (earlier.title if earlier else attempt.ticket.title))
    return get_pull_request(context)


def get_pull_request(context: typer.Context) -> str:
    """Print the PR, as JSON."""
    attempt = Call.of(context).session.attempt
    if (pr := attempt.change.pr) is None:
        raise Refusal("There is no PR yet. Commit, and run `openflows-harness pr opened`.")
    return json.dumps(
        pr.model_dump() | {"branch": attempt.ticket.branch, "base": attempt.ticket.base}
    )


def _must_be_red(session: Session, contract: Contract) -> bool:
    return contract.needs_red_proof and bool(session.attempt.config.checks)


def _publish(session: Session, title: str) -> str:
    """Only work that passes L0 reaches the code host."""
    attempt = session.attempt
    head = session.save_commits()
    comparison, red = attempt.compare(head), attempt.change.red
    edits = comparison.edits
    findings = scope_findings(edits, attempt.contract) or thawed(
        comparison, red.frozen if red else {}
    )
    if findings:
        advice = f"Undo that, or {_AMEND}." if edits else "Commit your work first."
        lines = [finding.message for finding in findings[:20]]
        raise Refusal("\n".join([*lines, advice]) + _left_out(session))
    attempt.require_lease()
    pr = attempt.host.publish(attempt.ticket, head, title)
    if pr != attempt.change.pr:
        attempt.record(PullRequestOpened(pr=pr))
    return head


def _left_out(session: Session) -> str:
    paths = session.clone.uncommitted()
    return f"\nNot committed, and so not included: {listing(paths)}." if paths else ""


STATUS_SET = HarnessCommand("status set", set_status)
HANDOFF_WRITE = HarnessCommand("handoff write", write_handoff)
PR_GET = HarnessCommand("pr get", get_pull_request, exclusive=False)
PR_OPENED = HarnessCommand("pr opened", open_pull_request)
TESTS_RED = HarnessCommand("tests red", run_red_tests)
