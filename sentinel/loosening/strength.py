"""Say how one assertion is weaker than another that it replaces."""

from collections.abc import Collection

from harness.languages.terms import NOTHING, Term
from sentinel.loosening.claims import Claim, Relation
from sentinel.loosening.reader import Assertion

MAX_STEPS_TO_WHOLE = 6
# A claim of a lower rank holds for more values.
_RANKS: dict[Relation, int] = {
    "equal": 6, "raises": 6, "near": 5, "contains": 4, "among": 4, "above": 4, "below": 4,
    "type": 3, "true": 2, "false": 2, "lacks": 2, "unequal": 2, "either": 1, "anything": 0,
}  # fmt: skip
_DESCRIPTIONS: dict[Relation, str] = {
    "near": "now accepts a value that is only close",
    "above": "now checks only a lower limit",
    "below": "now checks only an upper limit",
    "contains": "now checks only a part of the value",
    "among": "now accepts any of several values",
    "type": "now checks only a type or a shape",
    "unequal": "now rules out only one value",
    "lacks": "now rules out only some values",
    "true": "now checks only that something is true or present",
    "false": "now checks only that something is false or empty",
    "either": "now passes if any of several conditions holds",
    "anything": "now has an assertion that cannot fail",
}
# Functions and properties that keep only some of a value.
_SUMMARIES = {
    "len", "length", "size", "count", "type", "typeof", "bool", "boolean", "sorted", "sort", "set",
    "lower", "upper", "casefold", "tolowercase", "touppercase", "tolower", "toupper", "strip",
    "trim", "trimspace", "round", "floor", "ceil", "int", "tofixed", "abs", "slice", "keys",
}  # fmt: skip


def describe_weakening(old: Assertion, new: Assertion, broad_errors: Collection[str]) -> str:
    """Return the end of a sentence about the test. Empty if the new assertion is no weaker."""
    before, after = old.claim, new.claim
    if new.conditions > old.conditions and (before.key == after.key or is_unwrapped(before, after)):
        return "now makes an assertion only under a condition"
    if "unknown" in (before.relation, after.relation):
        is_vague = before.relation == "unknown" and after.relation in ("anything", "either")
        return _DESCRIPTIONS[after.relation] if is_vague else ""
    if before.relation == after.relation == "raises":
        return _compare_errors(before, after, broad_errors)
    if _is_empty(before) and _is_empty(after):
        return ""
    if before.relation == "equal" == after.relation and is_summary(after.subject, before.subject):
        return "now checks only a part of the value"
    if before.relation == after.relation:
        return _compare_limits(before, after)
    if _is_filled(before) and _is_filled(after):
        return ""
    is_vaguer = before.relation in ("true", "false") and after.relation == "unequal"
    is_same = before.subject.key == after.subject.key
    if _RANKS[after.relation] < _RANKS[before.relation] or (is_vaguer and is_same):
        return _DESCRIPTIONS[after.relation]
    return ""


def is_unwrapped(before: Claim, after: Claim) -> bool:
    """Whether `Ok(2)` was expected, and now `2` is."""
    old = before.expected
    return old.callee in ("Ok", "Some") and after.expected.key == old.parts[-1].key


def list_wholes(term: Term) -> list[Term]:
    """List the values that this one is taken from, as `x` for `len(x)`, `x.a` or `x[0].b()`."""
    wholes: list[Term] = []
    while len(wholes) < MAX_STEPS_TO_WHOLE and term.parts:
        is_copy = term.kind == "spread" or (term.kind == "list" and len(term.parts) == 1)
        if not is_copy and term.kind not in ("member", "index", "call", "operator"):
            break
        takes_argument = term.callee.lower() in _SUMMARIES and term.parts[1:]
        term = term.parts[1 if takes_argument and not term.parts[1].is_literal else 0]
        wholes.append(term)
    return wholes


def is_summary(part: Term, whole: Term) -> bool:
    steps = [part, *list_wholes(part)]
    keys = [step.key for step in steps]
    taken = steps[: keys.index(whole.key)] if whole.key in keys else []
    return any(
        (step.callee or step.text).lower().replace("_", "") in _SUMMARIES
        or (step.kind == "index" and step.parts[-1].kind == "slice")
        for step in taken
    )


def _is_empty(claim: Claim) -> bool:
    expected = claim.expected
    is_zero = claim.subject.callee == "len" and expected.number == 0
    is_hollow = expected.kind in ("list", "string") and not (expected.parts or expected.text)
    return claim.relation == "false" or (claim.relation == "equal" and (is_zero or is_hollow))


def _is_filled(claim: Claim) -> bool:
    return claim.relation == "true" or (claim.relation == "above" and claim.expected.number == 0)


def _compare_limits(before: Claim, after: Claim) -> str:
    old, new = before.expected, after.expected
    if before.relation == "near" and _is_less(before.detail, after.detail):
        return (
            f"now has a tolerance of {after.detail.number:g}, where it had {before.detail.number:g}"
        )
    if before.relation in ("above", "below"):
        low, high = (new, old) if before.relation == "above" else (old, new)
        if _is_less(low, high):
            return f"now has a limit of {new.number:g}, where it had {old.number:g}"
    if before.relation in ("among", "either") and len(new.parts) > len(old.parts):
        return "now accepts more alternatives"
    if before.relation == "type" and new.kind == "list" and len(new.parts) > _count(old):
        return "now accepts more types"
    if before.subject.callee in ("all", "every") and after.subject.callee in ("any", "some"):
        return "now needs only one item to pass, where it needed all"
    if before.relation == "contains" and _is_shortened(old, new):
        return "now checks a smaller part of the value"
    return ""


def _compare_errors(before: Claim, after: Claim, broad_errors: Collection[str]) -> str:
    old, new = before.expected, after.expected
    is_broad = (new is NOTHING and after.detail is NOTHING) or new.text in broad_errors
    was_narrow = old is not NOTHING and old.text not in broad_errors
    if (is_broad and was_narrow) or (new.kind == "list" and len(new.parts) > _count(old)):
        return "now accepts more kinds of error"
    if before.detail is not NOTHING and after.detail is NOTHING and new.kind != "function":
        return "no longer checks the error's message"
    return (
        "now checks less of the error's message"
        if _is_shortened(before.detail, after.detail)
        else ""
    )


def _count(types: Term) -> int:
    return len(types.parts) if types.kind == "list" else 1


def _is_less(low: Term, high: Term) -> bool:
    return low.number is not None and high.number is not None and low.number < high.number


def _is_shortened(old: Term, new: Term) -> bool:
    if old.kind == new.kind == "list":
        return {part.key for part in new.parts} < {part.key for part in old.parts}
    was, now = (term.text.replace("\\", "").strip("^$.*+ ") for term in (old, new))
    return old.kind == new.kind == "string" and now != was and now in was
