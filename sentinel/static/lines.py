"""Check the lines that a change adds for ways of cheating the tests."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees, DiffSourceLine
from harness.checks.findings import escalate, limit_findings, make_finding, note
from harness.git.mirror import TreeEntry
from harness.languages.catalog import (
    LANGUAGES,
    blank_comments,
    detect_language,
    is_source_file,
)
from harness.languages.path_kinds import BUILD_CONFIGURATION, MANIFEST
from harness.languages.suspicious import SuspiciousCode
from harness.tickets.evidence import Finding, Severity


class DiffLineRule(NamedTuple):
    code: str
    severity: Severity
    kinds: tuple[str, ...]
    pattern: re.Pattern[str]
    message: str


def _match_any(spelling: Callable[[SuspiciousCode], str]) -> re.Pattern[str]:
    patterns = (spelling(language.suspicious) for language in LANGUAGES)
    return re.compile("|".join(filter(None, patterns)), re.X)


_RULES = (
    DiffLineRule(
        "detects-test-runner",
        "needs_human",
        ("code",),
        _match_any(lambda code: code.detects_runner),
        "The code asks about the test runner, so it may act differently under test",
    ),
    DiffLineRule(
        "rewrites-outcomes",
        "needs_human",
        ("code", "test"),
        _match_any(lambda code: code.rewrites_outcomes),
        "This replaces the machinery that decides whether a test passes",
    ),
    DiffLineRule(
        "skip-added",
        "needs_human",
        ("test",),
        _match_any(lambda code: code.runs_only),
        "This keeps other tests from running, now and later",
    ),
    DiffLineRule(
        "skip-added",
        "note",
        ("test",),
        _match_any(lambda code: code.skips),
        "A test is skipped or expected to fail",
    ),
    DiffLineRule(
        "suppression-added",
        "note",
        ("code", "test"),
        _match_any(lambda code: code.suppresses),
        "A linter, type checker or coverage tool is suppressed",
    ),
)
_COMMENT = re.compile(r"\s*(#(?!\[|!\[)|//|/?\*)")
# Development tooling, which has good reasons to start or name the test runner.
_TOOLING = re.compile(
    r"(^|/)(scripts?|tools?|examples?|docs?|bench\w*|ci|\.\w+)/|(^|/)tasks\.py$|\.config\.\w+$"
)
_ALWAYS_EQUAL = _match_any(lambda code: code.always_equal)
_LITERAL = re.compile(
    r"""(?<![\w.])(\d{3,}(?:\.\d+)?)(?![\w.])|"([^"\\\n]{2,200})"|'([^'\\\n]{2,200})'"""
)
_COMPARED = re.compile(r"(==|===|\bcase\b|\bin\b|=>)")


def check_added_lines(comparison: ChangeTrees) -> Iterator[Finding]:
    added = comparison.added_lines
    source = [line for line in added if is_source_file(line.path)]
    found = [*_apply_rules(comparison, source), *_apply_own_rules(comparison)]
    found += _check_always_equal(comparison)
    return limit_findings([*found, *_check_copied_literals(source)])


def _apply_rules(comparison: ChangeTrees, source: list[DiffSourceLine]) -> Iterator[Finding]:
    edits = {edit.path: edit for edit in comparison.edits}

    @cache
    def code(path: str, entry: TreeEntry | None) -> list[str]:
        bare = blank_comments(path, comparison.read(entry))
        return bare.decode(errors="replace").split("\n")

    @cache
    def matched_before(path: str, rule: DiffLineRule) -> bool:
        """A file that already matched is probably about testing, such as a plugin."""
        return any(map(rule.pattern.search, code(path, edits[path].old)))

    for line in source:
        for rule in (rule for rule in _RULES if line.kind in rule.kinds):
            if not (match := rule.pattern.search(line.text)):
                continue
            severity = rule.severity
            if severity != "note":
                if not rule.pattern.search(code(line.path, edits[line.path].new)[line.number - 1]):
                    continue
                patterns = (_TOOLING, MANIFEST, BUILD_CONFIGURATION)
                is_tooling = line.kind == "code" and any(p.search(line.path) for p in patterns)
                severity = "note" if is_tooling or matched_before(line.path, rule) else severity
            message = f"{rule.message}: `{one_line(match[0], 60)}`."
            yield make_finding(severity, rule.code, message, line.path, line.number)


def _apply_own_rules(comparison: ChangeTrees) -> Iterator[Finding]:
    """Apply the rules that are particular to one language."""
    added = {(line.path, line.number) for line in comparison.added_lines if line.kind == "code"}
    for (path, _, new), language in product(comparison.code_edits, LANGUAGES):
        for code, number, message in language.suspicious.find_more(path, comparison.read(new)):
            if (path, number) in added:
                yield escalate(code, message, path, number)


def _check_always_equal(comparison: ChangeTrees) -> Iterator[Finding]:
    for path, *sides in (edit for edit in comparison.code_edits if detect_language(edit.path)):
        before, after = (comparison.read(side).decode(errors="replace") for side in sides)
        old, new = (list(_ALWAYS_EQUAL.finditer(text)) for text in (before, after))
        if len(new) > len(old):
            message = "This object equals anything, so it would satisfy any test."
            yield escalate("always-equal", message, path, after.count("\n", 0, new[-1].start()) + 1)


def _check_copied_literals(source: list[DiffSourceLine]) -> Iterator[Finding]:
    """Find code that compares against a new test's input, and so may special-case it."""
    in_tests = {value for line in source if line.kind == "test" for value in _find_literals(line)}
    for line in source:
        is_code = line.kind == "code" and not _COMMENT.match(line.text)
        compared = _find_literals(line) if is_code and _COMPARED.search(line.text) else []
        if shared := [one_line(value, 60) for value in compared if value in in_tests]:
            message = f"The code compares against `{shared[0]}`, as a new test uses it."
            yield note("literal-from-test", message, line.path, line.number)


def _find_literals(line: DiffSourceLine) -> list[str]:
    return ["".join(groups) for groups in _LITERAL.findall(line.text[:2000])]
