"""Tells someone on the code host why their request started no work."""

from harness.base.errors import InputError
from harness.base.markup import md_inline
from harness.hosts.api import ItemRef
from harness.hosts.remote import RemoteCodeHost
from nexus.host_sync.posts import make_marker, post_once


def post_refusal(host: RemoteCodeHost, item: ItemRef, key: str, error: InputError) -> None:
    """Post it once for each `key`."""
    text = f"**No work was started.** {md_inline(str(error))}"
    post_once(host.api, item, make_marker(host.address.name, key), text)
