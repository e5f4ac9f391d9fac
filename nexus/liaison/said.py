"""All that people have written on a ticket's issue and pull request, as one list."""

import re
from typing import NamedTuple

from harness.channel.call import MAX_NOTE_CHARACTERS
from harness.hosts.api import Comment, HostApi, PullReview, Remark
from harness.records.talk import Talk
from harness.text import clip, one_line, printable
from nexus.liaison.marks import is_marked

_COMMAND = re.compile(r"\s*/openflows\b[ \t]*(\w*)[.!:,]?(.*)", re.S | re.I)


class Said(NamedTuple):
    act: str  # its name among what a ticket has heard
    author: str
    at: float
    text: str  # without the command
    command: str | None = None
    review: PullReview | None = None  # if this is the body of one
    place: str = ""  # if this is a comment on the diff

    @property
    def is_a_reply(self) -> bool:
        return self.command is None and not self.review and not self.place

    @property
    def is_an_approving_review(self) -> bool:
        return self.review is not None and self.review.state == "approved"

    @property
    def objects(self) -> bool:
        if self.command is not None:
            return self.command == "reject"
        state = self.review.state if self.review else ""
        return bool(
            self.place or state == "changes_requested" or (state == "commented" and self.text)
        )


def all_said(api: HostApi, talk: Talk, issue: int, pull: int) -> list[Said]:
    """Oldest first, and none of the platform's own. Anyone may have written it."""
    said = [
        _said(f"comment:{comment.id}", comment)
        for number in filter(None, (issue, pull))
        for comment in api.comments(number)
        if comment.id != talk.comment and not is_marked(comment.body)
        # What is older than the status comment was said to an earlier ticket, or to none.
        if talk.began and comment.id > talk.began
    ]
    reviews = {review.id: review for review in (api.reviews(pull) if pull else ())}
    said += [
        _on_the_diff(remark, reviews[remark.review])
        for remark in (api.remarks(pull) if reviews else ())
        if remark.review in reviews and not is_marked(remark.note.body)
        if (reviews[remark.review].state, reviews[remark.review].author)
        != ("dismissed", remark.author)
    ]
    said += [
        _said(f"review:{review.id}", review)._replace(review=review)
        for review in reviews.values()
        if review.id not in talk.reviews.values() and not is_marked(review.body)
    ]
    return sorted(said, key=lambda one: one.at)


def _said(act: str, written: Comment | PullReview) -> Said:
    found = _COMMAND.fullmatch(written.body)
    command, text = (found[1].lower(), found[2]) if found else (None, written.body)
    return Said(act, written.author, written.created, _tidy(text), command)


def _on_the_diff(remark: Remark, review: PullReview) -> Said:
    path, line, body = remark.note
    place = one_line(f"{path}:{line}" if line else path, 400)
    # A server may stamp a review's own notes a moment after the review.
    is_part_of_it = remark.author == review.author and remark.created <= review.created + 2
    at = review.created if is_part_of_it else remark.created
    return Said(f"remark:{remark.id}", remark.author, at, _tidy(body), place=place)


def _tidy(text: str) -> str:
    return clip(printable(text).strip(), MAX_NOTE_CHARACTERS)
