"""Reads the files of a tree that are in the format of git's settings, such as `.gitmodules`."""

from typing import NamedTuple

from harness.git.mirror import GitMirror

MODULES_FILE, LFS_CONFIG_FILE = ".gitmodules", ".lfsconfig"


class DeclaredSubmodule(NamedTuple):
    name: str
    url: str
    is_skipped: bool  # it has `update = none`, so no clone checks it out


def read_settings(mirror: GitMirror, commit: str, path: str) -> dict[str, str]:
    """Map each key to its last value. A missing or malformed file has none."""
    words = ("config", "--no-includes", "--list", "-z", f"--blob={commit}:{path}")
    rows = (mirror.git.try_run(*words) or "").split("\0")[:-1]
    return dict(row.partition("\n")[::2] for row in rows)


def read_submodules(mirror: GitMirror, commit: str) -> dict[str, DeclaredSubmodule]:
    """Map each path in `.gitmodules` to what is said of it."""
    settings, found = read_settings(mirror, commit, MODULES_FILE), {}
    for key, path in settings.items():
        section, _, field = key.rpartition(".")
        name = section.removeprefix("submodule.")
        # The name becomes a path under `.git/modules`. git ignores one that leads out, too.
        if field == "path" and name != section and not {"", ".."} & set(name.split("/")):
            url, update = (settings.get(f"{section}.{each}", "") for each in ("url", "update"))
            found[path.rstrip("/")] = DeclaredSubmodule(name, url, update == "none")
    return found
