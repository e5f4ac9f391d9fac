"""The planner's steps: a goal's plan, the tickets of a stage or a subplan, and a tweak."""

from collections.abc import Sequence
from dataclasses import replace

from harness.checks.reserved import DESIGN_FILE
from harness.errors import BadInput
from harness.library.templates import Template
from harness.records.config import CONFIG_FILE, parse_config
from harness.records.documents import validate
from harness.records.ticket import Ticket
from harness.steps.attempt import Attempt
from harness.steps.step import SUBMIT, AgentStep, Output
from harness.workspaces.mirror import Identity
from nexus.flows.goal import complaints
from nexus.flows.goal.answers import Graph, HardCheck, Node, Plan, Tweak
from nexus.flows.goal.facts import CRITIQUE, Goal, Graphed, Planned

BRIEFING = {
    "goal": Goal,
    "root": Ticket,
    "children": list,
    "spent": float,
    "minutes_left": float,
    "tools": dict,
    "may_nest": bool,
}
_CHILDREN_SHOWN = 80
_AUDIT = HardCheck(
    name="the design system",
    run=f'ui-audit "$PRODUCT_URL" --design {DESIGN_FILE}',
    tools=("browser",),
)


def briefing(attempt: Attempt) -> dict[str, object]:
    """What every prompt of a goal may use."""
    ticket, store = attempt.ticket, attempt.store
    root = store.tickets.of(ticket.tenant, ticket.root)
    family = store.tickets.with_descendants([root])
    children = [t for t in family if t.lineage and t.flow != CRITIQUE][-_CHILDREN_SHOWN:]
    spent, *costs = store.ledger.costs([root, *children])
    return {
        "goal": Goal.of(ticket),
        "root": root,
        "children": list(zip(children, costs, strict=True)),
        "spent": spent,
        "minutes_left": (root.deadline - store.now()) / 60 if root.deadline else None,
        "tools": attempt.registry.tools,
        "may_nest": len(ticket.lineage) < complaints.MOST_DEPTH,
    }


def keep_graph(attempt: Attempt, nodes: Sequence[Node]) -> str:
    return attempt.keep(Graph(tickets=tuple(nodes)).model_dump_json()) if nodes else ""


def _has_config(attempt: Attempt) -> bool:
    return bool(attempt.tenant.config) or attempt.mirror.read(attempt.tip, CONFIG_FILE) is not None


def _for_the_plan(attempt: Attempt) -> dict[str, object]:
    design = Goal.of(attempt.ticket).design
    own = attempt.mirror.read(attempt.tip, DESIGN_FILE)
    return briefing(attempt) | {
        "has_config": _has_config(attempt),
        "is_empty": not attempt.mirror.files(attempt.tip, recursive=False),
        "design": (own or attempt.recall(design)).decode(errors="replace") if design else "",
    }


def _asked(attempt: Attempt) -> str:
    ticket = attempt.ticket
    return "\n".join([ticket.title, ticket.body, *ticket.feedback, *ticket.guidance])


def _past_its_limits(plan: Plan) -> list[str]:
    """What the platform adds to a plan can make one that it could not read again."""
    try:
        validate(Plan, plan.model_dump(), "The whole plan")
    except BadInput as error:
        return [str(error)]
    return []


def _about_the_plan(attempt: Attempt, plan: Plan) -> list[str]:
    asked, has_config = _asked(attempt), _has_config(attempt)
    found = complaints.about_the_plan(plan, asked, attempt.registry.tools, has_config=has_config)
    if Goal.of(attempt.ticket).ui and not plan.server:
        found.append("The goal was asked for with `--ui`, so it needs `server`.")
    found += _past_its_limits(_planned(attempt, plan).plan)
    if found or has_config:
        return found
    # Every ticket starts with it, so one that fails on the tree as it is would stop them all.
    config = parse_config(plan.openflows_toml, CONFIG_FILE)
    with attempt.clones.open(attempt.tip, "under-test", Identity.of("nexus")) as clone:
        failure = clone.set_up(config)
    return [f"On the repository as it is now, {failure}"] if failure else []


def _planned(attempt: Attempt, plan: Plan) -> Planned:
    if Goal.of(attempt.ticket).ui:
        others = (check for check in plan.hard_checks if check.name != _AUDIT.name)
        plan = plan.but(hard_checks=(*others, _AUDIT))
    return Planned(plan=plan)


def _about_the_graph(attempt: Attempt, graph: Graph) -> list[str]:
    return list(complaints.about_the_graph(graph.tickets, len(attempt.ticket.lineage)))


def _graphed(attempt: Attempt, graph: Graph) -> Graphed:
    return Graphed(graph=keep_graph(attempt, graph.tickets), size=len(graph.tickets))


def _about_the_tweak(attempt: Attempt, tweak: Tweak) -> list[str]:
    plan = Goal.of(attempt.ticket).agreed
    tweaked = _with_tweak(plan, tweak, attempt.ticket.title)
    return [
        *complaints.about_the_tweak(plan, tweak),
        *complaints.about_the_stakes(tweaked, _asked(attempt)),
        *_past_its_limits(tweaked),
    ]


def _with_tweak(plan: Plan, tweak: Tweak, aim: str) -> Plan:
    """One stage, at the bar that the product was delivered at."""
    kept = {c.id: c for c in plan.criteria if c.id not in tweak.drops}
    criteria = (kept | {c.id: c for c in tweak.criteria}).values()
    return plan.but(
        stages=(plan.stages[-1].but(name="tweak", aim=aim),),
        criteria=tuple(criterion.but(stage=1) for criterion in criteria),
        hard_checks=tuple(check.but(stage=1) for check in plan.hard_checks),
        unverified=tuple(dict.fromkeys(plan.unverified + tweak.unverified)),
        sandboxes=tuple(dict.fromkeys(plan.sandboxes + tweak.sandboxes)),
    )


def _tweaked(attempt: Attempt, tweak: Tweak) -> Planned:
    plan = Goal.of(attempt.ticket).agreed
    new = _with_tweak(plan, tweak, attempt.ticket.title)
    gone = (f"{c.id}: {c.text}" for c in plan.criteria if c.but(stage=1) not in new.criteria)
    return Planned(plan=new, graph=keep_graph(attempt, tweak.tickets), dropped=tuple(gone))


PLAN_GOAL = AgentStep(
    name="plan_goal",
    role="forge",
    prompt=Template(
        "goal/plan_goal.md", BRIEFING | {"has_config": bool, "is_empty": bool, "design": str}
    ),
    finish=SUBMIT,
    output=Output(Plan, _about_the_plan, _planned),
    needs_setup=False,
    variables=_for_the_plan,
)
PLAN_TICKETS = replace(
    PLAN_GOAL,
    name="plan_tickets",
    prompt=Template("goal/plan_tickets.md", BRIEFING),
    output=Output(Graph, _about_the_graph, _graphed),
    variables=briefing,
)
PLAN_TWEAK = replace(
    PLAN_TICKETS,
    name="plan_tweak",
    prompt=Template("goal/plan_tweak.md", BRIEFING),
    output=Output(Tweak, _about_the_tweak, _tweaked),
)
