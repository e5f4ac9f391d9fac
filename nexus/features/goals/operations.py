"""The operation that starts a goal in a bound repository."""

from pydantic import Field

from harness.base.record import Record
from harness.hosts.factory import open_host
from harness.runner.engine import Engine
from nexus.features.goals.intake import GoalRequest, submit_goal
from nexus.intake.tenants import TenantBinding
from nexus.operations.requests import Actor
from nexus.protocol.operations import Operation
from nexus.protocol.requests import Dollars
from nexus.protocol.responses import TicketSummary
from nexus.protocol.tasks import parse_task
from nexus.views.summaries import summarise


class BuildRequest(Record):
    tenant: str = Field(description="The repository's name in OpenFlows.")
    goal: str = Field(description="The product. Its first line is the title.")
    base: str = Field(default="", description="The branch to merge into, if not the default.")
    budget_usd: Dollars | None = Field(default=None, description="Over `limits.goal_usd`.")
    auto: bool = Field(default=False, description="Do not ask about the plan.")
    ui: bool = Field(default=False, description="Start from the design system.")
    merge: bool = Field(default=False, description="Merge its PR if SENTINEL approves.")


def build(engine: Engine, actor: Actor, request: BuildRequest) -> TicketSummary:
    """Have a whole product planned, built, run and judged. Its plan waits for a decision."""
    task, cap = parse_task(request.goal, "The goal"), engine.registry.limits.goal_usd
    if request.auto or request.merge:
        actor.require("decide", "--auto" if request.auto else "--merge")
    if (request.budget_usd or 0) > cap:
        actor.require("decide", f"A budget above ${cap:.2f}")
    tenant = engine.store.tenants.get(request.tenant)
    binding = TenantBinding(tenant, open_host(engine.settings, tenant), [])
    asked = GoalRequest(task, actor.name, request.budget_usd, request.merge)
    goal = submit_goal(engine, binding, asked, request.base, auto=request.auto, ui=request.ui)
    return summarise(engine.store, [goal])[0]


BUILD = Operation(
    "POST /goals", "submit", BuildRequest, TicketSummary, "features.goals.operations:build"
)
