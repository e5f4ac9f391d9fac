"""How finished changes fared, by role, model, tenant and size."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Self

from pydantic import Field

from harness.base.record import Record
from harness.hosts.protocol import CodeHost
from harness.runner.engine import Engine
from harness.store.ledger import StepUsage
from harness.tickets.change import ChangeState
from harness.tickets.ticket import Ticket
from nexus.features.goals.state import DELIVERY_PURPOSE

# FOLDED: What a base branch's history says was reverted, in the words that git and the code hosts use.
_SHORT_SHA = 7
_REVERTED_COMMIT = re.compile(r"(?im)^\s*(?:this )?reverts? (?:commit )?([0-9a-f]{7,64})\b")
_REVERTED_PULL = re.compile(r"(?im)^\s*reverts? (?:[\w.-]+/[\w.-]+)?#(\d{1,12})\b")
_REVERT_TITLE = re.compile(r'(?m)^Revert "(?!Revert ").* \(#(\d{1,12})\)"')


class RevertIndex(NamedTuple):
    commits: dict[str, set[str]]  # by their first few digits
    pulls: set[int]

    @classmethod
    def from_branch(cls, host: CodeHost, branch: str) -> Self:
        words = ("log", "--no-show-signature", "--format=%B", "-i", "--grep=revert")
        said = host.mirror.git(*words, host.fetch(branch), "--")
        commits: dict[str, set[str]] = {}
        for commit in map(str.lower, _REVERTED_COMMIT.findall(said)):
            commits.setdefault(commit[:_SHORT_SHA], set()).add(commit)
        pulls = {*_REVERTED_PULL.findall(said), *_REVERT_TITLE.findall(said)} if host.api else ()
        return cls(commits, set(map(int, pulls)))

    def has_reverted(self, ticket: Ticket, change: ChangeState) -> bool:
        own = (change.landing, ticket.commits.head)
        is_named = any(c.startswith(tuple(self.commits.get(c[:_SHORT_SHA], ()))) for c in own)
        return is_named or (change.pr is not None and change.pr.number in self.pulls)


Dimension = Literal["role", "model", "tenant", "size"]
DIMENSIONS: tuple[Dimension, ...] = ("role", "model", "tenant", "size")
_SIZES = {"small": 50, "medium": 300}  # lines added and removed
_SIZE_ORDER = ("small", "medium", "large", "unbuilt")
_BATCH_SIZE = 500


class StatsRow(Record):
    """A dimension that is null is not told apart."""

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


class TicketOutcome(NamedTuple):
    tenant: str
    size: str
    costs: Mapping[tuple[str, str], float]  # by role and model
    merged: bool
    first_verdict: str | None
    approved: bool
    refused: bool
    reverted: bool | None


def load_outcomes(
    engine: Engine, tenant: str, since: float, reverts: RevertIndex | None
) -> list[TicketOutcome]:
    store = engine.store
    roles = {step.name: step.role for step in engine.catalog.agent_steps}
    names = store.tickets.finished_between(tenant, since, store.now())
    found, deliveries = [], {}
    for start in range(0, len(names), _BATCH_SIZE):
        some = store.tickets.get_many(tenant, names[start : start + _BATCH_SIZE])
        some = [ticket for ticket in some if ticket.flow == "change" and not ticket.trial]
        for ticket, steps in zip(some, store.ledger.by_step(some), strict=True):
            change = ChangeState.of(ticket)
            fate = _outcome_of(ticket, change, _costs_by_agent(steps, roles), reverts)
            if ticket.purpose == DELIVERY_PURPOSE:
                deliveries[ticket.root] = fate
            elif not change.is_paperwork:
                found.append((ticket.root, fate))
    return [_as_delivered(fate, deliveries.get(root)) for root, fate in found]


def _as_delivered(fate: TicketOutcome, delivery: TicketOutcome | None) -> TicketOutcome:
    """A goal's PR is no work of its own. What people do to it, they do to the tickets in it."""
    if delivery is None or not fate.merged:
        return fate
    return fate._replace(
        merged=delivery.merged,
        refused=fate.approved and (delivery.refused or not delivery.merged),
        reverted=fate.approved and (fate.reverted or delivery.reverted),
    )


