"""Statistics on finished changes, by role, model, tenant and size."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

from harness.base.errors import InputError, OpenFlowsError
from harness.hosts.factory import open_host
from harness.hosts.protocol import CodeHost
from harness.runner.engine import Engine
from harness.store.ledger import StepUsage
from harness.tickets.change import ChangeState
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from nexus.features.goals.state import DELIVERY_PURPOSE
from nexus.features.learning.stats_protocol import (
    DIMENSIONS,
    Dimension,
    StatsRequest,
    StatsResponse,
    StatsRow,
)
from nexus.operations.requests import Actor
from nexus.views.outcomes import FinishedChange, MergeCost, load_finished_changes

AgentCosts = dict[tuple[str, str], float]  # by role and model
_SIZES = {"small": 50, "medium": 300}  # lines added and removed
_SIZE_ORDER = ("small", "medium", "large", "unbuilt")
_SHORT_SHA = 7
_REVERTED_COMMIT = re.compile(r"(?im)^[ \t]*(?:this )?reverts? (?:commit )?([0-9a-f]{7,64})\b")
_REVERTED_PULL = re.compile(r"(?im)^[ \t]*reverts? (?:[\w.-]+/[\w.-]+)?#(\d{1,12})\b")
_REVERT_TITLE = re.compile(r'(?m)^Revert "(?!Revert ").* \(#(\d{1,12})\)"')


class RevertedCommitIndex(NamedTuple):
    """The commits and PRs that a branch's commit messages say were reverted."""

    commits: dict[str, set[str]]  # by their first few digits
    pulls: set[int]

    @classmethod
    def from_branch(cls, host: CodeHost, branch: str) -> Self:
        args = ("log", "--no-show-signature", "--format=%B", "-i", "--grep=revert")
        messages = host.mirror.git(*args, host.fetch(branch), "--")
        commits: dict[str, set[str]] = {}
        for commit in map(str.lower, _REVERTED_COMMIT.findall(messages)):
            commits.setdefault(commit[:_SHORT_SHA], set()).add(commit)
        pulls = {*_REVERTED_PULL.findall(messages), *_REVERT_TITLE.findall(messages)}
        return cls(commits, set(map(int, pulls)) if host.api else set())

    def has_reverted(self, ticket: Ticket, change: ChangeState) -> bool:
        commits = (change.landing, ticket.commits.head)
        is_named = any(c.startswith(tuple(self.commits.get(c[:_SHORT_SHA], ()))) for c in commits)
        return is_named or (change.pr is not None and change.pr.number in self.pulls)


class TicketOutcome(NamedTuple):
    tenant: str
    size: str
    costs: AgentCosts
    merged: bool
    first_verdict: str | None
    approved: bool
    refused: bool
    reverted: bool | None
    answered: bool = False


def get_stats(engine: Engine, _: Actor, request: StatsRequest) -> StatsResponse:
    """First-round approvals, cost, and what people overturned, over the finished changes."""
    store, found, notices = engine.store, [], []
    since = store.now() - request.days * 24 * 3600 if request.days else 0
    for tenant in [store.tenants.get(request.tenant)] if request.tenant else store.tenants.all():
        try:
            reverts = _find_reverts(engine, tenant, since)
        except OpenFlowsError as error:
            reverts = None
            notices.append(f"What was reverted in {tenant.name} is not known. {error}")
        found += load_outcomes(engine, tenant.name, since, reverts)
    crossed = [dimension for dimension in DIMENSIONS if dimension in request.by]
    groupings = [crossed] if crossed else [[], *([dimension] for dimension in DIMENSIONS)]
    rows = [row for grouping in groupings for row in group_outcomes(found, grouping)]
    return StatsResponse(rows=rows, notices=notices)


def _find_reverts(engine: Engine, tenant: Tenant, since: float) -> RevertedCommitIndex | None:
    if engine.store.tickets.count_ended(tenant.name, "merged", [since]) == [0]:
        return None
    if not tenant.is_reachable_from(engine.settings.host):
        raise InputError(f"It is on {tenant.host}.")
    return RevertedCommitIndex.from_branch(open_host(engine.settings, tenant), tenant.base)


def load_outcomes(
    engine: Engine, tenant: str, since: float, reverts: RevertedCommitIndex | None
) -> list[TicketOutcome]:
    store = engine.store
    roles = {step.name: step.role for step in engine.catalog.agent_steps}
    names = store.tickets.finished_between(tenant, since, store.now())
    return [
        _apply_delivery(
            _read_outcome(each.ticket, each.change, _sum_by_agent(each.steps, roles), reverts),
            each,
            reverts,
        )
        for each in load_finished_changes(store, tenant, names)
    ]


