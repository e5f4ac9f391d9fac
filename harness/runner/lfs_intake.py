"""Take the LFS objects that an agent's commits name out of its workspace, or refuse the commits."""

from pathlib import Path

from harness.base.errors import NotAllowedError
from harness.base.text import format_list
from harness.git import lfs
from harness.git.lfs import LfsPointer
from harness.runner.ticket_context import TicketContext
from harness.sandbox.protocol import OutputBuffer
from harness.store.blobs import MAX_BLOB_BYTES
from harness.workspaces.checkout import LFS_STORAGE
from harness.workspaces.clones import WorkspaceClone

MAX_NEW_OBJECTS = 200  # in all of a ticket's commits
MAX_NEW_BYTES = 256 << 20


def store_lfs_objects(
    context: TicketContext, clone: WorkspaceClone, base: str, head: str
) -> tuple[str, ...]:
    """Return the blobs of the objects that the ticket has to publish with `head`."""
    mirror, saved, contents = context.mirror, context.ticket.commits, context.clones.contents
    if not any(lfs.uses_lfs(mirror, mirror.list_files(commit)) for commit in (head, base)):
        return saved.lfs_objects
    named = lfs.list_new_pointers(mirror, head, [context.tip])
    new = lfs.list_new_pointers(mirror, head, [context.tip, saved.head or context.tip])
    kept = {pointer for pointer in named if pointer.oid in saved.lfs_objects}
    tracked = lfs.select_tracked(mirror, head, new.values())
    _require_within_limits({p: named[p] for p in named if p in kept or new.get(p) in tracked})
    for pointer in (each for each in new if each not in kept and each.size <= MAX_BLOB_BYTES):
        if (content := _read_object(clone, pointer)) and contents.store.add(pointer, [content]):
            context.put_blob(content)
            kept.add(pointer)
            _require_within_limits({each: named[each] for each in kept})
    # A revert names an object that the repository has, and the workspace was not given.
    if absent := [pointer for pointer in new if pointer not in kept and new[pointer] in tracked]:
        contents.fetch_lfs_objects(absent, context.tip)
    if dangling := sorted(new[pointer] for pointer in absent if not contents.store.has(pointer)):
        raise NotAllowedError(
            f"A commit has a Git LFS pointer to content that does not exist: "
            f"{format_list(dangling)}. Write the real file, and rewrite the commits so that none "
            "has that pointer."
        )
    _require_matching_attributes(context, base, head)
    return tuple(sorted(pointer.oid for pointer in kept))


def _require_within_limits(paths: dict[LfsPointer, str]) -> None:
    advice = "Rewrite the commits without them, or ask a person to add them."
    if large := sorted(path for pointer, path in paths.items() if pointer.size > MAX_BLOB_BYTES):
        raise NotAllowedError(
            f"These Git LFS files are larger than the limit of {MAX_BLOB_BYTES >> 20} MiB: "
            f"{format_list(large)}. {advice}"
        )
    if len(paths) > MAX_NEW_OBJECTS or sum(pointer.size for pointer in paths) > MAX_NEW_BYTES:
        raise NotAllowedError(
            f"A ticket's commits may add {MAX_NEW_OBJECTS} versions of Git LFS files, and "
            f"{MAX_NEW_BYTES >> 20} MiB of them. Yours have more. {advice}"
        )


def _read_object(clone: WorkspaceClone, pointer: LfsPointer) -> bytes:
    content, path = (
        OutputBuffer(pointer.size + 1),
        lfs.get_object_path(Path(LFS_STORAGE), pointer.oid),
    )
    script = 'head --bytes="$1" -- "$2"'
    clone.run_script(script, str(pointer.size), str(path), stdout=content, stderr=OutputBuffer())
    return content.data


def _require_matching_attributes(context: TicketContext, base: str, head: str) -> None:
    """Either mismatch gives a later clone something other than the file that the agent saw."""
    mirror, store = context.mirror, context.clones.contents.store
    earlier = mirror.list_files(context.head)  # accepted already, or pushed by a person
    edits = (edit for edit in mirror.list_edits(base, head) if edit.new != earlier.get(edit.path))
    files = {path: new.oid for path, _, new in edits if new and new.is_file}
    tracked = lfs.select_tracked(mirror, head, files)
    small = mirror.read_blobs(list(files.values()), lfs.MAX_POINTER_BYTES)
    pointers = {path: lfs.parse_pointer(small.get(blob, b"")) for path, blob in files.items()}
    if plain := sorted(p for p in tracked if not pointers[p] and small.get(files[p]) != b""):
        raise NotAllowedError(
            f".gitattributes puts these in Git LFS, but they are committed as plain files: "
            f"{format_list(plain)}. Run `git add --renormalize` on them, and amend the commit."
        )
    if stray := [
        p for p, each in pointers.items() if each and p not in tracked and store.has(each)
    ]:
        raise NotAllowedError(
            f"These are committed as Git LFS pointers, but .gitattributes does not put them in "
            f"LFS: {format_list(stray)}. Run `git add --renormalize` on them, and amend the commit."
        )
