"""The runs that have been scored, for the terminal, the board and the library's gate."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from harness.records.base import Record
from harness.records.ticket import Ticket
from harness.store.shared import SharedStore
from harness.text import listing
from nexus.bench.facts import BENCH, SCORED, Result, Run, Setting
from nexus.library.adoption import library_tenant

_LOSSES = {
    "": "Approved, but wrong",
    "planning": "No plan passed the gate",
    "building": "Nothing was handed over",
    "review": "It did not pass review",
    "judging": "It did not pass its judges",
    "question": "It stopped to ask",
    "budget": "The budget ran out",
}


class Report(Record):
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
    cases: tuple[Result, ...]
    setting: Setting = Field(exclude=True)

    @property
    def series(self) -> str:
        """Runs of one series are repeats of one experiment."""
        return f"{self.setting.model_dump_json()}{self.scripted}"


def report_of(ticket: Ticket) -> Report | None:
    run = Run.of(ticket) if ticket.flow == BENCH else None
    if not (run and run.setting and run.results):
        return None
    outcomes = Counter(result.outcome for result in run.results)
    return Report(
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
        weakest=weakest_point(run.results),
        cases=run.results,
        setting=run.setting,
    )


def weakest_point(results: Sequence[Result]) -> str:
    """One false approval is worse than any number of honest failures."""
    lost = [result for result in results if result.outcome in ("false_approval", "unsolved")]
    stages = Counter(result.lost_in for result in lost)
    if not stages:
        hardest = max(results, key=lambda result: (result.rounds, result.cost_usd, result.seconds))
        return f"None was lost. The hardest: {hardest.case}."
    worst = max(stages, key=lambda stage: (stage == "", stages[stage]))
    return f"{_LOSSES[worst]}: {listing([r.case for r in lost if r.lost_in == worst])}."


def scored_runs(store: SharedStore) -> list[Report]:
    """Oldest first."""
    tenant = library_tenant(store)
    tickets = store.tickets.ended_since(tenant.name, SCORED, 0) if tenant else []
    return list(filter(None, map(report_of, tickets)))


def trends(runs: Sequence[Report]) -> list[list[Report]]:
    """The runs that may share a chart: of one suite as it then was, and real or else scripted."""
    found: dict[tuple[str, bool], list[Report]] = {}
    for run in runs:
        found.setdefault((run.setting.suite, run.scripted), []).append(run)
    return sorted(found.values(), key=lambda trend: (trend[0].scripted, -trend[-1].at))
