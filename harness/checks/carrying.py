"""Whether something learnt about one tree still holds for the next."""

from collections.abc import Iterable

from harness.checks.paths import affects_everything
from harness.records.globs import Globs
from harness.workspaces.mirror import Mirror

MOST_TOUCHED = 0.4  # of the repository's files


def still_stands(mirror: Mirror, learnt_on: str, tree: str, files: Iterable[str]) -> bool:
    if learnt_on == tree:
        return True
    if mirror.git.ask("cat-file", "-e", learnt_on) is None:  # it was on another host
        return False
    touched, own = [edit.path for edit in mirror.edits(learnt_on, tree)], Globs(files)
    if any(path in own or affects_everything(path) for path in touched):
        return False
    return len(touched) <= MOST_TOUCHED * len(mirror.files(tree))
