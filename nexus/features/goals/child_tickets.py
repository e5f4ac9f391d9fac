"""File a ticket's children, and hear what came of them. Each step is safe to deliver twice."""

from collections import defaultdict
from graphlib import TopologicalSorter

from harness.base.text import format_list, one_line
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import PlatformStep
from harness.tickets.change import ChangeState
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.features.goals.schemas import TicketGraph
from nexus.features.goals.state import (
    CRITIQUE,
    SUBPLAN,
    CriticFinished,
    CriticStarted,
    GoalConcluded,
    GoalState,
    TicketsFiled,
)
from nexus.intake.children import draft_child, reserve_child_ids, submit_child
from nexus.intake.submission import TaskText

CHILD_TEMPLATE = PromptTemplate("goal/child.md", {"goal": GoalState, "root": Ticket})


def _file_tickets(attempt: Attempt) -> TicketsFiled:
    goal, tickets = GoalState.of(attempt.ticket), attempt.store.tickets
    nodes = {
        n.key: n for n in TicketGraph.model_validate_json(attempt.get_blob(goal.graph)).tickets
    }
    order = TopologicalSorter({key: node.after for key, node in nodes.items()}).static_order()
    names = dict(zip(order, reserve_child_ids(attempt, len(nodes)), strict=True))
    held_up = defaultdict(list)
    for key, name in names.items():
        for other in dict.fromkeys(nodes[key].after):
            held_up[other].append(name)
    root = tickets.get_in_tenant(attempt.ticket.tenant, attempt.ticket.root)
    context = attempt.render(CHILD_TEMPLATE, goal=goal, root=root)
    change, subplan = (
        ChangeState(standing_approver=goal.approver),
        goal.replace(rounds=(), evidence={}),
    )
    for key, name in names.items():
        node = nodes[key]
        body = f"{node.body}\n\nFiles: {format_list(node.files, len(node.files))}\n\n{context}"
        flow, task = SUBPLAN if node.is_a_plan else "change", TaskText(one_line(node.title), body)
        ticket = draft_child(attempt, name, task, flow, goal.branch, goal.cause).replace(
            waits_for=tuple(names[other] for other in dict.fromkeys(node.after)),
            holds_up=tuple(held_up[key]),
            claims=node.files,
            tools=tuple(
                sorted({tool for check in goal.agreed.hard_checks for tool in check.tools})
            ),
        )
        submit_child(attempt, ticket.with_flow_data(subplan if node.is_a_plan else change))
    return TicketsFiled()


def _start_critic(attempt: Attempt) -> CriticStarted:
    """A ticket of its own, so that it can run beside the supervisor, without its opinion."""
    goal, parent, [name] = (
        GoalState.of(attempt.ticket),
        attempt.ticket,
        reserve_child_ids(attempt, 1),
    )
    task = TaskText(f"Criticise {goal.aim.name}, round {parent.round}", "")
    ticket = draft_child(
        attempt, name, task, CRITIQUE, goal.branch, f"Round {parent.round}: the judging"
    )
    unbiased = goal.replace(
        rounds=tuple(each.replace(supervisor=None, statement=None) for each in goal.rounds)
    )
    submit_child(
        attempt, ticket.with_flow_data(unbiased).replace(pinned=parent.pinned, round=parent.round)
    )
    return CriticStarted()


def _collect_critic(attempt: Attempt) -> CriticFinished:
    critique = attempt.store.tickets.get_in_tenant(attempt.ticket.tenant, attempt.ticket.wanted[0])
    said = GoalState.of(critique)
    its_own = {name: seen for name, seen in said.evidence.items() if seen.by == "critic"}
    trouble = "" if said.opinion else one_line(critique.reason, 600)
    return CriticFinished(opinion=said.opinion, evidence=its_own, trouble=trouble)


def _finish_subplan(attempt: Attempt) -> GoalConcluded:
    children = attempt.store.tickets.get_many(attempt.ticket.tenant, attempt.ticket.wanted)
    short = [each.id for each in children if each.fell_short]
    return GoalConcluded(words=f"{format_list(short)} did not succeed." * bool(short))


FILE_TICKETS = PlatformStep(name="file", role=NEXUS_ROLE, perform=_file_tickets)
START_CRITIC = PlatformStep(name="summon", role=NEXUS_ROLE, perform=_start_critic)
COLLECT_CRITIC = PlatformStep(name="hear", role=NEXUS_ROLE, perform=_collect_critic)
FINISH_SUBPLAN = PlatformStep(name="sum_up", role=NEXUS_ROLE, perform=_finish_subplan)
