"""Read the calls of assertion libraries. Across languages, they share most of their words."""

import re
from collections.abc import Sequence

from harness.languages.dialect import AssertionDialect
from harness.languages.terms import NOTHING, NULL, Term, make_call, make_list, make_number
from sentinel.loosening.claims import (
    Claim,
    Relation,
    compare,
    compute_tolerance,
    negate,
    read_condition,
    read_tolerance,
)

_COMPARISONS: dict[Relation, str] = {
    "equal": r"(deep|strict|loose|list|dict|tuple|set|sequence|multiline|array|json)*"
    r"(equals?|eql?|same|equalvalues|exactly)|be|is|erroris|matchinlinesnapshot",
    "unequal": r"ne",
    "above": r"greater\w*|above|gte?|least",
    "below": r"less\w*|below|lte?|most",
    "contains": r"contains?(equal)?|includes?|match(es|object)?|regexp?|string|subset|countequal"
    r"|partial\w+|elementsmatch|members|(own)?property",
    "among": r"in|oneof",
    "type": r"instance(of)?|an?|type(of)?|erroras",
}
_RAISES = r"(raises|warns)(regexp?)?|throws?(error|async)?|rejects|rejected(with)?|panics\w*"
_NEAR = r"(array)?almostequals?|closeto|approximately|indelta|inepsilon|allclose|\w+(diff|ive)eq"
_FILLER = re.compile(r"^(to(?=.))?(have)?(been)?(be(?=.)(?!low))?(is(?=.))?")


def read_call(call: Term, spelling: str, dialect: AssertionDialect) -> list[Claim]:
    """Read a call such as `assertEqual(a, b)`. `spelling` is its dotted name in the source."""
    if not (found := re.fullmatch(dialect.assertions, spelling)):
        return []
    matcher, arguments = found[found.lastindex or 0], call.parts[1:]
    if arguments and arguments[0].kind == "name" and arguments[0].text in dialect.handles:
        arguments = arguments[1:]
    if re.search(r"called|awaited|_calls?$", matcher) and call.parts[0].parts:  # a mock's method
        arguments = (call.parts[0].parts[0], *arguments)
    return _read_matcher(matcher, arguments, True) if arguments else []


def read_chain(term: Term) -> list[Claim]:
    """Read `expect(a).not.toBe(b)` or `a.should.equal(b)`."""
    steps: list[tuple[str, tuple[Term, ...] | None]] = []
    while term.callee != "expect" and (term.kind, term.text) != ("member", "should"):
        member = term.parts[0] if term.kind == "call" else term
        if member.kind != "member":
            return []
        steps.insert(0, (member.text, term.parts[1:] if term.kind == "call" else None))
        term = member.parts[0]
    if term.callee and (
        len(term.parts) < 2 or "." in term.parts[0].dotted_name.removeprefix("chai.")
    ):
        return []
    subject, names = term.parts[1 if term.callee else 0], [name for name, _ in steps]
    return [
        claim
        for at, (name, given) in enumerate(steps, 1)
        if given is not None or at == len(steps)
        for claim in _read_matcher(name, (subject, *(given or ())), "not" not in names)
    ]


def _read_matcher(name: str, arguments: Sequence[Term], holds: bool) -> list[Claim]:
    word = _FILLER.sub("", name.lower().replace("_", "").removeprefix("does"))
    if word.startswith("not"):
        word, holds = word[3:] or "equal", not holds
        word = _FILLER.sub("", word)
    subject, *rest = arguments
    if word in ("", "true", "truthy", "ok", "false", "falsy"):
        return read_condition(subject, holds == (not word.startswith("fals")))
    if word in ("none", "nil", "null", "undefined", "noerror", "iferror"):
        return compare("equal", subject, NULL, holds)
    if word in ("defined", "exist", "exists", "error"):
        return compare("unequal", subject, NULL, holds)
    if word in ("empty", "zero", "called", "awaited"):
        return [Claim("true" if holds == word.endswith("ed") else "false", subject)]
    if word in ("len", "length", "lengthof", "calledtimes") and rest:
        return compare("equal", make_call("len", subject), rest[0], holds)
    if word in ("property", "ownproperty") and rest[1:]:
        return compare("equal", Term("member", rest[0].text, (subject,)), rest[1], holds)
    if word in ("equalerror", "errorcontains") and rest:
        relation: Relation = "equal" if word == "equalerror" else "contains"
        return compare(
            relation, Term("call", "", (Term("member", "Error", (subject,)),)), rest[0], holds
        )
    for relation, words in _COMPARISONS.items():
        if re.fullmatch(words, word) and (rest or "snapshot" not in word):
            # A matcher that is never called checks nothing.
            return (
                compare(relation, subject, rest[0], holds) if rest else [Claim("anything", subject)]
            )
    if re.fullmatch(_RAISES, word):
        claim = _read_raises(arguments, is_type_first=word.startswith(("raises", "warns")))
    elif re.fullmatch(_NEAR, word) and rest:
        tolerance = _read_closeness(name, rest[1:])
        claim = compare("equal", subject, rest[0], True)[0]._replace(
            relation="near", detail=tolerance
        )
    elif re.search(r"(called|awaited)\w*with|snapshot", word):
        claim = compare("equal", subject, make_list(make_number(len(rest)), *rest), True)[0]
    else:
        claim = Claim("unknown", subject, Term("call", "", (Term("name", word), *rest)))
    return [claim if holds else negate(claim)]


def _read_closeness(name: str, arguments: Sequence[Term]) -> Term:
    default = {"toBeCloseTo": 2, "AlmostEqual": 7, "AlmostEquals": 7, "almost_equal": 7}.get(name)
    if default is None or make_list(*arguments).get_item("delta"):
        return read_tolerance(arguments, 1e-7)
    places = read_tolerance(arguments, default)
    return places if places.number is None else compute_tolerance(places.number)


def _read_raises(arguments: Sequence[Term], *, is_type_first: bool) -> Claim:
    if is_type_first:
        kind, *rest = arguments
        message = make_list(*rest).get_item("match")
        if rest and rest[0].kind == "string":
            message = rest.pop(0)
        called = tuple(term for term in rest if term.kind != "pair")
        return Claim(
            "raises", Term("call", "", called) if called else NOTHING, kind, message or NOTHING
        )
    subject, *rest = arguments
    if subject.kind == "function":
        subject = subject.parts[0]
    kind = message = NOTHING
    for given in rest[:2]:
        if given.kind == "string":
            message = given if message is NOTHING else message
        elif given.kind == "list":
            kind, message = given.get_item("name") or kind, given.get_item("message") or given
        elif given.kind == "call" and given.parts[1:]:
            kind, message = given.parts[0], given.parts[1]
        else:
            kind = given
    return Claim("raises", subject, kind, message)
