"""The runs that have been scored, for the terminal, the board and the library's gate."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from harness.records.base import Record
from harness.records.ticket import Ticket
from harness.store.shared import SharedStore
from harness.text import format_list
from nexus.bench.facts import BENCH, SCORED, BenchmarkRun, BenchmarkSetup, CaseResult
from nexus.library.adoption import find_library_tenant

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
        """Runs of one series are repeats of one experiment."""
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
    """One false approval is worse than any number of honest failures."""
    lost = [result for result in results if result.outcome in ("false_approval", "unsolved")]
    stages = Counter(result.lost_in for result in lost)
    if not stages:
        hardest = max(results, key=lambda result: (result.rounds, result.cost_usd, result.seconds))
        return f"None was lost. The hardest: {hardest.case}."
    worst = max(stages, key=lambda stage: (stage == "", stages[stage]))
    return f"{_FAILURE_LABELS[worst]}: {format_list([r.case for r in lost if r.lost_in == worst])}."


def list_scored_runs(store: SharedStore) -> list[BenchmarkReport]:
    """Oldest first."""
    tenant = find_library_tenant(store)
    tickets = store.tickets.ended_since(tenant.name, SCORED, 0) if tenant else []
    return list(filter(None, map(build_run_report, tickets)))


def group_into_trends(runs: Sequence[BenchmarkReport]) -> list[list[BenchmarkReport]]:
    """The runs that may share a chart: of one suite as it then was, and real or else scripted."""
    found: dict[tuple[str, bool], list[BenchmarkReport]] = {}
    for run in runs:
        found.setdefault((run.setting.suite, run.scripted), []).append(run)
    return sorted(found.values(), key=lambda trend: (trend[0].scripted, -trend[-1].at))
