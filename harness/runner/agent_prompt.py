"""A rendered prompt, and the parts in which an agent's CLI is given it."""

import re
from collections.abc import Collection
from typing import NamedTuple

from harness.base.record import digest

_FENCE = re.compile(r"`{3,}")


class AgentPrompt(NamedTuple):
    text: str
    sources: tuple[str, ...]  # the library's files that went into it
    stable_length: int = 0  # of its beginning, which is the same for every ticket
    lessons: tuple[str, ...] = ()

    def followed_by(self, other: "AgentPrompt") -> "AgentPrompt":
        text, sources = f"{self.text}\n{other.text}", self.sources + other.sources
        return self._replace(text=text, sources=sources)

    @property
    def stable_part(self) -> str:
        return self.text[: self.stable_length]

    @property
    def ticket_part(self) -> str:
        """The rest, under the prompt's title if it has one, so that it still names its step."""
        titled = (s for s in _split_sections(self.stable_part) if s.startswith("# "))
        title, rest = next(titled, "").partition("\n")[0], self.text[self.stable_length :]
        return f"{title}\n\n{rest.lstrip()}" if title else rest

    @property
    def section_hashes(self) -> tuple[str, ...]:
        return tuple(_hash(s) for s in _split_sections(self.text) if s.startswith("## "))

    def without(self, told: Collection[str]) -> tuple[str, list[str]]:
        """The text without the sections that have these hashes, and those sections' titles."""
        opening, *sections = _split_sections(self.text)
        new = (section for section in sections if _hash(section) not in told)
        titles = [s.partition("\n")[0].removeprefix("## ") for s in sections if _hash(s) in told]
        return "".join([opening, *new]), titles


def _split_sections(text: str) -> list[str]:
    """Split before each `# ` or `## ` heading that is not in a block of code."""
    sections: list[list[str]] = [[]]
    fence = ""
    for line in text.splitlines(keepends=True):
        if fence:
            fence = "" if line.rstrip() == fence else fence
        elif opening := _FENCE.match(line):
            fence = opening[0]
        elif line.startswith(("# ", "## ")):
            sections.append([])
        sections[-1].append(line)
    return ["".join(lines) for lines in sections]


def _hash(section: str) -> str:
    return digest(section.strip().encode(errors="replace"))[:16]
