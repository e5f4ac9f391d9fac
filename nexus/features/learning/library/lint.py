"""All that can be told to be wrong with a library, without running it."""

import inspect
import re
from collections.abc import Iterator

from harness.base.errors import InputError
from harness.config.parsing import decode_text, did_you_mean
from harness.config.repo_config import CONFIG_FILE, parse_config
from harness.git.mirror import GitMirror
from harness.prompts.skills import SKILL_FILE, list_scripts, list_skills
from harness.prompts.snapshot import (
    MAX_BYTES,
    SCRIPTS,
    SKILLS,
    PromptSnapshot,
    is_skill_or_script,
    is_template,
)
from harness.runner.command import HarnessCommand
from harness.runner.common_commands import COMMON_COMMANDS
from harness.runner.engine import FlowCatalog
from harness.runner.prompt_variables import REMINDER, RESUMED, with_common_variables
from harness.runner.ticket_context import TicketContext
from harness.tickets.evidence import Finding
from harness.tickets.ticket import NEXUS_ROLE
from nexus.features.learning.library import lint_problems
from nexus.features.learning.library.lint_problems import LintProblem, LintVocabulary
from nexus.features.learning.library.template_linter import TemplateLinter

MAX_SKILL_LINES = 500


def lint_library(edition: PromptSnapshot, catalog: FlowCatalog) -> list[LintProblem]:
    vocabulary = _build_vocabulary(catalog)
    found = [
        *TemplateLinter(edition, vocabulary).lint_all(vocabulary.templates),
        *_lint_texts(edition, vocabulary),
        *_lint_skills(edition),
        *_lint_scripts(edition),
    ]
    # A fragment is read once for each directive that includes it.
    once = {(p.path, p.line or 0, p.code, p.message.partition(" in ")[0]): p for p in found[::-1]}
    return [once[key] for key in sorted(once)]


def lint_commit(mirror: GitMirror, commit: str, catalog: FlowCatalog) -> list[LintProblem]:
    try:
        return lint_library(PromptSnapshot.from_commit(mirror, commit), catalog)
    except InputError as error:
        return [LintProblem(code="unreadable", message=str(error), path=".")]


def _build_vocabulary(catalog: FlowCatalog) -> LintVocabulary:
    steps, flows = catalog.agent_steps, catalog.flows.values()
    commands = {
        c.name: c for c in (*COMMON_COMMANDS, *(c for step in steps for c in step.commands))
    }
    hooks = {f"hook {hook.name}": () for step in steps for hook in step.hooks}
    return LintVocabulary(
        templates=[
            *(with_common_variables(step.prompt) for step in steps),
            REMINDER,
            RESUMED,
            *catalog.templates,
        ],
        commands={name: _options(command) for name, command in commands.items()} | hooks,
        states={*catalog.final_states, *(state for flow in flows for state in flow.live_states)},
        gates={gate for flow in flows for gate in flow.gates},
        roles={*catalog.agent_roles, NEXUS_ROLE},
        steps=catalog.steps,
    )


def _options(command: HarnessCommand) -> list[str]:
    names = list(inspect.signature(command.function).parameters)[1:]
    return [f"--{name.replace('_', '-')}" for name in names]


def _lint_texts(edition: PromptSnapshot, vocabulary: LintVocabulary) -> Iterator[LintProblem]:
    for path, content in edition.files.items():
        is_prose = is_template(path) or (is_skill_or_script(path) and path.endswith(".md"))
        if not (is_prose or path.startswith(SCRIPTS) or path == CONFIG_FILE):
            continue
        try:
            text = decode_text(content, "it", MAX_BYTES)
            if path == CONFIG_FILE:
                parse_config(text, "it")
        except InputError as error:
            yield LintProblem(code="unreadable", message=str(error)[2:].lstrip(":, "), path=path)
        else:
            yield from lint_problems.lint_prose(path, text, vocabulary)
        if marker := re.search(r"(?m)^<{7} ", edition.text(path)):
            line = marker.string.count("\n", 0, marker.start()) + 1
            yield LintProblem(
                code="syntax", message="a merge is not settled.", path=path, line=line
            )
        role = path.removeprefix("roles/").removesuffix(".md")
        if path == f"roles/{role}.md" and role not in (*vocabulary.roles, "precedence"):
            said = f"there is no such role{did_you_mean(role, vocabulary.roles)}."
            yield LintProblem(code="unknown-role", message=said, path=path)


def _lint_skills(edition: PromptSnapshot) -> Iterator[LintProblem]:
    skills = list_skills(edition)
    for skill in skills:
        if not skill.description:
            said = "it needs a `description:` line between two `---` lines, at its top."
            yield LintProblem(code="missing-description", message=said, path=skill.source, line=1)
        if (lines := len(edition.text(skill.source).splitlines())) > MAX_SKILL_LINES:
            said = (
                f"it has {lines} lines, and the limit is {MAX_SKILL_LINES}. Move the details "
                "into files beside it."
            )
            line = MAX_SKILL_LINES + 1
            yield LintProblem(code="skill-too-long", message=said, path=skill.source, line=line)
    folders = {path.split("/")[1] for path in edition.files if path.startswith(SKILLS)}
    for name in folders - {skill.name for skill in skills}:
        if not name.startswith("."):
            said = f"a skill is a folder with a {SKILL_FILE}, which describes it."
            yield LintProblem(code="missing-description", message=said, path=f"{SKILLS}{name}")


def _lint_scripts(edition: PromptSnapshot) -> Iterator[LintProblem]:
    for script in list_scripts(edition):
        if not script.description:
            said = "it needs a `# description:` line, by which agents choose it."
            yield LintProblem(code="missing-description", message=said, path=script.source, line=1)
        first = edition.files[script.source].partition(b"\n")[0]
        if not first.startswith(b"#!") or first.endswith(b"\r"):
            said = "it must begin with `#!`, and be saved with Unix line endings and no BOM."
            yield LintProblem(code="not-runnable", message=said, path=script.source, line=1)


# FOLDED: What a change to the library is held to, beyond its own checks.
def lint_findings(context: TicketContext, commit: str) -> list[Finding]:
    if not context.ticket.in_library:
        return []
    return [
        Finding(code="library-lint", severity="reject", message=str(p), path=p.path, line=p.line)
        for p in lint_commit(context.mirror, commit, context.engine.catalog)
    ]
