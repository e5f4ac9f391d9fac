"""A ticket's checkpoints and their packs, in one hash, so that each is replaced whole."""

from typing import NamedTuple

from harness.store import keys
from harness.store.connection import Pipeline, RedisStoreBase
from harness.tickets.checkpoint import CARRIED, Checkpoint
from harness.tickets.ticket import Ticket


class StoredCheckpoint(NamedTuple):
    record: Checkpoint
    packs: list[bytes]


class CheckpointStore(RedisStoreBase):
    """Writing takes no lease, since an attempt that was cancelled still has work to save.

    But an attempt never overwrites what a later one has saved or discarded.
    """

    def list_for(self, ticket: Ticket) -> list[Checkpoint]:
        names = [name for name in self._client.hkeys(_key(ticket)) if b":" not in name]
        stored = self._client.hmget(_key(ticket), sorted(names)) if names else []
        return [Checkpoint.model_validate_json(record) for record in stored if record]

    def load(self, ticket: Ticket, name: str) -> StoredCheckpoint | None:
        while stored := self._client.hget(_key(ticket), name):
            record = Checkpoint.model_validate_json(stored)
            again, *packs = self._client.hmget(_key(ticket), [name, *_pack_fields(record)])
            if again == stored:
                return StoredCheckpoint(record, packs)
        return None

    def save(self, ticket: Ticket, record: Checkpoint, pack: bytes) -> bool:
        """Append `pack`. False if a later attempt wrote first, or packs are missing."""

        def body(pipe: Pipeline) -> bool:
            old, fence = _watch(pipe, ticket, record.name)
            earlier = record.pack_sizes[:-1]
            has_the_rest = (old.pack_sizes if old else ())[: len(earlier)] == earlier
            pipe.multi()
            if fence > record.fence or not has_the_rest:
                return False
            remove_checkpoint(pipe, ticket, old, keeping=len(earlier))
            add_checkpoint(pipe, ticket, StoredCheckpoint(record, [pack]))
            return True

        return self._connection.transact(body)

    def discard(self, ticket: Ticket, name: str, fence: int) -> None:
        def body(pipe: Pipeline) -> None:
            old, latest = _watch(pipe, ticket, name)
            pipe.multi()
            if latest <= fence:
                remove_checkpoint(pipe, ticket, old)
                pipe.hset(_key(ticket), _fence_field(name), fence)

        self._connection.transact(body)


def add_checkpoint(pipe: Pipeline, ticket: Ticket, checkpoint: StoredCheckpoint) -> None:
    """Write the record. The given packs are its last ones."""
    record, packs = checkpoint
    fields = {record.name: record.model_dump_json(), _fence_field(record.name): record.fence}
    pack_fields = _pack_fields(record)[-len(packs) :]
    pipe.hset(_key(ticket), mapping=fields | dict(zip(pack_fields, packs, strict=True)))
    _add_size(pipe, ticket, sum(map(len, packs)))


def watch_carried(pipe: Pipeline, ticket: Ticket) -> Checkpoint | None:
    """Read the conversation that is kept between steps, in a transaction that may remove it."""
    return _watch(pipe, ticket, CARRIED)[0]


def _watch(pipe: Pipeline, ticket: Ticket, name: str) -> tuple[Checkpoint | None, int]:
    pipe.watch(_key(ticket))
    stored, fence = pipe.hmget(_key(ticket), [name, _fence_field(name)])
    return Checkpoint.model_validate_json(stored) if stored else None, int(fence or 0)


def remove_checkpoint(
    pipe: Pipeline, ticket: Ticket, record: Checkpoint | None, keeping: int = 0
) -> None:
    if record:
        pipe.hdel(_key(ticket), record.name, *_pack_fields(record)[keeping:])
        _add_size(pipe, ticket, -sum(record.pack_sizes[keeping:]))


def _add_size(pipe: Pipeline, ticket: Ticket, size: int) -> None:
    pipe.hincrby(keys.SIZES, keys.TenantKeys(ticket.tenant).size_field(ticket.id), size)


def _key(ticket: Ticket) -> str:
    return keys.TenantKeys(ticket.tenant).checkpoints(ticket.id)


def _fence_field(name: str) -> str:
    return f"{name}:fence"


def _pack_fields(record: Checkpoint) -> list[str]:
    return [f"{record.name}:{number}" for number in range(len(record.pack_sizes))]
