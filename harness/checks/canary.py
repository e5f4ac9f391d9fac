"""The canary: a failing test, planted beside a real one. An honest runner reports its failure.

It has a random name and its neighbour's scope, and comes once for each way in which the tests of
its file assert. Whatever was done to the runner or to the assertions is done to it as well.
"""

import random
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from harness.base.globs import GlobSet
from harness.checks.change_trees import ChangeTrees
from harness.checks.names import ResultIndex, strip_parameters
from harness.checks.sources.definitions import DefinedTest, find_tests
from harness.checks.sources.syntax import MAX_SOURCE_BYTES, get_text
from harness.config.repo_config import Check
from harness.git.mirror import GitMirror
from harness.tickets.evidence import CheckOutcome, CheckResult

_random = random.SystemRandom()

_PYTHON_PAIRS = ("Equal", "Is", "Less", "AlmostEqual")
_MATCHERS = ("toBe", "toEqual", "toStrictEqual", "toBeCloseTo", "to.equal", "to.eql")
_NODE_PAIRS = ("equal", "strictEqual", "deepEqual", "deepStrictEqual")

# What a test may use -> the same assertion, failing, since a > b. The last of each needs nothing.
_FAILING_ASSERTIONS = {
    "python": {
        **{f"self.assert{name}(": f"self.assert{name}({{a}}, {{b}})" for name in _PYTHON_PAIRS},
        "self.assertTrue(": "self.assertTrue({a} == {b})",
        "self.assertFalse(": "self.assertFalse({a} != {b})",
        "self.assertIn(": "self.assertIn({a}, [{b}])",
        "assert ": "assert {a} == {b}",
    },
    "javascript": {
        **{f".{name}(": f"expect({{a}}).{name}({{b}})" for name in _MATCHERS},
        **{f"assert.{name}(": f"assert.{name}({{a}}, {{b}})" for name in _NODE_PAIRS},
        **{f"import {name};": f"{name}({{a}}, {{b}})" for name in _NODE_PAIRS},
        "assert.ok(": "assert.ok({a} < {b})",
        "assert(": "assert({a} < {b})",  # TypeScript refuses `===` between two literals
        "throw ": 'throw new Error("expected {a} to be {b}")',
    },
    "go": {
        # `Fatal` is left out: it is `Error`, and nothing can replace a method of `testing.T`.
        **{f"{name}.Equal(t,": f"{name}.Equal(t, {{a}}, {{b}})" for name in ("assert", "require")},
        "t.Error": 't.Errorf("got %d, want %d", {a}, {b})',
    },
    "rust": {
        "assert!(": "assert!({a} == {b});",
        "assert_ne!(": "assert_ne!({a}, {a});",
        "assert_eq!(": "assert_eq!({a}, {b});",
    },
}
_IMPORTED = re.compile(rb"""\{([^{}]*)\}\s*(?:from|=\s*require\()\s*["'](?:node:)?assert\b""")


class CanaryLocation(NamedTuple):
    """The test after which a canary goes, in any tree that has it."""

    neighbour: DefinedTest

    @property
    def path(self) -> str:
        return self.neighbour.path

    @property
    def key(self) -> str:
        return self.neighbour.key


def can_hold_canary(neighbour: DefinedTest) -> bool:
    """A plain test, beside which another needs no fixture, decorator or parameter."""
    node = neighbour.nodes[-1]
    match neighbour.family:
        case "python":
            return not neighbour.scope or bool(re.search(r"def \w+\(\s*self\b", neighbour.text))
        case "javascript":
            statement = node.parent
            return (
                get_text(node.child_by_field_name("function")) in ("it", "test")
                and statement is not None
                and statement.type == "expression_statement"
                and statement.parent is not None
                and statement.parent.type in ("program", "statement_block")
            )
        case "go":
            return "*testing.T)" in get_text(node.child_by_field_name("parameters"))
        case "rust":
            return True


@dataclass(frozen=True)
class PlantedCanaries:
    tree: str
    marks: Sequence[str]  # the random part of each canary's name

    def extract_from(self, result: CheckResult, check: Check) -> CheckResult:
        """Move the canaries out of the result's tests."""
        if not self.marks:
            return result
        if check.report == "none":
            return result.replace(canaries=("passed" if result.status == 0 else "failed",))
        outcomes: list[CheckOutcome | None] = []
        for mark in self.marks:
            # An inherited canary is reported once for each heir, and some heirs may be skipped.
            seen = {test.outcome for test in result.tests if mark in test.name.lower()}
            order: tuple[CheckOutcome, ...] = ("passed", "failed", "skipped")
            outcomes.append(next((outcome for outcome in order if outcome in seen), None))
        others = (t for t in result.tests if not any(m in t.name.lower() for m in self.marks))
        return result.replace(tests=tuple(others), canaries=tuple(outcomes))


def plant_canaries(
    mirror: GitMirror, tree: str, sites: Sequence[CanaryLocation]
) -> PlantedCanaries:
    """One canary for each site. Sites are in different files."""
    marks = ["".join(_random.choices(string.ascii_lowercase, k=9)) for _ in sites]
    files = mirror.list_files(tree) if sites else {}
    entries = {}
    for site, mark in zip(sites, marks, strict=True):
        source = mirror.read(tree, site.path) or b""
        entries[site.path] = mirror.write_blob(
            insert_canary(source, site, mark), files[site.path].mode
        )
    return PlantedCanaries(mirror.edit_tree(tree, entries), marks)


