"""Blobs: content that is too big for a ticket, named by its hash, and their retention."""

import zlib
from collections import defaultdict
from collections.abc import Container

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.record import digest
from harness.config.registry import RetentionPolicy
from harness.store import keys
from harness.store.connection import Pipeline, RedisConnection, TenantScopedStore, missing_error

MAX_BLOB_BYTES = 64 << 20
MAX_TICKET_BYTES = 1 << 30


class BlobStore(TenantScopedStore):
    """A blob lasts for as long as some ticket that stored it is retained."""

    def put(self, content: bytes, ticket: str) -> str:
        if len(content) > MAX_BLOB_BYTES:
            raise InputError(f"The store takes nothing larger than {MAX_BLOB_BYTES >> 20} MiB.")
        name, own = digest(content), self._keys
        reads = self._client.pipeline(transaction=False).hexists(own.blob(name), ticket)
        is_stored, size = reads.hget(keys.SIZES, own.size_field(ticket)).execute()
        if is_stored:
            return name
        if int(size or 0) > MAX_TICKET_BYTES:
            raise NeedsOperatorError(
                f"{ticket} has stored more than {MAX_TICKET_BYTES >> 20} MiB of commits and logs, "
                "which is the limit. Cancel it, and submit a smaller one."
            )
        self._connection.write(lambda pipe: add_blob(pipe, own, ticket, content))
        return name

    def find(self, name: str) -> bytes | None:
        stored = self._client.hget(self._keys.blob(name), keys.CONTENT)
        return None if stored is None else zlib.decompress(stored)

    def get(self, name: str) -> bytes:
        if (content := self.find(name)) is None:
            raise missing_error(f"the blob {name[:12]}")
        return content


def add_blob(pipe: Pipeline, own: keys.TenantKeys, ticket: str, content: bytes) -> None:
    name, packed = digest(content), zlib.compress(content, 1)
    pipe.hset(own.blob(name), mapping={keys.CONTENT: packed, ticket: 1})
    pipe.sadd(own.blobs(ticket), name)
    pipe.hincrby(keys.SIZES, own.size_field(ticket), len(packed))


def prune_finished(
    connection: RedisConnection, policy: RetentionPolicy, spared: Container[str] = ()
) -> None:
    """Drop the blobs, logs and checkpoints of finished tickets, but not their journals.

    Each tenant keeps the most recently finished, for as many days and megabytes as allowed.

    """
    client, sizes = connection.client, defaultdict[str, dict[str, int]](dict)
    for field, size in client.hscan_iter(keys.SIZES, count=1000):
        tenant, _, ticket = field.decode().rpartition(":")
        if ticket not in spared:
            sizes[tenant][ticket] = int(size)
    oldest = connection.now() - policy.days * 24 * 3600
    for tenant, by_ticket in sizes.items():
        own, room = keys.TenantKeys(tenant), policy.tenant_mb << 20
        ends = zip(client.zmscore(own.finished, list(by_ticket)), by_ticket, strict=True)
        for ended, ticket in sorted((pair for pair in ends if pair[0]), reverse=True):
            if ended < oldest or by_ticket[ticket] > room:
                _drop_ticket_data(connection, own, ticket)
            else:
                room -= by_ticket[ticket]


def _drop_ticket_data(connection: RedisConnection, own: keys.TenantKeys, ticket: str) -> None:
    def body(pipe: Pipeline) -> None:
        pipe.watch(own.blobs(ticket))
        owners = {}
        for blob in (own.blob(name.decode()) for name in pipe.smembers(own.blobs(ticket))):
            pipe.watch(blob)
            owners[blob] = set(map(bytes.decode, pipe.hkeys(blob))) - {keys.CONTENT}
        pipe.multi()
        for blob, tickets in owners.items():
            if tickets - {ticket}:
                pipe.hdel(blob, ticket)
            else:
                pipe.unlink(blob)
        pipe.unlink(own.blobs(ticket), own.log(ticket), own.checkpoints(ticket))
        pipe.hdel(keys.SIZES, own.size_field(ticket))

    connection.transact(body)
