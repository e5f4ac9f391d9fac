"""What the rules for routine changes are given, and what they answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple

RoutineKind = Literal[
    "version", "dependencies", "refactor", "tests", "annotations", "comments", "housekeeping"
]


class FileChange(NamedTuple):
    """The content of one file on each side. It is empty where the file does not exist."""

    path: str
    old: bytes
    new: bytes

    @property
    def first_changed_line(self) -> int | None:
        pairs = enumerate(zip_longest(self.old.split(b"\n"), self.new.split(b"\n")), 1)
        return next((number for number, (a, b) in pairs if a != b), None) if self.new else None

    def find_line(self, text: str) -> int | None:
        """Find the first new line that has this text, or else the first that changed."""
        known, wanted = set(self.old.split(b"\n")), text.encode(errors="replace")
        lines = enumerate(self.new.split(b"\n"), 1)
        found = (number for number, line in lines if wanted in line and line not in known)
        return next(found, self.first_changed_line)


@dataclass(frozen=True)
class RoutineEdit:
    kind: RoutineKind
    path: str
    detail: str = ""  # what moved, such as "from 1.2.0 to 1.2.1"


@dataclass(frozen=True)
class UnexplainedEdit:
    path: str
    line: int | None
    why: str  # a clause, such as "the package `left-pad` is new"
    may_be_refactor: bool = False  # if so, mutants can still explain it


Outcome = RoutineEdit | UnexplainedEdit
Releases = Mapping[str, str]  # a version that the project had -> the one that it has now
