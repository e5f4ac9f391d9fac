"""What each attempt printed, readable from any host while it runs."""

from typing import NamedTuple

from harness.records.ticket import Ticket
from harness.store import keys
from harness.store.client import Pipeline, RedisConnection
from harness.store.journal import read_streams


class LogChunk(NamedTuple):
    position: str
    fence: int
    step: str
    text: str


class LogStore:
    def __init__(self, link: RedisConnection) -> None:
        self._link, self._client = link, link.client

    def append(self, ticket: Ticket, fence: int, step: str, text: str) -> None:
        self._link.write(lambda pipe: add_log_chunk(pipe, ticket, fence, step, text))

    def read(self, ticket: Ticket, after: str = "0-0", wait: float = 0) -> list[LogChunk]:
        """Some of the chunks that follow the position `after`; none once there are no more."""
        key = keys.TenantKeys(ticket.tenant).log(ticket.id)
        return [
            LogChunk(at.decode(), int(row[b"fence"]), row[b"step"].decode(), row[b"text"].decode())
            for at, row in read_streams(self._client, {key: after}, wait).get(key, [])
        ]


def add_log_chunk(pipe: Pipeline, ticket: Ticket, fence: int, step: str, text: str) -> None:
    own = keys.TenantKeys(ticket.tenant)
    pipe.xadd(own.log(ticket.id), {"fence": fence, "step": step, "text": text})
    pipe.hincrby(keys.SIZES, own.size_field(ticket.id), len(text.encode()))
