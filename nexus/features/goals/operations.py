"""Start a goal or a tweak in a bound repository, and say how it stands."""

from harness.runner.engine import Engine
from harness.tickets.ticket import Ticket
from nexus.features.goals.intake import GoalRequest, submit_goal, submit_tweak
from nexus.features.goals.protocol import BuildRequest, GoalOptions, GoalResponse, TweakRequest
from nexus.features.goals.state import CRITIQUE
from nexus.intake.tenants import TenantBinding
from nexus.operations.requests import Actor
from nexus.operations.submit import open_tenant, require_scope_for_options
from nexus.protocol.requests import TicketRef
from nexus.protocol.responses import SubmitResponse
from nexus.protocol.tasks import TaskText, parse_task
from nexus.views.summaries import summarise


def build(engine: Engine, actor: Actor, request: BuildRequest) -> SubmitResponse:
    """Have a whole product planned, built, run and judged. Its plan waits for a decision."""
    if request.auto:
        actor.require("decide", "--auto")
    task = parse_task(request.goal, "The goal")
    binding, asked = _prepare(engine, actor, request, task, request.base)
    goal = submit_goal(engine, binding, asked, request.base, auto=request.auto, ui=request.ui)
    return _describe_new_goal(engine, goal)


def tweak(engine: Engine, actor: Actor, request: TweakRequest) -> SubmitResponse:
    """Change a delivered product, within 45 minutes. Nobody is asked about a plan."""
    binding, asked = _prepare(engine, actor, request, parse_task(request.change, "The change"))
    return _describe_new_goal(engine, submit_tweak(engine, binding, asked, request.goal))


def get_goal(engine: Engine, _: Actor, request: TicketRef) -> GoalResponse:
    store = engine.store
    goal, *others = store.tickets.with_descendants([store.tickets.get(request.id)])
    own, *children = summarise(store, [goal, *(t for t in others if t.flow != CRITIQUE)])
    return GoalResponse(state=own.state, goal=own, tickets=children)


def _prepare(
    engine: Engine, actor: Actor, options: GoalOptions, task: TaskText, base: str = ""
) -> tuple[TenantBinding, GoalRequest]:
    cap = engine.registry.limits.goal_usd
    require_scope_for_options(actor, options.merge, options.budget_usd, cap)
    tenant = engine.store.tenants.get(options.tenant)
    tenant, host = open_tenant(engine, actor, tenant, base, may_be_empty=True)
    return TenantBinding(tenant, host, []), GoalRequest(
        task, actor.name, options.budget_usd, options.merge
    )


def _describe_new_goal(engine: Engine, goal: Ticket) -> SubmitResponse:
    notices = []
    if (goal.goal_usd or 0) > (day := engine.registry.limits.day_usd):
        notices.append(f"Whatever its budget, `limits.day_usd` stops it at ${day:.2f}.")
    return SubmitResponse(**dict(summarise(engine.store, [goal])[0]), notices=notices)
