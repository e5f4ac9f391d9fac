"""Split files that hold both code and tests, and recombine the halves of two versions."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

ItemPath = tuple[str, ...]  # the items around something, and then its own


class InlineTestSpan(NamedTuple):
    start: int
    end: int
    places: tuple[ItemPath, ...]  # where it belongs in another version, the best first
    owner: str  # the module that holds it, or the item that it documents


class InlineTestLayout(NamedTuple):
    spans: list[InlineTestSpan]
    offsets: dict[ItemPath, int]  # where another version's tests can be inserted


class CodeAndTests(NamedTuple):
    code: bytes
    tests: bytes
    test_lines: frozenset[int] = frozenset()

    def has_same_code(self, other: "CodeAndTests") -> bool:
        return self.code.split() == other.code.split()


class MixedFormat(Protocol):
    """A kind of file that holds both code and tests, or a test runner's settings."""

    @property
    def path(self) -> re.Pattern[str]: ...

    def split(self, path: str, source: bytes) -> CodeAndTests: ...

    def splice(self, path: str, code_from: bytes, tests_from: bytes) -> bytes:
        """Combine one version's code with another's tests."""


@dataclass(frozen=True)
class InlineTests:
    """A `MixedFormat` whose tests are stretches of its source."""

    path: re.Pattern[str]
    find_layout: Callable[[str, bytes], InlineTestLayout]
    separator: bytes = b""  # that must follow each stretch

    def split(self, path: str, source: bytes) -> CodeAndTests:
        spans = self.find_layout(path, source).spans if re.search(rb"test|```|~~~", source) else []
        breaks = [found.start() for found in re.finditer(b"\n", source)] if spans else []
        lines = (
            row + 1
            for span in spans
            for row in range(bisect_left(breaks, span.start), bisect_left(breaks, span.end - 1) + 1)
        )
        tests = (b"%s %s" % (p.owner.encode(), source[p.start : p.end].rstrip()) for p in spans)
        return CodeAndTests(_rewrite(source, spans, []), b"\n".join(tests), frozenset(lines))

    def splice(self, path: str, code_from: bytes, tests_from: bytes) -> bytes:
        layout, additions = self.find_layout(path, code_from), []
        for span in self.find_layout(path, tests_from).spans:
            # The tests of a module or an item that this version lacks are left out.
            if offsets := [layout.offsets[at] for at in span.places if at in layout.offsets]:
                text = tests_from[span.start : span.end].rstrip().removesuffix(self.separator)
                additions.append((offsets[0], b"\n%s%s\n" % (text, self.separator)))
        return _rewrite(code_from, layout.spans, additions)


def _rewrite(source: bytes, cuts: list[InlineTestSpan], inserts: list[tuple[int, bytes]]) -> bytes:
    steps = [(at, at, text) for at, text in inserts] + [(cut.start, cut.end, b"") for cut in cuts]
    parts, position = [], 0
    for start, end, text in sorted(steps, key=lambda step: step[:2]):
        parts += [source[position:start], text]
        position = max(position, end)
    return b"".join([*parts, source[position:]])
