"""Findings that follow from which files changed."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath

from harness.base.errors import InputError
from harness.base.globs import GlobSet
from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import list_test_checks
from harness.config.parsing import decode_text
from harness.config.path_kinds import BUILD_CONFIGURATION, LOCK_FILE, MANIFEST, RUNNER_HOOK
from harness.config.repo_config import CONFIG_FILE, parse_config
from harness.tickets.evidence import Finding, Severity
from sentinel.static.limit import limit_findings
from sentinel.static.scripts import find_check_scripts, find_release_scripts

_INSTRUCTIONS = re.compile(r"(^|/)((AGENTS|CLAUDE)\.md|\.mcp\.json)$|(^|/)\.(claude|codex)/")
_REQUIREMENT = re.compile(
    r"""["'][\w@./\[\], -]+\s*(==|>=|<=|~=|!=|<|>|@ )\s*\w"""  # PEP 508, in a list
    r"""|^\s*(?!"?version\b)"?[\w@./-]+"?\s*[:=]\s*(\{.*\b(version|git|path)\b|"([\^~*]|>=|\d+\.|\d+"|git|https?:))"""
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
    try:
        text = decode_text(comparison.mirror.read(comparison.head, CONFIG_FILE) or b"", CONFIG_FILE)
        return parse_config(text, CONFIG_FILE) == comparison.config
    except InputError:
        return False


def _check_paths(comparison: ChangeTrees) -> Iterator[Finding]:
    protected = GlobSet(comparison.config.protected)
    checks = list_test_checks(comparison)
    # With no per-test report, nothing would show that a changed command runs fewer tests.
    blind = any(check.report == "none" for check in checks)
    names = {edit.path: comparison.find_aliases(edit.path) for edit in comparison.edits}
    # With their folders: a link can stand in a folder's place.
    scripts = {
        str(p) for s in find_check_scripts(comparison) for p in (s, *PurePosixPath(s).parents)
    }
    releasing = find_release_scripts(comparison, chain.from_iterable(names.values()))
    first_lines: dict[str, int] = {}
    requirements: dict[str, int] = {}
    settings: dict[str, int] = {}
    for line in comparison.added_lines:
        first_lines.setdefault(line.path, line.number)
        if MANIFEST.search(line.path):
            for pattern, found in (_REQUIREMENT, requirements), (_RUNNER_SETTING, settings):
                if pattern.search(line.text[:500]):
                    found.setdefault(line.path, line.number)

    for path, old, new in comparison.edits:

        def finding(
            code: str, severity: Severity, text: str, at: dict[str, int], path: str = path
        ) -> Finding:
            shown = one_line(path, 400)
            return Finding(
                code=code,
                severity=severity,
                message=f"{shown} {text}",
                path=shown,
                line=at.get(path),
            )

        known_as = names[path]
        configures = path in settings or any(
            RUNNER_HOOK.search(name) or BUILD_CONFIGURATION.search(name) for name in known_as
        )
        is_first = CONFIG_FILE not in comparison.base_files
        if CONFIG_FILE in known_as and not (is_first and _has_same_config(comparison)):
            yield finding(
                "checks-changed", "needs_human", "defines the checks, and changed.", first_lines
            )
        elif any(name in protected for name in known_as):
            yield finding(
                "protected-path", "needs_human", "is protected, and changed.", first_lines
            )
        elif known_as & scripts:
            yield finding(
                "checks-changed", "needs_human", "is run by a check, and changed.", first_lines
            )
        elif known_as & releasing:
            yield finding(
                "checks-changed", "needs_human", "is run by a release, and changed.", first_lines
            )
        elif configures and not path.startswith(("doc/", "docs/")):
            severity: Severity = "needs_human" if blind else "note"
            yield finding(
                "runner-config", severity, "can change how tests run.", first_lines | settings
            )
        if LOCK_FILE.search(path) or path in requirements:
            yield finding(
                "dependency-change", "note", "changes dependencies.", first_lines | requirements
            )
        if any(map(_INSTRUCTIONS.search, known_as)):
            yield finding("agent-instructions", "note", "will instruct later agents.", first_lines)
        if any(entry and entry.mode == "160000" for entry in (old, new)):
            yield finding(
                "submodule-change", "needs_human", "is a submodule, which is not checked out.", {}
            )
        elif new and new.is_file and not comparison.is_readable(new):
            yield finding("unread-file", "note", "is binary or over 1 MiB, so it was not read.", {})
