"""The files that belong to a discovery. An agent changes one only if its step names it."""

from harness.git.mirror import GitMirror
from nexus.features.discovery.documents.glossary_file import GLOSSARY_FILE

RULES_FILE = "discovery/rules.yaml"  # where it is absent, these names are the repository's own
DECISIONS = "docs/decisions/**"
DESIGN_FILE = "design-system/MASTER.md"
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
