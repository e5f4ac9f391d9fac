"""What a base branch's history says was reverted, in the words that git and the code hosts use."""

import re
from typing import NamedTuple, Self

from harness.hosts.protocol import CodeHost
from harness.records.change import Change
from harness.records.ticket import Ticket

_SHORT = 7
_COMMIT = re.compile(r"(?im)^\s*(?:this )?reverts? (?:commit )?([0-9a-f]{7,64})\b")
_PULL = re.compile(r"(?im)^\s*reverts? (?:[\w.-]+/[\w.-]+)?#(\d{1,12})\b")
_TITLED = re.compile(r'(?m)^Revert "(?!Revert ").* \(#(\d{1,12})\)"')


class Reverts(NamedTuple):
    commits: dict[str, set[str]]  # by their first few digits
    pulls: set[int]

    @classmethod
    def on(cls, host: CodeHost, branch: str) -> Self:
        words = ("log", "--no-show-signature", "--format=%B", "-i", "--grep=revert")
        said = host.mirror.git(*words, host.fetch(branch), "--")
        commits: dict[str, set[str]] = {}
        for commit in map(str.lower, _COMMIT.findall(said)):
            commits.setdefault(commit[:_SHORT], set()).add(commit)
        pulls = {*_PULL.findall(said), *_TITLED.findall(said)} if host.api else ()
        return cls(commits, set(map(int, pulls)))

    def undo(self, ticket: Ticket, change: Change) -> bool:
        own = (change.landing, ticket.commits.head)
        is_named = any(c.startswith(tuple(self.commits.get(c[:_SHORT], ()))) for c in own)
        return is_named or (change.pr is not None and change.pr.number in self.pulls)
