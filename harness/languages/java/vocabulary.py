"""What the nodes of Java's syntax trees mean."""

from tree_sitter import Node

from harness.languages.java.definitions import list_annotations
from harness.languages.syntax import get_field_text, list_children, list_field_children
from harness.languages.vocabulary import Form, Vocabulary

_TYPES = ("integral_type", "floating_point_type", "boolean_type", "void_type", "array_type")
_TYPES_BY_NAME = ("type_identifier", "generic_type", "scoped_type_identifier", "type_arguments")
_NUMBERS = ("decimal_integer_literal", "hex_integer_literal", "decimal_floating_point_literal")
_LISTS = ("argument_list", "array_initializer", "element_value_array_initializer")


def _rewrite(node: Node) -> Form | None:
    field = node.child_by_field_name
    match node.type:
        case "method_invocation":
            return _rewrite_call(node)
        case "object_creation_expression":
            name = get_field_text(node, "type").partition("<")[0].rpartition(".")[2]
            return Form("call", (Form("name", text=name), field("arguments")), name)
        case "method_declaration":
            name = get_field_text(node, "name")
            parts = (field("name"), field("parameters"), field("body"))
            is_static = "static" in (each.type for each in node.children[0].children)
            method = Form("function", parts, name, is_method=not is_static)
            cases = list_annotations(node).get("ValueSource")
            return Form("decorated", (cases, method)) if cases else method
        case "switch_block_statement_group" | "switch_rule":
            children = list_children(node)
            labels = [each for each in children if each.type == "switch_label"]
            patterns = [pattern for label in labels for pattern in list_children(label)]
            return Form("case", (Form("block", patterns), Form("block", children[len(labels) :])))
    return None


def _rewrite_call(node: Node) -> Form:
    name, owner = get_field_text(node, "name"), node.child_by_field_name("object")
    given, maker = list_field_children(node, "arguments"), get_field_text(node, "object")
    if (maker, name) == ("Map", "of"):
        pairs = zip(given[::2], given[1::2], strict=False)
        return Form("list", [Form("pair", pair) for pair in pairs])
    if (maker, name) in (("List", "of"), ("Set", "of"), ("Arrays", "asList")):
        return Form("list", given)
    # In the words that the other languages share.
    name = {"put": "set", "getOrDefault": "get", "equalsIgnoreCase": "equals"}.get(name, name)
    callee = Form("attribute", (owner,), name) if owner else Form("name", text=name)
    return Form("call", (callee, node.child_by_field_name("arguments")), name)


VOCABULARY = Vocabulary(
    {
        **dict.fromkeys((*_TYPES, *_TYPES_BY_NAME, "modifiers", "dimensions"), ("ignored",)),
        **dict.fromkeys(("import_declaration", "package_declaration"), ("ignored",)),
        **dict.fromkeys(_NUMBERS, ("number",)),
        **dict.fromkeys(("string_literal", "character_literal"), ("string",)),
        **dict.fromkeys(("true", "false", "null_literal"), ("literal",)),
        **dict.fromkeys(("identifier", "this"), ("name",)),
        **dict.fromkeys(_LISTS, ("list",)),
        **dict.fromkeys(("binary_expression", "unary_expression"), ("operator",)),
        **dict.fromkeys(
            ("constructor_declaration", "lambda_expression"),
            ("function", "name", "parameters", "body"),
        ),
        **dict.fromkeys(
            ("if_statement", "ternary_expression"),
            ("if", "condition", "consequence", "alternative"),
        ),
        **dict.fromkeys(("return_statement", "yield_statement"), ("return",)),
        "class_declaration": ("block", "body"),
        "field_access": ("attribute", "object", "field"),
        "array_access": ("index", "array", "index"),
        "variable_declarator": ("assignment", "name", "value"),
        "assignment_expression": ("assignment", "left", "right"),
        "update_expression": ("assignment", 0, "value"),
        "throw_statement": ("raise",),
        "switch_expression": ("switch", "condition", "body"),
        "enhanced_for_statement": ("loop", "name", "value", "body"),
        "for_statement": ("loop", "init", "condition", "*"),
        "while_statement": ("loop", "variables", "condition", "body"),
        "catch_clause": ("handler", 0, "body"),
        "finally_clause": ("finally",),
    },
    rewrite=_rewrite,
    reads_stack=r"\b(getStackTrace | StackWalker\.getInstance)$",
    framework=r"(\w+\.)*(Assert(ions)?\..* | fail | is | equalTo)",
    number_suffix=r"[lLfFdD]",
)
