"""Path patterns, as contracts and `openflows.toml` write them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile
from typing import Annotated

from pydantic import AfterValidator

from harness.base.text import one_line

MAX_WILDCARDS = 6
_MAX_LENGTH = 1024
_WILDCARD = re.compile(r"[*?\[]")
_ALTERNATIVES = re.compile(r"\{[^{},]*,[^{}]*\}")

_Segments = tuple[str, ...]


class GlobSet:
    """`.gitignore` patterns, except that a plain name means the one at the repository's root.

    They are matched folder by folder: as one regular expression, six wildcards can take hours.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = {_split_pattern(pattern) for pattern in patterns}
        # A contract may list thousands, so each is tried only below the folders that it names.
        self._by_stem: dict[_Segments, list[_Segments]] = defaultdict(list)
        for pieces in self._patterns:
            self._by_stem[_prefix(pieces)].append(pieces)

    def __contains__(self, path: str) -> bool:
        names = tuple(unicodedata.normalize("NFC", path).split("/"))
        return names in self._patterns or any(
            _covers(each, names) for each in self._candidates(names)
        )

    def _candidates(self, names: _Segments) -> Iterator[_Segments]:
        for depth in range(len(names) + 1):
            yield from self._by_stem.get(names[:depth], ())

    def list_candidate_pairs(self, others: "GlobSet") -> Iterator[tuple[_Segments, _Segments]]:
        """Pair each of `others` with our patterns whose literal prefix starts its own."""
        for other in others._patterns:
            yield from ((own, other) for own in self._candidates(_prefix(other)))


@lru_cache(maxsize=4096)
def may_overlap(these: tuple[str, ...], those: tuple[str, ...]) -> bool:
    """Whether one path could match both lists. With two wildcards, it errs towards yes."""
    ours, theirs = GlobSet(these), GlobSet(those)
    return any(
        _may_intersect(one, other) for one, other in ours.list_candidate_pairs(theirs)
    ) or any(_may_intersect(one, other) for other, one in theirs.list_candidate_pairs(ours))


def _prefix(pieces: _Segments) -> _Segments:
    """The leading segments that have no wildcard."""
    return tuple(takewhile(lambda piece: not _WILDCARD.search(piece), pieces))


def _may_intersect(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    for at, (a, b) in enumerate(zip(one, other, strict=False)):
        if "**" in (a, b):
            deep, rest = (one[at:], other[at:]) if a == "**" else (other[at:], one[at:])
            is_a_file = "." in rest[-1] and not any(map(_WILDCARD.search, rest))
            return _covers(deep, rest) if is_a_file else True
        if not (_matches(a, b) or _matches(b, a) or (_WILDCARD.search(a) and _WILDCARD.search(b))):
            return False
    return True


def _split_pattern(pattern: str) -> tuple[str, ...]:
    pattern = unicodedata.normalize("NFC", pattern)
    pieces = [piece for piece in pattern.split("/") if piece not in ("", ".")]
    if len(pieces) == 1 and pattern.startswith("*"):
        pieces.insert(0, "**")
    if pattern.endswith(("/", "/**")):
        pieces.append("*")  # what is in a folder, and not a file of that name
    return tuple(pieces)


def _covers(pieces: tuple[str, ...], names: tuple[str, ...]) -> bool:
    """Whether the pattern matches the path, or a folder that holds it."""
    reached = [0]
    for piece in pieces:
        if piece == "**":
            reached = list(range(reached[0], len(names) + 1))
        else:
            reached = [at + 1 for at in reached if at < len(names) and _matches(piece, names[at])]
        if not reached:
            return False
    return True


def _matches(piece: str, name: str) -> bool:
    # `[id].tsx` is a real file name as well as a pattern.
    return piece == name or (_WILDCARD.search(piece) is not None and fnmatchcase(name, piece))


def validate_glob(pattern: str) -> str:
    """Refuse a pattern that would quietly match something other than what its writer meant."""
    pattern = pattern.strip()
    if len(pattern) > _MAX_LENGTH:
        problem = f"is longer than {_MAX_LENGTH} characters"
    elif pattern.replace("**", "*").count("*") > MAX_WILDCARDS:
        problem = f"has more than {MAX_WILDCARDS} wildcards"
    elif not pattern or ".." in pattern.split("/") or "\0" in pattern:
        problem = "is not a path inside the repository"
    elif pattern.startswith("!"):
        problem = "is an exception, which patterns cannot have; list narrower ones"
    elif _ALTERNATIVES.search(pattern):
        problem = "has alternatives in braces; list each one"
    elif "\\" in pattern:
        problem = "has a backslash; write `/` between folders"
    else:
        return pattern
    raise ValueError(f"`{one_line(pattern, 80)}` {problem}")


Glob = Annotated[str, AfterValidator(validate_glob)]
