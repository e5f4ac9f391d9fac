"""Find the tests that a Ruby file defines, as methods or with `it`, `test` and their like."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from harness.base.record import digest
from harness.languages.definitions import DefinedTest
from harness.languages.ruby.grammar import METHODS, list_statements, read_call, read_text
from harness.languages.syntax import find_ancestor, get_field_text, get_text, walk

_TEST = re.compile(r"[xf]?(it|specify|example|scenario)|test|should|its")
_GROUP = re.compile(r"[xf]?(describe|context|feature)|shared_(examples(_for)?|context)")
# With no title, a test goes by a line of its source, by which its runner cannot select it.
UNTITLED = re.compile(r"\b[xf]?(its?|specify|example|scenario)\b.*(\bdo( +#.*)?$|\{)")
_PLAIN = ("it", "specify", "example", "scenario", "test", "should")
_MATCHERS = ("eq", "eql", "equal", "be", "match")
# A failed assertion is no `StandardError`, so a bare `rescue` does not catch it.
CATCHES_FAILURES = re.compile(r"\b(Exception|Assertion(FailedError)?|ExpectationNotMetError)\b")
_OWN_SCOPES = ("method", "block", "do_block", "lambda")


class RubyTest(DefinedTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        **{f"assert_{n}": f"assert_{n} {{a}}, {{b}}" for n in ("equal", "same", "in_delta")},
        **dict.fromkeys(("assert ", "assert("), "assert {a} == {b}"),
        **dict.fromkeys(("refute ", "refute("), "refute {a} != {b}"),
        "assert_nil": "assert_nil {a}",
        "assert_match": "assert_match(/{a}x/, '{b}')",
        "assert_includes": "assert_includes [{a}], {b}",
        "assert_raise": "assert_raises(ArgumentError) {{ {a} }}",
        ").must_equal": "_({a}).must_equal {b}",
        **{f".to {name}": f"expect({{a}}).to {name}({{b}})" for name in _MATCHERS},
        ".to include": "expect([{a}]).to include({b})",
        ".to raise_error": "expect {{ {a} }}.to raise_error(ArgumentError)",
        ".not_to ": "expect({a}).not_to eq({a})",
        ".should ==": "{a}.should == {b}",
        "raise ": 'raise "expected {a} to be {b}"',
    }
    ASSERTING_WORDS = r"refute\w*|(must|wont)_\w+|is_expected|flunk|verify"
    EMPTY_WORDS = r"_|to|not_to|to_not|eq|eql|be\w*|pass|puts|p|skip|pending"

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        if self.body is None or self.body.type not in ("body_statement", "block_body"):
            return self.nodes[0].start_byte, b""
        # test-unit has another word for it.
        return self.body.start_byte, b"(respond_to?(:omit, true) ? omit : skip); "

    @property
    def has_open_scope(self) -> bool:
        holder = find_ancestor(self.nodes[-1], ("class", "module", "block", "do_block"))
        return holder is not None and holder.type in ("class", "module")

    @property
    def end_byte(self) -> int:
        """After a here-document too, whose text follows the line that starts it."""
        node = self.nodes[-1]
        while (after := node.next_named_sibling) and after.type == "heredoc_body":
            node = after
        return node.end_byte

    @cached_property
    def fingerprint(self) -> str:
        """Its kind of quotes decides whether a string has escapes and code in it."""
        strings = (node for node in walk(self.nodes[-1]) if node.type == "string")
        kinds = ("interpolation", "escape_sequence")
        active = (get_text(part) for s in strings for part in s.children if part.type in kinds)
        return digest("\n".join([super().fingerprint, *active]))

    @cached_property
    def calls(self) -> frozenset[str]:
        """A call needs no brackets, and a helper's may be a bare word."""
        calls = (node for node in walk(self.body) if node.type == "call")
        return frozenset(read_call(n).name for n in (*calls, *list_statements(self.body))) - {""}

    @cached_property
    def returns_early(self) -> bool:
        return any(node.type in ("return", "next") for node in list_statements(self.body)[:-1])

    @cached_property
    def can_bypass_assertions(self) -> bool:
        if not (self.body and self._asserting):
            return False
        pending = [self.body]
        for node in pending:  # it grows
            if node.type in ("return", "next") and node.end_byte <= self._asserting[0].start_byte:
                return True
            pending += [part for part in node.named_children if part.type not in _OWN_SCOPES]
        return any(self._swallows_failures(n) for n in walk(self.body) if n.type == "rescue")

    def _swallows_failures(self, handler: Node) -> bool:
        catches = CATCHES_FAILURES.search(get_field_text(handler, "exceptions"))
        return bool(catches) and self._asserts_in(handler.parent) and not self._asserts_in(handler)


class MethodTest(RubyTest):
    HAS_QUALIFIED_NAME = True

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        return f"def test_{mark}\n  {statement}\nend"

    @property
    def can_have_neighbour(self) -> bool:
        """Not with test-unit's `data`, which gives a test a parameter."""
        return self.nodes[-1].child_by_field_name("parameters") is None and _stands_alone(self)


class BlockTest(RubyTest):
    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        return f'{read_call(self.nodes[-1]).name} "{mark}" do\n  {statement}\nend'

    @property
    def can_have_neighbour(self) -> bool:
        return read_call(self.nodes[-1]).name in _PLAIN and _stands_alone(self)

    @property
    def has_computed_name(self) -> bool:
        title = _find_title(self.nodes[-1])
        return title is not None and (
            title.type != "string" or bool(re.search(r"#\{|\\", self.name))
        )


def _stands_alone(test: DefinedTest) -> bool:
    holder = test.nodes[-1].parent
    return holder is not None and holder.type in ("body_statement", "then", "else")


def _find_title(node: Node) -> Node | None:
    call = read_call(node)
    titles = (each for each in call.arguments[:1] if each.type not in ("pair", "simple_symbol"))
    return None if call.name == "its" else next(titles, None)


def _name_block(node: Node, lines: list[str], first_row: int) -> str:
    """Name it as the reporters do. A test with no title goes by its first line."""
    if not (title := _find_title(node)):
        return lines[node.start_point.row - first_row].strip()
    text = read_text(title)
    return "test_" + re.sub(r"\s+", "_", text) if read_call(node).name == "test" else text


def get_declared_name(statement: Node) -> str:
    call = read_call(statement)
    if call.name == "let" and call.arguments:
        return read_text(call.arguments[0])
    return get_field_text(statement, "name") if statement.type in METHODS else ""


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    lines = get_text(root).split("\n")
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while pending:
        node, scope = pending.pop()
        call, name = read_call(node), get_field_text(node, "name")
        if node.type == "method":
            if scope and name.startswith("test_"):
                yield MethodTest(path, name, scope, [node], node.child_by_field_name("body"))
            continue
        if scope and call.block and not call.receiver and _TEST.fullmatch(call.name):
            title = _name_block(node, lines, root.start_point.row)
            yield BlockTest(path, title, scope, [node], call.block.child_by_field_name("body"))
            continue
        if node.type in ("class", "module"):
            scope = (*scope, name)
        elif call.block and _GROUP.fullmatch(call.name):
            scope = (*scope, "".join(map(read_text, call.arguments[:1])))
        pending += [(child, scope) for child in reversed(node.named_children) if child.child_count]
