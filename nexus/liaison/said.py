"""All that people have written on a ticket's issue and pull request, as one list."""

import re
from typing import NamedTuple

from harness.channel.call import MAX_NOTE_CHARACTERS
from harness.hosts.api import HostApi, InlineComment, IssueComment, PullRequestReview
from harness.records.talk import HostSyncState
from harness.text import clip, one_line, printable
from nexus.liaison.marks import has_marker

_COMMAND = re.compile(r"\s*/openflows\b[ \t]*(\w*)[.!:,]?(.*)", re.S | re.I)


class HumanComment(NamedTuple):
    act: str  # its name among what a ticket has heard
    author: str
    at: float
    text: str  # without the command
    command: str | None = None
    review: PullRequestReview | None = None  # if this is the body of one
    place: str = ""  # if this is a comment on the diff

    @property
    def is_reply(self) -> bool:
        return self.command is None and not self.review and not self.place

    @property
    def is_approval(self) -> bool:
        return self.review is not None and self.review.state == "approved"

    @property
    def is_objection(self) -> bool:
        if self.command is not None:
            return self.command == "reject"
        state = self.review.state if self.review else ""
        return bool(
            self.place or state == "changes_requested" or (state == "commented" and self.text)
        )


def fetch_comments(api: HostApi, talk: HostSyncState, issue: int, pull: int) -> list[HumanComment]:
    """Oldest first, and none of the platform's own. Anyone may have written it."""
    said = [
        _parse_comment(f"comment:{comment.id}", comment)
        for number in filter(None, (issue, pull))
        for comment in api.list_comments(number)
        if comment.id != talk.comment and not has_marker(comment.body)
        # What is older than the status comment was said to an earlier ticket, or to none.
        if talk.began and comment.id > talk.began
    ]
    reviews = {review.id: review for review in (api.list_reviews(pull) if pull else ())}
    said += [
        _parse_inline_comment(remark, reviews[remark.review])
        for remark in (api.list_inline_comments(pull) if reviews else ())
        if remark.review in reviews and not has_marker(remark.note.body)
        if (reviews[remark.review].state, reviews[remark.review].author)
        != ("dismissed", remark.author)
    ]
    said += [
        _parse_comment(f"review:{review.id}", review)._replace(review=review)
        for review in reviews.values()
        if review.id not in talk.reviews.values() and not has_marker(review.body)
    ]
    return sorted(said, key=lambda one: one.at)


def _parse_comment(act: str, written: IssueComment | PullRequestReview) -> HumanComment:
    found = _COMMAND.fullmatch(written.body)
    command, text = (found[1].lower(), found[2]) if found else (None, written.body)
    return HumanComment(act, written.author, written.created, _clean_text(text), command)


def _parse_inline_comment(remark: InlineComment, review: PullRequestReview) -> HumanComment:
    path, line, body = remark.note
    place = one_line(f"{path}:{line}" if line else path, 400)
    # A server may stamp a review's own notes a moment after the review.
    is_part_of_it = remark.author == review.author and remark.created <= review.created + 2
    at = review.created if is_part_of_it else remark.created
    return HumanComment(f"remark:{remark.id}", remark.author, at, _clean_text(body), place=place)


def _clean_text(text: str) -> str:
    return clip(printable(text).strip(), MAX_NOTE_CHARACTERS)
