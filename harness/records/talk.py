"""What the platform has said about one ticket on its code host."""

from pydantic import Field

from harness.records.base import Record


class HostSyncState(Record):
    secret: str  # makes the marks that nobody can write before the platform has
    version: int = 0  # of the ticket, when all had been said about it

    comment: int = 0  # the status comment
    text: str = ""  # its hash
    began: int = 0  # the first status comment, in case that one was deleted
    asked: str = ""  # the wait that it shows
    asked_at: float = 0  # by the server's clock

    reviews: dict[str, int] = Field(default_factory=dict)  # subject -> id; 0 if it was refused
    status: str = ""  # the latest commit status
