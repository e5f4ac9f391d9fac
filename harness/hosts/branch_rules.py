"""What a branch's protection asks of a pull request, for any vendor."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

STATUS_NAME = "openflows/sentinel"


def matches_check(patterns: Iterable[str], name: str) -> bool:
    """A name may itself hold brackets, so it is first compared as it stands."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


class BranchRules(NamedTuple):
    """As far as the login may read them. The server still enforces the rest."""

    checks: tuple[str, ...] = ()  # required: names, or patterns
    approvals: int = 0
    up_to_date: bool = False
    dismisses_approvals: bool = False  # when a push changes the diff
    last_push_approval: bool = False  # by somebody other than who pushed
    code_owners: bool = False
    resolved_threads: bool = False
    signatures: bool = False
    forbidden_methods: tuple[str, ...] = ()
    restrictions: tuple[str, ...] = ()  # anything else that can stop a merge, as sentences
    is_partial: bool = False  # there are rules that the login may not read

    def requires(self, check: str) -> bool:
        return matches_check(self.checks, check)

    @property
    def requires_any_ci(self) -> bool:
        return any(check != STATUS_NAME for check in self.checks)
