"""The JSON results that the planner, the builder and the judges submit."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from harness.base.globs import Glob
from harness.base.record import Prose, ProseLine, Record

MAX_TICKETS = 200  # in one graph

ProductKind = Literal["web-page", "full-stack", "api", "cli-or-library", "bot", "data", "docs"]
ShortName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9 _-]{0,39}$")]
AxisScore = Annotated[int, Field(strict=True, ge=0, le=10)]
StageNumber = Annotated[int, Field(strict=True, ge=1)]


class RubricAxis(Record):
    name: ShortName
    asks: ProseLine  # the question that a judge scores
    critical: StrictBool = False

    def needs(self, bar: int) -> int:
        return bar if self.critical else bar - 1


class GoalStage(Record):
    name: ShortName
    aim: Prose
    bar: AxisScore  # the score that a critical axis needs. The others need one less


class GoalCriterion(Record):
    id: Annotated[str, Field(pattern=r"^AC[1-9][0-9]{0,2}$")]
    text: ProseLine
    stage: StageNumber = 1  # the first stage that it applies to


class GoalHardCheck(Record):
    name: ShortName
    run: Prose
    tools: tuple[str, ...] = ()
    stage: StageNumber = 1


class ProductServerConfig(Record):
    run: Prose
    port: Annotated[int, Field(strict=True, ge=1024, le=28_000)]


class ServiceStandIn(Record):
    service: ProseLine
    stand_in: ProseLine


class GoalPlan(Record):
    kind: ProductKind
    summary: Prose
    # Well-known products that the judges compare it with.
    measures_up_to: Annotated[tuple[ProseLine, ...], Field(min_length=1, max_length=8)]
    rubric: Annotated[tuple[RubricAxis, ...], Field(min_length=2, max_length=8)]
    stages: Annotated[tuple[GoalStage, ...], Field(min_length=1, max_length=5)]
    criteria: Annotated[tuple[GoalCriterion, ...], Field(min_length=1, max_length=60)]
    hard_checks: Annotated[tuple[GoalHardCheck, ...], Field(min_length=1, max_length=20)]
    server: ProductServerConfig | None = None
    how_to_start: Prose
    unverified: Annotated[tuple[ProseLine, ...], Field(max_length=20)]
    sandboxes: Annotated[tuple[ServiceStandIn, ...], Field(max_length=20)]
    openflows_toml: Annotated[str, Field(max_length=16_000)] = ""


class PlannedTicket(Record):
    """A ticket that is still to be filed."""

    key: ShortName
    title: ProseLine
    body: Prose
    files: Annotated[tuple[Glob, ...], Field(min_length=1, max_length=50)]
    after: tuple[ShortName, ...] = ()
    is_a_plan: StrictBool = False


PlannedTickets = Annotated[tuple[PlannedTicket, ...], Field(max_length=MAX_TICKETS)]


class TicketGraph(Record):
    tickets: Annotated[PlannedTickets, Field(min_length=1)]


class TweakPlan(TicketGraph):
    criteria: Annotated[tuple[GoalCriterion, ...], Field(min_length=1, max_length=20)]
    drops: tuple[str, ...] = ()  # ids of criteria to remove
    unverified: Annotated[tuple[ProseLine, ...], Field(max_length=20)] = ()
    sandboxes: Annotated[tuple[ServiceStandIn, ...], Field(max_length=20)] = ()


class CompletionStatement(Record):
    is_complete: StrictBool
    missing: Annotated[tuple[ProseLine, ...], Field(max_length=20)] = ()


class JudgeOpinion(Record):
    scores: dict[ShortName, AxisScore]
    accepts: StrictBool
    notes: Prose


class SupervisorOpinion(JudgeOpinion):
    tickets: PlannedTickets = ()
    cannot_observe: dict[str, ProseLine] = Field(default_factory=dict)
