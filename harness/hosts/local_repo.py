"""Finds a local repository from the path that a person typed, and its default branch."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.git.command import Git, GitError
from harness.hosts.address import is_url

_USUAL_NAMES = ("main", "master", "trunk", "develop")


def find_repo_root(given: str) -> Path:
    """Return the root of the repository that holds this path."""
    text = unquote(given.removeprefix("file://")) if given.startswith("file://") else given
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises for an unknown user)
    if not given or not path.is_dir():
        if is_url(text):
            raise InputError("This needs a repository on this machine. Clone it first.")
        raise InputError(f"There is no repository at {one_line(given)}: no such folder.")
    git = Git(path)
    try:
        bare = git("rev-parse", "--is-bare-repository") == "true"
        root = Path(git("rev-parse", "--absolute-git-dir" if bare else "--show-toplevel"))
    except GitError as error:
        is_plain = "not a git repository" in error.said
        why = ". To begin one, run `git init`" if is_plain else f": {one_line(error.said, 400)}"
        raise InputError(f"{path.resolve()} is not a usable git repository{why}.") from error
    if _is_checked_in(Path(git("rev-parse", "--absolute-git-dir"))):
        raise InputError(
            f"{path.resolve()} is a repository among the files of another, whose authors could "
            "have put commands into its settings. Clone it first."
        )
    if not str(root).isprintable():
        raise InputError(f"The path {one_line(str(root))} is not printable UTF-8. Rename it.")
    return root


def _is_checked_in(git_folder: Path) -> bool:
    if ".git" in git_folder.parts:  # git tracks no such path
        return False
    return bool(Git(git_folder.parent).try_run("ls-files", "--", f"{git_folder.name}/HEAD"))


def find_default_branch(root: Path, otherwise: str = "") -> str:
    """Infer the default branch, since a plain repository does not record one."""
    git = Git(root)
    listed = git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    branches = [name for name in listed if not name.startswith(("openflows/", "openflows-T-"))]
    if not branches:
        has_commits = git.try_run("rev-parse", "--verify", "HEAD")
        what = "has no local branch" if has_commits else "has no commits"
        raise InputError(f"{root} {what}. OpenFlows needs a branch with a commit to start from.")
    current = (git.try_run("symbolic-ref", "HEAD") or "").removeprefix("refs/heads/")
    origins = git.try_run("symbolic-ref", "refs/remotes/origin/HEAD") or ""
    bare = git("rev-parse", "--is-bare-repository") == "true"
    usual = sorted(_USUAL_NAMES, key=lambda name: name != current)
    for name in [current if bare else "", origins.removeprefix("refs/remotes/origin/"), *usual]:
        if name in branches:
            return name
    first = next((name for name in branches if _is_initial_branch(git, name)), None)
    if first or current in branches or len(branches) == 1:
        return first or (current if current in branches else branches[0])
    if otherwise:
        return otherwise
    raise InputError(f"Cannot tell which branch of {root} to build on. Name it with --base.")


def find_renamed_branch(root: Path, old: str) -> str:
    """Return the branch that was last called `old`, if any, from the renames in the reflogs."""
    git, renames = Git(root), []
    for ref in git("for-each-ref", "--format=%(refname)", "refs/heads").splitlines():
        log = git.try_run("reflog", "show", "--date=unix", "--format=%gd %gs", ref, "--") or ""
        times = re.findall(rf"@{{(\d+)}} Branch: renamed refs/heads/{re.escape(old)} to ", log)
        renames += [(int(time), ref.removeprefix("refs/heads/")) for time in times]
    return max(renames, default=(0, ""))[1]


def get_unborn_branch(root: Path) -> str:
    """Return the branch that the first commit would create."""
    return Git(root)("symbolic-ref", "HEAD").removeprefix("refs/heads/")


def _is_initial_branch(git: Git, branch: str) -> bool:
    history = git.try_run("reflog", "show", "--format=%gs", f"refs/heads/{branch}", "--") or ""
    return history.rpartition("\n")[2].startswith(("commit (initial)", "clone: "))
