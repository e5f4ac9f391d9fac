"""Find the test methods that a Java file defines, for JUnit 3, 4 or 5."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.syntax import get_field_text, get_text, list_children, list_field_children

_TEST_ANNOTATIONS = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate"}
_TEST_ANNOTATIONS |= {"Theory"}
_TYPES = ("class_declaration", "interface_declaration", "record_declaration")
# What these catch includes `AssertionError`, which is no `Exception`.
CATCHES_FAILURES = r"catch\s*\([^)]*\b(Throwable|Error|Assertion\w*Error|ComparisonFailure)\b"


@dataclass(frozen=True, eq=False)
class JavaTest(DefinedTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        **{
            f"{owner}{name}(": f"{owner}{name}({arguments});"
            for owner in ("", "Assert.", "Assertions.")
            for name, arguments in (
                ("assertEquals", "{a}, {b}"),
                ("assertTrue", "{a} < {b}"),
                ("assertFalse", "{a} > {b}"),
            )
        },
        "assertThat(": "assertThat({a}).isEqualTo({b});",
        "assert ": "assert {a} < {b};",
        "throw new AssertionError(": 'throw new AssertionError("got {a}, want {b}");',
    }
    ASSERTING_WORDS: ClassVar[str] = r"verify\w*"
    EMPTY_WORDS: ClassVar[str] = r"is[A-Z]\w*|is|equalTo|System|out"
    CATCHES_ALL: ClassVar[str] = CATCHES_FAILURES

    is_jupiter: bool = False

    @property
    def _annotations(self) -> dict[str, Node]:
        return list_annotations(self.nodes[-1])

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        name = b"org.junit.jupiter.api.Disabled" if self.is_jupiter else b"org.junit.Ignore"
        # JUnit 3 has no way to skip.
        return self.nodes[0].start_byte, b"@%s " % name if self._annotations else b""

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        own = self._annotations.get("Test")
        annotation = f"@{get_field_text(own, 'name')}\n" if own else ""
        return f"{annotation}public void test{mark.title()}() {{\n    {statement}\n}}"

    @property
    def can_have_neighbour(self) -> bool:
        is_plain = "Test" in self._annotations or _TEST_ANNOTATIONS.isdisjoint(self._annotations)
        around = self.nodes[-1].parent
        return is_plain and around is not None and around.type == "class_body"

    @property
    def has_computed_name(self) -> bool:
        return "TestFactory" in self._annotations

    @property
    def may_be_unreported(self) -> bool:
        return "DisplayName" in self._annotations  # some runners report only that

    @property
    def expected_output(self) -> str:
        return get_text(find_expected_error(self.nodes[-1]))


class HamcrestTest(JavaTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        **JavaTest.FAILING_ASSERTIONS,
        "assertThat(": "assertThat({a}, org.hamcrest.CoreMatchers.is({b}));",
    }


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    imports = list_imported(root)
    uses_hamcrest = re.search(r"\b(MatcherAssert|junit\.Assert)\.assertThat\b|hamcrest", imports)
    kind = HamcrestTest if uses_hamcrest and "assertj" not in imports else JavaTest
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    for block, scope in pending:  # it grows
        for item in block.named_children:
            name, body = get_field_text(item, "name"), item.child_by_field_name("body")
            if item.type in _TYPES and body:
                pending.append((body, (*scope, name)))
            elif item.type == "method_declaration" and body and _is_test(item, imports):
                yield kind(path, name, scope, [item], body, "junit.jupiter" in imports)


def _is_test(method: Node, imports: str) -> bool:
    if not _TEST_ANNOTATIONS.isdisjoint(list_annotations(method)):
        return True
    # JUnit 3 goes by the name. Its `TestCase` may be a distant ancestor, in another file.
    owner = method.parent and method.parent.parent
    inherits = owner is not None and owner.child_by_field_name("superclass") is not None
    is_annotated = re.search(r"org\.(junit(\.jupiter\.api)?|testng\.\w+)\.(Test\b|\*)", imports)
    is_named = re.match(r"(@\w+\s+)*public\s+void\s+test\w*\s*\(\s*\)", get_text(method))
    return inherits and not is_annotated and bool(is_named)


def list_imported(node: Node) -> str:
    """Return the import statements of the file that holds this node."""
    while node.parent:
        node = node.parent
    return "\n".join(get_text(n) for n in node.children if n.type == "import_declaration")


def list_annotations(declaration: Node) -> dict[str, Node]:
    """Map each annotation's name, without its package, to its node."""
    modifiers = (child for child in declaration.children if child.type == "modifiers")
    found = (each for group in modifiers for each in list_children(group))
    return {get_field_text(each, "name").rpartition(".")[2]: each for each in found}


def find_expected_error(method: Node) -> Node | None:
    """Return the class in JUnit 4's `@Test(expected = ...)`."""
    test = list_annotations(method).get("Test")
    pairs = list_field_children(test, "arguments") if test else []
    expected = (pair for pair in pairs if get_field_text(pair, "key") == "expected")
    return next((pair.child_by_field_name("value") for pair in expected), None)


def get_declared_name(node: Node) -> str:
    declared = node.children_by_field_name("declarator") or [node]
    is_one = node.type.endswith("_declaration") and len(declared) == 1
    return get_field_text(declared[0], "name") if is_one else ""
