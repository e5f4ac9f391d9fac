"""Check what a change does to submodules and Git LFS files, whose content no diff shows."""

from collections.abc import Iterator

from harness.base.errors import NeedsOperatorError
from harness.base.text import format_list, one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import escalate, limit_findings, note
from harness.git.lfs import is_attributes_file, parse_pointer
from harness.git.tree_config import LFS_CONFIG_FILE, MODULES_FILE
from harness.languages.catalog import detect_language
from harness.tickets.evidence import Finding
from harness.workspaces.tree_contents import TreeContentFetcher

# A review with one of these may have run no check.
POINTER_CODES = ("submodule-change", "lfs-change")


def check_pointer_changes(comparison: ChangeTrees) -> Iterator[Finding]:
    return limit_findings(_check_edits(comparison))


def _check_edits(comparison: ChangeTrees) -> Iterator[Finding]:
    for path, old, new in comparison.edits:
        file = one_line(path, 400)
        if new and new.is_submodule:
            message = (
                f"The submodule {file} is at a commit that the base does not name, "
                f"{new.oid[:10]}. That was not fetched, and no check was run."
            )
            yield escalate("submodule-change", message, path)
        elif old and old.is_submodule:
            yield escalate("submodule-change", f"The submodule {file} was removed.", path)
        elif path == MODULES_FILE:
            message = f"{file} says where submodules come from, and changed."
            yield escalate("submodule-change", message, path)
        elif path == LFS_CONFIG_FILE:
            yield escalate(
                "lfs-change", f"{file} says where LFS files are kept, and changed.", path
            )
        elif is_attributes_file(path):
            added = _list_lfs_rules(comparison.read(new)) - _list_lfs_rules(comparison.read(old))
            if added or (new and not comparison.is_readable(new)):
                message = f"{file} puts more files in Git LFS, where no review reads them."
                yield escalate("lfs-change", message, path)
        elif parse_pointer(comparison.read(new)):
            message = f"{file} is in Git LFS, so it was not read."
            if detect_language(path):
                yield escalate("lfs-change", message, path)
            else:
                yield note("unread-file", message, path)


def _list_lfs_rules(attributes: bytes) -> set[bytes]:
    return {line.strip() for line in attributes.splitlines() if b"filter=lfs" in line}


def list_moved_submodules(comparison: ChangeTrees) -> list[str]:
    return [path for path, _, new in comparison.edits if new and new.is_submodule]


def find_missing_objects(comparison: ChangeTrees, contents: TreeContentFetcher) -> list[Finding]:
    """Raises NeedsOperatorError if it is the base whose submodules or LFS files cannot be had."""
    if not (missing := contents.fetch(comparison.head).missing_lfs_files):
        return []
    message = (
        f"The repository lacks the Git LFS objects of {format_list(missing)}, so no check was run. "
        "Push them with `git lfs push`."
    )
    return [escalate("lfs-change", message, missing[0])]


def fetch_approved(comparison: ChangeTrees, contents: TreeContentFetcher) -> None:
    """Fetch all that approved changes name, from the base's addresses. Raise if some is missing."""
    if moved := list_moved_submodules(comparison):
        contents.approve(comparison.head)
    try:
        missing = find_missing_objects(comparison, contents)
    except NeedsOperatorError as error:
        if not moved:
            raise
        advice = "So the merge cannot be verified. Mend that, or merge the change yourself."
        raise NeedsOperatorError(f"{error} {advice}", public=f"{error.public} {advice}") from error
    if missing:
        raise NeedsOperatorError(missing[0].message, public=True)
