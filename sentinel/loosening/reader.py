"""List the assertions that a file's tests make.

Names are replaced by their values, helpers are followed and tables are unrolled. So an assertion
reads the same after a variable is renamed, or after it has moved into a helper or a table.
"""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tree_sitter import Node

from harness.languages.definitions import DefinedTest
from harness.languages.dialect import AssertionDialect
from harness.languages.terms import NOTHING, Term, make_call, make_list, make_number
from sentinel.loosening import control
from sentinel.loosening.claims import Claim, read_condition
from sentinel.loosening.matchers import read_call, read_chain
from sentinel.loosening.values import decide, destructure, list_rows, simplify

MAX_STEPS = 400_000  # for one file
MAX_DEPTH = 120
MAX_NESTED_HELPERS = 4
# The values of an `if` that skips the statements after it.
_LEFT, _MAY_HAVE_LEFT = Term("left", "always"), Term("left", "perhaps")
_LIBRARIES = ("assert", "expect", "require", "should", "t", "self", "_")
_SORTS = re.compile(r"\w+\.sort(_unstable)?|sort\.(Ints|Strings|Float64s|Slice)|slices\.Sort")


class TooComplexError(Exception):
    pass


class Definition(NamedTuple):
    """A function, or a constant that is worked out where it is used."""

    path: str
    term: Term


class Assertion(NamedTuple):
    claim: Claim
    conditions: int  # under which it is made
    test: DefinedTest | None  # None if it stands outside any test that has a fixed name
    path: str
    node: Node | None
    rows: tuple[Term, ...]  # of the tables of cases that it is made for

    @property
    def key(self) -> tuple[object, ...]:
        return *self.claim.key, self.conditions


@dataclass(frozen=True)
class _Place:
    path: str
    names: ChainMap[str, Term | Definition] = field(default_factory=ChainMap)
    test: DefinedTest | None = None
    conditions: int = 0
    rows: tuple[Term, ...] = ()
    helpers: tuple[int, ...] = ()  # the keys of the definitions that are being followed

    def enter(self) -> "_Place":
        return replace(self, names=self.names.new_child())

    def add_condition(self, applies: bool) -> "_Place":
        return replace(self, conditions=self.conditions + 1) if applies else self


def read_definition(term: Term) -> tuple[str, Term] | None:
    """Return the name and the value, if the statement defines one name."""
    if term.kind == "function" and term.text:
        return term.text, term
    if term.kind == "bind" and term.parts[0].kind == "name" and not _is_import(term.parts[1]):
        return term.parts[0].text, term.parts[1]
    return None


def _is_import(value: Term) -> bool:
    return (value.parts[0] if value.kind == "member" else value).callee in ("require", "import")


