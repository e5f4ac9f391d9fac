"""What an assertion claims, whichever library or operator spells it."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from harness.languages.syntax import get_text
from harness.languages.terms import (
    FALSE,
    NOTHING,
    NULL,
    TRUE,
    Term,
    make_call,
    make_list,
    make_number,
)

Relation = Literal[
    "equal", "near", "above", "below", "contains", "among", "type", "unequal", "lacks",
    "true", "false", "raises", "either", "anything", "unknown",
]  # fmt: skip

MAX_DEPTH = 12
_OPPOSITES: dict[Relation, Relation] = {
    "equal": "unequal", "above": "below", "contains": "lacks", "true": "false",
    "unequal": "equal", "below": "above", "lacks": "contains", "false": "true",
}  # fmt: skip
_OPERATORS: dict[str, Relation] = {
    "==": "equal", "!=": "unequal", ">": "above", ">=": "above", "<": "below", "<=": "below",
    "in": "among", "instanceof": "type",
}  # fmt: skip
# Functions and methods that compare their two operands, in lower case and without underscores.
_PREDICATES: dict[str, Relation] = {
    **dict.fromkeys(("deepequal", "equal", "equals", "eq", "is", "isdeepstrictequal"), "equal"),
    **dict.fromkeys(("contains", "includes", "startswith", "endswith"), "contains"),
    **dict.fromkeys(("hasprefix", "hassuffix"), "contains"),
    **dict.fromkeys(("isinstance", "matches"), "type"),
}
_WILDCARDS = re.compile(r"ANY|any|anything|\w+Containing|stringMatching")


class Claim(NamedTuple):
    relation: Relation
    subject: Term
    expected: Term = NOTHING  # for `raises`, the error's type; for `either`, the alternatives
    detail: Term = NOTHING  # for `near`, the tolerance; for `raises`, the message

    @property
    def key(self) -> tuple[object, ...]:
        sides = [self.subject.key, self.expected.key]
        return (
            self.relation,
            *(sorted(sides) if self.relation == "equal" else sides),
            self.detail.key,
        )


def negate(claim: Claim) -> Claim:
    if opposite := _OPPOSITES.get(claim.relation):
        return claim._replace(relation=opposite)
    return Claim("lacks", claim.subject, Term("not", claim.relation, (claim.expected,)))


def read_condition(term: Term, holds: bool = True, depth: int = 0) -> list[Claim]:
    """Read a condition that must be true, or else false, as claims that must all hold."""
    sign = term.text if term.kind == "operator" and depth < MAX_DEPTH else ""
    if sign == "not":
        return read_condition(term.parts[0], not holds, depth + 1)
    if sign in ("and", "or"):
        claims = [claim for part in term.parts for claim in read_condition(part, holds, depth + 1)]
        if (sign == "and") == holds:
            return claims
        options = [
            option
            for each in claims
            for option in (
                each.expected.parts
                if each.relation == "either"
                else [Term("option", each.relation, (each.subject, each.expected))]
            )
        ]
        return [Claim("either", claims[0].subject, make_list(*options))]
    if sign == "not in":
        sign, holds = "in", not holds
    if sign in _OPERATORS and len(term.parts) == 2:
        return compare(_OPERATORS[sign], term.parts[0], term.parts[1], holds, depth)
    if term.kind == "call":
        name, callee = term.callee.lower().replace("_", ""), term.parts[0]
        operands = term.parts[1:] if len(term.parts) > 2 else (*callee.parts, *term.parts[1:])
        if name in _PREDICATES and len(operands) >= 2:
            return compare(_PREDICATES[name], operands[0], operands[1], holds, depth)
        if name in ("isclose", "allclose") and holds and len(operands) >= 2:
            return [_claim_near(operands[0], operands[1], operands[2:], 1e-9)]
        if name == "isnone" and callee.parts:
            return compare("equal", callee.parts[0], Term("name", "None"), holds, depth)
    if term.is_literal and term.kind != "list":
        return [Claim("anything", term)]
    return [Claim("true" if holds else "false", term)]


def compare(
    relation: Relation, left: Term, right: Term, holds: bool, depth: int = 0
) -> list[Claim]:
    """Claim that `left` has the relation to `right`, with the tested side as the subject."""
    if not holds and relation in _OPPOSITES:
        relation, holds = _OPPOSITES[relation], True
    if relation == "among" and (right.kind != "list" or left.is_literal):
        relation, left, right = "contains", right, left
    elif relation in ("equal", "unequal", "above", "below") and _rank(left) < _rank(right):
        left, right = right, left
        relation = _OPPOSITES[relation] if relation in ("above", "below") else relation
    if relation in ("equal", "unequal") and right.key in (TRUE.key, FALSE.key):
        return read_condition(left, (right.key == TRUE.key) == (relation == "equal"), depth + 1)
    claim = Claim(relation, left, right)
    if relation == "equal":
        claim = _refine_equality(left, right)
    elif relation == "below" and (distance := _read_distance(left)):
        claim = compare("equal", *distance, True, MAX_DEPTH)[0]._replace(
            relation="near", detail=right
        )
    return [claim if holds else negate(claim)]


def read_tolerance(arguments: Sequence[Term], default: float) -> Term:
    """Read the arguments that follow two values which are to be close."""
    given = [a.parts[-1] if a.kind in ("pair", "bind") else a for a in arguments]
    numbers = [term.number for term in given if term.number is not None]
    if not numbers and any(term.kind != "string" for term in given):
        return make_list(*given)
    return Term("number", repr(sum(numbers) if numbers else default))


def _claim_near(subject: Term, expected: Term, options: Sequence[Term], share: float) -> Claim:
    """A relative tolerance grows with the expected value. `share` is the one that is implied."""
    size = abs(expected.number or 1)

    def scale(option: Term) -> Term:
        is_relative = option.kind != "pair" or option.parts[0].text.startswith("r")
        number = (option.parts[-1] if option.kind == "pair" else option).number
        return make_number(number * size) if is_relative and number is not None else option

    return Claim("near", subject, expected, read_tolerance(list(map(scale, options)), share * size))


def _rank(term: Term) -> int:
    """The side that ranks higher is more likely the one under test."""
    if term.is_literal or term.callee == "approx":
        return 0
    return 1 if term.kind in ("list", "name") or term.callee in ("Some", "Ok", "Err") else 2


def _refine_equality(subject: Term, expected: Term) -> Claim:
    # Two objects that were made alike have one key, and only their spelling tells them apart.
    is_itself = subject.key == expected.key and get_text(subject.node) == get_text(expected.node)
    if is_itself and not subject.is_literal:
        return Claim("anything", subject)
    if expected.callee == "approx" and len(expected.parts) > 1:
        return _claim_near(subject, expected.parts[1], expected.parts[2:], 1e-6)
    if subject.callee == "round" and len(subject.parts) > 1:
        places = (subject.parts[2].number if subject.parts[2:] else 0) or 0
        return Claim("near", subject.parts[1], expected, compute_tolerance(places))
    if subject.callee == "Diff" and len(subject.parts) > 2 and expected.is_literal:
        return compare("equal", subject.parts[2], subject.parts[1], True, MAX_DEPTH)[0]
    if any(t.kind in ("name", "member") and _WILDCARDS.fullmatch(t.text) for t in expected.walk()):
        return Claim("contains", subject, expected)
    if subject.kind == "member" and subject.text == "length":
        subject = make_call("len", subject.parts[0])
    return Claim("equal", subject, expected)


def compute_tolerance(places: float) -> Term:
    return Term("number", repr(0.5 * 10 ** -max(-20, min(places, 300))))


def _read_distance(term: Term) -> tuple[Term, Term] | None:
    """Read `abs(a - b)` or `(a - b).abs()`."""
    if term.callee.lower() not in ("abs", "fabs"):
        return None
    inside = (term.parts[1:] or term.parts[0].parts or (NULL,))[0]
    is_difference = inside.kind == "operator" and inside.text == "-" and len(inside.parts) == 2
    return (inside.parts[0], inside.parts[1]) if is_difference else None
