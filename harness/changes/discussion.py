"""Read and freeze what surrounds a ticket's issue or PR: comments, linked issues and pictures."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.base.text import clip, one_line, pluralise, printable
from harness.changes.pictures import fetch_pictures
from harness.hosts.api import MARKER_PREFIX, HostApi, ItemRef, NotFoundOnHostError
from harness.hosts.markdown import find_linked_issues, visible_markdown, visible_text
from harness.hosts.remote import RemoteCodeHost
from harness.runner.attempt import Attempt
from harness.tickets.discussion import (
    BlockersChanged,
    Discussion,
    DiscussionComment,
    DiscussionRead,
    LinkedIssue,
)
from harness.tickets.ticket import DiscussionRef

MAX_COMMENT_CHARACTERS = 8000
# Each kind has its own size limit, so strangers' comments cannot displace a maintainer's.
MAX_INSTRUCTION_CHARACTERS, MAX_DATA_CHARACTERS = 32_000, 16_000
MAX_LINKED_ISSUES, MAX_LINKED_CHARACTERS = 5, 4000
_MAX_AUTHORS = 200  # whose access is looked up, at a request each
_HEADING_CHARACTERS = 100  # what a comment costs in a prompt, besides its text
# These decide or ask something of a ticket, and say nothing of what to build.
_OTHER_COMMAND = re.compile(r"\s*/openflows\b(?![ \t]*(fix|say)\b)", re.I)


class HostPost(NamedTuple):
    """Something that was written on an issue or a pull request."""

    created: float
    updated: float
    author: str
    body: str
    comment: int = 0  # its id, if it is a plain comment
    place: str = ""


def read_before_planning(attempt: Attempt) -> BlockersChanged | None:
    """Freeze the discussion as the work starts, unless another issue blocks that."""
    ticket, pr = attempt.ticket, attempt.change.pr if attempt.change.adopted else None
    if ticket.discussion.blob or not (ticket.issue or pr):
        return None
    host = attempt.host
    assert isinstance(host, RemoteCodeHost)
    if ticket.issue and (blockers := list_blockers(host, ticket.issue)):
        return BlockersChanged(blockers=blockers)
    item = ItemRef.pull(pr.number) if pr else ItemRef.issue(ticket.issue)
    attempt.record(_read_discussion(attempt, host, item))
    return None


def list_blockers(host: RemoteCodeHost, number: int) -> tuple[str, ...]:
    """Name them for the status comment, whose readers may not see other repositories."""
    here = host.address.name.lower()
    names = (
        f"issue {each.number}" if each.repository.lower() == here else "an issue elsewhere"
        for each in host.api.list_blocking_issues(number)
    )
    return tuple(sorted(set(names)))


def _read_discussion(attempt: Attempt, host: RemoteCodeHost, item: ItemRef) -> DiscussionRead:
    api, ticket = host.api, attempt.ticket
    posts = [post for post in _list_posts(api, item) if is_about_the_work(post)]
    authors = list(dict.fromkeys(post.author for post in reversed(posts)))[:_MAX_AUTHORS]
    kept, left_out = select_comments(posts, set(filter(api.can_write, authors)))

    by_trust = sorted(kept, key=lambda post: not kept[post].is_instruction)
    pictures = fetch_pictures(api, item, [0, *(post.comment for post in by_trust if post.comment)])
    comments = [
        comment.replace(pictures=pictures.of(post.comment)) if post.comment else comment
        for post, comment in kept.items()
    ]
    pull = _describe_pull(api, item.number) if item.kind == "pull" else ""
    texts = [ticket.title, ticket.body, *(c.text for c in comments if c.is_instruction), pull]
    discussion = Discussion(
        pull=pull,
        pictures=pictures.of(0),
        comments=tuple(c for c in comments if c.text or c.pictures),
        comments_left_out=left_out,
        files_left_out=pictures.left_out,
        linked=_read_linked_issues(host, item, texts),
    )
    stored = DiscussionRef(
        blob=attempt.put_blob(discussion.model_dump_json()),
        pictures={each.picture.path: attempt.put_blob(each.content) for each in pictures.fetched},
    )
    return DiscussionRead(discussion=stored, summary=_summarise(discussion, len(pictures.fetched)))


def _list_posts(api: HostApi, item: ItemRef) -> list[HostPost]:
    posts = [
        HostPost(c.created, c.updated, c.author, c.body, c.id) for c in api.list_comments(item)
    ]
    listed = api.list_reviews(item.number) if item.kind == "pull" else []
    reviews = {review.id: review for review in listed if review.state != "dismissed"}
    posts += [HostPost(r.created, r.created, r.author, r.body) for r in reviews.values() if r.body]
    for inline in api.list_inline_comments(item.number) if reviews else ():
        if inline.review in reviews:
            (path, line, body), at = inline.note, inline.created
            place = one_line(f"{path}:{line}" if line else path, 400)
            posts.append(HostPost(at, at, inline.author, body, place=place))
    return sorted(posts, key=lambda post: post.created)


def _describe_pull(api: HostApi, number: int) -> str:
    pull = api.get_pull(number)
    return _summarise_visible(pull.title, pull.body, MAX_COMMENT_CHARACTERS) or "(no title)"


def _summarise_visible(title: str, body: str, limit: int) -> str:
    return clip(printable(f"{visible_text(title)}\n\n{visible_markdown(body)}").strip(), limit)


def is_about_the_work(post: HostPost) -> bool:
    return not (post.body.startswith(MARKER_PREFIX) or _OTHER_COMMAND.match(post.body))


def select_comments(
    posts: Sequence[HostPost], maintainers: Collection[str]
) -> tuple[Mapping[HostPost, DiscussionComment], int]:
    """Keep the latest that fit, in their order, and count the rest."""
    room = {True: MAX_INSTRUCTION_CHARACTERS, False: MAX_DATA_CHARACTERS}
    kept: dict[HostPost, DiscussionComment] = {}
    answered_at = math.inf  # when a maintainer next wrote
    for post in reversed(posts):
        is_instruction = post.author in maintainers
        if is_instruction:
            answered_at = post.created
        if room[is_instruction] <= 0:
            continue
        limit = MAX_COMMENT_CHARACTERS if is_instruction else MAX_COMMENT_CHARACTERS // 2
        text = clip(printable(visible_markdown(post.body)), limit)
        room[is_instruction] -= len(text) + _HEADING_CHARACTERS
        kept[post] = DiscussionComment(
            author=one_line(post.author, 60),
            is_instruction=is_instruction,
            text=text,
            place=post.place,
            was_edited_late=not is_instruction and post.updated > answered_at,
        )
    return dict(reversed(kept.items())), len(posts) - len(kept)


def _read_linked_issues(
    host: RemoteCodeHost, item: ItemRef, texts: Iterable[str]
) -> tuple[LinkedIssue, ...]:
    """Read only this repository's: the token may see others that the issue's readers cannot."""
    named = (number for text in texts for number in find_linked_issues(text, host.address))
    linked = []
    for number in [n for n in dict.fromkeys(named) if n != item.number][:MAX_LINKED_ISSUES]:
        with suppress(NotFoundOnHostError):
            issue = host.api.get_issue(number)
            text = _summarise_visible(issue.title, issue.body, MAX_LINKED_CHARACTERS)
            linked.append(LinkedIssue(number=number, is_open=issue.is_open, text=text))
    return tuple(linked)


def _summarise(discussion: Discussion, pictures: int) -> str:
    counts = {
        "comment": len(discussion.comments),
        "linked issue": len(discussion.linked),
        "picture": pictures,
    }
    omitted = {"comment": discussion.comments_left_out, "file": discussion.files_left_out}
    parts = [pluralise(count, noun) for noun, count in counts.items() if count]
    parts += [f"{pluralise(count, noun)} left out" for noun, count in omitted.items() if count]
    return ", ".join(parts) or "there is none"
