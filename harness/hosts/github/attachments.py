"""Finds the pictures that were uploaded to an issue on GitHub.

A token does not open a private repository's upload. The HTML that the API renders has a signed
link for each, which needs no token.
"""

import html
import re
from urllib.parse import urlsplit

from harness.hosts.address import GITHUB_URL
from harness.hosts.api import Attachment

_IMAGE_SOURCE = re.compile(r'<img\b[^<>]*?\ssrc="([^"<>]+)"')
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Not `camo.githubusercontent.com`, which relays pictures from anywhere.
_CLOUD_STORES = (
    "https://private-user-images.githubusercontent.com/",
    "https://user-images.githubusercontent.com/",
)


def find_attachments(comment: int, rendered: str, server: str) -> list[Attachment]:
    stores = _list_stores(server.lower())
    sources = map(html.unescape, _IMAGE_SOURCE.findall(rendered))
    paths = {url: urlsplit(url).path for url in sources if url.lower().startswith(stores)}
    return [
        Attachment(comment, key[0], url)
        for url, path in paths.items()
        if (key := _UUID.search(path)) and "/." not in path
    ]


def _list_stores(server: str) -> tuple[str, ...]:
    if server == GITHUB_URL:
        return _CLOUD_STORES
    subdomain = server.replace("://", "://media.")  # where an Enterprise server isolates them
    return (f"{server}/user-attachments/", f"{server}/storage/", f"{subdomain}/")
