"""Split files that hold both code and tests, and recombine the halves of two versions.

Rust keeps tests inside its source files. `package.json` and Vite's configuration keep the test
runner's settings, which count as tests just as a `jest.config.js` does.
"""

import json
import re
from bisect import bisect_left
from typing import Any, NamedTuple

from tree_sitter import Node

from harness.checks.sources import rust
from harness.checks.sources.rust import InlineTestLayout, InlineTestSpan
from harness.checks.sources.syntax import get_text, parse, walk

_PACKAGE = re.compile(r"(^|/)package\.json$")
_VITE = re.compile(r"(^|/)vite\.config\.[cm]?[jt]s$")
_RUNNER_SETTINGS = ("jest", "mocha")


class CodeAndTests(NamedTuple):
    code: bytes
    tests: bytes
    test_lines: frozenset[int] = frozenset()

    def has_same_code(self, other: "CodeAndTests") -> bool:
        return self.code.split() == other.code.split()


def may_hold_tests(path: str) -> bool:
    return path.endswith(".rs") or bool(_PACKAGE.search(path) or _VITE.search(path))


def split_code_and_tests(path: str, source: bytes) -> CodeAndTests:
    if _PACKAGE.search(path):
        rest, settings = _split_manifest(source)
        return CodeAndTests(_dump(rest) if rest else source, _dump(settings) if settings else b"")
    spans = _find_layout(path, source).spans if re.search(rb"test|```|~~~", source) else []
    breaks = [found.start() for found in re.finditer(b"\n", source)] if spans else []
    lines = (
        row + 1
        for span in spans
        for row in range(bisect_left(breaks, span.start), bisect_left(breaks, span.end - 1) + 1)
    )
    tests = (b"%s %s" % (p.owner.encode(), source[p.start : p.end].rstrip()) for p in spans)
    return CodeAndTests(_rewrite(source, spans, []), b"\n".join(tests), frozenset(lines))


def splice_tests(path: str, code_from: bytes, tests_from: bytes) -> bytes:
    """Combine one version's code with another's tests, keeping the exact bytes where possible."""
    ours, theirs = split_code_and_tests(path, code_from), split_code_and_tests(path, tests_from)
    if ours.tests == theirs.tests:
        return code_from
    if ours.has_same_code(theirs):
        return tests_from
    if _PACKAGE.search(path):
        return _dump(_split_manifest(code_from)[0] | _split_manifest(tests_from)[1])
    layout, additions = _find_layout(path, code_from), []
    for span in _find_layout(path, tests_from).spans:
        # The tests of a module or an item that this version lacks are left out.
        if offsets := [layout.offsets[at] for at in span.places if at in layout.offsets]:
            text = tests_from[span.start : span.end].rstrip()
            ending = b"," if _VITE.search(path) and not text.endswith(b",") else b""
            additions.append((offsets[0], b"\n%s%s\n" % (text, ending)))
    return _rewrite(code_from, layout.spans, additions)


def _rewrite(source: bytes, cuts: list[InlineTestSpan], inserts: list[tuple[int, bytes]]) -> bytes:
    steps = [(at, at, text) for at, text in inserts] + [(cut.start, cut.end, b"") for cut in cuts]
    parts, position = [], 0
    for start, end, text in sorted(steps, key=lambda step: step[:2]):
        parts += [source[position:start], text]
        position = max(position, end)
    return b"".join([*parts, source[position:]])


def _find_layout(path: str, source: bytes) -> InlineTestLayout:
    root = parse(path, source) if may_hold_tests(path) else None
    if root is None:
        return InlineTestLayout([], {})
    return rust.find_layout(root, len(source)) if path.endswith(".rs") else _find_vite_layout(root)


def _find_vite_layout(root: Node) -> InlineTestLayout:
    """Find the settings, which are the outermost object with a `test` key, or else the last."""
    objects: list[Node] = []
    for node in walk(root):
        if node.type == "object" and (not objects or node.start_byte >= objects[-1].end_byte):
            objects.append(node)
    place = ("settings",)
    for pair in (pair for settings in reversed(objects) for pair in settings.named_children):
        if get_text(pair.child_by_field_name("key") or pair).strip("\"'") == "test":
            comma = pair.next_sibling
            end = comma.end_byte if comma and comma.type == "," else pair.end_byte
            span = InlineTestSpan(pair.start_byte, end, (place,), "")
            return InlineTestLayout([span], {place: span.start})
    return InlineTestLayout([], {place: objects[-1].start_byte + 1} if objects else {})


def _split_manifest(source: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split package.json into its other keys and the runner's. An invalid one has neither."""
    try:
        whole = json.loads(source)
    except (ValueError, RecursionError):
        whole = None
    rest = whole if isinstance(whole, dict) else {}
    return rest, {name: rest.pop(name) for name in _RUNNER_SETTINGS if name in rest}


def _dump(manifest: dict[str, Any]) -> bytes:
    return json.dumps(manifest, indent=2).encode()
