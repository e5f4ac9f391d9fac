"""Turn a described product, or a change to a delivered one, into a ticket."""

import math
from pathlib import Path
from typing import NamedTuple

from harness import shipped
from harness.errors import BadInput
from harness.library.equipment import skills_in
from harness.records.documents import read_text
from harness.records.events import Submitted
from harness.records.ticket import UNBORN, Ticket
from harness.steps.catalog import Platform
from harness.text import listing
from nexus.engine.binding import Binding, require_a_product
from nexus.engine.intake import Task, draft
from nexus.flows.goal.facts import DELIVERED, GOAL, TWEAK, Goal, is_a_goal
from nexus.library.adoption import in_force

# Of its 45. The reconciler looks once a minute, and the account takes a moment.
TWEAK_MINUTES = 43


class Order(NamedTuple):
    task: Task
    person: str
    budget: float | None
    merges: bool


def submit_goal(
    platform: Platform, binding: Binding, order: Order, base: str, *, auto: bool, ui: bool
) -> Ticket:
    is_empty = binding.host.is_empty()
    if is_empty and base not in ("", binding.tenant.base):
        raise BadInput(f"With no commits, the repository can only begin on {binding.tenant.base}.")
    design = _design(platform) if ui else b""
    ticket = _drafted(platform, binding, order, base, GOAL)
    blob = platform.store.blobs(ticket.tenant).put(design, ticket.id) if ui else ""
    goal = Goal(asker=order.person, auto=auto, merges=order.merges, ui=ui, design=blob)
    skills = platform.registry.design.skills if ui else ()
    ticket = ticket.but(pinned=UNBORN * is_empty, skills=skills).knowing(goal)
    return platform.apply(ticket, Submitted(), order.person)


def submit_tweak(platform: Platform, binding: Binding, order: Order, named: str) -> Ticket:
    earlier = _delivered(platform, binding.tenant.name, named)
    was = Goal.of(earlier)
    ticket = _drafted(platform, binding, order, _where_it_is(platform, binding, earlier), TWEAK)
    goal = Goal(
        asker=order.person,
        auto=True,
        merges=order.merges,
        ui=was.ui,
        plan=was.plan,
        evidence={name: seen.but(pictures=()) for name, seen in was.evidence.items()},
    )
    deadline = platform.store.now() + TWEAK_MINUTES * 60
    ticket = ticket.but(
        deadline=deadline, skills=earlier.skills, caused_by=f"It edits {earlier.id}"
    )
    return platform.apply(ticket.knowing(goal), Submitted(), order.person)


def _drafted(platform: Platform, binding: Binding, order: Order, base: str, flow: str) -> Ticket:
    budget = platform.registry.limits.goal_usd if order.budget is None else order.budget
    if not 0 < budget < math.inf:
        raise BadInput(
            "The budget must be more than 0 dollars. See --budget and `limits.goal_usd`."
        )
    if platform.registry.agents["sentinel"].runtime == "none":
        raise BadInput("A goal needs judges, and `agents.sentinel.runtime` is `none`.")
    require_a_product(binding.tenant)
    if binding.tenant.fork:
        raise BadInput(
            "A goal's tickets merge into a branch of its own, which cannot be in a fork."
        )
    name = platform.store.tickets.next_id()
    return draft(binding.tenant, binding.host, order.task, name, base, flow).but(goal_usd=budget)


def _design(platform: Platform) -> bytes:
    design = platform.registry.design
    found = {skill.name for skill in skills_in(in_force(platform.store))}
    if missing := [name for name in design.skills if name not in found]:
        raise BadInput(f"`design.skills` names {listing(missing)}, which the library lacks.")
    path = Path(design.system).expanduser() if design.system else shipped.DESIGN
    if not (text := read_text(path)).strip():
        raise BadInput(f"The design system {path} is empty.")
    return "\n".join([*text.strip().splitlines(), ""]).encode()


def _delivered(platform: Platform, tenant: str, named: str) -> Ticket:
    tickets = platform.store.tickets
    if not named:
        for latest in tickets.ended_since(tenant, DELIVERED, 0)[-1:]:
            return latest
        raise BadInput(f"No goal has been delivered in {tenant}. Start one with `openflows build`.")
    ticket = tickets.get(named)
    if not is_a_goal(ticket) or (ticket.tenant, ticket.state) != (tenant, DELIVERED):
        raise BadInput(f"{ticket.id} is not a goal that was delivered in {tenant}.")
    return ticket


def _where_it_is(platform: Platform, binding: Binding, delivered: Ticket) -> str:
    host, place = binding.host, delivered.base
    last = platform.store.tickets.several(delivered.tenant, delivered.children[-1:])
    for pr in (each for each in last if each.stands_alone and each.state != "merged"):
        remedy = (
            "Name an earlier one with --goal"
            if pr.finished
            else f"Merge it first, or ask for the change there: `openflows reject {pr.id} --notes`"
        )
        raise BadInput(f"{delivered.id}'s PR, {pr.id}, has not merged into {place}. {remedy}.")
    if not host.has_branch(place):
        place = binding.tenant.base
    account = Goal.of(delivered).delivery_file
    if host.mirror.read(host.fetch(place), account) is None:
        raise BadInput(f"{delivered.id}'s product is not on {place}: it has no {account}.")
    return place
