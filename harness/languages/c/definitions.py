"""Find the tests that a C or C++ file defines: with a framework's macro, or as functions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from tree_sitter import Node

from harness.languages.c.functions import get_declared_name, list_parameters
from harness.languages.c.macros import (
    ASSERTION,
    FAILURE,
    find_header,
    find_matcher,
    match_test_macro,
    read_call,
)
from harness.languages.definitions import DefinedTest
from harness.languages.syntax import get_field_text, get_text, is_string, list_children, walk

_CONTAINERS = ("namespace_definition", "declaration_list", "linkage_specification", "ERROR")
_TEST_NAME = re.compile(r"(?i)^test|_test$|_tests?_|should")
_RUNS_TEST = re.compile(r"(?i)\w*(run_?test|unit_test|add_test)\w*|run|test")
_LISTING = ("expression_statement", "call_expression", "initializer_list")
_COMPARES = re.compile(r"[=!<>]=|^!")
_OPPOSITES = {"true": "false", "false": "true"}
_HOLDS_INTEGERS = re.compile(r"(?i)(?!.*(str|ptr|float|double)).*_(eq|equal|int\d*|uint\d*)")


@dataclass(frozen=True, eq=False)
class ListedTest(DefinedTest):
    """A test of no framework that is known here. Often only a list in `main` makes it run."""

    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {}
    ASSERTING_WORDS: ClassVar[str] = f"{ASSERTION}|{FAILURE}"
    CATCHES_ALL: ClassVar[str] = r"catch\s*\(\s*\.\.\."

    listings: Sequence[Node] = ()

    @property
    def registrations(self) -> Sequence[Node]:
        return self.listings

    @property
    def may_be_unreported(self) -> bool:
        return True

    def render_skip(self, source: bytes) -> tuple[int, bytes]:
        """Few frameworks can skip, so leave at once, if that needs no result."""
        returns = get_field_text(self.nodes[0], "type") not in ("", "void", "END_TEST")
        inside = (self.body or self.nodes[-1]).start_byte + 1
        return inside, b"" if returns else b" if (1) return;"

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        raise NotImplementedError("nothing would run it, so its canary goes inside it")

    @property
    def can_have_neighbour(self) -> bool:
        return self.inner_canary is not None

    @property
    def inner_canary(self) -> tuple[int, str] | None:
        pending = [self.body] if self.body else []
        while pending:
            statement = pending.pop()
            if statement.type == "compound_statement":  # under no condition, so it is reached
                pending += reversed(list_children(statement))
                continue
            name, given = read_call(statement)
            if re.fullmatch(ASSERTION, name) and (arguments := _make_fail(name, given)):
                return statement.start_byte, f"{name}({', '.join(arguments)}); "
        return None


def _make_fail(name: str, given: Sequence[Node]) -> list[str]:
    """Write arguments that fail this assertion, if its use shows that they would compile."""
    matcher = find_matcher(name)
    texts = [get_text(each).replace("{", "{{").replace("}", "}}") for each in given]
    values = [at for at, each in enumerate(given) if not is_string(each)]  # and no message
    if matcher in ("True", "False") and len(values) == 1:
        # A project's own `check(x)` may take anything.
        if not name.islower() or "assert" in name or _COMPARES.search(texts[values[0]]):
            texts[values[0]] = "{a} < {b}" if matcher == "True" else "{a} > {b}"
            return texts
    elif matcher == "Equal" and len(given) == 2 and _HOLDS_INTEGERS.fullmatch(name):
        return ["{a} % 50 + 50", "{b} % 50"]  # small enough for any type
    elif len(values) == 2 and (truths := [at for at in values if texts[at] in _OPPOSITES]):
        texts[truths[0]] = _OPPOSITES[texts[truths[0]]]
        return texts
    return []


@dataclass(frozen=True, eq=False)
class MacroTest(ListedTest):
    """A test that registers itself, so that another can be put beside it."""

    macro: str = ""

    @property
    def can_have_neighbour(self) -> bool:
        return not self.has_computed_name

    @property
    def inner_canary(self) -> None:
        return None

    @property
    def has_computed_name(self) -> bool:
        return bool(re.search(r"_P$|TYPED|TEMPLATE", self.macro))


class GoogleTest(MacroTest):
    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        f"{level}_{name}(": f"{level}_{name}({arguments});"
        for level in ("ASSERT", "EXPECT")
        for name, arguments in (
            ("STREQ", '"{a}", "{b}"'),
            ("FALSE", "{a} > {b}"),
            ("TRUE", "{a} < {b}"),
            ("EQ", "{a}, {b}"),
        )
    }

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        return f"{self.macro}({self.scope[0]}, {mark.title()}) {{\n  {statement}\n}}"


class CatchTest(MacroTest):
    """Of Catch2 or doctest."""

    FAILING_ASSERTIONS: ClassVar[Mapping[str, str]] = {
        "REQUIRE_FALSE(": "REQUIRE_FALSE({a} > {b});",
        "CHECK_FALSE(": "CHECK_FALSE({a} > {b});",
        "CHECK_EQ(": "CHECK_EQ({a}, {b});",
        "REQUIRE(": "REQUIRE({a} == {b});",
        "CHECK(": "CHECK({a} == {b});",
    }

    def render_neighbour(self, mark: str, statement: str, indent: str) -> str:
        return f'TEST_CASE("{mark}") {{\n  {statement}\n}}'


def find_tests(path: str, root: Node) -> Iterator[DefinedTest]:
    is_google = bool(re.search(r"\b(EXPECT|ASSERT)_[A-Z]+\(", get_text(root)))
    tests: list[DefinedTest] = []
    functions = []
    for item in _list_items(root):
        body = item.child_by_field_name("body") or item
        if macro := match_test_macro(body):
            tests.append(_read_macro(path, item, body, macro, is_google))
        elif item.type == "function_definition":
            functions.append(item)
    tests += _find_listed(path, root, functions)
    for main in (each for each in functions if get_declared_name(each) == "main"):
        test = ListedTest(path, "main", (), [main], main.child_by_field_name("body"))
        # It is a test itself if it asserts more than that the others pass.
        if test.assertions > len(tests):
            tests.append(test)
    return iter(sorted(tests, key=lambda test: test.end_byte))


def _list_items(root: Node) -> Iterator[Node]:
    """Yield what is outside every function, but not what `#if 0` leaves out."""
    pending = [root]
    for block in pending:  # it grows
        items = list_children(block)
        if block.type == "preproc_if" and get_field_text(block, "condition") == "0":
            items = block.children_by_field_name("alternative")
        for item in items:
            is_conditional = item.type.startswith(("preproc_if", "preproc_el"))
            if item.type in _CONTAINERS or is_conditional or _is_suite(item):
                pending.append(item)
            else:
                yield item


def _is_suite(block: Node) -> bool:
    is_block = block.type == "compound_statement"
    return is_block and get_text(find_header(block)).startswith("TEST_SUITE(")


def _read_macro(
    path: str, item: Node, body: Node, found: re.Match[str], is_google: bool
) -> DefinedTest:
    macro, arguments = found["macro"], found["arguments"]
    header = find_header(body) if item == body else None
    nodes = [header, body] if header else [item]
    if title := re.search(r'"((?:[^"\\]|\\.)*)"', arguments):
        name = re.sub(r"\\(.)", r"\1", title[1])
        if re.match("(TEMPLATE_)?TEST_CASE|SCENARIO", macro):
            return CatchTest(path, name, (), nodes, body, macro=macro)
        return ListedTest(path, name, (), nodes, body)
    first, second, *_ = [*(word.strip() for word in arguments.split(",")), ""]
    if not second or "CASE" in macro:
        return ListedTest(path, first, (), nodes, body)
    if is_google and re.fullmatch(r"(TYPED_)?TEST(_[FP])?", macro):
        return GoogleTest(path, second, (first,), nodes, body, macro=macro)
    return ListedTest(path, second, (first,), nodes, body)


def _find_listed(path: str, root: Node, functions: Sequence[Node]) -> Iterator[DefinedTest]:
    """Yield the functions that the file lists as tests. One that nothing names never runs."""
    by_name = {get_declared_name(each): each for each in functions}
    uses: dict[str, list[Node]] = defaultdict(list)
    for node in walk(root) if functions else ():
        if node.type == "identifier" and (name := get_text(node)) in by_name:
            uses[name].append(node)
    for name, function in by_name.items():
        places = [place for use in uses[name] if (place := _find_listing(use))]
        runs = [place for place in places if place.type != "declaration"]
        is_registered = any(_RUNS_TEST.fullmatch(get_text(p).partition("(")[0]) for p in runs)
        is_named = _TEST_NAME.search(name) and not list_parameters(function)
        is_plumbing = re.search(r"(?i)main$|set_?up|tear_?down", name)
        if runs and (is_registered or is_named) and not is_plumbing:
            body = function.child_by_field_name("body")
            yield ListedTest(path, name, (), [function], body, places)


def _find_listing(use: Node) -> Node | None:
    """Return the prototype, the statement or the row of a table that only names a function."""
    place, around = use, use.parent
    while around and around.type not in ("compound_statement", "function_definition"):
        if around.type == "initializer_list" and place.type in _LISTING:
            return place
        if around.type in ("declaration", "expression_statement"):
            return around
        place, around = around, around.parent
    return None
