"""The critic, SENTINEL's own agent. It can veto a change; it cannot overrule the evidence."""

from typing import Annotated, Literal

import typer

from harness.channel.call import Call, HarnessCommand
from harness.errors import BadInput, Refusal
from harness.records.change import Judgement, Reviewed, subject_of
from harness.records.documents import decode
from harness.records.evidence import Finding
from harness.records.outline import items, sections
from harness.steps.attempt import Attempt
from harness.text import clip, one_line, printable
from sentinel.review import Review

MAX_REPORT_BYTES = 64 * 1024
MAX_DIFF_CHARACTERS = 60_000


def judgement(attempt: Attempt, review: Review) -> Judgement:
    return Judgement(
        subject=subject_of(attempt.ticket),
        verdict=review.verdict,
        review=attempt.keep(review.model_dump_json()),
        reason=review.reason,
        feedback=review.feedback,
    )


def evidence_of(attempt: Attempt) -> Review:
    evidence = attempt.change.evidence
    assert evidence is not None
    return Review.model_validate_json(attempt.recall(evidence.review))


def briefing(attempt: Attempt) -> dict[str, object]:
    review = evidence_of(attempt)
    diff = attempt.mirror.patch(review.base, attempt.head)
    return {"contract": attempt.contract, "review": review, "diff": clip(diff, MAX_DIFF_CHARACTERS)}


def settle_without_a_model(attempt: Attempt) -> Reviewed | None:
    if attempt.registry.agents["sentinel"].runtime != "none":
        return None
    return Reviewed(judgement=judgement(attempt, evidence_of(attempt)))


def submit_review(
    context: typer.Context,
    verdict: Annotated[Literal["approve", "reject"], typer.Option()],
    report: Annotated[str, typer.Option(metavar="FILE")],
    pr: int | None = None,
) -> str:
    """Give your verdict, with a Markdown report (- for standard input)."""
    call = Call.of(context)
    attempt = call.session.attempt
    if pr is not None and attempt.change.pr and pr != attempt.change.pr.number:
        raise Refusal(f"This step reviews PR {attempt.change.pr.number}, not PR {pr}.")
    place = one_line(report)
    text = printable(decode(call.wire.file(report, MAX_REPORT_BYTES), place)).strip()
    if not text:
        raise BadInput(f"{place} is empty. Say what you checked and what you saw.")
    review = evidence_of(attempt)
    vetoes = _vetoes(text) if verdict == "reject" else []
    review = review.but(critic=text, findings=(*review.findings, *vetoes))
    call.session.conclude(Reviewed(judgement=judgement(attempt, review)))
    return "Your verdict takes effect once you exit. Exit now."


def _vetoes(report: str) -> list[Finding]:
    try:
        listed = items(sections(report.splitlines(), {"Mend": "must fix"}, "").get("Mend", []))
    except ValueError:
        listed = []
    return [
        Finding(code="critic-veto", severity="reject", message=clip(text, 4000))
        for text in listed or [report]
    ]


COMMANDS = (HarnessCommand("review submit", submit_review),)
