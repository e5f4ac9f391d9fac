"""FORGE's harness commands. Each is only a request, which the platform verifies itself."""

import json
from typing import Annotated, cast

import typer

from forge_agent.contract_submission import submit_contract
from forge_agent.formatting import apply_formatters
from forge_agent.red_proof import prove_red
from forge_agent.threads import describe_unanswered
from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError, PlatformError
from harness.base.record import digest
from harness.base.text import format_list, one_line
from harness.changes import frozen_tests
from harness.changes.external_pushes import list_exempt_paths
from harness.changes.leaks import find_unapproved_leaks
from harness.changes.messages import format_title
from harness.changes.publishing import publish, record_push_started
from harness.changes.scope import check_confinement, check_scope
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import check_frozen_tests
from harness.contracts.contract import MAX_CONTRACT_BYTES, parse_contract
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.runner.session import AgentSession
from harness.tickets.change import SETTABLE_STATES, Phase
from harness.tickets.change_events import HandedOff, PhaseSet
from harness.tickets.events import Blocked
from harness.tickets.ticket import BLOCKED

_HOW_TO_AMEND = "edit the contract and run `openflows-harness handoff write --notes REASON`"


def set_status(
    context: typer.Context, phase: Annotated[str, typer.Argument()], reason: str = ""
) -> str:
    """Say what you are doing, or `blocked --reason TEXT` to stop and ask a person."""
    session = HarnessCall.of(context).session
    state = session.attempt.ticket.state
    if phase not in SETTABLE_STATES:
        known = ", ".join(SETTABLE_STATES)
        raise InputError(f"There is no phase `{one_line(phase, 40)}`. Use {known}.")
    if phase == BLOCKED:
        if not (reason := clean_note(reason, "--reason")):
            raise InputError("Say what you need from a person: add --reason TEXT.")
        session.set_outcome(Blocked(reason=reason, asked=True), BLOCKED, is_a_question=True)
        return "A person will be asked once you exit, and your work is kept. Exit now."
    if phase == session.phase:
        return f"The phase is already {phase}."
    if state == "planning" and phase != state:
        raise NotAllowedError(f"No {phase} before the plan gate approves. {session.step.finish}")
    if phase == "planning" and phase != state:
        raise NotAllowedError(f"To change the plan, {_HOW_TO_AMEND}.")
    if phase == "review_ready":
        return write_handoff(context)
    session.outcome = None  # it has gone back to work
    if phase != state:
        session.attempt.record(PhaseSet(phase=cast(Phase, phase)))
    return f"The phase is {phase}."


def write_handoff(
    context: typer.Context, contract: str = "", notes: str = "", title: str = ""
) -> str:
    """Submit a new or changed contract; otherwise publish your commits, and hand them over."""
    call = HarnessCall.of(context)
    session, attempt = call.session, call.session.attempt
    notes = clean_note(notes, "--notes")
    path = contract or attempt.contract_path
    written = parse_contract(call.client.read_file(path, MAX_CONTRACT_BYTES), one_line(path))
    if attempt.ticket.state == "planning" or digest(written.text) != attempt.change.contract:
        return submit_contract(session, written, notes)

    formatted = apply_formatters(session)
    if attempt.change.red is None and written.starts_red and attempt.config.checks:
        record_red_proof(session, attempt.compare(session.save_commits()))
    change = attempt.change
    if (story := change.story) and (left := [c for c in story.criteria if c not in story.begun]):
        raise NotAllowedError(
            f"The platform has not seen the acceptance test of {format_list(left)} fail. Take the "
            "criteria one at a time, with `openflows-harness tests red` for each."
        )
    head = _publish(session, one_line(title) or change.title or attempt.ticket.title)
    handed = HandedOff(
        head=head,
        tree=attempt.mirror.get_tree(head),
        notes=notes,
        guidance_read=session.inbox.count_read(),
    )
    leaks, uncommitted = _describe_leaks(session), _describe_uncommitted(session)
    todo = leaks + describe_unanswered(attempt)
    session.set_outcome(handed, "review_ready", may_go_on=bool(todo or uncommitted))
    reply = f"SENTINEL reviews {head[:10]} once you exit.{todo or ' Exit now.'}"
    return f"{formatted}{reply}{uncommitted}"


def run_red_tests(context: typer.Context) -> str:
    """Have the platform run your committed tests on the base's code, and freeze those that fail."""
    session = HarnessCall.of(context).session
    attempt = session.attempt
    if not attempt.config.checks:
        return "This repository declares no checks, so there is nothing to run. Go on."
    formatted = apply_formatters(session)
    return formatted + record_red_proof(session, attempt.compare(session.save_commits()))


