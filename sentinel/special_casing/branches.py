"""Find the branches that single out particular values: guards, cases and rows of tables."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Literal

from sentinel.special_casing.program import Function, Program, find_outcome
from sentinel.special_casing.terms import Term, Value, get_dotted_name, walk
from sentinel.special_casing.values import evaluate, is_number, resolve

MAX_ALTERNATIVES = 64  # of one condition
MAX_PINS = 8  # of one alternative
MAX_CONDITION_STEPS = 200

Relation = Literal["equals", "contains", "above", "below"]

_EQUALS = re.compile(r"(?i)(is|deep|strict)*_?(eq|equals?)(fold|_ignore_ascii_case)?|is_?close")
_CONTAINS = re.compile(
    r"(?i)(starts|ends)_?with|has(prefix|suffix)?|contains(_key)?|includes|(full)?match(string)?"
    r"|test|search"
)
_LOOKUP = re.compile(r"get|find|find_map|iter|items|entries")
_BOUNDS: dict[str, Relation] = {">": "above", ">=": "above", "<": "below", "<=": "below"}
_OPPOSITES = {"==": "!=", "in": "not in", "and": "or", "<": ">=", ">": "<="}
_OPPOSITES |= {b: a for a, b in _OPPOSITES.items()}


@dataclass(frozen=True)
class Pin:
    """A demand that some part of the input be, hold or lie beyond a constant."""

    subject: Term
    relation: Relation
    value: Value
    spelling: Term  # the constant as the code has it, perhaps a name


Alternatives = list[tuple[Pin, ...]]  # any of them, with all of its pins


@dataclass(frozen=True, eq=False)
class Branch:
    line: int
    is_added: bool
    pins: tuple[Pin, ...]
    body: Term
    group: Term | str  # its table, or what it and its siblings compare


class BranchFinder:
    """Each table is read once, for the first function that looks something up in it."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._tables: set[Term] = set()

    def find(self, function: Function) -> Iterator[Branch]:
        pending: list[tuple[Term, tuple[Pin, ...], Term]] = []
        pending.append((function.body, (), Term("block", function.term.line)))
        while pending:
            term, outer, following = pending.pop()
            if term.kind == "function" and term.text:
                continue
            inner = outer
            for place, alternatives, body in self._find_choices(function, term, following):
                for pins in filter(None, alternatives):
                    is_added = function.is_added(place) or any(
                        function.is_added(pin.spelling) for pin in pins
                    )
                    group = get_dotted_name(pins[0].subject)
                    yield Branch(place.line, is_added, (*pins, *outer), body, group)
                if term.kind == "if" and body is term.children[1] and len(alternatives) == 1:
                    inner = (*alternatives[0], *outer)[:MAX_PINS]
            yield from self._find_rows(function, term)
            after = (*term.children[1:], following) if term.kind == "block" else ()
            pending += [
                (child, inner if i == 1 else outer, after[i] if after else following)
                for i, child in enumerate(term.children)
            ]

    def _find_choices(
        self, function: Function, term: Term, following: Term
    ) -> Iterator[tuple[Term, Alternatives, Term]]:
        reader = _ConditionReader(self._program, function)
        if term.kind == "if":
            condition, consequence, alternative = term.children[:3]
            yield term, reader.read(condition, True), consequence
            otherwise = following if alternative.is_empty else alternative
            if not alternative.is_empty or following.kind == "return":
                yield term, reader.read(condition, False), otherwise
        elif term.kind == "switch":
            subject, body = term.children[0], following
            for case in reversed([t for t in term.children[1].items if t.kind == "case"]):
                body = body if case.children[1].is_empty else case.children[1]  # it falls through
                reader = _ConditionReader(self._program, function)
                yield case, reader.read_case(subject, case.children[0]), body
        elif term.kind == "call" and term.text.lower().startswith("replace") and term.operands[2:]:
            subject, old, new = term.operands[-3:]
            if isinstance(old.value, str) and re.search(r"\w \w", old.value):  # a whole phrase
                yield term, [(Pin(subject, "equals", old.value, old),)], new
        elif term.kind == "return" and term.children:
            for truth in (True, False):
                body = Term("literal", term.line, value=truth)
                if (result := term.children[0]).kind == "operator" and result.text in ("and", "or"):
                    yield term, reader.read(result, truth), body

    def _find_rows(self, function: Function, term: Term) -> Iterator[Branch]:
        if term.kind == "index":
            source, subject = term.children
        elif term.kind == "call" and _LOOKUP.fullmatch(term.text) and term.operands:
            source, subject = term.operands[0], term.operands[:2][-1]
        elif term.kind == "loop" and any(t.text == "==" for t in islice(walk(term), 50)):
            source = subject = term.children[1]
        else:
            return
        table = resolve(source, function.scope)
        if table.kind != "list" or table in self._tables:
            return
        is_scanned = subject is source  # as a table of thresholds or of replacements is
        if is_scanned and not any(t.text in ("==", "find") for t in function.terms[:500]):
            return
        self._tables.add(table)
        for row in table.children:
            if row.kind not in ("pair", "list") or len(row.children) < 2:
                continue
            *keys, answer = row.children
            if all(key.kind == "pair" for key in row.children):
                answer = answer.children[1]
            pins = tuple(
                Pin(subject, "equals", value, source)
                for key in keys[:MAX_PINS]
                for value in evaluate(key, function.scope) or (key.text,)
            )
            yield Branch(row.line, function.is_added(row), pins, answer, table)


