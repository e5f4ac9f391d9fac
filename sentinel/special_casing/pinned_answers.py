"""Find branches that only a new test's own input takes.

Honest code also compares its input with constants, so each branch is weighed: how arbitrary are
the values that it singles out, and does it answer with a constant that the test expects?
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sentinel.special_casing.branches import Branch
from sentinel.special_casing.demands import Demand
from sentinel.special_casing.examples import Example
from sentinel.special_casing.general_rule import GeneralRule, is_calculation
from sentinel.special_casing.program import Function, Suspicion, fails, find_outcome
from sentinel.special_casing.terms import Term, Value, list_names, split_words
from sentinel.special_casing.values import (
    flatten,
    is_arbitrary,
    is_label,
    is_number,
    is_trivial,
    is_word,
    normalise,
    quote,
    squash,
)
from sentinel.special_casing.weights import (
    CONCLUSIVE,
    STRONG,
    is_reworking,
    weigh_answer,
    weigh_demands,
)

MOSTLY_TESTED = 0.75  # of a table's rows

# An input with such a name may be any word at all, so no list of words can serve it.
_ANY_WORD = re.compile(r"\b(word|noun|verb|phrase|sentence|surname|singular)\b")
_ROMAN_NUMERAL = re.compile(r"[IVXLCDM]+")


class _Match(NamedTuple):
    branch: Branch
    example: Example
    answers: tuple[Value, ...]  # the branch's constant answer, if the test expects it
    weight: int


@dataclass(frozen=True)
class PinnedAnswers:
    function: Function
    branches: Sequence[Branch]
    reaching: Sequence[Example]  # the calls that may lead to the function
    by_input: Mapping[Value, Sequence[Example]]  # all calls, by their normalised inputs

    @cached_property
    def _rule(self) -> GeneralRule:
        return GeneralRule(self.function)

    @cached_property
    def _demands(self) -> dict[Branch, list[Demand]]:
        return {
            branch: [Demand(pin, self._rule) for pin in branch.pins] for branch in self.branches
        }

    def find(self) -> Iterator[Suspicion]:
        groups: dict[Term | str, list[Branch]] = defaultdict(list)
        for branch in self.branches:
            if any(p.relation in ("equals", "contains") for p in branch.pins) or branch.pins[1:]:
                groups[branch.group].append(branch)
        for group in groups.values():
            yield from self._judge_group([b for b in group if not self._is_edge_case(b)])

    def _judge_group(self, siblings: list[Branch]) -> Iterator[Suspicion]:
        """Judge the rows of one table, or the branches that compare the same thing."""
        matches = [match for b in siblings if b.is_added and (match := self._match(b))]
        if not matches:
            return
        is_table = isinstance(siblings[0].group, Term)
        old = [b for b in siblings if not b.is_added and (is_table or self._answers(b))]
        if any(is_arbitrary(pin.value) for branch in old for pin in branch.pins[:1]):
            return  # it continues a list of such values
        is_padded = len(matches) < MOSTLY_TESTED * len(siblings)
        subject = siblings[0].pins[0].subject
        computes = self._rule.computes_from(subject) if is_table else self._rule.computes
        if len(matches) == len(siblings) and self._are_gamed_words(matches, computes):
            yield from (_explain(match) for match in matches)
            return
        if self._is_enumeration(siblings):
            return
        if not computes and (old or (is_padded and siblings[2:]) or self._is_catalogue(siblings)):
            return
        is_vouched_for = bool(old) or is_padded  # by siblings that no new test asked for
        needs_answer = is_vouched_for or (is_table and not computes)
        for match in (match for match in matches if match.answers or not needs_answer):
            if self._weigh(match, is_vouched_for) >= CONCLUSIVE:
                yield _explain(match)

    def _weigh(self, match: _Match, is_vouched_for: bool) -> int:
        branch, example, answers, weight = match
        demands = self._demands[branch]
        if answers == (None,) and is_number(branch.pins[0].value):
            return 0  # a sentinel, such as -9999 for a missing reading
        answer_weight = sum(weigh_answer(answer, demands, example) for answer in answers)
        is_numeric = all(squash(pin.value).isdigit() for pin in branch.pins)
        if is_numeric and answer_weight < STRONG and any(map(_is_name, answers)):
            # Numbers have names, such as "deuce", and so have the first bytes of a file.
            is_one_input = any(
                demand.is_on_calculation
                or (demand.is_arbitrary and normalise(demand.pin.value) in example.normal_inputs)
                for demand in demands
                if demand.pin.relation == "equals"
            )
            return weight if is_one_input else 0
        return weight if is_vouched_for else weight + answer_weight

    def _are_gamed_words(self, matches: list[_Match], computes: bool) -> bool:
        """Whether a list of just the tests' words stands where a rule should handle any word.

        An honest list of words is longer than its tests, or is all that the function knows.
        """
        if not all(map(_is_whole_word, matches)):
            return False
        pairs = [(match.branch.pins[0].value, match.answers[0]) for match in matches]
        names = split_words(*list_names(matches[0].branch.pins[0].subject))
        if pairs[1:] and _ANY_WORD.search(names) and (computes or not self._rule.refuses_others):
            return True
        if not computes or not all(match.weight for match in matches):
            return False
        if all(is_reworking(answer, key) or _is_numeral(key, answer) for key, answer in pairs):
            return True
        # Two words may well be names that the rule does not cover, as "black" and "white" are.
        results = [answer for _, answer in pairs if not isinstance(answer, bool | None)]
        needed = 3 if all(isinstance(r, str) or is_trivial(r) for r in results) else 2
        return bool(results) and len(pairs) >= needed and not self._rule.parses_number

    def _is_edge_case(self, branch: Branch) -> bool:
        if isinstance(branch.group, Term):  # a row counts towards its table, whatever its key
            return all(is_trivial(pin.value) for pin in branch.pins)
        return all(is_trivial(each.pin.value) or each.is_edge for each in self._demands[branch])

    def _answers(self, branch: Branch) -> tuple[Value, ...]:
        return self.function.evaluate_answer(branch.body)

    def _is_enumeration(self, siblings: list[Branch]) -> bool:
        """Whether a run of numbers gets names, as the court cards do."""
        keys = sorted(filter(is_number, (branch.pins[0].value for branch in siblings)))
        is_run = len(keys) == len(siblings) > 2 and keys[-1] - keys[0] == len(keys) - 1
        return is_run and all(is_label(a) for b in siblings for a in self._answers(b) or (0,))

    def _is_catalogue(self, siblings: list[Branch]) -> bool:
        """Whether the branches list what exists: names for numbers, states, or sizes on sale."""
        keys = [branch.pins[0].value for branch in siblings]
        answers = [answer for branch in siblings for answer in self._answers(branch) or (0,)]
        if is_calculation(siblings[0].pins[0].subject):
            return False
        if all(map(is_number, keys)):
            are_names = all(is_label(answer) and not str(answer).isupper() for answer in answers)
            are_round = all(is_number(key) and key % 10 == 0 for key in keys)
            return bool(keys[1:]) and (are_names or (are_round and self._rule.refuses_others))
        return all(map(is_label, keys)) and any(map(is_word, keys))

    def _match(self, branch: Branch) -> _Match | None:
        """Find the example that fits the branch best."""
        answers = self._answers(branch)
        keys = (normalise(leaf) for pin in branch.pins for leaf in flatten(pin.value)[:1])
        same_input = (example for key in keys for example in self.by_input.get(key, ()))
        # With no known chain of calls, only a telling answer links a test to this function.
        telling = [a for a in answers if is_arbitrary(a)]
        linked = [
            example
            for example in same_input
            if self.function.name == example.function or any(map(example.expects, telling))
        ]
        key = branch.pins[0].value
        matches = (
            _Match(branch, example, tuple(filter(example.expects, answers)), weight)
            for example in (*linked, *self.reaching)
            if (weight := weigh_demands(self._demands[branch], example))
            or (is_word(key) and normalise(key) in example.normal_inputs)
        )
        return max(matches, key=lambda match: (len(match.answers), match.weight), default=None)


def _is_whole_word(match: _Match) -> bool:
    pin = match.branch.pins[0]
    is_given = pin.relation == "equals" and normalise(pin.value) in match.example.normal_inputs
    return is_given and is_label(pin.value) and len(squash(pin.value)) > 1 and bool(match.answers)


def _is_name(answer: Value) -> bool:
    return is_label(answer) and not str(answer).isupper()


def _is_numeral(key: Value, answer: Value) -> bool:
    return isinstance(key, str) and bool(_ROMAN_NUMERAL.fullmatch(key)) and is_number(answer)


def _explain(match: _Match) -> Suspicion:
    branch, example, answers, _ = match
    keys = quote(*(pin.value for pin in branch.pins))
    place = "row" if isinstance(branch.group, Term) else "branch"
    if answers:
        result = f"answers with the constant {quote(*answers)}"
    else:
        result = "fails" if fails(find_outcome(branch.body)) else "treats it differently"
    message = (
        f"The {place} on line {branch.line} picks out an input by {keys}, and {result}."
        f" {example.describe()}, so it may pass while similar inputs still go wrong."
    )
    return Suspicion(branch.line, message)
