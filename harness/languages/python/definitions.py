"""Find the tests that a Python file defines, for pytest or unittest."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.syntax import get_field_text, get_text, walk_scopes

_PAIRS = ("Equal", "Is", "Less", "AlmostEqual")


class PythonTest(DefinedTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        **{f"self.assert{name}(": f"self.assert{name}({{a}}, {{b}})" for name in _PAIRS},
        "self.assertTrue(": "self.assertTrue({a} == {b})",
        "self.assertFalse(": "self.assertFalse({a} != {b})",
        "self.assertIn(": "self.assertIn({a}, [{b}])",
        "assert ": "assert {a} == {b}",
    }
    HAS_QUALIFIED_NAME = True

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        decorator = b'@__import__("unittest").skip("excused")\n'
        return self.nodes[0].start_byte, decorator + self.get_margin(source)

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        inner = "\t" if "\t" in indent else "    "
        return f"def test_{mark}({'self' if self.scope else ''}):\n{inner}{statement}"

    @property
    def can_have_neighbour(self) -> bool:
        return not self.scope or bool(re.search(r"def \w+\(\s*self\b", self.text))

    @property
    def is_always_reported(self) -> bool:
        """Outside a test file, a function such as `test_data` is most likely a helper."""
        file = self.path.rpartition("/")[2]
        return "test" in file.replace("conftest", "") or bool(self.scope)


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item, whole, scope in walk_scopes(root, "class_definition"):
        name = get_field_text(item, "name") if item.type == "function_definition" else ""
        decorators = (get_text(node) for node in whole.children if node.type == "decorator")
        if name.startswith("test") and not any("fixture" in text for text in decorators):
            body = item.child_by_field_name("body")
            yield PythonTest(path, name, scope, [whole], body)
