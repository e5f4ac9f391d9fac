"""The harness commands with which the critic probes a change, and shows a defect."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import typer

from harness.base.errors import InputError, NeedsOperatorError, NotAllowedError
from harness.base.text import format_list, one_line
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.runner.session import AgentSession
from sentinel.critic_records import CriticProbe, StoredFinding
from sentinel.experiments.refusals import explain_refusal
from sentinel.experiments.runs import ProbeWorkspaces, run_on_clean_head
from sentinel.review import MAX_FEEDBACK_ITEMS, Review

MAX_PROBES = 30
_MAX_SCRATCH_BYTES = 1024 * 1024

_Run = Annotated[str, typer.Option(metavar="COMMAND")]
_Text = Annotated[str, typer.Option("--text", metavar="TEXT")]
_Tools = Annotated[list[str] | None, typer.Option(metavar="NAME")]


@dataclass
class CriticDraft:
    """What the critic's commands share during one step."""

    review: Review
    workspaces: ProbeWorkspaces


def get_draft(session: AgentSession) -> CriticDraft:
    if not isinstance(session.draft, CriticDraft):
        evidence = session.attempt.change.evidence
        assert evidence is not None
        review = Review.model_validate_json(session.attempt.get_blob(evidence.review))
        session.draft = CriticDraft(review, ProbeWorkspaces(session))
    return session.draft


def update_draft(session: AgentSession, **fields: object) -> None:
    """A verdict that was given before this no longer counts."""
    draft = get_draft(session)
    draft.review, session.outcome = draft.review.replace(**fields), None


def probe(context: typer.Context, run: _Run, text: _Text, tool: _Tools = None) -> str:
    """Have the platform run a command on the base and on the head, and store both outputs."""
    session = HarnessCall.of(context).session
    run, text = require_text(run, "--run"), require_text(text, "--text")
    draft = get_draft(session)
    review = draft.review
    if len(review.probes) >= MAX_PROBES:
        raise NotAllowedError(f"A review holds at most {MAX_PROBES} probes. Give your verdict.")
    trees = session.attempt.mirror.get_tree(review.base), review.tree
    with refuse_missing_tools(session, tool):
        base, head = (draft.workspaces.run(run, tool or (), tree, review.base) for tree in trees)
    seen = CriticProbe(text=text, command=run, base=base, head=head)
    update_draft(session, probes=(*review.probes, seen))
    sides = {"base and head alike": head} if base == head else {"base": base, "head": head}
    return "\n".join(f"[{side}: {r.summary}]\n{r.output}".strip() for side, r in sides.items())


def store_finding(context: typer.Context, run: _Run, text: _Text, tool: _Tools = None) -> str:
    """Store a defect, with a command that fails on the head and will pass once it is mended."""
    call = HarnessCall.of(context)
    session, attempt = call.session, call.session.attempt
    run, text = require_text(run, "--run"), require_text(text, "--text")
    review = get_draft(session).review
    others = [each for each in review.stored_findings if each.command != run]
    if sum(each.rejects for each in others) >= MAX_FEEDBACK_ITEMS:
        raise NotAllowedError(f"{MAX_FEEDBACK_ITEMS} findings are enough for a round. Reject.")
    last = max((int(each.id[1:]) for each in review.stored_findings), default=0)
    name = next((e.id for e in review.stored_findings if e.command == run), f"F{last + 1}")
    with refuse_missing_tools(session, tool), session.pause_clock():
        head = run_on_clean_head(attempt, review, name, run, tool or ())
    edited = session.clone.list_uncommitted()
    if why := explain_refusal(run, head, edited, partial(_has_file, call)):
        raise NotAllowedError(f"{head.output}\nNot stored. {why}".lstrip())
    finding = StoredFinding(
        id=name,
        text=text,
        command=run,
        tools=tuple(tool or ()),
        head=head,
        guidance_seen=len(attempt.ticket.guidance),
    )
    update_draft(session, stored_findings=(*others, finding))
    return (
        f"{head.output}\nStored as {name} ({head.summary}). If it failed for another reason "
        f"than the defect: `review withdraw {name} --text WHY`."
    ).lstrip()


def withdraw_finding(
    context: typer.Context, finding: Annotated[str, typer.Argument()], text: _Text
) -> str:
    """Take back a finding that is mistaken, or that a maintainer has overruled."""
    session = HarnessCall.of(context).session
    stored, name = get_draft(session).review.stored_findings, finding.upper()
    if name not in (known := [each.id for each in stored]):
        listed = format_list(known, 50) or "none"
        raise InputError(f"There is no finding `{one_line(finding, 40)}`. There are: {listed}.")
    why = require_text(text, "--text")
    kept = tuple(each.replace(withdrawn=why) if each.id == name else each for each in stored)
    update_draft(session, stored_findings=kept)
    return f"{name} is withdrawn."


def list_tools(context: typer.Context) -> str:
    """List the tools, such as a browser, that --tool NAME adds to a command."""
    lines = []
    for name, tool in HarnessCall.of(context).session.attempt.registry.tools.items():
        lines.append(f"{name}: {tool.description}")
        lines += [f"  ready-made, {title}: {check}" for title, check in tool.checks.items()]
    return "\n".join(lines) or "There are none."


def require_text(text: str, option: str) -> str:
    if not (text := clean_note(text, option)):
        raise InputError(f"{option} is empty.")
    return text


def _has_file(call: HarnessCall, path: str) -> bool:
    try:
        call.client.read_file(path, _MAX_SCRATCH_BYTES)
    except InputError:
        return False
    return True


@contextmanager
def refuse_missing_tools(session: AgentSession, tools: list[str] | None) -> Iterator[None]:
    """Another tool may do, and the rest of the review is still worth having."""
    try:
        yield
    except NeedsOperatorError as error:
        if not tools:
            raise
        session.attempt.log.write(str(error))
        raise NotAllowedError(
            f"{error}\nOnly a person can mend that. Try another way, or quote this in your report."
        ) from error


COMMANDS = (
    HarnessCommand("review probe", probe),
    HarnessCommand("review finding", store_finding),
    HarnessCommand("review withdraw", withdraw_finding),
    HarnessCommand("review tools", list_tools, exclusive=False),
)
