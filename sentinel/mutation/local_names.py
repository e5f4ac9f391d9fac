"""Find the local variables of a function, whose names do not affect what it does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from harness.languages.mutations import MutationRules
from harness.languages.syntax import find_ancestor, get_text
from sentinel.mutation.statements import Statement, is_plain_string

MAX_DECLARATIONS = 50  # of one name in one function; with more, the name is kept
_PATTERN = re.compile(r"pattern|parameter|expression_list")
_NOT_BOUND = ("right", "value", "type", "key")


def number_locals(statements: Sequence[Statement]) -> dict[str, str]:
    """Map each local variable of a function's statements to a number, in order of first use.

    A name is left out unless every use of it is surely the local variable.
    """
    root, rules = statements[0].node, statements[0].file.rules
    if re.search(rules.reflection, get_text(root)):
        return {}
    parts = [part for statement in statements for part in statement.parts]
    scopes: dict[str, list[Node]] = defaultdict(list)
    fixed: set[str] = set()
    for part in parts:
        scope = find_ancestor(part, rules.scopes) if part.type in rules.bindings else None
        scope = part if part.type in rules.bindings and part.type in rules.scopes else scope
        for name in _list_bound_names(part, rules) if scope and _holds(root, scope) else ():
            if name not in scopes and _reads_own_name(part, name):
                fixed.add(name)
            scopes[name].append(scope or root)
    for part in parts:
        if is_plain_string(part):  # which may be a template for the names around it
            fixed.update(re.findall(r"\{(\w+)", get_text(part)))
        elif part.type.startswith("shorthand") or _is_keyword(part, rules):
            fixed.add(get_text(part))
    uses = [(get_text(part), part) for part in parts if is_variable(part, rules)]
    for name, use in uses:
        if not any(_holds(scope, use) for scope in scopes[name][:MAX_DECLARATIONS]):
            fixed.add(name)
    names = dict.fromkeys(name for name, _ in uses if name not in fixed)
    return {name: f"${number}" for number, name in enumerate(names)}


def is_variable(node: Node, rules: MutationRules) -> bool:
    if node.type != "identifier" or not (holder := node.parent):
        return False
    fields = (field for kind, field in rules.labels if kind == holder.type)
    return all(holder.child_by_field_name(field) != node for field in fields)


def _is_keyword(node: Node, rules: MutationRules) -> bool:
    """Whether it names a parameter that callers can pass by name, or a field in a literal."""
    holder = node.parent
    if node.type != "identifier" or not holder:
        return False
    if holder.type == "shorthand_field_initializer":
        return True
    if holder.type == "literal_element":
        return bool(holder.next_sibling and holder.next_sibling.type == ":")
    return rules.has_keyword_arguments and "parameter" in holder.type


def _list_bound_names(node: Node, rules: MutationRules) -> Iterator[str]:
    pending = list(node.children_by_field_name(rules.bindings[node.type]))
    for part in pending:
        if part.type == "identifier":
            yield get_text(part)
        elif _PATTERN.search(part.type):
            others = [part.child_by_field_name(field) for field in _NOT_BOUND]
            pending += [child for child in part.named_children if child not in others]


def _reads_own_name(declaration: Node, name: str) -> bool:
    """Whether its value uses an outer variable of the same name, as `x := x + 1` does."""
    values = (get_text(declaration.child_by_field_name(field)) for field in ("right", "value"))
    return any(name in re.findall(r"(?<![.\w])\w+", value) for value in values)


def _holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
