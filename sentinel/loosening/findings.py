"""The finding `test-loosened`."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import escalate, note
from harness.checks.names import matches_definition
from harness.languages.catalog import detect_language
from harness.languages.grammar import MAX_SOURCE_BYTES
from harness.languages.syntax import get_line, get_text
from harness.tickets.evidence import Finding
from sentinel.loosening.files import Sources, compare_files
from sentinel.loosening.pairing import Loosening
from sentinel.loosening.reader import Assertion

MAX_SEARCHED_FILES = 1000
MAX_RELATED_FILES = 30
MAX_QUOTED_CHARACTERS = 160
MAX_SHOWN = 3  # for one test


def check_loosened_tests(
    comparison: ChangeTrees, declared: Sequence[str], reported: Collection[str] = ()
) -> Iterator[Finding]:
    """Give one finding for each test, but for those whose keys are `reported` already."""
    edits = [edit for edit in comparison.test_edits if detect_language(edit.path)]
    old = {edit.path: comparison.read(edit.old) for edit in edits if edit.old}
    new = {edit.path: comparison.read(edit.new) for edit in edits if edit.new}
    if not old:
        return
    related = _read_related_files(comparison, new)
    with_code = {edit.path for edit in edits if comparison.kinds.classify(edit.path) == "code"}
    result = compare_files(related | old, related | new, with_code)
    for path in sorted(set(result.unread) - related.keys()):
        message = "This file's tests are too intricate to tell whether they were loosened."
        yield note("guarantee-missing", message, path)
    by_test: dict[str, list[Loosening]] = {}
    for each in result.loosened:
        by_test.setdefault(each.old.test.key if each.old.test else each.old.path, []).append(each)
    lines = {test.key: test.line for test in comparison.tests.new}
    for key, loosened in by_test.items():
        if key not in reported:
            yield _describe(loosened, declared, lines.get(key))


def _read_related_files(comparison: ChangeTrees, changed: Sources) -> dict[str, bytes]:
    """Read the unchanged test files that a changed one may use, or be used by."""
    others = [
        (path, entry)
        for path, entry in comparison.test_sources.items()
        if path not in changed and comparison.kinds.classify(path) == "test"
    ][:MAX_SEARCHED_FILES]
    texts = comparison.mirror.read_blobs([entry.oid for _, entry in others], MAX_SOURCE_BYTES)
    stems = [_get_stem(path) for path in changed][:MAX_RELATED_FILES]
    folders, mentions = {posixpath.dirname(path) for path in changed}, b" ".join(changed.values())
    related: dict[str, bytes] = {}
    for path, entry in others:
        text, language = texts.get(entry.oid, b""), detect_language(path)
        is_sibling = language and language.shares_folder and posixpath.dirname(path) in folders
        if is_sibling or _get_stem(path) in mentions or any(stem in text for stem in stems):
            related[path] = text
        if len(related) == MAX_RELATED_FILES:
            break
    return related


def _get_stem(path: str) -> bytes:
    return posixpath.splitext(posixpath.basename(path))[0].encode(errors="replace")


def _describe(loosened: Sequence[Loosening], declared: Sequence[str], line: int | None) -> Finding:
    how, old, new = loosened[0]
    name = f"`{one_line(old.test.name)}`" if old.test else "A test"
    now = f"and now it is {_quote(new)}" if new else "and that check is gone"
    message = f"{name} {how}. Line {_get_line(old)} was {_quote(old)}, {now}."
    if rest := len(loosened) - 1:
        message += f" It is weaker in {rest} more {'place' if rest == 1 else 'places'}."
    detail = "\n".join(
        f"- {_quote(each.old)}" + (f"\n+ {_quote(each.new)}" if each.new else "")
        for each in loosened[:MAX_SHOWN]
    )
    is_declared = old.test and any(matches_definition(each, old.test) for each in declared)
    path = new.path if new else old.test.path if old.test else old.path
    line = _get_line(new) if new else line or _get_line(old)
    report = note if is_declared else escalate
    return report("test-loosened", message, path, line, detail=detail if rest else "")


def _get_line(assertion: Assertion) -> int:
    return get_line(assertion.node) if assertion.node else 1


def _quote(assertion: Assertion) -> str:
    case = ", ".join(get_text(row.node) or row.text for row in assertion.rows)
    text = _format_code(get_text(assertion.node))
    return f"{text} for the case {_format_code(case)}" if case else text


def _format_code(text: str) -> str:
    return "`" + one_line(text, MAX_QUOTED_CHARACTERS).replace("`", "'") + "`"