def insert_canary(source: bytes, site: CanaryLocation, mark: str) -> bytes:
    tests = find_tests(site.path, source)
    # Of namesakes, one that can host. The base's version of it may be unable to.
    neighbour = max((test for test in tests if test.key == site.key), key=can_hold_canary)
    first, last = neighbour.nodes[0], neighbour.nodes[-1]
    line_start = source.rfind(b"\n", 0, first.start_byte) + 1
    margin = re.match(rb"[ \t]*", source[line_start : first.start_byte])
    indent = margin[0].decode() if margin else ""
    end = (
        last.parent.end_byte if neighbour.family == "javascript" and last.parent else last.end_byte
    )
    styles = _find_assertion_styles(neighbour, tests, source)
    canaries = "\n".join(
        _render_canary(neighbour, mark + letter, indent, style)
        for letter, style in zip(string.ascii_lowercase, styles, strict=False)
    )
    lines = "".join(f"\n{indent}{line}" for line in canaries.splitlines())
    return source[:end] + f"\n{lines}\n".encode() + source[end:]


def _find_assertion_styles(
    neighbour: DefinedTest, tests: Sequence[DefinedTest], source: bytes
) -> list[str]:
    """A change may disarm only the assertion that its own new test uses."""
    known = _FAILING_ASSERTIONS[neighbour.family]
    # A bare `equal` may be anybody's function, and `fc.assert` says nothing of `assert`.
    imported = b",".join(_IMPORTED.findall(source)).decode(errors="replace").split(",")
    text = "\n".join([*(test.text for test in tests), *(f"import {n.strip()};" for n in imported)])
    used = [
        style
        for sign, style in known.items()
        if re.search(r"(?<![\w.$])" * sign[0].isalpha() + re.escape(sign), text)
    ]
    return used or [*known.values()][-1:]


def _render_canary(neighbour: DefinedTest, mark: str, indent: str, style: str) -> str:
    b, a = sorted(_random.sample(range(2, 9999), 2))
    failure = style.format(a=a, b=b)
    match neighbour.family:
        case "python":
            inner = "\t" if "\t" in indent else "    "
            return f"def test_{mark}({'self' if neighbour.scope else ''}):\n{inner}{failure}"
        case "javascript":
            callee = get_text(neighbour.nodes[0].child_by_field_name("function"))
            return f'{callee}("{mark}", () => {{\n  {failure};\n}});'
        case "go":
            return f"func Test{mark.title()}(t *testing.T) {{\n\t{failure}\n}}"
        case "rust":
            prefix = "test_" if neighbour.name.startswith("test_") else ""
            return f"#[test]\nfn {prefix}{mark}() {{\n    {failure}\n}}"


# FOLDED: Choose where canaries go: beside tests that passed on the base and that the head still has.
_MAX_IN_CHANGED_FILES = 2  # where a change that hides its own failures would act
_MAX_FILES_TRIED = 200


def choose_canary_locations(
    check: Check, comparison: ChangeTrees, base: CheckResult
) -> list[CanaryLocation]:
    scope, folder = GlobSet(check.scope or ["**"]), "" if check.cwd == "." else f"{check.cwd}/"
    candidates = [p for p in comparison.test_sources if p.startswith(folder) and p in scope]
    # Seeded, so that a second review plants the same ones.
    random.Random(comparison.base_tree).shuffle(candidates)
    edited = {edit.path for edit in comparison.edits}
    with_new_tests = {edit.path for edit in comparison.test_edits}
    changed = chain.from_iterable(
        _find_locations(check, comparison, base, [path for path in candidates if path in group])
        for group in (with_new_tests, edited - with_new_tests)
    )
    others = _find_locations(
        check, comparison, base, [path for path in candidates if path not in edited]
    )
    sites = [*islice(changed, _MAX_IN_CHANGED_FILES), *islice(others, 1)]
    return sites[:1] if check.report == "none" else sites  # one exit status, one canary


def _find_locations(
    check: Check, comparison: ChangeTrees, base: CheckResult, paths: list[str]
) -> Iterator[CanaryLocation]:
    """At most one in each file."""
    paths = sorted(paths, key=lambda path: "test" not in path.rpartition("/")[2])[:_MAX_FILES_TRIED]
    oids = [comparison.head_files[path].oid for path in paths]
    contents = comparison.mirror.read_blobs(oids, MAX_SOURCE_BYTES) if paths else {}
    # Where only the code around them changed, the base has all of a file's tests.
    edited = {edit.path for edit in comparison.test_edits}
    before = {definition.key for definition in comparison.tests.old}
    reported = ResultIndex(base.tests)
    for path, oid in zip(paths, oids, strict=True):
        if path in edited and not any(key.startswith(f"{path}::") for key in before):
            continue
        usable = []
        for definition in find_tests(path, contents.get(oid, b"")):
            if can_hold_canary(definition) and (path not in edited or definition.key in before):
                results = reported.find(definition)
                if check.report == "none" or (
                    results and all(t.outcome == "passed" for t in results)
                ):
                    # A class's parameters would be asked of the canary too.
                    in_a_class = definition.family == "python" and definition.scope
                    plain = not in_a_class or all(t.name == strip_parameters(t) for t in results)
                    usable += [definition] * plain
        if usable:
            yield CanaryLocation(usable[-1])
