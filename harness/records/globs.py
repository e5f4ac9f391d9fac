"""Path patterns, as contracts and `openflows.toml` write them."""

import re
from collections.abc import Iterable
from typing import Annotated

import pathspec
from pydantic import AfterValidator

MAX_WILDCARDS = 6


class Globs:
    """`.gitignore` patterns, except that a plain name means the one at the repository's root."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._literals = {pattern.removeprefix("./").lstrip("/") for pattern in patterns}
        self._spec = pathspec.PathSpec.from_lines("gitignore", map(_anchored, self._literals))

    def __contains__(self, path: str) -> bool:
        # `app/[id].tsx` is a real file name as well as a pattern.
        return path in self._literals or self._spec.match_file(path)


def _anchored(pattern: str) -> str:
    if pattern in ("", "."):
        return "**"
    return pattern if pattern.startswith("*") else f"/{pattern}"


def check_glob(pattern: str) -> str:
    # Each wildcard multiplies the time that a match can take.
    if pattern.replace("**", "*").count("*") > MAX_WILDCARDS:
        raise ValueError(f"`{pattern}` has more than {MAX_WILDCARDS} wildcards")
    if not pattern.strip() or ".." in pattern.split("/"):
        raise ValueError(f"`{pattern}` is not a path inside the repository")
    try:
        Globs([pattern])
    except (ValueError, re.error) as error:
        raise ValueError(f"`{pattern}` is not a valid pattern") from error
    return pattern


Glob = Annotated[str, AfterValidator(check_glob)]
