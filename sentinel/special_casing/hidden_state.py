"""Find a function that answers by how often it was called, and not by what it was given.

An honest count is wanted for itself: it is an id or a number of attempts, other code reads it, or a
test repeats a call to show it. A hidden one only tells one call of a test from the next.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sentinel.special_casing.counters import CONSUMES, CallCounter, find_counters
from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, Program, Suspicion, fails, find_outcome
from sentinel.special_casing.terms import Term, Value, list_names, split_words, walk
from sentinel.special_casing.values import (
    evaluate,
    flatten,
    is_label,
    is_number,
    is_trivial,
    resolve,
)

_TESTS = ("==", "!=", "<", "<=", ">", ">=", "in", "not", "%", "&")
_ARITHMETIC = ("*", "**", "<<", "-", "/", "//", "^")
_FORMATS = re.compile(r"format|Sprintf?|str|String|Itoa")
_CONSTRUCTOR = re.compile(r"__init__|constructor|new|New\w*|default")
# What limits, lockouts and guards against recursion count.
_LIMITED = re.compile(
    r"\b(attempts?|(re)?tries|fail\w*|errors?|strikes|remaining|left|tokens|credits|quota|stock"
    r"|depth|active|refs?)\b"
)
# A test or a function with such a name is about a series of calls.
_ABOUT_SERIES = re.compile(
    r"\b(rotat\w+|robin|turns?|cycl\w+|alternat\w+|stripe\w*|sampl\w+|throttl\w+|lock(s|ed|out)"
    r"|once|twice|again|repeat\w*|consecutive|successive|sequen\w+|unique|distinct|ids?|calls?"
    r"|every (other|n|second|third|\w+th)|nth|first (time|use|visit)|cach\w+|memo\w*)\b"
)


def find_hidden_state(
    function: Function, examples: Sequence[Example], program: Program
) -> Iterator[Suspicion]:
    examples = [example for example in examples if example.inputs]
    if not examples or not (function.parameters or function.is_method):
        return  # without input, a function that steps through values is an honest generator
    for counter in find_counters(function, program):
        if term := _CounterUse(function, counter, examples, program).find_misuse():
            message = (
                f"Line {term.line} makes the result depend on how often `{function.name}` was"
                f" called before, through `{counter.name}`. {examples[0].describe()}, so it may"
                " pass only because of the order of its calls."
            )
            yield Suspicion(term.line, message)
            return


@dataclass(frozen=True)
class _CounterUse:
    function: Function
    counter: CallCounter
    examples: Sequence[Example]
    program: Program

    def find_misuse(self) -> Term | None:
        if self.counter.is_owned and self._is_limit:
            return None
        for term in filter(self.function.is_added, self.function.terms):
            if self._replays_answers(term) or self._singles_out_call(term):
                return term
            if self._steers_result(term) and not self._is_accounted_for:
                return term
        return None

    def _replays_answers(self, term: Term) -> bool:
        """Whether the calls take the constants of a list one after another."""
        if term.kind == "index":
            source, keys = term.children[0], term.children[1:]
        elif term.kind == "call" and (term.text in ("get", "at") or CONSUMES.fullmatch(term.text)):
            source, keys = (*term.operands, term)[0], term.operands[1:2]
        else:
            return False
        function, is_taken = self.function, source.text == self.counter.name
        if not function.parameters or not (is_taken or any(map(self.counter.is_in, keys))):
            return False
        table = resolve(source, function.constants if is_taken else function.scope)
        rows = table.children[:20] if table.kind == "list" else ()
        if len(rows) < 2 or (is_taken and rows[0].kind == "pair"):  # that is a table of counts
            return False
        answers = (row.children[1] if row.kind == "pair" else row for row in rows)
        values = tuple(value for answer in answers for value in evaluate(answer, function.scope))
        if values and all(isinstance(leaf, int | float) for leaf in flatten(values)):
            # Numbers that are only added to the result do not stand in the test.
            return any(map(self._is_expected, values)) or not self._is_accounted_for
        goes_round = term.text == "next" or any(part.sign == "%" for part in walk(term))
        is_round_robin = goes_round and bool(function.used_parameters)
        return any(map(self._is_expected, values)) and not is_round_robin

    def _singles_out_call(self, term: Term) -> bool:
        """Whether one call, known by its number, gets a constant that a test expects."""
        if term.kind == "switch" and self.counter.is_in(term.children[0]):
            bodies = [case.children[1] for case in term.children[1].items if case.kind == "case"]
        elif term.kind == "if" and self._list_equated_numbers(term.children[0]):
            bodies = [term.children[1]]
        else:
            return False
        answers = (answer for body in bodies for answer in self.function.evaluate_answer(body))
        return any(self._is_expected(a) and not (is_trivial(a) or is_label(a)) for a in answers)

    def _steers_result(self, term: Term) -> bool:
        """Whether the count chooses or alters a result. To hand it out, as an id, is neither."""
        if term.kind in ("if", "switch") and self.counter.is_in(condition := term.children[0]):
            branches = term.children[1].items if term.kind == "switch" else term.children[1:3]
            bodies = [
                branch.children[1] if branch.kind == "case" else branch for branch in branches
            ]
            bodies = [body for body in bodies if self._gives_result(term, body)]
            if self.counter.kind == "flag" and term not in self.function.returned:
                # Otherwise it marks work that is done once, such as loading.
                answers = (a for body in bodies for a in self.function.evaluate_answer(body))
                return any(map(is_number, answers)) and not self.counter.is_owned
            is_first_use = self._is_first_use(condition)
            return bool(bodies) and not is_first_use and not self._takes_turns(condition, bodies)
        if (
            term not in self.function.returned
            or term in self._passed_over
            or not self.counter.is_in(term)
        ):
            return False
        if term.kind == "index":
            return self.counter.is_in(term.children[1]) or self.counter.kind == "log"
        if term.kind == "call" and term.children[0].kind in ("call", "index"):
            return self.counter.is_in(term.children[0])  # it chooses the function to call
        if term.sign in _ARITHMETIC:
            return bool(list_names(term) & self.function.parameters)
        if term.sign in _TESTS:
            return not self._is_first_use(term)
        is_toggle = self.counter.kind == "toggle" and (term.sign or not self.counter.is_owned)
        return bool(is_toggle) or (term.kind in ("name", "attribute") and self._ignores_input)

    def _gives_result(self, choice: Term, body: Term) -> bool:
        if body.is_empty or fails(find_outcome(body)):
            return False
        return choice in self.function.returned or any(
            (step.kind == "return" and step.children and not step.children[0].is_null)
            or (
                step in self.function.returned and step.children[0].text not in self.counter.aliases
            )
            for step in body.items
            if step.kind in ("return", "assignment")
        )

    def _is_first_use(self, condition: Term) -> bool:
        """An object may well treat its first use apart, as for a header or a first sample."""
        return self.counter.is_owned and self._list_equated_numbers(condition) in ([0], [1])

    def _takes_turns(self, condition: Term, bodies: Sequence[Term]) -> bool:
        """Whether labels alternate, as players and the stripes of a table do."""
        answers = [answer for body in bodies for answer in self.function.evaluate_answer(body)]
        are_labels = bool(answers) and all(map(is_label, answers))
        goes_round = any(term.sign == "%" for term in walk(condition))
        return are_labels and goes_round and not self._ignores_input

    def _list_equated_numbers(self, condition: Term) -> list[float]:
        return [
            value
            for term in walk(condition)
            if term.sign in ("==", "in") and self.counter.is_in(term)
            if not any(side.sign == "%" for side in term.children)
            for side in term.children
            if not self.counter.is_in(side)
            for value in flatten(evaluate(side, self.function.scope))
            if is_number(value)
        ]

    def _is_expected(self, answer: Value) -> bool:
        return any(example.expects(answer) for example in self.examples)

    @cached_property
    def _passed_over(self) -> set[Term]:
        """Conditions, which are judged with their branches, and places in an object's own data."""
        terms = self.function.terms
        roots = [term.children[0] for term in terms if term.kind in ("if", "switch")]
        if self.counter.is_owned and self.counter.kind == "count":
            roots += [t for t in terms if t.kind == "index" and t.children[0].kind == "attribute"]
        return {term for root in roots for term in walk(root)}

    @property
    def _is_limit(self) -> bool:
        return bool(_LIMITED.search(split_words(self.counter.name)))

    @cached_property
    def _ignores_input(self) -> bool:
        """Whether the tests vary an argument that the function never reads."""
        return len(set(self._calls)) > 1 and not self.function.used_parameters

    @cached_property
    def _calls(self) -> list[tuple[str, Value]]:
        names = {self.function.name} & {e.function for e in self.examples}
        direct = (e for e in self.examples if not names or e.function in names)
        return [(e.test, (e.arguments, e.row)) for e in direct if e.arguments or e.row]

    @cached_property
    def _is_accounted_for(self) -> bool:
        """Whether the change shows that the order of the calls is meant to matter."""
        function, counter = self.function, self.counter
        names = split_words(function.name, *{example.test for example in self.examples})
        if not function.parameters or _ABOUT_SERIES.search(names) or self._is_shown:
            return True
        if counter.is_owned and (self._has_setting or self._is_used_elsewhere):
            return True
        if any(number > 1 for number in self._list_equated_numbers(function.body)):
            return False  # it waits for the second call, or for the third
        repeats_call = len(set(self._calls)) < len(self._calls)
        return self._is_limit or repeats_call or (counter.is_owned and len(self._calls) < 2)

    @property
    def _is_shown(self) -> bool:
        """Whether the count itself is written into a result, as it is into a unique name."""
        calls = [term for term in self.function.returned if term.kind == "call"]
        passed = {call.children[1] for call in calls if not _FORMATS.fullmatch(call.text)}
        holders = (
            t for t in self.function.returned if t.kind in ("list", "pair") or t.sign == "format"
        )
        parts = (part for holder in holders if holder not in passed for part in holder.children)
        return any(part.text in self.counter.aliases for part in parts)

    @property
    def _has_setting(self) -> bool:
        """Whether the count is held against a limit or a size that has a name."""
        known = self.counter.aliases | {"self", "this"}
        return any(
            list_names(side) - known
            for term in self.function.terms
            if term.sign in _TESTS and self.counter.is_in(term)
            for side in term.children
            if not self.counter.is_in(side)
        )

    @property
    def _is_used_elsewhere(self) -> bool:
        return any(
            term.text == self.counter.name
            for other in self.program.functions
            if other.file is self.function.file and other.name not in self.counter.aliases
            if other is not self.function and other.name and not _CONSTRUCTOR.fullmatch(other.name)
            if other.term.line not in other.file.added_tests
            for term in other.terms
        )
