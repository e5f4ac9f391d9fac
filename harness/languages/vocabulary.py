"""Say which of a grammar's nodes are functions, branches, literals and so on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tree_sitter import Node

# Beside each kind are the parts that a `Shape` must give it, if it has fixed parts.
TermKind = Literal[
    "block",  # anything that has no meaning of its own
    "ignored",  # such as a type
    "number",
    "string",
    "pattern",  # a regular expression
    "literal",  # true, false and null; and every number and string, once it is read
    "name",
    "attribute",  # object, name
    "index",  # object, key
    "call",  # callee, arguments
    "macro",  # name; its last child is tokens, which are parsed as arguments
    "list",
    "group",  # a list, unless it has only one item
    "pair",  # key, value
    "operator",
    "assignment",  # target, value, and perhaps what is done if the value does not fit the target
    "function",  # name, parameters, body
    "decorated",  # decorators, definition
    "return",
    "raise",
    "if",  # condition, consequence, alternative, and perhaps an initialiser
    "switch",  # subject, cases
    "case",  # patterns, body
    "loop",  # variables, sequence, body
    "handler",  # the errors that it catches, body
    "finally",
]
# A node's kind, then its parts: each is a field's name, a child's position, or "*" for the rest.
Shape = tuple[TermKind, *tuple[str | int, ...]]


@dataclass(frozen=True)
class Form:
    """A term that a language spells out, where its grammar has no node for each of the parts."""

    kind: TermKind
    parts: Sequence["Node | Form | None"] = ()  # None stands for an empty block
    # A name, an operator, or a literal's value. A call, an attribute and a function have the last
    # part of their name here, and an attribute's only part is its object.
    text: str = ""
    is_method: bool = False


@dataclass(frozen=True)
class Vocabulary:
    """A node whose type has no shape stands for its only child, or else is a block."""

    shapes: Mapping[str, Shape] = field(default_factory=dict)
    rewrite: Callable[[Node], Form | None] = lambda node: None  # goes before any shape
    constants: Mapping[str, float] = field(default_factory=dict)  # of the standard library
    reads_stack: str = "(?!)"  # a regular expression for a dotted name that gives the callers
    framework: str = "(?!)"  # likewise, for a call of the test framework that is no usual one
    number_suffix: str = "(?!)"  # a regular expression for what may follow a number's digits
    returns_last_expression: bool = False  # whether a block does so, with no `return`
    macro_template: bytes = b"%s"  # a file whose first call takes a macro's tokens as arguments
    error_variable: str = "(?!)"  # a regular expression for one that is compared with null
