"""Recognise the macros of test frameworks by the words in their names.

There are dozens of frameworks, and many projects write their own, but the words are the same.
"""

import re

from tree_sitter import Node

from harness.languages.syntax import get_field_text, get_text, list_children

ASSERTION = (
    r"(?!_?[sS]tatic_assert)(\w+_)?(ASSERT|EXPECT|CHECK|REQUIRE|VERIFY|assert)(_\w+)?"
    r"|TEST|check|expect|require|lok|[A-Z]+Test"
)
FAILURE = r"(\w+_)?(FAIL|FAILURE)(_MESSAGE|_CHECK)?|fail(_msg)?|abort"
# The words of a name -> the matcher that other languages have. The first match wins.
_MATCHERS = {
    r"no ?throw|any throw|death|message|that": "",
    r"throws?": "Throws",
    r"(str)?ne|not equal|neq": "NotEqual",
    r"g[te]|greater": "Greater",
    r"l[te]|less": "Less",
    r"near": "InDelta",
    r"within|close|memory|array|len|mem": "",
    r"(str)?eq|equals?": "Equal",
    r"(not|non) ?null": "NotNull",
    r"null": "Null",
    r"false|unless": "False",
    r"(true|assert|expect|check|require|verify|test|lok)$": "True",
}
_DEFINES_TEST = re.compile(
    r"(?:\w+\s+)?(?P<macro>(TYPED_|U|C|START_|MU_)?TEST(_[FP])?|Test|(DOCTEST_)?SCENARIO"
    r"|(DOCTEST_|TEMPLATE_|BOOST_[A-Z]+_)?TEST_CASE(_METHOD|_FIXTURE|_TEMPLATE)?)"
    r"\s*\((?P<arguments>.*)\)",
    re.S,
)


def find_matcher(name: str) -> str:
    """Return `Equal` for `ASSERT_EQ`, and so on. Empty if that is not known."""
    if not re.fullmatch(ASSERTION, name):
        return ""
    words = name.lower().replace("_", " ")
    found = (to for pattern, to in _MATCHERS.items() if re.search(rf"\b({pattern})\b", words))
    return next(found, "")


def read_call(statement: Node) -> tuple[str, list[Node]]:
    """Return the name and the arguments of the call that a statement is, before any `<<`."""
    call = next(iter(list_children(statement)), None)
    while call and get_field_text(call, "operator") == "<<":
        call = call.child_by_field_name("left")
    arguments = call and call.child_by_field_name("arguments")
    if statement.type != "expression_statement" or not (call and arguments):
        return "", []
    return get_field_text(call, "function"), list_children(arguments)


def match_test_macro(body: Node) -> re.Match[str] | None:
    """Match the `TEST(...)` before a block. A grammar takes it for a function, or for a call."""
    parent = body.parent
    if body.type != "compound_statement" or not parent:
        return None
    if parent.type == "function_definition":
        header = (parent.text or b"")[: body.start_byte - parent.start_byte]
        return _DEFINES_TEST.fullmatch(header.decode(errors="replace").strip())
    return _DEFINES_TEST.fullmatch(get_text(find_header(body)).strip())


def find_header(block: Node) -> Node | None:
    """Return what stands before a block, other than a comment."""
    before = block.prev_named_sibling
    while before and before.type == "comment":
        before = before.prev_named_sibling
    return before
