"""How JavaScript's tests assert, with `node:assert`, Jest, Vitest, Chai, tap or AVA."""

from tree_sitter import Node

from harness.languages.dialect import AssertionDialect, Translate
from harness.languages.syntax import get_field_text, get_text, list_children
from harness.languages.terms import NOTHING, Term, make_list


def _translate_special(node: Node, translate: Translate) -> Term | None:
    field = node.child_by_field_name
    match node.type:
        case "shorthand_property_identifier" | "shorthand_property_identifier_pattern":
            return Term("pair", "", (Term("string", get_text(node)), Term("name", get_text(node))))
        case "arrow_function" if field("parameter"):
            parameters = make_list(translate(field("parameter")))
            return Term("function", "", (parameters, translate(field("body"))), node)
        case "call_expression" if (callee := field("function")) and (given := field("arguments")):
            return _translate_table(callee, list_children(given), translate)
    return None


def _translate_table(callee: Node, arguments: list[Node], translate: Translate) -> Term | None:
    """Translate `table.forEach(function)` and `it.each(table)(title, function)` into loops."""
    is_for_each = get_field_text(callee, "property") == "forEach"
    maker = callee.child_by_field_name("function")
    if not (is_for_each or (maker and get_field_text(maker, "property") in ("each", "for"))):
        return None
    if not (node := next((each for each in arguments if each.child_by_field_name("body")), None)):
        return None
    function, called = translate(node), translate(callee)
    if function.kind != "function" or not called.parts:
        return None
    names = function.parts[0].parts or (NOTHING,)
    target = names[0] if is_for_each else Term("arguments", "", names)
    body = Term("function", "", (NOTHING, function.parts[1]), node)
    return Term("loop", "", (target, called.parts[-1], body), node)


DIALECT = AssertionDialect(
    shapes={
        **dict.fromkeys(("program", "statement_block", "export_statement"), "block"),
        **dict.fromkeys(("lexical_declaration", "variable_declaration"), "block"),
        **dict.fromkeys(("array", "object", "array_pattern", "object_pattern"), "list"),
        **dict.fromkeys(("binary_expression", "unary_expression"), "operator"),
        **dict.fromkeys(("expression_statement", "parenthesized_expression"), "inner"),
        **dict.fromkeys(("await_expression", "as_expression", "non_null_expression"), "inner"),
        **dict.fromkeys(("satisfies_expression", "else_clause"), "inner"),
        **dict.fromkeys(("required_parameter", "optional_parameter"), "inner pattern"),
        **dict.fromkeys(("return_statement", "continue_statement"), "exit"),
        "break_statement": "break",
        **dict.fromkeys(("arrow_function", "function_expression"), "function parameters body"),
        **dict.fromkeys(("pair", "pair_pattern"), "pair key value"),
        "formal_parameters": "list",
        "assignment_pattern": "pair left right",
        "call_expression": "call function *arguments",
        "new_expression": "call constructor *arguments",
        "member_expression": "member =property object",
        "subscript_expression": "index object index",
        "function_declaration": "function =name parameters body",
        "variable_declarator": "bind name value",
        "assignment_expression": "bind left right",
        "for_in_statement": "loop left right body",
        "try_statement": "try",
        "catch_clause": "catch",
        "throw_statement": "raise",
        "spread_element": "spread",
        "if_statement": "if condition consequence alternative",
    },
    translate_special=_translate_special,
    assertions=(
        r"(?:t\.|chai\.)?assert(?:\.strict)?\.?(\w*)"
        r"|(?:t\.)?((?:not)?(?:[dD]eep|[sS]trict)*[eE]qual|ok|throws|rejects)"
        r"|t\.(is|not|true|false|truthy|falsy|same|strictSame|match|regex|notOk|throwsAsync)"
    ),
    failures=r"((assert|expect|t)\.)?fail",
    broad_errors=("Error",),
)
