"""What surrounds a ticket's issue or pull request, as it stood when the work started."""

from harness.base.record import Record
from harness.base.text import format_list
from harness.tickets.events import Event
from harness.tickets.ticket import DiscussionRef


class Picture(Record):
    path: str  # in a workspace
    key: str  # the part of its address by which the text refers to it


class DiscussionComment(Record):
    author: str
    is_instruction: bool  # its author has write access
    text: str
    place: str = ""  # the file and line, if it is a comment on the diff
    was_edited_late: bool = False  # after a maintainer commented, who may have read other words
    pictures: tuple[Picture, ...] = ()


class LinkedIssue(Record):
    number: int
    is_open: bool
    text: str


class Discussion(Record):
    pull: str = ""  # the title and description, if the ticket mends somebody else's pull request
    pictures: tuple[Picture, ...] = ()  # of the issue's or the pull request's own text
    comments: tuple[DiscussionComment, ...] = ()  # the oldest first
    comments_left_out: int = 0
    files_left_out: int = 0
    linked: tuple[LinkedIssue, ...] = ()


class DiscussionRead(Event, kind="discussion_read", text="read the discussion: {summary}"):
    discussion: DiscussionRef
    summary: str


class BlockersChanged(Event, kind="blockers_changed"):
    """The open issues that block the ticket's issue. With none, the work may start."""

    blockers: tuple[str, ...]

    def __str__(self) -> str:
        return f"waits for {format_list(self.blockers)}" if self.blockers else "nothing blocks it"
