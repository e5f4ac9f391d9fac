"""How Rust's tests assert, with the standard macros, `approx`, `rstest` or `test_case`."""

import re

from tree_sitter import Node

from harness.languages.dialect import AssertionDialect, Translate
from harness.languages.rust.definitions import with_attributes
from harness.languages.rust.grammar import GRAMMAR
from harness.languages.syntax import get_field_text, get_text, list_children, walk
from harness.languages.terms import NOTHING, Term, make_call, make_list


def _translate_special(node: Node, translate: Translate) -> Term | None:
    match node.type:
        case "macro_invocation":
            name = get_field_text(node, "macro").rpartition(":")[2]
            given = _parse_arguments(node.children[-1], translate)
            return Term("list", "", given) if name == "vec" else make_call(name, *given, node=node)
        case "function_item":
            return _translate_function(node, translate)
        case "parameters":
            return make_list(*(translate(c) for c in node.children if c.type == "parameter"))
    return None


def _parse_arguments(tokens: Node, translate: Translate) -> tuple[Term, ...]:
    """The grammar leaves these as tokens, so parse them again."""
    # Only an assertion inside them needs its true line, and padding every macro would be quadratic.
    lines = "\n" * tokens.start_point.row if "assert" in get_text(tokens) else ""
    root = GRAMMAR.parse(f"{lines}const _: _ = f({get_text(tokens)[1:-1]});".encode())
    found = next((node for node in walk(root) if node.type == "arguments"), None)
    return tuple(map(translate, list_children(found))) if found else ()


def _translate_function(node: Node, translate: Translate) -> Term:
    parameters, body = (translate(node.child_by_field_name(n)) for n in ("parameters", "body"))
    rows = []
    for attribute in with_attributes(node)[:-1]:
        text = get_text(attribute)
        tokens = next((part for part in walk(attribute) if part.type == "token_tree"), None)
        if re.match(r"#\[\s*should_panic", text):
            message = [translate(part) for part in walk(tokens) if part.type == "string_literal"]
            expects = make_call("assert_panics", NOTHING, *message, node=attribute)
            body = Term("block", "", (expects, body))
        elif tokens and re.match(r"#\[\s*(test_)?case\b", text):
            rows.append(Term("list", "", _parse_arguments(tokens, translate), attribute))
    function = Term("function", get_field_text(node, "name"), (parameters, body), node)
    return Term("loop", "", (parameters, make_list(*rows), function), node) if rows else function


DIALECT = AssertionDialect(
    shapes={
        **dict.fromkeys(("source_file", "declaration_list"), "block"),
        **dict.fromkeys(("array_expression", "tuple_expression", "tuple_pattern"), "list"),
        **dict.fromkeys(("closure_parameters", "field_initializer_list"), "list"),
        **dict.fromkeys(("binary_expression", "unary_expression"), "operator"),
        **dict.fromkeys(("expression_statement", "parenthesized_expression"), "inner"),
        **dict.fromkeys(("try_expression", "await_expression", "else_clause"), "inner"),
        **dict.fromkeys(("reference_expression", "type_cast_expression"), "inner value"),
        **dict.fromkeys(("return_expression", "continue_expression"), "exit"),
        "break_expression": "break",
        **dict.fromkeys(("const_item", "static_item"), "bind name value"),
        **dict.fromkeys(("mod_item", "struct_expression"), "inner body"),
        "parameter": "inner pattern",
        "reference_pattern": "inner",
        "field_initializer": "pair field value",
        "call_expression": "call function *arguments",
        "field_expression": "member =field value",
        "scoped_identifier": "member =name path",
        "index_expression": "index",
        "closure_expression": "function parameters body",
        "let_declaration": "bind pattern value",
        "assignment_expression": "bind left right",
        "for_expression": "loop pattern value body",
        "if_expression": "if condition consequence alternative",
    },
    translate_special=_translate_special,
    assertions=r"(?:debug_)?assert_?(\w*)",
    failures=r"panic|unreachable",
    helpers=r"(\w+\.)*(assert|check|verify|ensure|compare)\w*",
)
