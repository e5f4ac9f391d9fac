"""Whether something learnt about one tree still holds for the next."""

from collections.abc import Iterable

from harness.checks.paths import affects_everything
from harness.records.globs import GlobSet
from harness.workspaces.mirror import GitMirror

MAX_CHANGED_FRACTION = 0.4  # of the repository's files


def can_reuse_result(mirror: GitMirror, learnt_on: str, tree: str, files: Iterable[str]) -> bool:
    if learnt_on == tree:
        return True
    if mirror.git.try_run("cat-file", "-e", learnt_on) is None:  # it was on another host
        return False
    touched, own = [edit.path for edit in mirror.list_edits(learnt_on, tree)], GlobSet(files)
    if any(path in own or affects_everything(path) for path in touched):
        return False
    return len(touched) <= MAX_CHANGED_FRACTION * len(mirror.list_files(tree))
