"""The variables that every step's prompt is given, besides its own."""

import shlex
from typing import NamedTuple

from harness.config.repo_config import Check, RepoConfig
from harness.prompts.skills import LibrarySkillOrScript
from harness.prompts.templates import PromptTemplate
from harness.runner.step import AgentStep
from harness.tickets.checkpoint import StopCause
from harness.tickets.discussion import Discussion
from harness.tickets.ticket import Ticket


class Lesson(NamedTuple):
    id: str
    role: str
    text: str

    @classmethod
    def of(cls, ticket: Ticket) -> "Lesson":
        return cls(ticket.id, str(ticket.facts["role"]), ticket.title)


class StepInfo(NamedTuple):
    """A step, as a template sees it."""

    name: str
    role: str
    finish: str
    output: bool
    needs_setup: bool
    has_a_shelf: bool  # it can save scripts
    can_commit: bool

    @classmethod
    def of(cls, step: AgentStep) -> "StepInfo":
        can_save = any(command.name == "script save" for command in step.commands)
        return cls(
            name=step.name,
            role=step.role,
            finish=step.finish,
            output=bool(step.output),
            needs_setup=step.needs_setup,
            has_a_shelf=can_save,
            can_commit=bool(step.writable),
        )


class ResumeInfo(NamedTuple):
    """What the agent is told about the checkpoint that it resumes from."""

    cause: StopCause
    has_conversation: bool
    has_files: bool  # false if the checkpoint could not be restored
    has_moved: bool  # the branch has moved, so the saved work was applied as edits
    patch: str  # the path of the edits that no longer apply
    left_out: tuple[str, ...]


class Standing(NamedTuple):
    """Where the work stands, for an agent that goes on from an earlier attempt or step."""

    is_a_new_step: bool
    unchanged: list[str]  # the titles of the sections that the conversation already holds
    commits: list[str]  # the branch's own, each as its short hash and subject
    is_a_change: bool  # only a change has the two below
    has_red_proof: bool
    pr_title: str


_COMMON_VARIABLES = {
    "ticket": Ticket,
    "discussion": Discussion,
    "step": StepInfo,
    "config": RepoConfig,
    "contract_path": str,
    "check_commands": dict,
    "instructions": dict,
    "contributing": dict,
    "recent_commits": list,
    "has_saved_scripts": bool,
    "skills": list[LibrarySkillOrScript],
    "scripts": list[LibrarySkillOrScript],
    "lessons": list[Lesson],
    "at_hand": dict,
    "egress": tuple,
    "minutes": float,
    "conflicts": list,
    "setup_failure": str,
}
REMINDER = PromptTemplate("shared/reminder.md", {"step": StepInfo})
STALLED = PromptTemplate(
    "shared/stalled.md", {"step": StepInfo, "repeated_call": str}, is_optional=True
)
OVERFLOWED = PromptTemplate("shared/overflowed.md", {"step": StepInfo}, is_optional=True)
STANDING = PromptTemplate(
    "shared/standing.md", {"step": StepInfo, "work": Standing}, is_optional=True
)
SYSTEM = PromptTemplate("shared/system.md", {"step": StepInfo}, is_optional=True)
RESUMED = PromptTemplate(
    "shared/resumed.md", {"step": StepInfo, "earlier": ResumeInfo}, is_optional=True
)
GUIDANCE = PromptTemplate("shared/guidance.md", {"said": list}, is_optional=True)
CONVERSATION_TEMPLATES = (GUIDANCE, REMINDER, STALLED, OVERFLOWED, STANDING, SYSTEM, RESUMED)


def format_check_command(check: Check) -> str:
    """The check as a command that can be pasted into a shell at the repository's root."""
    command = check.run.strip().replace("{report}", "/tmp/report.xml")
    if "{report_dir}" in command:
        command = f"mkdir -p /tmp/reports; {command.replace('{report_dir}', '/tmp/reports')}"
    if check.cwd == ".":
        return command
    end = "\n" if "\n" in command or "#" in command else ""  # of a comment or a here-document
    return f"(cd {shlex.quote(check.cwd)}; {command}{end})"


def with_common_variables(prompt: PromptTemplate) -> PromptTemplate:
    return PromptTemplate(
        prompt.path, {**_COMMON_VARIABLES, **prompt.variables}, prompt.is_optional
    )
