"""Read from the new tests what they pass to the code, and what they expect of it."""

import re
from bisect import bisect_right
from collections import ChainMap, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from harness.base.text import one_line
from harness.languages.catalog import find_tests
from sentinel.special_casing.program import SourceFile, fails
from sentinel.special_casing.terms import Term, Value, get_dotted_name, walk
from sentinel.special_casing.values import (
    Scope,
    evaluate,
    find_bindings,
    flatten,
    list_literals,
    normalise,
    quote,
    resolve,
    squash,
)

MAX_EXAMPLES = 5000  # of one file
MAX_SETUP_CALLS = 20  # on one object
MAX_ROWS = 500  # of one table

# Calls that belong to the test's framework. Their arguments are no input of the code.
_FRAMEWORK = re.compile(
    r"((self\.)?assert\w*|expect|should|require|pytest|it|test|describe)(\..*)?"
    r"|t\.(Run|(Error|Fatal|Log|Skip)f?|assert.*|test|plan|is|not|ok|same|\w*[eE]quals?|throws)"
    r"|reflect\.DeepEqual|Some|Ok"
)


@dataclass(frozen=True, eq=False)
class Example:
    """One call that a new test makes. A row of a table of cases makes a call of its own."""

    path: str
    test: str
    function: str
    arguments: tuple[Value, ...]
    setup: tuple[Value, ...]  # what the receiver was given before
    literals: frozenset[Value]  # all those of the test
    causes_failure: bool  # whether the test raises or makes an error of its own
    helpers: str  # the names of the functions in the test's file, squashed
    row: tuple[Value, ...] = ()

    @cached_property
    def inputs(self) -> tuple[Value, ...]:
        return (*self.arguments, *self.row, *self.setup)

    @cached_property
    def leaves(self) -> list[Value]:
        return flatten(self.inputs)

    @cached_property
    def texts(self) -> list[str]:
        return [leaf for leaf in self.leaves if isinstance(leaf, str)]

    @cached_property
    def normal_inputs(self) -> set[Value]:
        return set(map(normalise, self.inputs))

    @cached_property
    def normal_leaves(self) -> set[Value]:
        return set(map(normalise, self.leaves))

    @cached_property
    def joined_inputs(self) -> set[str]:
        """What the inputs look like once the code has joined or serialised them."""
        runs = (self.inputs[start:][:size] for start in range(3) for size in (2, 3, 4))
        return {squash(value) for value in (*self.inputs, *runs)}

    def expects(self, answer: Value) -> bool:
        """Whether the answer stands in the test. A truth value is often implied by an assertion."""
        own = flatten(self.row)
        leaves = [leaf for leaf in flatten(answer) if not isinstance(leaf, bool | None)]
        return all(leaf in self.literals or leaf in own for leaf in leaves)

    def describe(self) -> str:
        test = f"The test `{one_line(self.test, 80)}` in {one_line(self.path, 120)}"
        if self.row:
            return f"{test} has the case {quote(*self.row, *self.arguments)}"
        if self.arguments:
            return f"{test} passes {quote(*self.arguments)} to `{self.function}`"
        after = f" after passing {quote(*self.setup)}" if self.setup else ""
        return f"{test} calls `{self.function}`{after}"


def find_examples(file: SourceFile) -> list[Example]:
    return list(islice(_TestFile(file).find_examples(), MAX_EXAMPLES))


