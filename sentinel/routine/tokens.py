"""Reduce a syntax tree to what decides the program's behaviour, apart from comments and layout."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from harness.languages.layout import LayoutRules
from harness.languages.syntax import get_line, get_text, is_comment, is_string, list_children

# A shebang; what ends a line for some parsers only; and controls that reorder the text on screen.
_ALWAYS_DIRECTIVE = re.compile("^#!/|^#! /|\r(?!\n|$)|[\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Grammars err about precedence, so brackets count wherever an operator is outside them.
_BINDS_TIGHTLY = re.compile(r"\w+_(expression|operator)|await|\w*splat|attribute|call|subscript")
_QUOTED = re.compile(r"""([A-Za-z]*)('''|\"\"\"|['"])(.*)\2""", re.S)
_CLOSERS = (")", "]", "}", ">")


class Token(NamedTuple):
    text: str
    line: int
    position: int = 0  # for a comment: how many tokens of code come before it


@dataclass
class SourceTokens:
    code: list[Token] = field(default_factory=list)
    directives: list[Token] = field(default_factory=list)
    suppressions: list[Token] = field(default_factory=list)
    examples: list[Token] = field(default_factory=list)


class Tokeniser:
    def __init__(self, root: Node, source: bytes, rules: LayoutRules) -> None:
        self._source, self._rules = source, rules
        self._directives = set(rules.find_directives(root))
        self._prose = set(rules.find_prose(root))

    def read(self, top: Node, erased: Collection[Node] = ()) -> SourceTokens:
        """Flatten a node, keeping its shape, as if those in `erased` were not there."""
        program = SourceTokens()
        pending: list[Node | Token] = [top]
        while pending:
            node = pending.pop()
            if isinstance(node, Token):
                program.code.append(node)
            elif is_comment(node) or node in self._prose:
                self._read_comment(node, program)
            elif is_string(node):
                text = get_text(node)
                keeps_quotes = re.search(self._rules.quoted_syntax, text)
                text = text if keeps_quotes else _normalise_quotes(text)
                program.code.append(_make_token(text, node))
            elif node.type in self._rules.verbatim or not (node.children or node == top):
                program.code.append(_make_token(get_text(node), node))
            else:
                pending += reversed(list(self._expand(node, erased)))
        return program

    def _read_comment(self, node: Node, program: SourceTokens) -> None:
        rules, text = self._rules, get_text(node)
        token = Token(text, get_line(node), len(program.code))
        if node in self._prose:
            found = re.findall(rules.example, text) if rules.example else ()
            program.examples += [token._replace(text=" ".join(each.split())) for each in found]
        elif node in self._directives or _ALWAYS_DIRECTIVE.search(text):
            # A shebang works only on the first line.
            place = f" (line {token.line})" if text.startswith("#!") else ""
            program.directives.append(token._replace(text=text + place))
        elif rules.directive and re.search(rules.directive, text):
            program.directives.append(token._replace(text=text.strip()))
        elif rules.suppression and re.search(rules.suppression, text):
            program.suppressions.append(token._replace(text=" ".join(text.split())))

    def _expand(self, node: Node, erased: Collection[Node]) -> Iterator[Node | Token]:
        rules, end = self._rules, node.start_byte
        is_lone_parameter = node.type == "formal_parameters" and len(list_children(node)) == 1
        has_shape = node.type not in rules.wrappers and not is_lone_parameter
        if has_shape:
            yield _make_token(f"<{node.type}", node)
        optional, breaks = self._find_optional_tokens(node), self._find_line_breaks(node)
        for child in node.children:
            # Some grammars leave a token out of the tree.
            if hidden := self._source[end : child.start_byte].strip(b" \t\r\n\f\\"):
                yield _make_token(hidden.decode(errors="replace"), child)
            end = child.end_byte
            if child in breaks:
                yield _make_token("\n", child)
            if child in erased or child in optional:
                continue
            if child.type == "parenthesized_expression" and not _BINDS_TIGHTLY.fullmatch(node.type):
                yield from (part for part in child.children if part.is_named)
            else:
                yield child
        if has_shape:
            yield Token("/>", node.end_point.row + 1)

    def _find_optional_tokens(self, node: Node) -> set[Node]:
        parts = [child for child in node.children if not is_comment(child)]
        places = self._rules.optional_tokens
        found = {
            part
            for part in parts
            if part.type in ("", "\n", "line_continuation")
            or (part.type in places and re.fullmatch(places[part.type], node.type))
        }
        commas = [at for at, part in enumerate(parts) if part.type == ","]
        if commas and all(part.type in _CLOSERS for part in parts[commas[-1] + 1 :]):
            makes_tuple = len(commas) == 1 and node.type in self._rules.tuples
            makes_hole = parts[commas[-1] - 1].type in (",", "[")
            if not (makes_tuple or makes_hole):
                found.add(parts[commas[-1]])
        return found

    def _find_line_breaks(self, node: Node) -> set[Node]:
        """Find the operand that a line break, even one in a comment, parts from its keyword."""
        if node.children and node.children[0].type in self._rules.ends_at_line_break:
            return {c for c in list_children(node)[:1] if c.start_point.row > node.start_point.row}
        return set()


def _make_token(text: str, node: Node) -> Token:
    return Token(text, get_line(node))


def _normalise_quotes(literal: str) -> str:
    """`'it\\'s'` and `"it's"` are one string, unless they are raw."""
    if not (found := _QUOTED.fullmatch(literal)):
        return literal
    prefix, body = found[1].lower().replace("u", ""), found[3]
    if "r" not in prefix:
        body = re.sub(
            r"""\\(['"])|(\\.)""", lambda escape: escape[1] or escape[2], body, flags=re.S
        )
    return f'{prefix}"{body}"'
