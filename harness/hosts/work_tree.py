"""Make a commit of a person's uncommitted work, in the mirror and not in their repository."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.git.command import Git, GitError, config_as_env
from harness.git.mirror import GitMirror
from harness.hosts import provenance

_NO_SUCH_REF = "refs/openflows/uncommitted"


@contextmanager
def commit_work_tree(root: Path, mirror: GitMirror, head: str) -> Iterator[str]:
    """Yield a commit on `head` with all that `git add --all` would stage, or `head` if none."""
    tree = _copy_work_tree(Git(root), mirror, head)
    if tree == mirror.get_tree(head):
        yield head
        return
    commit = mirror.commit(tree, [head], "Uncommitted changes")
    try:
        mirror.fetch(commit, source=str(mirror.folder))  # which keeps it from being pruned
        yield commit
    finally:
        # Workspaces can read all of a mirror. No ref holds this, so later work gets a new one.
        provenance.record(mirror, [(_NO_SUCH_REF, commit)])


def _copy_work_tree(git: Git, mirror: GitMirror, head: str) -> str:
    if git("rev-parse", "--is-bare-repository") == "true":
        raise InputError(f"{git.folder} is a bare repository, so it has no uncommitted changes.")
    index, objects = (
        Path(git("rev-parse", "--path-format=absolute", "--git-path", name))
        for name in ("index", "objects")
    )
    with tempfile.TemporaryDirectory(prefix="openflows-") as folder:
        scratch = Path(folder)
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_text(f"{objects}\n")
        if index.exists():  # with its time, by which git tells whether to trust what it says
            shutil.copy2(index, scratch / "index")
        env = config_as_env({"core.splitIndex": "false"})
        env |= {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}
        try:
            git("add", "--all", env=env)
        except GitError as error:
            raise InputError(f"Cannot read the work tree: {one_line(error.said, 400)}") from error
        tree = git("write-tree", env=env)
        wanted = f"{tree}\n^{head}^{{tree}}\n".encode()
        pack = git.output("pack-objects", "--revs", "--stdout", "--quiet", stdin=wanted, env=env)
    mirror.git("unpack-objects", "-q", stdin=pack)
    return tree