class AssertionReader:
    """Reads one file. `shared` has what the top levels of the test files define."""

    def __init__(
        self,
        dialect: AssertionDialect,
        tests: Sequence[DefinedTest],
        shared: Mapping[str, Definition],
    ) -> None:
        self._dialect, self._shared = dialect, shared
        self._tests = {test.body.id: test for test in tests if test.body}
        self._found: list[Assertion] = []
        self._steps = self._depth = 0

    def read(self, path: str, root: Term) -> list[Assertion]:
        self._evaluate(root, _Place(path))
        return self._found

    def _evaluate(self, term: Term, place: _Place) -> Term:
        """Return the term's value, and record the assertions in it."""
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooComplexError
        if term.is_literal or self._depth > MAX_DEPTH:
            return term
        self._depth += 1
        value = self._HANDLERS.get(term.kind, AssertionReader._evaluate_parts)(self, term, place)
        self._depth -= 1
        return value

    def _evaluate_parts(self, term: Term, place: _Place) -> Term:
        parts = tuple(self._evaluate(part, place) for part in term.parts)
        return simplify(Term(term.kind, term.text, parts, term.node))

    def _record(self, claims: Sequence[Claim], node: Node | None, place: _Place) -> None:
        where = place.conditions, place.test, place.path, node, place.rows
        self._found += [Assertion(claim, *where) for claim in claims]

    def _look_up(self, term: Term, place: _Place) -> Term | Definition | None:
        if term.kind == "member":
            owner, shared = term.parts[0].text, self._shared.get(term.text)
            if owner not in ("self", "this", "cls"):
                return shared if shared and owner and f"/{owner}." in f"/{shared.path}" else None
        elif term.kind != "name" or term.text in _LIBRARIES:
            return None
        return place.names.get(term.text) or self._shared.get(term.text)

    def _name(self, term: Term, place: _Place) -> Term:
        found = self._look_up(term, place)
        if isinstance(found, Definition):
            return self._follow(found, (), place) or term
        return found or (self._evaluate_parts(term, place) if term.parts else term)

    def _follow(self, definition: Definition, given: Sequence[Term], place: _Place) -> Term | None:
        """Read a helper or a constant. Return its value, unless that is best left unknown."""
        term = definition.term
        if term.key in place.helpers or len(place.helpers) >= MAX_NESTED_HELPERS:
            return None
        inside = replace(place.enter(), path=definition.path, helpers=(*place.helpers, term.key))
        if term.kind != "function":
            return self._evaluate(term, inside)
        parameters = [p for p in term.parts[0].parts if p.text not in ("self", "cls")]
        values, named = [value for value in given if value.kind != "pair"], make_list(*given)
        for at, parameter in enumerate(parameters):
            name, default = parameter.parts if parameter.kind == "pair" else (parameter, parameter)
            value = values[at] if at < len(values) else named.get_item(name.text) or default
            target = Term("name", name.text) if name.kind == "string" else name
            inside.names.update(destructure(target, value))
        value = self._evaluate(term.parts[1], inside)
        is_table = value.kind == "list" and value.parts and not given
        is_comparison = value.kind == "operator" and value.text in ("<", "<=", "==", "and")
        return value if is_table or is_comparison else None

    def _function(self, term: Term, place: _Place) -> Term:
        body = term.node and (term.node.child_by_field_name("body") or term.node)
        inside = place.enter()
        if test := self._tests.get(body.id if body else 0):
            inside = replace(inside, test=test)
        elif term.text:
            return NOTHING  # it is read where it is used
        else:
            inside.names.update((name.text, name) for name in term.parts[0].parts)
        return Term("function", "", (self._evaluate(term.parts[1], inside),))

    def _block(self, term: Term, place: _Place) -> Term:
        for part in term.parts:
            if part.kind == "function" and part.text:
                place.names[part.text] = Definition(place.path, part)
        value = NOTHING
        for part in term.parts:
            value = self._evaluate(part, place)
            self._record(read_chain(value) if part.kind == "member" else (), part.node, place)
            if part.kind == "exit" or value is _LEFT:
                break
            place = place.add_condition(value is _MAY_HAVE_LEFT)
        return value

    def _bind(self, term: Term, place: _Place) -> Term:
        target, source = term.parts
        if source.kind == "function" and target.kind == "name":
            place.names[target.text] = Definition(place.path, source)
            return NOTHING
        value = self._evaluate(source, place)
        is_empty = value is NOTHING or (value.kind == "list" and not value.parts)
        is_flag = value.is_literal and place.conditions and target.text in place.names
        if is_empty or is_flag:  # what it holds by the time it is used cannot be known
            value = Term("variable", target.text)
        if not _is_import(source):
            place.names.update(destructure(target, value))
        return Term("bind", "", (target, value))

    def _call(self, term: Term, place: _Place) -> Term:
        callee, spelling = term.parts[0], term.parts[0].dotted_name
        given = [self._evaluate(part, place) for part in term.parts[1:]]
        found = self._look_up(callee, place)
        if isinstance(found, Definition) and found.term.kind == "function":
            return self._follow(found, given, place) or Term("call", "", (callee, *given))
        if callee.kind == "member":
            callee = Term("member", callee.text, (self._evaluate(callee.parts[0], place),))
        elif callee.kind != "name" or (isinstance(found, Term) and found.kind != "variable"):
            callee = self._evaluate(callee, place)
        call = Term("call", "", (callee, *given), term.node)
        claims = read_call(call, spelling, self._dialect) or read_chain(call)
        if not claims and spelling != "expect" and re.fullmatch(self._dialect.helpers, spelling):
            claims = [Claim("unknown", make_list(*given), Term("name", callee.text))]
        self._record(claims, term.node, place)
        if _SORTS.fullmatch(spelling):
            self._sort_in_place(term, place)
        return call

    def _sort_in_place(self, call: Term, place: _Place) -> None:
        """After `x.sort()` or `sort.Ints(x)`, an assertion on `x` says nothing of its order."""
        for name in (*call.parts[0].parts, *call.parts[1:2]):
            value = place.names.get(name.text) if name.kind == "name" else None
            if isinstance(value, Term) and value.kind == "call":
                place.names[name.text] = make_call("sorted", value)

    def _assert(self, term: Term, place: _Place) -> Term:
        condition = self._evaluate(term.parts[0], place) if term.parts else NOTHING
        self._record(read_condition(condition), term.node, place)
        return NOTHING

    def _with(self, term: Term, place: _Place) -> Term:
        before = len(self._found)
        manager = self._evaluate(term.parts[0], place)
        place.names.update(destructure(term.parts[1], Term("entered", manager.callee)))
        expects = range(before, len(self._found))
        value = self._evaluate(
            term.parts[2], place.add_condition(control.swallows_failures(manager))
        )
        for at in expects:  # the body is what must raise
            if (found := self._found[at]).claim.relation == "raises":
                subject = value.parts[1] if value.kind == "bind" else value
                self._found[at] = found._replace(claim=found.claim._replace(subject=subject))
        return value

    def _if(self, term: Term, place: _Place) -> Term:
        condition, *branches = self._evaluate(term.parts[0], place), *term.parts[1:]
        known = decide(condition)
        fails = [control.fails(branch, self._dialect) for branch in branches]
        if any(fails):
            self._record(read_condition(condition, holds=not fails[0]), term.node, place)
        elif known is not None:
            taken = branches[0 if known else 1]
            self._evaluate(taken, place)
            return _LEFT if control.leaves(taken, self._dialect) else NOTHING
        inside = place.add_condition(not any(fails))
        for branch in branches:
            self._evaluate(branch, inside)
        return (
            _MAY_HAVE_LEFT
            if not any(fails) and control.leaves(branches[0], self._dialect)
            else NOTHING
        )

    def _try(self, term: Term, place: _Place) -> Term:
        is_optional = any(map(control.swallows_failures, term.parts))
        for at, part in enumerate(term.parts):
            self._evaluate(part, place.add_condition(is_optional and at == 0))
        return NOTHING

    def _operator(self, term: Term, place: _Place) -> Term:
        if term.text not in ("and", "or"):
            return self._evaluate_parts(term, place)
        parts = (self._evaluate(p, place.add_condition(at > 0)) for at, p in enumerate(term.parts))
        return Term(term.kind, term.text, tuple(parts), term.node)

    def _exit(self, term: Term, place: _Place) -> Term:
        return self._evaluate(term.parts[0], place) if term.parts else NOTHING

    def _loop(self, term: Term, place: _Place) -> Term:
        target, table = term.parts[0], self._evaluate(term.parts[1], place)
        rows = list_rows(table)
        if rows and control.breaks(term.parts[2]):
            rows = rows[:1]
        for at, row in enumerate([Term("each", "", (table,))] if rows is None else rows):
            inside = replace(place.enter(), rows=(*place.rows, row) if rows else place.rows)
            if target.kind == "pair":  # the loop gives a key and a value
                value = row if row.kind == "pair" else make_list(make_number(at), row)
                inside.names.update(destructure(make_list(*target.parts), value))
            else:
                inside.names.update(destructure(target, row))
            self._evaluate(term.parts[2], inside)
        return NOTHING

    _HANDLERS = {  # noqa: RUF012
        "name": _name, "member": _name, "function": _function, "block": _block, "bind": _bind,
        "call": _call, "assert": _assert, "with": _with, "if": _if, "exit": _exit, "loop": _loop,
        "try": _try, "operator": _operator,
    }  # fmt: skip
