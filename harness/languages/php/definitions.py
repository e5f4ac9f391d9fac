"""Find the tests that a PHP file defines for PHPUnit."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.php.providers import find_docblock
from harness.languages.syntax import get_field_text, get_text, list_children, walk

# In a comment, these decide whether a test runs, with what, and when it passes.
ANNOTATION = re.compile(
    r"@(test(With)?|dataProvider|depends|group|requires|expectedException\w*|before\w*|after\w*"
    r"|doesNotPerformAssertions|run\w+InSeparateProcess\w*|runInSeparateProcess)\b"
)
CATCHES_FAILURES = re.compile(
    r"\b(Throwable|(Runtime)?Exception|AssertionFailedError|ExpectationFailedException)\b"
)
_MARKED = re.compile(r"@test\b|[\[,\\]\s*Test\s*[\],(]")
_STYLES = {
    **{f"assert{name}(": "{a}, {b})" for name in ("Same", "Equals")},
    "assertTrue(": "{a} === {b})",
    "assertFalse(": "{a} !== {b})",
    "assertNull(": "{a})",
    "assertCount(": "{a}, [])",
    "assertContains(": "{a}, [{b}])",
}


class PhpTest(DefinedTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        **{
            f"{sign}{style}": f"{owner}{sign}{style}{arguments};"
            for owner, sign in (("$this", "->"), ("static", "::"))
            for style, arguments in _STYLES.items()
        },
        "->fail(": "$this->fail('expected {a} to be {b}');",
    }
    CATCHES_ALL = rf"catch[^{{]*{CATCHES_FAILURES.pattern}"
    ASSERTING_WORDS = r"verify|addToAssertionCount"
    EMPTY_WORDS = r"this|markTest\w+"

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        assert self.body is not None
        return self.body.start_byte + 1, b" $this->markTestSkipped();"

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        return f"public function test{mark.title()}()\n{{\n    {statement}\n}}"

    @cached_property
    def calls(self) -> frozenset[str]:
        calls = (node for node in walk(self.body) if node.type.endswith("call_expression"))
        return frozenset(get_field_text(n, "name") or get_field_text(n, "function") for n in calls)


def get_declared_name(statement: Node) -> str:
    if statement.type in ("const_declaration", "property_declaration"):
        statement = list_children(statement)[-1]
        return get_text(list_children(statement)[0]).removeprefix("$")
    return get_field_text(statement, "name") if statement.type == "method_declaration" else ""


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    pending = list_children(root)
    for item in pending:  # it grows
        body = item.child_by_field_name("body")
        if body and item.type == "namespace_definition":
            pending += list_children(body)
        elif body and _may_hold_tests(item):
            scope = (get_field_text(item, "name"),)
            yield from filter(
                None, (_read_method(path, each, scope) for each in body.named_children)
            )


def _may_hold_tests(item: Node) -> bool:
    extends = any(child.type == "base_clause" for child in item.children)
    return item.type == "trait_declaration" or (item.type == "class_declaration" and extends)


def _read_method(path: str, node: Node, scope: tuple[str, ...]) -> PhpTest | None:
    name, body = get_field_text(node, "name"), node.child_by_field_name("body")
    is_hidden = any(get_text(child) in ("private", "protected") for child in node.children[:4])
    if node.type != "method_declaration" or body is None or is_hidden:
        return None
    docblock = find_docblock(node)
    marks = get_text(docblock) + get_field_text(node, "attributes")
    if not (name.startswith("test") or _MARKED.search(marks)) or _provides_data(node, name):
        return None
    nodes = [docblock, node] if docblock and ANNOTATION.search(get_text(docblock)) else [node]
    return PhpTest(path, name, scope, nodes, body)


def _provides_data(method: Node, name: str) -> bool:
    """A provider may be named after its test."""
    is_named_so = re.search(r"(?i)provider|data$", name) is not None
    use = rf"""[dD]ataProvider[\s("']+{re.escape(name)}\b"""
    return is_named_so and re.search(use, get_text(method.parent)) is not None
