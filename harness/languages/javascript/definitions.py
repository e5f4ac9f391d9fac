"""Find the tests that a JavaScript or TypeScript file defines with `it` or `test`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.syntax import get_field_text, get_text, list_children

_TEST = re.compile(r"([xf]?it|x?test|specify|t\.test)([.(].*)?", re.S)
_MATCHERS = ("toBe", "toEqual", "toStrictEqual", "toBeCloseTo", "to.equal", "to.eql")
_NODE_PAIRS = ("equal", "strictEqual", "deepEqual", "deepStrictEqual")
_IMPORTED = re.compile(rb"""\{([^{}]*)\}\s*(?:from|=\s*require\()\s*["'](?:node:)?assert\b""")
_COMPUTED = re.compile(r"[$\\\n]|%[a-z#]")


class JavaScriptTest(DefinedTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        **{f".{name}(": f"expect({{a}}).{name}({{b}})" for name in _MATCHERS},
        **{f"assert.{name}(": f"assert.{name}({{a}}, {{b}})" for name in _NODE_PAIRS},
        **{f"import {name};": f"{name}({{a}}, {{b}})" for name in _NODE_PAIRS},
        "assert.ok(": "assert.ok({a} < {b})",
        "assert(": "assert({a} < {b})",  # TypeScript refuses `===` between two literals
        "throw ": 'throw new Error("expected {a} to be {b}")',
    }

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        start = self.nodes[0].start_byte
        callee = re.match(rb"\w*", source[start : start + 20])
        return start + (callee.end() if callee else 0), b".skip"

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        callee = get_field_text(self.nodes[0], "function")
        return f'{callee}("{mark}", () => {{\n  {statement};\n}});'

    @property
    def can_have_neighbour(self) -> bool:
        statement = self.nodes[-1].parent
        return (
            get_field_text(self.nodes[-1], "function") in ("it", "test")
            and statement is not None
            and statement.type == "expression_statement"
            and statement.parent is not None
            and statement.parent.type in ("program", "statement_block")
        )

    @property
    def end_byte(self) -> int:
        """The end of its statement, after the semicolon."""
        return (self.nodes[-1].parent or self.nodes[-1]).end_byte

    @property
    def has_computed_name(self) -> bool:
        return any(map(_COMPUTED.search, self.titles))

    @cached_property
    def titles(self) -> Sequence[str]:
        """Node selects each level by itself, so the tests around it and inside it count too."""
        inside = find_tests(self.path, self.body) if self.body else ()
        return [*self._list_outer_titles(), self.name, *(test.name for test in inside)]

    def _list_outer_titles(self) -> Sequence[str]:
        is_a_subtest = get_field_text(self.nodes[-1], "function").startswith("t.")
        return self.scope if is_a_subtest else ()

    def list_imported_assertions(self, source: bytes) -> list[str]:
        names = b",".join(_IMPORTED.findall(source)).decode(errors="replace")
        return [name.strip() for name in names.split(",")]


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:
        node, scope = pending.pop()
        arguments = node.type == "call_expression" and node.child_by_field_name("arguments")
        given = list_children(arguments) if arguments else []
        if given and given[0].type in ("string", "template_string"):
            title = re.sub(r"\\(['\"`\\])", r"\1", get_text(given[0])[1:-1])
            callee = get_field_text(node, "function")
            body = next(filter(None, (part.child_by_field_name("body") for part in given)), None)
            # jest-junit reports a `todo` as passing, so only its source shows that it is empty.
            if (body or callee.endswith(".todo")) and _TEST.fullmatch(callee):
                yield JavaScriptTest(path, title, scope, [node], body)
            scope = (*scope, title) if body else scope
        pending += [(child, scope) for child in reversed(node.named_children) if child.child_count]
