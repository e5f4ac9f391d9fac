"""How a language spells its assertions, and the translation of its syntax tree into terms."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from harness.languages.syntax import (
    get_field_text,
    get_text,
    is_string,
    list_children,
    list_field_children,
)
from harness.languages.terms import FALSE, NOTHING, NULL, TRUE, Term, make_number

MAX_DEPTH = 60

Translate = Callable[[Node | None], Term]

_CONSTANTS = {"true": TRUE, "false": FALSE} | dict.fromkeys(
    ("none", "null", "nil", "undefined"), NULL
)
COMMON_OPERATORS = {"===": "==", "is": "==", "!==": "!=", "is not": "!=", "!": "not"}
COMMON_OPERATORS |= {"&&": "and", "||": "or"}
_NUMBERS = ("integer", "float", "number", "int_literal", "integer_literal", "float_literal")


@dataclass(frozen=True)
class AssertionDialect:
    # A node's type -> its term's kind, and the fields that give the parts. With no field, all its
    # children do. `*field` gives that field's children, and `=field` the term's text. The kind
    # `inner` stands for the first part alone.
    shapes: Mapping[str, str]
    # Translates the nodes that no shape describes, and returns None for all others.
    translate_special: Callable[[Node, Translate], Term | None]
    # The rest are regular expressions for the dotted names of calls.
    assertions: str  # its last group is the matcher, such as `Equal`
    failures: str  # fail the test whenever they are reached
    helpers: str = r"(.*\.)?_?(assert|check|verify|expect|ensure|validate|compare|run_?test)\w*"
    skips: str = r".*\.[sS]kip\w*"
    handles: Collection[str] = ()  # a first argument that only stands for the running test
    broad_errors: Collection[str] = ()


def translate(node: Node | None, dialect: AssertionDialect, depth: int = 0) -> Term:
    if node is None or depth > MAX_DEPTH:
        return NOTHING

    def inner(child: Node | None) -> Term:
        return translate(child, dialect, depth + 1)

    if special := dialect.translate_special(node, inner):
        return special
    if node.type not in dialect.shapes and (leaf := _translate_leaf(node)):
        return leaf
    kind, *fields = dialect.shapes.get(node.type, node.type).split()
    text, parts = "", [] if fields else [inner(child) for child in list_children(node)]
    for name in fields:
        if name.startswith("="):
            text = get_field_text(node, name[1:])
        elif name.startswith("*"):
            parts += map(inner, list_field_children(node, name[1:]))
        else:
            parts.append(inner(node.child_by_field_name(name)))
    if kind == "inner":
        return parts[0] if parts else NOTHING
    if kind == "operator":
        text = name_operator(" ".join(get_text(c) for c in node.children if not c.is_named))
    if kind == "pair" and parts[0].kind == "name":
        parts[0] = Term("string", parts[0].text)
    return Term(kind, text, tuple(parts), node)


def name_operator(spelling: str) -> str:
    return COMMON_OPERATORS.get(spelling, spelling)


def _translate_leaf(node: Node) -> Term | None:
    if is_string(node) or node.type in ("template_string", "regex"):
        found = re.fullmatch(r"""\w*#*('''|\"\"\"|['"`/])(.*)\1#*\w*""", get_text(node), re.S)
        return Term("string", re.sub(r"""\\(['"])""", r"\1", found[2] if found else ""), (), node)
    if node.named_child_count:
        return None
    text = get_text(node)
    if node.type in _NUMBERS:
        try:
            return make_number(float(re.sub(r"_|[iuf](\d+|size)$", "", text)))
        except ValueError:
            return Term("constant", text)
    return _CONSTANTS.get(text.lower()) or Term("name", text, (), node)
