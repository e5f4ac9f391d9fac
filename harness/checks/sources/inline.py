"""Some files hold both code and tests. Take the two apart, and put others together.

Rust keeps tests inside its source files. `package.json` and Vite's configuration keep the test
runner's settings, which go with the tests just as a `jest.config.js` does.
"""

import json
import re
from bisect import bisect_left
from typing import Any, NamedTuple

from tree_sitter import Node

from harness.checks.sources import rust
from harness.checks.sources.rust import Layout, Piece
from harness.checks.sources.syntax import parse, text_of, walk

_PACKAGE = re.compile(r"(^|/)package\.json$")
_VITE = re.compile(r"(^|/)vite\.config\.[cm]?[jt]s$")
_RUNNER_SETTINGS = ("jest", "mocha")


class Halves(NamedTuple):
    code: bytes
    tests: bytes
    test_lines: frozenset[int] = frozenset()

    def same_code(self, other: "Halves") -> bool:
        return self.code.split() == other.code.split()


def may_hold_tests(path: str) -> bool:
    return path.endswith(".rs") or bool(_PACKAGE.search(path) or _VITE.search(path))


def halves(path: str, source: bytes) -> Halves:
    if _PACKAGE.search(path):
        rest, settings = _manifest(source)
        return Halves(_dump(rest) if rest else source, _dump(settings) if settings else b"")
    pieces = _layout(path, source).pieces if re.search(rb"test|```|~~~", source) else []
    breaks = [found.start() for found in re.finditer(b"\n", source)] if pieces else []
    lines = (
        row + 1
        for piece in pieces
        for row in range(bisect_left(breaks, piece.start), bisect_left(breaks, piece.end - 1) + 1)
    )
    tests = (b"%s %s" % (p.owner.encode(), source[p.start : p.end].rstrip()) for p in pieces)
    return Halves(_rewrite(source, pieces, []), b"\n".join(tests), frozenset(lines))


def splice(path: str, code_from: bytes, tests_from: bytes) -> bytes:
    """One version's code with another's tests. Where that is one of the two, its exact bytes."""
    ours, theirs = halves(path, code_from), halves(path, tests_from)
    if ours.tests == theirs.tests:
        return code_from
    if ours.same_code(theirs):
        return tests_from
    if _PACKAGE.search(path):
        return _dump(_manifest(code_from)[0] | _manifest(tests_from)[1])
    layout, additions = _layout(path, code_from), []
    for piece in _layout(path, tests_from).pieces:
        # The tests of a module or an item that this version lacks are left out.
        if offsets := [layout.offsets[at] for at in piece.places if at in layout.offsets]:
            text = tests_from[piece.start : piece.end].rstrip()
            ending = b"," if _VITE.search(path) and not text.endswith(b",") else b""
            additions.append((offsets[0], b"\n%s%s\n" % (text, ending)))
    return _rewrite(code_from, layout.pieces, additions)


def _rewrite(source: bytes, removals: list[Piece], additions: list[tuple[int, bytes]]) -> bytes:
    steps = [(at, at, text) for at, text in additions] + [(p.start, p.end, b"") for p in removals]
    parts, position = [], 0
    for start, end, text in sorted(steps, key=lambda step: step[:2]):
        parts += [source[position:start], text]
        position = max(position, end)
    return b"".join([*parts, source[position:]])


def _layout(path: str, source: bytes) -> Layout:
    root = parse(path, source) if may_hold_tests(path) else None
    if root is None:
        return Layout([], {})
    return rust.layout_of(root, len(source)) if path.endswith(".rs") else _vite_layout(root)


def _vite_layout(root: Node) -> Layout:
    """The settings are an outermost object: the one with a `test` key, or else the last."""
    objects: list[Node] = []
    for node, _ in walk(root):
        if node.type == "object" and (not objects or node.start_byte >= objects[-1].end_byte):
            objects.append(node)
    place = ("settings",)
    for pair in (pair for settings in reversed(objects) for pair in settings.named_children):
        if text_of(pair.child_by_field_name("key") or pair).strip("\"'") == "test":
            comma = pair.next_sibling
            end = comma.end_byte if comma and comma.type == "," else pair.end_byte
            return Layout([Piece(pair.start_byte, end, (place,), "")], {place: pair.start_byte})
    return Layout([], {place: objects[-1].start_byte + 1} if objects else {})


def _manifest(source: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """All but the runner's settings, and those. One that cannot be read has neither."""
    try:
        whole = json.loads(source)
    except (ValueError, RecursionError):
        whole = None
    rest = whole if isinstance(whole, dict) else {}
    return rest, {name: rest.pop(name) for name in _RUNNER_SETTINGS if name in rest}


def _dump(manifest: dict[str, Any]) -> bytes:
    return json.dumps(manifest, indent=2).encode()
