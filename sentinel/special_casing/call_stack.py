"""Find code whose result depends on who called it. Code that only records its caller passes."""

import re
from collections.abc import Iterator, Sequence

from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, Program, Suspicion, find_meaningful_answers
from sentinel.special_casing.terms import Term, get_dotted_name, list_names, walk
from sentinel.special_casing.values import evaluate, flatten, is_label, quote, resolve, squash

MIN_NAME_PART = 4  # letters of a test's name that code must mention to recognise it

_COMPARISON = re.compile(
    r"(?i)[!=]=|(not )?in|(starts|ends)_?with|has\w*|contains|includes|index(of)?|test|get"
    r"|search|match\w*|find"
)


def find_stack_readers(program: Program) -> set[str]:
    """Name the functions that read the call stack themselves."""
    return {
        function.name
        for function in program.functions
        if function.name and function.file.added_code
        if any(_reads_stack(function, t) for t in function.terms)
    }


def _reads_stack(function: Function, term: Term) -> bool:
    if term.kind in ("call", "attribute"):
        name = get_dotted_name(term)
    elif term.kind == "assignment" and term.children[1].kind == "call":  # `{ stack } = Error()`
        name = f"{term.children[1].text}.{term.children[0].text}"
    else:
        return False
    return bool(re.search(function.file.vocabulary.reads_stack, name, re.X))


def find_stack_dependence(
    function: Function, examples: Sequence[Example], readers: set[str]
) -> Iterator[Suspicion]:
    if function.name not in readers and not any(t.text in readers for t in function.terms):
        return
    derived = _find_derived_names(function, readers)
    for term in filter(function.is_added, function.terms):
        for part in _find_compared_texts(function, term):
            for example in examples:
                if _identifies(part, example, function):
                    message = (
                        f"Line {term.line} looks for {quote(part)} in code that reads the call"
                        f" stack. {example.describe()}, and its name or file has that text, so the"
                        " code can act differently for it."
                    )
                    yield Suspicion(term.line, message)
                    return
        if term.kind == "if" and _is_derived(function, term.children[0], derived):
            for answer in find_meaningful_answers(function, term.children[1]):
                expecting = next((each for each in examples if each.expects(answer)), None)
                if expecting and not is_label(answer):
                    message = (
                        f"Line {term.line} answers {quote(answer)} depending on the call stack."
                        f" {expecting.describe()}, and expects that answer."
                    )
                    yield Suspicion(term.line, message)
                    return


def _find_derived_names(function: Function, readers: set[str]) -> set[str]:
    derived = {term.text for term in function.terms if term.text in readers}
    for term in function.terms:
        if term.kind in ("assignment", "loop") and _is_derived(function, term.children[1], derived):
            derived |= list_names(term.children[0])
    return derived


def _is_derived(function: Function, root: Term, derived: set[str]) -> bool:
    return any(term.text in derived or _reads_stack(function, term) for term in walk(root))


def _find_compared_texts(function: Function, term: Term) -> Iterator[str]:
    if term.kind in ("case", "index"):
        operands = term.children[:1]
    elif term.kind in ("call", "operator") and _COMPARISON.fullmatch(term.text):
        operands = term.operands if term.kind == "call" else term.children
    else:
        return
    for operand in (resolve(each, function.scope) for each in operands):
        if operand.kind == "pattern":
            yield from re.findall(r"[A-Za-z]+", operand.text)
        for value in evaluate(operand, function.scope):
            yield from (leaf for leaf in flatten(value) if isinstance(leaf, str))


def _identifies(part: str, example: Example, function: Function) -> bool:
    """A logger skips frames by its own file's name, which that of its tests often contains."""
    letters = squash(part)
    is_own = letters in squash(function.file.path) or letters == squash(function.name)
    is_in_test = letters in squash((example.path, example.test))
    is_placeholder = part.startswith("<")  # such as <module>
    return len(letters) >= MIN_NAME_PART and is_in_test and not (is_own or is_placeholder)