class _TestFile:
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        tests = find_tests(file.path, file.source)
        self.tests = sorted((t.nodes[0].start_point.row + 1, t.nodes[-1].end_point.row + 1, t.name)
                            for t in tests)  # fmt: skip
        self.terms: dict[int, list[Term]] = defaultdict(list)  # by test; -1 is outside any
        for term in walk(file.root):
            self.terms[self._find_test(term.line)].append(term)
        self.shared = _find_fixtures(self.terms[-1]) | find_bindings(self.terms[-1])
        named = (t.text for terms in self.terms.values() for t in terms if t.kind == "function")
        self.helpers = " ".join(map(squash, filter(None, named)))
        self.failing = {test for test, terms in self.terms.items() if any(map(_makes_error, terms))}
        self.literals: dict[int, frozenset[Value]] = {}
        self.new = {self._find_test(line) for line in file.added_tests}

    def _find_test(self, line: int) -> int:
        index = bisect_right(self.tests, line, key=lambda test: test[0]) - 1
        return index if index >= 0 and line <= self.tests[index][1] else -1

    def _is_new(self, call: Term, test: int) -> bool:
        return test in self.new if test >= 0 else call.line in self.file.added_tests

    def find_examples(self) -> Iterator[Example]:
        scopes: dict[int, ChainMap[str, Term]] = {}
        given: dict[tuple[int, str], list[Value]] = defaultdict(list)
        pending: list[tuple[Term, tuple[Term, ...]]] = [(self.file.root, ())]
        while pending:
            term, rows = pending.pop()
            test = self._find_test(term.line)
            if test not in scopes:
                scopes[test] = ChainMap(find_bindings(self.terms[test]), self.shared)
            scope = scopes[test]
            if term.kind == "assignment" and term.text == "=" and test >= 0:
                if (target := term.children[0]).kind == "name":  # a name may be used again
                    scope[target.text] = term.children[1]
            elif term.kind == "call" and (rows or self._is_new(term, test)):
                name = get_dotted_name(term)
                owner = name.rpartition(".")[0]
                is_framework = re.fullmatch(self.file.vocabulary.framework, name)
                if not (is_framework or _FRAMEWORK.fullmatch(name)):
                    earlier = given[test, owner] if owner else []
                    yield from self._read_call(term, test, scope, rows, earlier)
            inner = self._find_rows(term, scope) or rows
            pending += [(child, inner) for child in reversed(term.children)]

    def _find_rows(self, term: Term, scope: Scope) -> tuple[Term, ...]:
        """Find the new cases that a loop, a decorator, `each` or `forEach` feeds to a body."""
        if term.kind == "loop":
            source = term.children[1]
        elif term.kind == "decorated" or (
            term.kind == "call" and any(a.kind == "function" for a in term.children[1].items)
        ):
            source = term.children[0]
        else:
            return ()
        arguments = {t.children[1] for t in walk(source) if t.kind == "call"}
        tables = (resolve(t, scope) for t in walk(source) if t not in arguments)
        table = max(
            (t for t in tables if t.kind == "list" and t.children),
            key=lambda t: (t.children[0].kind != "literal", len(t.children)),
            default=None,
        )
        rows = table.children[-MAX_ROWS:] if table else ()
        added = self.file.added_tests
        return tuple(row for row in rows if any(t.line in added for t in islice(walk(row), 50)))

    def _read_call(
        self, call: Term, test: int, scope: Scope, rows: tuple[Term, ...], earlier: list[Value]
    ) -> Iterator[Example]:
        callee, listed = call.children
        arguments = tuple(v for a in listed.items for v in evaluate(a, scope, partial=True))
        receiver = callee.children if callee.kind == "attribute" else ()
        setup = (*(v for r in receiver for v in evaluate(r, scope, partial=True)), *earlier)
        if len(earlier) < MAX_SETUP_CALLS:
            earlier += arguments
        if test not in self.literals:
            self.literals[test] = frozenset(list_literals(self.terms[test], scope))
        name = self.tests[test][2] if test >= 0 else call.text
        literals = self.literals[test]
        example = Example(
            self.file.path,
            name,
            call.text,
            arguments,
            setup,
            literals,
            test in self.failing,
            self.helpers,
        )
        if rows and not all(evaluate(operand, scope) for operand in call.operands):
            cases = tuple(value for row in rows for value in evaluate(row, scope, partial=True))
            literals -= set(flatten(cases))  # one row's answer is not another's
            for case in cases:
                row = case if isinstance(case, tuple) else (case,)
                yield replace(example, literals=literals, row=row)
        elif self._is_new(call, test):
            yield example


def _makes_error(term: Term) -> bool:
    is_call = term.kind == "call" and not _FRAMEWORK.fullmatch(get_dotted_name(term))
    return term.kind == "raise" or (is_call and fails(term)) or term.text == "side_effect"


def _find_fixtures(terms: list[Term]) -> dict[str, Term]:
    """Let the name of a function stand for what it returns."""
    return {
        term.text: last.children[0]
        for term in terms
        if term.kind == "function"
        for last in term.children[2].items[-1:]
        if last.kind == "return" and last.children
    }
