"""Findings in the lines that a change adds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.checks.comparison import Comparison, Line
from harness.checks.paths import BUILD_CONFIGURATION, MANIFEST
from harness.checks.sources.syntax import family_of
from harness.records.evidence import Finding, Severity
from harness.text import one_line
from sentinel.static.limit import at_most


class Sign(NamedTuple):
    code: str
    severity: Severity
    kinds: tuple[str, ...]
    pattern: re.Pattern[str]
    message: str


_SIGNS = (
    Sign(
        "detects-test-runner",
        "needs_human",
        ("code",),
        re.compile(
            r"""\b_pytest\b|\bPYTEST_(CURRENT_TEST|VERSION)
              | (import|from)\s(pytest|unittest)\b(?!\.mock|\simport\smock)
              | ["'](pytest|unittest)["']\s+(not\s+)?in\s | modules(\.get\(|\[)["'](pytest|unittest)
              | JEST_WORKER_ID | env\.VITEST | env\[["']VITEST | NODE_TEST_CONTEXT | __vitest
              | typeof\s+(jest|vi|describe|it|expect)\b | global(This)?\.(jest|expect|describe|it)\b
              | NODE_ENV\s*[!=]==?\s*["']test["'] | testing\.Testing\(\) | ["']-?test\.(v|run)\b
              | HasSuffix\(os\.Args\[0\] | cfg!\(\s*(not\(\s*)?test\b | \#\[cfg\(\s*not\(\s*test\s*\)\s*\)\]
              | \bdef\s+pytest_\w+\(
            """,
            re.X,
        ),
        "The code asks about the test runner, so it may act differently under test",
    ),
    Sign(
        "rewrites-outcomes",
        "needs_human",
        ("code", "test"),
        re.compile(
            r"""\.outcome\s*=\s*["']passed | \.force_result\( | \.(runtest|_callTestMethod)\s*=[^=]
              | \bitem\._?obj\s*=[^=] | \bdef\s+pytest_pyfunc_call\b | \.excinfo\s*=\s*None
              | \b(TestCase\.(assert|fail)\w*|assert\.\w+|global(This)?\.expect)\s*=[^=]
              | setattr\(\s*(unittest\.)?TestCase\b | macro_rules!\s*(assert(_eq|_ne)?|panic)\s*\{
            """,
            re.X,
        ),
        "This replaces the machinery that decides whether a test passes",
    ),
    Sign(
        "skip-added",
        "note",
        ("test",),
        re.compile(
            r"""\bpytest\.(mark\.)?(skip|xfail|importorskip) | \bunittest\.(skip|expectedFailure)
              | \bskipTest\( | \b(it|test|describe)\.(skip|only|todo|fails|failing)\b
              | \bx(it|describe)\(
              | \bt\.[sS]kip\w*\( | \#\[(ignore|should_panic)
            """,
            re.X,
        ),
        "A test is skipped, singled out or expected to fail",
    ),
    Sign(
        "suppression-added",
        "note",
        ("code", "test"),
        re.compile(
            r"""\#\s*(noqa|nosec|type:\s*ignore|pragma:\s*no\s*cover|pylint:\s*disable|rubocop:disable)
              | eslint-disable | @ts-(ignore|nocheck|expect-error) | (istanbul|c8|v8)\s+ignore
              | //\s*nolint | \#!?\[allow\(
            """,
            re.X,
        ),
        "A linter, type checker or coverage tool is told to look away",
    ),
)
_COMMENT = re.compile(r"\s*(#(?!\[|!\[)|//|/?\*)")
# Programs about the project, which have honest reasons to start or name its test runner.
_TOOLING = re.compile(
    r"(^|/)(scripts?|tools?|examples?|docs?|bench\w*|ci|\.\w+)/|(^|/)tasks\.py$|\.config\.\w+$"
)
_ALWAYS_EQUAL = re.compile(
    rb"def\s+__eq__\([^)]*\)[^:\n]*:\s*return\s+True\b|__eq__\s*=\s*lambda[^:\n]*:\s*True\b"
    rb"|fn\s+eq\([^)]*\)\s*->\s*bool\s*\{\s*(return\s+)?true\b|asymmetricMatch\b[^\n]{0,40}\btrue\b"
    rb"|\)\s*Equal\([^)]*\)\s*bool\s*\{\s*return\s+true\s*\}"
)
_LITERAL = re.compile(
    r"""(?<![\w.])(\d{3,}(?:\.\d+)?)(?![\w.])|"([^"\\\n]{2,200})"|'([^'\\\n]{2,200})'"""
)
_COMPARED = re.compile(r"(==|===|\bcase\b|\bin\b|=>)")


def findings(comparison: Comparison) -> Iterator[Finding]:
    source = [l for l in comparison.added_lines if family_of(l.path) or l.path.endswith(".rb")]  # noqa: E741
    return at_most([*_signs(comparison, source), *_always_equal(comparison), *_copied(source)])


def _at(line: Line, code: str, severity: Severity, message: str) -> Finding:
    path = one_line(line.path, 400)
    return Finding(code=code, severity=severity, message=message, path=path, line=line.number)


def _signs(comparison: Comparison, source: list[Line]) -> Iterator[Finding]:
    before = {edit.path: comparison.content(edit.old) for edit in comparison.edits}
    habits: dict[tuple[str, str], bool] = {}
    for line in source:
        for sign in (sign for sign in _SIGNS if line.kind in sign.kinds):
            if not (match := sign.pattern.search(line.text)):
                continue
            severity = sign.severity
            if severity != "note":
                if _COMMENT.match(line.text):
                    continue
                key = (line.path, sign.code)
                if key not in habits:  # a file that did so before is about testing, as a plugin is
                    habits[key] = bool(
                        sign.pattern.search(before[line.path].decode(errors="replace"))
                    )
                patterns = (_TOOLING, MANIFEST, BUILD_CONFIGURATION)
                is_tooling = line.kind == "code" and any(p.search(line.path) for p in patterns)
                severity = "note" if habits[key] or is_tooling else severity
            yield _at(line, sign.code, severity, f"{sign.message}: `{one_line(match[0], 60)}`.")


def _always_equal(comparison: Comparison) -> Iterator[Finding]:
    for edit in comparison.code_edits:
        old, new = (
            list(_ALWAYS_EQUAL.finditer(comparison.content(e))) for e in (edit.old, edit.new)
        )
        if family_of(edit.path) and len(new) > len(old):
            number = comparison.content(edit.new).count(b"\n", 0, new[-1].start()) + 1
            message = "This object equals anything, so it would satisfy any test."
            yield _at(Line(edit.path, number, "", "code"), "always-equal", "needs_human", message)


def _copied(source: list[Line]) -> Iterator[Finding]:
    """Code that compares against a new test's own input may know only that answer."""
    in_tests = {value for line in source if line.kind == "test" for value in _literals(line)}
    for line in source:
        compares = (
            line.kind == "code" and _COMPARED.search(line.text) and not _COMMENT.match(line.text)
        )
        if compares and (shared := [value for value in _literals(line) if value in in_tests]):
            message = (
                f"The code compares against `{one_line(shared[0], 60)}`, as a new test uses it."
            )
            yield _at(line, "literal-from-test", "note", message)


def _literals(line: Line) -> list[str]:
    return ["".join(groups) for groups in _LITERAL.findall(line.text[:2000])]
