"""The builder's statement, and the two judges. They choose commands; the platform runs them."""

from dataclasses import replace
from typing import Annotated

import typer

from harness.base.errors import InputError
from harness.base.globs import GlobSet, validate_glob
from harness.base.text import format_list, one_line
from harness.config.tools import select_tools
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, StepOutput
from harness.sandbox.protocol import OUT
from nexus.features.goals import hard_checks, validation
from nexus.features.goals.planner import PROMPT_VARIABLES, build_variables, store_graph
from nexus.features.goals.schemas import CompletionStatement, JudgeOpinion, SupervisorOpinion
from nexus.features.goals.state import (
    CRITIQUE,
    CompletionStated,
    CriterionEvidence,
    CriterionObserved,
    GoalState,
    ScoresSubmitted,
)


def observe(
    context: typer.Context,
    run: Annotated[str, typer.Option(metavar="COMMAND")],
    criterion: Annotated[str, typer.Argument()] = "",
    tool: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
    file: Annotated[list[str] | None, typer.Option(metavar="GLOB")] = None,
) -> str:
    """Have the platform start the product and run a command. With a criterion, it is stored."""
    session = HarnessCall.of(context).session
    attempt, name = session.attempt, criterion.upper()
    known = [each.id for each in GoalState.of(attempt.ticket).in_force]
    if name and name not in known:
        raise InputError(
            f"`{one_line(name, 40)}` is not in force. These are: {format_list(known, 60)}."
        )
    if not (run := clean_note(run, "--run")):
        raise InputError("--run is empty.")
    try:
        files = tuple(validate_glob(glob) for glob in file or ["**"])
    except ValueError as error:
        raise InputError(f"--file: {error}.") from error
    if not any(map(GlobSet(files).__contains__, attempt.mirror.list_files(attempt.tip))):
        files = ("**",)  # or it would be carried over for ever
    tools = tuple(select_tools(attempt.registry.tools, tool or ()))

    sight = hard_checks.observe(attempt, run, tools)
    lines = [sight.output]
    for picture in sight.pictures:
        session.clone.write_file(path := f"{OUT}/{picture[:12]}.png", attempt.get_blob(picture))
        lines.append(f"Look at the picture: {path}")
    result = "holds" if sight.status == 0 else f"does not hold (exit status {sight.status})"
    if not name:
        return "\n".join([*lines, f"Exit status {sight.status}. Nothing is stored."]).lstrip()
    by = "critic" if attempt.ticket.flow == CRITIQUE else "supervisor"
    asked = {"criterion": name, "command": run, "files": files, "tools": tools, "by": by}
    blank = CriterionEvidence.model_validate(
        asked | {"status": None, "output": "", "tree": "", "contract": ""}
    )
    evidence = hard_checks.update_evidence(blank, sight, attempt.mirror.get_tree(attempt.tip))
    attempt.record(CriterionObserved(evidence=evidence))
    session.outcome = None  # an opinion that was handed in rests on other evidence
    return "\n".join([*lines, f"Stored: {name} {result}."]).lstrip()


def _validate_statement(_: Attempt, said: CompletionStatement) -> list[str]:
    return ["Either it is complete, or `missing` says what is not."] * (
        said.is_complete == bool(said.missing)
    )


def _submit_supervision(attempt: Attempt, said: SupervisorOpinion) -> ScoresSubmitted:
    return ScoresSubmitted(
        opinion=JudgeOpinion(scores=said.scores, accepts=said.accepts, notes=said.notes),
        graph=store_graph(attempt, said.tickets),
        cannot_observe=said.cannot_observe,
    )


STATE_COMPLETION = AgentStep(
    name="attest",
    role="forge",
    prompt=PromptTemplate("goal/attest.md", PROMPT_VARIABLES),
    finish=SUBMIT_INSTRUCTION,
    output=StepOutput(
        CompletionStatement, _validate_statement, lambda _, said: CompletionStated(statement=said)
    ),
    needs_setup=False,
    variables=build_variables,
)
SUPERVISE = AgentStep(
    name="supervise",
    role="sentinel",
    prompt=PromptTemplate("goal/supervise.md", PROMPT_VARIABLES),
    finish=SUBMIT_INSTRUCTION,
    commands=(HarnessCommand("product observe", observe),),
    output=StepOutput(
        SupervisorOpinion,
        lambda attempt, said: list(
            validation.validate_supervision(GoalState.of(attempt.ticket), said)
        ),
        _submit_supervision,
    ),
    needs_setup=False,
    variables=build_variables,
)
# The same work under another name, for which the registry may choose a cheaper model.
SUPERVISE_ROUTINE = replace(SUPERVISE, name="supervise_routine")
CRITICISE = replace(
    SUPERVISE,
    name="criticise",
    prompt=PromptTemplate("goal/criticise.md", PROMPT_VARIABLES),
    output=StepOutput(
        JudgeOpinion,
        lambda attempt, said: list(
            validation.validate_critique(GoalState.of(attempt.ticket), said)
        ),
        lambda _, said: ScoresSubmitted(opinion=said),
    ),
)
