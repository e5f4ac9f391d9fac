"""Read a condition as the demands that it makes of the input."""

import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Literal

from sentinel.special_casing.program import Function, Program, find_outcome
from sentinel.special_casing.terms import Term, Value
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
_QUANTIFIERS = ("any", "some", "all", "every")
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


class ConditionReader:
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
        search = resolve(left, self._scope)
        if search.kind == "call" and search.text == "indexOf" and len(search.operands) == 2:
            is_found = sign in (">", ">=") or (sign == "!=" and right.kind == "operator")
            return self._read_membership(*search.operands[::-1]) if is_found else [()]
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
        if truth and call.text in _QUANTIFIERS and call.children[1].items:
            return self._read_predicate(call)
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

    def _read_predicate(self, call: Term) -> Alternatives:
        """Read what `any` or `every` asks of the items. They may be held against a fixed list."""
        predicate = call.children[1].items[0]
        if predicate.kind == "function":
            predicate = find_outcome(predicate.children[2])
        for side in predicate.children if predicate.text == "==" else ():
            if side.kind == "index" and evaluate(side.children[0], self._scope):
                return self._pin(call.operands[0], "equals", side.children[0])
        return self.read(predicate, True)


def _either(parts: Sequence[Alternatives]) -> Alternatives:
    return [pins for part in parts for pins in part][:MAX_ALTERNATIVES] or [()]


def _combine(parts: Sequence[Alternatives]) -> Alternatives:
    choices = islice(product(*parts), MAX_ALTERNATIVES)
    return [tuple(pin for pins in choice for pin in pins)[:MAX_PINS] for choice in choices]
