"""The rules come from the base branch, so that a change cannot write its own exam."""

import re
from typing import NamedTuple

from harness.checks.projects import Project, config_for, recognise
from harness.checks.reserved import glossary_at
from harness.errors import BadInput, Obstacle
from harness.records.config import CONFIG_FILE, RepoConfig, parse_config
from harness.records.documents import decode
from harness.records.glossary import GLOSSARY_FILE
from harness.text import clip, listing, one_line
from harness.workspaces.mirror import Mirror

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
MAX_INSTRUCTION_CHARACTERS = 32_000


class Rules(NamedTuple):
    config: RepoConfig
    notice: str = ""  # for a person, when the configuration had to be guessed


def rules_at(mirror: Mirror, tip: str, branch: str, stand_in: str = "") -> Rules:
    if (stored := mirror.read(tip, CONFIG_FILE)) is not None:
        place = f"{CONFIG_FILE} on {branch}"
        unused = f"--config is not used, since there is an {place}." if stand_in else ""
        return Rules(parse_config(decode(stored, place), place), unused)
    if CONFIG_FILE in mirror.files(tip, recursive=False):
        raise BadInput(
            f"{CONFIG_FILE} on {branch} is a link that leads to no file in the repository."
        )
    if stand_in:
        return Rules(parse_config(stand_in, "--config"))
    projects = projects_at(mirror, tip)
    found = ", ".join(project.name for project in projects)
    using = f"Using what `openflows init` detects: {found}." if projects else _NO_CHECKS
    return Rules(config_for(projects), f"{branch} has no {CONFIG_FILE}. {using}")


_REMOVE = "Remove them from the base branch, then retry."
_NO_CHECKS = "No test runner was detected, so no change can be verified without a person."


def require_a_whole_checkout(mirror: Mirror, tip: str) -> None:
    """An agent would work, and a change be judged, on a tree with holes in it."""
    files = mirror.files(tip)
    if submodules := [path for path, entry in files.items() if entry.mode == "160000"]:
        raise Obstacle(
            f"A workspace cannot check out submodules, such as {listing(submodules)}. {_REMOVE}",
            public=True,
        )
    for path in (path for path in files if path.rpartition("/")[2] == ".gitattributes"):
        if re.search(r"(?m)^[^#\n]*\sfilter=lfs\b", _text(mirror, tip, path)):
            raise Obstacle(
                f"A workspace cannot check out Git LFS files, which {one_line(path)} names. "
                f"{_REMOVE}",
                public=True,
            )


def projects_at(mirror: Mirror, commit: str) -> list[Project]:
    return recognise(mirror.files(commit), lambda path: _text(mirror, commit, path))


def instructions_at(mirror: Mirror, tip: str) -> dict[str, str]:
    """The repository's own instructions for agents. One file often links to the other."""
    top = mirror.files(tip, recursive=False)
    names = (name for name in reversed(INSTRUCTION_FILES) if name.partition("/")[0] in top)
    texts = {_text(mirror, tip, name).strip(): name for name in names}
    texts[glossary_at(mirror, tip).strip()] = GLOSSARY_FILE
    return {name: clip(text, MAX_INSTRUCTION_CHARACTERS) for text, name in texts.items() if text}


def _text(mirror: Mirror, commit: str, path: str) -> str:
    return (mirror.read(commit, path) or b"").decode("utf-8-sig", errors="replace")
