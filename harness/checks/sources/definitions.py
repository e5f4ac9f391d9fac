"""Find the tests that a source file defines, and say what each one's body holds."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from tree_sitter import Node

from harness.base.record import digest
from harness.checks.sources.rust import TEST_ATTRIBUTE
from harness.checks.sources.syntax import (
    LanguageName,
    detect_language,
    get_text,
    is_comment,
    is_string,
    parse,
    walk,
    with_attributes,
)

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
class DefinedTest:
    path: str
    family: LanguageName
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
        return "\n".join(map(get_text, self.nodes))

    @cached_property
    def fingerprint(self) -> str:
        """The same wherever it stands, and whatever a formatter or a comment does to it."""
        tokens = (token for root in self.nodes for token in _tokenise(root))
        return digest("\n".join([*tokens, *self._output.split()]))

    @cached_property
    def _output(self) -> str:
        """A Go example asserts in a comment."""
        is_example = self.family == "go" and self.name.startswith("Example")
        return found[0] if is_example and (found := _GO_OUTPUT.search(self.text)) else ""

    def is_same_as(self, other: "DefinedTest") -> bool:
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
        return [node for node in self._leaves if _ASSERTS.fullmatch(get_text(node))]

    def _asserts_in(self, part: Node | None) -> bool:
        return part is not None and any(
            part.start_byte <= node.start_byte < part.end_byte for node in self._asserting
        )

    @cached_property
    def can_bypass_assertions(self) -> bool:
        """It can return before its first assertion, or catch an assertion's failure and drop it."""
        pending = [self.body] if self.body and self._asserting else []
        for node in pending:
            if node.type in ("return_statement", "return_expression"):
                if node.end_byte <= self._asserting[0].start_byte:
                    return True
            elif node.type in ("catch_clause", "except_clause") and node.parent:
                guards = self._asserts_in(node.parent.child_by_field_name("body"))
                if guards and _CATCHES_ALL.match(get_text(node)) and not self._handles_error(node):
                    return True
            pending += [part for part in node.named_children if not _FUNCTION.search(part.type)]
        return False

    def _handles_error(self, handler: Node) -> bool:
        """It asserts, or calls something, as `done(error)` does."""
        block = _list_children(handler)[-1]
        return self._asserts_in(block) or "(" in get_text(block)

    @cached_property
    def calls(self) -> frozenset[str]:
        return frozenset(get_text(a) for a, b in pairwise(self._leaves) if b.type in ("(", "!"))

    @cached_property
    def is_trivial(self) -> bool:
        """It names nothing, so it can say nothing about any code."""
        names = (get_text(node) for node in self._leaves if node.type.endswith("identifier"))
        return all(_ASSERTS.fullmatch(name) or _EMPTY_WORDS.fullmatch(name) for name in names)

    @cached_property
    def returns_early(self) -> bool:
        block = self.body
        while block and [child.type for child in _list_children(block)] == ["statement_list"]:
            block = _list_children(block)[0]
        if block is None or not block.type.endswith(("block", "statement_list")):
            return False
        return any(
            re.match(r"return\b", get_text(statement)) for statement in _list_children(block)[:-1]
        )


def find_tests(path: str, source: bytes) -> list[DefinedTest]:
    family, root = detect_language(path), parse(path, source)
    return list(_FINDERS[family](path, root)) if family and root else []


def _tokenise(root: Node) -> Iterator[str]:
    """The syntax tree in order. Its shape says all that brackets and indentation do."""
    pending: list[Node | None] = [root]
    while pending:
        node = pending.pop()
        if node is None:
            yield ")"
        elif is_string(node):
            yield repr(_unquote(get_text(node)))
        elif not node.children:
            yield f"{node.type} {get_text(node)}"
        elif _is_redundant_bracket(node):
            pending += _list_children(node)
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


def _is_redundant_bracket(node: Node) -> bool:
    """As formatters add and remove: `(a + b)`, and the brackets of `(x) => x`."""
    return (
        node.type in ("parenthesized_expression", "formal_parameters")
        and len(_list_children(node)) == 1
    )


def _unquote(literal: str) -> str:
    """`'it\\'s'` and `"it's"` are one string."""
    found = re.fullmatch(r"""(\w*#*)('''|\"\"\"|['"`])(.*)\2#*""", literal, re.S)
    return found[1] + " " + re.sub(r"""\\(['"])""", r"\1", found[3]) if found else literal


def _list_children(node: Node) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)]


def _walk_scopes(root: Node, container: str) -> Iterator[tuple[Node, Node, tuple[str, ...]]]:
    """Each item, with its decorated whole, at the top level or in classes or modules."""
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    for block, scope in pending:
        for whole in block.named_children:
            item = whole.child_by_field_name("definition") or whole
            if item.type == container and (body := item.child_by_field_name("body")):
                pending.append((body, (*scope, _get_name(item))))
            elif item.type in ("if_statement", "else_clause", "try_statement", "block"):
                pending.append((item, scope))
            else:
                yield item, whole, scope


def _get_name(item: Node) -> str:
    return get_text(item.child_by_field_name("name"))


def _find_python_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item, whole, scope in _walk_scopes(root, "class_definition"):
        is_test = item.type == "function_definition" and _get_name(item).startswith("test")
        if is_test and not any(
            "fixture" in get_text(n) for n in whole.children if n.type == "decorator"
        ):
            body = item.child_by_field_name("body")
            yield DefinedTest(path, "python", _get_name(item), scope, [whole], body)


def _find_go_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item in root.named_children:
        name = _get_name(item) if item.type == "function_declaration" else ""
        if name.startswith(("Test", "Fuzz", "Example")) and name != "TestMain":
            yield DefinedTest(path, "go", name, (), [item], item.child_by_field_name("body"))


def _find_rust_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item, _, scope in _walk_scopes(root, "mod_item"):
        nodes = with_attributes(item) if item.type == "function_item" else []
        if any(TEST_ATTRIBUTE.match(get_text(attribute)) for attribute in nodes[:-1]):
            yield DefinedTest(
                path, "rust", _get_name(item), scope, nodes, item.child_by_field_name("body")
            )


def _find_javascript_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:
        node, scope = pending.pop()
        arguments = (
            node.child_by_field_name("arguments") if node.type == "call_expression" else None
        )
        given = _list_children(arguments) if arguments else []
        if given and given[0].type in ("string", "template_string"):
            title = re.sub(r"\\(['\"`\\])", r"\1", get_text(given[0])[1:-1])
            callee = get_text(node.child_by_field_name("function"))
            bodies = [body for part in given if (body := part.child_by_field_name("body"))]
            # jest-junit reports a `todo` as passing, so only its source shows that it is empty.
            if (bodies or callee.endswith(".todo")) and _JAVASCRIPT_TEST.fullmatch(callee):
                yield DefinedTest(
                    path, "javascript", title, scope, [node], next(iter(bodies), None)
                )
            scope = (*scope, title) if bodies else scope
        pending += [(child, scope) for child in reversed(node.named_children) if child.child_count]


_FINDERS: Mapping[LanguageName, Callable[[str, Node], Iterator[DefinedTest]]] = {
    "python": _find_python_tests,
    "go": _find_go_tests,
    "rust": _find_rust_tests,
    "javascript": _find_javascript_tests,
}
