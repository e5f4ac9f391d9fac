"""What `stats` asks, and what it is given."""

from typing import Annotated, Literal

from pydantic import Field

from harness.base.record import Record
from nexus.protocol.operations import Operation
from nexus.protocol.responses import Response

Dimension = Literal["role", "model", "tenant", "size"]
DIMENSIONS: tuple[Dimension, ...] = ("role", "model", "tenant", "size")
MAX_DAYS = 36_500


class StatsRequest(Record):
    by: tuple[Dimension, ...] = Field(default=(), description="To cross. Else each by itself.")
    tenant: str = ""
    days: Annotated[int, Field(ge=1, le=MAX_DAYS)] | None = None


class StatsRow(Response):
    """The figures of one group. A null dimension is one that was not grouped by."""

    role: str | None = None
    model: str | None = None
    tenant: str | None = None
    size: str | None = None
    tickets: int
    merged: int
    reviewed: int
    first_round_approved: int
    first_round_rate: float | None = Field(description="Of those that were reviewed.")
    cost_usd: float = Field(description="By role or model: only that one's share.")
    cost_per_merge_usd: float | None = Field(description="Counting what did not merge.")
    approved: int = Field(description="By SENTINEL, in any round.")
    refused: int
    reverted: int | None = Field(description="Null if a repository could not be read.")
    overturned_rate: float | None = Field(description="Refused or reverted, of the approved.")
    answered: int = Field(description="Ended with an answer, and no change.")


class StatsResponse(Response):
    rows: list[StatsRow]
    notices: list[str] = Field(description="What could not be found out.")


GET_STATS = Operation(
    "GET /stats", "read", StatsRequest, StatsResponse, "features.learning.stats:get_stats"
)
