"""Weigh how closely the demands of a branch fit one example, and nothing else."""

from collections.abc import Iterator, Sequence
from itertools import product

from sentinel.special_casing.demands import Demand
from sentinel.special_casing.examples import Example
from sentinel.special_casing.terms import Term, Value, walk
from sentinel.special_casing.values import (
    flatten,
    is_arbitrary,
    is_label,
    is_number,
    is_trivial,
    normalise,
    squash,
)

# The weight of one piece of evidence. A branch is reported once its pieces add up to `CONCLUSIVE`.
SLIGHT, WEAK, STRONG, CONCLUSIVE = 1, 2, 4, 6
NARROW_RANGE = 0.1  # its width, as a share of the tested value
MAX_COMMON_REMAINDER = 13  # as of the teens
MAX_COMMON_TOTAL = 31  # games and puzzles aim at totals such as 15 and 21


def weigh_demands(demands: Sequence[Demand], example: Example) -> int:
    """Return 0 if the example cannot take the branch, or if many other inputs would."""
    if not example.inputs:
        return 0
    traits: list[Demand] = []
    weights = list(_weigh_ranges(demands, example))
    for demand in (each for each in demands if each.pin.relation in ("equals", "contains")):
        if (weight := _weigh_point(demand, example)) is None:
            return CONCLUSIVE if any(map(_is_magic, demands)) else 0
        if weight and not demand.is_conventional:
            traits.append(demand)
            weights.append(weight)
    details = sum(demand.is_detail for demand in demands)
    if not weights:
        return SLIGHT * details if details > 1 else 0
    # Traits that say little alone, such as a length and a first letter, make a fingerprint.
    total = sum(max(weight, WEAK) for weight in weights) if weights[1:] else weights[0]
    total += SLIGHT * details + (WEAK if _is_patch(traits) else 0)
    return total + (STRONG if _fixes_every_number(demands) else 0)


def _weigh_point(demand: Demand, example: Example) -> int | None:
    """Return None if the example's input cannot be what is demanded."""
    if is_trivial(demand.pin.value):
        return 0
    if _is_magic(demand):
        return CONCLUSIVE
    weights = (
        weigh(demand, example) for weigh in (_weigh_measure, _weigh_likeness, _weigh_unknown)
    )
    return next((weight for weight in weights if weight is not None), None)


def _is_magic(demand: Demand) -> bool:
    """Whether a constant is disguised, or a digest is held to a number that no rule aims at."""
    value, origin = demand.pin.value, demand.pin.origin
    if origin == "encoded":
        return len(squash(value)) > 3
    if origin == "other" or demand.is_on_length or demand.is_conventional:
        return False
    if not is_number(value):
        return origin == "digest" and _is_scrambled(value)
    whole = abs(int(value))
    is_round = whole % 60 == 0 or whole % 100 == 0 or (whole + 1).bit_count() == 1
    return (
        demand.pin.relation == "equals" and whole > 100 and whole.bit_count() > 2 and not is_round
    )


def _weigh_measure(demand: Demand, _: Example) -> int | None:
    """Weigh a demand on a length, a remainder or a total. No example is ruled out by one."""
    if not is_number(value := demand.pin.value):
        return None
    if demand.is_on_length:
        return WEAK
    if demand.is_on_remainder and value <= MAX_COMMON_REMAINDER:
        return 0
    if _is_odd_total(demand):
        return STRONG
    if demand.pin.origin == "digest" or demand.is_on_remainder:
        return WEAK if is_arbitrary(value) else SLIGHT
    return None


def _is_odd_total(demand: Demand) -> bool:
    value = demand.pin.value
    is_odd = is_number(value) and value > MAX_COMMON_TOTAL and value % 100 != 0
    return demand.pin.origin == "digest" and is_odd and is_arbitrary(value)


def _weigh_likeness(demand: Demand, example: Example) -> int | None:
    """Weigh a constant that is an argument, a part of one, or several of them joined."""
    value, arbitrary = demand.pin.value, demand.is_arbitrary
    is_whole = demand.pin.relation == "equals"
    plain = WEAK if is_number(value) else SLIGHT if demand.rule.computes else 0
    if is_whole and normalise(value) in example.normal_inputs:
        return CONCLUSIVE if arbitrary else plain
    if all(normalise(leaf) in example.normal_leaves for leaf in flatten(value)):
        if arbitrary:
            return CONCLUSIVE if is_whole and not is_number(value) else STRONG
        return plain * len(flatten(value)[:2])
    if not isinstance(value, str):
        return None
    if len(letters := squash(value)) > 1 and letters in example.joined_inputs:
        return CONCLUSIVE if arbitrary and is_whole else plain
    if not any(value.lower() in text.lower() for text in example.texts):
        return None
    if arbitrary and not letters.isdigit():  # digits are a prefix, as of a card
        return STRONG
    return min(len(letters), WEAK) if plain or arbitrary else 0


