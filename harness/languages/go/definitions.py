"""Find the tests, fuzz targets and examples that a Go file defines."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.syntax import get_field_text

_OUTPUT = re.compile(r"//\s*(unordered )?output:.*", re.I | re.S)


class GoTest(DefinedTest):
    # `Fatal` is left out: it is `Error`, and nothing can replace a method of `testing.T`.
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        **{f"{name}.Equal(t,": f"{name}.Equal(t, {{a}}, {{b}})" for name in ("assert", "require")},
        "t.Error": 't.Errorf("got %d, want %d", {a}, {b})',
    }

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        name = re.match(r"\(\s*([^\W_]\w*) ", get_field_text(self.nodes[-1], "parameters"))
        if not (name and self.body):  # an example, which cannot be skipped
            return self.nodes[0].start_byte, b""
        inside = self.body.start_byte + 1
        end = "" if source[inside] in b"\r\n" else "\n"
        return inside, f"\n\t{name[1]}.Skip(){end}".encode()

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        return f"func Test{mark.title()}(t *testing.T) {{\n\t{statement}\n}}"

    @property
    def can_have_neighbour(self) -> bool:
        return "*testing.T)" in get_field_text(self.nodes[-1], "parameters")

    @property
    def is_always_reported(self) -> bool:
        """An example with no output is only compiled, and a helper's name may start with `Test`."""
        takes = get_field_text(self.nodes[-1], "parameters")
        is_a_test = self.expected_output or re.fullmatch(r"\(\w* ?\*\w+\.[TF]\)", takes)
        return self.path.endswith("_test.go") and bool(is_a_test)

    @property
    def expected_output(self) -> str:
        found = _OUTPUT.search(self.text) if self.name.startswith("Example") else None
        return found[0] if found else ""


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    for item in root.named_children:
        name = get_field_text(item, "name") if item.type == "function_declaration" else ""
        if name.startswith(("Test", "Fuzz", "Example")) and name != "TestMain":
            yield GoTest(path, name, (), [item], item.child_by_field_name("body"))
