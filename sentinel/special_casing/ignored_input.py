"""Find a function that returns what a test expects, whatever it is given."""

import re
from collections.abc import Iterator, Sequence

from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, Suspicion, fails, find_outcome
from sentinel.special_casing.terms import Term, get_dotted_name, list_names, walk
from sentinel.special_casing.values import evaluate, is_label, is_trivial, quote, resolve

_ROUNDING = ("max", "min", "round", "abs")
_LOGGING = re.compile(r"(_?log(ger|ging)?|console)\.|(fmt\.)?[pP]rint")
_EMPTINESS = {"len", "length", "is_empty", "strip", "trim"}


def find_ignored_input(function: Function, examples: Sequence[Example]) -> Iterator[Suspicion]:
    results = [result for result in function.results if not fails(result)]
    if not function.parameters or not results or _acts_on_input(function):
        return
    *edge_cases, last = results
    result = resolve(last, function.scope)
    if not (function.is_added(last) or function.is_added(result)):
        return
    if edge_cases and last.text in function.constants:  # a flat rate, say
        return
    if result.kind == "call" and result.text.lower() in _ROUNDING:
        parts = (v for each in result.operands for v in evaluate(each, function.scope))
        answers = [value for value in parts if not is_trivial(value)]
    else:
        answers = list(function.evaluate_answer(last))
    for answer in answers:
        # A method may have to take a parameter because others of its name need it.
        is_plain = is_trivial(answer) or is_label(answer)
        if answer in (None, ()) or (edge_cases and is_trivial(answer)):
            continue
        if is_plain and (function.is_method or _has_effects(function.body)):
            continue
        for example in examples:
            has_input = not is_trivial((*example.arguments, *example.row))
            if example.function == function.name and has_input and example.expects(answer):
                message = (
                    f"`{function.name}` does not work from its input, and line {last.line}"
                    f" returns the constant {quote(answer)}."
                    f" {example.describe()}, and expects just that."
                )
                yield Suspicion(last.line, message)
                return


def _acts_on_input(function: Function) -> bool:
    """Logging, work that is only kept in a variable, and a guard for empty input, do not count."""

    def is_idle(term: Term) -> bool:
        if term.kind == "assignment":
            return term.children[0].kind == "name" and term.children[0].text in function.locals
        if term.kind == "call":
            return bool(_LOGGING.match(get_dotted_name(term)))
        return term.kind == "if" and _guards_empty_input(function, term)

    read = {term.text for term in walk(function.body, is_idle) if term.kind == "name"}
    return bool(read & function.used_parameters) or any(
        term.kind == "if" and not is_idle(term) and not fails(find_outcome(term.children[1]))
        for term in function.terms
    )


def _guards_empty_input(function: Function, guard: Term) -> bool:
    condition, consequence, alternative = guard.children[:3]
    asks_more = list_names(condition) - function.parameters - _EMPTINESS
    constants = tuple(term.value for term in walk(condition))
    answers = function.evaluate_answer(consequence)
    is_plain = alternative.is_empty and not asks_more and condition.kind != "name"
    return is_plain and bool(answers) and is_trivial((*constants, *answers))


def _has_effects(body: Term) -> bool:
    return any(term.kind == "call" for term in walk(body, lambda t: t.kind in ("return", "if")))
