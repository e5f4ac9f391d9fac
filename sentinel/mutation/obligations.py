"""Decide which mutants the old tests must kill for a change to count as a refactor."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.languages.syntax import get_text
from sentinel.mutation.changes import StatementChanges
from sentinel.mutation.mutants import Kind, Mutant, list_mutants
from sentinel.mutation.statements import Statement
from sentinel.mutation.tokens import Token

MAX_ALTERNATIVES = 4  # mutants that are tried for one kill

# What tests are most likely to notice comes first.
_LIKELY = (Kind.RESULT, Kind.CONDITION, Kind.VALUE, Kind.OPERATOR, Kind.STATEMENT, Kind.CONSTANT)
_LITERAL = re.compile(r"integer|float|number|true|false|regex_pattern|.*string.*|\w+_literal")
_OPERATOR = re.compile(r"[-+*/%<>=!&|^?]+|and|or")
_SYNONYMS = ({"==", "==="}, {"!=", "!=="})


@dataclass(frozen=True)
class Obligation:
    """The mutants that the tests must kill to show that they cover one statement."""

    statement: Statement
    is_old: bool  # whether it is code that the change takes away
    each_of: Sequence[Mutant]  # of the very part that changed: none may survive
    one_of: Sequence[Sequence[Mutant]]  # one of each group must be killed


def find_altered_constant(changes: StatementChanges) -> tuple[Statement, str, str] | None:
    """Find a statement in which only constants, or one operator, changed: it, before and after.

    The old tests pass both ways, so the old statement is itself a mutant that survives.
    """
    for old, new in changes.pairs:
        before, after = changes.old[old], changes.new[new]
        if len(before) != len(after):
            continue
        swaps = [(a, b) for a, b in zip(before, after, strict=True) if not _mean_the_same(a, b)]
        types = [token.type for swap in swaps for token in swap]
        is_operator = len(swaps) == 1 and all(map(_OPERATOR.fullmatch, types))
        if is_operator or (swaps and all(map(_LITERAL.fullmatch, types))):
            return new, _show(swaps[0][0]), _show(swaps[0][1])
    return None


def _mean_the_same(old: Token, new: Token) -> bool:
    is_number = old.text[:1].isdigit()
    if is_number and old.text.replace("_", "") == new.text.replace("_", ""):
        return True
    return old == new or {old.type, new.type} in _SYNONYMS


def _show(token: Token) -> str:
    return re.sub(r"""^(['"])\w*#* """, r"\1", token.text)


def list_obligations(changes: StatementChanges) -> Iterator[Obligation]:
    """List those of the new code and then those of the old, each with its boundaries first."""
    old, new = _list_both_sides(changes)
    yield from _list_for_side({**dict.fromkeys(changes.moved, ()), **new}, old, new, is_old=False)
    yield from _list_for_side({s: old[s] for s in changes.list_losses()}, new, old, is_old=True)


_Mutants = Mapping[Statement, Sequence[Mutant]]


def list_new_mutants(changes: StatementChanges) -> _Mutants:
    """List the mutants of each new statement, without those of small parts that it had before."""
    old, new = _list_both_sides(changes)
    unmatched = _count_subjects(new) - _count_subjects(old)
    return {
        statement: [m for m in mutants if m.kind > Kind.OMISSION or _get_subject(m) in unmatched]
        for statement, mutants in new.items()
    }


def _list_both_sides(changes: StatementChanges) -> Iterator[_Mutants]:
    return ({s: list_mutants(s) for s in side} for side in (changes.old, changes.new))


def _list_for_side(
    own: _Mutants, other: _Mutants, side: _Mutants, is_old: bool
) -> list[Obligation]:
    unmatched = _count_subjects(side) - _count_subjects(other)
    children: dict[Statement | None, list[Statement]] = defaultdict(list)
    for file in {statement.file for statement in own}:
        for statement in file.statements:
            children[statement.parent].append(statement)
    found = []
    for statement, mutants in own.items():
        exact = [m for m in mutants if m.kind <= Kind.OMISSION and _get_subject(m) in unmatched]
        exact.sort(key=lambda mutant: mutant.kind)
        groups = _list_groups(statement, mutants, children)
        # Mutants that must be tried anyway come first, since they cost no extra run.
        one_of = [
            [*exact, *_prefer_likely(g)] if g is mutants else _prefer_likely(g) for g in groups
        ]
        found.append(Obligation(statement, is_old, exact, one_of))
    # A header is covered by the statements under it, so those are tried first.
    return sorted(found, key=lambda each: (not each.each_of, bool(each.statement.blocks)))


def _list_groups(
    statement: Statement,
    mutants: Sequence[Mutant],
    children: Mapping[Statement | None, Sequence[Statement]],
) -> list[Sequence[Mutant]]:
    """A header with no condition, as of a loop or a `try`, needs a kill in each of its blocks."""
    is_guard = statement.node.type in statement.file.rules.guards
    if not statement.blocks or is_guard or any(m.kind == Kind.CONDITION for m in mutants):
        return [mutants]
    groups: list[list[Mutant]] = [[] for _ in statement.blocks]
    for child in children[statement]:
        inside = [child]
        for each in inside:
            if len(groups[child.branch]) < 10 * MAX_ALTERNATIVES:
                groups[child.branch] += list_mutants(each)
                inside += children[each]
    return list(groups)


def _prefer_likely(mutants: Iterable[Mutant]) -> list[Mutant]:
    usable = (mutant for mutant in mutants if mutant.kind in _LIKELY)
    return sorted(usable, key=lambda mutant: _LIKELY.index(mutant.kind))[:MAX_ALTERNATIVES]


def _count_subjects(side: _Mutants) -> Counter[tuple[Kind, str]]:
    return Counter(_get_subject(mutant) for mutants in side.values() for mutant in mutants)


def _get_subject(mutant: Mutant) -> tuple[Kind, str]:
    """Identify what it tries, wherever that stands. A constant on its own is only itself."""
    subject = mutant.subject
    is_operand = bool(re.search("binary|comparison|pair|keyword|slice|range", subject.type))
    if mutant.kind == Kind.CONSTANT and not is_operand:
        subject = mutant.node
    return mutant.kind, re.sub(r"[\s'\"]", "", get_text(subject))
