"""A goal's stored state, and the events that change it."""

from typing import Any, Literal, Self

from pydantic import Field

from harness.base.record import Record
from harness.base.text import format_list, pluralise
from harness.tickets.events import Event
from harness.tickets.evidence import Observation
from harness.tickets.ticket import Ticket, TicketPurpose
from nexus.features.goals.schemas import (
    CompletionStatement,
    GoalCriterion,
    GoalPlan,
    GoalStage,
    JudgeOpinion,
)

GOAL, TWEAK, SUBPLAN, CRITIQUE = "goal", "tweak", "plan", "critique"
DELIVERED = "delivered"
DELIVERY_FILE = "DELIVERY.md"
DELIVERY_PURPOSE = TicketPurpose(kind="delivery")  # a goal's PR
STARTUP_CHECK = "it starts"  # the hard check that every product with a server has

RoundOutcome = Literal["", "accepted", "corrected", "rethought", "left behind", "stopped"]


class CriterionEvidence(Observation):
    by: str  # the judge that chose the command, or a person who looked instead
    pictures: tuple[str, ...] = ()  # blobs

    @property
    def holds(self) -> bool:
        return self.status == 0


class HardCheckResult(Record):
    name: str
    passes: bool
    output: str = ""
    pictures: tuple[str, ...] = ()


class JudgingRound(Record):
    """One round of hard checks and judges' opinions, on one commit."""

    number: int
    stage: int
    commit: str
    checks: tuple[HardCheckResult, ...]
    carried: tuple[str, ...] = ()  # criteria whose evidence is from an earlier commit
    statement: CompletionStatement | None = None
    supervisor: JudgeOpinion | None = None
    critic: JudgeOpinion | None = None
    cannot_observe: dict[str, str] = Field(default_factory=dict)
    holding: int = 0  # how many hard checks and criteria passed. Set when the round ends
    objections: tuple[str, ...] = ()
    outcome: RoundOutcome = ""

    @property
    def is_green(self) -> bool:
        return all(check.passes for check in self.checks)

    @property
    def scores(self) -> dict[str, int]:
        """On each axis, the lower of those that were given."""
        given = [judge.scores for judge in (self.supervisor, self.critic) if judge]
        return {axis: min(each[axis] for each in given) for axis in (given[0] if given else ())}


class GoalState(Record):
    """A goal's flow data. Its subplans and critiques each carry a copy."""

    asker: str  # the person who submitted it
    auto: bool = False  # its plan needs no confirmation
    merges: bool = False  # the asker approves its PR, if SENTINEL does
    ui: bool = False
    design: str = ""  # a blob: the design system to start from
    design_file: str = ""  # the git object id of the design system that it is checked against
    plan: GoalPlan | None = None
    approver: str = ""
    branch: str = ""  # where its children merge; empty until the branch is created
    start: str = ""  # the base's commit that its branch began at
    commit: str = ""  # OpenFlows' own latest commit, stored before it is pushed
    delivery_file: str = DELIVERY_FILE  # another name, if the owner has a file of that one
    delivery_oid: str = ""  # the git object id of that file
    stage: int = 1
    graph: str = ""  # a blob: the tickets to file next
    cause: str = ""  # why those tickets are filed
    rethink: bool = False  # they must take a different approach
    evidence: dict[str, CriterionEvidence] = Field(default_factory=dict)  # by criterion
    # A critic's failing evidence that the supervisor has replaced, until a critic looks again.
    disputes: dict[str, CriterionEvidence] = Field(default_factory=dict)
    rounds: tuple[JudgingRound, ...] = ()
    dropped: tuple[str, ...] = ()  # the texts of the criteria that a tweak removed
    shortfall: str = ""  # why it ends incomplete
    public_shortfall: str = ""  # the same, for its PR
    opinion: JudgeOpinion | None = None  # a critique's result

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)

    @property
    def agreed(self) -> GoalPlan:
        assert self.plan is not None
        return self.plan

    @property
    def aim(self) -> GoalStage:
        return self.agreed.stages[self.stage - 1]

    @property
    def is_last_stage(self) -> bool:
        return self.stage == len(self.agreed.stages)

    @property
    def in_force(self) -> list[GoalCriterion]:
        return [criterion for criterion in self.agreed.criteria if criterion.stage <= self.stage]

    @property
    def rounds_of_stage(self) -> list[JudgingRound]:
        return [each for each in self.rounds if each.stage == self.stage]

    @property
    def pictures(self) -> set[str]:
        taken = [check.pictures for each in self.rounds for check in each.checks]
        return set[str]().union(*taken, *(seen.pictures for seen in self.evidence.values()))

    def result_of(self, criterion: str) -> Literal["met", "unmet", "unobserved"]:
        seen = self.evidence.get(criterion)
        return "unobserved" if seen is None else "met" if seen.holds else "unmet"

    def update_round(self, **changes: Any) -> Self:
        return self.replace(rounds=(*self.rounds[:-1], self.rounds[-1].replace(**changes)))


