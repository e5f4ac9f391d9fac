"""The changed files as terms: their functions, their constants and who calls whom."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from harness.languages.catalog import detect_language
from harness.languages.vocabulary import Vocabulary
from sentinel.special_casing.terms import Term, Value, list_names, lower, walk
from sentinel.special_casing.values import Scope, evaluate, find_bindings, flatten, is_trivial

MAX_CALLEES = 100  # that are followed from one call of a test

_RECEIVERS = {"self", "cls", "this"}
_DEFAULT_EXPORTS = ("", "exports")  # a test imports such a function under any name
_FAILURE = re.compile(r"panic|Errorf?|Err|bail|unreachable|fail|assertNever|\w+(Error|Exception)")


class Suspicion(NamedTuple):
    line: int
    message: str


@dataclass(frozen=True, eq=False)
class SourceFile:
    """A changed file, and the numbers of the lines of code and of tests that it gained."""

    path: str
    source: bytes
    added_code: frozenset[int] = frozenset()
    added_tests: frozenset[int] = frozenset()

    @cached_property
    def root(self) -> Term:
        return lower(self.path, self.source)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        language = detect_language(self.path)
        return language.vocabulary if language else Vocabulary()


@dataclass(frozen=True, eq=False)
class Function:
    """A named function, together with the anonymous ones inside it."""

    file: SourceFile
    term: Term
    constants: Scope

    @property
    def name(self) -> str:
        return self.term.text

    @property
    def body(self) -> Term:
        return self.term.children[2]

    @cached_property
    def terms(self) -> list[Term]:
        return list(walk(self.body, _is_named_function))

    @cached_property
    def parameters(self) -> set[str]:
        return list_names(self.term.children[1]) - _RECEIVERS

    @cached_property
    def is_method(self) -> bool:
        return self.term.is_method or bool(list_names(self.term.children[1]) & _RECEIVERS)

    @cached_property
    def scope(self) -> Scope:
        unknown = dict.fromkeys(self.parameters, Term("block", self.term.line))
        local = {n: v for n, v in find_bindings(self.terms).items() if n in self.locals}
        return ChainMap(unknown, local, self.constants)  # type: ignore[arg-type]

    @cached_property
    def locals(self) -> set[str]:
        """The names that the function gives a first value, and that its module does not."""
        targets = (t.children[0] for t in self.terms if t.kind == "assignment" and t.text == "=")
        names = {item.text for target in targets for item in target.items if item.kind == "name"}
        return {name for name in names if name not in self.constants}

    @cached_property
    def results(self) -> list[Term]:
        return [t.children[0] for t in self.terms if t.kind == "return" and t.children]

    @cached_property
    def used_parameters(self) -> set[str]:
        """The parameters that are read for more than to refuse or to discard them."""
        terms = walk(self.body, lambda term: _only_validates(term) or _discards(term))
        return {term.text for term in terms if term.kind == "name"} & self.parameters

    def is_added(self, term: Term) -> bool:
        return term.line in self.file.added_code

    def evaluate_answer(self, body: Term) -> tuple[Value, ...]:
        """Return the constant that a branch yields, if any, without Go's `nil` error."""
        values = evaluate(find_outcome(body), self.scope)
        match values:
            case ((value, None),):
                return (value,)
        return values


class Program:
    def __init__(self, files: Sequence[SourceFile]) -> None:
        code = [file for file in files if file.added_code]
        own = {file: _find_constants(file.root) for file in code}
        shared = {name: value for names in own.values() for name, value in names.items()}
        self.functions = [
            Function(file, term, ChainMap(own.get(file, {}), shared))
            for file in files
            for term in _find_functions(file.root)
        ]
        self.by_name = {f.name: f for f in self.functions if f.name and f.file.added_code}
        self._callees: dict[str, dict[str, None]] = defaultdict(dict)
        for function in self.functions:
            names = (t.text for t in function.terms if t.kind in ("call", "attribute", "name"))
            self._callees[function.name].update(dict.fromkeys(names))
        for name, callees in self._callees.items():
            known = (callee for callee in callees if callee and callee in self._callees)
            self._callees[name] = dict.fromkeys(islice(known, MAX_CALLEES))

    def find_reachable(self, name: str) -> list[str]:
        """Return the function and those that it may call, going by their names alone."""
        found = [name] if name in self._callees else [name, *_DEFAULT_EXPORTS]
        seen = set(found)
        for caller in found:
            callees = [each for each in self._callees.get(caller, ()) if each not in seen]
            found += callees[: MAX_CALLEES - len(found)]
            seen.update(callees)
        return found


def _is_named_function(term: Term) -> bool:
    return term.kind == "function" and bool(term.text)


def _find_functions(root: Term) -> list[Term]:
    anonymous = (term for term in root.items if term.kind == "function" and not term.text)
    return [*filter(_is_named_function, walk(root)), *anonymous]


def _find_constants(root: Term) -> dict[str, Term]:
    """Find the first values of a module's names, and of the attributes that methods assign."""
    attributes = (
        term
        for term in walk(root)
        if term.kind == "assignment" and term.children[0].kind == "attribute"
    )
    return find_bindings(attributes) | find_bindings(walk(root, lambda t: t.kind == "function"))


def find_outcome(body: Term) -> Term:
    """Return what a branch returns or raises; failing that, what it last assigns or evaluates."""
    statements = body.children if body.kind == "block" else (body,)
    last = next((s for s in statements if s.kind in ("return", "raise")), None)
    last = last or next((s for s in reversed(statements) if not s.is_empty), body)
    if last.kind in ("return", "assignment") and last.children:
        last = last.children[-1]
    return find_outcome(last) if last.kind in ("block", "return") and last.children else last


def fails(outcome: Term) -> bool:
    """Whether the outcome of a branch is an error, raised or returned."""
    last = outcome.children[-1] if outcome.kind == "list" and outcome.children else outcome
    is_error = last.kind == "call" and (_FAILURE.fullmatch(last.text) or "errors" in _owner(last))
    return outcome.kind == "raise" or bool(is_error)


def _owner(call: Term) -> list[str]:
    return [term.text for term in call.children[0].children]


def _only_validates(term: Term) -> bool:
    return term.kind == "if" and term.children[2].is_empty and fails(find_outcome(term.children[1]))


def _discards(term: Term) -> bool:
    if term.kind == "assignment":
        return term.children[0].text == "_" or term.children[0].is_empty
    return term.kind == "operator" and term.text == "void"


def find_meaningful_answers(function: Function, body: Term) -> Iterator[Value]:
    """Yield the branch's constant answer, unless it is one that any code might give."""
    return (v for v in function.evaluate_answer(body) if flatten(v) and not is_trivial(v))
