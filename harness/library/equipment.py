"""Skills and scripts: the library's files that an agent gets whole, and picks by description."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness.library.edition import SCRIPTS, SKILLS, Edition
from harness.text import one_line

GUIDE = "SKILL.md"
INSIDE = "/etc/openflows"
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---", re.S | re.M)
_OF_A_SKILL = re.compile(r"^description:[ \t>|+-]*(.*(?:\n+[ \t]+\S.*)*)", re.M)
_OF_A_SCRIPT = re.compile(r"^(?:#|//)[ \t]*description:(.*)", re.M | re.I)


class Item(NamedTuple):
    name: str
    description: str
    source: str  # in the library

    @property
    def path(self) -> str:
        return f"{INSIDE}/{self.source}"


def skills_in(edition: Edition, only: Collection[str] | None = None) -> list[Item]:
    found = []
    for path in sorted(edition.files):
        named = re.fullmatch(rf"{SKILLS}([^/]+)/{re.escape(GUIDE)}", path)
        if named and (only is None or named[1] in only):
            head = _FRONT_MATTER.match(edition.text(path))
            found.append(Item(named[1], _described(_OF_A_SKILL, head[1] if head else ""), path))
    return found


def scripts_in(edition: Edition) -> list[Item]:
    return [
        Item(path.removeprefix(SCRIPTS), _described(_OF_A_SCRIPT, edition.text(path)), path)
        for path in sorted(edition.files)
        if re.fullmatch(rf"{SCRIPTS}[^/.][^/]*", path)
    ]


def files_of(edition: Edition, skills: Sequence[Item]) -> dict[str, bytes]:
    """Those skills' files and every script, by their paths in a sandbox."""
    folders = (SCRIPTS, *(skill.source.removesuffix(GUIDE) for skill in skills))
    return {f"{INSIDE}/{p}": data for p, data in edition.files.items() if p.startswith(folders)}


def _described(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    return one_line(found[1].strip().strip("\"'"), 500) if found else ""
