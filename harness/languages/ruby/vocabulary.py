"""What the nodes of Ruby's syntax trees mean."""

import re

from tree_sitter import Node

from harness.languages.ruby.grammar import (
    METHODS,
    Call,
    list_clauses,
    list_statements,
    read_call,
    read_text,
)
from harness.languages.syntax import find_ancestor, get_field_text, get_text, list_children
from harness.languages.vocabulary import Form, Vocabulary

# Methods of the core library, by the names that other languages give them.
_COMMON_NAMES = {
    **dict.fromkeys(("include?", "member?", "cover?", "key?"), "contains"),
    **dict.fromkeys(("eql?", "equal?", "casecmp?"), "equals"),
    "start_with?": "startswith",
    "end_with?": "endswith",
    "match?": "match",
    "any?": "any",
    "all?": "all",
    "fetch": "get",
    "inject": "reduce",
    "initialize": "new",
}
_ASSERTION = re.compile(r"refute\w*|(must|wont)_\w+|should(_not)?|to|not_to|to_not")
_LISTS = ("array", "hash", "string_array", "symbol_array", "argument_list")


def _rewrite(node: Node) -> Form | None:
    field = node.child_by_field_name
    match node.type:
        case "call":
            return _rewrite_call(read_call(node))
        case "identifier" if get_text(node) in ("caller", "caller_locations", "raise"):
            return _rewrite_call(read_call(node))
        case "method" | "singleton_method" | "block" | "do_block":
            return _rewrite_function(node)
        case "simple_symbol" | "bare_string" | "bare_symbol":
            return Form("literal", text=read_text(node))
        case "regex":
            return Form("pattern", text=read_text(node))
        case "instance_variable":
            return Form("attribute", [Form("name", text="self")], get_text(node)[1:])
        case "return" | "next":
            values = [value for listed in list_children(node) for value in list_children(listed)]
            return Form("return", [Form("list", values)] if values[1:] else values)
        case "unless" | "unless_modifier":
            branches = field("consequence") or field("body"), field("alternative")
            return Form("if", [Form("operator", [field("condition")], "not"), *branches])
        case "when":
            return Form(
                "case", [Form("list", node.children_by_field_name("pattern")), field("body")]
            )
        case "rescue_modifier":
            return Form("block", [field("body"), Form("handler", [None, field("handler")])])
        case "binary" if get_field_text(node, "operator") == "=~":
            sides = sorted(list_children(node), key=lambda side: side.type != "regex")
            return Form("call", [Form("name", text="match"), Form("list", sides)], "match")
    return None


def _rewrite_call(call: Call) -> Form:
    given: list[Node | Form | None] = [*call.arguments, *filter(None, [call.block])]
    if call.name in ("raise", "fail") and not call.receiver:
        return Form("raise", given)
    if _ASSERTION.fullmatch(call.name):
        # A matcher's arguments are what is expected, and no input of the code.
        matchers = [read_call(each) for each in call.arguments] if call.receiver else []
        if re.match("to|not_to|should", call.name):
            given = [value for matcher in matchers for value in matcher.arguments]
        listed = Form("list", [call.receiver, *given] if call.receiver else given)
        return Form("call", [Form("name", text="assert"), listed], "assert")
    name = _COMMON_NAMES.get(call.name, call.name)
    callee = Form("attribute", [call.receiver], name) if call.receiver else Form("name", text=name)
    return Form("call", [callee, Form("list", given)], name)


def _rewrite_function(node: Node) -> Form:
    name, body = get_field_text(node, "name"), node.child_by_field_name("body")
    statements: list[Node | Form] = [*list_statements(body)]
    if statements and list_statements(body)[-1].type != "return":
        statements[-1] = Form("return", statements[-1:])
    whole = Form("block", [*statements, *list_clauses(body)])
    parts = [node.child_by_field_name("name"), node.child_by_field_name("parameters"), whole]
    is_method = node.type == METHODS[0] and find_ancestor(node, ["class"]) is not None
    return Form("function", parts, _COMMON_NAMES.get(name, name), is_method)


VOCABULARY = Vocabulary(
    {
        **dict.fromkeys(("integer", "float"), ("number",)),
        **dict.fromkeys(("true", "false", "nil"), ("literal",)),
        **dict.fromkeys(("identifier", "constant", "self", "hash_key_symbol"), ("name",)),
        **dict.fromkeys(("global_variable", "class_variable"), ("name",)),
        **dict.fromkeys(_LISTS, ("list",)),
        **dict.fromkeys(("left_assignment_list", "right_assignment_list"), ("group",)),
        **dict.fromkeys(("binary", "unary", "range", "alternative_pattern"), ("operator",)),
        **dict.fromkeys(("assignment", "operator_assignment"), ("assignment", "left", "right")),
        **dict.fromkeys(("class", "module", "singleton_class"), ("block", "body")),
        **dict.fromkeys(
            ("if", "elsif", "conditional"), ("if", "condition", "consequence", "alternative")
        ),
        **dict.fromkeys(("case", "case_match"), ("switch", "value", "*")),
        "if_modifier": ("if", "condition", "body", "alternative"),
        "in_clause": ("case", "pattern", "body"),
        "array_pattern": ("list",),
        "string": ("string",),
        "scope_resolution": ("attribute", "scope", "name"),
        "element_reference": ("index", "object", "*"),
        "pair": ("pair", "key", "value"),
        "for": ("loop", "pattern", "value", "body"),
        "rescue": ("handler", "exceptions", "body"),
        "ensure": ("finally",),
    },
    rewrite=_rewrite,
    reads_stack=r"\b(caller(_locations)? | Thread\.current\.backtrace\w*)$",
)
