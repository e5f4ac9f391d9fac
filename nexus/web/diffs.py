"""What the board shows of a diff: a page of its files, and a part of one file's lines."""

from collections.abc import Sequence
from itertools import islice
from math import ceil
from typing import Any, NamedTuple
from urllib.parse import urlencode

from harness.git.patches import ChangedFile
from harness.tickets.ticket import SavedCommits
from nexus.views.details import TicketDetailsReader
from nexus.views.diff_lines import DiffLine, parse_lines
from nexus.views.diffs import StoredDiff, explain_unshown

FILES_PER_PAGE = 300
LINES_PER_PART = 2000  # many more at once, and a browser hangs
_CHARACTERS_PER_PART = 256 * 1024
_FILES_OPEN, _BYTES_OPEN = 20, 100 * 1024  # at first. The others load when they are opened


class ListedFile(NamedTuple):
    file: ChangedFile
    id: str  # changes with the content, so that a file which was folded away opens again
    source: str  # of its lines
    is_open: bool
    is_undone: bool  # since the earlier commit, it is back as the base has it

    @property
    def why_unshown(self) -> str:
        return "" if self.file.can_be_shown else explain_unshown(self.file)


class FileList(NamedTuple):
    commits: SavedCommits
    diff: StoredDiff
    since: str  # an earlier head, if only what changed after it is listed
    changed: Sequence[ChangedFile]
    shown: list[ListedFile]
    page: int
    pages: int

    def count_lines(self, kind: str) -> int:
        return sum(getattr(file, kind) or 0 for file in self.changed)

    @property
    def is_count_whole(self) -> bool:
        is_counted = all(file.is_binary or file.added is not None for file in self.changed)
        return is_counted and self.diff.is_listed_whole


def list_files(
    reader: TicketDetailsReader,
    head: str = "",
    since: str = "",
    page: int = 1,
    *,
    withheld: bool = False,
) -> FileList:
    commits = reader.find_commits(head)
    diff = reader.withheld_diff if withheld else reader.stored_diff(head)
    changed = diff.list_changed_since(reader.stored_diff(since)) if since else diff.files
    pages = max(ceil(len(changed) / FILES_PER_PAGE), 1)
    page, shown, room = min(page, pages), [], _BYTES_OPEN
    query = {"withheld": "true"} if withheld else {"head": commits.head, "since": since}
    first = (page - 1) * FILES_PER_PAGE
    for number, file in enumerate(changed[first : first + FILES_PER_PAGE]):
        is_open = not file.can_be_shown or (number < _FILES_OPEN and file.size <= room)
        room -= file.size if is_open else 0
        source = f"/tickets/{reader.ticket.id}/lines?{urlencode(query | {'path': file.path})}"
        is_undone = file.path not in diff.by_path
        name = f"file-{file.hash or number}{since[:10]}{'-undone' if is_undone else ''}"
        shown.append(ListedFile(file, name, source, is_open, is_undone))
    return FileList(commits, diff, since, changed, shown, page, pages)


def load_lines(
    reader: TicketDetailsReader, path: str, head: str, since: str, start: int, *, withheld: bool
) -> dict[str, Any]:
    """Return the variables of `lines.html`."""
    diff = reader.withheld_diff if withheld else reader.stored_diff(head)
    patch = diff.read_patch_since(reader.stored_diff(since), path) if since else None
    is_uncompared = bool(since) and patch is None
    if patch is None:
        patch = diff.read_patch(path) if path in diff.by_path or not since else ""
    lines: list[DiffLine] = []
    size, following = 0, None
    for line in islice(parse_lines(patch), start, None):
        if len(lines) == LINES_PER_PART or size > _CHARACTERS_PER_PART:
            following = start + len(lines)
            break
        lines.append(line)
        size += len(line.text)
    return {"lines": lines, "following": following, "is_uncompared": is_uncompared and not start}
