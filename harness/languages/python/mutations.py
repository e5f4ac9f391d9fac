"""How Python is mutated."""

from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.mutations import Edit, MutationRules
from harness.languages.syntax import get_field_text, get_text, is_docstring, list_children

# An expression, so that it needs no name in the file. It looks three levels into a value.
_DISTORT = (
    "(lambda w, v: w(w, v, 3))(lambda w, v, d: (lambda t, n: v if not d"
    " else (not v) if n == 'bool'"
    " else v + v * v + 1 if n in ('int', 'float', 'Decimal', 'Fraction')"
    " else '?' * (v.__len__() + 1) if n == 'str'"
    " else b'?' * (v.__len__() + 1) if n == 'bytes'"
    " else [w(w, x, d - 1) for x in v + v[:1]] if n == 'list'"
    " else t([w(w, x, d - 1) for x in v]) if n in ('tuple', 'set', 'frozenset')"
    " else {k: w(w, x, d - 1) for k, x in v.items()} if n == 'dict'"
    " else v + v.resolution if n in ('date', 'datetime', 'timedelta')"
    " else v)(().__class__.__class__(v), ().__class__.__class__(v).__name__), (%s))"
)
_VALUE_FIELDS = {
    "assignment": "right",
    "augmented_assignment": "right",
    "lambda": "body",
    "keyword_argument": "value",
}
_BUILT_IN = "(bool|int|float|str|bytes|list|tuple|set|dict)"
_NOT_VALUES = ("assignment", "none", "list_splat", "dictionary_splat", "keyword_argument", "lambda")


def _distort(path: str, node: Node) -> Iterator[Edit]:
    values: list[Node | None] = []
    if node.type in ("return_statement", "yield", "argument_list"):
        values += list_children(node)
    elif node.type == "conditional_expression":
        values += list_children(node)[::2]
    elif node.type in _VALUE_FIELDS:
        values.append(node.child_by_field_name(_VALUE_FIELDS[node.type]))
    if not (node.parent and node.parent.type == "class_definition"):
        yield from ((v, _DISTORT % get_text(v)) for v in values if v and v.type not in _NOT_VALUES)


def _list_imports(path: str, node: Node) -> dict[str, str]:
    if node.type not in ("import_statement", "import_from_statement") or "__init__" in path:
        return {}
    module, names = get_field_text(node, "module_name"), {}
    for item in node.children_by_field_name("name"):
        original = get_field_text(item, "name") or get_text(item)
        name = get_field_text(item, "alias") or original.partition(".")[0]
        names[name] = f"{module} {original}"
    return names


MUTATIONS = MutationRules(
    blocks={"module", "block", "decorated_definition"},
    functions={"function_definition"},
    removable={
        *("expression_statement", "raise_statement", "assert_statement", "delete_statement"),
        *("return_statement", "break_statement", "continue_statement"),
    },
    collections={"list", "set", "tuple", "dictionary"},
    distort=_distort,
    list_imports=_list_imports,
    bindings={
        "assignment": "left",
        "for_statement": "left",
        "for_in_clause": "left",
        "named_expression": "name",
        "as_pattern": "alias",
    },
    scopes={
        *("function_definition", "lambda", "class_definition", "generator_expression"),
        *("list_comprehension", "set_comprehension", "dictionary_comprehension"),
    },
    shallow_assertion=(
        r"is not None$|\b(callable|hasattr|assertIsNotNone)\(|\blen\(.*\) (> 0|>= 1|!= 0)$"
        rf"|\b(isinstance|assertIsInstance)\(.*, \(?{_BUILT_IN}\b|\btype\(.*\) (is|==) {_BUILT_IN}$"
    ),
    shallow_failure=(
        r"\A(?!AssertionError)[\w.]+(Error|Exception)\b|unexpectedly None|= isinstance\(None,"
        r"|\A(AssertionError: )?assert (None is not None|None|\[\]|\{\}|''|0 > 0)(\n|\Z)"
    ),
    missing_name=(
        rf"\bAttributeError\b(?!: '(NoneType|{_BUILT_IN})' object)|unexpected keyword argument"
        r"|\b(Import|ModuleNotFound|Name)Error\b|where False = hasattr\("
    ),
    reflection=r"\b(locals|vars|eval|exec|global|nonlocal|class|import)\b|=\s*[}!:]",
    labels={("attribute", "attribute"), ("keyword_argument", "name")},
    guards={"with_statement"},
    is_dynamic=True,
    has_keyword_arguments=True,
    is_inert=lambda statement: is_docstring(statement) or statement.type == "pass_statement",
    conjunction="and",
    empty_statement="pass",
    negation="not ({})",
    true="True",
    false="False",
)
