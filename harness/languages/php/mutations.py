"""How PHP is mutated."""

from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.mutations import Edit, MutationRules
from harness.languages.php.grammar import FUNCTIONS, read_name
from harness.languages.syntax import find_ancestor, get_text, list_children

# An expression, so that it needs no name in the file. It looks three levels into a value.
_DISTORT = (
    r"(function ($w, $v) { return $w($w, $v, 3); })(function ($w, $v, $d) {"
    r" if (\is_bool($v)) { return !$v; }"
    r" if (\is_int($v) || \is_float($v)) { return $v + $v * $v + 1; }"
    r" if (\is_string($v)) { return \str_repeat('?', \strlen($v) + 1); }"
    r" if (\is_array($v) && $d) { foreach ($v as $k => $x) { $v[$k] = $w($w, $x, $d - 1); } }"
    r" return $v; }, (%s))"
)
_VALUE_FIELDS = {
    "assignment_expression": "right",
    "augmented_assignment_expression": "right",
    "arrow_function": "body",
}
_NOT_VALUES = ("null", "variadic_unpacking", "throw_expression", "object_creation_expression")
_MAY_BE_REFERENCES = ("variable_name", "member_access_expression", "subscript_expression")


def _distort(path: str, node: Node) -> Iterator[Edit]:
    values: list[Node | None] = []
    if node.type == "return_statement":
        values += list_children(node)
    elif node.type == "argument":
        values += [v for v in list_children(node)[-1:] if v.type not in _MAY_BE_REFERENCES]
    elif node.type in _VALUE_FIELDS:
        values.append(node.child_by_field_name(_VALUE_FIELDS[node.type]))
    # A constant, a default or an attribute cannot call anything.
    if values and find_ancestor(node, ["compound_statement"]):
        usable = (v for v in values if v and v.type not in (*_NOT_VALUES, *FUNCTIONS))
        yield from ((value, _DISTORT % get_text(value)) for value in usable)


def _list_imports(path: str, node: Node) -> dict[str, str]:
    clauses = list_children(node) if node.type == "namespace_use_declaration" else []
    if any(clause.type != "namespace_use_clause" for clause in clauses):
        return {}  # a group, which then counts as any other statement
    return {read_name(list_children(each)[-1]): f"{get_text(each)} " for each in clauses}


MUTATIONS = MutationRules(
    blocks={"program", "compound_statement", "declaration_list", "colon_block"},
    functions={"function_definition", "method_declaration"},
    removable={
        *("expression_statement", "echo_statement", "unset_statement", "return_statement"),
        *("break_statement", "continue_statement"),
    },
    collections={"array_creation_expression"},
    distort=_distort,
    list_imports=_list_imports,
    bindings={},
    scopes=FUNCTIONS,
    shallow_assertion=r"\bassert(NotNull|NotEmpty|Is[A-Z]\w+)\(|\b(method|function|class)_exists\(",
    shallow_failure=r"\A[\w\\]*(Error|Exception): |asserting that null is (not null|of type)",
    missing_name=r"""Call to undefined|Undefined constant|(Class|Interface) ["'].*["'] not found"""
    r"|Unknown named parameter",
    has_keyword_arguments=True,
    is_inert=lambda statement: statement.type == "php_tag",
    empty_statement=";",
)
