"""Find the tests that a source file defines, and say what each one's body holds."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from tree_sitter import Node

from harness.checks.sources.rust import TEST_ATTRIBUTE
from harness.checks.sources.syntax import (
    Family,
    family_of,
    is_comment,
    is_string,
    parse,
    text_of,
    walk,
    with_attributes,
)
from harness.records.base import digest

_ASSERTS = re.compile(
    r"(debug_|_)?assert\w*|expect\w*|should\w*|raises|warns|require|fail|panic|unwrap\w*"
    r"|throws?|raise|rejects|Errorf?|Fatalf?|Fail(Now)?|ok|(not)?(deep|strict)*equal",
    re.I,
)
# Words with which a test can say only that a constant equals itself.
_EMPTY_WORDS = re.compile(r"self|t|to[A-Z]\w*|Logf?|print(ln)?|Ok")
_JAVASCRIPT_TEST = re.compile(r"([xf]?it|x?test|specify|t\.test)([.(].*)?", re.S)
_LAYOUT = ("\n", "line_continuation", ",", ";", "(", ")")
_GO_OUTPUT = re.compile(r"//\s*(unordered )?output:.*", re.I | re.S)
_CATCHES_ALL = re.compile(r"catch\b|except\s*:|except[^:]*\b(AssertionError|(Base)?Exception)\b")
_FUNCTION = re.compile(r"function|lambda|func_literal|closure|method_definition")


@dataclass(frozen=True, eq=False)
class Definition:
    path: str
    family: Family
    name: str  # its function's name, or its title
    scope: tuple[str, ...]  # the classes or modules around it
    nodes: Sequence[Node]  # all of it, with its decorators or attributes
    body: Node | None

    @property
    def key(self) -> str:
        return "::".join([self.path, *self.scope, self.name])

    @property
    def line(self) -> int:
        return self.nodes[-1].start_point.row + 1

    @cached_property
    def text(self) -> str:
        return "\n".join(map(text_of, self.nodes))

    @cached_property
    def fingerprint(self) -> str:
        """The same wherever it stands, and whatever a formatter or a comment does to it."""
        tokens = (token for root in self.nodes for token in _tokens(root))
        return digest("\n".join([*tokens, *self._output.split()]))

    @cached_property
    def _output(self) -> str:
        """A Go example asserts in a comment."""
        is_example = self.family == "go" and self.name.startswith("Example")
        return found[0] if is_example and (found := _GO_OUTPUT.search(self.text)) else ""

    def is_same_as(self, other: "Definition") -> bool:
        return self.text == other.text or self.fingerprint == other.fingerprint

    @cached_property
    def _leaves(self) -> list[Node]:
        return [node for node, _ in walk(self.body) if not node.children] if self.body else []

    @cached_property
    def assertions(self) -> int:
        """Roughly: the lines that assert. It is only ever compared with zero or with itself."""
        return len({node.start_point.row for node in self._asserting}) + bool(self._output)

    @cached_property
    def _asserting(self) -> list[Node]:
        return [node for node in self._leaves if _ASSERTS.fullmatch(text_of(node))]

    def _asserts_in(self, part: Node | None) -> bool:
        return part is not None and any(
            part.start_byte <= node.start_byte < part.end_byte for node in self._asserting
        )

    @cached_property
    def can_dodge(self) -> bool:
        """It can return before its first assertion, or catch an assertion's failure and drop it."""
        pending = [self.body] if self.body and self._asserting else []
        for node in pending:
            if node.type in ("return_statement", "return_expression"):
                if node.end_byte <= self._asserting[0].start_byte:
                    return True
            elif node.type in ("catch_clause", "except_clause") and node.parent:
                guards = self._asserts_in(node.parent.child_by_field_name("body"))
                if guards and _CATCHES_ALL.match(text_of(node)) and not self._reacts(node):
                    return True
            pending += [part for part in node.named_children if not _FUNCTION.search(part.type)]
        return False

    def _reacts(self, handler: Node) -> bool:
        """It asserts, or calls something, as `done(error)` does."""
        block = _parts(handler)[-1]
        return self._asserts_in(block) or "(" in text_of(block)

    @cached_property
    def calls(self) -> frozenset[str]:
        return frozenset(text_of(a) for a, b in pairwise(self._leaves) if b.type in ("(", "!"))

    @cached_property
    def is_trivial(self) -> bool:
        """It names nothing, so it can say nothing about any code."""
        names = (text_of(node) for node in self._leaves if node.type.endswith("identifier"))
        return all(_ASSERTS.fullmatch(name) or _EMPTY_WORDS.fullmatch(name) for name in names)

    @cached_property
    def returns_early(self) -> bool:
        block = self.body
        while block and [child.type for child in _parts(block)] == ["statement_list"]:
            block = _parts(block)[0]
        if block is None or not block.type.endswith(("block", "statement_list")):
            return False
        return any(re.match(r"return\b", text_of(statement)) for statement in _parts(block)[:-1])