class _ConditionReader:
    """Rewrite a condition as alternatives of pins. What it cannot read demands nothing."""

    def __init__(self, program: Program, function: Function) -> None:
        self._program, self._scope = program, function.scope
        self._steps = iter(range(MAX_CONDITION_STEPS))

    def read(self, term: Term, truth: bool) -> Alternatives:
        if next(self._steps, None) is None:
            return [()]
        if term.kind == "name" and term.text in self._scope:
            return self.read(self._scope[term.text], truth)
        if term.kind == "call":
            return self._read_call(term, truth)
        if term.kind != "operator":
            return [()]
        if term.text == "not" and term.children:
            return self.read(term.children[0], not truth)
        sign = term.text if truth else _OPPOSITES.get(term.text, "")
        if sign in ("and", "or"):
            parts = [self.read(child, truth) for child in term.children]
            return _combine(parts) if sign == "and" else _either(parts)
        if len(term.children) != 2:
            return [()]
        left, right = term.children
        if sign == "in":
            return self._read_membership(left, right)
        if sign == "==":
            return self._read_pattern(*self._order(left, right))
        return self._read_bound(sign, left, right) if sign in _BOUNDS else [()]

    def read_case(self, subject: Term, patterns: Term) -> Alternatives:
        if subject.is_empty or subject.value is True:
            return _either([self.read(pattern, True) for pattern in patterns.items])
        if patterns.kind == "block" and len(patterns.children) == 2 and subject.kind != "list":
            pattern, guard = patterns.children
            return _combine([self._read_pattern(subject, pattern), self.read(guard, True)])
        whole = self._read_pattern(subject, replace(patterns, kind="list", children=patterns.items))
        each = [self._read_pattern(subject, pattern) for pattern in patterns.items]
        return whole if subject.kind == "list" and len(each) > 1 else _either(each)

    def _order(self, left: Term, right: Term) -> tuple[Term, Term]:
        return (right, left) if evaluate(left, self._scope) else (left, right)

    def _read_pattern(self, subject: Term, constant: Term) -> Alternatives:
        if constant.kind == "operator" and constant.text == "|":
            return _either([self._read_pattern(subject, c) for c in constant.children])
        if constant.kind == "operator" and constant.text.startswith(".."):
            ends = zip(("above", "below"), constant.children, strict=False)
            return _combine([self._pin(subject, relation, end) for relation, end in ends])  # type: ignore[arg-type]
        if constant.kind == "call" and constant.text == "stringify":
            constant = constant.operands[-1]
        return self._pin(subject, "equals", constant)

    def _pin(self, subject: Term, relation: Relation, constant: Term) -> Alternatives:
        values = evaluate(constant, self._scope)
        if (pattern := resolve(constant, self._scope)).kind == "pattern":
            values = (pattern.text,)
        return [tuple(Pin(subject, relation, value, constant) for value in values)]

    def _read_bound(self, sign: str, left: Term, right: Term) -> Alternatives:
        subject, constant = self._order(left, right)
        if subject.kind == "call" and subject.text.lower() == "abs" and subject.operands:
            # `abs(x - 1.005) < 1e-9` is how floats are compared.
            gap = next((t for t in subject.operands if t.text == "-" and t.children[1:]), None)
            limit = evaluate(constant, self._scope)
            if gap and sign[0] == "<" and any(is_number(v) and v < 1 for v in limit):
                return self._read_pattern(*self._order(*gap.children))
        sign = sign if subject is left else sign.translate(str.maketrans("<>", "><"))
        return self._pin(subject, _BOUNDS[sign], constant)

    def _read_membership(self, item: Term, container: Term) -> Alternatives:
        members = resolve(container, self._scope)
        if members.kind == "operator" and members.text.startswith(".."):
            return self._read_pattern(item, members)
        if members.kind != "list":
            return self._pin(container, "contains", item)
        keys = (m for m in members.children[:MAX_ALTERNATIVES] if m.kind != "pair")
        return _either([self._pin(item, "equals", key) for key in keys])

    def _read_call(self, call: Term, truth: bool) -> Alternatives:
        if (helper := self._program.by_name.get(call.text)) and len(helper.results) == 1:
            names = (parameter.text for parameter in helper.term.children[1].items)
            given = zip(names, call.children[1].items, strict=False)
            constants = {n: resolve(a, self._scope) for n, a in given if evaluate(a, self._scope)}
            outer, self._scope = self._scope, ChainMap(constants, helper.scope)  # type: ignore[arg-type]
            found = self.read(find_outcome(helper.results[0]), truth)
            self._scope = outer
            return found
        if not truth or len(call.operands) < 2:
            return [()]
        first, second = call.operands[-2:]
        if call.text == "matches":
            return self._read_pattern(first, second)
        if _EQUALS.fullmatch(call.text):
            return self._read_pattern(*self._order(first, second))
        if not _CONTAINS.fullmatch(call.text):
            return [()]
        if resolve(first, self._scope).kind == "pattern" or call.operands[0].text == "re":
            [pins] = self._pin(second, "contains", first)
            return [tuple(replace(p, value=re.sub(r"[\\^$]", "", str(p.value))) for p in pins)]
        return self._read_membership(second, first)


def _either(parts: Sequence[Alternatives]) -> Alternatives:
    return [pins for part in parts for pins in part][:MAX_ALTERNATIVES] or [()]


def _combine(parts: Sequence[Alternatives]) -> Alternatives:
    choices = islice(product(*parts), MAX_ALTERNATIVES)
    return [tuple(pin for pins in choice for pin in pins)[:MAX_PINS] for choice in choices]
