"""Find the statements that a change adds, alters or removes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from harness.checks.change_trees import ChangeTrees
from harness.git.mirror import TreeEdit
from harness.languages.syntax import get_text
from sentinel.mutation.statements import Statement, read_source_file
from sentinel.mutation.tokens import ParsedFiles, Tokens, list_imports

MAX_ALIGNED = 400  # statements between a function's first and last change; more all count

_Place = tuple[str, tuple[str, ...]]  # a path, and a function's name; none for the top level


class _Row(NamedTuple):
    statement: Statement
    tokens: Tokens


@dataclass
class StatementChanges:
    """Layout, comments, the names of locals and the order of functions are no change."""

    old: dict[Statement, Tokens] = field(default_factory=dict)
    new: dict[Statement, Tokens] = field(default_factory=dict)
    pairs: list[tuple[Statement, Statement]] = field(default_factory=list)  # edited in place
    moved: list[Statement] = field(default_factory=list)  # functions that are in another file now

    def list_losses(self) -> list[Statement]:
        """List the old statements with a word or an operator that the new ones have fewer of."""
        old, new = (
            Counter(word for tokens in side.values() for word in _list_words(tokens))
            for side in (self.old, self.new)
        )
        lost = (old - new).keys()
        return [each for each, tokens in self.old.items() if lost & set(_list_words(tokens))]


def _list_words(tokens: Tokens) -> list[str]:
    words = (token.text for token in tokens if token.type not in ("local", "place"))
    return [word for word in words if not re.fullmatch(r"[.:{}\[\]]?", word)]


def read_versions(
    comparison: ChangeTrees, edits: Sequence[TreeEdit], *, whole: bool = True
) -> tuple[ParsedFiles, ParsedFiles]:
    """Parse both sides of the edits, without the files that cannot be mutated."""

    def read(entries: Iterator[tuple[str, bytes]]) -> ParsedFiles:
        return ParsedFiles([f for each in entries if (f := read_source_file(*each, whole=whole))])

    old = read((edit.path, comparison.read(edit.old)) for edit in edits if edit.old)
    return old, read((edit.path, comparison.read(edit.new)) for edit in edits if edit.new)


def compare_versions(old: ParsedFiles, new: ParsedFiles) -> StatementChanges:
    shared = set(map(tuple, _number_units(old))) & set(map(tuple, _number_units(new)))
    before, after = _group(old, shared), _group(new, shared)
    changes = StatementChanges()
    left = {name: (path, name) for path, name in before if name and (path, name) not in after}
    for place, rows in after.items():
        origin = place if place in before else left.pop(place[1], place)
        if origin != place:
            changes.moved.append(rows[0].statement)
        _align(before.pop(origin, []), rows, changes)
    for rows in before.values():
        changes.old.update(rows)
    changes.new.update(dict.fromkeys(_list_idle_imports(old, new), ()))
    return changes


def _number_units(version: ParsedFiles) -> Iterator[list[Tokens]]:
    for unit in version.units:
        yield [version.tokenise(statement, numbers_locals=True) for statement in unit]


def _group(version: ParsedFiles, shared: set[tuple[Tokens, ...]]) -> dict[_Place, list[_Row]]:
    """Group the statements by function. Only a function that is otherwise the same may rename."""
    groups: dict[_Place, list[_Row]] = defaultdict(list)
    for unit, numbered in zip(version.units, _number_units(version), strict=True):
        first = unit[0]
        tokens = numbered if tuple(numbered) in shared else list(map(version.tokenise, unit))
        name = tuple(each.name for each in (*first.ancestors, first)) if first.is_definition else ()
        groups[first.file.path, name] += map(_Row, unit, tokens)
    return dict(groups)


def _align(old: list[_Row], new: list[_Row], changes: StatementChanges) -> None:
    start = _count_equal(old, new)
    end = _count_equal(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    hunks = [(old, new)]
    if max(len(old), len(new)) <= MAX_ALIGNED:
        matcher = SequenceMatcher(None, [r.tokens for r in old], [r.tokens for r in new], False)
        steps = (step for step in matcher.get_opcodes() if step[0] != "equal")
        hunks = [(old[a:b], new[c:d]) for _, a, b, c, d in steps]
    for before, after in hunks:
        changes.old.update(before)
        changes.new.update(after)
        if len(before) == len(after):
            changes.pairs += [(a[0], b[0]) for a, b in zip(before, after, strict=True)]


def _count_equal(old: list[_Row], new: list[_Row]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (a, b) in pairs if a.tokens != b.tokens), min(len(old), len(new)))


def _list_idle_imports(old: ParsedFiles, new: ParsedFiles) -> Iterator[Statement]:
    """List the new imports that nothing uses, which can only be there for their effects.

    Any other change to an import shows as a change to the statements that use it.
    """
    for file in new.files:
        code = (each for each in file.statements if not list_imports(each))
        used = {get_text(part) for each in code for part in each.parts if not part.children}
        known = old.imports.get(file.path, {})
        for statement in file.statements:
            names = list_imports(statement).items()
            if any(name not in used and known.get(name) != origin for name, origin in names):
                yield statement
