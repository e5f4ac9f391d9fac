"""Lint a library's templates, skills and scripts, without running any of them."""

import inspect
import re
from collections.abc import Iterator

from harness.base.errors import InputError
from harness.config.parsing import decode_text, did_you_mean
from harness.config.repo_config import CONFIG_FILE, parse_config
from harness.git.mirror import GitMirror
from harness.prompts import snapshot
from harness.prompts.skills import SKILL_FILE, list_scripts, list_skills
from harness.prompts.snapshot import SCRIPTS, SKILLS, PromptLibrarySnapshot, is_template
from harness.runner.command import HarnessCommand
from harness.runner.common_commands import COMMON_COMMANDS
from harness.runner.engine import FlowCatalog
from harness.runner.prompt_variables import (
    CONVERSATION_TEMPLATES,
    with_common_variables,
)
from harness.runner.ticket_context import TicketContext
from harness.tickets.evidence import Finding
from harness.tickets.ticket import NEXUS_ROLE
from nexus.features.learning.library import lint_problems
from nexus.features.learning.library.lint_problems import KnownPromptNames, LintProblem
from nexus.features.learning.library.template_linter import TemplateLinter

MAX_SKILL_LINES = 500


def lint_library(library: PromptLibrarySnapshot, catalog: FlowCatalog) -> list[LintProblem]:
    vocabulary = _build_vocabulary(catalog)
    found = [
        *TemplateLinter(library, vocabulary).lint_all(vocabulary.templates),
        *_lint_texts(library, vocabulary),
        *_lint_skills(library),
        *_lint_scripts(library),
    ]
    # A fragment is read once for each directive that includes it.
    unique = {(p.path, p.line or 0, p.code, p.message.partition(" in ")[0]): p for p in found[::-1]}
    return [unique[key] for key in sorted(unique)]


def lint_commit(mirror: GitMirror, commit: str, catalog: FlowCatalog) -> list[LintProblem]:
    try:
        return lint_library(PromptLibrarySnapshot.from_commit(mirror, commit), catalog)
    except InputError as error:
        return [LintProblem(code="unreadable", message=str(error), path=".")]


def _build_vocabulary(catalog: FlowCatalog) -> KnownPromptNames:
    steps, flows = catalog.agent_steps, catalog.flows.values()
    commands = (*COMMON_COMMANDS, *(command for step in steps for command in step.commands))
    prompts = [with_common_variables(step.prompt) for step in steps]
    hooks = {f"hook {hook.name}": () for step in steps for hook in step.hooks}
    return KnownPromptNames(
        templates=[*prompts, *CONVERSATION_TEMPLATES, *catalog.templates],
        commands={command.name: _list_options(command) for command in commands} | hooks,
        states={*catalog.final_states, *(state for flow in flows for state in flow.live_states)},
        gates={gate for flow in flows for gate in flow.gates},
        roles={*catalog.agent_roles, NEXUS_ROLE},
        steps=catalog.steps,
    )


def _list_options(command: HarnessCommand) -> list[str]:
    names = list(inspect.signature(command.function).parameters)[1:]
    return [f"--{name.replace('_', '-')}" for name in names]


def _lint_texts(
    library: PromptLibrarySnapshot, vocabulary: KnownPromptNames
) -> Iterator[LintProblem]:
    for path, content in library.files.items():
        is_prose = is_template(path) or (snapshot.is_skill_or_script(path) and path.endswith(".md"))
        if not (is_prose or path.startswith(SCRIPTS) or path == CONFIG_FILE):
            continue
        try:
            text = decode_text(content, "it", snapshot.MAX_BYTES)
            if path == CONFIG_FILE:
                parse_config(text, "it")
        except InputError as error:
            yield LintProblem(code="unreadable", message=str(error)[2:].lstrip(":, "), path=path)
        else:
            yield from lint_problems.lint_prose(path, text, vocabulary)
        if marker := re.search(r"(?m)^<{7} ", library.text(path)):
            line = marker.string.count("\n", 0, marker.start()) + 1
            why = "a merge is not settled."
            yield LintProblem(code="syntax", message=why, path=path, line=line)
        role = path.removeprefix("roles/").removesuffix(".md")
        if path == f"roles/{role}.md" and role not in (*vocabulary.roles, "precedence"):
            why = f"there is no such role{did_you_mean(role, vocabulary.roles)}."
            yield LintProblem(code="unknown-role", message=why, path=path)


def _lint_skills(library: PromptLibrarySnapshot) -> Iterator[LintProblem]:
    skills = list_skills(library)
    for skill in skills:
        if not skill.description:
            why = "it needs a `description:` line between two `---` lines, at its top."
            yield LintProblem(code="missing-description", message=why, path=skill.source, line=1)
        if (lines := len(library.text(skill.source).splitlines())) > MAX_SKILL_LINES:
            why = (
                f"it has {lines} lines, and the limit is {MAX_SKILL_LINES}. Move the details "
                "into files beside it."
            )
            line = MAX_SKILL_LINES + 1
            yield LintProblem(code="skill-too-long", message=why, path=skill.source, line=line)
    folders = {path.split("/")[1] for path in library.files if path.startswith(SKILLS)}
    for name in folders - {skill.name for skill in skills}:
        if not name.startswith("."):
            why = f"a skill is a folder with a {SKILL_FILE}, which describes it."
            yield LintProblem(code="missing-description", message=why, path=f"{SKILLS}{name}")


def _lint_scripts(library: PromptLibrarySnapshot) -> Iterator[LintProblem]:
    for script in list_scripts(library):
        if not script.description:
            why = "it needs a `# description:` line, by which agents choose it."
            yield LintProblem(code="missing-description", message=why, path=script.source, line=1)
        first = library.files[script.source].partition(b"\n")[0]
        if not first.startswith(b"#!") or first.endswith(b"\r"):
            why = "it must begin with `#!`, and be saved with Unix line endings and no BOM."
            yield LintProblem(code="not-runnable", message=why, path=script.source, line=1)


def lint_findings(context: TicketContext, commit: str) -> list[Finding]:
    """The lint problems of a change to the library, as findings that reject it."""
    if not context.ticket.in_library:
        return []
    return [
        Finding(code="library-lint", severity="reject", message=str(p), path=p.path, line=p.line)
        for p in lint_commit(context.mirror, commit, context.engine.catalog)
    ]
