"""Load the configuration from the base branch, so that a change cannot set its own checks."""

from typing import NamedTuple

from harness.base.errors import InputError
from harness.base.text import clip
from harness.config.parsing import decode_text
from harness.config.registry import WorkspacePolicy
from harness.config.repo_config import CONFIG_FILE, RepoConfig, parse_config
from harness.git.mirror import GitMirror
from harness.languages.catalog import detect_projects
from harness.languages.project import DetectedProject, propose_config
from harness.sandbox.programs import list_missing_programs

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
MAX_INSTRUCTION_CHARACTERS = 32_000
_CONTRIBUTING_FILES = (
    *("CONTRIBUTING.md", "CONTRIBUTING.rst", "CONTRIBUTING"),
    *(".github/CONTRIBUTING.md", ".github/CONTRIBUTING.rst"),
    *("docs/CONTRIBUTING.md", "docs/contributing.md", "docs/contributing.rst"),
)
MAX_CONTRIBUTING_CHARACTERS = 3000  # a longer guide costs tokens in every turn, and rarely helps


_NO_CHECKS = "No test runner was detected, so no change can be verified without a person."


class LoadedRepoConfig(NamedTuple):
    config: RepoConfig
    notice: str = ""  # for a person, when the configuration had to be guessed


def load_repo_config(
    mirror: GitMirror,
    tip: str,
    branch: str,
    fallback: str = "",
    policy: WorkspacePolicy | None = None,
) -> LoadedRepoConfig:
    """Use openflows.toml at `tip`, or else the `fallback` of --config, or else detect checks.

    Whoever will run the checks gives the `policy`, so that they suit the sandbox's programs.
    """
    place = f"{CONFIG_FILE} on {branch}"
    if (stored := mirror.read(tip, CONFIG_FILE)) is not None:
        unused = f"--config is not used, since there is an {place}." if fallback else ""
        return LoadedRepoConfig(parse_config(decode_text(stored, place), place), unused)
    if CONFIG_FILE in mirror.list_files(tip, recursive=False):
        raise InputError(f"{place} is a link that leads to no file in the repository.")
    if fallback:
        return LoadedRepoConfig(parse_config(fallback, "--config"))
    projects = detect_projects_at(mirror, tip)
    if policy:
        projects = [choose_runnable(project, policy) for project in projects]
    found = ", ".join(project.name for project in projects)
    using = f"Using what `openflows init` detects: {found}." if projects else _NO_CHECKS
    return LoadedRepoConfig(propose_config(projects), f"{branch} has no {CONFIG_FILE}. {using}")


def choose_runnable(project: DetectedProject, policy: WorkspacePolicy) -> DetectedProject:
    """Do without a missing package manager as `init` does, but only with the same packages."""
    other, missing = project.fallback, set(list_missing_programs(project.programs, policy))
    if missing and other and not other.has_other_versions and missing.isdisjoint(other.programs):
        return other
    return project


def detect_projects_at(mirror: GitMirror, commit: str) -> list[DetectedProject]:
    return detect_projects(mirror.list_files(commit), lambda path: _read_text(mirror, commit, path))


def load_instructions(mirror: GitMirror, tip: str) -> dict[str, str]:
    """Load the repository's instructions for agents, each text once: the files are often linked."""
    top = mirror.list_files(tip, recursive=False)
    names = (name for name in reversed(INSTRUCTION_FILES) if name.partition("/")[0] in top)
    texts = {_read_text(mirror, tip, name).strip(): name for name in names}
    return {name: clip(text, MAX_INSTRUCTION_CHARACTERS) for text, name in texts.items() if text}


def load_contributing(mirror: GitMirror, tip: str) -> dict[str, str]:
    """Map the path of the guide for contributors to its text, which is empty if it is long."""
    top = mirror.list_files(tip, recursive=False)
    for path in _CONTRIBUTING_FILES:
        if path.partition("/")[0] in top and (text := _read_text(mirror, tip, path).strip()):
            return {path: text if len(text) <= MAX_CONTRIBUTING_CHARACTERS else ""}
    return {}


def _read_text(mirror: GitMirror, commit: str, path: str) -> str:
    return (mirror.read(commit, path) or b"").decode("utf-8-sig", errors="replace")
