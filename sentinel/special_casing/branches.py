"""Find the branches that single out particular values: guards, cases and rows of tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sentinel.special_casing.conditions import MAX_PINS, Alternatives, ConditionReader, Pin
from sentinel.special_casing.program import Function, Program
from sentinel.special_casing.terms import Term, get_dotted_name, walk
from sentinel.special_casing.values import evaluate, resolve

_LOOKUP = re.compile(r"get|find|find_map|iter|items|entries")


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
        reader = ConditionReader(self._program, function)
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
                reader = ConditionReader(self._program, function)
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
