"""Work out what can be known of a value without running anything."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from harness.languages.terms import FALSE, NOTHING, NULL, TRUE, Term, make_list, make_number

MAX_RANGE = 200
MAX_ROWS = 5000
_ARITHMETIC: Mapping[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
}
_SAME_ROWS = ("iter", "into_iter", "items", "entries", "copied", "cloned", "list", "freeze")


def simplify(term: Term) -> Term:
    """Take a field of a literal row, or do arithmetic on literal numbers."""
    first = term.parts[0] if term.parts else NOTHING
    if term.kind in ("member", "index") and first.kind == "list":
        key = term.parts[-1] if term.kind == "index" else Term("string", term.text)
        return _select(first, key) or term
    if term.kind == "operator":
        if term.text in ("&", "*") and len(term.parts) == 1:  # a reference is as good as its value
            return first
        numbers = [part.number for part in term.parts if part.number is not None]
        if term.text in _ARITHMETIC and len(numbers) == len(term.parts):
            try:
                return make_number(_ARITHMETIC[term.text](*[0.0, *numbers][-2:]))
            except (ArithmeticError, ValueError):
                return term
    if term.kind == "list" and any(part.kind == "spread" for part in term.parts):
        return Term("list", "", tuple(islice(_spread(term.parts), MAX_ROWS)), term.node)
    return term


def _spread(items: Sequence[Term]) -> Iterator[Term]:
    for item in items:
        inside = item.parts[0] if item.kind == "spread" and item.parts else NOTHING
        yield from inside.parts if inside.kind == "list" else (item,)


def _select(row: Term, key: Term) -> Term | None:
    if key.kind == "string" and not key.text.isdecimal():
        return row.get_item(key.text)
    at = key.number if key.kind != "string" else float(key.text)
    return row.parts[int(at)] if at is not None and 0 <= at < len(row.parts) else None


def decide(condition: Term) -> bool | None:
    """Return the truth of a condition on literals, such as a row's `wantErr`. None if unknown."""
    is_negated = condition.kind == "operator" and condition.text == "not"
    term = condition.parts[0] if is_negated else condition
    if term.kind == "operator" and term.text in ("==", "!=") and len(term.parts) == 2:
        left, right = map(_or_zero, term.parts)
        if left.is_literal and right.is_literal:
            is_same = left.key == right.key or (_is_zero(left) and _is_zero(right))
            return (is_same == (term.text == "==")) != is_negated
    term = _or_zero(term)
    return _is_zero(term) == is_negated if term.is_literal and term.kind != "list" else None


def _or_zero(term: Term) -> Term:
    """A field that a row leaves out has its zero value."""
    return NULL if term.kind == "member" and term.parts[0].kind == "list" else term


def _is_zero(term: Term) -> bool:
    return term.key in (FALSE.key, NULL.key) or (term.key != TRUE.key and term.text in ("", "0.0"))


def list_rows(table: Term) -> Sequence[Term] | None:
    """List what a loop runs over. None if the source does not spell it out."""
    if table.callee in _SAME_ROWS:
        table = (table.parts[1:] or table.parts[0].parts or (NOTHING,))[0]
    if table.callee == "range" and 1 < len(table.parts) < 4:
        start, stop = [0, *(part.number for part in table.parts[1:])][-2:]
        if start is not None and stop is not None and 0 <= stop - start <= MAX_RANGE:
            return [make_number(number) for number in range(int(start), int(stop))]
    if (
        table.kind == "operator"
        and table.text == "+"
        and all(p.kind == "list" for p in table.parts)
    ):
        return [row for part in table.parts for row in part.parts]
    return [_unwrap_row(row) for row in table.parts] if table.kind == "list" else None


def _unwrap_row(row: Term) -> Term:
    """Take the values out of `pytest.param(...)`."""
    if row.callee != "param":
        return row
    values = tuple(part for part in row.parts[1:] if part.kind != "pair")
    return values[0] if len(values) == 1 else Term("list", "", values, row.node)


def destructure(target: Term, value: Term) -> Iterator[tuple[str, Term]]:
    """Yield each name that an assignment sets, with its value."""
    if target.kind == "name" or (
        target.kind == "member" and target.parts[0].text in ("self", "this")
    ):
        yield target.text, value
    elif target.kind == "arguments":  # a row is spread over a function's parameters
        is_spread = value.kind == "list" and not any(p.kind == "pair" for p in value.parts)
        yield from destructure(make_list(*target.parts), value if is_spread else make_list(value))
    elif target.kind == "list":
        row = make_list(*value.parts) if value.kind == "pair" else value
        for at, part in enumerate(target.parts):
            if part.kind == "pair":
                field = Term("member", part.parts[0].text, (row,))
                yield from destructure(part.parts[1], simplify(field))
            else:
                yield from destructure(part, simplify(Term("index", "", (row, make_number(at)))))
