"""How Ruby is mutated."""

from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.mutations import Edit, MutationRules
from harness.languages.ruby.grammar import METHODS, list_statements, read_call, read_text
from harness.languages.syntax import find_ancestor, get_text, list_children

# An expression, so that it needs no name in the file. It looks three levels into a value.
_DISTORT = (
    "->(w, v) { w.(w, v, 3) }.(->(w, v, d) { d == 0 ? v : case v when true, false then !v"
    " when ::Numeric then v + v * v + 1 when ::String then '?' * (v.size + 1)"
    ' when ::Symbol then :"#{v}?" when ::Array then (v + v.take(1)).map { |x| w.(w, x, d - 1) }'
    " when ::Hash then v.transform_values { |x| w.(w, x, d - 1) } else v end }, (%s))"
)
_BODIES = ("body_statement", "block_body", "then", "else")
_BRANCHES = ("if", "unless", "elsif", "case", "when", "begin", "rescue")
_NOT_VALUES = (
    *(*_BRANCHES, "if_modifier", "unless_modifier", "while", "until", "for", "return", "next"),
    *("break", "nil", "pair", "splat_argument", "hash_splat_argument", "block_argument", "lambda"),
    *("forward_argument", "right_assignment_list", "heredoc_body", "assignment", *METHODS),
)


def _gives_result(body: Node) -> bool:
    """Whether its last value is that of a method or a block."""
    node = body
    while (holder := node.parent) and holder.type in (*_BODIES, *_BRANCHES):
        is_last = node.type == "rescue" or [node] == list_statements(holder)[-1:]
        if holder.type in (*_BODIES, "begin") and not is_last:
            return False
        node = holder
    return holder is not None and holder.type in (*METHODS, "block", "do_block")


def _distort(path: str, node: Node) -> Iterator[Edit]:
    values: list[Node | None] = []
    if node.type in _BODIES and _gives_result(node):
        values += list_statements(node)[-1:]
    elif node.type == "return":
        values += [value for listed in list_children(node) for value in list_children(listed)]
    elif node.type == "argument_list" and node.parent and node.parent.type != "return":
        values += list_children(node) if find_ancestor(node, METHODS) else ()
    elif node.type in ("assignment", "operator_assignment"):
        values.append(node.child_by_field_name("right"))
    elif node.type in METHODS and (body := node.child_by_field_name("body")):
        values += [body] if body.type not in _BODIES else []
    for value in values:
        if value and value.type not in _NOT_VALUES and read_call(value).name != "raise":
            yield value, _DISTORT % get_text(value)


def _list_imports(path: str, node: Node) -> dict[str, str]:
    call = read_call(node)
    is_import = call.name in ("require", "require_relative") and not call.receiver
    return {read_text(each): f"{call.name} " for each in call.arguments} if is_import else {}


MUTATIONS = MutationRules(
    blocks={"program", *_BODIES, "do", "ensure", "begin"},
    functions=METHODS,
    removable={"call", "assignment", "operator_assignment", "return", "next", "break", "yield"},
    collections={"array", "hash", "string_array", "symbol_array"},
    distort=_distort,
    list_imports=_list_imports,
    bindings={"assignment": "left"},
    scopes={*METHODS, "block", "do_block", "class", "module"},
    shallow_assertion=(
        r"\b(refute_nil|assert_not_nil|wont_be_nil|(assert|must)_respond_to|respond_to)\b"
        r"|(not_to|to_not) be_nil|\b(assert_(kind|instance)_of|be_an?|be_(kind|instance)_of)[ (]+"
        r"(String|Integer|Float|Numeric|Array|Hash)\b"
    ),
    shallow_failure=(
        r"\A[\w:]+Error: |Expected nil to not be nil|expected: not nil"
        r"|[eE]xpected nil to be (a kind|an instance) of"
    ),
    missing_name=(
        r"\bNameError\b|undefined method \S+ for (?!nil\b)|wrong number of arguments"
        r"|unknown keyword|to respond to"
    ),
    reflection=r"\b(binding|eval|local_variables)\b|\w:\s*[,)}\n]|\(\?<",
    labels={("call", "method"), ("method", "name"), ("singleton_method", "name")},
    is_dynamic=True,
    has_keyword_arguments=True,
    empty_statement="(({}) if false)",  # so that a local variable is still declared
)
