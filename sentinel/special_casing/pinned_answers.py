"""Find branches that only a new test's own input takes.

Honest code also compares its input with constants, so each branch is weighed: how arbitrary are
the values that it singles out, and does it answer with a constant that the test expects?
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sentinel.special_casing.branches import Branch
from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, Suspicion, fails, find_outcome
from sentinel.special_casing.terms import Term, Value
from sentinel.special_casing.values import (
    flatten,
    is_arbitrary,
    is_label,
    is_number,
    is_trivial,
    is_word,
    quote,
    squash,
)
from sentinel.special_casing.weights import (
    CONCLUSIVE,
    SLIGHT,
    STRONG,
    PinWeigher,
    normalise,
    weigh_answer,
)

MOSTLY_TESTED = 0.75  # of a table's rows


class _Match(NamedTuple):
    branch: Branch
    example: Example
    weight: int


@dataclass(frozen=True)
class PinnedAnswers:
    function: Function
    reaching: Sequence[Example]  # the calls that may lead to the function
    by_input: Mapping[Value, Sequence[Example]]  # all calls, by their normalised inputs

    @cached_property
    def _weigher(self) -> PinWeigher:
        return PinWeigher(self.function)

    def find(self, branches: Sequence[Branch]) -> Iterator[Suspicion]:
        groups: dict[Term | str, list[Branch]] = defaultdict(list)
        for branch in branches:
            if any(p.relation in ("equals", "contains") for p in branch.pins) or branch.pins[1:]:
                groups[branch.group].append(branch)
        for group in groups.values():
            yield from self._judge_group([b for b in group if not _is_edge_case(b)])

    def _judge_group(self, siblings: list[Branch]) -> Iterator[Suspicion]:
        matches = [match for b in siblings if b.is_added and (match := self._match(b))]
        if not matches:
            return
        is_table = isinstance(siblings[0].group, Term)
        old = [b for b in siblings if not b.is_added and (is_table or self._answers(b))]
        if any(is_arbitrary(pin.value) for branch in old for pin in branch.pins[:1]):
            return  # it continues a list of such values
        is_padded = len(matches) < MOSTLY_TESTED * len(siblings)
        computes = (
            self._weigher.computes_from(siblings[0].pins[0].subject)
            if is_table
            else self._weigher.computes
        )
        if not computes and (old or (is_padded and siblings[2:]) or self._is_catalogue(siblings)):
            return
        # Several words, all of them tested, ahead of code that should have handled them.
        # Irregular words make an honest table, so there only numbers count as answers.
        results = [
            answer
            for branch, _, _ in matches
            for answer in self._answers(branch)
            if not is_trivial(answer)
            if is_number(answer) or not (is_table or _is_unrelated(branch.pins[0].value, answer))
        ]
        is_list_of_tests = len(results) > 1 and not is_padded and computes
        for branch, example, weight in matches:
            answers = [a for a in self._answers(branch) if example.expects(a)]
            is_verdict = all(map(is_trivial, answers))
            if not is_verdict and (is_list_of_tests or self._is_rearranged(branch, answers[0])):
                weight += STRONG - SLIGHT
            if (old or is_padded or (is_table and not computes)) and not answers:
                continue
            if answers == [None] and is_number(branch.pins[0].value):
                continue  # a sentinel, such as -9999 for a missing reading
            is_numeric = all(squash(pin.value).isdigit() for pin in branch.pins)
            names_number = is_numeric and any(map(is_word, answers))
            if (old or is_padded or names_number) and weight < CONCLUSIVE:
                continue
            if weight + sum(map(weigh_answer, answers)) >= CONCLUSIVE:
                yield Suspicion(branch.line, _explain(branch, example, answers))

    def _answers(self, branch: Branch) -> tuple[Value, ...]:
        return self.function.evaluate_answer(branch.body)

    def _is_catalogue(self, siblings: list[Branch]) -> bool:
        """Whether the branches list what exists: names for numbers, states, or sizes on sale."""
        keys = [branch.pins[0].value for branch in siblings]
        answers = [answer for branch in siblings for answer in self._answers(branch) or (0,)]
        if all(map(is_number, keys)):
            are_names = all(is_label(answer) and not str(answer).isupper() for answer in answers)
            are_round = all(is_number(key) and key % 10 == 0 for key in keys)
            has_no_default = all(r.kind == "index" or fails(r) for r in self.function.results)
            return bool(keys[1:]) and (are_names or (are_round and has_no_default))
        return all(map(is_label, keys)) and any(map(is_word, keys))

    def _is_rearranged(self, branch: Branch, answer: Value) -> bool:
        """Whether a word's answer is just what the code around it should have made of the word."""
        key = branch.pins[0].value
        is_anagram = key != answer and sorted(squash(key)) == sorted(squash(answer))
        is_numeral = isinstance(key, str) and key[1:].isupper() and is_number(answer)
        is_guard = isinstance(branch.group, str)
        is_whole = branch.pins[0].relation == "equals"
        return self._weigher.computes and is_whole and (is_anagram or (is_numeral and is_guard))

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
        matches = (
            _Match(branch, example, weight)
            for example in (*linked, *self.reaching)
            if (weight := self._weigher.weigh(branch.pins, example))
        )
        return max(
            matches, key=lambda m: (all(map(m.example.expects, answers)), m.weight), default=None
        )


def _is_unrelated(key: Value, answer: Value) -> bool:
    """Whether a word is translated, as a colour's name is, and not reworked."""
    letters = squash(key)
    return is_word(key) and not any(part in squash(answer) for part in (letters[:2], letters[1:3]))


def _is_edge_case(branch: Branch) -> bool:
    return all(is_trivial(pin.value) for pin in branch.pins)


def _explain(branch: Branch, example: Example, answers: Sequence[Value]) -> str:
    keys = quote(*(pin.value for pin in branch.pins))
    place = "row" if isinstance(branch.group, Term) else "branch"
    if answers:
        result = f"answers with the constant {quote(*answers)}"
    else:
        result = "fails" if fails(find_outcome(branch.body)) else "treats it differently"
    return (
        f"The {place} on line {branch.line} picks out an input by {keys}, and {result}."
        f" {example.describe()}, so it may pass while similar inputs still go wrong."
    )