def _costs_by_agent(
    steps: Sequence[StepUsage], roles: Mapping[str, str]
) -> dict[tuple[str, str], float]:
    costs: dict[tuple[str, str], float] = defaultdict(float)
    for step in (step for step in steps if step.model or step.cost_usd):
        costs[roles.get(step.step, "unknown"), step.model or "unknown"] += step.cost_usd
    return costs


def _outcome_of(
    ticket: Ticket,
    change: ChangeState,
    costs: Mapping[tuple[str, str], float],
    reverts: RevertIndex | None,
) -> TicketOutcome:
    lines, merged = change.lines, ticket.state == "merged"
    is_judged = change.was_approved or ticket.purpose == DELIVERY_PURPOSE
    fits = (size for size, most in _SIZES.items() if (lines or 0) <= most)
    return TicketOutcome(
        tenant=ticket.tenant,
        size="unbuilt" if lines is None else next(fits, "large"),
        costs=costs,
        merged=merged,
        first_verdict=change.first_verdict,
        approved=change.was_approved,
        refused=change.was_refused,
        reverted=_is_reverted(ticket, change, reverts) if merged and is_judged else False,
    )


def _is_reverted(ticket: Ticket, change: ChangeState, reverts: RevertIndex | None) -> bool | None:
    return None if reverts is None else reverts.has_reverted(ticket, change)


def group_outcomes(all_fates: Collection[TicketOutcome], by: Sequence[Dimension]) -> list[StatsRow]:
    """A ticket counts under each role and model that worked on it."""
    groups: dict[tuple[str, ...], list[tuple[TicketOutcome, float]]] = defaultdict(list)
    is_by_agent = "role" in by or "model" in by
    for fate in all_fates:
        shares: dict[tuple[str, ...], float] = defaultdict(float)
        for (role, model), cost in (fate.costs or ({} if is_by_agent else {("", ""): 0})).items():
            values = {"role": role, "model": model, "tenant": fate.tenant, "size": fate.size}
            shares[tuple(values[dimension] for dimension in by)] += cost
        for key, cost in shares.items():
            groups[key].append((fate, cost))

    def order(key: tuple[str, ...]) -> list[str]:
        return [
            str(_SIZE_ORDER.index(v)) if d == "size" else v for d, v in zip(by, key, strict=True)
        ]

    return [
        _aggregate(groups[key]).replace(**dict(zip(by, key, strict=True)))
        for key in sorted(groups, key=order)
    ]


def _aggregate(members: Sequence[tuple[TicketOutcome, float]]) -> StatsRow:
    its, cost = [fate for fate, _ in members], sum(cost for _, cost in members)
    merged, approved = sum(fate.merged for fate in its), sum(fate.approved for fate in its)
    reviewed = sum(fate.first_verdict is not None for fate in its)
    at_once = sum(fate.first_verdict == "approve" for fate in its)
    is_known = all(fate.reverted is not None for fate in its)
    overturned = sum(bool(fate.refused or fate.reverted) for fate in its)
    return StatsRow(
        tickets=len(its),
        merged=merged,
        reviewed=reviewed,
        first_round_approved=at_once,
        first_round_rate=_ratio(at_once, reviewed),
        cost_usd=round(cost, 6),
        cost_per_merge_usd=_ratio(cost, merged),
        approved=approved,
        refused=sum(fate.refused for fate in its),
        reverted=sum(bool(fate.reverted) for fate in its) if is_known else None,
        overturned_rate=_ratio(overturned, approved) if is_known else None,
    )


def _ratio(part: float, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None
