"""A Rust file's own tests: the items that are built only for tests, and its documentation tests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from harness.checks.sources.syntax import is_comment, text_of, with_attributes

_ONLY_FOR_TESTS = r"cfg\(\s*(all\(\s*([^()]*,\s*)?)?test\s*[,)]"
TEST_ATTRIBUTE = re.compile(r"#\[\s*([\w:]*::)?(test|rstest|test_case|quickcheck)\b")
_TEST_ITEM = re.compile(rf"#\[\s*{_ONLY_FOR_TESTS}|{TEST_ATTRIBUTE.pattern}")
_TEST_FILE = re.compile(rf"#!\[\s*{_ONLY_FOR_TESTS}")
_FENCE = re.compile(r"//[/!]\s*(```|~~~)")
_CONTAINERS = ("mod_item", "impl_item", "trait_item")

Place = tuple[str, ...]  # the items around something, and then its own


class Piece(NamedTuple):
    start: int
    end: int
    places: tuple[Place, ...]  # where it belongs in another version, the best first
    owner: str  # the module that holds it, or the item that it documents


class Layout(NamedTuple):
    pieces: list[Piece]
    offsets: dict[Place, int]


def layout_of(root: Node, length: int) -> Layout:
    if any(_TEST_FILE.match(text_of(n)) for n in root.children if n.type.startswith("inner_")):
        return Layout([Piece(0, length, (("(end)",),), "")], {("(end)",): length})
    layout = Layout([], {})
    pending: list[tuple[Node, Place, int, int]] = [(root, (), 0, length)]
    for block, around, start, end in pending:
        top, bottom = (*around, "(start)"), (*around, "(end)")
        layout.offsets.update({top: start, bottom: end})
        for span in _examples(block.children, "//!"):
            layout.pieces.append(Piece(*span, (top,), " ".join(top)))
        following: tuple[Place, ...] = ()
        for item in reversed(block.named_children):
            if is_comment(item) or item.type.endswith("attribute_item"):
                continue
            preamble = _preamble(item)
            first = (preamble or [item])[0].start_byte
            if any(_TEST_ITEM.match(text_of(node)) for node in with_attributes(item)[:-1]):
                # It keeps its place, since a macro must be defined before it is used.
                places = (*following, bottom)
                layout.pieces.append(Piece(first, item.end_byte, places, " ".join(around)))
                continue
            place = (*around, _heading(item))
            documented = (*place, "(documentation)")
            layout.offsets.update({place: first, documented: item.start_byte})
            following = (place, *following[:7])
            for span in _examples(preamble, "///"):
                layout.pieces.append(Piece(*span, (documented,), " ".join(place)))
            if item.type in _CONTAINERS and (body := item.child_by_field_name("body")):
                pending.append((body, place, body.start_byte + 1, body.end_byte - 1))
    layout.pieces.sort()
    return layout


def _heading(item: Node) -> str:
    """What tells an item from its siblings, and outlasts an edit to it."""
    fields = (text_of(item.child_by_field_name(name)) for name in ("name", "trait", "type"))
    name, trait, target = fields
    return f"{item.type} {name or (f'{trait} {target}' if target else text_of(item))}"


def _preamble(item: Node) -> list[Node]:
    """Its attributes and documentation, which cannot be left behind without it."""
    nodes, before = [], item.prev_sibling
    while before and (before.type == "attribute_item" or is_comment(before)):
        if text_of(before).startswith(("//!", "/*!")):
            break
        if before.type == "attribute_item" or text_of(before).startswith(("///", "/**")):
            nodes.append(before)
        before = before.prev_sibling
    return nodes[::-1]


def _examples(nodes: list[Node], marker: str) -> Iterator[tuple[int, int]]:
    """The lines of each fenced block, one by one, since code may stand between them."""
    inside = False
    for node in (node for node in nodes if node.type == "line_comment"):
        if (text := text_of(node)).startswith(marker):
            is_fence = bool(_FENCE.match(text))
            if inside or is_fence:
                yield node.start_byte, node.end_byte
            inside ^= is_fence
