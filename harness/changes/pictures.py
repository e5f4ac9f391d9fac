"""Fetch the pictures that are attached to an issue, for agents to open in their workspaces."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.hosts.api import Attachment, HostApi, ItemRef
from harness.sandbox.protocol import OUT
from harness.tickets.discussion import Picture

MAX_ATTACHMENTS, MAX_PICTURE_BYTES = 10, 5 << 20
# The formats that models read. Content decides, since a provider refuses a misnamed picture.
_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


class FetchedPicture(NamedTuple):
    comment: int
    picture: Picture
    content: bytes


class FetchedPictures(NamedTuple):
    fetched: list[FetchedPicture]
    left_out: int

    def of(self, comment: int) -> tuple[Picture, ...]:
        return tuple(each.picture for each in self.fetched if each.comment == comment)


def fetch_pictures(api: HostApi, item: ItemRef, comments: Sequence[int]) -> FetchedPictures:
    """Fetch those of these comments, in this order. Comment 0 is the item's own text."""
    listed = api.list_attachments(item)
    wanted = [each for comment in comments for each in listed if each.comment == comment]
    fetched = list[FetchedPicture]()
    for attachment in wanted[:MAX_ATTACHMENTS]:
        content = _download(api, attachment)
        if suffix := detect_format(content):
            picture = Picture(path=f"{OUT}/picture-{len(fetched) + 1}.{suffix}", key=attachment.key)
            fetched.append(FetchedPicture(attachment.comment, picture, content))
    return FetchedPictures(fetched, len(wanted) - len(fetched))


def detect_format(content: bytes) -> str:
    return next((name for name, start in _SIGNATURES.items() if re.match(start, content)), "")


def _download(api: HostApi, attachment: Attachment) -> bytes:
    # A firewall may let the API through, and not the host's file store. Agents are told of the gap.
    with suppress(UnavailableError, NeedsOperatorError):
        return api.download_attachment(attachment, MAX_PICTURE_BYTES) or b""
    return b""
