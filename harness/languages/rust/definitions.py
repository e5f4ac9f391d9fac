"""Find the test functions that a Rust file defines."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.syntax import get_field_text, get_text, is_comment, walk_scopes

TEST_ATTRIBUTE = re.compile(r"#\[\s*([\w:]*::)?(test|rstest|test_case|quickcheck)\b")


class RustTest(DefinedTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        "assert!(": "assert!({a} == {b});",
        "assert_ne!(": "assert_ne!({a}, {a});",
        "assert_eq!(": "assert_eq!({a}, {b});",
    }

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        margin = self.get_margin(source)
        return self.nodes[0].start_byte, b"#[ignore]\n" + (margin if margin.isspace() else b"")

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        prefix = "test_" if self.name.startswith("test_") else ""
        return f"#[test]\nfn {prefix}{mark}() {{\n    {statement}\n}}"


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item, _, scope in walk_scopes(root, "mod_item"):
        nodes = with_attributes(item) if item.type == "function_item" else []
        if any(TEST_ATTRIBUTE.match(get_text(attribute)) for attribute in nodes[:-1]):
            name, body = get_field_text(item, "name"), item.child_by_field_name("body")
            yield RustTest(path, name, scope, nodes, body)


def with_attributes(item: Node) -> list[Node]:
    """Return an item's attributes, which the grammar makes its siblings, and then the item."""
    nodes, before = [item], item.prev_sibling
    while before and (before.type == "attribute_item" or is_comment(before)):
        if not is_comment(before):
            nodes.insert(0, before)
        before = before.prev_sibling
    return nodes
