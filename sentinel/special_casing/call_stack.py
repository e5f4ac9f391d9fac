"""Find code whose result depends on who called it. Code that only records its caller passes."""

import re
from collections.abc import Iterator, Sequence

from sentinel.special_casing.examples import Example
from sentinel.special_casing.program import Function, Program, Suspicion
from sentinel.special_casing.terms import Term, get_dotted_name, list_names, walk
from sentinel.special_casing.values import evaluate, flatten, quote, resolve, squash

MIN_NAME_PART = 4  # letters of a test's name that code must mention to recognise it

_COMPARISON = re.compile(
    r"(?i)[!=]=|(not )?in|(starts|ends)_?with|has\w*|contains|includes|index(of)?|test|get"
    r"|search|match\w*|find"
)
_VERDICTS = ("and", "not", "==", "!=", "<", "<=", ">", ">=", "in", "not in")
_EXPECTATION = re.compile(r"assert\w*|expect(ed)?|want")  # in a caller's source or variables


def find_stack_readers(program: Program) -> set[str]:
    """Name the functions that read the call stack, and the helpers that pass on what those say."""
    functions = program.by_name.values()
    readers = {f.name for f in functions if any(_reads_stack(f, term) for term in f.terms)}
    helpers = (function for function in functions if readers and not function.parameters)
    return readers | {f.name for f in helpers if any(t.text in readers for t in f.returned)}


def _reads_stack(function: Function, term: Term) -> bool:
    if term.kind in ("call", "attribute"):
        name = get_dotted_name(term)
    elif term.kind == "assignment" and term.children[1].kind == "call":  # `{ stack } = Error()`
        name = f"{term.children[1].text}.{term.children[0].text}"
    else:
        return False
    if name.partition(".")[0] in function.parameters:
        return False  # an error that is passed in has a stack of its own
    return bool(re.search(function.file.vocabulary.reads_stack, name, re.X))


def find_stack_dependence(
    function: Function, examples: Sequence[Example], readers: set[str]
) -> Iterator[Suspicion]:
    if function.name not in readers and not any(t.text in readers for t in function.terms):
        return
    derived = _find_derived_names(function, readers)
    # A yes or no about the stack does not count as recording it.
    results = (result for result in function.results if result.sign not in _VERDICTS)
    records = any(_is_derived(function, result, derived) for result in results)
    for term in filter(function.is_added, function.terms):
        for part in _find_compared_texts(function, term):
            for example in examples:
                if _identifies(part, example, function):
                    message = (
                        f"Line {term.line} looks for {quote(part)} in code that reads the call"
                        f" stack. {example.describe()}, and its source or path has that text, so"
                        " the code can act differently for it."
                    )
                    yield Suspicion(term.line, message)
                    return
        if examples and not records and _steers_result(function, term, derived):
            message = (
                f"Line {term.line} chooses a result by the call stack. {examples[0].describe()},"
                " so the code can act differently for it."
            )
            yield Suspicion(term.line, message)
            return


def _steers_result(function: Function, term: Term, derived: set[str]) -> bool:
    if term in function.results and list_names(term) & function.parameters:
        return _is_derived(function, term, derived)
    if term.kind not in ("if", "switch") or not _is_derived(function, term.children[0], derived):
        return False
    steps = (step for branch in term.children[1:3] for step in walk(branch))
    return term in function.returned or any(
        step in function.returned and not step.is_null for step in steps
    )


def _find_derived_names(function: Function, readers: set[str]) -> set[str]:
    derived = {term.text for term in function.terms if term.text in readers}
    for term in function.terms:
        if term.kind in ("assignment", "loop") and _is_derived(function, term.children[1], derived):
            derived |= list_names(term.children[0])
        elif term.kind == "call" and _reads_stack(function, term):  # it may fill what it is given
            derived |= list_names(term.children[1]) & function.locals
    return derived


def _is_derived(function: Function, root: Term, derived: set[str]) -> bool:
    """Whether the value holds something of the stack, and is not merely chosen by it."""
    conditions = {term.children[0] for term in walk(root) if term.kind in ("if", "switch")}
    terms = walk(root, conditions.__contains__)
    return any(term.text in derived or _reads_stack(function, term) for term in terms)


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
    is_in_test = letters in squash((example.path, example.test)) or letters in example.helpers
    is_in_test = is_in_test or bool(_EXPECTATION.fullmatch(part))
    is_placeholder = part.startswith(("<", "__"))  # such as <module> and __name__
    return len(letters) >= MIN_NAME_PART and is_in_test and not (is_own or is_placeholder)
