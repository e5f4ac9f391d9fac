"""Reduce statements to tokens, which are equal where the statements mean the same."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from harness.languages.catalog import detect_language
from harness.languages.syntax import get_field_text, get_text, is_string, list_children, tokenise
from sentinel.mutation.local_names import is_variable, number_locals
from sentinel.mutation.statements import ParsedFile, Statement, is_plain_string

_LAYOUT = {",", ";", "(", ")", "\n", "line_continuation", "parenthesized_expression"}
_NAMES = {
    "identifier",
    "type_identifier",
    "package_identifier",
    "shorthand_property_identifier",
    "name",
}
_ANNOTATIONS = ("decorator", "attribute_item")


class Token(NamedTuple):
    type: str
    text: str  # empty for a node that has children


Tokens = tuple[Token, ...]


@dataclass(frozen=True)
class ParsedFiles:
    """The changed files, as they are on one side of a change."""

    files: Sequence[ParsedFile]

    @cached_property
    def imports(self) -> dict[str, dict[str, str]]:
        """For each path, where its imported names come from."""
        return {
            file.path: {
                name: origin
                for statement in file.statements
                for name, origin in list_imports(statement).items()
            }
            for file in self.files
        }

    @cached_property
    def units(self) -> list[list[Statement]]:
        """The statements, without imports: together for each function, and otherwise alone."""
        units: dict[Statement, list[Statement]] = defaultdict(list)
        for statement in (each for file in self.files for each in file.statements):
            if not list_imports(statement):
                units[statement.owner or statement].append(statement)
        return list(units.values())

    @cached_property
    def _definitions(self) -> dict[str, set[str]]:
        """For each name that is defined at the top level, the files that define it."""
        paths = defaultdict(set)
        for first, *_ in self.units:
            if not first.parent:
                paths[first.name].add(first.file.path)
        return dict(paths)

    @cached_property
    def locals(self) -> dict[Statement, Mapping[str, str]]:
        """For each statement, the numbers of its function's local variables."""
        numbered = ((unit, number_locals(unit)) for unit in self.units)
        return {statement: numbers for unit, numbers in numbered for statement in unit}

    def tokenise(self, statement: Statement, *, numbers_locals: bool = False) -> Tokens:
        rules, numbers = statement.file.rules, self.locals[statement]
        tokens = [Token("place", _describe_place(statement))]
        for node in statement.parts:
            if node.type in _LAYOUT and not (node.parent and node.parent.type == "token_tree"):
                continue
            text = _read_leaf(node) if node.type not in rules.blocks else ""
            if text in numbers and is_variable(node, rules):
                tokens.append(Token("local", numbers[text] if numbers_locals else text))
            elif node.type in _NAMES and (node.type != "identifier" or is_variable(node, rules)):
                tokens.append(Token(node.type, self._resolve(text, statement.file.path)))
            elif text or node.type in rules.blocks:
                tokens.append(Token(node.type, text))
            else:
                tokens.append(Token(f"{node.type}/{len(list_children(node))}", ""))
        return tuple(tokens)

    def _resolve(self, name: str, path: str) -> str:
        """Say what a name refers to, in a way that moving it between these files does not alter."""
        if origin := self.imports[path].get(name):
            module, _, original = origin.rpartition(" ")
            homes = self._definitions.get(original, set())
            is_ours = (
                len(homes) == 1 and _get_stem(min(homes)) in re.findall(r"[\w-]+", module)[-2:]
            )
            return original if is_ours else f"{name} from {origin}"
        homes, language = self._definitions.get(name, {path}), detect_language(path)
        shares_folder = language is not None and language.shares_folder
        place = posixpath.dirname if shares_folder else str
        return name if set(map(place, homes)) == {place(path)} else f"{name} in {place(path)}"


def list_imports(statement: Statement) -> Mapping[str, str]:
    file = statement.file
    return {} if statement.parent else file.rules.list_imports(file.path, statement.node)


def _read_leaf(node: Node) -> str:
    if is_plain_string(node):
        return next(tokenise(node)) if is_string(node) else get_text(node)
    return get_text(node) if not node.children or node.type.endswith("content") else ""


def _describe_place(statement: Statement) -> str:
    """Tell apart the depths and branches in which a statement can stand, and what it decorates."""
    target: Node | None = statement.node
    while target and target.type in _ANNOTATIONS:
        target = target.next_named_sibling
    decorated = get_field_text(target, "name") if target and target != statement.node else ""
    return f"{len(statement.ancestors)} {statement.branch} {decorated}"


def _get_stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
