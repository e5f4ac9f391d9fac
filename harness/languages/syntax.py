"""Read tree-sitter's syntax trees, in the ways that hold for every grammar."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from tree_sitter import Node

_LAYOUT = ("\n", "line_continuation", ",", ";", "(", ")")
_NAMES = {"name", "constant", "instance_variable", "class_variable", "global_variable"}
_STRINGS = {"string", "string_literal", "interpreted_string_literal", "raw_string_literal"}


def get_text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def get_field_text(node: Node, field: str) -> str:
    return get_text(node.child_by_field_name(field))


def get_line(node: Node) -> int:
    return node.start_point.row + 1


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def is_string(node: Node) -> bool:
    return node.is_named and node.type in _STRINGS


def is_name(node: Node) -> bool:
    return ("identifier" in node.type or node.type in _NAMES) and not node.children


def is_docstring(node: Node) -> bool:
    """Whether it is a statement of only a string, with no code inside that."""
    strings = node.named_children if node.type == "expression_statement" else []
    is_plain = (
        is_string(s) and all("interpolation" not in c.type for c in s.children) for s in strings
    )
    return len(strings) == 1 and all(is_plain)


def walk(root: Node | None) -> Iterator[Node]:
    """Yield each node in order, without comments or the insides of strings."""
    pending = [root] if root else []
    while pending:
        node = pending.pop()
        if not is_comment(node):
            yield node
            if not is_string(node):
                pending += reversed(node.children)


def tokenise(root: Node) -> Iterator[str]:
    """Flatten the syntax tree. Its shape replaces brackets and indentation."""
    pending: list[Node | None] = [root]
    while pending:
        node = pending.pop()
        if node is None:
            yield ")"
        elif is_string(node):
            yield repr(_unquote(get_text(node)))
        elif not node.children:
            yield f"{node.type} {get_text(node)}"
        elif _is_redundant_bracket(node):
            pending += list_children(node)
        else:
            yield f"{node.type} ("
            # A macro's arguments are not parsed, so only a trailing comma can be ignored there.
            ignored = () if node.type == "token_tree" else _LAYOUT
            kept = [
                child
                for child, after in pairwise([*node.children, None])
                if child and child.type not in ignored and not is_comment(child)
                if not (child.type == "," and after and after.type in (")", "]", "}"))
            ]
            pending += [None, *reversed(kept)]


def _is_redundant_bracket(node: Node) -> bool:
    """Whether a formatter may add or remove these brackets, as in `(a + b)` and `(x) => x`."""
    is_bracket = node.type in ("parenthesized_expression", "formal_parameters")
    return is_bracket and len(list_children(node)) == 1


def _unquote(literal: str) -> str:
    """`'it\\'s'` and `"it's"` are one string."""
    found = re.fullmatch(r"""(\w*#*)('''|\"\"\"|['"`])(.*)\2#*""", literal, re.S)
    return found[1] + " " + re.sub(r"""\\(['"])""", r"\1", found[3]) if found else literal


def list_children(node: Node) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)]


def list_field_children(node: Node, field: str) -> list[Node]:
    """List what stands inside one of a node's fields, such as a call's `arguments`."""
    child = node.child_by_field_name(field)
    return list_children(child) if child else []


def find_ancestor(node: Node, types: Collection[str]) -> Node | None:
    """Return the nearest node around this one that has one of these types."""
    around = node.parent
    while around and around.type not in types:
        around = around.parent
    return around


def walk_scopes(root: Node, container: str) -> Iterator[tuple[Node, Node, tuple[str, ...]]]:
    """Yield each item at the top level or in a container: bare, decorated, and its scope."""
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    for block, scope in pending:
        for whole in block.named_children:
            item = whole.child_by_field_name("definition") or whole
            if item.type == container and (body := item.child_by_field_name("body")):
                pending.append((body, (*scope, get_field_text(item, "name"))))
            elif item.type in ("if_statement", "else_clause", "try_statement", "block"):
                pending.append((item, scope))
            else:
                yield item, whole, scope
