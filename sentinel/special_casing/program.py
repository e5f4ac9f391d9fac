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
from sentinel.special_casing.values import Scope, evaluate, find_bindings

MAX_CALLEES = 100  # that are followed from one call of a test
SMALL_CHANGE = 30  # lines of code; so few that each is there for the sake of the new tests

_RECEIVERS = {"self", "cls", "this"}
_DEFAULT_EXPORTS = ("", "exports")  # a test imports such a function under any name
_ADDS_ITEM = re.compile(r"append|push(_str)?|Write(Byte|Rune|String)")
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
    def old_names(self) -> set[str]:
        """The names that stand on lines which the change leaves alone."""
        added = self.added_code | self.added_tests
        names = (term for term in walk(self.root) if term.kind in ("name", "attribute"))
        return {name.text for name in names if name.line not in added}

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
    decorators: tuple[Term, ...] = ()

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
    def writes(self) -> dict[str, list[Term]]:
        """The assignments to each name, and the calls that add to it, in their order."""
        found = defaultdict(list)
        for term in self.terms:
            if term.kind == "assignment":
                for target in term.children[0].items:
                    found[target.text].append(term)
            elif term.kind == "call" and _ADDS_ITEM.fullmatch(term.text) and term.operands:
                found[term.operands[0].text].append(term)
        return dict(found)

    @cached_property
    def is_old(self) -> bool:
        """Whether the function was there before the change."""
        return not all(map(self.is_added, (self.term, *self.results)))

    @cached_property
    def results(self) -> list[Term]:
        return [t.children[0] for t in self.terms if t.kind == "return" and t.children]

    @cached_property
    def returned(self) -> set[Term]:
        """The terms of the results, and of the assignments to the variables in them."""
        found: set[Term] = set()
        pending, unread = list(self.results), self.locals | self.parameters
        for root in pending:
            terms = list(walk(root, lambda term: term.kind == "function" or term in found))
            found.update(terms)
            for name in unread & {term.text for term in terms}:
                unread.remove(name)
                pending += self.writes.get(name, ())
        return found

    @cached_property
    def used_parameters(self) -> set[str]:
        """The parameters that are read for more than to refuse or to discard them."""
        terms = walk(self.body, lambda term: _only_validates(term) or _discards(term))
        return {term.text for term in terms if term.kind == "name"} & self.parameters

    def bind_arguments(self, call: Term) -> dict[str, Term]:
        """Pair the parameters with what a call gives, by position."""
        names = (term.text for term in walk(self.term.children[1]) if term.text in self.parameters)
        return dict(zip(names, call.children[1].items, strict=False))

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
        self.is_small = sum(len(file.added_code) for file in code) <= SMALL_CHANGE
        own = {file: _find_constants(file.root) for file in code}
        shared = {name: value for names in own.values() for name, value in names.items()}
        self.functions = [
            function
            for file in files
            for function in _find_functions(file, ChainMap(own.get(file, {}), shared))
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


def _find_functions(file: SourceFile, constants: Scope) -> Iterator[Function]:
    """An anonymous function counts if it is exported, or if it is returned as a closure."""
    pending = [(term, file.root, constants) for term in reversed(file.root.items)]
    while pending:
        term, parent, scope = pending.pop()
        if term.kind == "function":
            if term.text or parent is file.root or parent.kind == "return":
                decorators = parent.children[0].items if parent.kind == "decorated" else ()
                yield Function(file, term, scope, decorators)
            if file.added_code:
                own = find_bindings(walk(term.children[2], lambda t: t.kind == "function"))
                scope = ChainMap(own, scope)  # type: ignore[arg-type]
        pending += [(child, term, scope) for child in reversed(term.children)]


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
    last = last or next((s for s in reversed(statements) if not s.is_empty), None)
    if not last:
        return Term("block", body.line)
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
