"""What the nodes of C's and C++'s syntax trees mean."""

import re

from tree_sitter import Node

from harness.languages.c.functions import get_declared_name, list_declarators, list_parameters
from harness.languages.c.macros import ASSERTION, FAILURE
from harness.languages.syntax import get_field_text, list_children
from harness.languages.vocabulary import Form, Vocabulary

_TYPES = ("primitive_type", "type_identifier", "sized_type_specifier", "type_descriptor")
_QUALIFIERS = ("type_qualifier", "storage_class_specifier", "placeholder_type_specifier")
_NAMES = ("identifier", "field_identifier", "namespace_identifier", "this")
_OPERATORS = ("binary_expression", "unary_expression", "pointer_expression")
_COMPARES_TEXTS = re.compile(r"(std::)?(strn?(case)?|mem)cmp")


def _rewrite(node: Node) -> Form | None:
    field = node.child_by_field_name
    match node.type:
        case "function_definition" | "lambda_expression":
            name = get_declared_name(node) if node.type == "function_definition" else ""
            parts = (Form("name", text=name), Form("block", list_parameters(node)), field("body"))
            in_a_class = node.parent is not None and node.parent.type == "field_declaration_list"
            is_qualified = "::" in get_field_text(node, "declarator").partition("(")[0]
            return Form("function", parts, name, is_method=in_a_class or is_qualified)
        case "declaration":
            declared = node.children_by_field_name("declarator")
            return Form("block", [each for each in declared if each.type == "init_declarator"])
        case "init_declarator":
            return Form("assignment", (list_declarators(node)[-1], field("value")), "=")
        case "for_range_loop":
            return Form("loop", (list_declarators(node)[-1], field("right"), field("body")))
        case "case_statement":
            statements = [each for each in list_children(node) if each != field("value")]
            return Form("case", (field("value"), Form("block", statements)))
        case "call_expression":
            return _rewrite_call(node)
    return None


def _rewrite_call(call: Node) -> Form | None:
    name, listed = get_field_text(call, "function"), call.child_by_field_name("arguments")
    given = list_children(listed)[:2] if listed else []
    if len(given) == 2 and _COMPARES_TEXTS.fullmatch(name):
        return Form("operator", given, "-")  # it is zero for equal texts, as a difference is
    if len(given) == 2 and name == "strstr":
        return Form("operator", given[::-1], "in")
    if name in ("strlen", "std::strlen"):
        return Form("call", (Form("name", text="len"), listed), "len")
    return None


VOCABULARY = Vocabulary(
    {
        **dict.fromkeys((*_TYPES, *_QUALIFIERS, "preproc_include"), ("ignored",)),
        **dict.fromkeys(("template_argument_list", "field_designator"), ("ignored",)),
        **dict.fromkeys(("string_literal", "char_literal"), ("string",)),
        **dict.fromkeys(("true", "false", "null"), ("literal",)),
        **dict.fromkeys(_NAMES, ("name",)),
        **dict.fromkeys(("argument_list", "initializer_list"), ("list",)),
        **dict.fromkeys(_OPERATORS, ("operator",)),
        **dict.fromkeys(
            ("if_statement", "conditional_expression"),
            ("if", "condition", "consequence", "alternative"),
        ),
        **dict.fromkeys(("namespace_definition", "linkage_specification"), ("block", "body")),
        "number_literal": ("number",),
        "field_expression": ("attribute", "argument", "field"),
        "qualified_identifier": ("attribute", "scope", "name"),
        "subscript_expression": ("index", 0, 1),
        "call_expression": ("call", "function", "arguments"),
        "assignment_expression": ("assignment", "left", "right"),
        "update_expression": ("assignment", "argument", "value"),
        "return_statement": ("return",),
        "throw_statement": ("raise",),
        "switch_statement": ("switch", "condition", "body"),
        "for_statement": ("loop", "initializer", "condition", "*"),
        "while_statement": ("loop", "variables", "condition", "body"),
        "catch_clause": ("handler", "parameters", "body"),
    },
    rewrite=_rewrite,
    reads_stack=r"\b(backtrace(_symbols)? | __builtin_return_address | stacktrace\.current)$",
    framework=rf"{ASSERTION}|{FAILURE}|TEST_CASE\w*|SECTION|SUBCASE|RUN_TEST",
    number_suffix=r"[uUlLfF]{1,3}",
)
