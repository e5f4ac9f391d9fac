"""A rendered prompt, and the parts in which an agent's CLI is given it."""

import re
from typing import NamedTuple

_HEADING = re.compile(r"(?m)^# .*")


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
        """The rest, under the prompt's first heading, so that it still names its step."""
        heading, rest = _HEADING.search(self.stable_part), self.text[self.stable_length :]
        return f"{heading[0]}\n\n{rest.lstrip()}" if heading else rest
