"""A benchmark run's stored state and events, and the report of a scored run."""

import json
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from typing import Literal, Self

from pydantic import Field

from harness.base.record import Record, digest
from harness.base.text import format_list
from harness.config.registry import AgentConfig, Registry
from harness.prompts.snapshot import PromptLibrarySnapshot
from harness.store.shared import SharedStore
from harness.store.tenant_records import BenchmarkSuite
from harness.tickets.events import Event
from harness.tickets.ticket import Ticket
from nexus.features.learning.library.active_version import find_library_tenant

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
    seconds: float  # spent in steps, without the time in queues
    tickets: int
    rounds: int


class BenchmarkSetup(Record):
    """What a run's result depends on. Runs with the same set-up count as repeats."""

    suite: str  # its hash
    content: str  # the library's hash
    models: dict[str, str]
    rest: str  # a hash of the release, and of all else in the registry that shapes a result

    @classmethod
    def of(cls, suite: BenchmarkSuite, library: PromptLibrarySnapshot, registry: Registry) -> Self:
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


def _describe_agent(agent: AgentConfig) -> str:
    if agent.runtime == "none":
        return "none"
    others = (f", {step}: {each.model}" for step, each in sorted(agent.steps.items()) if each.model)
    return f"{agent.runtime} {agent.model}{''.join(others)}"


class BenchmarkRun(Record):
    suite: str
    blob: str  # the suite, as it was when the run began
    proposal: str = ""  # the ticket whose unmerged library it measures
    setting: BenchmarkSetup | None = None
    results: tuple[CaseResult, ...] = ()
    scripted: bool = False

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)


class BenchmarkCasesCreated(Event, kind="set_out", text="set out its cases"):
    setting: BenchmarkSetup


class BenchmarkScored(Event, kind="scored"):
    results: tuple[CaseResult, ...]
    scripted: bool

    def __str__(self) -> str:
        solved = sum(result.outcome == "solved" for result in self.results)
        return f"{solved} of {len(self.results)} solved"


_FAILURE_LABELS = {
    "": "Approved, but wrong",
    "planning": "No plan passed the gate",
    "building": "Nothing was handed over",
    "review": "It did not pass review",
    "judging": "It did not pass its judges",
    "question": "It stopped to ask",
    "budget": "The budget ran out",
}


class BenchmarkReport(Record):
    id: str
    at: float
    suite: str
    library: str = Field(description="A commit. Empty for the shipped one.")
    proposal: str | None = Field(description="The ticket whose unmerged library it measured.")
    models: dict[str, str]
    scripted: bool
    score: float = Field(description="The share of its cases that were solved.")
    solved: int
    false_approvals: int
    cost_usd: float
    seconds: float
    tickets: int
    weakest: str
    cases: tuple[CaseResult, ...]
    setting: BenchmarkSetup = Field(exclude=True)

    @property
    def series(self) -> str:
        """A key that is the same for runs that repeat one experiment."""
        return f"{self.setting.model_dump_json()}{self.scripted}"


def build_run_report(ticket: Ticket) -> BenchmarkReport | None:
    run = BenchmarkRun.of(ticket) if ticket.flow == BENCH else None
    if not (run and run.setting and run.results):
        return None
    outcomes = Counter(result.outcome for result in run.results)
    return BenchmarkReport(
        id=ticket.id,
        at=ticket.updated,
        suite=run.suite,
        library=ticket.library.commit,
        proposal=run.proposal or None,
        models=run.setting.models,
        scripted=run.scripted,
        score=outcomes["solved"] / len(run.results),
        solved=outcomes["solved"],
        false_approvals=outcomes["false_approval"],
        cost_usd=round(sum(result.cost_usd for result in run.results), 6),
        seconds=round(sum(result.seconds for result in run.results), 2),
        tickets=sum(result.tickets for result in run.results),
        weakest=describe_weakest(run.results),
        cases=run.results,
        setting=run.setting,
    )


def describe_weakest(results: Sequence[CaseResult]) -> str:
    """Where a run lost most. One false approval outweighs any number of unsolved cases."""
    lost = [result for result in results if result.outcome in ("false_approval", "unsolved")]
    stages = Counter(result.lost_in for result in lost)
    if not stages:
        hardest = max(results, key=lambda result: (result.rounds, result.cost_usd, result.seconds))
        return f"None was lost. The hardest: {hardest.case}."
    worst = max(stages, key=lambda stage: (stage == "", stages[stage]))
    return f"{_FAILURE_LABELS[worst]}: {format_list([r.case for r in lost if r.lost_in == worst])}."


def list_scored_runs(store: SharedStore) -> list[BenchmarkReport]:
    """Every scored run, oldest first."""
    tenant = find_library_tenant(store)
    tickets = store.tickets.ended_since(tenant.name, SCORED, 0) if tenant else []
    return list(filter(None, map(build_run_report, tickets)))


def group_into_trends(runs: Sequence[BenchmarkReport]) -> list[list[BenchmarkReport]]:
    """Group the runs that may share a chart: the same version of a suite, and real or scripted."""
    found: dict[tuple[str, bool], list[BenchmarkReport]] = {}
    for run in runs:
        found.setdefault((run.setting.suite, run.scripted), []).append(run)
    return sorted(found.values(), key=lambda trend: (trend[0].scripted, -trend[-1].at))
