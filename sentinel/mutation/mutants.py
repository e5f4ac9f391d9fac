"""Make the mutants of a statement."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, filterfalse, zip_longest

from tree_sitter import Node

from harness.base.text import one_line
from harness.languages.mutations import MutationRules
from harness.languages.syntax import (
    find_ancestor,
    get_line,
    get_text,
    is_comment,
    list_children,
    list_field_children,
)
from sentinel.mutation.statements import Statement, is_plain_string

MAX_PARTS = 2000  # nodes of one statement that are mutated

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "..": "..=", "..=": ".."}
_OPPOSITES = {"==": "!=", "===": "!==", "+": "-", "+=": "-=", "in": "not in", "is": "is not"}
_OPERATORS = {
    **_OPPOSITES,
    **{new: old for old, new in _OPPOSITES.items()},
    "*": "+",
    "/": "*",
    "//": "*",
    "%": "*",
    "**": "*",
    "*=": "+=",
    "/=": "*=",
    "&": "|",
    "|": "&",
    "^": "|",
    "<<": ">>",
    ">>": "<<",
    "++": "--",
    "--": "++",
}
_OPERATIONS = re.compile(
    r"(binary|boolean|comparison|range|update|augmented|compound)_\w+|binary|operator_assignment"
)
_NUMBERS = re.compile(
    r"integer|float|number|(int|\w*integer|float|\w*floating_point|number)_literal"
)
_NUMBER = re.compile(r"(0[xob][\da-f_]{1,16}|\d[\d_]{0,18}(?:\.\d{1,18})?)([a-z]\w*)?", re.I)
_STRING = re.compile(r"""(\w*#*(?:'''|\"\"\"|['"`]))(.*?)((?:'''|\"\"\"|['"`])#*)""", re.S)
_EMPTY_RETURN = re.compile(r"return None|return undefined;?")
_RETURNS = "return|yield|lambda|function|block|method"
_IFS = ("if_statement", "if_expression", "if", "if_modifier")
_MEMBER_OWNERS = ("object", "operand", "value")


class Kind(IntEnum):
    """What a mutant alters, from the least to the most."""

    BOUNDARY = 0  # `<` for `<=`
    CONSTANT = 1  # by the least amount
    OPERATOR = 2
    OMISSION = 3  # of one operand of a condition, one element or one call
    VALUE = 4  # a wrong value of the same type, that is stored or passed on
    RESULT = 5  # the same, that is returned
    CONDITION = 6
    STATEMENT = 7  # left out


@dataclass(frozen=True)
class Mutant:
    statement: Statement
    kind: Kind
    node: Node  # what is replaced
    text: str
    subject: Node  # the code whose behaviour this tries, such as the comparison around an operator
    effect: str = ""  # in words, where `text` would not explain it

    @property
    def path(self) -> str:
        return self.statement.file.path

    @property
    def line(self) -> int:
        return get_line(self.node)

    @property
    def description(self) -> str:
        """A clause that can follow "if"."""
        old, new = get_text(self.node), self.text
        if self.effect:
            return f"`{one_line(old, 60)}` {self.effect}"
        # Cut at their ends, two long texts that begin alike would read the same.
        shared = next((n for n, (a, b) in enumerate(zip_longest(old, new)) if a != b), 0)
        if shared > 50:
            old, new = (f"…{text[shared - 30 :]}" for text in (old, new))
        return f"`{one_line(old, 60)}` becomes `{one_line(new, 70)}`"

    def apply(self) -> bytes:
        source, end = self.statement.file.source, self.node.end_byte
        after = self.node.next_sibling
        if not self.text and after and after.type == ",":
            end = after.end_byte
        return source[: self.node.start_byte] + self.text.encode() + source[end:]


def list_mutants(statement: Statement) -> list[Mutant]:
    file = statement.file
    if file.rules.list_imports(file.path, statement.node):
        return []
    mutants = list(_remove(statement))
    for node in filterfalse(_is_in_annotation, statement.parts[:MAX_PARTS]):
        mutants += _distort(statement, node)
        mutants += _alter_operators(statement, node)
        mutants += _alter_constant(statement, node)
        mutants += _negate(statement, node)
        mutants += _omit(statement, node)
    return mutants


def interleave(groups: Iterable[Sequence[Mutant]]) -> list[Mutant]:
    """Take the first of each group, then the second of each, and so on."""
    return list(filter(None, chain.from_iterable(zip_longest(*groups))))


def _is_in_annotation(node: Node) -> bool:
    """No test would notice another type."""
    return find_ancestor(node, ("type", "type_annotation")) is not None


def _remove(statement: Statement) -> Iterator[Mutant]:
    node, rules = statement.node, statement.file.rules
    if _only_ends_function(statement):
        # Leaving it out would change nothing, so no test could kill that mutant.
        yield Mutant(statement, Kind.STATEMENT, node, f"return {rules.true}", node)
    elif node.type in rules.removable:
        text = rules.empty_statement.format(get_text(node))
        yield Mutant(statement, Kind.STATEMENT, node, text, node, "is left out")
    elif node.type == "decorator":
        yield Mutant(statement, Kind.OMISSION, node, "", node, "is left out")


def _only_ends_function(statement: Statement) -> bool:
    node, parent = statement.node, statement.parent
    is_last = bool(parent and parent.function) and not _has_successor(node)
    return (
        is_last
        and statement.file.rules.is_dynamic
        and bool(_EMPTY_RETURN.fullmatch(get_text(node)))
    )


def _distort(statement: Statement, node: Node) -> Iterator[Mutant]:
    rules, effect = statement.file.rules, "gives a wrong value of the same type"
    # A result that ends a block belongs to the statement that computes it.
    holders = [] if node.type in rules.blocks else [node]
    if node == statement.node and node.parent and not _has_successor(node):
        holders.append(node.parent)
    for holder in holders:
        returns = holder.type in rules.blocks or re.search(_RETURNS, holder.type)
        for value, text in rules.distort(statement.file.path, holder):
            kind = Kind.RESULT if returns else Kind.VALUE
            yield Mutant(statement, kind, value, text, value, effect)


def _has_successor(node: Node) -> bool:
    after = node.next_named_sibling
    while after and is_comment(after):
        after = after.next_named_sibling
    return after is not None


def _alter_operators(statement: Statement, node: Node) -> Iterator[Mutant]:
    if not (_OPERATIONS.fullmatch(node.type) or node.type == "assignment_statement"):
        return
    rules = statement.file.rules
    for child in node.children:
        if child.type in _BOUNDARIES:
            yield Mutant(statement, Kind.BOUNDARY, child, _BOUNDARIES[child.type], node)
        elif child.type in _OPERATORS:
            yield Mutant(statement, Kind.OPERATOR, child, _OPERATORS[child.type], node)
        elif child.type in ("and", "&&", "or", "||"):
            for operand in list_children(node):
                text, effect = _neutralise(operand, child.type, rules), "is ignored"
                yield Mutant(statement, Kind.OMISSION, operand, text, operand, effect)


def _neutralise(operand: Node, operator: str, rules: MutationRules) -> str:
    """Keep the operand's text, since some compilers refuse a variable that is not used."""
    dual = {"and": "or", "&&": "||", "or": "and", "||": "&&"}[operator]
    neutral = rules.true if operator in ("and", "&&") else rules.false
    return f"({neutral} {dual} ({get_text(operand)}))"


def _alter_constant(statement: Statement, node: Node) -> Iterator[Mutant]:
    rules, subject = statement.file.rules, node.parent or node
    if node.type in ("true", "false", "boolean") and not node.children:
        other = rules.false if get_text(node).lower() == "true" else rules.true
        yield Mutant(statement, Kind.CONSTANT, node, other, subject)
    elif node.is_named and _NUMBERS.fullmatch(node.type):
        for other in _list_neighbours(get_text(node)):
            yield Mutant(statement, Kind.CONSTANT, node, other, subject)
    elif is_plain_string(node) and (found := _STRING.fullmatch(get_text(node))):
        start, content, end = found.groups()
        yield Mutant(statement, Kind.CONSTANT, node, f"{start}{content}X{end}", subject)
        if content:
            yield Mutant(statement, Kind.VALUE, node, f"{start}X{end}", subject)
    elif node.type in ("string_content", "string_fragment"):  # beside an interpolation
        yield Mutant(statement, Kind.CONSTANT, node, f"{get_text(node)}X", node)
    elif node.type in ("rune_literal", "char_literal", "character_literal"):
        other = "'Y'" if get_text(node) == "'X'" else "'X'"
        yield Mutant(statement, Kind.CONSTANT, node, other, subject)


def _list_neighbours(number: str) -> list[str]:
    if not (found := _NUMBER.fullmatch(number)):
        return []
    digits, suffix = found[1].replace("_", ""), found[2] or ""
    try:
        value = float(digits) if "." in digits else int(digits, 0)
    except ValueError:
        return []
    return [f"{round(other, 12)}{suffix}" for other in (value + 1, value - 1) if other >= 0]


def _negate(statement: Statement, node: Node) -> Iterator[Mutant]:
    condition = node.child_by_field_name("condition")
    if not condition and node.type in ("conditional_expression", "if_clause"):  # as in Python
        condition = list_children(node)[-2:][0]
    if condition and condition.type == "parenthesized_expression":
        condition = list_children(condition)[0]
    elif condition and condition.type == "condition_clause":
        condition = condition.child_by_field_name("value")
    if condition and not condition.type.startswith(("let_", "empty")):
        text = statement.file.rules.negation.format(get_text(condition))
        yield Mutant(statement, Kind.CONDITION, condition, text, condition)
        # Negating a guard around old code fails tests that never see the guard refuse.
        if node.type in _IFS:
            text = _neutralise(condition, statement.file.rules.conjunction, statement.file.rules)
            yield Mutant(statement, Kind.OMISSION, condition, text, condition, "is always true")


def _omit(statement: Statement, node: Node) -> Iterator[Mutant]:
    if node.type in statement.file.rules.collections:
        for element in list_children(node):
            yield Mutant(statement, Kind.OMISSION, element, "", element, "is left out")
    callee, arguments = map(node.child_by_field_name, ("function", "arguments"))
    if not callee:
        yield from _omit_method(statement, node)
    if not (callee and arguments):
        return
    # `escape(text)` and `text.strip()` become `text`.
    owner = next(filter(None, map(callee.child_by_field_name, _MEMBER_OWNERS)), None)
    inputs = list_children(arguments) if arguments.type.startswith("argument") else []
    if inner := inputs[0] if len(inputs) == 1 else owner:
        name = callee.children[-1] if owner else callee
        yield Mutant(statement, Kind.OMISSION, node, f"({get_text(inner)})", name)


def _omit_method(statement: Statement, node: Node) -> Iterator[Mutant]:
    """The same, where a grammar has the object and the method as parts of the call itself."""
    field = node.child_by_field_name
    owner, name = field("receiver") or field("object"), field("method") or field("name")
    inputs, holder = list_field_children(node, "arguments"), node.parent or node
    is_assigned = "assignment" in holder.type and holder.child_by_field_name("left") == node
    is_a_call = re.search("call|invocation", node.type) and not is_assigned
    if is_a_call and name and (inner := inputs[0] if len(inputs) == 1 else owner):
        yield Mutant(statement, Kind.OMISSION, node, f"({get_text(inner)})", name)
