"""A test as its source file defines it. Each language has a subclass."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

from tree_sitter import Node

from harness.base.record import digest
from harness.languages.syntax import get_line, get_text, is_name, list_children, tokenise, walk

_ASSERTS = re.compile(
    r"(debug_|_)?assert\w*|expect\w*|should\w*|raises|warns|require|fail|panic|unwrap\w*"
    r"|throws?|raise|rejects|Errorf?|Fatalf?|Fail(Now)?|ok|(not)?(deep|strict)*equal",
    re.I,
)
# Words with which a test can say only that a constant equals itself.
_EMPTY_WORDS = re.compile(r"self|t|to[A-Z]\w*|Logf?|print(ln)?|Ok")
_FUNCTION = re.compile(r"function|lambda|func_literal|closure|method_de")


@dataclass(frozen=True, eq=False)
class DefinedTest(ABC):
    # An assertion style -> a failing use of it, given a > b. The last needs no import.
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]]
    # Whether a report names its file and function, and a later namesake in the file replaces it.
    HAS_QUALIFIED_NAME: ClassVar[bool] = False
    # Regular expressions for words besides the common ones: those that assert, and those that
    # only help to say so.
    ASSERTING_WORDS: ClassVar[str] = "(?!)"
    EMPTY_WORDS: ClassVar[str] = "(?!)"
    # A regular expression for the start of a handler that an assertion's failure reaches.
    CATCHES_ALL: ClassVar[str] = (
        r"catch\b|except\s*:|except[^:]*\b(AssertionError|(Base)?Exception)\b"
    )

    path: str
    name: str  # its function's name, or its title
    scope: tuple[str, ...]  # the classes or modules around it
    nodes: Sequence[Node]  # all of it, with its decorators or attributes
    body: Node | None

    @abstractmethod
    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        """Return the offset in its file at which to insert a skip, and the skip's text."""

    @abstractmethod
    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        """Write a test of one statement, with `mark` in its name, to stand after this one."""

    @property
    def can_have_neighbour(self) -> bool:
        """Whether a test added beside this one would need no fixture, decorator or parameter."""
        return True

    @property
    def has_open_scope(self) -> bool:
        """Whether its class may be one that another file defines too, and so acts on."""
        return False

    @property
    def inner_canary(self) -> tuple[int, str] | None:
        """Where nothing would run a neighbour: an offset in this test, and a failing statement."""
        return None

    @property
    def may_be_unreported(self) -> bool:
        """Whether it may run with no result under its name, as one part of a program does."""
        return False

    @property
    def registrations(self) -> Sequence[Node]:
        """What stands elsewhere in its file only to make it run."""
        return ()

    @property
    def end_byte(self) -> int:
        return self.nodes[-1].end_byte

    @property
    def has_computed_name(self) -> bool:
        """Whether its name in a report cannot be told from its source."""
        return False

    @property
    def is_always_reported(self) -> bool:
        """Whether a run that reaches it is sure to name it in its report."""
        return not self.has_computed_name

    @property
    def titles(self) -> Sequence[str]:
        """The names by which a runner selects it, and whatever must run for it to."""
        return [self.name]

    def list_imported_assertions(self, source: bytes) -> list[str]:
        """List the assertion functions that its file imports by name."""
        return []

    def get_margin(self, source: bytes) -> bytes:
        """Return what stands before it on its first line."""
        start = self.nodes[0].start_byte
        return source[source.rfind(b"\n", 0, start) + 1 : start]

    @property
    def key(self) -> str:
        return "::".join([self.path, *self.scope, self.name])

    @property
    def line(self) -> int:
        return get_line(self.nodes[-1])

    @cached_property
    def text(self) -> str:
        return "\n".join(map(get_text, self.nodes))

    @cached_property
    def fingerprint(self) -> str:
        """A hash that moving, reformatting or commenting the test does not change."""
        tokens = (token for root in self.nodes for token in tokenise(root))
        return digest("\n".join([*tokens, *self.expected_output.split()]))

    @property
    def expected_output(self) -> str:
        """An assertion that is written as a comment."""
        return ""

    @cached_property
    def _leaves(self) -> list[Node]:
        return [node for node in walk(self.body) if not node.children]

    @cached_property
    def assertions(self) -> int:
        """A rough count of the lines that assert, to compare with zero or another version."""
        return len({node.start_point.row for node in self._asserting}) + bool(self.expected_output)

    @cached_property
    def _asserting(self) -> list[Node]:
        return [node for node in self._leaves if self._is_asserting(get_text(node))]

    def _is_asserting(self, word: str) -> bool:
        return bool(_ASSERTS.fullmatch(word) or re.fullmatch(self.ASSERTING_WORDS, word))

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
                catches = re.match(self.CATCHES_ALL, get_text(node))
                if guards and catches and not self._handles_error(node):
                    return True
            pending += [part for part in node.named_children if not _FUNCTION.search(part.type)]
        return False

    def _handles_error(self, handler: Node) -> bool:
        """Whether the handler asserts or calls something, as `done(error)` does."""
        block = list_children(handler)[-1]
        return self._asserts_in(block) or "(" in get_text(block)

    @cached_property
    def calls(self) -> frozenset[str]:
        return frozenset(get_text(a) for a, b in pairwise(self._leaves) if b.type in ("(", "!"))

    @cached_property
    def is_trivial(self) -> bool:
        """Whether it uses no name but assertions, and so cannot test any code."""
        asserting = set(self._asserting)
        others = (get_text(n) for n in self._leaves if is_name(n) and n not in asserting)
        return all(_EMPTY_WORDS.fullmatch(n) or re.fullmatch(self.EMPTY_WORDS, n) for n in others)

    @cached_property
    def returns_early(self) -> bool:
        block = self.body
        while block and [child.type for child in list_children(block)] == ["statement_list"]:
            block = list_children(block)[0]
        if block is None or not block.type.endswith(
            ("block", "statement_list", "compound_statement")
        ):
            return False
        return any(re.match(r"return\b", get_text(node)) for node in list_children(block)[:-1])
