"""The steps that file a goal's child tickets and collect their results. All are idempotent."""

from graphlib import TopologicalSorter

from harness.base.text import format_list, one_line
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import PlatformStep
from harness.tickets.change import ChangeState
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.features.goals import state
from nexus.features.goals.schemas import TicketGraph
from nexus.features.goals.state import CRITIQUE, SUBPLAN, GoalState
from nexus.intake.children import draft_child, reserve_child_ids, submit_child
from nexus.protocol.tasks import TaskText

CHILD_TEMPLATE = PromptTemplate("goal/child.md", {"goal": GoalState, "root": Ticket})


def _file_tickets(attempt: Attempt) -> state.TicketsFiled:
    goal, tickets = GoalState.of(attempt.ticket), attempt.store.tickets
    graph = TicketGraph.model_validate_json(attempt.get_blob(goal.graph))
    nodes = {node.key: node for node in graph.tickets}
    order = TopologicalSorter({key: node.after for key, node in nodes.items()}).static_order()
    names = dict(zip(order, reserve_child_ids(attempt, len(nodes)), strict=True))
    root = tickets.get_in_tenant(attempt.ticket.tenant, attempt.ticket.root)
    context = attempt.render(CHILD_TEMPLATE, goal=goal, root=root)
    tools = tuple(sorted({tool for check in goal.agreed.hard_checks for tool in check.tools}))
    change = ChangeState(standing_approver=goal.approver)
    subplan = goal.replace(rounds=(), evidence={})
    for key, name in names.items():
        node = nodes[key]
        body = f"{node.body}\n\nFiles: {format_list(node.files, len(node.files))}\n\n{context}"
        flow, task = SUBPLAN if node.is_a_plan else "change", TaskText(one_line(node.title), body)
        ticket = draft_child(attempt, name, task, flow, goal.branch, goal.cause).replace(
            waits_for=tuple(names[other] for other in dict.fromkeys(node.after)),
            holds_up=tuple(names[other] for other in names if key in nodes[other].after),
            claims=node.files,
            tools=tools,
        )
        submit_child(attempt, ticket.with_flow_data(subplan if node.is_a_plan else change))
    return state.TicketsFiled()


def _start_critic(attempt: Attempt) -> state.CriticStarted:
    """File the critic as a ticket, so it can run beside the supervisor and not see its opinion."""
    parent, goal = attempt.ticket, GoalState.of(attempt.ticket)
    [name] = reserve_child_ids(attempt, 1)
    task = TaskText(f"Criticise {goal.aim.name}, round {parent.round}", "")
    cause = f"Round {parent.round}: the judging"
    ticket = draft_child(attempt, name, task, CRITIQUE, goal.branch, cause)
    rounds = tuple(each.replace(supervisor=None, statement=None) for each in goal.rounds)
    ticket = ticket.with_flow_data(goal.replace(rounds=rounds))
    submit_child(attempt, ticket.replace(pinned=parent.pinned, round=parent.round))
    return state.CriticStarted()


def _collect_critic(attempt: Attempt) -> state.CriticFinished:
    critique = attempt.store.tickets.get_in_tenant(attempt.ticket.tenant, attempt.ticket.wanted[0])
    result = GoalState.of(critique)
    evidence = {name: seen for name, seen in result.evidence.items() if seen.by == "critic"}
    trouble = "" if result.opinion else one_line(critique.reason, 600)
    return state.CriticFinished(opinion=result.opinion, evidence=evidence, trouble=trouble)


def _finish_subplan(attempt: Attempt) -> state.GoalConcluded:
    children = attempt.store.tickets.get_many(attempt.ticket.tenant, attempt.ticket.wanted)
    failed = [each.id for each in children if each.fell_short]
    return state.GoalConcluded(words=f"{format_list(failed)} did not succeed." if failed else "")


FILE_TICKETS = PlatformStep(name="file", role=NEXUS_ROLE, perform=_file_tickets)
START_CRITIC = PlatformStep(name="summon", role=NEXUS_ROLE, perform=_start_critic)
COLLECT_CRITIC = PlatformStep(name="hear", role=NEXUS_ROLE, perform=_collect_critic)
FINISH_SUBPLAN = PlatformStep(name="sum_up", role=NEXUS_ROLE, perform=_finish_subplan)
