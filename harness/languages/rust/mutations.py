"""How Rust is mutated."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.mutations import Edit, MutationRules
from harness.languages.patterns import look_up_by_pattern
from harness.languages.syntax import find_ancestor, get_field_text, get_text, list_children, walk

_FUNCTIONS = {"function_item", "closure_expression"}
# A type -> an expression that turns its value `v` into a wrong one.
_WRONG_VALUES = {
    r"bool": "!v",
    r"[iu](\d+|size)": "v.wrapping_mul(2).wrapping_add(3)",
    r"f(32|64)": "v + v * v + 1.0",
    r"char": "if v == '?' { '!' } else { '?' }",
    r"String": '"?".repeat(v.len() + 1)',
    r"&('\w+ )?str": 'if v == "?" { "!" } else { "?" }',
    r"Vec<.*": "{ let mut v = v; if v.len() > 1 { v.pop(); } v }",
}
_WRAPPER = re.compile(r"(?:\w+::)*(?:Option|Result)<\s*([^,]*[^,>]).*", re.S)


def _render_wrong_value(name: str) -> str | None:
    wrapper = _WRAPPER.fullmatch(name)
    inner = wrapper[1] if wrapper else name
    wrong = look_up_by_pattern(_WRONG_VALUES, inner)
    return f"v.map(|v| {wrong})" if wrapper and wrong else wrong


def _distort(path: str, node: Node) -> Iterator[Edit]:
    is_body = node.type == "block" and node.parent and node.parent.type == "function_item"
    if not (is_body or node.type == "return_expression"):
        return
    function = find_ancestor(node, _FUNCTIONS)
    name = get_field_text(function, "return_type") if function else ""
    for value in list_children(node)[-1:]:
        if (wrong := _render_wrong_value(name)) and not get_text(value).endswith(";"):
            yield value, f"{{ let v: {name} = {get_text(value)}; {wrong} }}"


def _list_imports(path: str, node: Node) -> dict[str, str]:
    if node.type != "use_declaration" or re.search(r"^pub\b|\*", get_text(node)):
        return {}
    imports = {}
    words: list[str] = []
    leaves = [leaf for leaf in walk(node) if not leaf.children][1:]
    prefixes: list[list[str]] = [[]]  # the path before each open brace
    for text in map(get_text, leaves):
        if text == "{":
            prefixes.append([*prefixes[-1], *words])
        elif text in (",", "}", ";") and words:
            whole = [word for word in (*prefixes[-1], *words) if word != "self"] or words
            *module, original = whole[:-2] if "as" in words else whole
            imports[whole[-1]] = f"{'::'.join(module)} {original}"
        if text == "}" and len(prefixes) > 1:
            prefixes.pop()
        if text != "::":
            words = [] if text in ("{", "}", ",", ";") else [*words, text]
    return imports


MUTATIONS = MutationRules(
    blocks={"source_file", "block", "declaration_list"},
    functions=_FUNCTIONS,
    removable={"expression_statement"},
    collections={"array_expression"},
    distort=_distort,
    list_imports=_list_imports,
    bindings=dict.fromkeys(("let_declaration", "parameter", "for_expression"), "pattern"),
    scopes={*_FUNCTIONS, "block", "for_expression"},
    shallow_assertion=r"assert!\((.*\.is_(ok|some)\(\)|!.*\.is_empty\(\)|.*\.len\(\) > 0)[,)]",
    shallow_failure=r"index out of bounds|attempt to .* (with overflow|by zero)",
    reflection=r"\b(stringify|dbg)!",
    labels={("scoped_identifier", "name"), ("scoped_identifier", "path")},
    extensions={"impl_item"},
    is_inert=lambda statement: statement.type == "empty_statement",
)
