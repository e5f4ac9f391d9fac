"""The planner's steps: a goal's plan, the tickets of a stage or a subplan, and a tweak."""

from collections.abc import Sequence
from dataclasses import replace

from harness.base.errors import InputError
from harness.config.parsing import validate_model
from harness.config.repo_config import CONFIG_FILE, DESIGN_FILE, parse_config
from harness.git.mirror import GitIdentity
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, StepResultSpec
from harness.tickets.ticket import Ticket
from nexus.features.goals import validation
from nexus.features.goals.schemas import (
    GoalHardCheck,
    GoalPlan,
    PlannedTicket,
    TicketGraph,
    TweakPlan,
)
from nexus.features.goals.state import CRITIQUE, GoalPlanned, GoalState, TicketsPlanned

PROMPT_VARIABLES = {
    "goal": GoalState,
    "root": Ticket,
    "children": list,
    "spent": float,
    "minutes_left": float,
    "tools": dict,
    "may_nest": bool,
}
_MAX_CHILDREN_SHOWN = 80
_DESIGN_AUDIT = GoalHardCheck(
    name="the design system",
    run=f'ui-audit "$PRODUCT_URL" --design {DESIGN_FILE}',
    tools=("browser",),
)


def build_variables(attempt: Attempt) -> dict[str, object]:
    """The variables that every prompt of a goal gets."""
    ticket, store = attempt.ticket, attempt.store
    root = store.tickets.get_in_tenant(ticket.tenant, ticket.root)
    family = store.tickets.with_descendants([root])
    children = [t for t in family if t.lineage and t.flow != CRITIQUE][-_MAX_CHILDREN_SHOWN:]
    spent, *costs = store.ledger.costs([root, *children])
    return {
        "goal": GoalState.of(ticket),
        "root": root,
        "children": list(zip(children, costs, strict=True)),
        "spent": spent,
        "minutes_left": (root.deadline - store.now()) / 60 if root.deadline else None,
        "tools": attempt.registry.tools,
        "may_nest": len(ticket.lineage) < validation.MAX_DEPTH,
    }


def store_graph(attempt: Attempt, nodes: Sequence[PlannedTicket]) -> str:
    return attempt.put_blob(TicketGraph(tickets=tuple(nodes)).model_dump_json()) if nodes else ""


def _has_config(attempt: Attempt) -> bool:
    return bool(attempt.tenant.config) or attempt.mirror.read(attempt.tip, CONFIG_FILE) is not None


def _build_plan_variables(attempt: Attempt) -> dict[str, object]:
    design = GoalState.of(attempt.ticket).design
    existing = attempt.mirror.read(attempt.tip, DESIGN_FILE)
    return build_variables(attempt) | {
        "has_config": _has_config(attempt),
        "is_empty": not attempt.mirror.list_files(attempt.tip, recursive=False),
        "design": (existing or attempt.get_blob(design)).decode(errors="replace") if design else "",
    }


def _get_request_text(attempt: Attempt) -> str:
    ticket = attempt.ticket
    return "\n".join([ticket.title, ticket.body, *ticket.feedback, *ticket.guidance])


def _check_size_limits(plan: GoalPlan) -> list[str]:
    """Validate the plan again, since what OpenFlows adds to it can push it over a size limit."""
    try:
        validate_model(GoalPlan, plan.model_dump(), "The whole plan")
    except InputError as error:
        return [str(error)]
    return []


def _validate_plan(attempt: Attempt, plan: GoalPlan) -> list[str]:
    request, has_config = _get_request_text(attempt), _has_config(attempt)
    found = validation.validate_plan(plan, request, attempt.registry.tools, has_config=has_config)
    if GoalState.of(attempt.ticket).ui and not plan.server:
        found.append("The goal was asked for with `--ui`, so it needs `server`.")
    found += _check_size_limits(_submit_plan(attempt, plan).plan)
    if found or has_config:
        return found
    # Every ticket runs the plan's set-up, so one that fails on today's tree would block them all.
    config = parse_config(plan.openflows_toml, CONFIG_FILE)
    with attempt.clones.open(attempt.tip, "under-test", GitIdentity.for_role("nexus")) as clone:
        failure = clone.set_up(config)
    return [f"On the repository as it is now, {failure}"] if failure else []


