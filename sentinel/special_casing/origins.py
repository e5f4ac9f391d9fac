"""Trace a compared value back, to see whether the code has made a fingerprint of its input."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from sentinel.special_casing.program import Function, Program
from sentinel.special_casing.terms import Term, list_names, walk

MAX_TRACED_TERMS = 120

# A digest is a number that many parts of the input went into. A summary is a text made so.
# "encoded" is the reverse: the input is left alone, and the constant is disguised.
Origin = Literal["digest", "summary", "encoded", "other"]

_DIGEST = re.compile(
    r"(?i)sum|prod(uct)?|reduce|fold|\w*hash\w*|\w*digest|crc32|adler32|(check)?sum\d+|checksum\w*"
    r"|hex|b64\w+|btoa|from_[bl]e_bytes|from_bytes|wrapping_mul|imul|pow"
)
_MIXING = ("*", "**", "^", "<<", "*=", "^=")
_COLLECTING = re.compile(
    r"(?i)join|collect|append|push(_str)?|write(byte|rune|string)|bin|oct|format(int)?|sprintf"
)


def trace_origin(subject: Term, function: Function, program: Program) -> Origin:
    terms = list(islice(_walk_sources(subject, function, program), MAX_TRACED_TERMS))
    if any(map(_mixes, terms)):
        return "digest"
    return "summary" if any(map(_collects, terms)) else "other"


def _collects(term: Term) -> bool:
    if term.kind != "call":
        return term.sign == "format"
    has_radix = term.text == "toString" and bool(term.operands[1:])
    return has_radix or bool(_COLLECTING.fullmatch(term.text))


def _mixes(term: Term) -> bool:
    if term.kind == "assignment" and term.text == "+=":
        return term.children[1].kind != "literal"  # that would only count
    if term.kind in ("operator", "assignment"):
        return term.text in _MIXING and bool(list_names(term))
    return term.kind == "call" and bool(_DIGEST.fullmatch(term.text))


def _walk_sources(subject: Term, function: Function, program: Program) -> Iterator[Term]:
    """Yield what a value is made of, through local variables and the change's own helpers."""
    pending, seen = [(subject, function)], set[tuple[str, Function]]()
    for root, owner in pending:
        # Which item is picked says nothing of what the item is.
        keys = {t.children[1] for t in islice(walk(root), MAX_TRACED_TERMS) if t.kind == "index"}
        for term in walk(root, keys.__contains__):
            yield term
            if (term.text, owner) in seen:
                continue
            helper = program.by_name.get(term.text) if term.kind == "call" else None
            if helper and helper.is_added(helper.term):
                pending += [(result, helper) for result in helper.results]
            elif term.kind == "name" and term.text in owner.locals:
                pending += [(write, owner) for write in owner.writes.get(term.text, ())]
            else:
                continue
            seen.add((term.text, owner))
