"""Name the files that most changes add to, and that the platform can merge by itself."""

import re
from functools import lru_cache

_CHANGELOG = re.compile(
    r"""(^|/)(
        (?i:(change[-_]?log|changes|history|news|releases|release[-_]?notes|whats[-_]?new)
            \.(md|mdx|markdown|rst|txt|adoc))
        | CHANGELOG | ChangeLog | Changelog | CHANGES | Changes | HISTORY | NEWS
    )\Z""",
    re.X,
)
_LOCK_FILE = re.compile(
    r"""(^|/)(
        [^/]+\.lock | package-lock\.json | npm-shrinkwrap\.json | pnpm-lock\.yaml | go(\.work)?\.sum
        | (requirements|constraints)[^/]*\.txt
    )\Z""",
    re.X,
)
# Each change adds a file of its own to one of these.
_CHANGELOG_FOLDER = re.compile(r"(^|/)(changelog\.d|\.changeset|newsfragments|releasenotes/notes)/")


def is_changelog(path: str) -> bool:
    return bool(_CHANGELOG.search(path))


def is_mergeable_lock_file(path: str) -> bool:
    return bool(_LOCK_FILE.search(path))


@lru_cache(maxsize=4096)
def drop_shared_files(claims: tuple[str, ...]) -> tuple[str, ...]:
    """Leave out the claims that need keep no other ticket waiting."""
    patterns = (_CHANGELOG, _LOCK_FILE, _CHANGELOG_FOLDER)
    return tuple(claim for claim in claims if not any(each.search(claim) for each in patterns))
