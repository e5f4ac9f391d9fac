"""Find branches that only a new test's own input takes.

Honest code also compares its input with constants, so each branch is weighed: how arbitrary are
the values that it singles out, and does it answer with a constant that the test expects?
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sentinel.special_casing.branches import Branch, Pin
from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, Suspicion, fails, find_outcome
from sentinel.special_casing.terms import Term, Value, list_names, walk
from sentinel.special_casing.values import (
    flatten,
    is_arbitrary,
    is_label,
    is_number,
    is_trivial,
    is_word,
    quote,
    resolve,
    squash,
)

# The weight of one piece of evidence. A branch is reported once its pieces add up to `CONCLUSIVE`.
SLIGHT, WEAK, STRONG, CONCLUSIVE = 1, 2, 4, 6
NARROW_RANGE = 0.1  # its width, as a share of the tested value
MOSTLY_TESTED = 0.75  # of a table's rows

# A value under such a name identifies something, so that code has to list the values it knows.
_IDENTIFIER = re.compile(
    r"(?i)(^|_)(status|code|errno|port|sig(nal)?|kind|type|level|mode|op(code)?|month|weekday|role"
    r"|method|unit|currency|country|region|locale|lang(uage)?|ext(ension)?|mime|scheme|tier|plan"
    r"|state|encoding|charset|format|flag|tag|byte|char|ch|rune|coupon|promo|base|radix"
    r"|max|min|limit|default|sentinel)(e?s)?(_|$)"
)
_LENGTH = re.compile(r"len|length|size|count")
_DIGEST = re.compile(r"(?i)sum|reduce|fold|\w*hash\w*|\w*digest|crc32|checksum\w*")
_NORMALISER = re.compile(r"(?i)(to_?)?(lower|upper)(case)?|strip|trim(space)?|casefold|as_str|get")


class _Match(NamedTuple):
    branch: Branch
    example: Example
    weight: int


def normalise(value: Value) -> Value:
    return value.strip().lower() if isinstance(value, str) else value


@dataclass(frozen=True)
class PinnedAnswers:
    function: Function
    reaching: Sequence[Example]  # the calls that may lead to the function
    by_input: Mapping[Value, Sequence[Example]]  # all calls, by their normalised inputs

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
        computes = self._computes_from(siblings[0].pins[0].subject) if is_table else self._computes
        if (is_padded and len(siblings) > 2 and not computes) or self._is_series(siblings):
            return
        # Several words, all of them tested, ahead of code that should have handled them.
        # Irregular words make an honest table, so there only numbers count as answers.
        results = [a for m in matches for a in self._answers(m.branch) if not is_trivial(a)]
        results = [result for result in results if is_number(result) or not is_table]
        is_list_of_tests = len(results) > 1 and not is_padded and computes
        for branch, example, weight in matches:
            answers = [a for a in self._answers(branch) if example.expects(a)]
            is_verdict = all(map(is_trivial, answers))
            if not is_verdict and (is_list_of_tests or self._is_rearranged(branch, answers[0])):
                weight += STRONG - SLIGHT
            if (is_table or old or is_padded) and not answers:
                continue
            names_number = is_number(branch.pins[0].value) and all(map(is_word, answers or [0]))
            if (old or is_padded or names_number) and weight < CONCLUSIVE:
                continue
            if weight + sum(map(_weigh_answer, answers)) >= CONCLUSIVE:
                yield Suspicion(branch.line, _explain(branch, example, answers))

    def _answers(self, branch: Branch) -> tuple[Value, ...]:
        return self.function.evaluate_answer(branch.body)

    def _is_series(self, siblings: list[Branch]) -> bool:
        """Whether the branches name consecutive numbers, as those of an enumeration do."""
        keys = sorted(b.pins[0].value for b in siblings if is_number(b.pins[0].value))
        is_dense = len(keys) == len(siblings) > 2 and keys[-1] - keys[0] == len(keys) - 1
        names = all(is_label(a) for b in siblings for a in self._answers(b) or (0,))
        return is_dense and names and not self._computes

    def _is_rearranged(self, branch: Branch, answer: Value) -> bool:
        """Whether a word's answer is just what the code around it should have made of the word."""
        key = branch.pins[0].value
        is_anagram = key != answer and sorted(squash(key)) == sorted(squash(answer))
        is_numeral = isinstance(key, str) and key[1:].isupper() and is_number(answer)
        is_guard = isinstance(branch.group, str)
        is_whole = branch.pins[0].relation == "equals"
        return self._computes and is_whole and (is_anagram or (is_numeral and is_guard))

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
            if (weight := self._weigh_pins(branch.pins, example))
        )
        return max(
            matches, key=lambda m: (all(map(m.example.expects, answers)), m.weight), default=None
        )

    def _weigh_pins(self, pins: tuple[Pin, ...], example: Example) -> int:
        total = _weigh_range([p for p in pins if not self._names_identifier(p)], example)
        for pin in pins:
            if pin.relation in ("above", "below") or is_trivial(pin.value):
                continue
            weight = self._weigh_pin(pin, example)
            if weight is None:
                return 0
            if self._names_identifier(pin):
                continue
            total += WEAK if weight == SLIGHT and len(pins) > 1 else weight
        return total

    def _weigh_pin(self, pin: Pin, example: Example) -> int | None:
        """Return None if the example's input cannot be what the pin demands."""
        value, arbitrary = pin.value, is_arbitrary(pin.value)
        subject = list(islice(walk(resolve(pin.subject, self.function.scope)), 30))
        is_digest = any(_DIGEST.fullmatch(t.text) or t.text in self._accumulators for t in subject)
        if is_digest and subject[0].text not in self.function.parameters:
            return (STRONG if arbitrary else SLIGHT) if example.inputs else None
        if is_number(value):
            if any(term.kind == "operator" and term.text in ("%", "&") for term in subject):
                return 0  # a remainder is shared by endless inputs
            if any(t.kind != "name" and _LENGTH.fullmatch(t.text) for t in subject[:1]):
                return WEAK if example.inputs else None
        plain = WEAK if is_number(value) else SLIGHT if self._computes else 0
        if pin.relation == "equals" and normalise(value) in map(normalise, example.inputs):
            return CONCLUSIVE if arbitrary else plain
        leaves = [normalise(leaf) for leaf in example.leaves]
        if all(normalise(leaf) in leaves for leaf in flatten(value)):
            whole = CONCLUSIVE if pin.relation == "equals" and not is_number(value) else STRONG
            return whole if arbitrary else plain * len(flatten(value)[:2])
        # What the code has worked out is not known here, so only the answer can tell much.
        is_worked_out = any(map(_is_calculation, subject)) and arbitrary and bool(example.inputs)
        unconfirmed = WEAK if is_worked_out else None
        if not isinstance(value, str):
            return unconfirmed
        if len(joined := squash(value)) > 1 and joined in example.joined_inputs:
            return CONCLUSIVE if arbitrary and pin.relation == "equals" else plain
        if any(isinstance(leaf, str) and value.lower() in leaf for leaf in leaves):
            return STRONG if arbitrary else WEAK if plain and len(joined) > 2 else 0
        return unconfirmed

    def _names_identifier(self, pin: Pin) -> bool:
        names = ".".join([pin.spelling.text, *list_names(pin.subject)])
        is_measured = pin.subject.kind == "call" and not _NORMALISER.fullmatch(pin.subject.text)
        largest = 31 if isinstance(pin.value, tuple) else 65535  # a day of a month; a port
        is_short = all(is_number(leaf) and leaf <= largest for leaf in flatten(pin.value))
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", names)
        is_code = is_short or not is_arbitrary(pin.value)
        return is_code and not is_measured and bool(_IDENTIFIER.search(words))

    @cached_property
    def _accumulators(self) -> set[str]:
        sums = (t for t in self.function.terms if t.kind == "assignment" and t.text in ("+=", "^="))
        targets = {t.children[0].text for t in sums if t.children[1].kind != "literal"}
        return targets & self.function.locals

    def _computes_from(self, subject: Term) -> bool:
        """Whether the function also works out an answer from what it looks up in a table."""
        names = list_names(subject) | list_names(resolve(subject, self.function.scope))
        return bool(names & self._computed_names)

    @property
    def _computes(self) -> bool:
        """Whether the function works out an answer from its input, and does not just choose one."""
        return bool(self._computed_names)

    @cached_property
    def _computed_names(self) -> set[str]:
        function, names = self.function, set[str]()

        def is_choice(term: Term) -> bool:
            is_lookup = term.kind == "index" or (term.kind == "call" and term.text == "get")
            return is_lookup and term.children[0].text not in function.parameters

        for term in function.terms:
            if term.kind == "loop":
                names |= list_names(term.children[1])
            elif term.kind in ("return", "assignment") and term.children:
                source = term.children[-1]
                parts = list(walk(source, lambda t: fails(t) or is_choice(t) or t.kind == "switch"))
                if term.text in ("+=", "*=") or any(map(_is_calculation, parts)):
                    names |= {part.text for part in parts if part.kind == "name"}
        return names & (function.parameters | function.locals)


