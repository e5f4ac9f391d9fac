"""FORGE's steps."""

from dataclasses import replace

from forge_agent import commands
from forge_agent.hooks.table import HOOKS
from harness import shipped
from harness.records.change import Abandoned
from harness.steps.attempt import Attempt
from harness.steps.pushes import persons_push
from harness.steps.step import AgentStep

_TEMPLATES = shipped.TEMPLATES / "forge"


def _variables(attempt: Attempt) -> dict[str, object]:
    change = attempt.change
    contract = attempt.contract if change.contract else None
    return {
        "contract": contract,
        "red": change.red,
        "theirs": change.theirs,
        "story": change.story,
        "rethink": change.rethink,
    }


PLAN = AgentStep(
    name="plan",
    role="forge",
    prompt=_TEMPLATES / "plan.md",
    finish="Write the contract, run `openflows-harness handoff write`, then exit.",
    commands=(commands.STATUS_SET, commands.HANDOFF_WRITE, commands.PR_GET),
    hooks=HOOKS,
    variables=_variables,
    files=Attempt.contract_file,
)
BUILD = replace(
    PLAN,
    name="build",
    prompt=_TEMPLATES / "build.md",
    finish=(
        "Commit, run `openflows-harness pr opened` and `openflows-harness handoff write`, then "
        "exit; or ask a person with `openflows-harness status set blocked --reason TEXT`."
    ),
    commands=(*PLAN.commands, commands.TESTS_RED, commands.PR_OPENED, commands.ARCHITECT_ASK),
    writable=("**",),  # the contract narrows this when the commits are published
    shortcut=persons_push,
)
REVISE = replace(
    BUILD,
    name="revise",
    prompt=_TEMPLATES / "revise.md",
    shortcut=lambda attempt: Abandoned() if attempt.change.is_paperwork else persons_push(attempt),
)
