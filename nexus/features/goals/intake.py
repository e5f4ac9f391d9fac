"""Turn a described product, or a change to a delivered one, into a ticket."""

import math
from pathlib import Path
from typing import NamedTuple

from harness import shipped
from harness.base.errors import InputError
from harness.base.text import format_list
from harness.config.parsing import read_text
from harness.prompts.skills import list_skills
from harness.runner.engine import Engine, load_active_library
from harness.tickets.events import Submitted
from harness.tickets.ticket import UNBORN, Ticket
from nexus.features.goals.state import DELIVERED, GOAL, TWEAK, GoalState, is_goal
from nexus.intake.submission import TaskText, draft_ticket
from nexus.intake.tenants import TenantBinding, reject_library_tenant

# Of its 45. The reconciler looks once a minute, and the account takes a moment.
TWEAK_MINUTES = 43


class GoalRequest(NamedTuple):
    task: TaskText
    person: str
    budget: float | None
    merges: bool


def submit_goal(
    engine: Engine, binding: TenantBinding, order: GoalRequest, base: str, *, auto: bool, ui: bool
) -> Ticket:
    is_empty = binding.host.is_empty()
    if is_empty and base not in ("", binding.tenant.base):
        raise InputError(
            f"With no commits, the repository can only begin on {binding.tenant.base}."
        )
    design = _read_design_system(engine) if ui else b""
    ticket = _draft_goal(engine, binding, order, base, GOAL)
    blob = engine.store.blobs(ticket.tenant).put(design, ticket.id) if ui else ""
    goal = GoalState(asker=order.person, auto=auto, merges=order.merges, ui=ui, design=blob)
    skills = engine.registry.design.skills if ui else ()
    ticket = ticket.replace(pinned=UNBORN * is_empty, skills=skills).with_flow_data(goal)
    return engine.apply(ticket, Submitted(), order.person)


def submit_tweak(engine: Engine, binding: TenantBinding, order: GoalRequest, named: str) -> Ticket:
    earlier = _find_delivered_goal(engine, binding.tenant.name, named)
    was = GoalState.of(earlier)
    ticket = _draft_goal(
        engine, binding, order, _find_product_branch(engine, binding, earlier), TWEAK
    )
    goal = GoalState(
        asker=order.person,
        auto=True,
        merges=order.merges,
        ui=was.ui,
        plan=was.plan,
        evidence={name: seen.replace(pictures=()) for name, seen in was.evidence.items()},
    )
    deadline = engine.store.now() + TWEAK_MINUTES * 60
    ticket = ticket.replace(
        deadline=deadline, skills=earlier.skills, caused_by=f"It edits {earlier.id}"
    )
    return engine.apply(ticket.with_flow_data(goal), Submitted(), order.person)


def _draft_goal(
    engine: Engine, binding: TenantBinding, order: GoalRequest, base: str, flow: str
) -> Ticket:
    budget = engine.registry.limits.goal_usd if order.budget is None else order.budget
    if not 0 < budget < math.inf:
        raise InputError(
            "The budget must be more than 0 dollars. See --budget and `limits.goal_usd`."
        )
    if engine.registry.agents["sentinel"].runtime == "none":
        raise InputError("A goal needs judges, and `agents.sentinel.runtime` is `none`.")
    reject_library_tenant(binding.tenant)
    if binding.tenant.fork:
        raise InputError(
            "A goal's tickets merge into a branch of its own, which cannot be in a fork."
        )
    name = engine.store.tickets.next_id()
    return draft_ticket(binding.tenant, binding.host, order.task, name, base, flow).replace(
        goal_usd=budget
    )


def _read_design_system(engine: Engine) -> bytes:
    design = engine.registry.design
    found = {skill.name for skill in list_skills(load_active_library(engine.store))}
    if missing := [name for name in design.skills if name not in found]:
        raise InputError(f"`design.skills` names {format_list(missing)}, which the library lacks.")
    path = Path(design.system).expanduser() if design.system else shipped.DESIGN
    if not (text := read_text(path)).strip():
        raise InputError(f"The design system {path} is empty.")
    return "\n".join([*text.strip().splitlines(), ""]).encode()


def _find_delivered_goal(engine: Engine, tenant: str, named: str) -> Ticket:
    tickets = engine.store.tickets
    if not named:
        for latest in tickets.ended_since(tenant, DELIVERED, 0)[-1:]:
            return latest
        raise InputError(
            f"No goal has been delivered in {tenant}. Start one with `openflows build`."
        )
    ticket = tickets.get(named)
    if not is_goal(ticket) or (ticket.tenant, ticket.state) != (tenant, DELIVERED):
        raise InputError(f"{ticket.id} is not a goal that was delivered in {tenant}.")
    return ticket


def _find_product_branch(engine: Engine, binding: TenantBinding, delivered: Ticket) -> str:
    host, place = binding.host, delivered.base
    last = engine.store.tickets.get_many(delivered.tenant, delivered.children[-1:])
    for pr in (each for each in last if each.stands_alone and each.state != "merged"):
        remedy = (
            "Name an earlier one with --goal"
            if pr.finished
            else f"Merge it first, or ask for the change there: `openflows reject {pr.id} --notes`"
        )
        raise InputError(f"{delivered.id}'s PR, {pr.id}, has not merged into {place}. {remedy}.")
    if not host.has_branch(place):
        place = binding.tenant.base
    account = GoalState.of(delivered).delivery_file
    if host.mirror.read(host.fetch(place), account) is None:
        raise InputError(f"{delivered.id}'s product is not on {place}: it has no {account}.")
    return place
