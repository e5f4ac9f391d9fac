"""Number the lines of git's diff. Every line of a hunk is shown, even in one that was cut short."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_SAME_PATH = re.compile(r"a/(.*) b/\1")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


class Line(NamedTuple):
    kind: str  # added, removed, same, or note
    text: str
    old: int | None = None
    new: int | None = None


class File(NamedTuple):
    name: str
    lines: list[Line]

    def how_many(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def files_of(patch: str) -> Iterator[File]:
    for part in f"\n{patch}".split("\ndiff --git ")[1:]:
        paths, *rows = part.removesuffix("\n").split("\n")
        same = _SAME_PATH.fullmatch(paths)
        yield File(same[1] if same else paths, list(_lines(rows)))


def _lines(rows: list[str]) -> Iterator[Line]:
    old = new = -1
    for row in (row.removesuffix("\r") for row in rows):
        if hunk := _HUNK.match(row):
            old, new = int(hunk[1]), int(hunk[2])
            yield Line("note", row)
        elif old >= 0 and (kind := _KINDS.get(row[:1])):
            was, stays = kind != "added", kind != "removed"
            yield Line(kind, row, old if was else None, new if stays else None)
            old, new = old + was, new + stays
        elif not row.startswith(("index ", "--- ", "+++ ", "new file mode 100644")):
            yield Line("note", row)