def _apply_delivery(
    outcome: TicketOutcome, finished: FinishedChange, reverts: RevertedCommitIndex | None
) -> TicketOutcome:
    """Apply what people did to a goal's PR to a ticket in it."""
    if (pull := finished.delivery) is None:
        return outcome
    delivery = _read_outcome(pull, ChangeState.of(pull), {}, reverts)
    return outcome._replace(
        merged=finished.is_merged,
        refused=outcome.approved and (delivery.refused or not delivery.merged),
        reverted=outcome.approved and (outcome.reverted or delivery.reverted),
    )


def _sum_by_agent(steps: Sequence[StepUsage], roles: Mapping[str, str]) -> AgentCosts:
    costs: AgentCosts = defaultdict(float)
    for step in (step for step in steps if step.model or step.cost_usd):
        costs[roles.get(step.step, "unknown"), step.model or "unknown"] += step.cost_usd
    return costs


def _read_outcome(
    ticket: Ticket, change: ChangeState, costs: AgentCosts, reverts: RevertedCommitIndex | None
) -> TicketOutcome:
    lines, merged = change.lines, ticket.state == "merged"
    reverted: bool | None = False
    if merged and (change.was_approved or ticket.purpose == DELIVERY_PURPOSE):
        reverted = None if reverts is None else reverts.has_reverted(ticket, change)
    fits = (size for size, most in _SIZES.items() if (lines or 0) <= most)
    return TicketOutcome(
        tenant=ticket.tenant,
        size="unbuilt" if lines is None else next(fits, "large"),
        costs=costs,
        merged=merged,
        first_verdict=change.first_verdict,
        approved=change.was_approved,
        refused=change.was_refused,
        reverted=reverted,
        answered=change.conclusion is not None,
    )


def group_outcomes(outcomes: Collection[TicketOutcome], by: Sequence[Dimension]) -> list[StatsRow]:
    """One row for each group. A ticket counts under each role and model that worked on it."""
    groups: dict[tuple[str, ...], list[tuple[TicketOutcome, float]]] = defaultdict(list)
    is_by_agent = "role" in by or "model" in by
    for outcome in outcomes:
        shares: dict[tuple[str, ...], float] = defaultdict(float)
        costs = outcome.costs or ({} if is_by_agent else {("", ""): 0})
        for (role, model), cost in costs.items():
            values = {"role": role, "model": model, "tenant": outcome.tenant, "size": outcome.size}
            shares[tuple(values[dimension] for dimension in by)] += cost
        for key, cost in shares.items():
            groups[key].append((outcome, cost))

    def order(key: tuple[str, ...]) -> list[str]:
        values = zip(by, key, strict=True)
        return [str(_SIZE_ORDER.index(value)) if d == "size" else value for d, value in values]

    return [
        _aggregate(groups[key]).replace(**dict(zip(by, key, strict=True)))
        for key in sorted(groups, key=order)
    ]


def _aggregate(members: Sequence[tuple[TicketOutcome, float]]) -> StatsRow:
    outcomes, cost = [outcome for outcome, _ in members], sum(cost for _, cost in members)
    merged, approved = (
        sum(outcome.merged for outcome in outcomes),
        sum(outcome.approved for outcome in outcomes),
    )
    reviewed = sum(outcome.first_verdict is not None for outcome in outcomes)
    first_round = sum(outcome.first_verdict == "approve" for outcome in outcomes)
    is_known = all(outcome.reverted is not None for outcome in outcomes)
    overturned = sum(bool(outcome.refused or outcome.reverted) for outcome in outcomes)
    return StatsRow(
        tickets=len(outcomes),
        merged=merged,
        reviewed=reviewed,
        first_round_approved=first_round,
        first_round_rate=_ratio(first_round, reviewed),
        cost_usd=round(cost, 6),
        cost_per_merge_usd=MergeCost(len(outcomes), merged, cost).per_merge_usd,
        approved=approved,
        refused=sum(outcome.refused for outcome in outcomes),
        reverted=sum(bool(outcome.reverted) for outcome in outcomes) if is_known else None,
        overturned_rate=_ratio(overturned, approved) if is_known else None,
        answered=sum(outcome.answered for outcome in outcomes),
    )


def _ratio(part: float, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None