def _submit_plan(attempt: Attempt, plan: GoalPlan) -> GoalPlanned:
    if GoalState.of(attempt.ticket).ui:
        others = (check for check in plan.hard_checks if check.name != _DESIGN_AUDIT.name)
        plan = plan.replace(hard_checks=(*others, _DESIGN_AUDIT))
    return GoalPlanned(plan=plan)


def _validate_graph(attempt: Attempt, graph: TicketGraph) -> list[str]:
    return list(validation.validate_graph(graph.tickets, len(attempt.ticket.lineage)))


def _submit_graph(attempt: Attempt, graph: TicketGraph) -> TicketsPlanned:
    return TicketsPlanned(graph=store_graph(attempt, graph.tickets), size=len(graph.tickets))


def _validate_tweak(attempt: Attempt, tweak: TweakPlan) -> list[str]:
    plan = GoalState.of(attempt.ticket).agreed
    tweaked = _apply_tweak(plan, tweak, attempt.ticket.title)
    return [
        *validation.validate_tweak(plan, tweak),
        *validation.validate_sandboxes(tweaked, _get_request_text(attempt)),
        *_check_size_limits(tweaked),
    ]


def _apply_tweak(plan: GoalPlan, tweak: TweakPlan, aim: str) -> GoalPlan:
    """The tweaked plan. It has one stage, at the bar that the product was delivered at."""
    kept = {c.id: c for c in plan.criteria if c.id not in tweak.drops}
    criteria = (kept | {c.id: c for c in tweak.criteria}).values()
    return plan.replace(
        stages=(plan.stages[-1].replace(name="tweak", aim=aim),),
        criteria=tuple(criterion.replace(stage=1) for criterion in criteria),
        hard_checks=tuple(check.replace(stage=1) for check in plan.hard_checks),
        unverified=tuple(dict.fromkeys(plan.unverified + tweak.unverified)),
        sandboxes=tuple(dict.fromkeys(plan.sandboxes + tweak.sandboxes)),
    )


def _submit_tweak(attempt: Attempt, tweak: TweakPlan) -> GoalPlanned:
    plan = GoalState.of(attempt.ticket).agreed
    new = _apply_tweak(plan, tweak, attempt.ticket.title)
    lost = (f"{c.id}: {c.text}" for c in plan.criteria if c.replace(stage=1) not in new.criteria)
    return GoalPlanned(plan=new, graph=store_graph(attempt, tweak.tickets), dropped=tuple(lost))


PLAN_GOAL = AgentStep(
    name="plan_goal",
    role="forge",
    prompt=PromptTemplate(
        "goal/plan_goal.md",
        PROMPT_VARIABLES | {"has_config": bool, "is_empty": bool, "design": str},
    ),
    finish=SUBMIT_INSTRUCTION,
    output=StepResultSpec(GoalPlan, _validate_plan, _submit_plan),
    needs_setup=False,
    variables=_build_plan_variables,
)
PLAN_TICKETS = replace(
    PLAN_GOAL,
    name="plan_tickets",
    prompt=PromptTemplate("goal/plan_tickets.md", PROMPT_VARIABLES),
    output=StepResultSpec(TicketGraph, _validate_graph, _submit_graph),
    variables=build_variables,
)
PLAN_TWEAK = replace(
    PLAN_TICKETS,
    name="plan_tweak",
    prompt=PromptTemplate("goal/plan_tweak.md", PROMPT_VARIABLES),
    output=StepResultSpec(TweakPlan, _validate_tweak, _submit_tweak),
)
