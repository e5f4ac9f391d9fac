"""FORGE's hooks, and the two that are about the session as a whole."""

from forge_agent.hooks import subagents, tools
from harness import shipped
from harness.channel.hooks import Hook, HookEvent
from harness.errors import Refusal
from harness.library.templates import Template
from harness.records.ticket import Ticket
from harness.steps.prompts import About
from harness.steps.session import Session

MOST_STOP_REFUSALS = 3  # after that, the attempt runner judges the missing artifact

GREETING = Template(
    "forge/session_start.md", {"ticket": Ticket, "step": About, "contract_path": str}
)


def greet(session: Session, _: HookEvent) -> str:
    attempt, step = session.attempt, About.of(session.step)
    return attempt.render(
        GREETING, ticket=attempt.ticket, step=step, contract_path=attempt.contract_path
    )


def require_artifact(session: Session, _: HookEvent) -> str:
    refusals = int(session.memory.get("stop refusals", 0))
    if session.outcome or refusals >= MOST_STOP_REFUSALS:
        return ""
    session.memory["stop refusals"] = str(refusals + 1)
    raise Refusal(f"The step is not finished. {session.step.finish}")


_SCRIPTS = shipped.TEMPLATES / "forge/hooks"
HOOKS = (
    Hook(_SCRIPTS / "session_start.sh", "SessionStart", greet),
    Hook(_SCRIPTS / "pre_bash_guard.sh", "PreToolUse", tools.guard, "Bash|Write|Edit"),
    Hook(_SCRIPTS / "post_write_lint.sh", "PostToolUse", tools.format_written, "Write|Edit"),
    Hook(_SCRIPTS / "stop_require_artifact.sh", "Stop", require_artifact),
    Hook(_SCRIPTS / "pre_task_guard.sh", "PreToolUse", subagents.check_task, "Agent"),
    Hook(_SCRIPTS / "post_task_guard.sh", "PostToolUse", subagents.report_on_task, "Agent"),
)
