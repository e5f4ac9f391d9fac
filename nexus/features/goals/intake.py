"""Submit a goal (a new product) or a tweak (a change to a delivered one) as a ticket."""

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
from nexus.intake.submission import draft_ticket
from nexus.intake.tenants import TenantBinding, reject_library_tenant
from nexus.protocol.tasks import TaskText

# A tweak has 45 minutes. The rest is for the reconciler to see the deadline, and for the report.
TWEAK_MINUTES = 43


class GoalRequest(NamedTuple):
    task: TaskText
    person: str
    budget: float | None
    merges: bool


def submit_goal(
    engine: Engine, binding: TenantBinding, request: GoalRequest, base: str, *, auto: bool, ui: bool
) -> Ticket:
    is_empty = binding.host.is_empty()
    if is_empty and base not in ("", binding.tenant.base):
        raise InputError(
            f"With no commits, the repository can only begin on {binding.tenant.base}."
        )
    design = _read_design_system(engine) if ui else b""
    ticket = _draft_goal(engine, binding, request, base, GOAL)
    blob = engine.store.blobs(ticket.tenant).put(design, ticket.id) if ui else ""
    goal = GoalState(asker=request.person, auto=auto, merges=request.merges, ui=ui, design=blob)
    skills = engine.registry.design.skills if ui else ()
    ticket = ticket.replace(pinned=UNBORN if is_empty else "", skills=skills)
    return engine.apply(ticket.with_flow_data(goal), Submitted(), request.person)


def submit_tweak(
    engine: Engine, binding: TenantBinding, request: GoalRequest, named: str
) -> Ticket:
    earlier = _find_delivered_goal(engine, binding.tenant.name, named)
    previous = GoalState.of(earlier)
    base = _find_product_branch(engine, binding, earlier)
    ticket = _draft_goal(engine, binding, request, base, TWEAK)
    goal = GoalState(
        asker=request.person,
        auto=True,
        merges=request.merges,
        ui=previous.ui,
        plan=previous.plan,
        evidence={name: seen.replace(pictures=()) for name, seen in previous.evidence.items()},
    )
    deadline = engine.store.now() + TWEAK_MINUTES * 60
    cause = f"It edits {earlier.id}"
    ticket = ticket.replace(deadline=deadline, skills=earlier.skills, caused_by=cause)
    return engine.apply(ticket.with_flow_data(goal), Submitted(), request.person)


def _draft_goal(
    engine: Engine, binding: TenantBinding, request: GoalRequest, base: str, flow: str
) -> Ticket:
    budget = engine.registry.limits.goal_usd if request.budget is None else request.budget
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
    ticket = draft_ticket(binding.tenant, binding.host, request.task, name, base, flow)
    return ticket.replace(goal_usd=budget)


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
        if delivered := tickets.ended_since(tenant, DELIVERED, 0):
            return delivered[-1]
        raise InputError(
            f"No goal has been delivered in {tenant}. Start one with `openflows build`."
        )
    ticket = tickets.get(named)
    if not is_goal(ticket) or (ticket.tenant, ticket.state) != (tenant, DELIVERED):
        raise InputError(f"{ticket.id} is not a goal that was delivered in {tenant}.")
    return ticket


def _find_product_branch(engine: Engine, binding: TenantBinding, delivered: Ticket) -> str:
    host, branch = binding.host, delivered.base
    last = engine.store.tickets.get_many(delivered.tenant, delivered.children[-1:])
    if last and (pr := last[0]).stands_alone and pr.state != "merged":
        remedy = f"Merge it first, or ask for the change there: `openflows reject {pr.id} --notes`"
        if pr.finished:
            remedy = "Name an earlier one with --goal"
        raise InputError(f"{delivered.id}'s PR, {pr.id}, has not merged into {branch}. {remedy}.")
    if not host.has_branch(branch):
        branch = binding.tenant.base
    report = GoalState.of(delivered).delivery_file
    if host.mirror.read(host.fetch(branch), report) is None:
        raise InputError(f"{delivered.id}'s product is not on {branch}: it has no {report}.")
    return branch
