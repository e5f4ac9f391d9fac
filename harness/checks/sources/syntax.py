"""Parse source files with tree-sitter, which runs nothing and tolerates syntax errors."""

import importlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import Literal

from tree_sitter import Language, Node, Parser

MAX_SOURCE_BYTES = 1024 * 1024

LanguageName = Literal["python", "javascript", "go", "rust"]

_JAVASCRIPT: tuple[LanguageName, str, str] = ("javascript", "javascript", "language")
_TYPESCRIPT: tuple[LanguageName, str, str] = ("javascript", "typescript", "language_typescript")
_GRAMMARS: dict[str, tuple[LanguageName, str, str]] = {
    ".py": ("python", "python", "language"),
    ".go": ("go", "go", "language"),
    ".rs": ("rust", "rust", "language"),
    ".tsx": ("javascript", "typescript", "language_tsx"),
    **dict.fromkeys((".js", ".jsx", ".cjs", ".mjs"), _JAVASCRIPT),
    **dict.fromkeys((".ts", ".cts", ".mts"), _TYPESCRIPT),
}
_STRINGS = {"string", "string_literal", "interpreted_string_literal", "raw_string_literal"}


def detect_language(path: str) -> LanguageName | None:
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix)
    return grammar[0] if grammar else None


def parse(path: str, source: bytes) -> Node | None:
    """Return the root node, or None if the language is unknown or the file is too large."""
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix)
    if grammar is None or len(source) > MAX_SOURCE_BYTES:
        return None
    return Parser(_load_grammar(*grammar[1:])).parse(source).root_node


@cache
def _load_grammar(package: str, function: str) -> Language:
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


def get_text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def get_field_text(node: Node, field: str) -> str:
    return get_text(node.child_by_field_name(field))


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def is_string(node: Node) -> bool:
    return node.is_named and node.type in _STRINGS


def walk(root: Node | None) -> Iterator[Node]:
    """Yield each node in order, without comments or the insides of strings."""
    pending = [root] if root else []
    while pending:
        node = pending.pop()
        if not is_comment(node):
            yield node
            if not is_string(node):
                pending += reversed(node.children)


def blank_comments(path: str, source: bytes) -> bytes:
    """Blank out comments, keeping line numbers. In an unknown language, `#` starts a comment."""
    root = parse(path, source)
    if root is None:
        return re.sub(rb"(?m)^[ \t]*#.*", b"", source)
    text, pending = bytearray(source), [root]
    while pending:
        node = pending.pop()
        if is_comment(node):
            span = slice(node.start_byte, node.end_byte)
            text[span] = re.sub(rb"[^\n]", b" ", source[span])
        else:
            pending += node.named_children
    return bytes(text)


def with_attributes(item: Node) -> list[Node]:
    """Return a Rust item's attributes, which the grammar makes its siblings, and then the item."""
    nodes, before = [item], item.prev_sibling
    while before and (before.type == "attribute_item" or is_comment(before)):
        if not is_comment(before):
            nodes.insert(0, before)
        before = before.prev_sibling
    return nodes
