"""Find where added code goes on after an error, and with what."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from sentinel.special_casing.program import Function, Program, fails, find_outcome
from sentinel.special_casing.terms import Term, get_dotted_name, list_names, walk

MAX_HELPER_TERMS = 100

# "absence" is a missing key, file or item, or one error that the code has picked out.
Catch = Literal["anything", "failure", "absence"]

_RECOVERS = re.compile(r"unwrap_or(_else|_default)?|catch|ok|or(_else)?|map_or(_else)?")
_PARSES = re.compile(
    r"(?i)parse\w*|atoi|from_(str|utf)\w*|try_(from|into)|number|unmarshal|decode|s?scanf?|catch_unwind"
)
_REPORTS = re.compile(r"(?i)log|warn|print|console|report|stderr")
_ERROR_TESTS = ("Err", "is_err", "Is", "As", "isNaN", "IsNaN")
_ANY_ERROR = {"Exception", "BaseException", "StandardError", "Throwable"}
_ABSENCE = re.compile(
    r"Key|NotFound|NotExist|OS|IO|Import|ZeroDivision|Stop|Timeout|Empty|Connect|EOF"
)


class Handler(NamedTuple):
    line: int
    outcome: Term  # what is returned or assigned in place of the result; it may be empty
    catches: Catch
    is_silent: bool  # whether the error is neither logged, kept nor looked at


def find_handlers(function: Function, program: Program) -> Iterator[Handler]:
    for term, body, catches in (
        *_find_recoveries(function, program),
        *_find_wrapped(function, program),
    ):
        terms = list(walk(body, lambda t: t.kind == "function"))
        is_silent = not any(map(_tells_of_error, walk(body, _clears_error)))
        for outcome in map(find_outcome, [t for t in terms if t.kind == "return"] or [body]):
            if (function.is_added(term) or function.is_added(outcome)) and not fails(outcome):
                yield Handler(term.line, outcome, catches, is_silent)


def _find_recoveries(function: Function, program: Program) -> Iterator[tuple[Term, Term, Catch]]:
    for term in function.terms:
        if term.kind == "handler":
            yield term, term.children[1], _read_catch(term)
        elif term.kind == "finally" and any(part.kind == "return" for part in walk(term)):
            yield term, term.children[-1], "anything"
        elif term.kind in ("if", "case") and _tests_for_error(function, term):
            is_absence = any(map(_ABSENCE.search, list_names(term.children[0])))
            yield term, term.children[1], "absence" if is_absence else "failure"
        elif term.kind == "if" and _tests_for_success(term):
            yield term, term.children[2], "failure"
        elif term.kind == "call" and _RECOVERS.fullmatch(term.text) and term.operands:
            attempt, body = (*term.operands, Term("block", term.line))[:2]
            can_fail = term.text == "catch" or any(map(_parses, islice(walk(attempt), 50)))
            if term.text == "ok" and term is find_outcome(function.body):
                continue  # the caller is told, by `None`
            yield term, _get_body(body), "failure" if can_fail else "absence"
        elif term.kind == "call" and term.text == "then" and term.operands[2:]:
            yield term, _get_body(term.operands[2]), "anything"
        elif term.kind == "function" and _only_recovers(term):
            yield term, Term("block", term.line), "anything"
        elif term.sign == "or" and _parses(term.children[0]):
            yield term, term.children[-1], "absence"
        elif term.kind == "assignment" and _discards_error(term):
            yield term, Term("literal", term.line, value=0), "failure"
        elif term.kind == "block":
            yield from _find_silences(function, term, program)


def _find_wrapped(function: Function, program: Program) -> Iterator[tuple[Term, Term, Catch]]:
    """Find the value that a helper or a decorator is given, for it to answer after an error."""
    calls = (term for term in (*function.decorators, *function.terms) if term.kind == "call")
    for call in filter(function.is_added, calls):
        if helper := program.by_name.get(call.text):
            given = helper.bind_arguments(call)
            for term in islice(walk(helper.body), MAX_HELPER_TERMS):
                if term.kind == "handler" or (term.kind == "if" and _tests_for_error(helper, term)):
                    value = given.get(find_outcome(term.children[1]).text)
                    if value and function.evaluate_answer(value):
                        yield (
                            call,
                            value,
                            _read_catch(term) if term.kind == "handler" else "failure",
                        )


def _find_silences(
    function: Function, block: Term, program: Program
) -> Iterator[tuple[Term, Term, Catch]]:
    """Find what stands after an attempt whose error is passed over: a first value, or a return."""
    for attempt, after in pairwise([*block.children, None]):
        if not attempt or not (silence := _find_silence(attempt, program)):
            continue
        catches = _read_catch(silence) if silence.kind == "handler" else "failure"
        terms = list(walk(attempt))
        if after and after.kind == "return" and any(term.kind == "return" for term in terms):
            yield silence, after, catches
        for name in (term.children[0].text for term in terms if term.kind == "assignment"):
            first = function.writes.get(name, [attempt])[0]
            if first.line < attempt.line:
                yield silence, first, catches


def _find_silence(attempt: Term, program: Program) -> Term | None:
    if attempt.kind == "if":
        return attempt if _tests_for_success(attempt) and attempt.children[2].is_empty else None
    parts = attempt.children if attempt.kind == "block" else ()
    empty = (part for part in parts if part.kind == "handler" and part.children[1].is_empty)
    managers = (part for part in parts[:1] if part.kind == "call" and _suppresses(part, program))
    return next(empty, None) or next(managers, None)


def _suppresses(manager: Term, program: Program) -> bool:
    """Python's `with` also drops an error if the manager's own `__exit__` returns true."""
    method = program.by_name.get("__exit__")
    is_own = (
        method and method.is_added(method.term) and any(r.value is True for r in method.results)
    )
    return manager.text == "suppress" or bool(is_own and manager.text.strip("_")[:1].isupper())


def _read_catch(handler: Term) -> Catch:
    names = list_names(handler.children[0])
    if not names or names & _ANY_ERROR:
        return "anything"
    return "absence" if all(_ABSENCE.search(n) for n in names if n[0].isupper()) else "failure"


def _clears_error(term: Term) -> bool:
    return term.kind == "assignment" and term.children[1].is_null


def _tells_of_error(term: Term) -> bool:
    if term.kind == "call":
        return bool(_REPORTS.search(get_dotted_name(term))) or fails(term)
    is_error = re.fullmatch(r"e|exc?|r|err\w*|\w+Err(or)?|Err\w+", term.text)
    return term.kind == "raise" or (term.kind in ("name", "attribute") and bool(is_error))


def _parses(term: Term) -> bool:
    return term.kind in ("call", "attribute") and bool(_PARSES.fullmatch(term.text))


def _discards_error(assignment: Term) -> bool:
    """Whether it is like Go's `n, _ := Atoi(s)`, which leaves a zero."""
    target, value = assignment.children
    return _parses(value) and [name.text for name in target.items[-1:]] in (["_"], [])


def _get_body(callback: Term) -> Term:
    return callback.children[2] if callback.kind == "function" else callback


def _only_recovers(closure: Term) -> bool:
    """Whether it is Go's `func() { recover() }`."""
    outcome = find_outcome(closure.children[2])
    return outcome.kind == "call" and outcome.text == "recover"


def _tests_for_success(branch: Term) -> bool:
    sides = branch.children[0].children if branch.children[0].text == "==" else ()
    return any(side.text in ("err", "Ok") or side.value == "fulfilled" for side in sides)


def _tests_for_error(function: Function, branch: Term) -> bool:
    condition, initialiser = branch.children[0], branch.children[3:]
    if any("recover" in list_names(term) for term in (condition, *initialiser)):
        return True
    parts = condition.children if condition.text in ("and", "or") else (condition,)
    pattern = function.file.vocabulary.error_variable
    return any(
        (part.text == "!=" and re.fullmatch(pattern, side.text))
        or (side.kind == "call" and side.text in _ERROR_TESTS)
        or (part.sign == "==" and side.value == "rejected" and "status" in list_names(part))
        for part in parts
        for side in (part, *(() if part.text == "not" else part.children))
    )
