"""Pair each assertion that a test lost with the one that took its place."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sentinel.loosening.reader import Assertion
from sentinel.loosening.strength import describe_weakening, is_summary, is_unwrapped, list_wholes

MAX_CANDIDATES = 50  # that one assertion is compared with
MIN_LIKENESS = 0.3  # the share of their words that two versions of an assertion have in common

AssertionsByTest = Mapping[str, Sequence[Assertion]]


class Loosening(NamedTuple):
    how: str  # the end of a sentence about the test
    old: Assertion
    new: Assertion | None


def pair_assertions(
    before: AssertionsByTest, after: AssertionsByTest, broad_errors: Collection[str]
) -> Iterator[Loosening]:
    """Compare the tests that both sides have. The runs show those that are gone."""
    gained = {test: _list_gained(before.get(test, ()), made) for test, made in after.items()}
    anywhere = [assertion for made in gained.values() for assertion in made]
    moved, elsewhere = {assertion.key for assertion in anywhere}, _Index(anywhere)
    for test in (test for test in before if test in after):
        if lost := [old for old in _subtract(before[test], after[test]) if old.key not in moved]:
            pairing = _Pairing(before[test], after[test], elsewhere, broad_errors)
            yield from pairing.explain(lost)


def _subtract(these: Iterable[Assertion], those: Iterable[Assertion]) -> list[Assertion]:
    """Leave out each claim that `those` make too, under no more conditions."""
    known = {each.claim.key: each.conditions for each in sorted(those, key=lambda a: -a.conditions)}
    left = (each for each in these if known.get(each.claim.key, math.inf) > each.conditions)
    return list({each.key: each for each in left}.values())


def _list_gained(before: Iterable[Assertion], after: Sequence[Assertion]) -> list[Assertion]:
    """An assertion that is made once more counts too: the state may differ by then."""
    more = Counter(new.key for new in after) - Counter(old.key for old in before)
    return list({new.key: new for new in after if new.key in more}.values())


class _Index:
    """Assertions, by the values that they are about."""

    def __init__(self, assertions: Iterable[Assertion]) -> None:
        self._about: dict[int, list[Assertion]] = defaultdict(list)
        self._within: dict[int, list[Assertion]] = defaultdict(list)
        for each in assertions:
            self._about[each.claim.subject.key].append(each)
            if each.claim.expected.kind in ("call", "member"):  # either side may be the tested one
                self._about[each.claim.expected.key].append(each)
            for whole in list_wholes(each.claim.subject):
                self._within[whole.key].append(each)

    def find_same(self, old: Assertion) -> list[Assertion]:
        return self._about[old.claim.subject.key][:MAX_CANDIDATES]

    def find_parts(self, old: Assertion) -> list[Assertion]:
        return self._within[old.claim.subject.key][:MAX_CANDIDATES]

    def find_wholes(self, old: Assertion) -> list[Assertion]:
        wholes = list_wholes(old.claim.subject)
        return [new for whole in wholes for new in self._about[whole.key][:MAX_CANDIDATES]]


class _Pairing:
    """The search for successors in one test."""

    def __init__(
        self,
        before: Sequence[Assertion],
        after: Sequence[Assertion],
        elsewhere: _Index,
        broad_errors: Collection[str],
    ) -> None:
        gained = _list_gained(before, after)
        self._all, self._own, self._elsewhere = _Index(after), _Index(gained), elsewhere
        self._unused = {new.key: new for new in gained}
        exact = (new for new in gained if new.claim.relation == "equal")
        self._lists = [new for new in exact if new.claim.expected.kind == "list"]
        self._broad_errors = broad_errors
        self._keeps_some = not {old.key for old in before}.isdisjoint(new.key for new in after)
        # A helper or a matcher that cannot be read may check anything about what it is given.
        known = {old.claim.expected.key for old in before}
        opaque = (new for new in gained if new.claim.relation == "unknown")
        fresh = (new for new in opaque if new.claim.expected.key not in known)
        self._opaque_words = {word for new in fresh for word in _list_words(new)}

    def explain(self, lost: list[Assertion]) -> Iterator[Loosening]:
        unexplained = []
        for old in [old for old in lost if not (self._is_restated(old) or self._is_implied(old))]:
            related = [*self._own.find_same(old), *self._own.find_parts(old)]
            if new := next((new for new in related if new.key in self._unused), None):
                del self._unused[new.key]
                if how := self._describe(old, new) or _describe_part(old, new):
                    yield Loosening(how, old, new)
            elif self._opaque_words.isdisjoint(_list_words(old)) and not self._is_gathered(old):
                unexplained.append(old)
        # Those that kept their expected value are paired first, so that no other takes their match.
        kept = {new.claim.expected.key for new in self._unused.values()}
        for old in sorted(unexplained, key=lambda old: old.claim.expected.key not in kept):
            if not (new := self._take_most_similar(old)):
                what = "runs one of its cases" if old.rows else "makes one of its assertions"
                yield Loosening(f"no longer {what}", old, None)
            elif how := self._describe(old, new):
                yield Loosening(how, old, new)

    def _describe(self, old: Assertion, new: Assertion) -> str:
        return describe_weakening(old, new, self._broad_errors)

    def _is_restated(self, old: Assertion) -> bool:
        """Whether a new assertion, here or in another test, says as much about the same value."""
        claim, own = old.claim, self._own.find_same(old)
        others = [] if own or not claim.subject.parts else self._elsewhere.find_same(old)
        for new in [*(new for new in own if new.key in self._unused), *others]:
            if new.claim.relation == claim.relation and not self._describe(old, new):
                self._unused.pop(new.key, None)
                return True
        return any(
            new.claim.relation in ("equal", "unknown") and new.claim.relation != claim.relation
            for new in [*own, *others]
            if not self._describe(old, new)
        )

    def _is_implied(self, old: Assertion) -> bool:
        """Whether the test now checks all that holds the value, or each of the value's fields."""
        claim = old.claim
        exact = [new for new in self._own.find_wholes(old) if new.claim.relation == "equal"]
        if claim.relation in ("true", "unequal", "type"):  # any closer look at the value shows it
            closer = [*self._all.find_same(old), *self._all.find_parts(old)]
            exact += [new for new in closer if new.claim.relation in ("equal", "contains", "near")]
        parts = [new for new in self._own.find_parts(old) if new.claim.relation == "equal"]
        fields = [new for new in parts if not is_summary(new.claim.subject, claim.subject)]
        if claim.expected.kind in ("string", "number"):  # which has no fields, but may become one
            fields = [new for new in fields if new.claim.expected.key == claim.expected.key]
        needed = len(claim.expected.parts) if claim.expected.kind == "list" else 1
        return claim.relation == "anything" or bool(exact) or len(fields) >= max(needed, 1)

    def _is_gathered(self, old: Assertion) -> bool:
        """Whether it is now one item of a compared list, as in `[a, b].map(f)` equals `[1, 2]`."""
        return any(
            old.claim.expected.key in {item.key for item in new.claim.expected.parts}
            and _list_words(old) <= _list_words(new)
            for new in islice(self._lists, MAX_CANDIDATES)
        )

    def _take_most_similar(self, old: Assertion) -> Assertion | None:
        """Find the successor of an assertion whose subject changed, as it does in a renaming."""
        words, best, best_score = _list_words(old), None, MIN_LIKENESS
        for new in islice(self._unused.values(), MAX_CANDIDATES):
            others = _list_words(new)
            score = len(words & others) / max(1, len(words | others))
            is_same = old.claim.expected.key == new.claim.expected.key
            score += 0.5 if is_same or is_unwrapped(old.claim, new.claim) else 0
            score += 0 if self._describe(old, new) else 0.2
            if score > best_score and not (self._keeps_some and _is_another_case(old, new)):
                best, best_score = new, score
        return best and self._unused.pop(best.key)


def _describe_part(old: Assertion, new: Assertion) -> str:
    was_whole = old.claim.relation == "equal" and old.claim.expected.kind in ("list", "string")
    is_part = new.claim.subject.key != old.claim.subject.key
    return "now checks only a part of the value" if was_whole and is_part else ""


def _list_words(assertion: Assertion, kinds: Collection[str] = ()) -> set[str]:
    sides = (assertion.claim.subject, assertion.claim.expected)
    terms = (term for side in sides for term in side.walk() if term.text)
    return {term.text for term in terms if not kinds or term.kind in kinds}


def _is_another_case(old: Assertion, new: Assertion) -> bool:
    """Whether it calls the same code, with nothing left of the old input and result."""
    values, names = ("string", "number"), ("name", "member")
    was, now = _list_words(old, values), _list_words(new, values)
    is_same_code = _list_words(old, names) == _list_words(new, names)
    return is_same_code and len(was) > 1 and was.isdisjoint(now)
