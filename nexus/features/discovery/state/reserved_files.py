"""The files that belong to a discovery. An agent changes one only if its step names it."""

from collections.abc import Collection

from harness.base.errors import NotAllowedError
from harness.base.globs import GlobSet
from harness.base.text import clip, format_list
from harness.checks.base_rules import MAX_INSTRUCTION_CHARACTERS
from harness.config.repo_config import DESIGN_FILE
from harness.git.mirror import GitMirror
from harness.runner.attempt import Attempt
from harness.runner.extension import PromptVariables
from harness.runner.step import AgentStep
from nexus.features.discovery.documents.glossary_file import GLOSSARY_FILE

RULES_FILE = "discovery/rules.yaml"  # where it is absent, these names are the repository's own
DECISIONS = "docs/decisions/**"
CONSTRAINTS_FILE = "project.constraints.yaml"
RESERVED = (
    "discovery/*.yaml",
    "stories/S[0-9]*/**",
    DECISIONS,
    GLOSSARY_FILE,
    CONSTRAINTS_FILE,
    DESIGN_FILE,
)


def has_discovery(mirror: GitMirror, tip: str) -> bool:
    is_possible = RULES_FILE.partition("/")[0] in mirror.list_files(tip, recursive=False)
    return is_possible and mirror.read(tip, RULES_FILE) is not None


def read_glossary(mirror: GitMirror, tip: str) -> str:
    stored = mirror.read(tip, GLOSSARY_FILE) if has_discovery(mirror, tip) else None
    return (stored or b"").decode("utf-8-sig", errors="replace")


def add_glossary(attempt: Attempt, variables: PromptVariables) -> PromptVariables:
    return {"instructions": with_glossary(attempt, variables["instructions"])}


def with_glossary(attempt: Attempt, instructions: dict[str, str]) -> dict[str, str]:
    """Add the glossary to the agents' instructions, dropping any file that is a link to it."""
    glossary = clip(read_glossary(attempt.mirror, attempt.tip).strip(), MAX_INSTRUCTION_CHARACTERS)
    others = {name: text for name, text in instructions.items() if text != glossary}
    return others | {GLOSSARY_FILE: glossary} if glossary else instructions


def require_unreserved(attempt: Attempt, step: AgentStep, paths: Collection[str]) -> None:
    reserved = GlobSet(set(RESERVED) - set(step.writable))
    changed = sorted(path for path in paths if path in reserved)
    if changed and has_discovery(attempt.mirror, attempt.tip):
        raise NotAllowedError(
            f"The product's discovery keeps {format_list(changed)}, so this step may not change "
            "that. Undo it, and say in your notes what should be different."
        )
