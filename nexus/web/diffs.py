"""Render git's diff as HTML. Every character of a hunk is shown, even if it was cut short."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from harness.base.record import digest
from harness.base.text import reveal_invisible
from harness.tickets.ticket import MAX_PATCH_BYTES
from nexus.web.rendering import render

MAX_LINES = 5000  # beyond that a browser hangs, and with it the page's buttons
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_SAME_PATH = re.compile(r"a/(.*) b/\1")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


class DiffLine(NamedTuple):
    kind: str  # added, removed, same, or note
    text: str
    old: int | None = None
    new: int | None = None


class DiffFile(NamedTuple):
    name: str
    lines: list[DiffLine]

    @property
    def id(self) -> str:
        """It changes with the content, so that a collapsed file opens again when it changes."""
        return f"file-{digest(repr(self))[:16]}"

    def count_lines(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def render_diff(patch: str, whole_by: str, *, is_whole: bool = True) -> Markup:
    """`whole_by` is a command that prints all of it."""
    start = "\n".join(patch[:MAX_PATCH_BYTES].split("\n", MAX_LINES)[:MAX_LINES])
    return _render_cached(start, "" if is_whole and start == patch else whole_by)


@lru_cache(maxsize=8)
def _render_cached(patch: str, whole_by: str) -> Markup:
    return Markup(render("diff.html", files=parse_patch(patch), whole_by=whole_by))


def parse_patch(patch: str) -> Iterator[DiffFile]:
    for part in f"\n{reveal_invisible(patch)}".split("\ndiff --git ")[1:]:
        paths, *rows = part.removesuffix("\n").split("\n")
        same = _SAME_PATH.fullmatch(paths)
        yield DiffFile(same[1] if same else paths, list(_parse_lines(rows)))


def _parse_lines(rows: list[str]) -> Iterator[DiffLine]:
    old = new = -1
    for row in rows:
        if hunk := _HUNK.match(row):
            old, new = int(hunk[1]), int(hunk[2])
            yield DiffLine("note", row)
        elif old >= 0 and (kind := _KINDS.get(row[:1])):
            was, stays = kind != "added", kind != "removed"
            yield DiffLine(kind, row, old if was else None, new if stays else None)
            old, new = old + was, new + stays
        elif not row.startswith(("index ", "--- ", "+++ ", "new file mode 100644")):
            yield DiffLine("note", row)