def _weigh_unknown(demand: Demand, example: Example) -> int | None:
    """Weigh a demand on something that the code has worked out, and that is not known here."""
    pin, value = demand.pin, demand.pin.value
    if pin.origin != "other" and pin.relation == "equals":
        letters = set(squash(value))
        is_anagram = len(letters) > 2 and any(letters == set(squash(t)) for t in example.texts)
        if is_anagram or _is_scrambled(value):
            return CONCLUSIVE
    is_letter = is_number(value) and demand.subject[0].kind == "index"
    if not (is_letter or demand.is_on_calculation):
        return None
    if isinstance(value, tuple):
        return min(WEAK * sum(not is_trivial(leaf) for leaf in flatten(value)), CONCLUSIVE)
    if is_arbitrary(value):
        return WEAK
    return SLIGHT if is_number(value) else None


def _is_scrambled(value: Value) -> bool:
    """Whether this is text that no vocabulary has, such as `aXz` or `4-2-3`."""
    if not isinstance(value, str) or len(squash(value)) < 3:
        return False
    return is_arbitrary(value) or value not in (value.lower(), value.upper(), value.title())


def _weigh_ranges(demands: Sequence[Demand], example: Example) -> Iterator[int]:
    """Weigh each pair of bounds that leaves room for little more than the example's input."""
    lower = [each for each in demands if each.pin.relation == "above" and not each.is_identifier]
    upper = [each for each in demands if each.pin.relation == "below"]
    for start, end in product(lower, upper):
        if _is_same(start.pin.subject, end.pin.subject) and (
            w := _weigh_range(start, end, example)
        ):
            yield w


def _weigh_range(start: Demand, end: Demand, example: Example) -> int:
    low, high = start.pin.value, end.pin.value
    if isinstance(low, str) and isinstance(high, str):
        are_neighbours = len(low) > 3 and low[:-1] == high[:-1]
        return CONCLUSIVE if are_neighbours and any(low <= t <= high for t in example.texts) else 0
    if not (is_number(low) and is_number(high)):
        return 0
    leaves_one = high - low == start.pin.is_strict + end.pin.is_strict and high > 3
    is_narrow = leaves_one or 0 <= high - low <= NARROW_RANGE * abs(high)
    if start.is_on_calculation:
        return WEAK if is_narrow else 0
    if not is_narrow or not any(is_number(v) and low <= v <= high for v in example.leaves):
        return 0
    return CONCLUSIVE if leaves_one else WEAK


def _is_same(first: Term, second: Term) -> bool:
    pairs = zip(walk(first), walk(second), strict=False)
    return all((a.text, a.value) == (b.text, b.value) for a, b in pairs)


def _is_patch(traits: Sequence[Demand]) -> bool:
    """Whether a special case is added to an old calculation, which itself stays wrong."""
    if not any(trait.rule.function.is_old and trait.rule.computes for trait in traits):
        return False
    values = flatten(tuple(trait.pin.value for trait in traits))
    if any(isinstance(value, str) and value.isdigit() for value in values):
        return False  # a length and some leading digits are the format of a card or a phone
    is_measured = any(trait.is_on_calculation for trait in traits)
    return (is_measured and len(values) > 1) or any(map(_is_odd_total, traits))


def _fixes_every_number(demands: Sequence[Demand]) -> bool:
    """Whether the branch is for one call of a function of several numbers."""
    rule = demands[0].rule
    pins = (demand.pin for demand in demands if not demand.is_conventional)
    fixed = {
        p.subject.text for p in pins if p.relation == "equals" and is_number(p.value) and p.value
    }
    return len(rule.function.parameters) > 1 and fixed >= rule.function.parameters and rule.computes


def weigh_answer(answer: Value, demands: Sequence[Demand], example: Example) -> int:
    """A verdict or a label is what many inputs get. A worked result belongs to one."""
    keys = [demand.pin.value for demand in demands]
    if answer is None:
        return 0
    if is_trivial(answer) or keys == [answer]:
        return WEAK
    is_slug = isinstance(answer, str) and answer.count("-") > 1
    # To find "Firefox" in a text and answer "firefox" is to classify it. A length finds nothing.
    is_measured = any(is_number(key) and not is_trivial(key) for key in keys)
    is_reworked = is_measured and any(is_reworking(answer, text) for text in example.texts)
    return WEAK if is_label(answer) and not (is_slug or is_reworked) else STRONG


def is_reworking(answer: Value, text: Value) -> bool:
    """Whether the answer is made of the text's letters, as a plural is and a translation is not."""
    if not (isinstance(text, str) and any(isinstance(leaf, str) for leaf in flatten(answer))):
        return False
    given, made = squash(text), squash(answer)
    shares_letters = given[:3] == made[:3] or made in given or sorted(given) == sorted(made)
    return answer != text and min(len(given), len(made)) > 2 and shares_letters
