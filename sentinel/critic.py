"""The critic, SENTINEL's own agent. It can veto a change; it cannot overrule the evidence."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import typer

from harness.channel.call import Call, HarnessCommand, note
from harness.checks.carrying import still_stands
from harness.errors import BadInput, Obstacle, Refusal
from harness.records.change import Judgement, Reviewed, subject_of
from harness.records.config import Check
from harness.records.contract import Contract
from harness.records.documents import decode
from harness.records.evidence import Finding, Observation, Severity, Verdict
from harness.records.globs import check_glob
from harness.records.outline import items, sections
from harness.steps.attempt import Attempt
from harness.steps.dossier import Dossier
from harness.steps.session import Session
from harness.text import clip, listing, one_line, printable, tail
from harness.workspaces.protocol import Capture, Command
from harness.workspaces.services import with_services
from sentinel.reports.markdown import as_markdown
from sentinel.review import Review

MAX_REPORT_BYTES = 64 * 1024
MAX_DIFF_CHARACTERS = 60_000
OBSERVATION_SECONDS = 300


def judgement(attempt: Attempt, review: Review, verdict: Verdict) -> Judgement:
    codes: dict[Severity, dict[str, int]] = defaultdict(Counter)
    for finding in review.findings:
        codes[finding.severity][finding.code] += 1
    return Judgement(
        subject=subject_of(attempt.ticket),
        verdict=verdict,
        review=attempt.keep(review.model_dump_json()),
        reason=review.reason,
        feedback=review.feedback,
        defects=sum(codes.get("reject", {}).values()),
        codes=codes,
    )


def evidence_of(attempt: Dossier) -> Review:
    evidence = attempt.change.evidence
    assert evidence is not None
    return Review.model_validate_json(attempt.recall(evidence.review))


def standing_observations(attempt: Attempt, tree: str) -> Iterator[Observation]:
    """The commands of an earlier round whose files have not changed, if they still hold."""
    change = attempt.change
    if not change.observed:
        return
    for seen in Review.model_validate_json(attempt.recall(change.observed)).observations:
        if seen.status != 0 or seen.contract != change.contract:
            continue
        if seen.tree == tree:
            yield seen
        elif still_stands(attempt.mirror, seen.tree, tree, seen.files):
            # The critic chose those files, and the command may depend on more.
            run = seen.standalone or shlex.join(["/bin/bash", "-c", seen.command])
            check = Check(
                name=seen.criterion,
                run=run,
                tools=seen.tools,
                timeout_seconds=OBSERVATION_SECONDS,
                report="none",
            )
            again = attempt.checks.run(check, tree, attempt.ticket.commits.base, "the head")
            if again.is_green:
                yield seen.but(output=tail(again.output, 2000))


BRIEFING = {
    "contract": Contract,
    "evidence": str,
    "unobserved": list,
    "criteria": list,
    "tools": dict,
    "diff": str,
}


def briefing(attempt: Attempt) -> dict[str, object]:
    review = evidence_of(attempt)
    return {
        "contract": attempt.contract if attempt.change.contract else None,
        "evidence": as_markdown(review),
        "unobserved": [row.id for row in review.criteria if row.result == "unobserved"],
        "criteria": [row.id for row in review.assessed],
        "tools": attempt.registry.tools,
        "diff": clip(attempt.mirror.patch(review.base, attempt.head), MAX_DIFF_CHARACTERS),
    }


def is_needed(attempt: Attempt) -> bool:
    return attempt.registry.agents["sentinel"].runtime != "none" and not attempt.change.is_paperwork


def settle_without_a_model(attempt: Attempt) -> Reviewed | None:
    if is_needed(attempt):
        return None
    review = evidence_of(attempt)
    return Reviewed(judgement=judgement(attempt, review, review.verdict))


def observe(
    context: typer.Context,
    criterion: Annotated[str, typer.Argument()],
    run: Annotated[str, typer.Option(metavar="COMMAND")],
    file: Annotated[list[str] | None, typer.Option(metavar="GLOB")] = None,
    tool: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
) -> str:
    """Have the platform run and store a command that exits 0 only if the criterion holds."""
    session = Call.of(context).session
    attempt, review = session.attempt, _so_far(session)
    known = [row.id for row in review.assessed]
    if criterion.upper() not in known:
        raise BadInput(
            f"There is no criterion `{one_line(criterion, 40)}`. There are: {listing(known, 50)}."
        )
    if not (run := note(run, "--run")):
        raise BadInput("--run is empty.")
    try:
        files = [check_glob(glob) for glob in file or ["**"]]
    except ValueError as error:
        raise BadInput(f"--file: {error}.") from error

    said = Capture()
    argv = with_services(attempt.config.services, ["/bin/bash", "-c", run])
    command = Command(argv, attempt.config.env, stdout=said, read_only=True, uses=tool or ())
    try:
        status = session.clone.run(replace(command, timeout=OBSERVATION_SECONDS))
    except Obstacle as obstacle:
        if not tool:
            raise
        # Another tool may do, and the rest of the review is still worth having.
        attempt.log.write(str(obstacle))
        raise Refusal(
            f"{obstacle}\nOnly a person can mend that. Observe {criterion.upper()} another way, "
            "or quote this in your report."
        ) from obstacle
    seen = Observation(
        criterion=criterion.upper(),
        command=run,
        status=status,
        output=tail(said.text, 2000),
        files=tuple(files),
        tree=review.tree,
        contract=attempt.change.contract,
        tools=tuple(tool or ()),
    )
    others = (other for other in review.observations if other.criterion != seen.criterion)
    session.draft, session.outcome = review.but(observations=(*others, seen)), None
    result = "holds" if status == 0 else f"does not hold (exit status {status})"
    return f"{seen.output}\nStored: {seen.criterion} {result}.".lstrip()


def submit_review(
    context: typer.Context,
    verdict: Annotated[Literal["approve", "reject"], typer.Option()],
    report: Annotated[str, typer.Option(metavar="FILE")],
    pr: int | None = None,
) -> str:
    """Give your verdict, with a Markdown report (- for standard input)."""
    call = Call.of(context)
    attempt, review = call.session.attempt, _so_far(call.session)
    if pr is not None and attempt.change.pr and pr != attempt.change.pr.number:
        raise Refusal(f"This step reviews PR {attempt.change.pr.number}, not PR {pr}.")
    place = one_line(report)
    text = printable(decode(call.wire.file(report, MAX_REPORT_BYTES), place)).strip()
    if not text:
        raise BadInput(f"{place} is empty. Say what you checked and what you saw.")
    if verdict == "approve" and (unmet := [r.id for r in review.criteria if r.result == "unmet"]):
        raise Refusal(
            f"Your own observation of {listing(unmet)} failed. Observe it again, or reject."
        )
    vetoes = _vetoes(text) if verdict == "reject" else []
    review = review.but(critic=text, found=(*review.found, *vetoes))
    call.session.conclude(Reviewed(judgement=judgement(attempt, review, review.verdict)))
    reply = "Your verdict takes effect once you exit."
    if verdict == "approve" and (open_ := [r.id for r in review.criteria if r.result != "met"]):
        return (
            f"{reply} Nobody has observed {listing(open_)}, so a person will be asked. If you can, "
            "use `openflows-harness review observe` and submit again."
        )
    return f"{reply} Exit now."


def _so_far(session: Session) -> Review:
    return session.draft if isinstance(session.draft, Review) else evidence_of(session.attempt)


def _vetoes(report: str) -> list[Finding]:
    try:
        listed = items(sections(report.splitlines(), {"Mend": "must fix"}, "").get("Mend", []))
    except ValueError:
        listed = []
    return [
        Finding(code="critic-veto", severity="reject", message=clip(text, 4000))
        for text in listed or [report]
    ]


COMMANDS = (
    HarnessCommand("review observe", observe),
    HarnessCommand("review submit", submit_review),
)