def definitions_in(path: str, source: bytes) -> list[Definition]:
    family, root = family_of(path), parse(path, source)
    return list(_FINDERS[family](path, root)) if family and root else []


def _tokens(root: Node) -> Iterator[str]:
    """The syntax tree in order. Its shape says all that brackets and indentation do."""
    pending: list[Node | None] = [root]
    while pending:
        node = pending.pop()
        if node is None:
            yield ")"
        elif is_string(node):
            yield repr(_unquoted(text_of(node)))
        elif not node.children:
            yield f"{node.type} {text_of(node)}"
        elif _only_wraps(node):
            pending += _parts(node)
        else:
            yield f"{node.type} ("
            # A macro's arguments are not parsed, so there only a last comma is idle.
            idle = () if node.type == "token_tree" else _LAYOUT
            kept = [
                child
                for child, after in pairwise([*node.children, None])
                if child and child.type not in idle and not is_comment(child)
                if not (child.type == "," and after and after.type in (")", "]", "}"))
            ]
            pending += [None, *reversed(kept)]


def _only_wraps(node: Node) -> bool:
    """As formatters add and remove: `(a + b)`, and the brackets of `(x) => x`."""
    return node.type in ("parenthesized_expression", "formal_parameters") and len(_parts(node)) == 1


def _unquoted(literal: str) -> str:
    """`'it\\'s'` and `"it's"` are one string."""
    found = re.fullmatch(r"""(\w*#*)('''|\"\"\"|['"`])(.*)\2#*""", literal, re.S)
    return found[1] + " " + re.sub(r"""\\(['"])""", r"\1", found[3]) if found else literal


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)]


def _nested(root: Node, container: str) -> Iterator[tuple[Node, Node, tuple[str, ...]]]:
    """Each item, with its decorated whole, at the top level or in classes or modules."""
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    for block, scope in pending:
        for whole in block.named_children:
            item = whole.child_by_field_name("definition") or whole
            if item.type == container and (body := item.child_by_field_name("body")):
                pending.append((body, (*scope, _name(item))))
            elif item.type in ("if_statement", "else_clause", "try_statement", "block"):
                pending.append((item, scope))
            else:
                yield item, whole, scope


def _name(item: Node) -> str:
    return text_of(item.child_by_field_name("name"))


def _python(path: str, root: Node) -> Iterator[Definition]:
    for item, whole, scope in _nested(root, "class_definition"):
        is_test = item.type == "function_definition" and _name(item).startswith("test")
        if is_test and not any(
            "fixture" in text_of(n) for n in whole.children if n.type == "decorator"
        ):
            body = item.child_by_field_name("body")
            yield Definition(path, "python", _name(item), scope, [whole], body)


def _go(path: str, root: Node) -> Iterator[Definition]:
    for item in root.named_children:
        name = _name(item) if item.type == "function_declaration" else ""
        if name.startswith(("Test", "Fuzz", "Example")) and name != "TestMain":
            yield Definition(path, "go", name, (), [item], item.child_by_field_name("body"))


def _rust(path: str, root: Node) -> Iterator[Definition]:
    for item, _, scope in _nested(root, "mod_item"):
        nodes = with_attributes(item) if item.type == "function_item" else []
        if any(TEST_ATTRIBUTE.match(text_of(attribute)) for attribute in nodes[:-1]):
            yield Definition(
                path, "rust", _name(item), scope, nodes, item.child_by_field_name("body")
            )


def _javascript(path: str, root: Node) -> Iterator[Definition]:
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:
        node, scope = pending.pop()
        arguments = (
            node.child_by_field_name("arguments") if node.type == "call_expression" else None
        )
        given = _parts(arguments) if arguments else []
        if given and given[0].type in ("string", "template_string"):
            title = re.sub(r"\\(['\"`\\])", r"\1", text_of(given[0])[1:-1])
            callee = text_of(node.child_by_field_name("function"))
            bodies = [body for part in given if (body := part.child_by_field_name("body"))]
            # jest-junit reports a `todo` as passing, so only its source shows that it is empty.
            if (bodies or callee.endswith(".todo")) and _JAVASCRIPT_TEST.fullmatch(callee):
                yield Definition(path, "javascript", title, scope, [node], next(iter(bodies), None))
            scope = (*scope, title) if bodies else scope
        pending += [(child, scope) for child in reversed(node.named_children) if child.child_count]


_FINDERS: Mapping[Family, Callable[[str, Node], Iterator[Definition]]] = {
    "python": _python,
    "go": _go,
    "rust": _rust,
    "javascript": _javascript,
}
