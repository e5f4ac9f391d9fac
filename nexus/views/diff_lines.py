"""The numbered lines of one file's patch, and what changed between two patches of that file."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from harness.base.text import reveal_invisible

MAX_COMPARED_LINES = 5000  # the time that a comparison takes can grow with their square
_HUNK = re.compile(r"@@ -(\d+)(,\d+)? \+(\d+)(,\d+)?")
_OLD_OBJECT = re.compile(r"(?m)^index (\w+)\.\.")
# The list of files says all that these do.
_HEADERS = ("index ", "--- ", "+++ ", "new file mode 100644", "rename ", "similarity ")

LineKind = Literal["added", "removed", "same", "note"]
_KINDS: dict[str, LineKind] = {"+": "added", "-": "removed", " ": "same"}


class DiffLine(NamedTuple):
    kind: LineKind
    text: str
    old: int | None = None
    new: int | None = None


class _Hunk(NamedTuple):
    old: int  # the numbers of its first lines
    new: int
    before: list[str]
    after: list[str]

    @property
    def end(self) -> int:
        return self.old + len(self.before)


def parse_lines(patch: str) -> Iterator[DiffLine]:
    old = new = -1
    for row in reveal_invisible(patch).removesuffix("\n").split("\n") if patch else ():
        if row.startswith("diff --git "):
            old = new = -1
        elif hunk := _HUNK.match(row):
            old, new = int(hunk[1]), int(hunk[3])
            yield DiffLine("note", row)
        elif old >= 0 and (kind := _KINDS.get(row[:1])):
            was, stays = kind != "added", kind != "removed"
            yield DiffLine(kind, row, old if was else None, new if stays else None)
            old, new = old + was, new + stays
        elif not row.startswith(_HEADERS):
            yield DiffLine("note", row)


def compare_patches(earlier: str, later: str) -> str | None:
    """Return the patch that leads from the file as `earlier` left it to the file as `later` does.

    Between them, the two hold every line that either changed, so the file itself is not needed.
    None if they start from different versions of it, or are too long.
    """
    both = earlier, later
    if len({name for patch in both for name in _OLD_OBJECT.findall(patch)}) > 1:
        return None
    if any(patch.count("\n") > MAX_COMPARED_LINES or "\ndiff --git " in patch for patch in both):
        return None
    hunks = _parse_hunks(earlier), _parse_hunks(later)
    base = {n: row for h in (*hunks[0], *hunks[1]) for n, row in enumerate(h.before, h.old)}
    rows = _compare_modes(earlier, later)
    for region in _list_regions([*hunks[0], *hunks[1]]):
        (old, before), (new, after) = (_apply(own, base, region) for own in hunks)
        for group in SequenceMatcher(None, before, after).get_grouped_opcodes():
            (_, i, _, j, _), (_, _, i_end, _, j_end) = group[0], group[-1]
            rows.append(f"@@ -{old + i},{i_end - i} +{new + j},{j_end - j} @@")
            for tag, i, i_end, j, j_end in group:
                rows += [(" " if tag == "equal" else "-") + row for row in before[i:i_end]]
                rows += ["+" + row for row in after[j:j_end] if tag != "equal"]
    return "".join(f"{row}\n" for row in rows)


def _compare_modes(earlier: str, later: str) -> list[str]:
    before, after = (
        re.findall(r"(?m)^(?:new|new file|deleted file) mode \d+", patch)
        for patch in (earlier, later)
    )
    return [] if before == after else [*(f"no longer: {row}" for row in before), *after]


def _parse_hunks(patch: str) -> list[_Hunk]:
    hunks: list[_Hunk] = []
    sides: list[list[str]] = []
    for row in patch.removesuffix("\n").split("\n"):
        if at := _HUNK.match(row):  # an empty side names the line before it
            hunks.append(_Hunk(int(at[1]) + (at[2] == ",0"), int(at[3]) + (at[4] == ",0"), [], []))
        elif hunks and row.startswith("\\"):  # no newline: it belongs to the line before
            for side in sides:
                side[-1] += f"\n{row}"
        elif hunks:
            before, after = hunks[-1].before, hunks[-1].after
            sides = {"-": [before], "+": [after]}.get(row[:1], [before, after])
            for side in sides:
                side.append(row[1:])
    return hunks


def _list_regions(hunks: Sequence[_Hunk]) -> list[range]:
    """The runs of the base's lines that the hunks cover."""
    regions: list[range] = []
    for hunk in sorted(hunks):
        if regions and hunk.old <= regions[-1].stop:
            regions[-1] = range(regions[-1].start, max(regions[-1].stop, hunk.end))
        else:
            regions.append(range(hunk.old, hunk.end))
    return regions


def _apply(hunks: Sequence[_Hunk], base: dict[int, str], region: range) -> tuple[int, list[str]]:
    """Return the number of the region's first line once the hunks are applied, and its lines."""
    shift = sum(len(h.after) - len(h.before) for h in hunks if h.old < region.start)
    rows: list[str] = []
    at = region.start
    for hunk in (h for h in hunks if region.start <= h.old <= region.stop):
        rows += [*(base[n] for n in range(at, hunk.old)), *hunk.after]
        at = hunk.end
    return region.start + shift, [*rows, *(base[n] for n in range(at, region.stop))]
