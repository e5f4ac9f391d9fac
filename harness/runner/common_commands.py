"""The `openflows-harness` commands that every step offers."""

import json
from typing import Annotated

import typer

from harness.base.errors import InputError, NotAllowedError
from harness.base.text import one_line
from harness.config.parsing import decode_text, parse_json, validate_model
from harness.runner.command import HarnessCall, HarnessCommand
from harness.tickets.change_events import MergedElsewhere

MAX_RESULT_BYTES = 1024 * 1024
MAX_RESUBMISSIONS = 5  # in one attempt
_MAX_PROBLEMS = 30
_THREAD_FIELDS = {"id", "path", "line", "text"}


def read_dispatch(context: typer.Context) -> str:
    """Print this step's ticket and its open feedback, as JSON."""
    attempt = HarnessCall.of(context).session.attempt
    ticket = attempt.ticket
    is_forges = ticket.flow == "change" and attempt.work.role == "forge"
    threads = attempt.change.open_threads if is_forges else []
    dispatch = {
        "ticket_id": ticket.id,
        "title": ticket.title,
        "body": ticket.body,
        "branch": ticket.branch,
        "contract_path": attempt.contract_path,
        "role": attempt.work.role,
        "step": attempt.work.step,
        "base": ticket.base,
        "round": ticket.round,
        "feedback": ticket.feedback,
        "guidance": attempt.store.tickets.get_in_tenant(ticket.tenant, ticket.id).guidance,
        "threads": [thread.model_dump(include=_THREAD_FIELDS) for thread in threads],
    }
    return json.dumps(dispatch, indent=2, ensure_ascii=False)


def get_status(context: typer.Context) -> str:
    """Print the ticket's phase, as JSON."""
    session = HarnessCall.of(context).session
    return json.dumps({"ticket_id": session.attempt.ticket.id, "phase": session.phase})


def start_heartbeat(context: typer.Context) -> str:
    """Show that the workspace lives, until it ends. It is started for you."""
    call = HarnessCall.of(context)
    call.session.heartbeat.listen(call.client)
    return ""


def stop_heartbeat(context: typer.Context) -> str:
    """Stop the heartbeat. Unless you exit or start it again, the attempt is soon ended."""
    HarnessCall.of(context).session.heartbeat.stop()
    return "The heartbeat has stopped."


def get_gate(context: typer.Context, phase: str = "planning") -> str:
    """Print where a gate stands, as JSON."""
    attempt = HarnessCall.of(context).session.attempt
    decisions = attempt.store.tickets.decisions(attempt.ticket)
    return json.dumps(attempt.ticket.gate_status(phase, decisions))


def submit_result(context: typer.Context, file: Annotated[str, typer.Argument()]) -> str:
    """Submit this step's result, a JSON file (- for standard input)."""
    call = HarnessCall.of(context)
    session, output = call.session, call.session.step.output
    if output is None:
        raise NotAllowedError(f"This step takes no result. {session.step.finish}")
    if len(session.rejections) > MAX_RESUBMISSIONS:
        raise NotAllowedError("No more results are taken in this attempt. Exit now.")
    place, attempt = one_line(file), session.attempt
    text = decode_text(call.client.read_file(file, MAX_RESULT_BYTES), place, MAX_RESULT_BYTES)
    try:
        result = validate_model(output.schema, parse_json(text, place), place)
    except InputError as error:
        session.rejections.append(str(error))
        raise
    session.save_commits()
    with session.pause_clock():  # a validator may run checks
        problems = output.validator(attempt, result)[:_MAX_PROBLEMS]
    if problems:
        session.rejections.append(" ".join(problems))
        numbered = (f"{number}. {text}" for number, text in enumerate(problems, start=1))
        raise NotAllowedError("\n".join(["Mend these, then submit again:", *numbered]))
    session.set_outcome(output.event(attempt, result))
    return "The result is accepted. Exit now."


def report_merge(
    context: typer.Context, pr: Annotated[int, typer.Option()], sha: Annotated[str, typer.Option()]
) -> str:
    """Report that someone has merged the PR. It counts only if the code host confirms it."""
    session = HarnessCall.of(context).session
    attempt = session.attempt
    ours = attempt.change.pr if attempt.ticket.flow == "change" else None
    if ours is None or ours.number != pr:
        raise NotAllowedError(f"PR {pr} is not this ticket's. See `openflows-harness pr get`.")
    merge = attempt.host.find_merge(ours, attempt.ticket.base)
    if not merge or len(sha) < 7 or not merge.commit.startswith(sha.lower()):
        message = f"The code host does not confirm that PR {pr} was merged as that commit."
        raise NotAllowedError(message)
    merged = MergedElsewhere(commit=merge.commit, actor=merge.by or "a person")
    session.set_outcome(merged, "merging")
    return "The merge is recorded once you exit. Exit now."


COMMON_COMMANDS = (
    HarnessCommand("dispatch read", read_dispatch, exclusive=False),
    HarnessCommand("status get", get_status, exclusive=False),
    HarnessCommand("heartbeat start", start_heartbeat, exclusive=False),
    HarnessCommand("heartbeat stop", stop_heartbeat, exclusive=False),
    HarnessCommand("gate status", get_gate, exclusive=False),
    HarnessCommand("result submit", submit_result),
    HarnessCommand("merge done", report_merge),
)
