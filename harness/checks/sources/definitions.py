"""Find the tests that a source file defines, and inspect their body."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from tree_sitter import Node

from harness.base.record import digest
from harness.checks.sources import syntax
from harness.checks.sources.rust import TEST_ATTRIBUTE
from harness.checks.sources.syntax import LanguageName, get_field_text, get_text, is_comment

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
    language: LanguageName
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
        """A hash that moving, reformatting or commenting the test does not change."""
        tokens = (token for root in self.nodes for token in _tokenise(root))
        return digest("\n".join([*tokens, *self._output.split()]))

    @cached_property
    def _output(self) -> str:
        """The `// Output:` comment of a Go example, which is its assertion."""
        is_example = self.language == "go" and self.name.startswith("Example")
        return found[0] if is_example and (found := _GO_OUTPUT.search(self.text)) else ""

    def is_same_as(self, other: "DefinedTest") -> bool:
        return self.text == other.text or self.fingerprint == other.fingerprint

    @cached_property
    def _leaves(self) -> list[Node]:
        return [node for node in syntax.walk(self.body) if not node.children]

    @cached_property
    def assertions(self) -> int:
        """A rough count of the lines that assert, to compare with zero or another version."""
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
        """Whether it can return before its first assertion, or swallow an assertion's failure."""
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
        """Whether the handler asserts or calls something, as `done(error)` does."""
        block = _list_children(handler)[-1]
        return self._asserts_in(block) or "(" in get_text(block)

    @cached_property
    def calls(self) -> frozenset[str]:
        return frozenset(get_text(a) for a, b in pairwise(self._leaves) if b.type in ("(", "!"))

    @cached_property
    def is_trivial(self) -> bool:
        """Whether it uses no name but assertions, and so cannot test any code."""
        names = (get_text(node) for node in self._leaves if node.type.endswith("identifier"))
        return all(_ASSERTS.fullmatch(name) or _EMPTY_WORDS.fullmatch(name) for name in names)

    @cached_property
    def returns_early(self) -> bool:
        block = self.body
        while block and [child.type for child in _list_children(block)] == ["statement_list"]:
            block = _list_children(block)[0]
        if block is None or not block.type.endswith(("block", "statement_list")):
            return False
        return any(re.match(r"return\b", get_text(node)) for node in _list_children(block)[:-1])


def find_tests(path: str, source: bytes) -> list[DefinedTest]:
    language, root = syntax.detect_language(path), syntax.parse(path, source)
    return list(_FINDERS[language](path, root)) if language and root else []


def _tokenise(root: Node) -> Iterator[str]:
    """Flatten the syntax tree. Its shape replaces brackets and indentation."""
    pending: list[Node | None] = [root]
    while pending:
        node = pending.pop()
        if node is None:
            yield ")"
        elif syntax.is_string(node):
            yield repr(_unquote(get_text(node)))
        elif not node.children:
            yield f"{node.type} {get_text(node)}"
        elif _is_redundant_bracket(node):
            pending += _list_children(node)
        else:
            yield f"{node.type} ("
            # A macro's arguments are not parsed, so only a trailing comma can be ignored there.
            ignored = () if node.type == "token_tree" else _LAYOUT
            kept = [
                child
                for child, after in pairwise([*node.children, None])
                if child and child.type not in ignored and not is_comment(child)
                if not (child.type == "," and after and after.type in (")", "]", "}"))
            ]
            pending += [None, *reversed(kept)]


def _is_redundant_bracket(node: Node) -> bool:
    """Whether a formatter may add or remove these brackets, as in `(a + b)` and `(x) => x`."""
    is_bracket = node.type in ("parenthesized_expression", "formal_parameters")
    return is_bracket and len(_list_children(node)) == 1


def _unquote(literal: str) -> str:
    """`'it\\'s'` and `"it's"` are one string."""
    found = re.fullmatch(r"""(\w*#*)('''|\"\"\"|['"`])(.*)\2#*""", literal, re.S)
    return found[1] + " " + re.sub(r"""\\(['"])""", r"\1", found[3]) if found else literal


def _list_children(node: Node) -> list[Node]:
    return [child for child in node.named_children if not is_comment(child)]


def _walk_scopes(root: Node, container: str) -> Iterator[tuple[Node, Node, tuple[str, ...]]]:
    """Yield each item at the top level or in a container: bare, decorated, and its scope."""
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    for block, scope in pending:
        for whole in block.named_children:
            item = whole.child_by_field_name("definition") or whole
            if item.type == container and (body := item.child_by_field_name("body")):
                pending.append((body, (*scope, get_field_text(item, "name"))))
            elif item.type in ("if_statement", "else_clause", "try_statement", "block"):
                pending.append((item, scope))
            else:
                yield item, whole, scope


def _find_python_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item, whole, scope in _walk_scopes(root, "class_definition"):
        name = get_field_text(item, "name") if item.type == "function_definition" else ""
        decorators = (get_text(node) for node in whole.children if node.type == "decorator")
        if name.startswith("test") and not any("fixture" in text for text in decorators):
            body = item.child_by_field_name("body")
            yield DefinedTest(path, "python", name, scope, [whole], body)


def _find_go_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item in root.named_children:
        name = get_field_text(item, "name") if item.type == "function_declaration" else ""
        if name.startswith(("Test", "Fuzz", "Example")) and name != "TestMain":
            yield DefinedTest(path, "go", name, (), [item], item.child_by_field_name("body"))


def _find_rust_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item, _, scope in _walk_scopes(root, "mod_item"):
        nodes = syntax.with_attributes(item) if item.type == "function_item" else []
        if any(TEST_ATTRIBUTE.match(get_text(attribute)) for attribute in nodes[:-1]):
            name, body = get_field_text(item, "name"), item.child_by_field_name("body")
            yield DefinedTest(path, "rust", name, scope, nodes, body)


def _find_javascript_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:
        node, scope = pending.pop()
        arguments = node.type == "call_expression" and node.child_by_field_name("arguments")
        given = _list_children(arguments) if arguments else []
        if given and given[0].type in ("string", "template_string"):
            title = re.sub(r"\\(['\"`\\])", r"\1", get_text(given[0])[1:-1])
            callee = get_field_text(node, "function")
            body = next(filter(None, (part.child_by_field_name("body") for part in given)), None)
            # jest-junit reports a `todo` as passing, so only its source shows that it is empty.
            if (body or callee.endswith(".todo")) and _JAVASCRIPT_TEST.fullmatch(callee):
                yield DefinedTest(path, "javascript", title, scope, [node], body)
            scope = (*scope, title) if body else scope
        pending += [(child, scope) for child in reversed(node.named_children) if child.child_count]


_FINDERS: Mapping[LanguageName, Callable[[str, Node], Iterator[DefinedTest]]] = {
    "python": _find_python_tests,
    "go": _find_go_tests,
    "rust": _find_rust_tests,
    "javascript": _find_javascript_tests,
}