def is_goal(ticket: Ticket) -> bool:
    return ticket.flow in (GOAL, TWEAK)


class GoalPlanned(Event, kind="planned"):
    plan: GoalPlan
    graph: str = ""  # a tweak's
    dropped: tuple[str, ...] = ()

    def __str__(self) -> str:
        criteria = len(self.plan.criteria)
        return f"planned {pluralise(len(self.plan.stages), 'stage')}, with {criteria} criteria"


class GoalCommitStarted(Event, kind="committing", text="committing {commit:.10} to {branch}"):
    commit: str
    branch: str
    start: str = ""  # the base's commit, if this begins the goal's branch
    delivery_file: str = DELIVERY_FILE
    delivery_oid: str = ""  # if this adds the delivery report


class GoalBranchCreated(Event, kind="founded", text="its branch is ready"):
    at: float
    design_file: str


class TicketsPlanned(Event, kind="graphed"):
    graph: str
    size: int

    def __str__(self) -> str:
        return f"planned {pluralise(self.size, 'ticket')}"


class TicketsFiled(Event, kind="filed"):
    def __str__(self) -> str:
        return "its tickets are filed"


class CommitPinned(Event, kind="pinned", text="judging {commit:.10}"):
    commit: str


class HardChecksRun(Event, kind="checked"):
    checks: tuple[HardCheckResult, ...]
    evidence: dict[str, CriterionEvidence]
    carried: tuple[str, ...]

    def __str__(self) -> str:
        red = [check.name for check in self.checks if not check.passes]
        checks = f"these hard checks fail: {format_list(red)}" if red else "all hard checks pass"
        return f"{checks}; carried over: {format_list(self.carried)}" if self.carried else checks


class CompletionStated(Event, kind="attested"):
    statement: CompletionStatement

    def __str__(self) -> str:
        missing = format_list(self.statement.missing)
        return "says it is complete" if self.statement.is_complete else f"misses {missing}"


class CriterionObserved(Event, kind="observed"):
    evidence: CriterionEvidence

    def __str__(self) -> str:
        return f"saw that {self.evidence.criterion} {'holds' if self.evidence.holds else 'fails'}"


class ScoresSubmitted(Event, kind="opined"):
    opinion: JudgeOpinion
    graph: str = ""
    cannot_observe: dict[str, str] = Field(default_factory=dict)

    def __str__(self) -> str:
        scores = ", ".join(f"{axis} {score}" for axis, score in self.opinion.scores.items())
        verdict = "accepts" if self.opinion.accepts else "refuses"
        return f"{verdict} ({scores}): {self.opinion.notes}"


class CriticStarted(Event, kind="summoned"):
    def __str__(self) -> str:
        return "the critic is called"


class CriticFinished(Event, kind="criticised"):
    opinion: JudgeOpinion | None
    evidence: dict[str, CriterionEvidence]
    trouble: str = ""  # why there is no opinion

    def __str__(self) -> str:
        return "heard the critic" if self.opinion else f"no word from the critic: {self.trouble}"


class GoalConcluded(Event, kind="concluded"):
    """The closing message: where the product is, or which of a subplan's children failed."""

    words: str = ""

    def __str__(self) -> str:
        return self.words or "all its tickets have merged"
