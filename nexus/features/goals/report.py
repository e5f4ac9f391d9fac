"""A goal's progress report, for the terminal, the board, the API and DELIVERY.md."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Literal

from pydantic import Field

from harness.base.record import Record
from harness.store.shared import SharedStore
from harness.tickets.ticket import Ticket
from nexus.features.goals.schemas import GoalPlan
from nexus.features.goals.stage_gate import redact_objections
from nexus.features.goals.state import CRITIQUE, GoalState, HardCheckResult, RoundOutcome

_JUDGING_STEPS = ("review_plan", "review", "supervise", "supervise_routine", "criticise")
_ACTIVITIES = {  # by step. Any other counts as building
    **dict.fromkeys(("verify", "merge", "check"), "checks"),
    **dict.fromkeys(_JUDGING_STEPS, "judging"),
}


class GoalTicketRow(Record):
    id: str
    title: str
    state: str
    reason: str
    is_a_plan: bool
    parent: str
    depth: int = Field(description="0 for the goal's own children, which precede theirs.")
    waits_for: tuple[str, ...]
    files: tuple[str, ...]
    caused_by: str
    cost_usd: float


class RoundReport(Record):
    number: int
    stage: int
    bar: int
    commit: str
    scores: dict[str, int] = Field(description="On each axis, the lower of the judges'.")
    supervisor: str | None
    critic: str | None
    carried: int = Field(description="Criteria whose evidence was carried over.")
    objections: tuple[str, ...]
    outcome: RoundOutcome


class GoalCriterionStatus(Record):
    """One acceptance criterion, and its latest evidence."""

    id: str
    text: str
    stage: int
    result: Literal["met", "unmet", "unobserved"]
    command: str
    by: str
    carried: bool
    pictures: tuple[str, ...]


class GoalProgressReport(Record):
    title: str
    plan: GoalPlan | None
    stage: int
    branch: str = Field(description="Where its tickets merge.")
    budget_usd: float
    cost_usd: float
    graph: list[GoalTicketRow]
    rounds: list[RoundReport]
    checks: tuple[HardCheckResult, ...] = Field(description="Of the latest round.")
    criteria: list[GoalCriterionStatus]
    dropped: tuple[str, ...] = Field(description="Criteria that a tweak replaced or removed.")
    seconds: dict[str, float] = Field(description="Building, checks and judging, over all steps.")
    carried_over: int


def build_goal_report(store: SharedStore, ticket: Ticket) -> GoalProgressReport:
    goal, family = GoalState.of(ticket), store.tickets.with_descendants([ticket])
    costs = dict(zip((each.id for each in family), store.ledger.costs(family), strict=True))
    hundredths = Counter[str](building=0, checks=0, judging=0)
    for usage in chain.from_iterable(store.ledger.by_step(family)):
        hundredths[_ACTIVITIES.get(usage.step, "building")] += round(usage.seconds * 100)
    rounds = [
        RoundReport(
            **each.model_dump(include={"number", "stage", "commit", "objections", "outcome"}),
            bar=goal.agreed.stages[each.stage - 1].bar,
            scores=each.scores,
            supervisor=each.supervisor and each.supervisor.notes,
            critic=each.critic and each.critic.notes,
            carried=len(each.carried),
        )
        for each in goal.rounds
    ]
    return GoalProgressReport(
        title=ticket.title,
        plan=goal.plan,
        stage=goal.stage,
        branch=goal.branch,
        budget_usd=ticket.goal_usd or 0,
        cost_usd=round(costs[ticket.id], 6),
        graph=list(_list_tickets(ticket, {each.id: each for each in family}, costs)),
        rounds=rounds,
        checks=goal.rounds[-1].checks if goal.rounds else (),
        criteria=list(_list_criteria(goal)),
        dropped=goal.dropped,
        seconds={activity: total / 100 for activity, total in hundredths.items()},
        carried_over=sum(each.carried for each in rounds),
    )


def build_public_report(store: SharedStore, ticket: Ticket) -> GoalProgressReport:
    """The report without raw output and private reasons, for what is committed or posted."""
    report = build_goal_report(store, ticket)
    reasons = {each.id: each.public_reason for each in store.tickets.with_descendants([ticket])}
    rounds = zip(report.rounds, GoalState.of(ticket).rounds, strict=True)
    return report.replace(
        graph=[member.replace(reason=reasons[member.id]) for member in report.graph],
        rounds=[scored.replace(objections=redact_objections(judged)) for scored, judged in rounds],
        checks=tuple(check.replace(output="") for check in report.checks),
    )


def _list_tickets(
    parent: Ticket, family: Mapping[str, Ticket], costs: Mapping[str, float]
) -> Iterator[GoalTicketRow]:
    for child in (family[name] for name in parent.children if name in family):
        if child.flow != CRITIQUE:
            yield GoalTicketRow(
                **child.model_dump(include={"id", "title", "state", "reason", "waits_for"}),
                is_a_plan=child.flow != "change",
                parent=parent.id,
                depth=len(child.lineage) - 1,
                files=child.claims,
                caused_by=child.caused_by,
                cost_usd=round(costs[child.id], 6),
            )
            yield from _list_tickets(child, family, costs)


def _list_criteria(goal: GoalState) -> Iterator[GoalCriterionStatus]:
    for criterion in goal.plan.criteria if goal.plan else ():
        seen = goal.evidence.get(criterion.id) if goal.rounds else None
        yield GoalCriterionStatus(
            **criterion.model_dump(),
            result=goal.result_of(criterion.id) if seen else "unobserved",
            command=seen.command if seen else "",
            by=seen.by if seen else "",
            carried=bool(seen) and criterion.id in goal.rounds[-1].carried,
            pictures=seen.pictures if seen else (),
        )


def describe_plan(report: GoalProgressReport) -> dict[str, list[str]]:
    """The plan as titled sections, for the person who confirms it. It lists every command."""
    if (plan := report.plan) is None:
        return {}
    sections = {
        f"The plan: {plan.kind}, for at most ${report.budget_usd:.2f}": [
            plan.summary,
            f"It is measured against {', '.join(plan.measures_up_to)}.",
        ],
        "Rubric": [f"{a.name}{' (critical)' if a.critical else ''}: {a.asks}" for a in plan.rubric],
    }
    for number, stage in enumerate(plan.stages, start=1):
        sections[f"Stage {number}: {stage.name}, at {stage.bar} of 10"] = [
            stage.aim,
            *(f"{c.id}: {c.text}" for c in plan.criteria if c.stage == number),
            *(f"Hard check, {c.name}: {c.run}" for c in plan.hard_checks if c.stage == number),
        ]
    server = plan.server
    for_checks = [f"For the checks, on port {server.port}: {server.run}"] if server else []
    sections |= {
        "How to start it": [plan.how_to_start, *for_checks],
        "Stays unverified": list(plan.unverified),
        "Planned against a sandbox": [f"{s.service}: {s.stand_in}" for s in plan.sandboxes],
        "openflows.toml": [plan.openflows_toml.strip()],
    }
    return {title: lines for title, lines in sections.items() if any(lines)}
