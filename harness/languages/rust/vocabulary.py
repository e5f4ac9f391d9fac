"""What the nodes of Rust's syntax trees mean."""

from harness.languages.vocabulary import Vocabulary

_TYPES = ("type_identifier", "primitive_type", "type_arguments", "lifetime", "mutable_specifier")
_LISTS = ("array_expression", "tuple_expression", "field_initializer_list", "arguments")
_OPERATORS = ("binary_expression", "unary_expression", "range_expression", "negative_literal")

VOCABULARY = Vocabulary(
    {
        **dict.fromkeys((*_TYPES, "use_declaration", "attribute_item"), ("ignored",)),
        **dict.fromkeys(("integer_literal", "float_literal"), ("number",)),
        **dict.fromkeys(("string_literal", "raw_string_literal", "char_literal"), ("string",)),
        **dict.fromkeys(("identifier", "field_identifier", "self"), ("name",)),
        **dict.fromkeys((*_LISTS, "tuple_pattern", "slice_pattern"), ("list",)),
        **dict.fromkeys((*_OPERATORS, "or_pattern", "range_pattern"), ("operator",)),
        **dict.fromkeys(("const_item", "static_item"), ("assignment", "name", "value")),
        "boolean_literal": ("literal",),
        "field_expression": ("attribute", "value", "field"),
        "scoped_identifier": ("attribute", "path", "name"),
        "index_expression": ("index", 0, 1),
        "call_expression": ("call", "function", "arguments"),
        "tuple_struct_pattern": ("call", "type", "*"),
        "macro_invocation": ("macro", "macro"),
        "field_initializer": ("pair", "field", "value"),
        "let_declaration": ("assignment", "pattern", "value", "alternative"),
        "assignment_expression": ("assignment", "left", "right"),
        "compound_assignment_expr": ("assignment", "left", "right"),
        "function_item": ("function", "name", "parameters", "body"),
        "closure_expression": ("function", "name", "parameters", "body"),
        "return_expression": ("return",),
        "if_expression": ("if", "condition", "consequence", "alternative"),
        "let_condition": ("operator", "value", "pattern"),
        "match_expression": ("switch", "value", "body"),
        "match_arm": ("case", "pattern", "value"),
        "for_expression": ("loop", "pattern", "value", "body"),
    },
    reads_stack=r"\b(Backtrace\.(force_capture|capture|new) | Location\.caller | thread\.current)$",
    returns_last_expression=True,
    macro_template=b"fn f() { f(%s) }",
)
