"""Find a Rust file's inline tests: the items built only for tests, and its doctests."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.inline_tests import InlineTestLayout, InlineTests, InlineTestSpan, ItemPath
from harness.languages.rust.definitions import TEST_ATTRIBUTE, with_attributes
from harness.languages.rust.grammar import GRAMMAR
from harness.languages.syntax import get_field_text, get_text, is_comment

_ONLY_FOR_TESTS = r"cfg\(\s*(all\(\s*([^()]*,\s*)?)?test\s*[,)]"
_TEST_ITEM = re.compile(rf"#\[\s*{_ONLY_FOR_TESTS}|{TEST_ATTRIBUTE.pattern}")
_TEST_FILE = re.compile(rf"#!\[\s*{_ONLY_FOR_TESTS}")
_FENCE = re.compile(r"//[/!]\s*(```|~~~)")
_CONTAINERS = ("mod_item", "impl_item", "trait_item")


def _find_layout(path: str, source: bytes) -> InlineTestLayout:
    root, length = GRAMMAR.parse(source), len(source)
    if root is None:
        return InlineTestLayout([], {})
    if any(_TEST_FILE.match(get_text(n)) for n in root.children if n.type.startswith("inner_")):
        last = ("(end)",)
        return InlineTestLayout([InlineTestSpan(0, length, (last,), "")], {last: length})
    layout = InlineTestLayout([], {})
    pending: list[tuple[Node, ItemPath, int, int]] = [(root, (), 0, length)]
    for block, around, start, end in pending:
        top, bottom = (*around, "(start)"), (*around, "(end)")
        layout.offsets.update({top: start, bottom: end})
        for span in _find_doctest_lines(block.children, "//!"):
            layout.spans.append(InlineTestSpan(*span, (top,), " ".join(top)))
        following: tuple[ItemPath, ...] = ()
        for item in reversed(block.named_children):
            if is_comment(item) or item.type.endswith("attribute_item"):
                continue
            preamble = _find_preamble(item)
            first = (preamble or [item])[0].start_byte
            if any(_TEST_ITEM.match(get_text(node)) for node in with_attributes(item)[:-1]):
                # It keeps its place, since a macro must be defined before it is used.
                places = (*following, bottom)
                layout.spans.append(InlineTestSpan(first, item.end_byte, places, " ".join(around)))
                continue
            place = (*around, _identify_item(item))
            documented = (*place, "(documentation)")
            layout.offsets.update({place: first, documented: item.start_byte})
            following = (place, *following[:7])
            for span in _find_doctest_lines(preamble, "///"):
                layout.spans.append(InlineTestSpan(*span, (documented,), " ".join(place)))
            if item.type in _CONTAINERS and (body := item.child_by_field_name("body")):
                pending.append((body, place, body.start_byte + 1, body.end_byte - 1))
    layout.spans.sort()
    return layout


def _identify_item(item: Node) -> str:
    """Return a name that tells the item from its siblings, and survives an edit to its body."""
    name, trait, target = (get_field_text(item, field) for field in ("name", "trait", "type"))
    return f"{item.type} {name or (f'{trait} {target}' if target else get_text(item))}"


def _find_preamble(item: Node) -> list[Node]:
    """Find the item's attributes and doc comments, which are invalid without it."""
    nodes, before = [], item.prev_sibling
    while before and (before.type == "attribute_item" or is_comment(before)):
        if get_text(before).startswith(("//!", "/*!")):
            break
        if before.type == "attribute_item" or get_text(before).startswith(("///", "/**")):
            nodes.append(before)
        before = before.prev_sibling
    return nodes[::-1]


def _find_doctest_lines(nodes: list[Node], marker: str) -> Iterator[tuple[int, int]]:
    """Yield the lines of each fenced block separately, since code may stand between them."""
    inside = False
    for node in (node for node in nodes if node.type == "line_comment"):
        if (text := get_text(node)).startswith(marker):
            is_fence = bool(_FENCE.match(text))
            if inside or is_fence:
                yield node.start_byte, node.end_byte
            inside ^= is_fence


INLINE_TESTS = InlineTests(re.compile(r"\.rs$"), _find_layout)
