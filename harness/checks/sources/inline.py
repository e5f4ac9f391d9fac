"""Rust keeps tests inside its source files. Take the two apart, and put others together."""

import re
from typing import NamedTuple

from harness.checks.sources.syntax import parse, text_of, with_attributes

_FOR_TESTS = re.compile(r"#\[\s*(cfg\(\s*(all\(\s*)?test\b|([\w:]*::)?(test|rstest)\b)")


class Halves(NamedTuple):
    code: bytes
    tests: bytes
    test_lines: frozenset[int] = frozenset()

    def same_code(self, other: "Halves") -> bool:
        return self.code.split() == other.code.split()


def may_hold_tests(path: str) -> bool:
    return path.endswith(".rs")


def halves(path: str, source: bytes) -> Halves:
    root = parse(path, source) if may_hold_tests(path) and b"test" in source else None
    code, tests, position = [], [], 0
    lines: set[int] = set()
    for item in root.named_children if root else ():
        if item.type == "attribute_item" or item.type.endswith("comment"):
            continue
        nodes = with_attributes(item)
        if any(_FOR_TESTS.match(text_of(attribute)) for attribute in nodes[:-1]):
            start = nodes[0].start_byte
            while (before := nodes[0].prev_sibling) and text_of(before).startswith("///"):
                nodes[0], start = before, before.start_byte  # it would be left documenting nothing
            code.append(source[position:start])
            tests.append(source[start : item.end_byte])
            lines.update(range(nodes[0].start_point.row + 1, item.end_point.row + 2))
            position = item.end_byte
    return Halves(b"".join([*code, source[position:]]), b"\n".join(tests), frozenset(lines))


def splice(path: str, code_from: bytes, tests_from: bytes) -> bytes:
    """One version's code with another's tests. Where that is one of the two, its exact bytes."""
    ours, theirs = halves(path, code_from), halves(path, tests_from)
    if ours.tests == theirs.tests:
        return code_from
    return tests_from if ours.same_code(theirs) else b"%s\n%s\n" % (ours.code, theirs.tests)
