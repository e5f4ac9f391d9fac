"""File a ticket's children, and hear what came of them. Each step is safe to deliver twice."""

from collections import defaultdict
from graphlib import TopologicalSorter

from harness.library.templates import Template
from harness.records.change import Change
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.attempt import Attempt
from harness.steps.step import PlatformStep
from harness.text import listing, one_line
from nexus.engine.intake import Task
from nexus.flows.children import child, numbers, submit
from nexus.flows.goal.answers import Graph
from nexus.flows.goal.facts import (
    CRITIQUE,
    SUBPLAN,
    Concluded,
    Criticised,
    Filed,
    Goal,
    Summoned,
)

CONTEXT = Template("goal/child.md", {"goal": Goal, "root": Ticket})


def _file(attempt: Attempt) -> Filed:
    goal, tickets = Goal.of(attempt.ticket), attempt.store.tickets
    nodes = {n.key: n for n in Graph.model_validate_json(attempt.recall(goal.graph)).tickets}
    order = TopologicalSorter({key: node.after for key, node in nodes.items()}).static_order()
    names = dict(zip(order, numbers(attempt, len(nodes)), strict=True))
    held_up = defaultdict(list)
    for key, name in names.items():
        for other in dict.fromkeys(nodes[key].after):
            held_up[other].append(name)
    root = tickets.of(attempt.ticket.tenant, attempt.ticket.root)
    context = attempt.render(CONTEXT, goal=goal, root=root)
    change, subplan = Change(standing_approver=goal.approver), goal.but(rounds=(), evidence={})
    for key, name in names.items():
        node = nodes[key]
        body = f"{node.body}\n\nFiles: {listing(node.files, len(node.files))}\n\n{context}"
        flow, task = SUBPLAN if node.is_a_plan else "change", Task(one_line(node.title), body)
        ticket = child(attempt, name, task, flow, goal.branch, goal.cause).but(
            waits_for=tuple(names[other] for other in dict.fromkeys(node.after)),
            holds_up=tuple(held_up[key]),
            claims=node.files,
            tools=tuple(
                sorted({tool for check in goal.agreed.hard_checks for tool in check.tools})
            ),
        )
        submit(attempt, ticket.knowing(subplan if node.is_a_plan else change))
    return Filed()


def _summon(attempt: Attempt) -> Summoned:
    """A ticket of its own, so that it can run beside the supervisor, without its opinion."""
    goal, parent, [name] = Goal.of(attempt.ticket), attempt.ticket, numbers(attempt, 1)
    task = Task(f"Criticise {goal.aim.name}, round {parent.round}", "")
    ticket = child(attempt, name, task, CRITIQUE, goal.branch, f"Round {parent.round}: the judging")
    unbiased = goal.but(
        rounds=tuple(each.but(supervisor=None, statement=None) for each in goal.rounds)
    )
    submit(attempt, ticket.knowing(unbiased).but(pinned=parent.pinned, round=parent.round))
    return Summoned()


def _hear(attempt: Attempt) -> Criticised:
    critique = attempt.store.tickets.of(attempt.ticket.tenant, attempt.ticket.wanted[0])
    said = Goal.of(critique)
    its_own = {name: seen for name, seen in said.evidence.items() if seen.by == "critic"}
    trouble = "" if said.opinion else one_line(critique.reason, 600)
    return Criticised(opinion=said.opinion, evidence=its_own, trouble=trouble)


def _sum_up(attempt: Attempt) -> Concluded:
    children = attempt.store.tickets.several(attempt.ticket.tenant, attempt.ticket.wanted)
    short = [each.id for each in children if each.fell_short]
    return Concluded(words=f"{listing(short)} did not succeed." * bool(short))


FILE = PlatformStep(name="file", role=PLATFORM, perform=_file)
SUMMON = PlatformStep(name="summon", role=PLATFORM, perform=_summon)
HEAR = PlatformStep(name="hear", role=PLATFORM, perform=_hear)
SUM_UP = PlatformStep(name="sum_up", role=PLATFORM, perform=_sum_up)
