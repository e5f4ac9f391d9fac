"""The step in which FORGE answers a person's question about a change. It commits nothing."""

from typing import Annotated

import typer

from forge_agent.conclusion import build_conclusion
from forge_agent.hooks.table import READING_HOOKS
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand
from harness.runner.step import AgentStep
from harness.tickets.conclusion import Answered
from harness.tickets.ticket import ANSWERED, Ticket


def conclude(context: typer.Context, notes: Annotated[str, typer.Option(metavar="TEXT")]) -> str:
    """Give your answer, and how you know."""
    session = HarnessCall.of(context).session
    session.set_outcome(Answered(conclusion=build_conclusion(session, notes)), ANSWERED)
    return "The answer is passed on. Exit now."


def _get_variables(attempt: Attempt) -> dict[str, object]:
    subject = attempt.store.tickets.get(attempt.ticket.purpose.name)
    return {"subject": subject, "has_contract": bool(attempt.change.contract)}


ANSWER_QUESTION = AgentStep(
    name="answer_question",
    role="forge",
    prompt=PromptTemplate(
        "forge/question.md", {"subject": Ticket, "has_contract": bool}, is_optional=True
    ),
    finish="Run `openflows-harness conclude --notes TEXT` with your answer, then exit.",
    commands=(HarnessCommand("conclude", conclude),),
    hooks=READING_HOOKS,
    variables=_get_variables,
    files=Attempt.contract_file,
)
