"""What the nodes of Python's syntax trees mean."""

from harness.languages.vocabulary import Vocabulary

VOCABULARY = Vocabulary(
    {
        **dict.fromkeys(("type", "import_statement", "import_from_statement"), ("ignored",)),
        **dict.fromkeys(("global_statement", "delete_statement"), ("ignored",)),
        **dict.fromkeys(("integer", "float"), ("number",)),
        **dict.fromkeys(("true", "false", "none"), ("literal",)),
        **dict.fromkeys(("list", "tuple", "set", "dictionary", "argument_list"), ("list",)),
        **dict.fromkeys(("expression_list", "pattern_list", "tuple_pattern"), ("group",)),
        **dict.fromkeys(("binary_operator", "boolean_operator", "union_pattern"), ("operator",)),
        **dict.fromkeys(("comparison_operator", "not_operator", "unary_operator"), ("operator",)),
        "list_pattern": ("list",),
        "string": ("string",),
        "identifier": ("name",),
        "attribute": ("attribute", "object", "attribute"),
        "subscript": ("index", "value", "subscript"),
        "call": ("call", "function", "arguments"),
        "pair": ("pair", "key", "value"),
        "keyword_argument": ("pair", "name", "value"),
        "assignment": ("assignment", "left", "right"),
        "augmented_assignment": ("assignment", "left", "right"),
        "named_expression": ("assignment", "name", "value"),
        "function_definition": ("function", "name", "parameters", "body"),
        "lambda": ("function", "name", "parameters", "body"),
        "decorated_definition": ("decorated", "*", "definition"),
        "return_statement": ("return",),
        "raise_statement": ("raise",),
        "if_statement": ("if", "condition", "consequence", "alternative"),
        "elif_clause": ("if", "condition", "consequence", "alternative"),
        "conditional_expression": ("if", 1, 0, 2),
        "match_statement": ("switch", "subject", "body"),
        "case_clause": ("case", "*", "consequence"),
        "for_statement": ("loop", "left", "right", "body"),
        "for_in_clause": ("loop", "left", "right", "body"),
        "finally_clause": ("finally",),
        "except_clause": ("handler", "*", -1),
    },
    reads_stack=r"""\b(inspect\.(stack|trace|getouterframes) | currentframe | _getframe
        | (extract|format|walk)_stack)$ | ^stack$""",
)
