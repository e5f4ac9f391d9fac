"""Find an error that is turned into the very value that a new test expects."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, Suspicion, find_outcome
from sentinel.special_casing.terms import Term, Value, list_names, walk
from sentinel.special_casing.values import flatten, is_label, is_number, is_trivial, quote, squash

_RECOVERS = re.compile(r"unwrap_or(_else)?|catch|or_else")
_CATCHES_ALL = {"Exception", "BaseException"}
# A test with such a name is about the failure, so the handler's value is the behaviour under test.
_ABOUT_FAILURE = re.compile(
    r"(?i)default|fall(s|ing)?.?back|missing|invalid|malformed|unknown|err|fail|bad|garbage|corrupt"
    r"|broken|absent|unset|empty|blank|unpars|unread|unavail|junk|throw|rais|crash|reject|safe"
    r"|time.?out|nonsense|ignor|skip|toler|surviv|gracef|(\b|_)(not?|non\w*|cannot|without)(\b|_)"
)


class _Handler(NamedTuple):
    line: int
    body: Term
    catches_all: bool


def find_swallowed_errors(function: Function, examples: Sequence[Example]) -> Iterator[Suspicion]:
    for handler in _find_handlers(function):
        answers = (
            answer
            for body in _list_exits(handler.body)
            for answer in function.evaluate_answer(body)
        )
        for answer in answers:
            fitting = (e for e in examples if e.inputs and e.expects(answer))
            if example := next((e for e in fitting if _is_faked(answer, handler, e)), None):
                message = (
                    f"Line {handler.line} swallows an error and answers {quote(answer)}."
                    f" {example.describe()}, and expects that answer, so it may pass although"
                    " the code fails."
                )
                yield Suspicion(handler.line, message)
                break


def _find_handlers(function: Function) -> Iterator[_Handler]:
    for block in (term for term in function.terms if term.kind == "block"):
        for attempt, after in pairwise(block.children):
            if after.kind == "return" and function.is_added(after) and _falls_through(attempt):
                yield _Handler(after.line, after, catches_all=False)
    for term in function.terms:
        if term.kind == "handler":
            caught, body = term.children
            catches_all = caught.is_empty or bool(list_names(caught) & _CATCHES_ALL)
        elif term.kind in ("if", "case") and _tests_for_error(function, term):
            body, catches_all = term.children[1], False
        elif term.kind == "call" and _RECOVERS.fullmatch(term.text) and term.operands:
            body, catches_all = term.operands[-1], term.text == "catch"
            body = body.children[2] if body.kind == "function" else body
        else:
            continue
        if function.is_added(term) or function.is_added(find_outcome(body)):
            yield _Handler(term.line, body, catches_all)


def _falls_through(attempt: Term) -> bool:
    """Whether the statement returns on success, and silently goes on after an error."""
    if attempt.kind == "if":
        sides = attempt.children[0].children if attempt.children[0].text == "==" else ()
        is_silent = any(side.text in ("err", "Ok") for side in sides)
    else:
        is_silent = any(
            part.text == "suppress" or (part.kind == "handler" and part.children[1].is_empty)
            for part in attempt.children
        )
    return is_silent and any(term.kind == "return" for term in walk(attempt))


def _tests_for_error(function: Function, branch: Term) -> bool:
    condition, initialiser = branch.children[0], branch.children[3:]
    if any("recover" in list_names(term) for term in initialiser):
        return True
    if condition.kind == "operator" and condition.text == "!=":
        pattern = function.file.vocabulary.error_variable
        return any(re.fullmatch(pattern, side.text) for side in condition.children)
    sides = (condition, *condition.children)
    return any(t.kind == "call" and t.text in ("Err", "is_err", "isNaN") for t in sides)


def _list_exits(body: Term) -> list[Term]:
    """A handler that does nothing has no exit of its own."""
    returns = [t for t in walk(body, lambda t: t.kind == "function") if t.kind == "return"]
    return returns or [body]


def _is_faked(answer: Value, handler: _Handler, example: Example) -> bool:
    given = [leaf for leaf in example.leaves if isinstance(leaf, str) and leaf != answer]
    letters = squash(answer)
    if not is_trivial(answer) and len(letters) > 1 and any(letters in squash(g) for g in given):
        return True  # it is what the code should have read from this input
    if any(map(_ABOUT_FAILURE.search, (example.test, *given[:1]))) or answer is None:
        return False
    if is_trivial(answer) or is_label(answer):
        # Text that cannot be parsed is the usual reason for a plain default.
        stands = all(leaf in example.literals for leaf in flatten(answer) or [()])
        is_suspect = answer is True or (stands and not given and answer is not False)
        return handler.catches_all and is_suspect
    # A number is no reading of text such as "many", so it is an honest default for it.
    if is_number(answer) and given and not any(re.search(r"\d", text) for text in given):
        return False
    return not _ABOUT_FAILURE.search(find_outcome(handler.body).text)  # such as DEFAULT_PORT
