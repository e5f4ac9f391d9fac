"""How JavaScript and TypeScript are mutated."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.mutations import Edit, MutationRules
from harness.languages.syntax import get_field_text, get_text, list_children, walk

# An expression, so that it needs no name in the file. It looks three levels into a value.
_DISTORT = (
    "(function w(v{any}, d{any}){any} {{ return !d || v === null ? v"
    " : typeof v === 'boolean' ? !v"
    " : typeof v === 'number' ? v + v * v + 1"
    " : typeof v === 'string' ? '?'.repeat(v.length + 1)"
    " : typeof v !== 'object' ? v"
    " : v instanceof Promise ? v.then((x{any}) => w(x, d))"
    " : Array.isArray(v) ? v.concat(v.slice(0, 1)).map((x{any}) => w(x, d - 1))"
    " : Object.getPrototypeOf(v) !== Object.prototype ? v"
    " : Object.keys(v).reduce((o{any}, k{any}) => ((o[k] = w(v[k], d - 1)), o), {{}})"
    " }})(({value}), 3)"
)
_FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "arrow_function"),
}
_VALUE_FIELDS = {
    "arrow_function": ["body"],
    "variable_declarator": ["value"],
    "assignment_expression": ["right"],
    "augmented_assignment_expression": ["right"],
    "ternary_expression": ["consequence", "alternative"],
}
_NOT_VALUES = {*_FUNCTIONS, "statement_block", "spread_element", "null", "undefined", "class"}
_REQUIRE = re.compile(r"""require\(["']([^"']+)["']\)""")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")


def _distort(path: str, node: Node) -> Iterator[Edit]:
    values = [node.child_by_field_name(name) for name in _VALUE_FIELDS.get(node.type, ())]
    if node.type in ("return_statement", "yield_expression", "arguments"):
        values += list_children(node)
    is_wiring = get_field_text(node, "left") == "module.exports"
    annotation = ": any" if path.endswith(("ts", "tsx")) else ""
    for value in values:
        if value and value.type not in _NOT_VALUES and not is_wiring:
            yield value, _DISTORT.format(any=annotation, value=get_text(value))


def _list_imports(path: str, node: Node) -> dict[str, str]:
    parts = list_children(node)
    if node.type == "import_statement":
        module, names = get_field_text(node, "source")[1:-1], parts[0]
    elif len(parts) == 1 and (found := _REQUIRE.fullmatch(get_field_text(parts[0], "value"))):
        module, names = found[1], parts[0].children[0]
    else:
        return {}
    imports = {}
    for name in (each for each in walk(names) if each.type in _NAMES):
        holder = name.parent or name
        original = get_field_text(holder, "key")
        if holder.type in ("import_specifier", "object_pattern"):
            original = get_field_text(holder, "name") or get_text(name)
        if holder.child_by_field_name("alias") in (None, name):
            imports[get_text(name)] = f"{module} {original}"
    return imports


MUTATIONS = MutationRules(
    blocks={"program", "statement_block", "class_body", "switch_body"},
    functions=_FUNCTIONS,
    removable={
        *("expression_statement", "throw_statement", "return_statement"),
        *("break_statement", "continue_statement"),
    },
    collections={"array", "object"},
    distort=_distort,
    list_imports=_list_imports,
    bindings={
        "variable_declarator": "name",
        "for_in_statement": "left",
        "catch_clause": "parameter",
        **dict.fromkeys(_FUNCTIONS, "parameters"),
    },
    scopes={*_FUNCTIONS, "statement_block", "for_statement", "for_in_statement", "catch_clause"},
    shallow_assertion=(
        r"\b(typeof|Array\.isArray|toBeDefined|toBeTypeOf|not\.toBe(Null|Undefined)|be\.an?\()"
        r"|(!==?|not\w*Equal\(.*,) (null|undefined)\b|\.length > 0|to\.exist\b"
        r"|\bassert(\.ok)?\(\w+[,)]|\bexpect\(\w+\)\.toBeTruthy"
    ),
    shallow_failure=(
        r"\b(Type|Reference|Range|Syntax)Error: |is not a function|is not iterable"
        r"|Cannot read properties"
    ),
    # A name that a module does not export is `undefined`.
    missing_name=(
        r"is not a (function|constructor)|is not defined|Cannot find (module|package)"
        r"|does not provide an export|\btoBeDefined\b|undefined\W[\s\S]{0,40}['\"]function['\"]"
        r"|['\"]function['\"][\s\S]{0,40}undefined|expected undefined to be (a function|defined)"
    ),
    reflection=r"\beval\b|\bwith\s*\(",
    is_dynamic=True,
    is_inert=lambda statement: statement.type == "empty_statement",
    empty_statement=";",
)
