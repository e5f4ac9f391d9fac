"""What the nodes of PHP's syntax trees mean."""

from tree_sitter import Node

from harness.languages.php.grammar import FUNCTIONS, Call, is_interpolated, read_call, read_name
from harness.languages.php.providers import list_rows
from harness.languages.syntax import get_field_text, list_children
from harness.languages.vocabulary import Form, Vocabulary

# Built-in functions, by the names that other languages give them.
_COMMON_NAMES = {
    "str_contains": "contains",
    "str_starts_with": "startswith",
    "str_ends_with": "endswith",
    "strcmp": "cmp",
    "strlen": "len",
    "count": "len",
    "array_sum": "sum",
    "implode": "join",
    "md5": "hash",
    "sha1": "hash",
    "base64_decode": "b64decode",
}
_TYPES = ("primitive_type", "optional_type", "cast_type", "attribute_list", "visibility_modifier")
_OPERATORS = ("binary_expression", "unary_op_expression")
_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
_MEMBERS = ("member_access_expression", "nullsafe_member_access_expression")
_SELF = Form("name", text="self")


def _rewrite(node: Node) -> Form | None:
    field = node.child_by_field_name
    if call := read_call(node):
        return _rewrite_call(call)
    if node.type in FUNCTIONS:
        return _rewrite_function(node)
    match node.type:
        case "variable_name" | "qualified_name" | "relative_scope":
            return Form("name", text=read_name(node))
        case "array_element_initializer" | "argument" if len(parts := list_children(node)) == 2:
            return Form("pair", parts)
        case "encapsed_string" if is_interpolated(node):
            return Form("operator", list_children(node), "format")
        case "binary_expression" if get_field_text(node, "operator") == ".":
            return Form("operator", [field("left"), field("right")], "+")
        # These outlive a call, as an attribute does.
        case "static_variable_declaration" | "property_element" if name := field("name"):
            value = field("value") or field("default_value")
            return Form("assignment", [Form("attribute", [_SELF], read_name(name)), value], "=")
    return None


def _rewrite_call(call: Call) -> Form:
    if call.name == "in_array" and not call.receiver:
        return Form("operator", call.arguments[:2], "in")
    if call.name.startswith(("assert", "expect")):
        callee = Form("name", text=call.name)  # of the test's framework, whatever it is called on
    elif call.receiver:
        callee = Form("attribute", [call.receiver], call.name)
    else:
        callee = Form("name", text=_COMMON_NAMES.get(call.name, call.name))
    return Form("call", [callee, Form("list", call.arguments)], callee.text)


def _rewrite_function(node: Node) -> Form:
    name, parameters, body = map(node.child_by_field_name, ("name", "parameters", "body"))
    result = Form("return", [body]) if node.type == "arrow_function" else body
    text, is_method = get_field_text(node, "name"), node.type == "method_declaration"
    text = "new" if text == "__construct" else text
    function = Form("function", [name, parameters, result], text, is_method)
    rows = list_rows(node) if is_method else []
    return Form("decorated", [Form("list", rows), function]) if rows else function


VOCABULARY = Vocabulary(
    {
        **dict.fromkeys((*_TYPES, "namespace_use_declaration", "php_tag"), ("ignored",)),
        **dict.fromkeys(("integer", "float"), ("number",)),
        **dict.fromkeys(("boolean", "null"), ("literal",)),
        **dict.fromkeys(("string", "encapsed_string"), ("string",)),
        **dict.fromkeys(("array_creation_expression", "list_literal"), ("list",)),
        **dict.fromkeys(_OPERATORS, ("operator",)),
        **dict.fromkeys(_ASSIGNMENTS, ("assignment", "left", "right")),
        **dict.fromkeys(_MEMBERS, ("attribute", "object", "name")),
        **dict.fromkeys(("class_declaration", "trait_declaration"), ("block", "body")),
        **dict.fromkeys(("switch_statement", "match_expression"), ("switch", "condition", "body")),
        **dict.fromkeys(("simple_parameter", "property_promotion_parameter"), ("block", "name")),
        **dict.fromkeys(
            ("if_statement", "else_if_clause", "conditional_expression"),
            ("if", "condition", "body", "alternative"),
        ),
        "name": ("name",),
        "class_constant_access_expression": ("attribute", 0, 1),
        "scoped_property_access_expression": ("attribute", "scope", "name"),
        "subscript_expression": ("index", 0, "*"),
        "const_element": ("assignment", 0, 1),
        "update_expression": ("assignment", 0, "value"),
        "return_statement": ("return",),
        "throw_expression": ("raise",),
        "case_statement": ("case", "value", "*"),
        "match_conditional_expression": ("case", "conditional_expressions", "return_expression"),
        "match_condition_list": ("list",),
        "foreach_statement": ("loop", 1, 0, "body"),
        "catch_clause": ("handler", "type", "body"),
        "finally_clause": ("finally",),
    },
    rewrite=_rewrite,
    reads_stack=r"\b(debug_backtrace | (Exception|Error)\.getTrace(AsString)?)$",
)