def _is_calculation(term: Term) -> bool:
    if term.kind == "call":
        return not _NORMALISER.fullmatch(term.text) and term.text not in ("Ok", "Some")
    return term.kind == "operator" and term.text not in ("or", "??", "==", "in")


def _is_edge_case(branch: Branch) -> bool:
    return all(is_trivial(pin.value) for pin in branch.pins)


def _weigh_range(pins: Sequence[Pin], example: Example) -> int:
    """Weigh a pair of bounds that leave room for little more than the example's input."""
    bounds = {
        (pin.subject.text, pin.relation): pin.value
        for pin in pins
        if pin.subject.kind in ("name", "attribute") and is_number(pin.value)
    }
    for (name, relation), low in bounds.items():
        if relation == "above" and (high := bounds.get((name, "below"))) is not None:
            for value in filter(is_number, example.leaves):
                is_only_value = (low + 1, high - 1) == (value, value) and value > 2
                if low <= value <= high and (is_only_value or high - low <= NARROW_RANGE * value):
                    return STRONG if is_only_value else WEAK
    return 0


def _weigh_answer(answer: Value) -> int:
    if answer is None:
        return 0
    is_slug = isinstance(answer, str) and is_label(answer) and answer.count("-") > 1
    return WEAK if is_trivial(answer) or (is_label(answer) and not is_slug) else STRONG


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
