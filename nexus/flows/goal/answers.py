"""What the planner, the builder and the judges hand in."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from harness.records.base import Record
from harness.records.globs import Glob
from harness.records.prose import Line, Text

MOST_TICKETS = 200  # in one graph

Kind = Literal["web-page", "full-stack", "api", "cli-or-library", "bot", "data", "docs"]


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9 _-]{0,39}$")]
Score = Annotated[int, Field(strict=True, ge=0, le=10)]
StageNumber = Annotated[int, Field(strict=True, ge=1)]


class Axis(Record):
    name: Name
    asks: Line
    critical: StrictBool = False

    def needs(self, bar: int) -> int:
        return bar if self.critical else bar - 1


class Stage(Record):
    name: Name
    aim: Text
    bar: Score


class Criterion(Record):
    id: Annotated[str, Field(pattern=r"^AC[1-9][0-9]{0,2}$")]
    text: Line
    stage: StageNumber = 1  # it is in force from this one on


class HardCheck(Record):
    name: Name
    run: Text
    tools: tuple[str, ...] = ()
    stage: StageNumber = 1


class Server(Record):
    run: Text
    port: Annotated[int, Field(strict=True, ge=1024, le=28_000)]


class Sandbox(Record):
    service: Line
    stand_in: Line


class Plan(Record):
    kind: Kind
    summary: Text
    measures_up_to: Annotated[tuple[Line, ...], Field(min_length=1, max_length=8)]
    rubric: Annotated[tuple[Axis, ...], Field(min_length=2, max_length=8)]
    stages: Annotated[tuple[Stage, ...], Field(min_length=1, max_length=5)]
    criteria: Annotated[tuple[Criterion, ...], Field(min_length=1, max_length=60)]
    hard_checks: Annotated[tuple[HardCheck, ...], Field(min_length=1, max_length=20)]
    server: Server | None = None
    how_to_start: Text
    unverified: Annotated[tuple[Line, ...], Field(max_length=20)]
    sandboxes: Annotated[tuple[Sandbox, ...], Field(max_length=20)]
    openflows_toml: Annotated[str, Field(max_length=16_000)] = ""


class Node(Record):
    """A ticket that is still to be filed."""

    key: Name
    title: Line
    body: Text
    files: Annotated[tuple[Glob, ...], Field(min_length=1, max_length=50)]
    after: tuple[Name, ...] = ()
    is_a_plan: StrictBool = False


Nodes = Annotated[tuple[Node, ...], Field(max_length=MOST_TICKETS)]


class Graph(Record):
    tickets: Annotated[Nodes, Field(min_length=1)]


class Tweak(Graph):
    criteria: Annotated[tuple[Criterion, ...], Field(min_length=1, max_length=20)]
    drops: tuple[str, ...] = ()
    unverified: Annotated[tuple[Line, ...], Field(max_length=20)] = ()
    sandboxes: Annotated[tuple[Sandbox, ...], Field(max_length=20)] = ()


class Statement(Record):
    is_complete: StrictBool
    missing: Annotated[tuple[Line, ...], Field(max_length=20)] = ()


class Opinion(Record):
    scores: dict[Name, Score]
    accepts: StrictBool
    notes: Text


class Supervision(Opinion):
    tickets: Nodes = ()
    cannot_observe: dict[str, Line] = Field(default_factory=dict)
