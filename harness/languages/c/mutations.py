"""How C and C++ are mutated."""

from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.c.functions import list_declarators
from harness.languages.mutations import Edit, MutationRules
from harness.languages.patterns import look_up_by_pattern
from harness.languages.syntax import find_ancestor, get_field_text, get_text, list_children

_FUNCTIONS = {"function_definition", "lambda_expression"}
# A type -> an expression that turns its value into a wrong one. The first match wins.
_WRONG_VALUES = {
    r"\w*[bB]ool": "!({value})",
    r"((un)?signed|short|long|int|char|float|double|(std::)?(s?size|u?int\d+)_t|\s)+": (
        "({type})(({value}) * 2 + 3)"
    ),
    r"(std::)?string": '{type}({value}) + "?"',
}


def _distort(path: str, node: Node) -> Iterator[Edit]:
    if node.type != "return_statement" or not (function := find_ancestor(node, _FUNCTIONS)):
        return
    kinds = {declarator.type for declarator in list_declarators(function)}
    name = get_field_text(function, "type")
    wrong = look_up_by_pattern(_WRONG_VALUES, name)
    if wrong and kinds.isdisjoint(("pointer_declarator", "reference_declarator")):
        for value in list_children(node):
            yield value, wrong.format(value=get_text(value), type=name)


MUTATIONS = MutationRules(
    # Not `#if`, whose own words would then belong to no statement.
    blocks={"translation_unit", "compound_statement", "declaration_list", "field_declaration_list"},
    functions=_FUNCTIONS,
    removable={"expression_statement", "throw_statement", "break_statement", "continue_statement"},
    collections={"initializer_list"},
    distort=_distort,
    list_imports=lambda path, statement: {},  # an `#include` does not say what it declares
    bindings={},  # a macro may use any local variable by its name
    scopes=(),
    shallow_assertion=r"(?i)(not|non)_?null\b|(!=|_NE\(.*,)\s*(NULL|nullptr)\s*\)",
    shallow_failure=r"(?i)\bseg(mentation )?fault\b|AddressSanitizer",
    empty_statement="if (0) {{ {} }}",  # an unused variable is often an error
    true="1",
    false="0",
    has_unparsed_macros=True,
)
