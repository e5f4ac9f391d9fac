"""How Java is mutated."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.mutations import Edit, MutationRules
from harness.languages.patterns import look_up_by_pattern
from harness.languages.syntax import find_ancestor, get_field_text, get_text, list_children

_FUNCTIONS = {"method_declaration", "constructor_declaration", "lambda_expression"}
# A type -> an expression that turns its value into a wrong one.
_WRONG_VALUES = {
    r"[bB]oolean": "!({value})",
    r"int|long|short|byte|char|float|double": "({type}) (({value}) * 2 + 3)",
    r"Integer|Long|Float|Double": "({value}) * 2 + 3",
    r"String": '"?" + ({value})',
    r"(java\.math\.)?Big(Decimal|Integer)": "({value}).add({type}.TEN)",
}


def _distort(path: str, node: Node) -> Iterator[Edit]:
    if node.type != "return_statement" or not (function := find_ancestor(node, _FUNCTIONS)):
        return
    name = get_field_text(function, "type")
    wrong = look_up_by_pattern(_WRONG_VALUES, name)
    for value in list_children(node):
        if wrong and value.type != "null_literal":
            yield value, wrong.format(value=get_text(value), type=name)


def _list_imports(path: str, node: Node) -> dict[str, str]:
    found = re.fullmatch(r"import\s+(?:static\s+)?([\w.]+)\.(\w+)\s*;", get_text(node))
    return {found[2]: f"{found[1]} {found[2]}"} if found else {}


MUTATIONS = MutationRules(
    blocks={
        *("program", "class_body", "interface_body", "enum_body_declarations"),
        *("block", "constructor_body"),
    },
    functions=_FUNCTIONS,
    removable={"expression_statement", "throw_statement", "break_statement", "continue_statement"},
    collections={"array_initializer"},
    distort=_distort,
    list_imports=_list_imports,
    bindings=dict.fromkeys(
        ("variable_declarator", "formal_parameter", "enhanced_for_statement"), "name"
    ),
    scopes={*_FUNCTIONS, "block", "constructor_body", "for_statement", "enhanced_for_statement"},
    shallow_assertion=r"\b(assertNotNull|assertInstanceOf|assertDoesNotThrow|isNotNull|isNotEmpty)\(",
    shallow_failure=r"\A[\w.]*\.(NullPointer|\w*IndexOutOfBounds|Arithmetic)Exception\b",
    labels={
        *(("method_invocation", "name"), ("method_declaration", "name")),
        ("field_access", "field"),
    },
    empty_statement="if (false) {{ {} }}",  # a checked exception must still seem to be thrown
    is_inert=lambda statement: statement.type == "package_declaration",
)
