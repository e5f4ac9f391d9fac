"""FORGE's steps: plan, build and revise."""

from dataclasses import replace

from forge_agent import commands, scripts
from forge_agent.conclusion import CONCLUDE
from forge_agent.hooks.table import HOOKS
from forge_agent.threads import REPLY
from harness.changes.discussion import read_before_planning
from harness.changes.external_pushes import detect_external_push
from harness.changes.frozen_tests import load_current_proof
from harness.contracts.contract import Contract
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import AgentStep
from harness.tickets.change import RedProof, ReviewThread
from harness.tickets.change_events import DocsChangeRejected
from harness.tickets.story import StoryProgress

_VARIABLES = {
    "contract": Contract,
    "red": RedProof,
    "theirs": str,
    "story": StoryProgress,
    "rethink": bool,
    "threads": list[ReviewThread],
    "may_go_on": bool,
}


def _get_variables(attempt: Attempt) -> dict[str, object]:
    change = attempt.change
    return {
        "contract": attempt.contract if change.contract else None,
        "red": load_current_proof(attempt),
        "theirs": change.theirs,
        "story": change.story,
        "rethink": change.rethink,
        "threads": change.open_threads,
        "may_go_on": attempt.registry.plan.approval == "auto",
    }


PLAN = AgentStep(
    name="plan",
    role="forge",
    prompt=PromptTemplate("forge/plan.md", _VARIABLES),
    finish="Write the contract, run `openflows-harness handoff write`, and do as it says.",
    commands=(
        commands.STATUS_SET,
        commands.HANDOFF_WRITE,
        commands.PR_GET,
        CONCLUDE,
        *scripts.COMMANDS,
    ),
    hooks=HOOKS,
    variables=_get_variables,
    files=Attempt.contract_file,
    shortcut=read_before_planning,
    carries_conversation=True,
)
BUILD = replace(
    PLAN,
    name="build",
    prompt=PromptTemplate("forge/build.md", _VARIABLES),
    finish=(
        "Commit, and run `openflows-harness handoff write`; or ask a person with "
        "`openflows-harness status set blocked --reason TEXT`."
    ),
    commands=(*PLAN.commands, commands.TESTS_RED, commands.PR_OPENED, REPLY),
    writable=("**",),  # the contract narrows this when the commits are published
    shortcut=detect_external_push,
)
REVISE = replace(
    BUILD,
    name="revise",
    prompt=PromptTemplate("forge/revise.md", _VARIABLES),
    continues=BUILD.name,  # after an amendment, a revision goes on as a build
    shortcut=lambda attempt: (
        DocsChangeRejected() if attempt.change.is_paperwork else detect_external_push(attempt)
    ),
)
