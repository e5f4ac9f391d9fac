"""The commands of a CMakeLists.txt that build and register tests, which count as tests.

Otherwise a new test file would not be built on the base's code, and the head's list would name a
file that the base's tests lack.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from harness.languages.c.cmake import find_test_commands, list_commands
from harness.languages.inline_tests import CodeAndTests


class _Piece(NamedTuple):
    text: str
    is_test: bool
    start: int

    @property
    def words(self) -> str:
        return " ".join(self.text.split())


def _list_pieces(source: bytes) -> Iterator[_Piece]:
    text = source.decode("latin-1")  # which keeps every byte, at its offset
    commands = list(list_commands(text))
    tests = find_test_commands(commands)
    return (_Piece(text[c.start : c.end], c in tests, c.start) for c in commands)


def _join(pieces: list[_Piece]) -> bytes:
    return "".join(f"{piece.text}\n" for piece in pieces).encode("latin-1")


class CMakeTests:
    path = re.compile(r"(^|/)CMakeLists\.txt$")

    def split(self, path: str, source: bytes) -> CodeAndTests:
        tests = [piece for piece in _list_pieces(source) if piece.is_test]
        breaks = [found.start() for found in re.finditer(b"\n", source)]
        code, lines = bytearray(source), set[int]()
        for text, _, start in reversed(tests):
            del code[start : start + len(text)]
            first = bisect_left(breaks, start) + 1
            lines.update(range(first, first + text.count("\n") + 1))
        return CodeAndTests(bytes(code), _join(tests), frozenset(lines))

    def splice(self, path: str, code_from: bytes, tests_from: bytes) -> bytes:
        """Put each command for tests after the code that it followed, or that took its place."""
        ours = [piece for piece in _list_pieces(code_from) if not piece.is_test]
        theirs = list(_list_pieces(tests_from))
        matcher = SequenceMatcher(None, [p.words for p in ours], [p.words for p in theirs])
        pieces = []
        for _, start, end, their_start, their_end in matcher.get_opcodes():
            pieces += ours[start:end]
            pieces += (piece for piece in theirs[their_start:their_end] if piece.is_test)
        return _join(pieces)


CMAKE_TESTS = CMakeTests()
