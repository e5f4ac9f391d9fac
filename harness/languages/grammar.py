"""Parse source files with tree-sitter, which runs nothing and tolerates syntax errors."""

import importlib
from functools import cache
from typing import NamedTuple

import tree_sitter

MAX_SOURCE_BYTES = 1024 * 1024


class Grammar(NamedTuple):
    """Names a grammar, which is loaded at its first use."""

    module: str
    function: str = "language"

    def parse(self, source: bytes) -> tree_sitter.Node | None:
        """Return the root node, or None if the file is too large."""
        if len(source) > MAX_SOURCE_BYTES:
            return None
        return tree_sitter.Parser(_load(self)).parse(source).root_node


@cache
def _load(grammar: Grammar) -> tree_sitter.Language:
    module = importlib.import_module(grammar.module)
    return tree_sitter.Language(getattr(module, grammar.function)())
