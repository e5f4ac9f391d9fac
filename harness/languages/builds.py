"""What a language's compiler leaves behind that a later workspace can safely start from."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class ReusableBuild:
    """Its scripts run in the repository's root, and use only git and coreutils.

    Inside the repository, keep only what git ignores, so that a restored workspace is clean.
    """

    # Regular expressions, in verbose syntax, for the ends of paths.
    project_file: str  # a tree without one has no such build
    unnoticed_inputs: str  # the compiler may miss a change in these, so they have to be the same

    survey: str  # a script that describes what a run has left
    choose: Callable[[str], list[str]] = str.splitlines  # from that, the paths to keep
    after_restore: str = ""  # a script
    # For a tool that compares times: every source is then newer than the build, on any clock.
    is_backdated: bool = False
