"""An agent's unfinished work on a step, kept so that the next attempt can go on from it.

It is the workspace's own account of itself. So it is never evidence, and is never pushed.
"""

from typing import Literal

from harness.records.base import Record
from harness.records.ticket import Commits

# Why the attempt ended. One that died saying nothing has left a periodic checkpoint: a crash.
StopCause = Literal["crash", "stop", "outage", "time", "failure", "question"]


class Checkpoint(Record):
    name: str  # its step's. Steps that go on from each other's work share one
    fence: int  # of the attempt that saved it
    saved_at: float
    cause: StopCause
    snapshot: str  # a commit in the packs
    pack_sizes: tuple[int, ...]  # each pack adds to those before it
    left_out: tuple[str, ...]  # for being too large, or not something that git can hold

    start: Commits  # what its workspace began with, which the packs leave out
    base: str  # and the commit of the base branch that it had
    commits: Commits  # the ticket's, when it was saved
    has_commits: bool  # beyond `start`
    contract: str  # the hash of the contract that the workspace was given
    runtime: str  # whose conversation it holds
    epoch: int  # the ticket's
