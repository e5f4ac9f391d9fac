"""Split shell text into its simple commands, with each word as it was written."""

import posixpath
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from harness.languages.syntax import get_text

_SEQUENCES = ("program", "list", "redirected_statement", "subshell", "compound_statement")
_MAX_DEPTH = 200


@dataclass(frozen=True)
class SimpleCommand:
    words: tuple[str, ...]
    variables: tuple[str, ...] = ()  # the assignments before it
    cwd: str = "."
    is_nested: bool = False  # in a pipeline, a loop, a condition or a substitution
    is_optional: bool = False  # its failure is ignored, as with `|| true`

    @property
    def program(self) -> str:
        return posixpath.basename(unquote(self.words[0]))

    @property
    def text(self) -> str:
        return " ".join([*self.variables, *self.words])


def unquote(word: str) -> str:
    try:
        return "".join(shlex.split(word))
    except ValueError:
        return word


def split_commands(text: str, cwd: str = ".") -> list[SimpleCommand]:
    source = text.replace("\\\n", " ").replace("\0", "").encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    return list(_walk(root, SimpleCommand(()), [cwd], 0))


def _walk(node: Node, around: SimpleCommand, cwd: list[str], depth: int) -> Iterator[SimpleCommand]:
    """`cwd` holds the working folder, which a `cd` changes for all that follows."""
    if depth > _MAX_DEPTH:
        return
    if node.type == "command" and (name := node.child_by_field_name("name")):
        words = tuple(map(get_text, [name, *node.children_by_field_name("argument")]))
        assignments = (get_text(c) for c in node.children if c.type == "variable_assignment")
        if words[0] == "cd" and len(words) == 2:
            cwd[0] = posixpath.normpath(posixpath.join(cwd[0], unquote(words[1])))
        yield replace(around, words=words, variables=tuple(assignments), cwd=cwd[0])
    if node.type == "subshell":
        cwd = [*cwd]
    if node.type not in _SEQUENCES:
        around = replace(around, is_nested=True)
    has_fallback = node.type == "list" and any(child.type == "||" for child in node.children)
    if has_fallback and get_text(node.children[-1]).split()[:1] in (["true"], [":"], ["echo"]):
        around = replace(around, is_optional=True)
    for child in node.named_children:
        yield from _walk(child, around, cwd, depth + 1)
