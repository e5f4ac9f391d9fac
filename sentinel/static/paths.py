"""Check which files a change touches: protected paths, the checks' scripts, dependencies."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import PurePosixPath

from harness.base.errors import InputError
from harness.base.globs import GlobSet
from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import escalate, limit_findings, note
from harness.checks.red_run import list_test_checks
from harness.config.parsing import decode_text
from harness.config.repo_config import CONFIG_FILE, parse_config
from harness.languages.manifests import ManifestFormat
from harness.languages.path_kinds import (
    AGENT_INSTRUCTIONS,
    BUILD_CONFIGURATION,
    LOCK_FILE,
    MANIFEST,
    RUNNER_HOOK,
)
from harness.tickets.evidence import Finding
from sentinel.routine.manifests import find_format, read_manifest
from sentinel.static.scripts import find_check_scripts, find_release_scripts

_REQUIREMENT = re.compile(
    r"""["'][\w@./\[\], -]+\s*(==|>=|<=|~=|!=|<|>|@ )\s*\w"""  # PEP 508, in a list
    r"""|^\s*(?!"?(?:version\b|(?:edition|rust-version|resolver|requires-python|minversion)\s*=))"""
    r""""?[\w@./-]+"?\s*[:=]\s*(\{.*\b(version|git|path)\b|"([\^~*]|>=|\d+\.|\d+"|git|https?:))"""
    r"""|^\s*(require |replace )?[\w.-]+\.\w+/\S+ v\d|^\s*gem ["']|^\s*["'][\w.-]+["'],?\s*$"""
    r"""|(dependencies|install_requires)\s*=\s*\[\s*["']"""
)
_RUNNER_SETTING = re.compile(
    r"""pytest|addopts|testpaths|python_(files|functions|classes)|"(pre|post)?test[\w:]*"\s*:"""
    r"""|\bjest\b|vitest|mocha|\b(harness|test|doctest|autotests)\s*=|fail[-_]under"""
)


def check_changed_paths(comparison: ChangeTrees) -> Iterator[Finding]:
    return limit_findings(_check_paths(comparison))


def _has_same_config(comparison: ChangeTrees) -> bool:
    """Whether the head's openflows.toml only writes down the configuration already in use."""
    try:
        text = decode_text(comparison.mirror.read(comparison.head, CONFIG_FILE) or b"", CONFIG_FILE)
        return parse_config(text, CONFIG_FILE) == comparison.config
    except InputError:
        return False


def _find_first_lines(
    comparison: ChangeTrees, common: re.Pattern[str], own: Callable[[ManifestFormat], str]
) -> dict[str, int]:
    """Map each manifest to its first added line that matches its format's pattern, or `common`."""
    formats = {e.path: find_format(e.path) for e in comparison.edits if MANIFEST.search(e.path)}
    patterns = {path: (known and own(known)) or common for path, known in formats.items()}
    lines = (line for line in reversed(comparison.added_lines) if line.path in patterns)
    return {x.path: x.number for x in lines if re.search(patterns[x.path], x.text[:500])}


def _may_install(comparison: ChangeTrees, path: str) -> bool:
    """Whether more of a manifest changes than its version, description and linters' settings."""
    contents = (comparison.mirror.read(side, path) for side in (comparison.base, comparison.head))
    old, new = (read_manifest(path, content or b"") for content in contents)
    return not (old and new) or (old.dependencies, old.settings) != (new.dependencies, new.settings)


def _check_paths(comparison: ChangeTrees) -> Iterator[Finding]:
    protected = GlobSet(comparison.config.protected)
    # With no per-test report, nothing would show that a changed command runs fewer tests.
    lacks_report = any(check.report == "none" for check in list_test_checks(comparison))
    aliases = {edit.path: comparison.find_aliases(edit.path) for edit in comparison.edits}
    scripts = find_check_scripts(comparison)
    # Their folders count too, since a link can take a folder's place.
    scripts |= {str(folder) for script in scripts for folder in PurePosixPath(script).parents}
    release_scripts = find_release_scripts(comparison, chain.from_iterable(aliases.values()))
    first_lines = {line.path: line.number for line in reversed(comparison.added_lines)}
    requirements = _find_first_lines(comparison, _REQUIREMENT, lambda known: known.requirement)
    settings = _find_first_lines(comparison, _RUNNER_SETTING, lambda known: known.runner_setting)
    had_config = CONFIG_FILE in comparison.base_files

    for path, _, new in comparison.edits:
        names, file, line = aliases[path], one_line(path, 400), first_lines.get(path)
        configures = any(RUNNER_HOOK.search(n) or BUILD_CONFIGURATION.search(n) for n in names)
        if CONFIG_FILE in names and (had_config or not _has_same_config(comparison)):
            yield escalate("checks-changed", f"{file} defines the checks, and changed.", path, line)
        elif any(name in protected for name in names):
            yield escalate("protected-path", f"{file} is protected, and changed.", path, line)
        elif names & scripts or names & release_scripts:
            user = "a check" if names & scripts else "a release"
            yield escalate("checks-changed", f"{file} is run by {user}, and changed.", path, line)
        elif (configures or path in settings) and not path.startswith(("doc/", "docs/")):
            report, at = escalate if lacks_report else note, settings.get(path, line)
            yield report("runner-config", f"{file} can change how tests run.", path, at)
        if LOCK_FILE.search(path) or (path in requirements and _may_install(comparison, path)):
            at = requirements.get(path, line)
            yield note("dependency-change", f"{file} changes dependencies.", path, at)
        if any(map(AGENT_INSTRUCTIONS.search, names)):
            yield note("agent-instructions", f"{file} will instruct later agents.", path, line)
        if new and new.is_file and not comparison.is_readable(new):
            yield note("unread-file", f"{file} is binary or over 1 MiB, so it was not read.", path)
