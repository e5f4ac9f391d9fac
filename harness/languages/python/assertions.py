"""How Python's tests assert, with pytest, unittest or NumPy."""

import re

from tree_sitter import Node

from harness.languages.dialect import AssertionDialect, Translate, name_operator
from harness.languages.syntax import get_text, list_children
from harness.languages.terms import NOTHING, Term, make_list


def _translate_special(node: Node, translate: Translate) -> Term | None:
    field = node.child_by_field_name
    match node.type:
        case "comparison_operator":
            sides = [translate(child) for child in list_children(node)]
            signs = (name_operator(sign.type) for sign in node.children_by_field_name("operators"))
            links = [Term("operator", s, tuple(sides[i : i + 2])) for i, s in enumerate(signs)]
            return links[0] if len(links) == 1 else Term("operator", "and", tuple(links))
        case "if_statement" | "elif_clause":
            rest = field("alternative") if node.type == "if_statement" else node.next_named_sibling
            parts = (field("condition"), field("consequence"), rest)
            return Term("if", "", tuple(map(translate, parts)), node)
        case "with_statement":
            body = translate(field("body"))
            for item in reversed(list_children(list_children(node)[0])[:8]):
                value = translate(item.child_by_field_name("value"))
                named = value.parts[:2] if value.kind == "as_pattern" else (value, NOTHING)
                body = Term("with", "", (*named, body), node)
            return body
        case "decorated_definition":
            *decorators, definition = map(translate, list_children(node))
            for decorator in decorators[:8]:
                definition = _repeat_for_cases(decorator, definition)
            return definition
    return None


def _repeat_for_cases(decorator: Term, definition: Term) -> Term:
    if decorator.callee != "parametrize" or len(decorator.parts) < 3:
        return definition
    names = [Term("name", name) for name in re.findall(r"\w+", get_text(decorator.parts[1].node))]
    target = names[0] if len(names) == 1 else make_list(*names)
    return Term("loop", "", (target, decorator.parts[2], definition), decorator.node)


DIALECT = AssertionDialect(
    shapes={
        **dict.fromkeys(("list", "tuple", "set", "dictionary", "expression_list"), "list"),
        **dict.fromkeys(("pattern_list", "tuple_pattern", "parameters"), "list"),
        **dict.fromkeys(("binary_operator", "boolean_operator", "unary_operator"), "operator"),
        **dict.fromkeys(("expression_statement", "parenthesized_expression", "await"), "inner"),
        **dict.fromkeys(("decorator", "typed_parameter", "as_pattern_target"), "inner"),
        **dict.fromkeys(("return_statement", "continue_statement"), "exit"),
        "break_statement": "break",
        **dict.fromkeys(("default_parameter", "typed_default_parameter"), "pair name value"),
        "module": "block",
        "class_definition": "inner body",
        "else_clause": "inner body",
        "not_operator": "operator",
        "call": "call function *arguments",
        "attribute": "member =attribute object",
        "subscript": "index value subscript",
        "keyword_argument": "pair name value",
        "pair": "pair key value",
        "lambda": "function parameters body",
        "function_definition": "function =name parameters body",
        "assignment": "bind left right",
        "for_statement": "loop left right body",
        "try_statement": "try",
        "except_clause": "except",
        "raise_statement": "raise",
        "list_splat": "spread",
        "assert_statement": "assert",
    },
    translate_special=_translate_special,
    assertions=r"(?:.*\.)?assert_?(\w*)|(?:pytest\.)?(raises|warns)",
    failures=r"(self|pytest)\.fail",
    skips=r"pytest\.(skip|xfail)|self\.skipTest",
    broad_errors=("BaseException", "Exception", "LookupError", "ArithmeticError", "Warning"),
)
