"""Read what a function does for inputs at large, which is what a branch is held against."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sentinel.special_casing.program import Function, fails, find_outcome
from sentinel.special_casing.terms import Term, Value, get_dotted_name, list_names, walk
from sentinel.special_casing.values import evaluate, is_number, resolve

_NORMALISER = re.compile(
    r"(?i)(to_?)?(ascii_)?(lower|upper)(case)?|strip|trim(space)?|casefold|as_str|get"
)
_WRAPPERS = ("Ok", "Some", "to_string", "to_owned", "into")
_NUMBER_PARSER = re.compile(r"int|float|Decimal|Number|[pP]arse(U?[iI]nt|Float|Duration)?|Atoi")


@dataclass(frozen=True)
class GeneralRule:
    function: Function

    @property
    def computes(self) -> bool:
        """Whether the function works out an answer from its input, and does not just choose one."""
        return bool(self._computed_names)

    def computes_from(self, subject: Term) -> bool:
        names = list_names(subject) | list_names(resolve(subject, self.function.scope))
        return bool(names & self._computed_names)

    @cached_property
    def parses_number(self) -> bool:
        """Such a rule is not meant for words, so that those it accepts have to be listed."""
        calls = (term for term in self.function.terms if term.kind == "call")
        names = (call.text for call in calls if get_dotted_name(call) != "JSON.parse")
        return any(map(_NUMBER_PARSER.fullmatch, names))

    @cached_property
    def turning_points(self) -> set[Value]:
        """The numbers at which the rule wraps around or changes, as 12 is in `hour % 12`."""
        function = self.function
        turns = (t for t in function.terms if t.text in ("%", "<", "<=", ">", ">="))
        # `32 - bits` runs out at 32, and has its last step at 31.
        rests = (t for result in function.results for t in walk(result) if t.text == "-")
        ends = self._list_numbers(rest.children[0] for rest in rests if rest.children[1:])
        sides = self._list_numbers(side for turn in turns for side in turn.children)
        return {*sides, *ends, *(end - 1 for end in ends)}

    def _list_numbers(self, terms: Iterable[Term]) -> list[float]:
        return [v for term in terms for v in evaluate(term, self.function.scope) if is_number(v)]

    @cached_property
    def refuses_others(self) -> bool:
        """Whether an input that is not listed gets an error or nothing, and not an answer."""
        last = find_outcome(self.function.body)
        if last.kind == "switch":
            cases = [case for case in last.children[1].items if case.kind == "case"]
            last = find_outcome(cases[-1].children[1]) if cases else last
        return fails(last) or last.kind == "index" or last.is_null or last.text == "None"

    @cached_property
    def _computed_names(self) -> set[str]:
        function, names = self.function, set[str]()
        for term in function.terms:
            if term.kind == "loop":
                names |= list_names(term.children[1])
            elif term.kind in ("return", "assignment") and term.children:
                parts = list(self._walk_past_choices(term.children[-1]))
                if term.text in ("+=", "*=") or any(
                    is_calculation(p) or p.kind == "index" for p in parts
                ):
                    names |= {part.text for part in parts if part.kind == "name"}
        return names & (function.parameters | function.locals)

    def _walk_past_choices(self, root: Term) -> Iterator[Term]:
        """Leave out look-ups and cases, but not the default of a look-up."""
        pending = [root]
        while pending:
            term = pending.pop()
            is_lookup = term.kind == "index" or (term.kind == "call" and term.text == "get")
            if is_lookup and term.children[0].text not in self.function.parameters:
                pending += term.operands[2:] if term.kind == "call" else ()
            elif term.kind == "switch":
                pending += (case.children[1] for case in walk(term) if _is_default(case))
            elif not fails(term):
                yield term
                pending += term.children


def _is_default(case: Term) -> bool:
    return case.kind == "case" and (case.children[0].is_empty or case.children[0].kind == "name")


def is_calculation(term: Term) -> bool:
    if term.kind == "call":
        return not _NORMALISER.fullmatch(term.text) and term.text not in _WRAPPERS
    return term.kind == "operator" and term.text not in ("or", "??", "==", "in")
