"""Compare the assertions of two versions of some test files."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from harness.languages.catalog import LANGUAGES, detect_language, parse, split_code_and_tests
from harness.languages.dialect import AssertionDialect, translate
from harness.languages.language import Language
from harness.languages.syntax import get_line
from harness.languages.terms import Term
from sentinel.loosening.pairing import Loosening, pair_assertions
from sentinel.loosening.reader import (
    Assertion,
    AssertionReader,
    Definition,
    TooComplexError,
    read_definition,
)

Sources = Mapping[str, bytes]  # by path


class Comparison(NamedTuple):
    loosened: list[Loosening]
    unread: list[str]  # the files that take too many steps to follow


def compare_files(old: Sources, new: Sources, with_code: Collection[str] = ()) -> Comparison:
    """`with_code` are the files whose tests stand among the product's code."""
    result = Comparison([], [])
    for language in LANGUAGES:
        if dialect := language.assertions:
            before, after = (
                _read_side(language, dialect, side, with_code, result.unread) for side in (old, new)
            )
            _follow_moved_tests(before, after)
            result.loosened.extend(pair_assertions(before, after, dialect.broad_errors))
    return result


def _read_side(
    language: Language,
    dialect: AssertionDialect,
    sources: Sources,
    with_code: Collection[str],
    unread: list[str],
) -> dict[str, list[Assertion]]:
    """Return each test's assertions. A file's path stands for all that is outside its tests."""
    parsed = {p: parse(p, text) for p, text in sources.items() if detect_language(p) is language}
    roots = {path: root for path, root in parsed.items() if root}
    terms = {path: translate(root, dialect) for path, root in roots.items()}
    own = {
        path: dict(_list_definitions(path, term, sources[path], path in with_code))
        for path, term in terms.items()
    }
    shared = {name: each for definitions in own.values() for name, each in definitions.items()}
    found: dict[str, list[Assertion]] = {}
    for path, root in roots.items():
        tests, term = list(language.find_tests(path, root)), terms[path]
        if path in with_code:
            lines = split_code_and_tests(path, sources[path]).test_lines
            term = Term("block", "", tuple(p for p in term.parts if _starts_in(p, lines)))
        try:
            made = AssertionReader(dialect, tests, ChainMap(own[path], shared)).read(path, term)
        except TooComplexError:
            unread.append(path)
            continue
        found |= {key: [] for key in (path, *(test.key for test in tests))}
        for assertion in made:
            found[assertion.test.key if assertion.test else path].append(assertion)
    return found


def _starts_in(term: Term, lines: Collection[int]) -> bool:
    return term.node is not None and get_line(term.node) in lines


def _list_definitions(
    path: str, root: Term, source: bytes, has_code: bool
) -> Iterator[tuple[str, Definition]]:
    lines = split_code_and_tests(path, source).test_lines if has_code else None
    pending = [root]
    for term in pending:
        if term.kind == "block":
            pending += term.parts
        elif (defined := read_definition(term)) and (lines is None or _starts_in(term, lines)):
            yield defined[0], Definition(path, defined[1])


def _follow_moved_tests(before: dict[str, list[Assertion]], after: Mapping[str, object]) -> None:
    """Give an old test the key that it has after a move to another file or class."""
    arrived = {key.rpartition("::")[2]: key for key in after if key not in before}
    for key in [key for key in before if key not in after]:
        if moved := arrived.pop(key.rpartition("::")[2], None):
            before[moved] = before.pop(key)
