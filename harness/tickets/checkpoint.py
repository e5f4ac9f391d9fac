"""An agent's unfinished work on a step, kept so that the next attempt can resume from it.

The workspace itself produces it, so it is never used as evidence, and is never pushed.

"""

from typing import Annotated, Literal

from pydantic import Field

from harness.base.record import Record
from harness.tickets.ticket import SavedCommits

# Why the attempt ended. Periodic checkpoints say "crash", since only a crash leaves one behind.
StopCause = Literal["crash", "stop", "outage", "time", "failure", "question", "finished"]

# The name of the checkpoint that holds only the conversation of a finished step, for the next.
CARRIED = "conversation"

MAX_PART_BYTES = 64 << 20  # each: the commits, their LFS objects, the edits, the conversation
MAX_PACK_BYTES = 5 * MAX_PART_BYTES


class Checkpoint(Record):
    name: Annotated[str, Field(pattern=r"^\w+$")]  # the step's `checkpoint_name`
    fence: int  # of the attempt that saved it
    saved_at: float
    cause: StopCause
    snapshot: str  # a commit in the packs
    pack_sizes: Annotated[tuple[int, ...], Field(min_length=1)]  # each pack adds to those before it
    left_out: tuple[str, ...]  # for being too large, or not something that git can hold

    start: SavedCommits  # what its workspace began with, which the packs leave out
    base: str  # and the commit of the base branch that it had
    commits: SavedCommits  # the ticket's, when it was saved
    has_commits: bool  # beyond `start`
    contract: str  # the hash of the contract that the workspace was given
    runtime: str  # whose conversation it holds
    epoch: int  # the ticket's
    model: str = ""
    tokens: int = 0  # in the conversation, if it is carried
    told: tuple[str, ...] = ()  # hashes of the sections of the conversation's latest prompt
