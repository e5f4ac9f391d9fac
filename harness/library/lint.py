"""All that can be told to be wrong with a library, without running it."""

import inspect
import re
from collections.abc import Iterator

from harness.channel.call import HarnessCommand
from harness.channel.commands import SHARED
from harness.errors import BadInput
from harness.library import wording
from harness.library.edition import (
    MOST_BYTES,
    SCRIPTS,
    SKILLS,
    Edition,
    is_a_template,
    is_equipment,
)
from harness.library.equipment import GUIDE, scripts_in, skills_in
from harness.library.problems import Problem, Vocabulary
from harness.library.reading import Reader
from harness.records.config import CONFIG_FILE, parse_config
from harness.records.documents import decode, suggestion
from harness.records.ticket import PLATFORM
from harness.steps.catalog import Catalog
from harness.steps.prompts import REMINDER, RESUMED, with_the_usual
from harness.workspaces.mirror import Mirror

MOST_SKILL_LINES = 500


def lint(edition: Edition, catalog: Catalog) -> list[Problem]:
    vocabulary = _vocabulary(catalog)
    found = [
        *Reader(edition, vocabulary).read_all(vocabulary.templates),
        *_about_the_texts(edition, vocabulary),
        *_about_the_skills(edition),
        *_about_the_scripts(edition),
    ]
    # A fragment is read once for each directive that includes it.
    once = {(p.path, p.line or 0, p.code, p.message.partition(" in ")[0]): p for p in found[::-1]}
    return [once[key] for key in sorted(once)]


def lint_commit(mirror: Mirror, commit: str, catalog: Catalog) -> list[Problem]:
    try:
        return lint(Edition.at(mirror, commit), catalog)
    except BadInput as error:
        return [Problem(code="unreadable", message=str(error), path=".")]


def _vocabulary(catalog: Catalog) -> Vocabulary:
    steps, flows = catalog.agent_steps, catalog.flows.values()
    commands = {c.name: c for c in (*SHARED, *(c for step in steps for c in step.commands))}
    hooks = {f"hook {hook.name}": () for step in steps for hook in step.hooks}
    return Vocabulary(
        templates=[
            *(with_the_usual(step.prompt) for step in steps),
            REMINDER,
            RESUMED,
            *catalog.templates,
        ],
        commands={name: _options(command) for name, command in commands.items()} | hooks,
        states={*catalog.ends, *(state for flow in flows for state in flow.live_states)},
        gates={gate for flow in flows for gate in flow.gates},
        roles={*catalog.agent_roles, PLATFORM},
        steps=catalog.steps,
    )


def _options(command: HarnessCommand) -> list[str]:
    names = list(inspect.signature(command.function).parameters)[1:]
    return [f"--{name.replace('_', '-')}" for name in names]


def _about_the_texts(edition: Edition, vocabulary: Vocabulary) -> Iterator[Problem]:
    for path, content in edition.files.items():
        is_prose = is_a_template(path) or (is_equipment(path) and path.endswith(".md"))
        if not (is_prose or path.startswith(SCRIPTS) or path == CONFIG_FILE):
            continue
        try:
            text = decode(content, "it", MOST_BYTES)
            if path == CONFIG_FILE:
                parse_config(text, "it")
        except BadInput as error:
            yield Problem(code="unreadable", message=str(error)[2:].lstrip(":, "), path=path)
        else:
            yield from wording.problems_in(path, text, vocabulary)
        if marker := re.search(r"(?m)^<{7} ", edition.text(path)):
            line = marker.string.count("\n", 0, marker.start()) + 1
            yield Problem(code="syntax", message="a merge is not settled.", path=path, line=line)
        role = path.removeprefix("roles/").removesuffix(".md")
        if path == f"roles/{role}.md" and role not in (*vocabulary.roles, "precedence"):
            said = f"there is no such role{suggestion(role, vocabulary.roles)}."
            yield Problem(code="unknown-role", message=said, path=path)


def _about_the_skills(edition: Edition) -> Iterator[Problem]:
    skills = skills_in(edition)
    for skill in skills:
        if not skill.description:
            said = "it needs a `description:` line between two `---` lines, at its top."
            yield Problem(code="missing-description", message=said, path=skill.source, line=1)
        if (lines := len(edition.text(skill.source).splitlines())) > MOST_SKILL_LINES:
            said = (
                f"it has {lines} lines, and the limit is {MOST_SKILL_LINES}. Move the details "
                "into files beside it."
            )
            line = MOST_SKILL_LINES + 1
            yield Problem(code="skill-too-long", message=said, path=skill.source, line=line)
    folders = {path.split("/")[1] for path in edition.files if path.startswith(SKILLS)}
    for name in folders - {skill.name for skill in skills}:
        if not name.startswith("."):
            said = f"a skill is a folder with a {GUIDE}, which describes it."
            yield Problem(code="missing-description", message=said, path=f"{SKILLS}{name}")


def _about_the_scripts(edition: Edition) -> Iterator[Problem]:
    for script in scripts_in(edition):
        if not script.description:
            said = "it needs a `# description:` line, by which agents choose it."
            yield Problem(code="missing-description", message=said, path=script.source, line=1)
        first = edition.files[script.source].partition(b"\n")[0]
        if not first.startswith(b"#!") or first.endswith(b"\r"):
            said = "it must begin with `#!`, and be saved with Unix line endings and no BOM."
            yield Problem(code="not-runnable", message=said, path=script.source, line=1)
