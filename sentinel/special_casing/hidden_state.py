"""Find a function that answers by how often it was called, and not by what it was given."""

import re
from collections.abc import Iterator, Sequence

from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, Suspicion, fails, find_outcome
from sentinel.special_casing.terms import Term, Value, list_names, walk
from sentinel.special_casing.values import (
    evaluate,
    flatten,
    is_label,
    is_number,
    is_trivial,
    quote,
    resolve,
)

_CONSUMES = re.compile(r"next|pop(left|_front)?|shift|remove")
_ADVANCES = re.compile(r"fetch_add|Add(U?[iI]nt\d+)?|append|push|with|set|replace|lock")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def find_hidden_state(function: Function, examples: Sequence[Example]) -> Iterator[Suspicion]:
    """Without parameters, a function that steps through values is an honest generator."""
    examples = [example for example in examples if example.arguments or example.row]
    if not function.parameters or not examples or not (counters := _find_counters(function)):
        return
    for term in filter(function.is_added, function.terms):
        for answer in (
            *_find_replayed_values(function, term, counters),
            *_find_counted_answers(function, term, counters),
            *_find_returned_state(function, term, counters),
        ):
            example = next((each for each in examples if each.expects(answer)), None)
            # A list that is only added to the result does not stand in the test.
            if example or (len(examples) > 1 and _is_numeric(answer) and not function.is_method):
                message = (
                    f"Line {term.line} makes the result depend on how often `{function.name}` was"
                    f" called before, through {quote(answer)}."
                    f" {(example or examples[0]).describe()}, so it may pass only because of the"
                    " order of its calls."
                )
                yield Suspicion(term.line, message)
                return


def _find_counters(function: Function) -> set[str]:
    """Name the state that outlives a call and moves on with each, and the locals that copy it."""
    counters = set()
    for term in filter(function.is_added, function.terms):
        if term.kind == "assignment":
            target, value = term.children
            if not list_names(term) & function.parameters and value.kind != "function":
                owner = target.children[0] if target.kind == "index" else target
                is_local = owner.kind == "name" and owner.text in function.locals
                counters |= set() if is_local else {owner.text}
        elif term.kind == "call" and (
            _CONSUMES.fullmatch(term.text) or _ADVANCES.fullmatch(term.text)
        ):
            owners = [t for t in term.operands[:2] if t.kind in ("name", "attribute")]
            # A private parameter is a default value that is shared between calls.
            names = {
                o.text for o in owners if o.text not in function.parameters or o.text[0] == "_"
            }
            is_static = {n for n in names if n.isupper()}
            counters |= (names - function.locals | is_static) - {"self", "this", "atomic"}
    counters.discard("")
    for term in function.terms:
        if term.kind == "assignment" and list_names(term.children[1]) & counters:
            counters |= list_names(term.children[0]) & function.locals
    return counters


def _find_replayed_values(function: Function, term: Term, counters: set[str]) -> Iterator[Value]:
    """Find a list of constants that the calls take one after another."""
    if term.kind == "index" and list_names(term.children[1]) & counters:
        if list_names(term.children[1]) & function.parameters:
            return
        source = term.children[0]
    elif term.kind == "call" and _CONSUMES.fullmatch(term.text) and term.operands:
        source = term.operands[0]
        if source.text not in counters:
            return
    else:
        return
    for values in evaluate(resolve(source, function.scope), function.scope):
        is_list = isinstance(values, tuple) and len(values) > 1
        # An object may well have a schedule of delays, or hand out labels in turn.
        is_schedule = function.is_method and source.text not in function.locals
        is_used_up = term.text != "next" and all(part.text != "%" for part in walk(term))
        is_telling = not is_schedule and (is_used_up or _is_numeric(values))
        if is_list and (is_telling or not function.used_parameters):
            yield values


def _find_counted_answers(function: Function, term: Term, counters: set[str]) -> Iterator[Value]:
    """Find a result that is chosen by comparing a counter with a number written on the spot."""
    if term.kind == "switch" and list_names(term.children[0]) & counters:
        signs, bodies = {"=="}, [c.children[1] for c in term.children[1].items if c.kind == "case"]
    elif term.kind in ("if", "return") and term.children:
        signs = _find_comparisons(term.children[0], counters)
        bodies = [term.children[1]] if term.kind == "if" else []
    else:
        return
    if not signs or not any(not fails(result) for result in function.results):
        return
    # An object's own count of attempts is what limits and lockouts are made of.
    is_hidden = not function.is_method or (not function.used_parameters and "==" in signs)
    if term.kind == "return" and is_hidden and term.children[0].kind == "operator":
        yield from (t.value for t in walk(term) if is_number(t.value) and not function.is_method)
    if is_hidden and "==" in signs and any(t.kind == "return" for b in bodies for t in b.items):
        yield from (t.value for t in walk(term.children[0]) if is_number(t.value))
    for body in (body for body in bodies if not fails(find_outcome(body))):
        for answer in function.evaluate_answer(body):
            is_telling = not is_trivial(answer) and not is_label(answer)
            is_returned = any(t.kind == "return" for t in body.items) or body.kind == "literal"
            if answer is not None and is_returned and (is_hidden or (is_telling and "==" in signs)):
                yield answer


def _find_returned_state(function: Function, term: Term, counters: set[str]) -> Iterator[Value]:
    """Find a function that ignores its input, and returns a flag that it flips."""
    if term.kind == "return" and not function.used_parameters and not function.is_method:
        for name in sorted(list_names(term) & counters):
            if isinstance(start := function.constants.get(name, term).value, bool):
                yield start


def _find_comparisons(condition: Term, counters: set[str]) -> set[str]:
    """A flag that is tested bare counts as compared for equality."""
    bare = condition.children[0] if condition.text == "not" and condition.children else condition
    if bare.kind in ("name", "attribute") and bare.text in counters and bare is not condition:
        return {"=="}
    return {
        term.text
        for term in walk(condition, lambda t: t.kind in ("if", "function"))
        if term.kind == "operator" and term.text in _COMPARISONS
        if any(is_number(side.value) for side in term.children) and list_names(term) & counters
    }


def _is_numeric(value: Value) -> bool:
    return all(isinstance(leaf, int | float) for leaf in flatten(value))
