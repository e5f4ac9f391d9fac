"""Decide whether the edits of tests only add to what the suite checks.

Other rules already report an old test that is lost or loosened. These cover what lies around
the tests, and tests that did not run.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Node

from harness.base.text import one_line
from harness.checks.change_trees import TestEdits
from harness.languages.catalog import detect_language, find_tests, parse
from harness.languages.definitions import DefinedTest
from harness.languages.syntax import find_ancestor, get_line, get_text, is_name, list_children, walk
from sentinel.evidence import CheckRunSet
from sentinel.routine.outcomes import FileChange, UnexplainedEdit
from sentinel.routine.tokens import Tokeniser

MAX_EDITED_HELPERS = 50  # in one change, since each is compared with every new one

_IMPORT = re.compile(
    r"(import|from|(pub )?use|package|extern crate)\b|#\s*include\b"
    r"|(const|let|var) [^=]+= require\(|require(_relative)? [\"']"
)
_MODULE = re.compile(
    r"""["'](?:node:)?([^"']+)["']|^import (?:static )?([\w.]+)\.[\w*]+;"""
    r"|^(?:from|import|use) (\w+)"
)
_DECLARATION = re.compile(
    r"(?:@.*\n\s*)*(?:(?:export|pub(?:\(\w+\))?|async) )*"
    r"(?:(?:def|class|function|func|fn|const|let|var|type|struct|enum|static|mod|interface) "
    r"(?:\([^)]*\) )?(\w+)|(\w+)\s*(?::[^=\n]+)?=(?!=))"
)
_RECEIVER = re.compile(r"func \((?:\w+ )?\*?(\w+)")
_PATCH = re.compile(r"(?!module\.exports|exports\.)\w+(\.\w+|\[[^]]*\])+\s*=(?!=)|setattr\(")
_DOC_ASSERTION = re.compile(rb"(?m)^[ \t]*//[/!][ #]*assert")
_HAS_LOGIC = re.compile(r"(?m)^[ \t]*((async )?(def|function|func|fn|class) |assert|expect\()")
_MODULE_BLOCK = re.compile(r"(pub )?mod ")
_MACRO_CALL = re.compile(r"(?!macro_rules)\w+!")
_BLOCKS = (
    *("block", "declaration_list", "class_body", "preproc_if", "preproc_ifdef", "preproc_else"),
    *("body_statement", "block_body", "then", "else"),
)
_DECORATORS = ("decorator", "modifiers", "superclass", "super_interfaces", "base_clause")
_STATEMENT = re.compile(r"<\w*(statement|declaration|definition|clause)\w*")


class SupportItem(NamedTuple):
    """A statement of a test file that is outside its tests: an import, a helper or a table."""

    path: str
    node: Node
    tokens: tuple[str, ...]
    neighbours: Collection[str]  # the names of the tests in its scope


def check_tests_ran(edits: TestEdits, all_runs: Sequence[CheckRunSet]) -> Iterator[UnexplainedEdit]:
    passed = set()
    ran_before = set[DefinedTest]()
    for runs in all_runs:
        passing = runs.green.ids_with("passed")
        passed |= {source for name, source in runs.sources.items() if name in passing}
        known = runs.base.by_id()
        ran_before |= {source for name, source in runs.sources.items() if name in known}
    edited = {(test.scope, test.name) for test in edits.old}
    for test in edits.changed:
        name = one_line(test.name, 80)
        if test not in passed:
            yield UnexplainedEdit(test.path, test.line, f"the test `{name}` was not seen to pass")
        elif test.is_trivial:
            yield UnexplainedEdit(test.path, test.line, f"the test `{name}` checks nothing")
        elif test.has_open_scope and test in ran_before and (test.scope, test.name) not in edited:
            why = f"the test `{name}` replaces one in another file of its class"
            yield UnexplainedEdit(test.path, test.line, why)


def check_data(change: FileChange) -> Iterator[UnexplainedEdit]:
    """A file of cases or expected output may gain lines, and must keep those that it had."""
    old, new = ([x.rstrip(b", \r") for x in side.split(b"\n") if x.strip()] for side in change[1:])
    if not _is_subsequence(old, new):
        why = "what the tests read or expect is edited or removed"
        yield UnexplainedEdit(change.path, change.first_changed_line, why)


def check_doc_examples(change: FileChange) -> Iterator[UnexplainedEdit]:
    """Examples in doc comments are tests too, but have no syntax tree to compare."""
    old, new = (len(_DOC_ASSERTION.findall(side)) for side in (change.old, change.new))
    if new < old:
        yield UnexplainedEdit(change.path, change.first_changed_line, "a doctest asserts less")


def check_support_code(
    changes: Sequence[FileChange], crates: Collection[str]
) -> Iterator[UnexplainedEdit]:
    """Helpers may move, and tables may grow. Nothing new may reach the old tests."""
    old = [item for c in changes for item in _list_support(c.path, c.old)]
    new = [item for c in changes for item in _list_support(c.path, c.new)]
    old_tokens, new_tokens = {item.tokens for item in old}, {item.tokens for item in new}
    added = [item for item in new if item.tokens not in old_tokens]
    gone = [item for item in old if item.tokens not in new_tokens and not _is_import(item)]
    still_used = _list_names(changes, "new")
    for count, item in enumerate(gone):
        rivals = added if count < MAX_EDITED_HELPERS else ()
        grown = next((each for each in rivals if _only_gains_data(item, each)), None)
        name = _get_declared_name(item)
        if grown:
            added.remove(grown)
        elif not name or name in still_used or _is_hook(item):
            yield _report(item, "which the tests rely on, is edited or removed")
            return

    old_tests = {test.name for c in changes for test in find_tests(c.path, c.old)}
    old_names = _list_names(changes, "old")
    old_modules = {_get_module(item) for item in old if _is_import(item)}
    old_macros = {_get_macro(item) for item in old} - {""}
    for item in (item for item in added if _get_macro(item) not in old_macros):
        language = detect_language(item.path)
        reaches_old_tests = not item.neighbours or not old_tests.isdisjoint(item.neighbours)
        if _is_import(item):
            names = {get_text(n) for n in walk(item.node) if n.type in ("identifier", "name")}
            names -= {"require", "require_relative"}
            is_safe = _get_module(item) in old_modules or old_names.isdisjoint(names)
            is_safe = is_safe or not reaches_old_tests or _imports_own_crate(item, crates)
        elif reaches_old_tests or (language and language.shares_folder):
            # A method reaches only the tests that use its type.
            receiver = _RECEIVER.match(get_text(item.node))
            name = receiver[1] if receiver else _get_declared_name(item)
            is_safe = bool(name) and name not in old_names and not _is_hook(item)
        else:
            is_safe = not _PATCH.match(get_text(item.node))
        if not is_safe:
            yield _report(item, "which is new, can change what the old tests check")


def _list_support(path: str, source: bytes) -> Iterator[SupportItem]:
    language, root = detect_language(path), parse(path, source)
    if not (language and root):
        return
    tokeniser, tests = (
        Tokeniser(root, source, language.layout),
        list(language.find_tests(path, root)),
    )
    registrations = {node for test in tests for node in test.registrations}
    inside = {node for test in tests for node in test.nodes} | registrations
    scopes: dict[Node, set[str]] = {}
    for test in tests:
        around = test.nodes[0].parent
        while around:
            scopes.setdefault(around, set()).add(test.name)
            around = around.parent
    pending = [root]
    for scope in pending:
        is_block = scope == root or scope.type.endswith(_BLOCKS)
        for node in (node for node in list_children(scope) if node not in inside):
            # A module may hold only tests that a macro writes, which cannot be listed.
            if node in scopes or _is_module(node) or (_is_module(scope) and node.children):
                pending.append(node)
            elif is_block or node.type in _DECORATORS:
                tokens = tuple(token.text for token in tokeniser.read(node, registrations).code)
                if tokens and get_text(node) != "#[cfg(test)]":
                    yield SupportItem(path, node, tokens, scopes.get(scope, ()))


def _is_module(node: Node) -> bool:
    body = node.child_by_field_name("body")
    return body is not None and _MODULE_BLOCK.match(get_text(node)) is not None


def _list_names(changes: Sequence[FileChange], side: str) -> set[str]:
    nodes = (node for c in changes for node in walk(parse(c.path, getattr(c, side))))
    return {get_text(node) for node in nodes if node.type.endswith("identifier") or is_name(node)}


def _is_import(item: SupportItem) -> bool:
    is_a_trait = find_ancestor(item.node, ["class_declaration"])  # PHP spells it `use` too
    return bool(_IMPORT.match(get_text(item.node))) and not is_a_trait


def _imports_own_crate(item: SupportItem, crates: Collection[str]) -> bool:
    """As a test must once it has moved out of the file that it tests."""
    return _get_module(item) in crates and " as " not in get_text(item.node)


def _is_hook(item: SupportItem) -> bool:
    language = detect_language(item.path)
    hooks = language.implicit_hooks if language else ""
    return bool(hooks and re.search(hooks, get_text(item.node), re.M))


def _get_module(item: SupportItem) -> str:
    modules = _MODULE.findall(get_text(item.node))
    return "".join(modules[-1]) if modules else ""


def _get_macro(item: SupportItem) -> str:
    """One more use of a macro that writes tests is one more case."""
    found = _MACRO_CALL.match(get_text(item.node))
    return found[0] if found else ""


def _get_declared_name(item: SupportItem) -> str:
    if (language := detect_language(item.path)) and (name := language.get_declared_name(item.node)):
        return name
    found = _DECLARATION.match(get_text(item.node))
    return found[1] or found[2] if found else ""


def _only_gains_data(old: SupportItem, new: SupportItem) -> bool:
    """Whether it is a table that keeps every entry, at the same depth, and gains no logic."""
    if _HAS_LOGIC.search(get_text(old.node)) or _get_declared_name(old) != _get_declared_name(new):
        return False
    before, after = ([t for t in item.tokens if _STATEMENT.fullmatch(t)] for item in (old, new))
    return before == after and _is_subsequence(_add_depths(old.tokens), _add_depths(new.tokens))


def _add_depths(tokens: Sequence[str]) -> list[tuple[str, int]]:
    steps = (-1 if token == "/>" else int(bool(re.fullmatch(r"<\w+", token))) for token in tokens)
    return list(zip(tokens, accumulate(steps), strict=True))


def _is_subsequence(part: Sequence[object], whole: Sequence[object]) -> bool:
    rest = iter(whole)
    return all(item in rest for item in part)


def _report(item: SupportItem, why: str) -> UnexplainedEdit:
    start = one_line(get_text(item.node).partition("\n")[0], 60)
    return UnexplainedEdit(item.path, get_line(item.node), f"`{start}`, {why}")
