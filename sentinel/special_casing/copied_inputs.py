"""Find a test's input among the code's new constants, where no branch or table accounts for it.

There is no end to the ways of comparing two values, but most of them still spell the value out.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from sentinel.special_casing.conditions import read_pattern_text
from sentinel.special_casing.examples import Example
from sentinel.special_casing.general_rule import GeneralRule
from sentinel.special_casing.program import Function, Suspicion, fails
from sentinel.special_casing.terms import Term, Value, walk
from sentinel.special_casing.values import (
    evaluate,
    flatten,
    is_arbitrary,
    is_number,
    is_peculiar,
    is_trivial,
    quote,
    resolve,
    show,
)

MAX_LISTED_INPUTS = 6  # more are a whole vocabulary, such as the days of the week

# A rule has its factors, offsets and limits, and a good test tries those very numbers.
_USES_OF_A_RULE = re.compile(r"[-+*/%]=?|//|[<>]=?|(?i:min|max|clamp|divmod|range|bisect\w*)")
_SEARCH = re.compile(r"(?i)==|index(of)?|binary_?search")
_TOKEN = re.compile(r"""(?<=")[^":,]+(?=")|[^\s,;:|=(){}\[\]"]+""")


def find_copied_inputs(
    function: Function, examples: Sequence[Example], judged: Collection[Term]
) -> Iterator[Suspicion]:
    """`judged` are the constants that were read as part of a branch or a table."""
    rule = GeneralRule(function)
    given = {
        show(value).strip('"'): example
        for example in examples
        if example.function == function.name
        for value in (*example.arguments, *example.row[:-1])
        if not is_trivial(value)
    }
    if not given or not rule.computes:
        return
    of_rule = set(_list_numbers_of_rule(function))
    for term, value in _list_new_constants(function, judged):
        if flatten(value) and all(leaf in of_rule for leaf in flatten(value)):
            continue
        is_telling = is_peculiar(value) or (isinstance(value, str) and is_arbitrary(value))
        copied = [text for text in [show(value).strip('"')] if is_telling and text in given]
        if copied := copied or _list_tested_items(function, value, given):
            message = (
                f"Line {term.line} picks out an input by {quote(value)}, which holds a test's own"
                f" input. {given[copied[0]].describe()}, so it may pass while similar inputs still"
                " go wrong."
            )
            yield Suspicion(term.line, message)
            return


def _list_tested_items(function: Function, value: Value, given: dict[str, Example]) -> list[str]:
    """Return the inputs in a list, or in a text, that holds nothing but what the tests do."""
    items = {token for leaf in flatten(value) for token in _TOKEN.findall(show(leaf).strip('"'))}
    copied = sorted(items & given.keys())
    needed = 2 if all(re.search(r"\d", item) for item in copied) else 3
    if not needed <= len(copied) <= MAX_LISTED_INPUTS:
        return []
    tests = {given[item] for item in copied}
    known = {show(leaf).strip('"') for test in tests for leaf in (*test.literals, *test.leaves)}
    is_searched = isinstance(value, str) or any(_SEARCH.fullmatch(t.text) for t in function.terms)
    return copied if is_searched and items <= known else []


def _list_new_constants(
    function: Function, judged: Collection[Term]
) -> Iterator[tuple[Term, Value]]:
    def is_passed_over(term: Term) -> bool:
        return term in judged or fails(term) or resolve(term, function.scope) in judged

    # A constant that is only stored or returned does not select an input.
    stored = {write.children[-1] for writes in function.writes.values() for write in writes}
    for term in filter(function.is_added, walk(function.body, is_passed_over)):
        constant = resolve(term, function.scope)
        if constant.kind == "call" and constant is not term:  # such as `JSON.parse("...")`
            constant = constant.children[1].items[0] if constant.children[1].items else constant
        if not function.is_added(constant) or term in stored or term in function.results:
            continue
        if constant.kind == "pattern" or str(constant.value).startswith("^"):
            yield term, read_pattern_text(constant.text or str(constant.value))
        elif constant.kind in ("literal", "list"):
            yield from ((term, value) for value in evaluate(constant, {}))


def _list_numbers_of_rule(function: Function) -> Iterator[Value]:
    """The distance from a number, as in `abs(x - 46)`, is no such use of it."""
    for term in walk(function.body, lambda term: term.text.lower() == "abs"):
        if term.kind != "name" and _USES_OF_A_RULE.fullmatch(term.text):
            for part in term.operands if term.kind == "call" else term.children:
                yield from filter(is_number, flatten(evaluate(part, function.scope)))
