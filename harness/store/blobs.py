"""Content that is too big for a ticket, named by its hash."""

import zlib

from harness.errors import InputError, NeedsOperatorError
from harness.records.base import digest
from harness.store import keys
from harness.store.client import Pipeline, RedisConnection

MAX_BLOB_BYTES = 64 << 20
MAX_TICKET_BYTES = 1 << 30


class BlobStore:
    """Each lasts for as long as some ticket that stored it is retained."""

    def __init__(self, link: RedisConnection, tenant: str) -> None:
        self._link, self._keys = link, keys.TenantKeys(tenant)

    def put(self, content: bytes, ticket: str) -> str:
        if len(content) > MAX_BLOB_BYTES:
            raise InputError(f"The store takes nothing larger than {MAX_BLOB_BYTES >> 20} MiB.")
        name, own = digest(content), self._keys
        reads = self._link.client.pipeline(transaction=False).hexists(own.blob(name), ticket)
        is_stored, weight = reads.hget(keys.SIZES, own.size_field(ticket)).execute()
        if is_stored:
            return name
        if int(weight or 0) > MAX_TICKET_BYTES:
            raise NeedsOperatorError(
                f"{ticket} has stored more than {MAX_TICKET_BYTES >> 20} MiB of commits and logs, "
                "which is the limit. Cancel it, and submit a smaller one."
            )
        self._link.write(lambda pipe: add_blob(pipe, own, ticket, content))
        return name

    def find(self, name: str) -> bytes | None:
        stored = self._link.client.hget(self._keys.blob(name), keys.CONTENT)
        return None if stored is None else zlib.decompress(stored)

    def get(self, name: str) -> bytes:
        if (content := self.find(name)) is None:
            raise NeedsOperatorError(
                f"The store no longer has the blob {name[:12]}. Is Redis evicting keys?"
            )
        return content


def add_blob(pipe: Pipeline, own: keys.TenantKeys, ticket: str, content: bytes) -> None:
    name, packed = digest(content), zlib.compress(content, 1)
    pipe.hset(own.blob(name), mapping={keys.CONTENT: packed, ticket: 1})
    pipe.sadd(own.blobs(ticket), name)
    pipe.hincrby(keys.SIZES, own.size_field(ticket), len(packed))
