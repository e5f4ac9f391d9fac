"""What the platform knows about one run of a suite."""

import json
from importlib.metadata import version
from typing import Literal, Self

from harness.library.edition import PromptSnapshot
from harness.records.base import Record, digest
from harness.records.events import Event
from harness.records.registry import AgentConfig, Registry
from harness.records.suite import BenchmarkSuite
from harness.records.ticket import Ticket

BENCH, SCORED = "bench", "scored"
_RELEVANT_LIMITS = {"review_rounds", "plan_rounds", "stage_rounds", "attempts", "step_minutes"}

# Void: the platform or a person stopped it, so it says nothing about the agents.
CaseOutcome = Literal["solved", "false_approval", "unsolved", "void"]
FailureStage = Literal["", "planning", "building", "review", "judging", "question", "budget"]


class CaseResult(Record):
    case: str
    ticket: str
    outcome: CaseOutcome
    lost_in: FailureStage = ""
    why: str = ""
    cost_usd: float
    seconds: float  # in steps, so that a queue adds none
    tickets: int
    rounds: int


class BenchmarkSetup(Record):
    """Runs count together if all of this is the same."""

    suite: str  # its hash
    content: str  # of the library
    models: dict[str, str]
    rest: str  # a hash of the release, and of all else in the registry that shapes a result

    @classmethod
    def of(cls, suite: BenchmarkSuite, library: PromptSnapshot, registry: Registry) -> Self:
        agents = {role: registry.agents[role] for role in ("forge", "sentinel")}
        rest = [
            version("openflows"),
            *(agent.model_dump(exclude={"max_instances"}) for agent in agents.values()),
            registry.limits.model_dump(include=_RELEVANT_LIMITS),
        ]
        return cls(
            suite=suite.hash,
            content=library.content_hash,
            models={role: _describe_agent(agent) for role, agent in agents.items()},
            rest=digest(json.dumps(rest, sort_keys=True)),
        )


class BenchmarkRun(Record):
    suite: str
    blob: str
    proposal: str = ""  # the ticket whose unmerged library it measures
    setting: BenchmarkSetup | None = None
    results: tuple[CaseResult, ...] = ()
    scripted: bool = False

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)


class CasesCreated(Event, kind="set_out"):
    setting: BenchmarkSetup

    def __str__(self) -> str:
        return "set out its cases"


class BenchmarkScored(Event, kind="scored"):
    results: tuple[CaseResult, ...]
    scripted: bool

    def __str__(self) -> str:
        solved = sum(result.outcome == "solved" for result in self.results)
        return f"{solved} of {len(self.results)} solved"


def _describe_agent(agent: AgentConfig) -> str:
    if agent.runtime == "none":
        return "none"
    others = (f", {step}: {own.model}" for step, own in sorted(agent.steps.items()) if own.model)
    return f"{agent.runtime} {agent.model}{''.join(others)}"
