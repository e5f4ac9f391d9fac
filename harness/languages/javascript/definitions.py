"""Find the tests that a JavaScript or TypeScript file defines with `it` or `test`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.syntax import (
    find_ancestor,
    get_field_text,
    get_text,
    list_field_children,
)

_TEST = re.compile(
    r"([xf]?it|x?test|specify|tape|\w+\.test)(?!(\.serial)?\.(before|after|describe|step))([.(].*)?",
    re.S,
)
_TYPE_TESTS = re.compile(r"\.(test|spec)-d\.[cm]?tsx?$")  # which are compiled, and never run
_SUBTEST = re.compile(r"\w+\.test")
# The runners that hand each test an object, usually `t`, with the assertions.
_HANDLE_PAIRS = ("is", "equal", "strictEqual", "deepEqual", "same", "strictSame")
_HANDLE_ASSERTIONS = (
    r"is|not\w*|true|false|truthy|falsy|(strict)?[sS]ame|match\w*|regex|like|has\w*|type|snapshot"
    r"|throwsAsync|resolve\w*|doesNot\w+|(if)?[eE]rror|equals"
)
_IMPORTS_RUNNER = r"""(?:from|require\()\s*["']{}["']"""
_MATCHERS = ("toBe", "toEqual", "toStrictEqual", "toBeCloseTo", "to.equal", "to.eql")
_NODE_PAIRS = ("equal", "strictEqual", "deepEqual", "deepStrictEqual")
_IMPORTED = re.compile(rb"""\{([^{}]*)\}\s*(?:from|=\s*require\()\s*["'](?:node:)?assert\b""")
_COMPUTED = re.compile(r"[$\\\n\u203a]|%[a-z#]")  # AVA's separator cuts a title short


class JavaScriptTest(DefinedTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        **{f".{name}(": f"expect({{a}}).{name}({{b}})" for name in _MATCHERS},
        **{f"assert.{name}(": f"assert.{name}({{a}}, {{b}})" for name in _NODE_PAIRS},
        **{f"import {name};": f"{name}({{a}}, {{b}})" for name in _NODE_PAIRS},
        **{f"t.{name}(": f"t.{name}({{a}}, {{b}})" for name in _HANDLE_PAIRS},
        **{f"t.assert.{name}(": f"t.assert.{name}({{a}}, {{b}})" for name in _NODE_PAIRS},
        **{f"t.{name}(": f"t.{name}({{a}} < {{b}})" for name in ("ok", "true")},
        "assert.is(": "assert.is({a}, {b})",
        "assert.ok(": "assert.ok({a} < {b})",
        "assert(": "assert({a} < {b})",  # TypeScript refuses `===` between two literals
        "throw ": 'throw new Error("expected {a} to be {b}")',
    }

    @cached_property
    def _asserting(self) -> list[Node]:
        """Words such as `is` assert only as methods of the test's handle."""
        method = re.compile(rf"(s?t|{self._handle or 't'})\.({_HANDLE_ASSERTIONS})")
        return [
            node
            for node in self._leaves
            if self._is_asserting(get_text(node))
            or (node.type == "property_identifier" and method.fullmatch(get_text(node.parent)))
        ]

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        start = self.nodes[0].start_byte
        if _SUBTEST.fullmatch(self._callee) or self._imports("tap"):  # these have no `.skip`
            title, after = list_field_children(self.nodes[-1], "arguments")[:2]
            if after.type == "object":
                return after.start_byte + 1, b" skip: true,"
            return title.end_byte, b", { skip: true }"
        if self._callee == "test.serial":
            return start + len(self._callee), b".skip"
        callee = re.match(rb"\w*", source[start : start + 20])
        return start + (callee.end() if callee else 0), b".skip"

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        subject, opening = statement.partition(".")[0], f'{self._callee}("{mark}", '
        # tape waits for the end of a test, and a promise will do only from its version 5.
        handle = self._handle or "t"
        if f"{handle}.end()" in self.text or self._imports("tape"):
            handle = "t" if subject == "t" else handle
            return f"{opening}({handle}) => {{\n  {statement};\n  {handle}.end();\n}});"
        parameters = f"async ({subject})" if subject in ("t", handle) else "()"
        return f"{opening}{parameters} => {{\n  {statement};\n}});"

    @property
    def _callee(self) -> str:
        return get_field_text(self.nodes[-1], "function")

    @property
    def _handle(self) -> str:
        """The name of its function's first parameter, if that is a plain name."""
        function = self.body.parent if self.body else None
        fields = (get_field_text(function, f) for f in ("parameter", "parameters") if function)
        found = re.match(r"\(?\s*(\w+)", "".join(fields))
        return found[1] if found else ""

    def _imports(self, runner: str) -> bool:
        program = find_ancestor(self.nodes[-1], ["program"])
        return bool(re.search(_IMPORTS_RUNNER.format(runner), get_text(program)))

    @property
    def can_have_neighbour(self) -> bool:
        statement = self.nodes[-1].parent
        # A failing subtest would fail the test around it too.
        is_outermost = self._callee in ("t.test", "tap.test") and not self.scope
        return (
            (is_outermost or self._callee in ("it", "test", "tape", "test.serial"))
            and not _TYPE_TESTS.search(self.path)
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

    @property
    def is_always_reported(self) -> bool:
        """tape names no test that only holds others."""
        inside = find_tests(self.path, self.body) if self.body else iter(())
        return not self.has_computed_name and next(inside, None) is None

    @cached_property
    def titles(self) -> Sequence[str]:
        """Node selects each level by itself, so the tests around it and inside it count too."""
        inside = find_tests(self.path, self.body) if self.body else ()
        return [*self._list_outer_titles(), self.name, *(test.name for test in inside)]

    def _list_outer_titles(self) -> Sequence[str]:
        return self.scope if _SUBTEST.match(self._callee) else ()

    def list_imported_assertions(self, source: bytes) -> list[str]:
        names = b",".join(_IMPORTED.findall(source)).decode(errors="replace")
        return [name.strip() for name in names.split(",")]


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:
        node, scope = pending.pop()
        given = list_field_children(node, "arguments") if node.type == "call_expression" else []
        if given and given[0].type in ("string", "template_string"):
            title = re.sub(r"\\(['\"`\\])", r"\1", get_text(given[0])[1:-1])
            callee = get_field_text(node, "function")
            body = next(filter(None, (part.child_by_field_name("body") for part in given)), None)
            # jest-junit reports a `todo` as passing, so only its source shows that it is empty.
            if (body or callee.endswith(".todo")) and _TEST.fullmatch(callee):
                yield JavaScriptTest(path, title, scope, [node], body)
            scope = (*scope, title) if body else scope
        pending += [(child, scope) for child in reversed(node.named_children) if child.child_count]
