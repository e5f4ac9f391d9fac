"""Skills and scripts: the library's files that an agent gets whole, and picks by description."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness.base.text import one_line
from harness.prompts.snapshot import SCRIPTS, SKILLS, PromptSnapshot

SKILL_FILE = "SKILL.md"
SANDBOX_FOLDER = "/etc/openflows"
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---", re.S | re.M)
_SKILL_DESCRIPTION = re.compile(r"^description:[ \t>|+-]*(.*(?:\n+[ \t]+\S.*)*)", re.M)
_SCRIPT_DESCRIPTION = re.compile(r"^(?:#|//)[ \t]*description:(.*)", re.M | re.I)


class LibraryItem(NamedTuple):
    name: str
    description: str
    source: str  # in the library

    @property
    def path(self) -> str:
        return f"{SANDBOX_FOLDER}/{self.source}"


def list_skills(edition: PromptSnapshot, only: Collection[str] | None = None) -> list[LibraryItem]:
    found = []
    for path in sorted(edition.files):
        named = re.fullmatch(rf"{SKILLS}([^/]+)/{re.escape(SKILL_FILE)}", path)
        if named and (only is None or named[1] in only):
            head = _FRONT_MATTER.match(edition.text(path))
            found.append(
                LibraryItem(
                    named[1], _find_description(_SKILL_DESCRIPTION, head[1] if head else ""), path
                )
            )
    return found


def list_scripts(edition: PromptSnapshot) -> list[LibraryItem]:
    return [
        LibraryItem(
            path.removeprefix(SCRIPTS),
            _find_description(_SCRIPT_DESCRIPTION, edition.text(path)),
            path,
        )
        for path in sorted(edition.files)
        if re.fullmatch(rf"{SCRIPTS}[^/.][^/]*", path)
    ]


def sandbox_files(edition: PromptSnapshot, skills: Sequence[LibraryItem]) -> dict[str, bytes]:
    """Those skills' files and every script, by their paths in a sandbox."""
    folders = (SCRIPTS, *(skill.source.removesuffix(SKILL_FILE) for skill in skills))
    return {
        f"{SANDBOX_FOLDER}/{p}": data for p, data in edition.files.items() if p.startswith(folders)
    }


def _find_description(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    return one_line(found[1].strip().strip("\"'"), 500) if found else ""
