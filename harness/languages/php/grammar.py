"""PHP's grammar, and the parts of its calls and arrays."""

from typing import NamedTuple

from tree_sitter import Node

from harness.languages.grammar import Grammar
from harness.languages.syntax import get_text, list_children

GRAMMAR = Grammar("tree_sitter_php", "language_php")
NAMED_FUNCTIONS = ("function_definition", "method_declaration")
FUNCTIONS = (*NAMED_FUNCTIONS, "anonymous_function", "arrow_function")


class Call(NamedTuple):
    receiver: Node | None  # an object or a class
    name: str  # without its namespace; for `new`, the class's
    arguments: list[Node]


def read_call(node: Node) -> Call | None:
    field, parts = node.child_by_field_name, list_children(node)
    if node.type == "object_creation_expression":
        callee: Node | None = parts[0]
    elif node.type.endswith("call_expression"):
        callee = field("function") or field("name")
    else:
        return None
    arguments = list_children(parts[-1]) if parts[-1].type == "arguments" else []
    is_named = callee is not None and callee.type in ("name", "qualified_name", "variable_name")
    receiver = field("object") or field("scope") or (None if is_named else callee)
    return Call(receiver, read_name(callee) if callee and is_named else "", arguments)


def read_name(node: Node) -> str:
    """Leave out `$` and the namespace. Every word for the current object or class is `self`."""
    text = get_text(node).rpartition("\\")[2]
    return "self" if text in ("$this", "self", "static") else text.removeprefix("$")


def is_interpolated(string: Node) -> bool:
    return any(p.type not in ("string_content", "escape_sequence") for p in string.named_children)
