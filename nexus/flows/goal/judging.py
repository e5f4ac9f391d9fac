"""The builder's statement, and the two judges. They choose commands; the platform runs them."""

from dataclasses import replace
from typing import Annotated

import typer

from harness.channel.call import Call, HarnessCommand, note
from harness.errors import BadInput
from harness.library.templates import Template
from harness.records.globs import Globs, check_glob
from harness.records.tools import choose
from harness.steps.attempt import Attempt
from harness.steps.step import SUBMIT, AgentStep, Output
from harness.text import listing, one_line
from harness.workspaces.protocol import OUT
from nexus.flows.goal import complaints, looking
from nexus.flows.goal.answers import Opinion, Statement, Supervision
from nexus.flows.goal.facts import CRITIQUE, Attested, Evidence, Goal, Observed, Opined
from nexus.flows.goal.planning import BRIEFING, briefing, keep_graph


def observe(
    context: typer.Context,
    run: Annotated[str, typer.Option(metavar="COMMAND")],
    criterion: Annotated[str, typer.Argument()] = "",
    tool: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
    file: Annotated[list[str] | None, typer.Option(metavar="GLOB")] = None,
) -> str:
    """Have the platform start the product and run a command. With a criterion, it is stored."""
    session = Call.of(context).session
    attempt, name = session.attempt, criterion.upper()
    known = [each.id for each in Goal.of(attempt.ticket).in_force]
    if name and name not in known:
        raise BadInput(f"`{one_line(name, 40)}` is not in force. These are: {listing(known, 60)}.")
    if not (run := note(run, "--run")):
        raise BadInput("--run is empty.")
    try:
        files = tuple(check_glob(glob) for glob in file or ["**"])
    except ValueError as error:
        raise BadInput(f"--file: {error}.") from error
    if not any(map(Globs(files).__contains__, attempt.mirror.files(attempt.tip))):
        files = ("**",)  # or it would be carried over for ever
    tools = tuple(choose(attempt.registry.tools, tool or ()))

    sight = looking.observe(attempt, run, tools)
    lines = [sight.output]
    for picture in sight.pictures:
        session.clone.put(path := f"{OUT}/{picture[:12]}.png", attempt.recall(picture))
        lines.append(f"Look at the picture: {path}")
    result = "holds" if sight.status == 0 else f"does not hold (exit status {sight.status})"
    if not name:
        return "\n".join([*lines, f"Exit status {sight.status}. Nothing is stored."]).lstrip()
    by = "critic" if attempt.ticket.flow == CRITIQUE else "supervisor"
    asked = {"criterion": name, "command": run, "files": files, "tools": tools, "by": by}
    blank = Evidence.model_validate(
        asked | {"status": None, "output": "", "tree": "", "contract": ""}
    )
    attempt.record(Observed(evidence=sight.as_evidence(blank, attempt.mirror.tree_of(attempt.tip))))
    session.outcome = None  # an opinion that was handed in rests on other evidence
    return "\n".join([*lines, f"Stored: {name} {result}."]).lstrip()


def _about_the_statement(_: Attempt, said: Statement) -> list[str]:
    return ["Either it is complete, or `missing` says what is not."] * (
        said.is_complete == bool(said.missing)
    )


def _supervised(attempt: Attempt, said: Supervision) -> Opined:
    return Opined(
        opinion=Opinion(scores=said.scores, accepts=said.accepts, notes=said.notes),
        graph=keep_graph(attempt, said.tickets),
        cannot_observe=said.cannot_observe,
    )


ATTEST = AgentStep(
    name="attest",
    role="forge",
    prompt=Template("goal/attest.md", BRIEFING),
    finish=SUBMIT,
    output=Output(Statement, _about_the_statement, lambda _, said: Attested(statement=said)),
    needs_setup=False,
    variables=briefing,
)
SUPERVISE = AgentStep(
    name="supervise",
    role="sentinel",
    prompt=Template("goal/supervise.md", BRIEFING),
    finish=SUBMIT,
    commands=(HarnessCommand("product observe", observe),),
    output=Output(
        Supervision,
        lambda attempt, said: list(complaints.about_the_supervision(Goal.of(attempt.ticket), said)),
        _supervised,
    ),
    needs_setup=False,
    variables=briefing,
)
# The same work under another name, for which the registry may choose a cheaper model.
SUPERVISE_ROUTINE = replace(SUPERVISE, name="supervise_routine")
CRITICISE = replace(
    SUPERVISE,
    name="criticise",
    prompt=Template("goal/criticise.md", BRIEFING),
    output=Output(
        Opinion,
        lambda attempt, said: list(complaints.about_the_critique(Goal.of(attempt.ticket), said)),
        lambda _, said: Opined(opinion=said),
    ),
)
