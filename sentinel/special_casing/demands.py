"""Say what a pin asks of the input, and whether honest code has reason to ask the same."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sentinel.special_casing.conditions import Pin
from sentinel.special_casing.general_rule import GeneralRule, is_calculation
from sentinel.special_casing.terms import Term, split_words, walk
from sentinel.special_casing.values import (
    flatten,
    is_arbitrary,
    is_label,
    is_number,
    is_trivial,
    resolve,
    squash,
)

MAX_SUBJECT_TERMS = 30

# A value under such a name identifies something, so that code has to list the values it knows.
_IDENTIFIER = re.compile(
    r"\b(status|code|errno|port|sig(nal)?|kind|type|level|mode|op(code)?|month|weekday|role"
    r"|method|unit|currency|country|region|locale|lang(uage)?|ext(ension)?|mime|scheme|tier|plan"
    r"|state|encoding|charset|format|flag|tag|byte|char|ch|rune|coupon|promo|base|radix"
    r"|ip|octet|max|min|limit|default|sentinel)\b|\b(codes|statuses|ports|signals)\b"
)
# The ends of well-known scales, by the words that name them.
_SCALES = {
    re.compile(r"\b(hh?|hrs?|hours?|clock|noon|midnight)\b"): (12, 23, 24),
    re.compile(r"\b(minute|second|mm|ss)\b"): (59, 60),
    re.compile(r"\b(day|dd)\b"): (28, 29, 30, 31),
    re.compile(r"\bweek\b"): (52, 53),
    re.compile(r"\b(deg|degrees?|angle|bearing|heading|hue|lat\w*|lon\w*)\b"): (90, 180, 270, 360),
    re.compile(r"\b(percent\w*|pct|progress)\b"): (100,),
}
# The limits of integers, the byte order mark, and the private networks.
_MACHINE_NUMBERS = {2**bits - less for bits in (31, 32, 53, 63, 64) for less in (0, 1)}
_MACHINE_NUMBERS |= {0xEF, 0xBB, 0xBF, 0xFEFF, 168, 169, 172, 192, 254}
_LENGTH = re.compile(r"(?i)len|length|size|(rune)?count(instring)?")


@dataclass(frozen=True)
class Demand:
    """A pin in its function. Nothing here depends on the tests."""

    pin: Pin
    rule: GeneralRule

    @cached_property
    def subject(self) -> list[Term]:
        """The terms of what is compared. A variable that changes stands for its first value."""
        function = self.rule.function
        subject = resolve(self.pin.subject, function.scope)
        if subject.kind == "name" and subject.text in function.locals:
            first = function.writes.get(subject.text, [subject])[0]
            subject = first.children[1] if first.kind == "assignment" else first
        return list(islice(walk(subject), MAX_SUBJECT_TERMS))

    @cached_property
    def is_on_length(self) -> bool:
        return self.subject[0].kind != "name" and bool(_LENGTH.fullmatch(self.subject[0].text))

    @cached_property
    def is_on_calculation(self) -> bool:
        return self.is_on_length or any(map(is_calculation, self.subject))

    @property
    def is_on_remainder(self) -> bool:
        return self.subject[0].sign in ("%", "&")

    @cached_property
    def is_arbitrary(self) -> bool:
        value = self.pin.value
        if resolve(self.pin.spelling, self.rule.function.scope).kind == "pattern":
            return is_arbitrary(value) or (squash(value).isalnum() and not squash(value).isalpha())
        is_date = "day" in self._words.split() and is_number(value) and value <= 31  # a holiday
        return is_arbitrary(value) and not is_date

    @cached_property
    def is_conventional(self) -> bool:
        return self.is_identifier or self.is_edge

    @cached_property
    def is_identifier(self) -> bool:
        subject, value = self.pin.subject, self.pin.value
        is_measured = subject.kind == "call" and is_calculation(subject)
        largest = 31 if isinstance(value, tuple) else 65535  # a day of a month; a port
        is_short = all(is_number(leaf) and leaf <= largest for leaf in flatten(value))
        is_code = is_short or not is_arbitrary(value)
        return is_code and not is_measured and bool(_IDENTIFIER.search(self._words))

    @cached_property
    def is_edge(self) -> bool:
        """Whether each number is one at which a scale ends, or the general rule turns."""
        if self.pin.relation != "equals" or self.is_on_length:
            return False
        words = f"{self._words} {split_words(self.rule.function.name)}"
        ends = {end for name, ends in _SCALES.items() if name.search(words) for end in ends}
        edges = {*ends, *_MACHINE_NUMBERS, *self.rule.turning_points}
        leaves = (v for v in flatten(self.pin.value) if not (is_trivial(v) or is_label(v)))
        numbers = [int(v) if isinstance(v, str) and re.fullmatch(r"\d\d", v) else v for v in leaves]
        return bool(numbers) and all(is_number(n) and abs(n) in edges for n in numbers)

    @cached_property
    def is_detail(self) -> bool:
        """Whether a part of the input is held to something that says nothing by itself."""
        value = self.pin.value
        if not value or value is True or self.is_conventional:
            return False
        is_part = self.is_on_length or any(term.kind == "index" for term in self.subject)
        if self.pin.relation in ("above", "below"):
            return is_part
        is_plain = is_trivial(value) or not squash(value) or self.is_on_remainder
        return is_plain and (is_part or is_calculation(self.subject[0]))

    @cached_property
    def _words(self) -> str:
        names = (term.text for term in islice(walk(self.pin.subject), MAX_SUBJECT_TERMS))
        return split_words(self.pin.spelling.text, *names)
