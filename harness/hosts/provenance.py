"""Records which ref each mirrored commit came from, so that a purge at the source is noticed.

A workspace can read every object of its mirror. So once a ref has dropped something that was copied
from it, later work gets a new mirror.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence

from harness.base.locks import locked
from harness.git.mirror import OUR_DOMAIN, PEELED, TAGS, GitMirror
from harness.tickets.ticket import BRANCH_PREFIXES

Refs = Mapping[str, str]  # as git lists them: an annotated tag also has its target, under PEELED
CopiedRef = tuple[str, str]  # a ref, and an object that was copied from it

_FILE = "provenance.json"
_OUR_REFS = tuple(f"refs/heads/{prefix}" for prefix in BRANCH_PREFIXES)


def parse_refs(listing: str) -> dict[str, str]:
    """Parse the output of `ls-remote` or `show-ref`."""
    rows = (row.replace("\t", " ").split(" ") for row in listing.split("\n") if row)
    return {ref: oid for oid, ref in rows}


def record(mirror: GitMirror, copies: Iterable[CopiedRef], stale: Iterable[CopiedRef] = ()) -> None:
    new, old = set(copies), set(stale)
    if old or not new <= _load_copies(mirror):
        with locked(mirror.folder):
            draft = mirror.folder / f"{_FILE}.new"
            draft.write_text(json.dumps(sorted((_load_copies(mirror) - old) | new)))
            draft.replace(mirror.folder / _FILE)


def record_tags(mirror: GitMirror, refs: Refs, tags: Iterable[str]) -> None:
    """Record the annotated tags, which alone have content of their own."""
    record(mirror, ((tag, refs[tag]) for tag in tags if tag + PEELED in refs))


def is_up_to_date(mirror: GitMirror, refs: Refs) -> bool:
    return all(refs.get(ref) == oid for ref, oid in _load_copies(mirror))


def has_purged_objects(
    mirror: GitMirror, list_refs: Callable[[], Refs], contains: Callable[[str, str], bool]
) -> bool:
    """Has the source dropped anything that was copied? `contains` answers for its history."""
    if not (copies := _load_copies(mirror)):
        return False
    refs = list_refs()  # afterwards, or a newer copy would look like one that was rolled back
    branches = {ref for ref, _ in copies if ref in refs and not ref.startswith(TAGS)}
    outdated = {(ref, oid) for ref, oid in copies if refs.get(ref) != oid}
    bases = [oid for ref, oid in copies if ref in branches and not ref.startswith(_OUR_REFS)]
    current = []
    for ref, oid in outdated:
        if ref.startswith(TAGS):
            return True
        if ref in refs or not _is_our_own_work(mirror, ref, oid, bases):
            candidates = [ref] if ref in refs else branches  # a deleted one may have been merged
            if not (holder := next((b for b in candidates if contains(refs[b], oid)), None)):
                return True
            current.append((holder, refs[holder]))
    record(mirror, current, stale=outdated)
    return False


def _is_our_own_work(mirror: GitMirror, ref: str, commit: str, bases: Sequence[str]) -> bool:
    """Is it a ticket's branch with only our commits? Deleting that purges nothing of a person's."""
    if not (ref.startswith(_OUR_REFS) and mirror.has_commit(commit)):
        return False
    options = ("--no-commit-header", "--format=%ae%n%ce", "--ignore-missing")
    people = mirror.git("rev-list", *options, commit, "--not", *bases).split("\n")
    pairs = zip(people[::2], people[1::2], strict=False)  # the author may be the operator's choice
    return all(any(email.endswith(OUR_DOMAIN) for email in pair) for pair in pairs)


def _load_copies(mirror: GitMirror) -> set[CopiedRef]:
    path = mirror.folder / _FILE
    return {(ref, oid) for ref, oid in json.loads(path.read_text())} if path.exists() else set()
