"""The agent steps of a judging round: the builder's statement, the supervisor and the critic."""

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
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, StepResultSpec
from harness.sandbox.protocol import OUT
from nexus.features.goals import hard_checks, state, validation
from nexus.features.goals.planner import PROMPT_VARIABLES, build_variables, store_graph
from nexus.features.goals.schemas import CompletionStatement, JudgeOpinion, SupervisorOpinion
from nexus.features.goals.state import CRITIQUE, GoalState, ScoresSubmitted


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
        files = ("**",)  # globs that match nothing would keep the evidence valid for ever
    tools = tuple(select_tools(attempt.registry.tools, tool or ()))

    probe = hard_checks.observe(attempt, run, tools)
    lines = [probe.output]
    for picture in probe.pictures:
        session.clone.write_file(path := f"{OUT}/{picture[:12]}.png", attempt.get_blob(picture))
        lines.append(f"Look at the picture: {path}")
    result = "holds" if probe.status == 0 else f"does not hold (exit status {probe.status})"
    if not name:
        return "\n".join([*lines, f"Exit status {probe.status}. Nothing is stored."]).lstrip()
    by = "critic" if attempt.ticket.flow == CRITIQUE else "supervisor"
    fields = {"criterion": name, "command": run, "files": files, "tools": tools, "by": by}
    no_result = {"status": None, "output": "", "tree": "", "contract": ""}
    blank = state.CriterionEvidence.model_validate(fields | no_result)
    evidence = hard_checks.update_evidence(blank, probe, attempt.mirror.get_tree(attempt.tip))
    attempt.record(state.CriterionObserved(evidence=evidence))
    session.outcome = None  # an opinion that was already submitted rests on older evidence
    return "\n".join([*lines, f"Stored: {name} {result}."]).lstrip()


def _validate_statement(_: Attempt, statement: CompletionStatement) -> list[str]:
    is_consistent = statement.is_complete != bool(statement.missing)
    return [] if is_consistent else ["Either it is complete, or `missing` says what is not."]


def _validate_supervision(attempt: Attempt, opinion: SupervisorOpinion) -> list[str]:
    return list(validation.validate_supervision(GoalState.of(attempt.ticket), opinion))


def _validate_critique(attempt: Attempt, opinion: JudgeOpinion) -> list[str]:
    return list(validation.validate_critique(GoalState.of(attempt.ticket), opinion))


def _submit_statement(_: Attempt, statement: CompletionStatement) -> state.CompletionStated:
    return state.CompletionStated(statement=statement)


def _submit_supervision(attempt: Attempt, opinion: SupervisorOpinion) -> ScoresSubmitted:
    return ScoresSubmitted(
        opinion=JudgeOpinion(scores=opinion.scores, accepts=opinion.accepts, notes=opinion.notes),
        graph=store_graph(attempt, opinion.tickets),
        cannot_observe=opinion.cannot_observe,
    )


STATE_COMPLETION = AgentStep(
    name="attest",
    role="forge",
    prompt=PromptTemplate("goal/attest.md", PROMPT_VARIABLES),
    finish=SUBMIT_INSTRUCTION,
    output=StepResultSpec(CompletionStatement, _validate_statement, _submit_statement),
    needs_setup=False,
    variables=build_variables,
)
SUPERVISE = AgentStep(
    name="supervise",
    role="sentinel",
    prompt=PromptTemplate("goal/supervise.md", PROMPT_VARIABLES),
    finish=SUBMIT_INSTRUCTION,
    commands=(HarnessCommand("product observe", observe),),
    output=StepResultSpec(SupervisorOpinion, _validate_supervision, _submit_supervision),
    needs_setup=False,
    variables=build_variables,
)
# The same work under another name, for which the registry may choose a cheaper model.
SUPERVISE_ROUTINE = replace(SUPERVISE, name="supervise_routine")
CRITICISE = replace(
    SUPERVISE,
    name="criticise",
    prompt=PromptTemplate("goal/criticise.md", PROMPT_VARIABLES),
    output=StepResultSpec(
        JudgeOpinion, _validate_critique, lambda _, new: ScoresSubmitted(opinion=new)
    ),
)
