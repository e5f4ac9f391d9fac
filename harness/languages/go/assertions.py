"""How Go's tests assert, with `testing` or testify."""

from tree_sitter import Node

from harness.languages.dialect import AssertionDialect, Translate
from harness.languages.syntax import get_field_text, get_text, list_children, walk
from harness.languages.terms import NOTHING, Term, make_list


def _translate_special(node: Node, translate: Translate) -> Term | None:
    field = node.child_by_field_name
    match node.type:
        case "expression_list" if node.named_child_count == 1:
            return translate(node.named_children[0])
        case "parameter_list":
            names = (n for each in node.named_children for n in each.children_by_field_name("name"))
            return make_list(*map(translate, names))
        case "if_statement":
            parts = (field("condition"), field("consequence"), field("alternative"))
            branch = Term("if", "", tuple(map(translate, parts)), node)
            return Term("block", "", (translate(field("initializer")), branch))
        case "for_statement" if (clause := node.named_children[0]).type == "range_clause":
            left, right = (translate(clause.child_by_field_name(n)) for n in ("left", "right"))
            target = Term("pair", "", (*(left.parts or (left,)), NOTHING)[:2])
            return Term("loop", "", (target, right, translate(field("body"))), node)
        case "composite_literal" if fields := _list_row_fields(node):
            rows = translate(field("body")).parts
            return Term("list", "", tuple(_name_fields(row, fields) for row in rows), node)
    return None


def _list_row_fields(table: Node) -> list[str]:
    """List the fields of a table's rows, if their type is stated in it or around it."""
    kind = table.child_by_field_name("type")
    row = kind and (kind.child_by_field_name("element") or kind.child_by_field_name("value"))
    if row and row.type == "type_identifier":
        row = _find_type(table, get_text(row))
    if not row or row.type != "struct_type":
        return []
    declared = list_children(row.named_children[0])
    return [get_text(name) for each in declared for name in each.children_by_field_name("name")]


def _find_type(place: Node, name: str) -> Node | None:
    while name not in ("string", "int", "byte", "float64") and (parent := place.parent):
        place = parent
        for declaration in place.named_children[:200]:
            for spec in walk(declaration) if declaration.type == "type_declaration" else ():
                if spec.type == "type_spec" and get_field_text(spec, "name") == name:
                    return spec.child_by_field_name("type")
    return None


def _name_fields(row: Term, names: list[str]) -> Term:
    if row.kind == "pair" and row.parts[1].kind == "list":  # in a map
        return Term("pair", "", (row.parts[0], _name_fields(row.parts[1], names)), row.node)
    if row.kind != "list" or any(part.kind == "pair" for part in row.parts):
        return row
    named = zip(names, row.parts, strict=False)
    return Term(
        "list", "", tuple(Term("pair", "", (Term("string", n), v)) for n, v in named), row.node
    )


DIALECT = AssertionDialect(
    shapes={
        **dict.fromkeys(("source_file", "statement_list", "var_spec_list"), "block"),
        **dict.fromkeys(("var_declaration", "const_declaration"), "block"),
        **dict.fromkeys(("literal_value", "expression_list"), "list"),
        **dict.fromkeys(("binary_expression", "unary_expression"), "operator"),
        **dict.fromkeys(("expression_statement", "parenthesized_expression"), "inner"),
        **dict.fromkeys(("return_statement", "continue_statement"), "exit"),
        "break_statement": "break",
        **dict.fromkeys(("short_var_declaration", "assignment_statement"), "bind left right"),
        **dict.fromkeys(("var_spec", "const_spec"), "bind name value"),
        "block": "inner",
        "literal_element": "inner",
        "composite_literal": "inner body",
        "keyed_element": "pair key value",
        "call_expression": "call function *arguments",
        "selector_expression": "member =field operand",
        "index_expression": "index operand index",
        "func_literal": "function parameters body",
        "function_declaration": "function =name parameters body",
        "method_declaration": "function =name parameters body",
    },
    translate_special=_translate_special,
    assertions=r"(?:assert|require)\.(\w+?)f?",
    failures=r"(t|tb|tt|b|f)\.(Errorf?|Fatalf?|Fail(Now)?)",
    handles=("t", "tb", "tt", "b"),
)