def record_red_proof(session: AgentSession, comparison: ChangeTrees) -> str:
    attempt = session.attempt
    contract, earlier = attempt.contract, frozen_tests.load_current_proof(attempt)
    with session.pause_clock():
        proof, summary = prove_red(comparison, attempt.checks, contract, earlier)
    if proof is None and contract.starts_red:
        raise NotAllowedError(summary + _describe_uncommitted(session))
    proof = proof and frozen_tests.attach_sources(attempt, comparison, proof)
    if proof and proof != earlier:
        attempt.record(frozen_tests.store_proof(attempt, proof))
    return summary + _describe_uncommitted(session)


def open_pull_request(
    context: typer.Context, title: str = "", pr: int | None = None, branch: str = ""
) -> str:
    """Publish your commits, and open or update the PR. With --pr, it must exist already."""
    session = HarnessCall.of(context).session
    attempt, ticket = session.attempt, session.attempt.ticket
    if branch and branch != ticket.branch:
        raise NotAllowedError(
            f"This ticket's branch is {ticket.branch}, and no other can be recorded."
        )
    if pr is not None and not ((found := attempt.host.find_pr(ticket)) and found.number == pr):
        raise NotAllowedError(
            f"The code host has no PR {pr} from {ticket.branch} into {ticket.base}. Leave out "
            "--pr, and one is opened for you."
        )
    _publish(session, one_line(title) or attempt.change.title or ticket.title)
    return get_pull_request(context) + _describe_leaks(session)


def get_pull_request(context: typer.Context) -> str:
    """Print the PR, as JSON. Its number is null until the platform has opened it."""
    attempt = HarnessCall.of(context).session.attempt
    ticket, change = attempt.ticket, attempt.change
    if not change.title:
        raise NotAllowedError("There is no PR yet. Commit, and run `openflows-harness pr opened`.")
    head = change.offered[-1] if change.offered else change.pushed
    about = {"number": change.pr and change.pr.number, "title": change.title, "head": head}
    return json.dumps(about | {"branch": ticket.branch, "base": ticket.base})


def _publish(session: AgentSession, title: str) -> str:
    """Push the commits and update the PR, if they pass the checks of scope. Return the head."""
    attempt = session.attempt
    head = session.save_commits()
    for kept in attempt.change.fixed_commits:
        if not attempt.mirror.contains(head, kept):
            raise NotAllowedError(
                f"A person pushed {kept[:10]}, and your history no longer has it. Merge it back in."
            )
    comparison = attempt.compare(head)
    red = frozen_tests.get_binding_proof(attempt, comparison)
    edits, exempt = comparison.edits, list_exempt_paths(attempt, comparison)
    findings = check_scope(edits, attempt.contract, exempt)
    if findings := findings or check_frozen_tests(comparison, red.frozen if red else {}):
        advice = f"Undo that, or {_HOW_TO_AMEND}." if edits else "Commit your work first."
        lines = [finding.message for finding in findings[:20]]
        raise NotAllowedError("\n".join([*lines, advice]) + _describe_uncommitted(session))
    if findings := check_confinement(attempt, comparison):
        lines = [finding.message for finding in findings[:20]]
        raise NotAllowedError("\n".join(["Mend these, and commit:", *lines]))
    if (style := attempt.commit_style).lacks_scope(format_title(attempt, title)):
        scopes = f" Use one of {format_list(style.scopes, 40)}." if style.scopes else ""
        raise InputError(f'This repository needs a scope: --title "TYPE(SCOPE): ...".{scopes}')
    record_push_started(attempt, title)
    try:
        publish(attempt)
    except (PlatformError, NeedsOperatorError) as error:
        # The code host's failure is not the agent's. A later step publishes the stored work.
        attempt.log.write(f"Not published yet: {error}")
    return head


def _describe_leaks(session: AgentSession) -> str:
    """Warn of possible secrets. They may be dummies, so this does not refuse: a person decides."""
    attempt = session.attempt
    pushed = attempt.change.pushed if attempt.tenant.is_hosted else ""
    if not (leaks := find_unapproved_leaks(attempt, pushed)):
        return ""
    start = attempt.merge_base(attempt.head)
    for kept in attempt.change.fixed_commits:
        start = start if attempt.mirror.contains(start, kept) else kept
    advice = (
        "A later commit that deletes a secret leaves it in the history. Run "
        f"`git reset --soft {start[:10]}`, take it out of the files, messages, title and "
        "contract, commit, and run this command again. A test can generate its key when it runs. "
        "If this has to stay, go on: a person will be asked."
    )
    listed = "".join(f"- {leak}\n" for leak in leaks[:20])
    return f"\nThe secret scan objects:\n{listed}{advice}"


def _describe_uncommitted(session: AgentSession) -> str:
    paths = session.clone.list_uncommitted()
    return f"\nNot committed, and so not included: {format_list(paths)}." if paths else ""


STATUS_SET = HarnessCommand("status set", set_status)
HANDOFF_WRITE = HarnessCommand("handoff write", write_handoff)
PR_GET = HarnessCommand("pr get", get_pull_request, exclusive=False)
PR_OPENED = HarnessCommand("pr opened", open_pull_request)
TESTS_RED = HarnessCommand("tests red", run_red_tests)
