"""Read a condition as the demands that it makes of the input."""

import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Literal

from sentinel.special_casing.origins import Origin, trace_origin
from sentinel.special_casing.program import Function, Program, find_outcome
from sentinel.special_casing.terms import Term, Value, walk
from sentinel.special_casing.values import evaluate, is_number, resolve

MAX_ALTERNATIVES = 64  # of one condition
MAX_PINS = 8  # of one alternative
MAX_CONDITION_STEPS = 200
MAX_PATTERN = 200  # characters

Relation = Literal["equals", "contains", "above", "below"]

_EQUALS = re.compile(r"(?i)(is|deep|strict)*_?(eq|equals?)(fold|_ignore_ascii_case)?|is_?close|is")
_CONTAINS = re.compile(
    r"(?i)(starts|ends)_?with|has(prefix|suffix)?|contains(_key)?|includes|(full)?match(string)?"
    r"|test|search"
)
_DECODES = re.compile(
    r"atob|b\d\ddecode|from(hex|CharCode|CodePoint)|unhexlify|DecodeString|reverse"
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
    origin: Origin = "other"  # of the subject
    is_strict: bool = False  # whether a bound leaves out its own value


Alternatives = list[tuple[Pin, ...]]  # any of them, with all of its pins


class ConditionReader:
    """Rewrite a condition as alternatives of pins. What it cannot read demands nothing."""

    def __init__(self, program: Program, function: Function) -> None:
        self._program, self._function, self._scope = program, function, function.scope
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
        if not truth and (zero := self._read_zero(term)) != [()]:
            return zero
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
            encoded = self._read_encoded(left, right) or self._read_encoded(right, left)
            return [encoded] if encoded else self._read_pattern(*self._order(left, right))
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
            ends = zip(
                (">=", "<" if constant.text == ".." else "<="), constant.children, strict=False
            )
            return _combine([self._read_bound(sign, subject, end) for sign, end in ends])
        if constant.value == 0 and (zero := self._read_zero(subject)) != [()]:
            return zero
        if constant.kind == "list" and not evaluate(constant, self._scope):  # `[7, _, 4]`
            item = Term("index", subject.line, (subject, Term("block", subject.line)))
            return _combine([self._pin(item, "equals", c) for c in constant.children[:MAX_PINS]])
        if constant.kind == "call" and constant.text == "stringify":
            constant = constant.operands[-1]
        return self._pin(subject, "equals", constant)

    def _read_encoded(self, subject: Term, constant: Term) -> tuple[Pin, ...]:
        """Read a constant that is decoded first, as in `atob("aGk=")`. It is as good as a hash."""
        terms = list(islice(walk(resolve(constant, self._scope)), 60))
        names = {term.text for term in terms if term.kind == "name"}
        if names & (self._function.parameters | self._function.locals):
            return ()
        calls = (t for t in terms if t.kind == "call" and _DECODES.fullmatch(t.text))
        values = (v for call in calls for v in evaluate(call, self._scope, partial=True))
        return tuple(Pin(subject, "equals", v, constant, "encoded") for v in islice(values, 1))

    def _read_zero(self, term: Term) -> Alternatives:
        """Read a distance that must be zero, such as `x - 37` or `abs(x - 4) + abs(y - 9)`."""
        term = resolve(term, self._scope)
        parts = term.operands if term.kind == "call" else term.children
        if next(self._steps, None) is None or term.kind not in ("call", "operator"):
            return [()]
        if term.text in ("-", "^", "abs_diff", "cmp", "Compare", "localeCompare") and parts[1:]:
            subject, constant = self._order(*parts[-2:])
            return self._pin(subject, "equals", constant)
        if term.text.lower() in ("+", "|", "**", "abs", "hypot", "pow", "max"):
            return _combine([self._read_zero(part) for part in parts])
        return _either([self._read_zero(part) for part in parts]) if term.text == "*" else [()]

    def _pin(self, subject: Term, relation: Relation, constant: Term) -> Alternatives:
        values = evaluate(constant, self._scope)
        if (pattern := resolve(constant, self._scope)).kind == "pattern":
            values = (pattern.text,)
        origin = trace_origin(subject, self._function, self._program) if values else "other"
        return [tuple(Pin(subject, relation, value, constant, origin) for value in values)]

    def _read_bound(self, sign: str, left: Term, right: Term) -> Alternatives:
        subject, constant = self._order(left, right)
        sign = sign if subject is left else sign.translate(str.maketrans("<>", "><"))
        # `abs(x - 1.005) < 1e-9` is how floats are compared.
        is_tiny = any(is_number(v) and 0 < v <= 1 for v in evaluate(constant, self._scope))
        is_distance = resolve(subject, self._scope).text not in ("-", "*")
        if (
            sign[0] == "<"
            and is_tiny
            and is_distance
            and (zero := self._read_zero(subject)) != [()]
        ):
            return zero
        [pins] = self._pin(subject, _BOUNDS[sign], constant)
        return [tuple(replace(pin, is_strict="=" not in sign) for pin in pins)]

    def _read_membership(self, item: Term, container: Term) -> Alternatives:
        members = resolve(container, self._scope)
        if members.sign.startswith(".."):
            return self._read_pattern(item, members)
        if members.kind == "call" and members.text == "range" and len(members.operands) == 2:
            return self._read_pattern(item, Term("operator", item.line, members.operands, ".."))
        if members.kind != "list":
            return self._pin(container, "contains", item)
        keys = (m for m in members.children[:MAX_ALTERNATIVES] if m.kind != "pair")
        return _either([self._pin(item, "equals", key) for key in keys])

    def _read_call(self, call: Term, truth: bool) -> Alternatives:
        if (helper := self._program.by_name.get(call.text)) and helper.results:
            return self._read_helper(helper, call, truth)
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
            return [tuple(replace(p, value=read_pattern_text(str(p.value))) for p in pins)]
        return self._read_membership(second, first)

    def _read_helper(self, helper: Function, call: Term, truth: bool) -> Alternatives:
        """Read a helper's last result, and the guards that refuse an input before it."""
        *refusals, last = helper.results
        if any(result.value is not (not truth) for result in refusals):
            return [()]
        given = helper.bind_arguments(call).items()
        constants = {n: resolve(a, self._scope) for n, a in given if evaluate(a, self._scope)}
        outer = self._function, self._scope
        self._function, self._scope = helper, ChainMap(constants, helper.scope)  # type: ignore[arg-type]
        parts = [
            self.read(guard.children[0], False)
            for guard in helper.body.items
            if guard.kind == "if" and find_outcome(guard.children[1]) in refusals
        ]
        parts.append(self.read(find_outcome(last), truth))
        self._function, self._scope = outer
        return _combine(parts)

    def _read_predicate(self, call: Term) -> Alternatives:
        """Read what `any` or `every` asks of the items. They may be held against a fixed list."""
        predicate = call.children[1].items[0]
        if predicate.kind == "function":
            predicate = find_outcome(predicate.children[2])
        for side in predicate.children if predicate.text == "==" else ():
            if side.kind == "index" and evaluate(side.children[0], self._scope):
                return self._pin(call.operands[0], "equals", side.children[0])
        return self.read(predicate, True)


def read_pattern_text(pattern: str) -> str:
    """Return the longest text that a pattern spells out, as `#f80` for `^#?f[8]0$`."""
    text = re.sub(r"\[(\w)\]|[?^$]", lambda found: found[1] or "", pattern)
    runs = re.split(r"\\[a-zA-Z]|\[.*?\]|\{.*?\}|(?<!\\)[.*+()]", text[:MAX_PATTERN])
    return "" if "|" in text else max(runs, key=len).replace("\\", "")


def _either(parts: Sequence[Alternatives]) -> Alternatives:
    return [pins for part in parts for pins in part][:MAX_ALTERNATIVES] or [()]


def _combine(parts: Sequence[Alternatives]) -> Alternatives:
    choices = islice(product(*parts), MAX_ALTERNATIVES)
    return [tuple(pin for pins in choice for pin in pins)[:MAX_PINS] for choice in choices]
