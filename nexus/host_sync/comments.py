"""Reads what people wrote on a ticket's issue and pull request, and finds its commands."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.base.text import clip, one_line, printable
from harness.hosts import api as host
from harness.hosts.api import (
    HostApi,
    InlineComment,
    ItemRef,
    PullRequestReview,
)
from harness.hosts.markdown import visible_markdown
from harness.runner.command import MAX_NOTE_CHARACTERS
from harness.store.host_sync import HostSyncState
from nexus.host_sync.posts import has_marker
from nexus.host_sync.praise import is_only_praise

COMMAND = re.compile(r"\s*/openflows\b[ \t]*(\w*)[.!:,]?(.*)", re.S | re.I)


class HumanComment(NamedTuple):
    """A comment, review or inline comment that a person wrote on the issue or pull request."""

    act: str  # its key among the host events that a ticket has processed
    author: str
    at: float
    text: str  # without the command
    command: str | None = None
    review: PullRequestReview | None = None  # if this is the body of one
    inline: InlineComment | None = None  # if this is a comment on the diff
    item: ItemRef | None = None  # where it was written

    @property
    def place(self) -> str:
        if not self.inline:
            return ""
        path, line, _ = self.inline.note
        return one_line(f"{path}:{line}" if line else path, 400)

    @property
    def note(self) -> str:
        """As agents are given it."""
        where = f", at `{self.place}`" if self.inline else ""
        return f"{self.author} says{where}: {self.text}"

    @property
    def placed_text(self) -> str:
        """For a command, whose text may mean nothing away from the line that it was written on."""
        place = f"At `{self.place}`: " if self.inline and self.text else ""
        return clip(place + self.text, MAX_NOTE_CHARACTERS)

    @property
    def is_reply(self) -> bool:
        return self.command is None and not self.review and not self.place

    @property
    def is_approval(self) -> bool:
        return self.review is not None and self.review.state == "approved"

    @property
    def is_praise(self) -> bool:
        """A review that only comments "LGTM", or a "Thanks" in a thread, asks for nothing."""
        is_remark = bool(self.inline or (self.review and self.review.state == "commented"))
        return is_remark and self.command is None and is_only_praise(self.text)

    @property
    def is_objection(self) -> bool:
        if self.command is not None:
            return self.command in ("reject", "fix")
        state = self.review.state if self.review else ""
        is_remark = (self.inline or (state == "commented" and self.text)) and not self.is_praise
        return bool(state == "changes_requested" or is_remark)


def fetch_comments(
    api: HostApi, state: HostSyncState, items: Sequence[ItemRef]
) -> list[HumanComment]:
    """List what anyone but OpenFlows wrote, oldest first. Authors are not checked here."""
    comments = [
        _parse_comment(f"comment:{comment.id}", comment)._replace(item=item)
        for item in items
        for comment in api.list_comments(item)
        if comment.id != state.comment and not has_marker(comment.body)
        # What is older than the status comment was said to an earlier ticket, or to none.
        if state.began and comment.id > state.began
    ]
    pull = next((item.number for item in items if item.kind == "pull"), 0)
    reviews = {review.id: review for review in (api.list_reviews(pull) if pull else ())}
    comments += [
        _parse_inline_comment(inline, review)
        for inline in (api.list_inline_comments(pull) if reviews else ())
        if (review := reviews.get(inline.review)) and not has_marker(inline.note.body)
        if (review.state, review.author) != ("dismissed", inline.author)
    ]
    comments += [
        _parse_comment(f"review:{review.id}", review)._replace(review=review)
        for review in reviews.values()
        if review.id not in state.reviews.values() and not has_marker(review.body)
    ]
    return sorted(comments, key=lambda comment: comment.at)


def _parse_comment(act: str, written: host.IssueComment | PullRequestReview) -> HumanComment:
    return _parse_text(act, written.author, written.created, written.body)


def _parse_inline_comment(inline: InlineComment, review: PullRequestReview) -> HumanComment:
    # A server may stamp a review's own notes a moment after the review.
    is_part_of_it = inline.author == review.author and inline.created <= review.created + 2
    at = review.created if is_part_of_it else inline.created
    comment = _parse_text(f"remark:{inline.id}", inline.author, at, inline.note.body)
    return comment._replace(inline=inline)


def _parse_text(act: str, author: str, at: float, body: str) -> HumanComment:
    found = COMMAND.fullmatch(body)
    command, text = (found[1].lower(), found[2]) if found else (None, body)
    return HumanComment(act, author, at, _clean_text(text), command)


def _clean_text(text: str) -> str:
    """A quoted reply copies the hidden parts of a stranger's comment too."""
    return clip(printable(visible_markdown(text)).strip(), MAX_NOTE_CHARACTERS)
