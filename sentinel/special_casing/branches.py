"""Find the branches that single out particular values: guards, cases and rows of tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sentinel.special_casing.conditions import (
    MAX_PINS,
    Alternatives,
    ConditionReader,
    Pin,
    read_pattern_text,
)
from sentinel.special_casing.origins import trace_origin
from sentinel.special_casing.program import Function, Program
from sentinel.special_casing.terms import Term, get_dotted_name, walk
from sentinel.special_casing.values import evaluate, resolve

_LOOKUP = re.compile(
    r"get|find(_map|Index|Last)?|filter|iter|into_iter|items|entries|binary_search\w*"
)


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
        self.judged: set[Term] = set()  # the tables and the constants of the branches so far
        self._conditions: set[Term] = set()  # that were read as a part of a larger one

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
                    self.judged.update(resolve(pin.spelling, function.scope) for pin in pins)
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
        reader = ConditionReader(self._program, function)
        if term.kind == "if":
            condition, consequence, alternative = term.children[:3]
            self._conditions.update(walk(condition))
            yield term, reader.read(condition, True), consequence
            otherwise = following if alternative.is_empty else alternative
            if not alternative.is_empty or following.kind == "return":
                yield term, reader.read(condition, False), otherwise
        elif term.kind == "switch":
            subject, body = term.children[0], following
            for case in reversed([t for t in term.children[1].items if t.kind == "case"]):
                body = body if case.children[1].is_empty else case.children[1]  # it falls through
                reader = ConditionReader(self._program, function)
                self._conditions.update(walk(case.children[0]))
                yield case, reader.read_case(subject, case.children[0]), body
        elif term.kind == "call" and term.text.lower().startswith("replace") and term.operands[2:]:
            subject, old, new = term.operands[-3:]
            if whole := _read_whole_text(resolve(old, function.scope)):
                yield term, [(Pin(subject, "equals", whole, old),)], new
        elif term not in self._conditions and _is_condition(term):
            # One part may settle a verdict ahead of the rest. All of them are the rule itself.
            self._conditions.update(walk(term))
            verdict = term.text == "or"
            is_settled = term.text in ("and", "or") and term in function.results
            for truth in (True, False):
                body = Term("literal", term.line, value=truth)
                is_ahead = is_settled and truth == verdict
                yield term, reader.read(term, truth), body if is_ahead else Term("block", term.line)

    def _find_rows(self, function: Function, term: Term) -> Iterator[Branch]:
        if term.kind == "index":
            source, subject = term.children
        elif term.kind == "call" and _LOOKUP.fullmatch(term.text) and term.operands:
            source, subject = term.operands[0], term.operands[:2][-1]
            subject = source if subject.kind == "function" else subject
        elif term.kind == "loop" and any(t.text == "==" for t in islice(walk(term), 50)):
            source = subject = term.children[1]
        else:
            return
        table = resolve(source, function.scope)
        if table.kind != "list" or table in self.judged:
            return
        is_scanned = subject is source  # as a table of thresholds or of replacements is
        if is_scanned and not any(
            t.text == "==" or "binary_search" in t.text for t in function.terms[:500]
        ):
            return
        if any(row.kind in ("pair", "list") for row in table.children):
            self.judged.add(table)
        origin = trace_origin(subject, function, self._program)
        for row in table.children:
            if row.kind not in ("pair", "list") or len(row.children) < 2:
                continue
            *keys, answer = row.children
            if all(key.kind == "pair" for key in row.children):
                answer = answer.children[1]
            pins = tuple(
                Pin(subject, "equals", value, source, origin)
                for key in keys[:MAX_PINS]
                for value in evaluate(key, function.scope) or (key.text,)
            )
            yield Branch(row.line, function.is_added(row), pins, answer, table)


def _is_condition(term: Term) -> bool:
    is_operator = term.kind == "operator" and term.text in ("and", "or", "==", "!=")
    return is_operator or (term.kind == "call" and term.text == "matches")


def _read_whole_text(old: Term) -> str:
    """Return what is replaced, if it is a phrase, or an anchored pattern for hardly any text."""
    text = old.text if old.kind == "pattern" else old.value
    if not isinstance(text, str):
        return ""
    if re.fullmatch(r"\^[^*+{|]+\$", text):
        return read_pattern_text(text)
    return text if re.search(r"\w \w", text) else ""
