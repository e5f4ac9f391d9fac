"""What the nodes of Go's syntax trees mean."""

from harness.languages.vocabulary import Vocabulary

_TYPES = ("type_identifier", "qualified_type", "slice_type", "array_type", "map_type")
_STRINGS = ("interpreted_string_literal", "raw_string_literal", "rune_literal")
_FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")

VOCABULARY = Vocabulary(
    {
        **dict.fromkeys((*_TYPES, "struct_type", "import_declaration"), ("ignored",)),
        **dict.fromkeys(("int_literal", "float_literal"), ("number",)),
        **dict.fromkeys(("true", "false", "nil"), ("literal",)),
        **dict.fromkeys(_STRINGS, ("string",)),
        **dict.fromkeys(("identifier", "field_identifier"), ("name",)),
        **dict.fromkeys(("literal_value", "argument_list"), ("list",)),
        **dict.fromkeys(("binary_expression", "unary_expression"), ("operator",)),
        **dict.fromkeys(_FUNCTIONS, ("function", "name", "parameters", "body")),
        **dict.fromkeys(("var_spec", "const_spec"), ("assignment", "name", "value")),
        **dict.fromkeys(("inc_statement", "dec_statement"), ("assignment", 0, "value")),
        "expression_list": ("group",),
        "selector_expression": ("attribute", "operand", "field"),
        "index_expression": ("index", "operand", "index"),
        "slice_expression": ("index", "operand", "*"),
        "call_expression": ("call", "function", "arguments"),
        "keyed_element": ("pair", 0, 1),
        "short_var_declaration": ("assignment", "left", "right"),
        "assignment_statement": ("assignment", "left", "right"),
        "return_statement": ("return",),
        "if_statement": ("if", "condition", "consequence", "alternative", "initializer"),
        "expression_switch_statement": ("switch", "value", "*"),
        "expression_case": ("case", "value", "*"),
        "for_statement": ("loop", "variables", "*", "body"),
        "range_clause": ("block", "right"),
    },
    constants={"time.Millisecond": 0.001, "time.Second": 1, "time.Minute": 60, "time.Hour": 3600},
    reads_stack=r"\b(runtime\.(Callers?|Stack) | debug\.Stack)$",
    error_variable=r"e|err\w*|\w+Err",
)
