"""How the tests of C and C++ assert, with `assert` or a framework's macros."""

import re

from tree_sitter import Node

from harness.languages.c.functions import get_declared_name, list_declarators, list_parameters
from harness.languages.c.macros import ASSERTION, FAILURE, find_matcher, match_test_macro, read_call
from harness.languages.dialect import AssertionDialect, Translate
from harness.languages.syntax import get_field_text, get_text, list_children, list_field_children
from harness.languages.terms import FALSE, NOTHING, NULL, Term, make_call, make_list, make_number

_SKIPS = r"GTEST_SKIP|SKIP|skip|TEST_IGNORE(_MESSAGE)?|TEST_PASS"


def _translate_special(node: Node, translate: Translate) -> Term | None:
    field = node.child_by_field_name
    match node.type:
        case "expression_statement" if "<<" in get_text(node):
            return _translate_with_message(node, translate)
        case "call_expression":
            return _translate_call(node, translate)
        case "function_definition" | "lambda_expression":
            name = get_declared_name(node) if node.type == "function_definition" else ""
            parameters = make_list(*map(translate, list_parameters(node)))
            return Term("function", name, (parameters, translate(field("body"))), node)
        case "compound_statement" if _stands_alone(node) and match_test_macro(node):
            body = Term("block", "", tuple(map(translate, list_children(node))))
            return Term("function", "", (make_list(), body), node)
        case "declaration":
            declared = map(translate, node.children_by_field_name("declarator"))
            return Term("block", "", tuple(declared), node)
        case "init_declarator":
            target = translate(list_declarators(node)[-1])
            return Term("bind", "", (target, translate(field("value"))), node)
        case "for_range_loop":
            parts = (list_declarators(node)[-1], field("right"), field("body"))
            return Term("loop", "", tuple(map(translate, parts)), node)
        case "preproc_if" | "preproc_ifdef":
            return _translate_conditional(node, translate)
        case "preproc_def":
            value = _read_number(get_field_text(node, "value").strip())
            return Term("bind", "", (translate(field("name")), value), node)
        case "catch_clause":
            kind = "catch" if "..." in get_field_text(node, "parameters") else "block"
            return Term(kind, "", (translate(field("body")),), node)
        case "number_literal":
            return _read_number(get_text(node))
        case "char_literal":
            return Term("string", get_text(node)[1:-1], (), node)
        case "null":
            return NULL
    return None


def _stands_alone(block: Node) -> bool:
    return block.parent is not None and block.parent.type != "function_definition"


def _read_number(text: str) -> Term:
    digits = re.fullmatch(r"(?i)(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)[ulf]*", text.replace("'", ""))
    return make_number(float(digits[1])) if digits else Term("constant", text)


def _translate_with_message(statement: Node, translate: Translate) -> Term | None:
    """Leave out the message in `FAIL() << "why"`."""
    name, given = read_call(statement)
    if not re.fullmatch(f"{ASSERTION}|{FAILURE}|{_SKIPS}", name):
        return None
    return _translate_assertion(name, [*map(translate, given)], statement)


def _translate_call(node: Node, translate: Translate) -> Term:
    name = get_field_text(node, "function")
    given = [translate(each) for each in list_field_children(node, "arguments")]
    if find_matcher(name):
        return _translate_assertion(name, given, node)
    callee = translate(node.child_by_field_name("function"))
    if callee.kind == "member" and callee.text == "size" and not given:
        return make_call("len", callee.parts[0], node=node)
    return Term("call", "", (callee, *given), node)


def _translate_assertion(name: str, given: list[Term], node: Node) -> Term:
    matcher = find_matcher(name)
    if matcher == "True" and len(given) != 1:
        # With a message, at either end; or else it is the project's own helper.
        conditions = [each for each in given if each.kind != "string"]
        matcher, given = (matcher, conditions) if len(conditions) == 1 else ("", given)
    if matcher == "True" and (texts := _read_comparison_of_texts(given[0])):
        matcher, given = "Equal", texts
    return make_call(f"assert{matcher}" if matcher else name, *given, node=node)


def _read_comparison_of_texts(condition: Term) -> list[Term]:
    """Return the operands of `strcmp(a, b) == 0` or `!strcmp(a, b)`."""
    if condition.kind != "operator" or condition.text not in ("==", "not"):
        return []
    others = [each for each in condition.parts if each.number != 0]
    return [*others[0].parts[1:]] if len(others) == 1 and others[0].callee == "strcmp" else []


def _translate_conditional(node: Node, translate: Translate) -> Term:
    """Read `#if` as `if`, since an assertion that is put under one may no longer be made."""
    test, *rest = list_children(node)
    alternative = node.child_by_field_name("alternative")
    block = Term("block", "", tuple(translate(each) for each in rest if each != alternative))
    if node.parent and node.parent.type == "translation_unit" and get_text(test) != "0":
        return Term("block", "", (block, translate(alternative)))  # such as a header's guard
    condition = FALSE if get_text(test) == "0" else make_call("defined", translate(test))
    return Term("if", "", (condition, block, translate(alternative) if alternative else NOTHING))


DIALECT = AssertionDialect(
    shapes={
        **dict.fromkeys(("translation_unit", "compound_statement", "declaration_list"), "block"),
        **dict.fromkeys(("preproc_else", "preproc_elif", "ERROR"), "block"),
        **dict.fromkeys(("initializer_list", "argument_list"), "list"),
        **dict.fromkeys(("binary_expression", "unary_expression"), "operator"),
        **dict.fromkeys(("expression_statement", "parenthesized_expression"), "inner"),
        **dict.fromkeys(("else_clause", "field_designator", "subscript_argument_list"), "inner"),
        **dict.fromkeys(("cast_expression", "condition_clause"), "inner value"),
        **dict.fromkeys(("namespace_definition", "linkage_specification"), "inner body"),
        **dict.fromkeys(("return_statement", "continue_statement"), "exit"),
        "break_statement": "break",
        "throw_statement": "raise",
        "initializer_pair": "pair designator value",
        "assignment_expression": "bind left right",
        "field_expression": "member =field argument",
        "qualified_identifier": "member =name scope",
        "subscript_expression": "index",
        "if_statement": "if condition consequence alternative",
        "try_statement": "try",
    },
    translate_special=_translate_special,
    assertions=r"assert([A-Z]\w*)",
    failures=FAILURE,
    helpers=ASSERTION,
    skips=_SKIPS,
    broad_errors=("exception",),
)
