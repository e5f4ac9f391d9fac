"""Tell whether the edits to a test file can affect tests whose own source is unchanged.

What surrounds the tests is their support: imports, constants, fixtures and helpers.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.imports import Import, is_import, list_imports
from harness.languages.syntax import (
    find_ancestor,
    get_field_text,
    get_text,
    is_docstring,
    is_name,
    is_string,
    list_children,
    tokenise,
    walk,
)

_DECLARATION = re.compile(r".*_(definition|declaration|item|clause)")
_CLASSES = ("class_definition", "class_declaration", "trait_declaration", "class")
_ENTRY_POINT = re.compile(r"""if __name__ == ["']__main__["']:""")
_ASSIGNMENT = re.compile(r"(augmented_|compound_)?assignment(_expression|_statement|_expr)?")
_BINDING = re.compile(
    r".*(parameters?|pattern|pattern_target|pattern_list|parameter_list)|var_spec"
)
_DECLARES_LEFT = re.compile(r"assignment|short_var_declaration|range_clause|for(_in)?_statement")
_CHANGES_PROCESS = re.compile(
    r"""(?<![\w.])(setattr|delattr|global\s) | \bpatch\b.*\.start\(\) | \bsys\.(modules|path)\b
      | \bObject\.(assign|definePropert) | \bos\.(Setenv|putenv|[cC]hdir|environ\.(update|pop))
      | \b(reload|set_var|set_current_dir)\(""",
    re.X,
)


class FileVersion(NamedTuple):
    """One version of a file. In a file that holds code too, `statements` leaves that out."""

    statements: Sequence[Node]
    tests: Sequence[DefinedTest]


class _Support(NamedTuple):
    node: Node
    scope: tuple[str, ...]
    serves_old_tests: bool  # false inside a class or group whose tests all come or go

    @property
    def key(self) -> tuple[str, ...]:
        return (*self.scope, *tokenise(self.node))


def affects_other_tests(
    old: FileVersion,
    new: FileVersion,
    changed: Iterable[DefinedTest],
    hooks: str,
    fixtures: Collection[str],
    get_name: Callable[[Node], str] = lambda node: "",
) -> bool:
    """`changed` are the new file's added and edited tests. `hooks` is the language's pattern.

    `fixtures` are the names in the runner's hooks, which a test file can override from afar.
    """
    staying = {test.key for test in old.tests} & {test.key for test in new.tests}
    scopes = {test.scope for test in old.tests}
    if any(test.has_open_scope and test.scope not in scopes for test in new.tests):
        return True
    before, after = (list(_list_support(side, staying)) for side in (old, new))
    imported_before, imported = _list_imports(before), _list_imports(after)
    added = _find_added(_list_shared(before), _list_shared(after))
    if added is None or imported_before - imported:
        return True

    used = {name for statement in old.statements for name in _list_names(statement)}
    if any(_reaches_old_tests(each, used) for _, each in imported - imported_before):
        return True
    taken = [used, fixtures] if staying else [used]
    if not all(_is_passive(each.node, get_name(each.node), taken, hooks) for each in added):
        return True
    private = (each for each in after if not each.serves_old_tests)
    written = [each.node for each in (*added, *private)]
    return _changes_shared_state([*written, *(node for test in changed for node in test.nodes)])


def _list_shared(support: Iterable[_Support]) -> list[_Support]:
    return [each for each in support if each.serves_old_tests and not _imports(each.node)]


def _imports(node: Node) -> bool:
    """Inside a class, it adds to what the class's tests inherit."""
    return is_import(node) and not find_ancestor(node, _CLASSES)


def _find_added(before: Sequence[_Support], after: Sequence[_Support]) -> list[_Support] | None:
    """Return None unless all that was there before still is, in the same order."""
    awaited, added = [each.key for each in reversed(before)], []
    for each in after:
        if awaited and awaited[-1] == each.key:
            awaited.pop()
        else:
            added.append(each)
    return None if awaited else added


def _list_support(file: FileVersion, known: Collection[str]) -> Iterator[_Support]:
    """Yield the largest pieces of the file that are outside every test."""
    tests = sorted(file.tests, key=lambda test: test.nodes[0].start_byte)
    starts = [test.nodes[0].start_byte for test in tests]
    old_starts = [start for start, test in zip(starts, tests, strict=True) if test.key in known]
    own = {node.byte_range for test in tests for node in test.nodes}

    def holds(node: Node, offsets: list[int]) -> bool:
        return bisect_left(offsets, node.start_byte) < bisect_left(offsets, node.end_byte)

    pending = [_Support(node, (), serves_old_tests=True) for node in file.statements]
    for each in pending:  # it grows
        if each.node.byte_range in own:
            continue
        if not holds(each.node, starts):
            yield each
        else:
            scope, is_shared = (*each.scope, _get_label(each.node)), holds(each.node, old_starts)
            pending += [_Support(child, scope, is_shared) for child in list_children(each.node)]


def _get_label(container: Node) -> str:
    """Return the name of a class or module, or the title among a group's arguments."""
    titles = (get_text(child) for child in list_children(container)[:1] if is_string(child))
    return get_field_text(container, "name") or " ".join(re.findall(r"\w+", "".join(titles)))


def _list_imports(support: Iterable[_Support]) -> set[tuple[tuple[str, ...], Import]]:
    """List each import with its scope."""
    statements = (each for each in support if each.serves_old_tests and _imports(each.node))
    return {(each.scope, found) for each in statements for found in list_imports(each.node)}


def _reaches_old_tests(added: Import, used: Collection[str]) -> bool:
    return added.is_for_effect or added.name in used or (added.name == "*" and bool(used))


def _list_names(node: Node) -> Iterator[str]:
    return (get_text(part) for part in walk(node) if is_name(part))


def _is_passive(node: Node, name: str, taken: Iterable[Collection[str]], hooks: str) -> bool:
    """Whether it only declares a new name, and so acts only on the new tests that use it."""
    text = get_text(node)
    is_an_entry_point = _ENTRY_POINT.match(text) and not node.child_by_field_name("alternative")
    if is_an_entry_point or is_docstring(node) or node.type in ("hash_bang_line", "php_tag"):
        return True
    declares = _DECLARATION.fullmatch(node.type) or re.match(r"\w+\s*[:=]", text)
    name = name or next(_list_names(node.child_by_field_name("definition") or node), "")
    is_a_hook = hooks and re.search(hooks, text, re.M)
    may_override = find_ancestor(node, _CLASSES)  # what its class inherits
    is_taken = any(name in names for names in taken)
    return bool(declares) and not (may_override or is_taken or is_a_hook)


def _changes_shared_state(written: Sequence[Node]) -> bool:
    """Whether this code plainly changes something that outlives it, such as a module."""
    local, assigned = set[str](), set[str]()
    for node in (part for whole in written for part in walk(whole)):
        left = node.child_by_field_name("left")
        is_a_name = left is not None and not re.search(r"[.\[]", get_text(left))
        declares = _DECLARES_LEFT.fullmatch(node.type) or (left and left.type == "variable_name")
        if left and is_a_name and declares and left.type != "global_variable":
            local.update(_list_names(left))
        elif left and _ASSIGNMENT.fullmatch(node.type):
            assigned.update(re.findall(r"(?:^|,)[\s*(]*([\w$]+)", get_text(left)))
        elif _BINDING.fullmatch(node.type):
            local.update(_list_names(node))
        elif node.type in ("variable_declarator", "let_declaration"):
            name = node.child_by_field_name("name") or node.child_by_field_name("pattern")
            local.update(_list_names(name) if name else ())
    texts = map(get_text, written)
    return bool(assigned - local - {"this", "_"}) or any(map(_CHANGES_PROCESS.search, texts))
