"""What FORGE's steps gain for stories: the hold, the architect, and one criterion at a time."""

from dataclasses import replace
from typing import Annotated

import typer

from forge_agent.commands import TESTS_RED, record_red_proof, run_red_tests
from forge_agent.formatting import apply_formatters
from harness.base.errors import InputError, NotAllowedError
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.runner.step import AgentStep
from harness.tickets.story import ArchitectAsked
from nexus.features.discovery.stories.criteria import find_next_criterion
from nexus.features.discovery.stories.holds import check_hold


def extend_for_stories(step: AgentStep) -> AgentStep:
    commands = [_TESTS_RED if command is TESTS_RED else command for command in step.commands]
    return replace(
        step,
        commands=[*commands, _ARCHITECT_ASK] if step.writable else commands,
        shortcut=lambda attempt: check_hold(attempt) or step.shortcut(attempt),
    )


def run_story_tests(
    context: typer.Context, already_met: Annotated[bool, typer.Option("--already-met")] = False
) -> str:
    """Have the platform run your committed tests on the base's code, and freeze those that fail."""
    session = HarnessCall.of(context).session
    attempt = session.attempt
    if not ((story := attempt.change.story) and attempt.config.checks):
        return run_red_tests(context)
    formatted = apply_formatters(session)
    trees = attempt.compare(session.save_commits())
    with session.pause_clock():
        begun = find_next_criterion(trees, attempt.checks, attempt.contract, story, already_met)
    reply = formatted + record_red_proof(session, trees)
    if begun:
        attempt.record(begun)
        reply += f"\n{begun.criterion} is begun. Make its test pass before you add the next one's."
    return reply


def ask_architect(context: typer.Context, question: Annotated[str, typer.Argument()]) -> str:
    """In a story: have the architect decide what the decision records leave open."""
    session = HarnessCall.of(context).session
    if not session.attempt.change.story:
        raise NotAllowedError(
            "Only a story has an architect. Ask a person: `status set blocked --reason`."
        )
    if not (question := clean_note(question, "The question")):
        raise InputError("The question is empty.")
    session.save_commits()
    session.set_outcome(ArchitectAsked(question=question), is_a_question=True)
    return "You go on from where you are, with the answer. Exit now."


_TESTS_RED = replace(TESTS_RED, function=run_story_tests)
_ARCHITECT_ASK = HarnessCommand("architect ask", ask_architect)
