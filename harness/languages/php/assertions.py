"""How PHP's tests assert, with PHPUnit.

Each assertion becomes a call of `assert_MATCHER`, with the tested value first.
"""

import re

from tree_sitter import Node

from harness.languages.dialect import AssertionDialect, Translate
from harness.languages.patterns import look_up_by_pattern
from harness.languages.php.definitions import CATCHES_FAILURES
from harness.languages.php.grammar import Call, read_call, read_name
from harness.languages.php.providers import list_rows
from harness.languages.syntax import get_field_text, get_text, list_children
from harness.languages.terms import NOTHING, Term, make_call, make_list

_OF_ONE_VALUE = r"True|False|Null|Empty"
# PHPUnit's matchers, by their common names. Each takes what is expected first.
_MATCHERS = {
    r"Same": "same",
    r"Equals": "equals",
    r"EqualsWithDelta": "in_delta",
    r"EqualsCanonicalizing": "elements_match",
    r"Count": "len",
    r"InstanceOf": "instance_of",
    r"GreaterThan(OrEqual)?": "greater",
    r"LessThan(OrEqual)?": "less",
    r"Contains(Equals)?|String(Contains|Starts|Ends)\w+|ArrayHasKey|RegExp|Match(es)?Regular\w+": (
        "contains"
    ),
}
_FUNCTIONS = {"count": "len", "strlen": "len", "str_contains": "contains"}
_FUNCTIONS |= {"str_starts_with": "startswith", "str_ends_with": "endswith"}
_THROWN = Term("name", "exception")


def _translate_special(node: Node, translate: Translate) -> Term | None:
    field, parts = node.child_by_field_name, list_children(node)
    if call := read_call(node):
        return _translate_call(node, call, translate)
    match node.type:
        case "variable_name" | "qualified_name" | "relative_scope":
            return Term("name", read_name(node), (), node)
        case "encapsed_string":
            return Term("string", re.sub(r"""\\(['"])""", r"\1", get_text(node)[1:-1]), (), node)
        case "class_constant_access_expression":
            owner, name = translate(parts[0]), get_text(parts[-1])
            return owner if name == "class" else Term("member", name, (owner,), node)
        case "array_element_initializer" | "argument" | "const_element" if len(parts) == 2:
            key, value = map(translate, parts)
            if node.type == "const_element":
                return Term("bind", "", (key, value), node)
            label = Term("string", key.text) if node.type == "argument" else key
            return Term("pair", "", (label, value), node)
        case "if_statement" | "else_if_clause":
            rest = field("alternative") if node.type == "if_statement" else node.next_named_sibling
            return Term(
                "if", "", tuple(map(translate, (field("condition"), field("body"), rest))), node
            )
        case "foreach_statement" if len(parts) > 2:
            return Term("loop", "", tuple(map(translate, (parts[1], parts[0], parts[-1]))), node)
        case "pair":  # a loop's key and value
            return Term("pair", "", tuple(map(translate, parts)), node)
        case "catch_clause" if CATCHES_FAILURES.search(get_field_text(node, "type")):
            return Term("catch", "", (translate(field("body")),), node)
        case "method_declaration" if rows := list_rows(node):
            target = Term("arguments", "", translate(field("parameters")).parts)
            test = Term("function", "", (NOTHING, translate(field("body"))), node)
            return Term("loop", "", (target, make_list(*map(translate, rows)), test), node)
    return None


def _translate_call(node: Node, call: Call, translate: Translate) -> Term:
    given, receiver = [translate(each) for each in call.arguments], translate(call.receiver)
    may_assert = receiver is NOTHING or receiver.text in ("self", "Assert")
    if may_assert and (assertion := _translate_assertion(call.name, given, node)):
        return assertion
    if call.receiver:
        return Term("call", "", (Term("member", call.name, (receiver,)), *given), node)
    if call.name == "in_array" and given[1:]:
        return Term("operator", "in", tuple(given[:2]), node)
    return make_call(_FUNCTIONS.get(call.name, call.name), *given, node=node)


def _translate_assertion(name: str, given: list[Term], node: Node) -> Term | None:
    if name == "expectException":
        return make_call("assert_raises", *given[:1], node=node)
    if name.startswith("expectExceptionMessage"):
        return make_call("assert_contains", _THROWN, *given[:1], node=node)
    if not name.startswith("assert"):
        return None
    word = re.sub(r"(Does)?Not", "", name.removeprefix("assert"))
    prefix = "assert_not_" if "Not" in name else "assert_"
    if re.fullmatch(_OF_ONE_VALUE, word):
        return make_call(prefix + word, *given[:1], node=node)
    if re.fullmatch(r"Is(Array|Bool|Float|Int|Numeric|Object|String|Scalar|Iterable)", word):
        return make_call(f"{prefix}type", *given[:1], Term("name", word[2:]), node=node)
    matcher = look_up_by_pattern(_MATCHERS, word)
    if not matcher:
        return None  # it may be a helper of the tests
    return make_call(prefix + matcher, *reversed(given[:2]), *given[2:], node=node)


DIALECT = AssertionDialect(
    shapes={
        **dict.fromkeys(("program", "compound_statement", "declaration_list"), "block"),
        **dict.fromkeys(("colon_block", "const_declaration"), "block"),
        **dict.fromkeys(("array_creation_expression", "list_literal", "formal_parameters"), "list"),
        **dict.fromkeys(("binary_expression", "unary_op_expression"), "operator"),
        **dict.fromkeys(("expression_statement", "parenthesized_expression"), "inner"),
        **dict.fromkeys(("argument", "array_element_initializer"), "inner"),
        **dict.fromkeys(("class_declaration", "trait_declaration"), "inner body"),
        **dict.fromkeys(("namespace_definition", "else_clause"), "inner body"),
        **dict.fromkeys(("return_statement", "continue_statement"), "exit"),
        **dict.fromkeys(("anonymous_function", "arrow_function"), "function parameters body"),
        **dict.fromkeys(
            ("function_definition", "method_declaration"), "function =name parameters body"
        ),
        "simple_parameter": "inner name",
        "break_statement": "break",
        "member_access_expression": "member =name object",
        "subscript_expression": "index",
        "assignment_expression": "bind left right",
        "try_statement": "try",
        "throw_expression": "raise",
        "variadic_unpacking": "spread",
    },
    translate_special=_translate_special,
    assertions=r"assert_(\w*)",
    failures=r"(self|Assert)\.fail",
    skips=r"self\.markTest(Skipped|Incomplete)",
    broad_errors=("Throwable", "Exception", "Error", "RuntimeException", "LogicException"),
)
