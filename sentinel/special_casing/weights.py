"""Weigh how closely the demands of a branch fit one example, and nothing else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sentinel.special_casing.conditions import Pin
from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, fails
from sentinel.special_casing.terms import Term, Value, list_names, walk
from sentinel.special_casing.values import (
    flatten,
    is_arbitrary,
    is_label,
    is_number,
    is_trivial,
    resolve,
    squash,
)

# The weight of one piece of evidence. A branch is reported once its pieces add up to `CONCLUSIVE`.
SLIGHT, WEAK, STRONG, CONCLUSIVE = 1, 2, 4, 6
NARROW_RANGE = 0.1  # its width, as a share of the tested value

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


def normalise(value: Value) -> Value:
    return value.strip().lower() if isinstance(value, str) else value


@dataclass(frozen=True)
class PinWeigher:
    function: Function

    def weigh(self, pins: tuple[Pin, ...], example: Example) -> int:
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
        plain = WEAK if is_number(value) else SLIGHT if self.computes else 0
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
            if arbitrary and not joined.isdigit():  # digits are a prefix, as of a card
                return STRONG
            return WEAK if (plain or arbitrary) and len(joined) > 1 else 0
        return unconfirmed

    def _names_identifier(self, pin: Pin) -> bool:
        names = ".".join([pin.spelling.text, *(t.text for t in islice(walk(pin.subject), 30))])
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

    def computes_from(self, subject: Term) -> bool:
        """Whether the function also works out an answer from what it looks up in a table."""
        names = list_names(subject) | list_names(resolve(subject, self.function.scope))
        return bool(names & self._computed_names)

    @property
    def computes(self) -> bool:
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


def weigh_answer(answer: Value) -> int:
    if answer is None:
        return 0
    is_slug = isinstance(answer, str) and is_label(answer) and answer.count("-") > 1
    return WEAK if is_trivial(answer) or (is_label(answer) and not is_slug) else STRONG
