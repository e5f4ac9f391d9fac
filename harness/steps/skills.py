"""The operator's skills: guides that an agent reads when its work calls for one."""

import re
from typing import NamedTuple

from harness.records.documents import read_text
from harness.records.registry import Agent
from harness.settings import Settings
from harness.text import one_line

_INSIDE = "/etc/openflows/skills"


class Skill(NamedTuple):
    name: str
    description: str
    files: dict[str, bytes]  # by their paths in a sandbox

    @property
    def path(self) -> str:
        return f"{_INSIDE}/{self.name}/SKILL.md"


def skills_of(agent: Agent, settings: Settings) -> list[Skill]:
    """Those of its skills that this host has. `doctor` names the others."""
    found = []
    for guide in sorted((settings.home / "skills").glob("*/SKILL.md")):
        folder = guide.parent
        if folder.name in agent.skills:
            described = re.search(r"(?m)^description:[\s>|\"'-]*(.+?)[\"'\r]*$", read_text(guide))
            paths = (p for p in folder.rglob("*") if p.is_file() and ".git" not in p.parts)
            files = {f"{_INSIDE}/{p.relative_to(folder.parent)}": p.read_bytes() for p in paths}
            found.append(
                Skill(folder.name, one_line(described[1], 500) if described else "", files)
            )
    return found
