"""The canary: a failing test, planted beside a real one. An honest runner reports its failure.

It has a random name, and its neighbour's scope and way of asserting. Whatever was done to the
runner or to the assertions is done to it as well.
"""

import random
import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.checks.sources.definitions import Definition, definitions_in
from harness.checks.sources.syntax import text_of
from harness.records.config import Check
from harness.records.evidence import CheckResult, Outcome
from harness.workspaces.mirror import Mirror

_random = random.SystemRandom()

# What a neighbour may use -> the same assertion, failing. The last of each needs nothing.
_FAILURES = {
    "python": {
        "self.assertEqual(": "self.assertEqual({a}, {b})",
        "self.assertTrue(": "self.assertTrue({a} == {b})",
        "": "assert {a} == {b}",
    },
    "javascript": {
        **{f").{name}(": f"expect({{a}}).{name}({{b}})" for name in ("toBe", "toEqual")},
        ").to.equal(": "expect({a}).to.equal({b})",
        **{
            f"assert.{name}(": f"assert.{name}({{a}}, {{b}})"
            for name in ("equal", "strictEqual", "deepEqual", "deepStrictEqual")
        },
        "": 'throw new Error("expected {a} to be {b}")',
    },
    "go": {"": 't.Errorf("got %d, want %d", {a}, {b})'},
    "rust": {"assert!(": "assert!({a} == {b});", "": "assert_eq!({a}, {b});"},
}


class Site(NamedTuple):
    """The test after which a canary goes, in any tree that has it."""

    neighbour: Definition

    @property
    def path(self) -> str:
        return self.neighbour.path

    @property
    def key(self) -> str:
        return self.neighbour.key


def can_host(neighbour: Definition) -> bool:
    """A plain test, beside which another needs no fixture, decorator or parameter."""
    node = neighbour.nodes[-1]
    match neighbour.family:
        case "python":
            return not neighbour.scope or bool(re.search(r"def \w+\(\s*self\b", neighbour.text))
        case "javascript":
            statement = node.parent
            return (
                text_of(node.child_by_field_name("function")) in ("it", "test")
                and statement is not None
                and statement.type == "expression_statement"
            )
        case "go":
            return "*testing.T)" in text_of(node.child_by_field_name("parameters"))
        case "rust":
            return True


@dataclass(frozen=True)
class Planted:
    tree: str
    marks: Sequence[str]  # the random part of each canary's name

    def set_apart(self, result: CheckResult, check: Check) -> CheckResult:
        """Move the canaries out of the result's tests."""
        if not self.marks:
            return result
        if check.report == "none":
            return result.but(canaries=("passed" if result.status == 0 else "failed",))
        outcomes: list[Outcome | None] = []
        for mark in self.marks:
            # An inherited canary is reported once for each heir, and some heirs may be skipped.
            seen = {test.outcome for test in result.tests if mark in test.name.lower()}
            order: tuple[Outcome, ...] = ("passed", "failed", "skipped")
            outcomes.append(next((outcome for outcome in order if outcome in seen), None))
        others = (t for t in result.tests if not any(m in t.name.lower() for m in self.marks))
        return result.but(tests=tuple(others), canaries=tuple(outcomes))


def plant(mirror: Mirror, tree: str, sites: Sequence[Site]) -> Planted:
    """One canary for each site. Sites are in different files."""
    marks = ["".join(_random.choices(string.ascii_lowercase, k=9)) for _ in sites]
    files = mirror.files(tree) if sites else {}
    entries = {}
    for site, mark in zip(sites, marks, strict=True):
        source = mirror.read(tree, site.path) or b""
        neighbour = next(d for d in definitions_in(site.path, source) if d.key == site.key)
        entries[site.path] = mirror.store(
            _with_canary(source, neighbour, mark), files[site.path].mode
        )
    return Planted(mirror.compose(tree, entries), marks)


def _with_canary(source: bytes, neighbour: Definition, mark: str) -> bytes:
    first, last = neighbour.nodes[0], neighbour.nodes[-1]
    line_start = source.rfind(b"\n", 0, first.start_byte) + 1
    margin = re.match(rb"[ \t]*", source[line_start : first.start_byte])
    indent = margin[0].decode() if margin else ""
    end = (
        last.parent.end_byte if neighbour.family == "javascript" and last.parent else last.end_byte
    )
    lines = "".join(f"\n{indent}{line}" for line in _canary(neighbour, mark, indent).splitlines())
    return source[:end] + f"\n{lines}\n".encode() + source[end:]


def _canary(neighbour: Definition, mark: str, indent: str) -> str:
    a, b = _random.sample(range(2, 9999), 2)
    styles = _FAILURES[neighbour.family].items()
    failure = next(style for sign, style in styles if sign in neighbour.text).format(a=a, b=b)
    match neighbour.family:
        case "python":
            inner = "\t" if "\t" in indent else "    "
            return f"def test_{mark}({'self' if neighbour.scope else ''}):\n{inner}{failure}"
        case "javascript":
            callee = text_of(neighbour.nodes[0].child_by_field_name("function"))
            return f'{callee}("{mark}", () => {{\n  {failure};\n}});'
        case "go":
            return f"func Test{mark.title()}(t *testing.T) {{\n\t{failure}\n}}"
        case "rust":
            prefix = "test_" if neighbour.name.startswith("test_") else ""
            return f"#[test]\nfn {prefix}{mark}() {{\n    {failure}\n}}"
