"""What the nodes of JavaScript's and TypeScript's syntax trees mean."""

from harness.languages.vocabulary import Vocabulary

_FUNCTIONS = ("function_declaration", "function_expression", "method_definition", "arrow_function")
_TYPES = ("type_annotation", "type_arguments", "type_identifier", "predefined_type")
_COMPOUND_TYPES = ("generic_type", "object_type", "array_type", "union_type", "tuple_type")
_NAMES = ("identifier", "this", "property_identifier", "private_property_identifier")
_SHORTHANDS = ("shorthand_property_identifier", "shorthand_property_identifier_pattern")

VOCABULARY = Vocabulary(
    {
        **dict.fromkeys((*_TYPES, "import_statement", "type_alias_declaration"), ("ignored",)),
        **dict.fromkeys(_COMPOUND_TYPES, ("ignored",)),
        **dict.fromkeys(("true", "false", "null", "undefined"), ("literal",)),
        **dict.fromkeys(("string", "template_string"), ("string",)),
        **dict.fromkeys((*_NAMES, *_SHORTHANDS), ("name",)),
        **dict.fromkeys(("array", "object", "arguments", "array_pattern"), ("list",)),
        **dict.fromkeys(("binary_expression", "unary_expression"), ("operator",)),
        **dict.fromkeys(_FUNCTIONS, ("function", "name", "*", "body")),
        "number": ("number",),
        "regex_pattern": ("pattern",),
        "regex_flags": ("ignored",),
        "member_expression": ("attribute", "object", "property"),
        "subscript_expression": ("index", "object", "index"),
        "call_expression": ("call", "function", "arguments"),
        "new_expression": ("call", "constructor", "arguments"),
        "pair": ("pair", "key", "value"),
        "variable_declarator": ("assignment", "name", "value"),
        "field_definition": ("assignment", "property", "value"),
        "public_field_definition": ("assignment", "name", "value"),
        "assignment_expression": ("assignment", "left", "right"),
        "augmented_assignment_expression": ("assignment", "left", "right"),
        "update_expression": ("assignment", "argument", "value"),
        "return_statement": ("return",),
        "throw_statement": ("raise",),
        "if_statement": ("if", "condition", "consequence", "alternative"),
        "ternary_expression": ("if", "condition", "consequence", "alternative"),
        "switch_statement": ("switch", "value", "body"),
        "switch_case": ("case", "value", "body"),
        "for_in_statement": ("loop", "left", "right", "body"),
        "finally_clause": ("finally",),
        "catch_clause": ("handler", "type", "body"),
    },
    reads_stack=r"\b(\w*Error|e|err|error)\.stack$ | StackTrace$ | \.caller$ | \bgetCallSites?$",
)
