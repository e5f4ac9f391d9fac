"""The critic, SENTINEL's own agent. It can veto a change; it cannot overrule the evidence."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import typer

from harness.base.errors import InputError, NotAllowedError
from harness.base.globs import validate_glob
from harness.base.text import clip, format_list, one_line, printable, tail
from harness.checks.change_trees import can_reuse_result
from harness.checks.findings import reject
from harness.config.parsing import decode_text
from harness.config.repo_config import Check
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand
from harness.runner.ticket_context import TicketContext
from harness.sandbox.protocol import OutputBuffer, SandboxCommand
from harness.tickets.change import ReviewOutcome, review_subject
from harness.tickets.change_events import Reviewed
from harness.tickets.evidence import Finding, Observation, Severity, Verdict
from harness.workspaces.services import with_services
from sentinel.critic_records import CRITIC_VETO
from sentinel.experiments import commands as experiments
from sentinel.experiments.commands import get_draft, update_draft
from sentinel.review import MAX_MESSAGE_CHARACTERS, Review
from sentinel.vetoes import parse_must_fix

MAX_REPORT_BYTES = 64 * 1024
MAX_DIFF_CHARACTERS = 60_000
OBSERVATION_SECONDS = 300


def store_review(attempt: Attempt, review: Review, verdict: Verdict) -> ReviewOutcome:
    codes: dict[Severity, dict[str, int]] = defaultdict(Counter)
    for finding in review.findings:
        codes[finding.severity][finding.code] += 1
    return ReviewOutcome(
        subject=review_subject(attempt.ticket),
        verdict=verdict,
        review=attempt.put_blob(review.model_dump_json()),
        reason=review.reason,
        feedback=review.feedback,
        defects=sum(codes.get("reject", {}).values()),
        codes=codes,
    )


def load_evidence(context: TicketContext) -> Review:
    evidence = context.change.evidence
    assert evidence is not None
    return Review.model_validate_json(context.get_blob(evidence.review))


def reuse_observations(attempt: Attempt, tree: str) -> Iterator[Observation]:
    """Yield the observations of an earlier round that still hold for `tree`."""
    change = attempt.change
    if not change.observed:
        return
    for seen in Review.model_validate_json(attempt.get_blob(change.observed)).observations:
        if seen.status != 0 or seen.contract != change.contract:
            continue
        if seen.tree == tree:
            yield seen
        elif can_reuse_result(attempt.mirror, seen.tree, tree, seen.files):
            # Run it again: the critic chose those files, and the command may depend on more.
            run = seen.standalone or shlex.join(["/bin/bash", "-c", seen.command])
            check = Check(
                name=seen.criterion, run=run, tools=seen.tools, timeout_seconds=OBSERVATION_SECONDS
            )
            again = attempt.checks.run(check, tree, attempt.ticket.commits.base, "the head")
            if again.is_green:
                yield seen.replace(output=tail(again.output, 2000))


def is_needed(attempt: Attempt) -> bool:
    return attempt.registry.agents["sentinel"].runtime != "none" and not attempt.change.is_paperwork


def review_without_model(attempt: Attempt) -> Reviewed | None:
    if is_needed(attempt):
        return None
    review = load_evidence(attempt)
    return Reviewed(judgement=store_review(attempt, review, review.verdict))


def observe(
    context: typer.Context,
    criterion: Annotated[str, typer.Argument()],
    run: Annotated[str, typer.Option(metavar="COMMAND")],
    file: Annotated[list[str] | None, typer.Option(metavar="GLOB")] = None,
    tool: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
) -> str:
    """Have the platform run and store a command that exits 0 only if the criterion holds."""
    session = HarnessCall.of(context).session
    attempt, review = session.attempt, get_draft(session).review
    known = [row.id for row in review.assessed]
    if criterion.upper() not in known:
        name = one_line(criterion, 40)
        raise InputError(f"There is no criterion `{name}`. There are: {format_list(known, 50)}.")
    run = experiments.require_text(run, "--run")
    try:
        files = [validate_glob(glob) for glob in file or ["**"]]
    except ValueError as error:
        raise InputError(f"--file: {error}.") from error

    output = OutputBuffer()
    argv = with_services(attempt.config.services, ["/bin/bash", "-c", run])
    command = SandboxCommand(
        argv, attempt.config.env, stdout=output, read_only=True, uses=tool or ()
    )
    with experiments.refuse_missing_tools(session, tool):
        status = session.clone.run(replace(command, timeout=OBSERVATION_SECONDS))
    seen = Observation(
        criterion=criterion.upper(),
        command=run,
        status=status,
        output=tail(output.text, 2000),
        files=tuple(files),
        tree=review.tree,
        contract=attempt.change.contract,
        tools=tuple(tool or ()),
    )
    others = (other for other in review.observations if other.criterion != seen.criterion)
    update_draft(session, observations=(*others, seen))
    result = "holds" if status == 0 else f"does not hold (exit status {status})"
    return f"{seen.output}\nStored: {seen.criterion} {result}.".lstrip()


def submit_review(
    context: typer.Context,
    verdict: Annotated[Literal["approve", "reject"], typer.Option()],
    report: Annotated[str, typer.Option(metavar="FILE")],
    pr: int | None = None,
) -> str:
    """Give your verdict, with a Markdown report (- for standard input)."""
    call = HarnessCall.of(context)
    attempt, review = call.session.attempt, get_draft(call.session).review
    if pr is not None and attempt.change.pr and pr != attempt.change.pr.number:
        raise NotAllowedError(f"This step reviews PR {attempt.change.pr.number}, not PR {pr}.")
    place = one_line(report)
    text = printable(decode_text(call.client.read_file(report, MAX_REPORT_BYTES), place)).strip()
    if not text:
        raise InputError(f"{place} is empty. Say what you checked and what you saw.")
    if verdict == "approve" and (unmet := [r.id for r in review.criteria if r.result == "unmet"]):
        raise NotAllowedError(
            f"Your own observation of {format_list(unmet)} failed. Observe it again, or reject."
        )
    if verdict == "approve" and (shown := [f.id for f in review.stored_findings if f.rejects]):
        raise NotAllowedError(
            f"Your finding {format_list(shown)} stands. Reject, or first run "
            f"`openflows-harness review withdraw {shown[0]} --text WHY`."
        )
    vetoes = _list_vetoes(text, review) if verdict == "reject" else []
    review = review.replace(critic=text, found=(*review.found, *vetoes))
    open_ = [r.id for r in review.criteria if r.result != "met"] if verdict == "approve" else []
    reviewed = Reviewed(judgement=store_review(attempt, review, review.verdict))
    call.session.set_outcome(reviewed, may_go_on=bool(open_))
    reply = "Your verdict takes effect once you exit."
    if open_:
        return (
            f"{reply} Nobody has observed {format_list(open_)}, so a person will be asked. "
            "If you can, use `openflows-harness review observe` and submit again."
        )
    return f"{reply} Exit now."


def _list_vetoes(report: str, review: Review) -> list[Finding]:
    """Each item under "Must fix". A rejection that gives no other reason has the whole report."""
    is_shown = any(each.rejects for each in review.stored_findings)
    items = parse_must_fix(report) or ([] if is_shown else [report])
    return [reject(CRITIC_VETO, clip(text, MAX_MESSAGE_CHARACTERS)) for text in items]


COMMANDS = (
    *experiments.COMMANDS,
    HarnessCommand("review observe", observe),
    HarnessCommand("review submit", submit_review),
)
