"""Split an import statement into the names that it binds, each with where it comes from."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from harness.languages.syntax import get_text, is_string, list_children, walk

_IMPORT = re.compile(
    r"""(import|from|use)\b|(const|let|var)\s[^=]*=\s*require\([^()]*\)[.\w]*;?$"""
    r"""|require(_relative)? +["'][^"'#]+["']$"""
)
_LISTS = ("named_imports", "object_pattern", "import_spec_list", "use_list")
_AFTER_THE_NAME = re.compile(r"""\bfrom\s*['"]|[='"]""")
_FOR_ITS_EFFECT = re.compile(r"""_\s+"|['"]\.""")
_PUNCTUATION = ("\n", "(", ")", "{", "}", ",", ";")
_MAX_DEPTH = 4  # of lists in lists; a deeper one is taken whole


class Import(NamedTuple):
    name: str  # `*` if it binds every name
    origin: tuple[str, ...]  # the statement's words, without the other names in its list
    is_for_effect: bool  # it binds nothing, so it is there to run a module


def is_import(statement: Node) -> bool:
    return bool(_IMPORT.match(get_text(statement)))


def list_imports(statement: Node) -> Iterator[Import]:
    pending: list[tuple[Node, tuple[str, ...], int]] = [(statement, (), 0)]
    for node, around, depth in pending:  # it grows
        items = _list_items(node) if depth < _MAX_DEPTH else []
        origin = (*around, *_list_words(node, items))
        pending += [(item, origin, depth + 1) for item in items]
        if not items:
            text = get_text(node).removeprefix("import").strip()
            words = re.findall(r"[\w$]+|[*.]", _AFTER_THE_NAME.split(text)[0]) or [""]
            name = "*" if words[-1] == "." else words[-1]  # as in Go's `import . "fmt"`
            yield Import(name, origin, bool(_FOR_ITS_EFFECT.match(text)))


def _list_items(node: Node) -> list[Node]:
    if group := next((part for part in walk(node) if part.type in _LISTS), None):
        return list_children(group)
    # Python's lists have no node of their own.
    return node.children_by_field_name("name") if node.type.endswith("statement") else []


def _list_words(node: Node, without: Sequence[Node]) -> Iterator[str]:
    start, end = (without[0].start_byte, without[-1].end_byte) if without else (0, 0)
    for part in walk(node):
        is_a_word = is_string(part) or not (part.children or part.type in _PUNCTUATION)
        if is_a_word and not start <= part.start_byte < end:
            yield get_text(part).strip("'\"")
