"""The list of FORGE's hooks, and the two that run when a session starts and stops."""

from forge_agent.hooks import subagents
from forge_agent.hooks.edits import check_edits
from forge_agent.hooks.tool_use import guard_tool_use
from harness import shipped
from harness.base.errors import NotAllowedError
from harness.prompts.templates import PromptTemplate
from harness.runner.command import AgentHook, HookInput
from harness.runner.prompt_variables import StepInfo
from harness.runner.session import AgentSession
from harness.tickets.ticket import Ticket

MAX_STOP_REFUSALS = 3  # after that, the attempt ends without an outcome

SESSION_START = PromptTemplate(
    "forge/session_start.md", {"ticket": Ticket, "step": StepInfo, "contract_path": str}
)


def render_session_start(session: AgentSession, _: HookInput) -> str:
    attempt, step = session.attempt, StepInfo.of(session.step)
    return attempt.render(
        SESSION_START, ticket=attempt.ticket, step=step, contract_path=attempt.contract_path
    )


def require_outcome(session: AgentSession, _: HookInput) -> str:
    refusals = int(session.memory.get("stop refusals", 0))
    if session.outcome or session.repeated_call or refusals >= MAX_STOP_REFUSALS:
        return ""
    session.memory["stop refusals"] = str(refusals + 1)
    raise NotAllowedError(f"The step is not finished. {session.step.finish}")


_SCRIPTS = shipped.TEMPLATES / "forge/hooks"
# For a step that keeps no edit.
READING_HOOKS = (
    AgentHook(_SCRIPTS / "pre_bash_guard.sh", "PreToolUse", guard_tool_use, "Bash|Write|Edit"),
    AgentHook(_SCRIPTS / "stop_require_artifact.sh", "Stop", require_outcome),
)
HOOKS = (
    *READING_HOOKS,
    AgentHook(_SCRIPTS / "session_start.sh", "SessionStart", render_session_start),
    AgentHook(_SCRIPTS / "post_write_lint.sh", "PostToolUse", check_edits, "Bash|Write|Edit"),
    AgentHook(_SCRIPTS / "pre_task_guard.sh", "PreToolUse", subagents.check_task_scope, "Agent"),
    AgentHook(_SCRIPTS / "post_task_guard.sh", "PostToolUse", subagents.check_task_result, "Agent"),
)
