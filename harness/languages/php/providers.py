"""Find the rows that data providers give to a test."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.syntax import (
    get_field_text,
    get_text,
    is_comment,
    list_children,
    list_field_children,
)

_PROVIDER = re.compile(r"""@dataProvider\s+(\w+)(?![\w\\:])|\bDataProvider\(\s*["'](\w+)""")


def find_docblock(method: Node) -> Node | None:
    before = method.prev_named_sibling
    return before if before and is_comment(before) and get_text(before).startswith("/**") else None


def list_rows(method: Node) -> list[Node]:
    """List the rows that its own class spells out, without their labels."""
    marks = get_text(find_docblock(method)) + get_field_text(method, "attributes")
    names = {"".join(found) for found in _PROVIDER.findall(marks)}
    members = method.parent.named_children if names and method.parent else []
    providers = (each for each in members if get_field_text(each, "name") in names)
    rows = (row for each in providers for row in _list_provided(each))
    return [list_children(row)[-1] for row in rows if row.named_child_count]


def _list_provided(provider: Node) -> Iterator[Node]:
    for statement in list_field_children(provider, "body"):
        for value in list_children(statement):
            is_table = (statement.type, value.type) == (
                "return_statement",
                "array_creation_expression",
            )
            if is_table or value.type == "yield_expression":
                yield from (
                    e for e in list_children(value) if e.type == "array_element_initializer"
                )
