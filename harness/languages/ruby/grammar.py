"""Ruby's grammar, and the parts of a call, which is what nearly all of Ruby is."""

from typing import NamedTuple

from tree_sitter import Node

from harness.languages.grammar import Grammar
from harness.languages.syntax import get_field_text, get_text, list_children, list_field_children

GRAMMAR = Grammar("tree_sitter_ruby")
METHODS = ("method", "singleton_method")
CLAUSES = ("rescue", "else", "ensure")  # that follow the statements of a body


class Call(NamedTuple):
    receiver: Node | None
    name: str
    arguments: list[Node]
    block: Node | None


def read_call(node: Node) -> Call:
    """A bare word is a call with nothing else. Any other node gives one with no name."""
    if node.type != "call":
        return Call(None, get_text(node) if node.type == "identifier" else "", [], None)
    receiver, block = map(node.child_by_field_name, ("receiver", "block"))
    arguments = list_field_children(node, "arguments")
    return Call(receiver, get_field_text(node, "method"), arguments, block)


def list_statements(body: Node | None) -> list[Node]:
    """List what a body runs if nothing is raised. A method may have one expression for a body."""
    if body is None or body.type not in ("body_statement", "block_body", "begin", "then", "else"):
        return [body] if body else []
    return [node for node in list_children(body) if node.type not in (*CLAUSES, "heredoc_body")]


def list_clauses(body: Node | None) -> list[Node]:
    has_clauses = body is not None and body.type in ("body_statement", "begin")
    return [node for node in body.children if node.type in CLAUSES] if body and has_clauses else []


def read_text(node: Node) -> str:
    """Return what a string or a symbol says. Anything else stays as it is written."""
    if node.type == "simple_symbol":
        return get_text(node)[1:]
    if node.type == "chained_string":
        return "".join(map(read_text, list_children(node)))
    if node.type not in ("string", "delimited_symbol", "regex"):
        return get_text(node)
    text = "".join(map(get_text, node.named_children))
    return text.replace("\\'", "'").replace('\\"', '"')
