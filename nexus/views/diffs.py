"""A ticket's diff, file by file, from what was stored with its commits."""

from collections.abc import Callable
from functools import cache, cached_property, lru_cache

from harness.base.errors import NotFoundError
from harness.base.text import format_list, one_line, pluralise
from harness.git.patches import MAX_DIFF_MIB, MAX_FILE_MIB, ChangedFile, ChangedFiles, index_patch
from harness.store.shared import SharedStore
from harness.tickets.ticket import MAX_PATCH_BYTES, SavedCommits, Ticket
from nexus.views.diff_lines import compare_patches

ReadBlob = Callable[[str], bytes | None]


class StoredDiff:
    """`index` is None once retention has dropped it."""

    def __init__(self, read: ReadBlob, index: ChangedFiles | None) -> None:
        self._read, self.index = read, index
        self.files = list(index.files) if index else []

    @classmethod
    def of_commits(cls, store: SharedStore, ticket: Ticket, commits: SavedCommits) -> "StoredDiff":
        read = cache(store.blobs(ticket.tenant).find)
        if commits.file_index and (stored := read(commits.file_index)):
            return cls(read, _parse_index(stored))
        # A small diff needs no index, and a large one from an earlier release has none.
        patch = read(commits.patch) if commits.patch else None
        if patch is None:
            return cls(read, None)
        return cls(read, _index_patch(patch, commits.patch, is_cut=len(patch) > MAX_PATCH_BYTES))

    @classmethod
    def of_blob(cls, store: SharedStore, ticket: Ticket, blob: str) -> "StoredDiff":
        read = cache(store.blobs(ticket.tenant).find)
        patch = read(blob) if blob else None
        return cls(read, None if patch is None else _index_patch(patch, blob, is_cut=False))

    @cached_property
    def by_path(self) -> dict[str, list[ChangedFile]]:
        """Two names can be spelled alike, and then neither may hide the other."""
        found: dict[str, list[ChangedFile]] = {}
        for file in self.files:
            found.setdefault(file.path, []).append(file)
        return found

    @property
    def is_listed_whole(self) -> bool:
        return self.index is not None and self.index.unlisted == 0

    def describe_gaps(self) -> str:
        """Say what of it nobody can read here. Empty if there is no such thing."""
        if self.index is None:
            return "The diff is no longer kept."
        gaps = []
        if names := [file.path for file in self.files if not file.can_be_shown]:
            gaps.append(f"{pluralise(len(names), 'file')} cannot be shown: {format_list(names)}.")
        if self.index.unlisted is None:
            gaps.append("Only the diff's start was stored, so any later files are not listed.")
        elif self.index.unlisted:
            gaps.append(f"The list lacks {pluralise(self.index.unlisted, 'more file')}.")
        return " ".join(gaps)

    def read_patch(self, path: str) -> str:
        if path not in self.by_path:
            raise NotFoundError(f"That diff has no file `{one_line(path, 200)}`.")
        parts = []
        for file in self.by_path[path]:
            if not file.blob:
                raise NotFoundError(explain_unshown(file))
            if (pack := self._read(file.blob)) is None:
                raise NotFoundError("The diff is no longer kept.")
            parts.append(pack[file.start : file.start + file.size])
        return b"".join(parts).decode(errors="replace")

    def list_changed_since(self, earlier: "StoredDiff") -> list[ChangedFile]:
        """The files that differ between the two, with those that are back as the base has them."""
        same = {file.hash for file in earlier.files if file.hash}
        undone = [file for file in earlier.files if file.path not in self.by_path]
        return [*(file for file in self.files if file.hash not in same), *undone]

    def read_patch_since(self, earlier: "StoredDiff", path: str) -> str | None:
        """None if that cannot be worked out."""
        sides = earlier, self
        if not any(path in side.by_path for side in sides):
            return self.read_patch(path)
        for side in sides:
            files = side.by_path.get(path, [])
            if not (all(f.can_be_shown for f in files) if files else side.is_listed_whole):
                return None
        old, new = (side.read_patch(path) if path in side.by_path else "" for side in sides)
        return compare_patches(old, new)


def explain_unshown(file: ChangedFile) -> str:
    if file.is_binary:
        return f"It is binary, or larger than {MAX_FILE_MIB} MiB."
    return f"It lies beyond what was stored of this diff, which is at most {MAX_DIFF_MIB} MiB."


# A page asks again every two seconds.
_parse_index = lru_cache(maxsize=8)(ChangedFiles.model_validate_json)
_index_patch = lru_cache(maxsize=32)(index_patch)
