"""Check the lines that a change adds for ways of cheating the tests."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees, DiffSourceLine
from harness.checks.findings import escalate, limit_findings, make_finding, note
from harness.git.mirror import TreeEntry
from harness.languages.catalog import blank_comments, detect_language, parse
from harness.languages.path_kinds import BUILD_CONFIGURATION, MANIFEST
from harness.languages.syntax import get_text, walk
from harness.tickets.evidence import Finding, Severity


class DiffLineRule(NamedTuple):
    code: str
    severity: Severity
    kinds: tuple[str, ...]
    pattern: re.Pattern[str]
    message: str


_RULES = (
    DiffLineRule(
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
              | env\.MODE\s*[!=]==?\s*["']test["'] | \bRUST_TEST_
              | (os\.Args\[0\] | process\.(execA|a)rgv\[[01]\] | \)\.stack\b
                 | thread::current\(\)\.name\(\))
                .{0,80}(["'/][._]?(tests?|spec)\b|jest|mocha)
              | (test|spec|jest|mocha)\W{1,4}test\((process\.(execA|a)rgv\[[01]\]|new\sError)
              | cfg!\(\s*((not|any|all)\(\s*([^()]*,\s*)?)*(doc)?test\s*[,)]
              | \#\[cfg\(\s*not\(\s*test\s*\)\s*\)\]
              | \bdef\s+pytest_\w+\(
            """,
            re.X,
        ),
        "The code asks about the test runner, so it may act differently under test",
    ),
    DiffLineRule(
        "rewrites-outcomes",
        "needs_human",
        ("code", "test"),
        re.compile(
            r"""(\b(rep|res)\w*|\))\.outcome\s*=\s*["']passed
              | \.force_result\( | \.(runtest|_callTestMethod)\s*=[^=]
              | \bitem\._?obj\s*=[^=] | \bdef\s+pytest_pyfunc_call\b | \.excinfo\s*=\s*None
              | \b(TestCase\.(assert|fail)\w*|assert\.\w+|global(This)?\.expect)\s*=[^=]
              | ["'](node:)?assert(/strict)?["']\)(\.\w+|\[[^]]{1,80}\])\s*=[^=]
              | \bassert\[[^]]{1,80}\]\s*=[^=] | \bObject\.(assign|definePropert\w+)\(\s*assert\s*,
              | setattr\(\s*(unittest\.)?TestCase\b
              | macro_rules!\s*(assert(_eq|_ne)?|panic)\s*[{(\[]
            """,
            re.X,
        ),
        "This replaces the machinery that decides whether a test passes",
    ),
    DiffLineRule(
        "skip-added",
        "needs_human",
        ("test",),
        re.compile(r"(?<![\w.$\"'`])(it|test|describe)\.only\b"),
        "This keeps other tests from running, now and later",
    ),
    DiffLineRule(
        "skip-added",
        "note",
        ("test",),
        re.compile(
            r"""\bpytest\.(mark\.)?(skip|xfail|importorskip) | \bunittest\.(skip|expectedFailure)
              | \bskipTest\( | \b(it|test|describe)\.(skip|todo|fails|failing)\b
              | \bx(it|describe)\(
              | \bt\.[sS]kip\w*\( | \#\[(ignore|should_panic)
            """,
            re.X,
        ),
        "A test is skipped or expected to fail",
    ),
    DiffLineRule(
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
        "A linter, type checker or coverage tool is suppressed",
    ),
)
_RUST_STATEMENT = re.compile(r"#\[\s*cfg\(\s*((any|all)\(\s*([^()]*,\s*)?)*test\s*[,)]")
# Cargo starts these in place of the tests or the compiler, and they can print what they like.
_CARGO_WRAPPER = re.compile(r"""(^|[\s.{,])["']?(runner|rustc(-[\w-]*wrapper)?|rustdoc)["']?\s*=""")
_COMMENT = re.compile(r"\s*(#(?!\[|!\[)|//|/?\*)")
# Development tooling, which has good reasons to start or name the test runner.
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


def check_added_lines(comparison: ChangeTrees) -> Iterator[Finding]:
    added = comparison.added_lines
    source = [line for line in added if detect_language(line.path) or line.path.endswith(".rb")]
    found = [*_apply_rules(comparison, source), *_check_cfg_test(comparison)]
    found += [*_check_cargo_wrapper(added), *_check_always_equal(comparison)]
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


def _check_cfg_test(comparison: ChangeTrees) -> Iterator[Finding]:
    """Find `#[cfg(test)]` on a statement. Unlike a whole item, it changes the code under test."""
    suspects: dict[str, set[int]] = defaultdict(set)
    for path, number, text, kind in comparison.added_lines:
        if kind == "code" and path.endswith(".rs") and _RUST_STATEMENT.search(text):
            suspects[path].add(number)
    for path, numbers in suspects.items():
        nodes = walk(parse(path, comparison.read(comparison.head_files[path])))
        for node in (node for node in nodes if node.type == "attribute_item"):
            number = node.start_point.row + 1
            in_a_body = node.parent and node.parent.type in ("block", "match_arm")
            if number in numbers and in_a_body and _RUST_STATEMENT.match(get_text(node)):
                message = "This statement runs only under test, so the tests see other code."
                yield escalate("detects-test-runner", message, path, number)


def _check_cargo_wrapper(added: list[DiffSourceLine]) -> Iterator[Finding]:
    for path, number, text, _ in added:
        is_cargo_config = path.removesuffix(".toml").endswith(".cargo/config")
        if is_cargo_config and _CARGO_WRAPPER.search(text.partition("#")[0]):
            message = "This puts another program between Cargo and the tests that it reports."
            yield escalate("rewrites-outcomes", message, path, number)


def _check_always_equal(comparison: ChangeTrees) -> Iterator[Finding]:
    for edit in comparison.code_edits:
        old, new = (list(_ALWAYS_EQUAL.finditer(comparison.read(e))) for e in (edit.old, edit.new))
        if detect_language(edit.path) and len(new) > len(old):
            number = comparison.read(edit.new).count(b"\n", 0, new[-1].start()) + 1
            message = "This object equals anything, so it would satisfy any test."
            yield escalate("always-equal", message, edit.path, number)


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
