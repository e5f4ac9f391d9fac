"""Drop finished tickets' blobs, logs and checkpoints. Their records and journals stay."""

from collections import defaultdict
from collections.abc import Container

from harness.records.registry import RetentionPolicy
from harness.store import keys
from harness.store.client import Pipeline, RedisConnection, to_seconds


def prune_finished(
    link: RedisConnection, policy: RetentionPolicy, spared: Container[str] = ()
) -> None:
    """Of each tenant, the latest to finish are kept, for as many days and megabytes as allowed."""
    client, weights = link.client, defaultdict[str, dict[str, int]](dict)
    for field, weight in client.hscan_iter(keys.SIZES, count=1000):
        tenant, _, ticket = field.decode().rpartition(":")
        if ticket not in spared:
            weights[tenant][ticket] = int(weight)
    oldest = to_seconds(client.time()) - policy.days * 24 * 3600
    for tenant, by_ticket in weights.items():
        own, room = keys.TenantKeys(tenant), policy.tenant_mb << 20
        ends = zip(client.zmscore(own.finished, list(by_ticket)), by_ticket, strict=True)
        for ended, ticket in sorted((pair for pair in ends if pair[0]), reverse=True):
            if ended < oldest or by_ticket[ticket] > room:
                _drop_ticket_data(link, own, ticket)
            else:
                room -= by_ticket[ticket]


def _drop_ticket_data(link: RedisConnection, own: keys.TenantKeys, ticket: str) -> None:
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

    link.transact(body)
