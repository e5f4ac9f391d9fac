"""Tell whether the edits to a test file can affect tests whose own source is unchanged.

What surrounds the tests is their support: imports, constants, fixtures and helpers.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.syntax import (
    get_field_text,
    get_text,
    is_string,
    list_children,
    tokenise,
    walk,
)

_IMPORT = re.compile(
    r"""(import|from|use)\b|(const|let|var)\s[^=]*=\s*require\([^()]*\)[.\w]*;?$"""
)
_DECLARATION = re.compile(r".*_(definition|declaration|item|clause)")
_INERT = re.compile(r"""if __name__ ==|[rR]?["']|#!/""")  # an entry point, a docstring, a shebang
_ASSIGNMENT = re.compile(r"(augmented_|compound_)?assignment(_expression|_statement|_expr)?")
_BINDING = re.compile(r".*(parameters?|pattern|pattern_target|pattern_list)|var_spec")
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
    serves_old_tests: bool  # false inside a class or group that has only new ones

    @property
    def key(self) -> tuple[str, ...]:
        return (*self.scope, *tokenise(self.node))

    @property
    def is_import(self) -> bool:
        return bool(_IMPORT.match(get_text(self.node)))


def affects_other_tests(
    old: FileVersion, new: FileVersion, changed: Iterable[DefinedTest], hooks: str
) -> bool:
    """`changed` are the new file's added and edited tests. `hooks` is the language's pattern."""
    known = {test.key for test in old.tests}
    before, after = (list(_list_support(side, known)) for side in (old, new))
    imported_before, imported = (_list_imports(side) for side in (before, after))
    left = Counter(each.key for each in before if not each.is_import)
    added = []
    for each in (each for each in after if not each.is_import):
        left[key := each.key] -= 1
        if left[key] < 0:
            added.append(each)
    if +left or imported_before - imported:
        return True

    used = {name for statement in old.statements for name in _list_names(statement)}
    hides_a_name = any(
        name in used or (name == "*" and used) for _, name in imported - imported_before
    )
    is_active = (not _is_passive(each, used, hooks) for each in added if each.serves_old_tests)
    written = [*(each.node for each in added), *(node for test in changed for node in test.nodes)]
    return hides_a_name or any(is_active) or _changes_shared_state(written)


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


def _list_imports(support: Iterable[_Support]) -> set[tuple[str, str]]:
    """List each imported name with its module."""
    found = set()
    for node in (each.node for each in support if each.is_import):
        module = node.child_by_field_name("module_name")
        strings = [get_text(part)[1:-1] for part in walk(node) if is_string(part)]
        parts = [part for part in node.children if part != module]
        names = {name for part in parts for name in _list_names(part)} - {"require"}
        names |= {"*"} if re.search(r"\*\W*$", get_text(node)) else set()
        found |= {
            (source, name) for source in strings or [get_text(module)] for name in names or [""]
        }
    return found


def _list_names(node: Node) -> Iterator[str]:
    return (
        get_text(part) for part in walk(node) if "identifier" in part.type and not part.children
    )


def _is_passive(added: _Support, used: Collection[str], hooks: str) -> bool:
    """Whether it only declares a new name, and so acts only on the new tests that use it."""
    node, text = added.node, get_text(added.node)
    if _INERT.match(text):
        return True
    declares = _DECLARATION.fullmatch(node.type) or re.match(r"\w+\s*[:=]", text)
    name = next(_list_names(node.child_by_field_name("definition") or node), "")
    is_a_hook = hooks and re.search(hooks, text, re.M)
    # Inside an old class, it may override what the class inherits.
    return bool(declares) and not (added.scope or name in used or is_a_hook)


def _changes_shared_state(written: Sequence[Node]) -> bool:
    """Whether this code plainly changes something that outlives it, such as a module."""
    local, assigned = set[str](), set[str]()
    for node in (part for whole in written for part in walk(whole)):
        left = node.child_by_field_name("left")
        is_a_name = left is not None and not re.search(r"[.\[]", get_text(left))
        if left and is_a_name and _DECLARES_LEFT.fullmatch(node.type):
            local.update(_list_names(left))
        elif left and _ASSIGNMENT.fullmatch(node.type):
            assigned.update(re.findall(r"(?:^|,)[\s*(]*([^\W_][\w$]*)", get_text(left)))
        elif _BINDING.fullmatch(node.type):
            local.update(_list_names(node))
        elif node.type in ("variable_declarator", "let_declaration"):
            name = node.child_by_field_name("name") or node.child_by_field_name("pattern")
            local.update(_list_names(name) if name else ())
    texts = map(get_text, written)
    return bool(assigned - local - {"this"}) or any(map(_CHANGES_PROCESS.search, texts))
