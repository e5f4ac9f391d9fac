"""How Go is mutated."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.mutations import Edit, MutationRules
from harness.languages.patterns import look_up_by_pattern
from harness.languages.syntax import find_ancestor, get_field_text, get_text, list_children, walk

_FUNCTIONS = {"function_declaration", "method_declaration", "func_literal"}
# A type -> the body of a function that turns its value `v` into a wrong one. The first match wins.
_WRONG_VALUES = {
    r"bool": "return !v",
    r"u?int\d*|float\d+|byte|rune|time\.Duration": "return v + v*v + 1",
    r"string": 'return "?"',
    r"\[\].*": "return append(v, make({type}, 1)...)",
    r"\*.*": "if v != nil {{ v = new({element}) }}; return v",
    r"map\[.*": "var none {type}; for k := range v {{ v[k] = none[k] }}; return v",
    r"(?!any$|interface\b|func\b|(<-)?chan\b).*": "return *new({type})",
}


def _list_result_types(function: Node) -> list[str]:
    result = function.child_by_field_name("result")
    if result is None or result.type != "parameter_list":
        return [get_text(result)] if result else []
    return [
        get_field_text(group, "type")
        for group in list_children(result)
        for _ in group.children_by_field_name("name") or [group]
    ]


def _distort(path: str, node: Node) -> Iterator[Edit]:
    if node.type != "return_statement" or not (function := find_ancestor(node, _FUNCTIONS)):
        return
    values = [value for group in list_children(node) for value in list_children(group)]
    types = _list_result_types(function)
    for value, name in zip(values, types, strict=True) if len(values) == len(types) else ():
        body = look_up_by_pattern(_WRONG_VALUES, name)
        if body and value.type != "nil":
            body = body.format(type=name, element=name[1:])
            yield value, f"func(v {name}) {name} {{ {body} }}({get_text(value)})"


def _list_imports(path: str, node: Node) -> dict[str, str]:
    imports = {}
    for spec in walk(node) if node.type == "import_declaration" else ():
        if spec.type == "import_spec":
            package = get_field_text(spec, "path")[1:-1]
            default = re.sub(r"[/.]v\d+$", "", package).rpartition("/")[2]
            imports[get_field_text(spec, "name") or default] = f"{package} "
    return {} if {"_", "."} & imports.keys() else imports


MUTATIONS = MutationRules(
    blocks={"source_file", "block", "statement_list"},
    functions=_FUNCTIONS,
    removable={
        *("expression_statement", "assignment_statement", "inc_statement", "dec_statement"),
        *("defer_statement", "go_statement", "send_statement", "return_statement"),
        *("break_statement", "continue_statement"),
    },
    collections={"literal_value"},
    distort=_distort,
    list_imports=_list_imports,
    bindings={
        "short_var_declaration": "left",
        "range_clause": "left",
        "var_spec": "name",
        "parameter_declaration": "name",
    },
    scopes={*_FUNCTIONS, "block", "if_statement", "for_statement", "statement_list"},
    shallow_assertion=(
        r"\berr != nil \{|(?<!err) == nil \{| == \"\" \{|\blen\(\w+\) == 0 \{"
        r"|\.(NoError|NotNil|NotEmpty)\("
    ),
    shallow_failure=r"panic: runtime error",
    empty_statement="if false {{ {} }}",  # Go refuses a variable or an import that is not used
    is_inert=lambda statement: statement.type == "package_clause",
)
