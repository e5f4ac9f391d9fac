"""Lower a file of any language into one small tree of terms, which every signal reads."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from tree_sitter import Node

from harness.languages.catalog import detect_language, parse
from harness.languages.dialect import COMMON_OPERATORS
from harness.languages.syntax import get_text, list_children
from harness.languages.vocabulary import Form, TermKind, Vocabulary

MAX_DEPTH = 60  # whatever is nested deeper is not read

Value = str | float | bool | None | tuple["Value", ...]

_SYNONYMS = COMMON_OPERATORS | {":=": "="}
_QUOTED = re.compile(r"""([a-zA-Z]*)#*('''|\"\"\"|['"`])(.*)\2#*""", re.S)
_ESCAPE = re.compile(r"""\\(?:([ntr\\'"])|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,5}\}))""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMBER_SUFFIX = re.compile(r"_|([iuf](8|16|32|64|128|size)|n)$")


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """`text` is a name or an operator. A call and an attribute have the last part of their name."""

    kind: TermKind
    line: int
    children: tuple["Term", ...] = ()
    text: str = ""
    value: Value = None
    is_method: bool = False  # by its syntax alone

    @property
    def is_empty(self) -> bool:
        return self.kind == "block" and not self.children

    @property
    def is_null(self) -> bool:
        return self.kind == "literal" and self.value is None

    @property
    def sign(self) -> str:
        """The operator, if this is an operation."""
        return self.text if self.kind == "operator" and self.children else ""

    @property
    def items(self) -> tuple["Term", ...]:
        """The members of a list or a block. Anything else is its own only item."""
        return self.children if self.kind in ("list", "block") else (self,)

    @property
    def operands(self) -> tuple["Term", ...]:
        """A call's receiver, if it has one, and then its arguments."""
        callee, arguments = self.children
        return (*(callee.children if callee.kind == "attribute" else ()), *arguments.items)


def walk(root: Term, skip: Callable[[Term], bool] = lambda term: False) -> Iterator[Term]:
    pending = [root]
    while pending:
        if not skip(term := pending.pop()):
            yield term
            pending += reversed(term.children)


def list_names(root: Term) -> set[str]:
    return {term.text for term in walk(root) if term.kind in ("name", "attribute")}


def split_words(*names: str) -> str:
    """Return `max http retries` for `maxHTTPRetries` and for `MAX_HTTP_RETRIES`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", " ".join(names))).lower()


def get_dotted_name(term: Term) -> str:
    """Return `a.b.c` for `a.b().c`."""
    parts = []
    while term.kind in ("attribute", "call", "index"):
        parts += [term.text] if term.kind == "attribute" else []
        term = term.children[0]
    return ".".join([term.text, *reversed(parts)])


def lower(path: str, source: bytes) -> Term:
    language, root = detect_language(path), parse(path, source)
    if not language or not root:
        return Term("block", 1)
    return _Lowering(path, language.vocabulary).lower(root, 0)


@dataclass(frozen=True)
class _Lowering:
    path: str
    vocabulary: Vocabulary
    first_line: int = 1

    def lower(self, node: Node, depth: int) -> Term:
        kind, *parts = self.vocabulary.shapes.get(node.type, ("block",))
        line = node.start_point.row + self.first_line
        if depth > MAX_DEPTH:
            return Term("block", line)
        if form := self.vocabulary.rewrite(node):
            return self._lower_form(form, line, depth)
        if kind in ("name", "pattern"):
            return Term(kind, line, text=get_text(node))
        if kind == "attribute" and (value := self.vocabulary.constants.get(get_text(node))):
            return Term("literal", line, value=value)
        if kind in ("number", "literal") or (kind == "string" and not _interpolates(node)):
            return Term("literal", line, value=_read_literal(kind, self._strip_suffix(kind, node)))
        if parts:
            children = [_join(self._lower_all(p, depth), line) for p in _select_parts(node, parts)]
        else:
            children = self._lower_all(list_children(node), depth)
        if kind == "macro":
            return self._lower_macro(node, children[0], depth)
        if kind == "function" and self._returns_implicitly(node):
            body = children[2]
            *before, last = body.children if body.kind == "block" and body.children else (body,)
            children[2] = _join([*before, Term("return", last.line, (last,))], line)
        return _build(kind, line, children, node)

    def _strip_suffix(self, kind: TermKind, node: Node) -> str:
        """Return a literal's text. Of `10L` that is `10`, but `0x1F` has no suffix."""
        number = rf"(0[xX][\da-fA-F_]++|[\d._eE+-]++)(?:{self.vocabulary.number_suffix})"
        found = re.fullmatch(number, get_text(node)) if kind == "number" else None
        return found[1] if found else get_text(node)

    def _lower_form(self, form: Form | Node | None, line: int, depth: int) -> Term:
        if not isinstance(form, Form):
            return self.lower(form, depth + 1) if form else Term("block", line)
        if form.kind == "literal":
            return Term("literal", line, value=form.text)
        children = [self._lower_form(part, line, depth) for part in form.parts]
        if form.kind == "block":
            return _join(children, line)
        if form.kind == "return" and children:
            line = children[0].line  # an implicit one stands where its value does
        return Term(form.kind, line, tuple(children), form.text, is_method=form.is_method)

    def _returns_implicitly(self, function: Node) -> bool:
        body = function.child_by_field_name("body")
        is_expression = body is not None and not body.type.endswith("block")
        return is_expression or self.vocabulary.returns_last_expression

    def _lower_all(self, nodes: list[Node], depth: int) -> list[Term]:
        shapes = self.vocabulary.shapes
        return [self.lower(n, depth + 1) for n in nodes if shapes.get(n.type) != ("ignored",)]

    def _lower_macro(self, node: Node, name: Term, depth: int) -> Term:
        tokens = node.children[-1]
        root = parse(self.path, self.vocabulary.macro_template % (tokens.text or b"")[1:-1])
        inner = replace(self, first_line=tokens.start_point.row + self.first_line)
        terms = walk(inner.lower(root, depth)) if root else ()
        call = next((term for term in terms if term.kind == "call"), None)
        arguments = call.children[1] if call else Term("block", name.line)
        if get_text(tokens).startswith("["):
            return arguments
        return Term("call", name.line, (name, arguments), name.text)


def _select_parts(node: Node, parts: list[str | int]) -> list[list[Node]]:
    children = list_children(node)
    chosen = [
        children[part:][:1] if isinstance(part, int) else node.children_by_field_name(part)
        for part in parts
    ]
    taken = {child.id for nodes in chosen for child in nodes}
    rest = [child for child in children if child.id not in taken]
    named = ([child for child in nodes if child.is_named] for nodes in chosen)
    return [rest if part == "*" else nodes for part, nodes in zip(parts, named, strict=True)]


def _join(terms: list[Term], line: int) -> Term:
    return terms[0] if len(terms) == 1 else Term("block", line, tuple(terms))


def _build(kind: TermKind, line: int, children: list[Term], node: Node) -> Term:
    if kind == "block" or (kind == "group" and len(children) == 1):
        return _join(children, line)
    if kind == "string":
        return Term("operator", line, tuple(children), "format")
    if kind == "attribute":
        return Term(kind, line, (children[0],), children[1].text)
    if kind in ("call", "function"):
        is_method = node.type.startswith("method_")
        return Term(kind, line, tuple(children), children[0].text, is_method=is_method)
    if kind not in ("operator", "assignment"):
        return Term("list" if kind == "group" else kind, line, tuple(children))
    signs = [_SYNONYMS.get(c.type, c.type) for c in node.children if not c.is_named] or [""]
    if kind == "assignment":
        target, value, *otherwise = children
        if otherwise and not otherwise[0].is_empty:  # `let ... else` is an `if let`
            fits = Term("operator", line, (value, target), "==")
            return Term("if", line, (fits, Term("block", line), otherwise[0]))
        if value.kind == "function":
            value = replace(value, text=target.text)
        sign = next((sign for sign in signs if sign.endswith(("=", "++", "--"))), "=")
        return Term(kind, line, (target, value), sign)
    if len(children) > 2 and len(signs) == len(children) - 1 and signs[0] != "|":  # a < b < c
        pairs = zip(pairwise(children), signs, strict=True)
        return Term(kind, line, tuple(Term(kind, line, *pair) for pair in pairs), "and")
    if signs[0] in ("&", "*") and len(children) == 1:  # a reference is as good as its value
        return children[0]
    return Term(kind, line, tuple(children), "==" if signs[0] == "let" else signs[0])


def _interpolates(node: Node) -> bool:
    return any(child.type.endswith(("interpolation", "substitution")) for child in node.children)


def _unescape(escape: re.Match[str]) -> str:
    if escape[1]:
        return _ESCAPES.get(escape[1], escape[1])
    character = chr(int(escape[2].strip("xu{}"), 16))
    return character if character.isprintable() else escape[0]


def _read_literal(kind: TermKind, text: str) -> Value:
    if kind == "literal":
        return {"true": True, "false": False}.get(text.lower())
    if kind == "string":
        quoted = _QUOTED.fullmatch(text)
        if not quoted or "r" in quoted[1].lower():
            return quoted[3] if quoted else text
        return _ESCAPE.sub(_unescape, quoted[3])
    digits = _NUMBER_SUFFIX.sub("", text)
    try:
        return int(digits, 0)
    except ValueError:
        return (
            float(digits) if re.fullmatch(r"(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", digits) else text
        )
