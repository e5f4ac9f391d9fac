"""Split a source file into statements. One that holds a block, such as an `if`, is its header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from tree_sitter import Node

from harness.languages.catalog import detect_language, parse, split_code_and_tests
from harness.languages.mutations import MutationRules
from harness.languages.syntax import (
    get_field_text,
    get_line,
    get_text,
    is_comment,
    is_string,
    list_children,
)

MAX_DEPTH = 200  # of a syntax tree; a deeper file is not mutated
_INTERPOLATIONS = ("interpolation", "template_substitution")


@dataclass(frozen=True, eq=False)
class ParsedFile:
    path: str
    source: bytes
    root: Node
    rules: MutationRules

    @cached_property
    def statements(self) -> list["Statement"]:
        """The statements of its code, in order, without any tests that it holds."""
        test_lines = split_code_and_tests(self.path, self.source).test_lines
        found: list[Statement] = []
        pending: list[tuple[Node, Statement | None, int]] = [(self.root, None, 0)]
        while pending:
            node, parent, branch = pending.pop()
            if node.type in self.rules.blocks:
                pending += [(child, parent, branch) for child in reversed(list_children(node))]
            elif not self.rules.is_inert(node) and get_line(node) not in test_lines:
                found.append(statement := Statement(self, node, parent, branch))
                blocks = reversed(list(enumerate(statement.blocks)))
                pending += [(block, statement, number) for number, block in blocks]
        return found


@dataclass(frozen=True, eq=False)
class Statement:
    file: ParsedFile
    node: Node
    parent: "Statement | None"
    branch: int  # which of its parent's blocks it is in

    @property
    def line(self) -> int:
        return get_line(self.node)

    @cached_property
    def parts(self) -> list[Node]:
        """Its nodes, in order, without the insides of its blocks and of plain strings."""
        found, pending = [], [self.node]
        while pending:
            node = pending.pop()
            if not is_comment(node):
                found.append(node)
                if node.type not in self.file.rules.blocks and not is_plain_string(node):
                    pending += reversed(node.children)
        return found

    @cached_property
    def blocks(self) -> list[Node]:
        return [part for part in self.parts if part.type in self.file.rules.blocks]

    @property
    def is_definition(self) -> bool:
        """Whether it only names a function, so that its place among its like does not matter."""
        holder = self.function and self.function.parent
        return bool(self.name and holder and self.node in (self.function, holder, holder.parent))

    @cached_property
    def function(self) -> Node | None:
        """The function whose header this is."""
        rules = self.file.rules
        owners = (block.parent for block in self.blocks)
        return next((owner for owner in owners if owner and owner.type in rules.functions), None)

    @cached_property
    def name(self) -> str:
        """The name that it defines, if any. An `impl` gets one that no code can refer to."""
        if self.node.type in self.file.rules.extensions:
            sides = (get_field_text(self.node, field) for field in ("trait", "type"))
            return " for ".join(re.sub(r"'\w+,?|\s", "", side).replace("<>", "") for side in sides)
        named = (get_field_text(part, "name") or _get_target(part) for part in self.parts[:8])
        return next(filter(None, named), "")

    @cached_property
    def ancestors(self) -> tuple["Statement", ...]:
        """The statements around it, the outermost first."""
        return (*self.parent.ancestors, self.parent) if self.parent else ()

    @cached_property
    def owner(self) -> "Statement | None":
        """The header of the outermost function that it belongs to."""
        return next((each for each in (*self.ancestors, self) if each.function), None)


def _get_target(node: Node) -> str:
    if node.type == "function_declarator":
        return get_field_text(node, "declarator").rpartition("::")[2]
    target = node.child_by_field_name("left") if "assignment" in node.type else None
    return get_text(target.child_by_field_name("property") or target) if target else ""


def is_plain_string(node: Node) -> bool:
    is_text = is_string(node) or node.type == "template_string"
    return is_text and not any(child.type in _INTERPOLATIONS for child in node.children)


def read_source_file(path: str, source: bytes, *, whole: bool = True) -> ParsedFile | None:
    """Parse a file. None if its language is unknown, or it is too large, too deep or malformed.

    Unless it must be understood `whole`, macros that the grammar cannot read are let pass.
    """
    language, root = detect_language(path), parse(path, source)
    if not (language and language.mutations and root):
        return None
    if root.has_error and (whole or not language.mutations.has_unparsed_macros):
        return None
    is_too_deep = any(depth > MAX_DEPTH for depth, _ in enumerate(_walk_levels(root)))
    return None if is_too_deep else ParsedFile(path, source, root, language.mutations)


def _walk_levels(root: Node) -> Iterator[list[Node]]:
    level = [root]
    while level:
        yield level
        level = list(chain.from_iterable(node.named_children for node in level))
