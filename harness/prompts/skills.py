"""The library's skills and scripts, which an agent gets as files and picks by description."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness.base.text import one_line
from harness.prompts.snapshot import SCRIPTS, SKILLS, PromptLibrarySnapshot

SKILL_FILE = "SKILL.md"
SANDBOX_FOLDER = "/etc/openflows"
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---", re.S | re.M)
_SKILL_DESCRIPTION = re.compile(r"^description:[ \t>|+-]*(.*(?:\n+[ \t]+\S.*)*)", re.M)
_SCRIPT_DESCRIPTION = re.compile(r"^(?:#|//)[ \t]*description:(.*)", re.M | re.I)


class LibrarySkillOrScript(NamedTuple):
    name: str
    description: str
    source: str  # in the library

    @property
    def path(self) -> str:
        return f"{SANDBOX_FOLDER}/{self.source}"


def list_skills(
    library: PromptLibrarySnapshot, only: Collection[str] | None = None
) -> list[LibrarySkillOrScript]:
    found = []
    for path in sorted(library.files):
        named = re.fullmatch(rf"{SKILLS}([^/]+)/{re.escape(SKILL_FILE)}", path)
        if named and (only is None or named[1] in only):
            head = _FRONT_MATTER.match(library.text(path))
            description = _describe(_SKILL_DESCRIPTION, head[1] if head else "")
            found.append(LibrarySkillOrScript(named[1], description, path))
    return found


def list_scripts(library: PromptLibrarySnapshot) -> list[LibrarySkillOrScript]:
    return [
        LibrarySkillOrScript(named[1], _describe(_SCRIPT_DESCRIPTION, library.text(path)), path)
        for path in sorted(library.files)
        if (named := re.fullmatch(rf"{SCRIPTS}([^/.][^/]*)", path))
    ]


def list_sandbox_files(
    library: PromptLibrarySnapshot, skills: Sequence[LibrarySkillOrScript]
) -> dict[str, bytes]:
    """Those skills' files and every script, by their paths in a sandbox."""
    folders = (SCRIPTS, *(skill.source.removesuffix(SKILL_FILE) for skill in skills))
    paths = (path for path in library.files if path.startswith(folders))
    return {f"{SANDBOX_FOLDER}/{path}": library.files[path] for path in paths}


def _describe(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    return one_line(found[1].strip().strip("\"'"), 500) if found else ""
