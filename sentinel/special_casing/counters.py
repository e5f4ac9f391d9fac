"""Find the new state in which a function counts its own calls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from sentinel.special_casing.program import Function, Program
from sentinel.special_casing.terms import Term, get_dotted_name, list_names, walk
from sentinel.special_casing.values import is_number, resolve

MAX_COUNTERS = 10  # of one function

# A flag is set once, a toggle is flipped each time, a log grows by an item that is never read, and
# a memory keeps something of an earlier input.
Kind = Literal["count", "flag", "toggle", "log", "memory"]

CONSUMES = re.compile(r"next|pop(left|_front)?|shift|remove|rotate\w*|reverse|splice|(try_)?recv")

_ADDS = re.compile(r"fetch_(add|sub)|Add(U?[iI]nt\d+)?")
_FLIPS = re.compile(r"fetch_(xor|not)|(CompareAnd)?[sS]wap")
_LOGS = re.compile(r"append|add|push")
_STORES = re.compile(r"set|replace|insert|[sS]tore|with(_borrow_mut)?|lock|borrow_mut")
_PLACES = ("name", "attribute", "index")
_LENGTHS = ("len", "length", "size")


@dataclass(frozen=True)
class CallCounter:
    name: str
    kind: Kind
    is_owned: bool  # by one object or one key, and not shared by all callers
    aliases: frozenset[str]  # its own name, and the locals and helpers that give its value

    def is_in(self, term: Term) -> bool:
        return any(part.text in self.aliases for part in islice(walk(term), 200))


def find_counters(function: Function, program: Program) -> Iterator[CallCounter]:
    """Find what outlives a call and moves on with each, here or in a helper that returns it."""
    found = {counter.name: counter for counter in _find_own_counters(function)}
    for name in sorted({term.text for term in function.terms if term.kind == "call"}):
        if (helper := program.by_name.get(name)) and not helper.parameters:
            for counter in (_add_copies(helper, each) for each in _find_own_counters(helper)):
                if any(map(counter.is_in, helper.results)):
                    found[counter.name] = replace(counter, aliases=frozenset((counter.name, name)))
        elif (made := function.constants.get(name)) and _makes_generator(function, made, program):
            found[name] = CallCounter(name, "count", False, frozenset([name]))
    for counter in islice(found.values(), MAX_COUNTERS):
        yield _add_copies(function, counter)


def _makes_generator(function: Function, value: Term, program: Program) -> bool:
    """Whether a new constant is a closure that counts, or the method that steps an iterator."""
    if value.kind == "function" or not function.is_added(value):
        return False
    factory = program.by_name.get(value.text)
    terms = islice(walk(factory.body if factory else value), 100)
    return any(
        term.text == "__next__" or (term.kind == "assignment" and _is_step(term)) for term in terms
    )


def _add_copies(function: Function, counter: CallCounter) -> CallCounter:
    for target, value in (term.children for term in function.terms if term.kind == "assignment"):
        if value.kind != "if" and counter.is_in(value):
            copies = list_names(target) & function.locals
            counter = replace(counter, aliases=counter.aliases | copies)
    return counter


def _find_own_counters(function: Function) -> Iterator[CallCounter]:
    added = list(filter(function.is_added, function.terms))
    takes_step = any(map(_is_step, added))
    for term in added:
        if term.kind == "call" and term.text in ("Do", "call_once") and term.operands[1:]:
            yield from _read_once(function, term)
        place, kind = _read_advance(function, term, takes_step)
        if not place:
            continue
        root, *fields = get_dotted_name(place).split(".")
        name = fields[-1] if fields else root
        # A private parameter is a default value that is shared between calls.
        is_default = root in function.parameters and root.startswith("_")
        is_global = root in function.constants or root.isupper() or is_default
        is_attribute = fields and root not in function.parameters | function.locals
        if not name or not (is_global or is_attribute) or name in function.file.old_names:
            continue
        if kind == "log" and not _is_only_counted(function, name):
            continue
        keys = term.operands[1:-1] if _STORES.fullmatch(term.text) else place.children[1:]
        is_field = function.is_method and root.islower() and root not in function.constants
        is_owned = any(key.kind != "literal" for key in keys) or (is_field and bool(fields))
        if not (kind == "memory" and is_owned):  # which is what fields and caches are for
            yield CallCounter(name, kind, is_owned, frozenset([name]))


def _read_once(function: Function, call: Term) -> Iterator[CallCounter]:
    """Find a local that is overruled in the first call alone, as by Go's `sync.Once`."""
    for target, value in (t.children for t in walk(call.operands[1]) if t.kind == "assignment"):
        if target.text in function.locals and value.kind == "literal":
            yield CallCounter(call.operands[0].text, "toggle", False, frozenset([target.text]))


def _read_advance(function: Function, term: Term, takes_step: bool) -> tuple[Term | None, Kind]:
    """Return what the term moves on, if anything, and how."""
    if term.kind == "assignment":
        target, value = term.children
        names = list_names(value)
        is_own = get_dotted_name(target).split(".")[-1] in names
        is_fed = bool(names & (function.parameters | function.locals))
        if isinstance(value.value, bool):
            return target, "flag"
        if is_own and value.text in ("not", "append"):
            return target, "toggle" if value.text == "not" else "log"
        is_renewed = (is_own or term.text != "=") and not is_fed
        if is_renewed or _is_step(resolve(value, function.scope)):
            return target, "count"
        return target if is_fed else None, "memory"
    if term.sign == "<-":
        return term.children[0], "count"
    if term.kind != "call" or not term.operands or term.operands[0].kind not in _PLACES:
        return None, "count"
    place = term.operands[term.operands[0].text == "atomic" and len(term.operands) > 1]
    if _FLIPS.fullmatch(term.text) or _LOGS.fullmatch(term.text):
        return place, "toggle" if _FLIPS.fullmatch(term.text) else "log"
    if term.text == "get_or_init" and list_names(term.children[1]) & function.parameters:
        return place, "memory"
    is_stored = takes_step and _STORES.fullmatch(term.text)
    is_moved = is_stored or _ADDS.fullmatch(term.text) or CONSUMES.fullmatch(term.text)
    return place if is_moved else None, "count"


def _is_only_counted(function: Function, name: str) -> bool:
    """Whether a collection is only added to and measured, so that its items do not matter."""
    harmless: set[Term] = set()
    for term in function.terms:
        if term.kind == "call" and (term.text in _LENGTHS or _LOGS.fullmatch(term.text)):
            harmless.update(term.operands[:1])
        elif term.kind == "assignment" or (term.kind == "attribute" and term.text in _LENGTHS):
            harmless.add(term.children[0])
        elif term.sign == "not" or term.kind == "if":  # `not items[2:]`
            harmless.update((term.children[0], *term.children[0].children[:1]))
    return all(term in harmless for term in function.terms if term.text == name)


def _is_step(term: Term) -> bool:
    if term.kind == "assignment":
        amount = term.children[1]
        is_fixed = amount.is_empty or is_number(amount.value)
        return term.text in ("+=", "-=", "++", "--", "^=") and is_fixed
    return term.sign == "+" and term.children[-1].value == 1
