"""What a base branch's history says was reverted, in the words that git and the code hosts use."""

import re
from typing import NamedTuple, Self

from harness.hosts.protocol import CodeHost
from harness.records.change import ChangeState
from harness.records.ticket import Ticket

_SHORT_SHA = 7
_REVERTED_COMMIT = re.compile(r"(?im)^\s*(?:this )?reverts? (?:commit )?([0-9a-f]{7,64})\b")
_REVERTED_PULL = re.compile(r"(?im)^\s*reverts? (?:[\w.-]+/[\w.-]+)?#(\d{1,12})\b")
_REVERT_TITLE = re.compile(r'(?m)^Revert "(?!Revert ").* \(#(\d{1,12})\)"')


class RevertIndex(NamedTuple):
    commits: dict[str, set[str]]  # by their first few digits
    pulls: set[int]

    @classmethod
    def from_branch(cls, host: CodeHost, branch: str) -> Self:
        words = ("log", "--no-show-signature", "--format=%B", "-i", "--grep=revert")
        said = host.mirror.git(*words, host.fetch(branch), "--")
        commits: dict[str, set[str]] = {}
        for commit in map(str.lower, _REVERTED_COMMIT.findall(said)):
            commits.setdefault(commit[:_SHORT_SHA], set()).add(commit)
        pulls = {*_REVERTED_PULL.findall(said), *_REVERT_TITLE.findall(said)} if host.api else ()
        return cls(commits, set(map(int, pulls)))

    def has_reverted(self, ticket: Ticket, change: ChangeState) -> bool:
        own = (change.landing, ticket.commits.head)
        is_named = any(c.startswith(tuple(self.commits.get(c[:_SHORT_SHA], ()))) for c in own)
        return is_named or (change.pr is not None and change.pr.number in self.pulls)
