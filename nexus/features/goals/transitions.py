"""What each event does to a goal, a subplan or a critique."""

from typing import Any

from harness.base.errors import NotAllowedError
from harness.base.record import digest
from harness.base.text import format_list, one_line
from harness.changes.leaks import awaits_push_approval
from harness.config.registry import Registry
from harness.runner.step import PlatformStep
from harness.tickets.events import AttemptFailed, BaseRenamed, BudgetExhausted, Decided
from harness.tickets.flow import advance, finish, wait_at_gate, wait_for_tickets
from harness.tickets.ticket import (
    BLOCKED,
    FAILED,
    INCOMPLETE,
    Gate,
    Ticket,
    TicketReason,
    public_reason,
)
from harness.tickets.transition import fail_attempt, on_base_renamed
from nexus.features.goals import child_tickets, stage_gate, state
from nexus.features.goals.commits import CREATE_BRANCH, DELIVER
from nexus.features.goals.hard_checks import run_hard_checks
from nexus.features.goals.judges import STATE_COMPLETION, SUPERVISE, SUPERVISE_ROUTINE
from nexus.features.goals.planner import PLAN_GOAL, PLAN_TICKETS
from nexus.features.goals.state import DELIVERED, SUBPLAN, GoalState, JudgingRound
from nexus.features.goals.validation import with_human_signoff

RUN_HARD_CHECKS = PlatformStep(name="check", role="sentinel", perform=run_hard_checks)


def _update_goal(ticket: Ticket, **changes: Any) -> Ticket:
    return ticket.with_flow_data(GoalState.of(ticket).replace(**changes))


def on_planned(ticket: Ticket, event: state.GoalPlanned, _: Registry) -> Ticket:
    goal = GoalState.of(ticket)
    earlier = {criterion.replace(stage=1) for criterion in (goal.plan or event.plan).criteria}
    unchanged = earlier & set(event.plan.criteria)
    evidence = {c.id: goal.evidence[c.id] for c in unchanged if c.id in goal.evidence}
    goal = goal.replace(plan=event.plan, graph=event.graph, dropped=event.dropped)
    ticket = ticket.with_flow_data(goal.replace(evidence=evidence)).replace(feedback=())
    if goal.auto:
        return _confirm_plan(ticket, goal.asker)
    gate = Gate(name="planning", subject=digest(f"{event.plan.model_dump_json()}{ticket.goal_usd}"))
    why = f"Confirm the plan, and its budget of ${ticket.goal_usd:.2f}."
    return wait_at_gate(ticket, "planned", gate, public_reason(why))


def on_plan_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    decision = event.decision
    if not decision.person:
        raise NotAllowedError("Only a person confirms a goal's plan.")
    if decision.outcome == "approve":
        notes = [f"{decision.actor}, on the plan: {decision.notes}"] if decision.notes else []
        return _confirm_plan(ticket.replace(guidance=(*ticket.guidance, *notes)), decision.actor)
    if not decision.notes:
        raise NotAllowedError(
            f"Say what should change with --notes, or `openflows cancel {ticket.id}`."
        )
    return advance(ticket.replace(feedback=(decision.notes,)), "planning", PLAN_GOAL.work)


def _confirm_plan(ticket: Ticket, person: str) -> Ticket:
    return advance(_update_goal(ticket, approver=person), "planning", CREATE_BRANCH.work)


def on_commit_started(ticket: Ticket, event: state.GoalCommitStarted, _: Registry) -> Ticket:
    changes = event.model_dump(include={"commit", "branch", "delivery_file", "delivery_oid"})
    return _update_goal(ticket, **changes, start=event.start or GoalState.of(ticket).start)


def follow_renamed_base(ticket: Ticket, event: BaseRenamed, _: Registry) -> Ticket:
    """A goal that began in an empty repository works on the base, so it follows the rename."""
    if GoalState.of(ticket).branch == event.old:
        ticket = _update_goal(ticket, branch=event.new)
    return on_base_renamed(ticket, event)


def on_branch_created(ticket: Ticket, event: state.GoalBranchCreated, registry: Registry) -> Ticket:
    goal = GoalState.of(ticket)
    deadline = ticket.deadline or event.at + registry.limits.goal_hours * 3600
    ticket = ticket.replace(pinned=goal.commit, deadline=deadline)
    ticket = _update_goal(ticket, commit="", design_file=event.design_file)
    return _start_building(ticket, "the plan", goal.graph)


def _start_building(ticket: Ticket, why: str, graph: str = "", *, rethink: bool = False) -> Ticket:
    """File the tickets of `graph`. With none, ask the planner for them first."""
    cause = f"Round {ticket.round}, stage {GoalState.of(ticket).stage}: {why}"
    ticket = _update_goal(ticket, graph=graph, cause=cause, rethink=rethink)
    ticket = ticket.replace(wanted=(), strikes={})
    if graph:
        return advance(ticket.replace(feedback=()), "building", child_tickets.FILE_TICKETS.work)
    return advance(ticket, "planning", PLAN_TICKETS.work)


def on_tickets_planned(ticket: Ticket, event: state.TicketsPlanned, _: Registry) -> Ticket:
    ticket = _update_goal(ticket, graph=event.graph).replace(feedback=())
    return advance(ticket, "building", child_tickets.FILE_TICKETS.work)


def on_tickets_filed(ticket: Ticket, _: state.TicketsFiled, __: Registry) -> Ticket:
    then = child_tickets.FINISH_SUBPLAN if ticket.flow == SUBPLAN else RUN_HARD_CHECKS
    return wait_for_tickets(ticket, "building", "checking", then.work)


def on_commit_pinned(ticket: Ticket, event: state.CommitPinned, _: Registry) -> Ticket:
    return ticket.replace(pinned=event.commit)


def on_hard_checks_run(ticket: Ticket, event: state.HardChecksRun, registry: Registry) -> Ticket:
    goal = GoalState.of(ticket)
    latest = JudgingRound(
        number=ticket.round,
        stage=goal.stage,
        commit=ticket.pinned,
        checks=event.checks,
        carried=event.carried,
    )
    goal = goal.replace(rounds=(*goal.rounds, latest), evidence=event.evidence)
    ticket = ticket.with_flow_data(goal).replace(wanted=())
    if goal.is_last_stage and latest.is_green:
        return advance(ticket, "judging", STATE_COMPLETION.work)
    return _start_judging(ticket, registry)


def on_completion_stated(
    ticket: Ticket, event: state.CompletionStated, registry: Registry
) -> Ticket:
    goal = GoalState.of(ticket).update_round(statement=event.statement)
    return _start_judging(ticket.with_flow_data(goal), registry)


def _start_judging(ticket: Ticket, registry: Registry) -> Ticket:
    """Start the critic at once if all the evidence holds, since acceptance is then likely."""
    if any(stage_gate.check_evidence(GoalState.of(ticket))):
        return _start_supervisor(ticket, registry)
    return advance(ticket, "judging", child_tickets.START_CRITIC.work)


def _start_supervisor(ticket: Ticket, registry: Registry) -> Ticket:
    goal = GoalState.of(ticket)
    rounds = goal.rounds_of_stage
    may_be_last = (
        goal.is_last_stage
        or len(rounds) >= registry.limits.stage_rounds
        or any(each.outcome == "rethought" for each in rounds)
    )
    return advance(ticket, "judging", (SUPERVISE if may_be_last else SUPERVISE_ROUTINE).work)


def on_critic_started(ticket: Ticket, _: state.CriticStarted, registry: Registry) -> Ticket:
    if GoalState.of(ticket).rounds[-1].supervisor is None:
        return _start_supervisor(ticket, registry)
    return wait_for_tickets(ticket, "judging", "judging", child_tickets.COLLECT_CRITIC.work)


def on_observed(ticket: Ticket, event: state.CriterionObserved, _: Registry) -> Ticket:
    goal, name = GoalState.of(ticket), event.evidence.criterion
    goal = goal.update_round(carried=tuple(c for c in goal.rounds[-1].carried if c != name))
    disputes, earlier = dict(goal.disputes), goal.evidence.get(name)
    if event.evidence.by == "critic":
        disputes.pop(name, None)
    elif earlier and earlier.by == "critic" and not earlier.holds:
        disputes[name] = earlier
    evidence = goal.evidence | {name: event.evidence}
    return ticket.with_flow_data(goal.replace(evidence=evidence, disputes=disputes))


def on_supervised(ticket: Ticket, event: state.ScoresSubmitted, registry: Registry) -> Ticket:
    goal = GoalState.of(ticket).replace(graph=event.graph)
    goal = goal.update_round(supervisor=event.opinion, cannot_observe=event.cannot_observe)
    ticket = ticket.with_flow_data(goal)
    if ticket.wanted:  # the critic has already started
        return wait_for_tickets(ticket, "judging", "judging", child_tickets.COLLECT_CRITIC.work)
    if event.opinion.accepts:
        return advance(ticket, "judging", child_tickets.START_CRITIC.work)
    return _apply_stage_gate(ticket, registry)


def on_critic_finished(ticket: Ticket, event: state.CriticFinished, registry: Registry) -> Ticket:
    goal = GoalState.of(ticket)
    if event.opinion is None and not goal.graph:
        return _stop(
            ticket, public_reason("The critic gave no opinion.") + TicketReason(event.trouble)
        )
    refuted = {name: seen for name, seen in event.evidence.items() if not seen.holds}
    disputes = {name: seen for name, seen in goal.disputes.items() if name not in event.evidence}
    unseen = goal.rounds[-1].cannot_observe
    seen_after_all = {n: seen for n, seen in event.evidence.items() if n in unseen and seen.holds}
    goal = goal.replace(evidence=goal.evidence | refuted | seen_after_all, disputes=disputes)
    goal = goal.update_round(
        critic=event.opinion,
        carried=tuple(name for name in goal.rounds[-1].carried if name not in refuted),
        cannot_observe={name: why for name, why in unseen.items() if name not in seen_after_all},
    )
    ticket, unseen = ticket.with_flow_data(goal), goal.rounds[-1].cannot_observe
    if not unseen or stage_gate.find_objections(with_human_signoff(goal, unseen)):
        return _apply_stage_gate(ticket, registry)
    texts = {criterion.id: criterion.text for criterion in goal.in_force}
    asked = [f"{name}: {texts[name]} ({why})" for name, why in unseen.items()]
    why = f"No tool could observe these at {ticket.pinned[:10]}. Approve if they hold."
    question = public_reason("\n".join([why, *asked]))
    return wait_at_gate(ticket, "judged", Gate(name="criteria", subject=ticket.pinned), question)


def on_criteria_decided(ticket: Ticket, event: Decided, registry: Registry) -> Ticket:
    goal, decision = GoalState.of(ticket), event.decision
    if not decision.person:
        raise NotAllowedError("Only a person decides the criteria gate.")
    unseen = list(goal.rounds[-1].cannot_observe)
    if decision.outcome == "approve":
        ticket = ticket.with_flow_data(with_human_signoff(goal, unseen, decision.actor))
    else:
        note = f"{decision.actor} saw that {format_list(unseen)} does not hold. {decision.notes}"
        ticket = ticket.replace(guidance=(*ticket.guidance, note.strip()))
    return _apply_stage_gate(ticket, registry)


def _apply_stage_gate(ticket: Ticket, registry: Registry) -> Ticket:
    goal = GoalState.of(ticket)
    graph = goal.graph  # the supervisor's corrective tickets, if any
    objections = tuple(stage_gate.find_objections(goal))
    holding = sum(check.passes for check in goal.rounds[-1].checks)
    holding += sum(goal.result_of(criterion.id) == "met" for criterion in goal.in_force)
    goal = goal.update_round(objections=objections, holding=holding)
    outcome, why = "accepted", ""
    if objections:
        outcome, why = stage_gate.decide_failed_round(goal, registry.limits.stage_rounds)
    ticket = ticket.with_flow_data(goal.update_round(outcome=outcome))
    if outcome == "stopped":
        reason = public_reason(f"Stage {goal.stage}, {goal.aim.name}, did not pass. {why}")
        redacted = stage_gate.redact_objections(goal.rounds[-1])
        for private, public in zip(objections[:3], redacted, strict=False):
            reason += TicketReason(private, public).map(lambda text: one_line(text, 500))
        return _stop(ticket, reason)
    if outcome == "accepted" and goal.is_last_stage:
        return _start_delivery(ticket)
    ticket = ticket.replace(round=ticket.round + 1, feedback=objections)
    if outcome == "rethought":
        return _start_building(ticket, "a different approach", rethink=True)
    if outcome == "corrected":
        source = "supervisor" if graph else "gate"
        return _start_building(ticket, f"the {source}'s corrections", graph)
    return _start_building(_update_goal(ticket, stage=goal.stage + 1), "the plan")


def accepts_answer(ticket: Ticket) -> bool:
    """No agent runs after the judging, but the secret scan may ask for an answer of its own."""
    return ticket.stopped_step != DELIVER.name or awaits_push_approval(ticket)


def on_attempt_failed(ticket: Ticket, event: AttemptFailed, registry: Registry) -> Ticket:
    ticket = fail_attempt(ticket, event.why, registry.limits.attempts)
    return _stop(ticket, ticket.why) if ticket.state == BLOCKED else ticket


def on_budget_exhausted(ticket: Ticket, event: BudgetExhausted, _: Registry) -> Ticket:
    if (ticket.suspended or ticket).state == "delivering":
        raise NotAllowedError(f"{ticket.id} spends nothing more.")
    why = public_reason(event.reason)
    if ticket.state == BLOCKED:
        why += ticket.why.map(lambda text: f"It was blocked: {text}")
    return _stop(ticket, why)


def _stop(ticket: Ticket, why: TicketReason) -> Ticket:
    if not ticket.children:
        return finish(ticket, INCOMPLETE, why + public_reason("Nothing was built."))
    goal = GoalState.of(ticket).replace(shortfall=why.text, public_shortfall=why.public)
    if goal.rounds and not goal.rounds[-1].outcome:
        goal = goal.update_round(outcome="stopped")
    return _start_delivery(ticket.with_flow_data(goal))


def _start_delivery(ticket: Ticket) -> Ticket:
    return advance(ticket.replace(wanted=(), feedback=()), "delivering", DELIVER.work)


def on_delivered(ticket: Ticket, event: state.GoalConcluded, _: Registry) -> Ticket:
    goal = GoalState.of(ticket)
    both = (f"{why}\n{event.words}".strip() for why in (goal.shortfall, goal.public_shortfall))
    return finish(ticket, INCOMPLETE if goal.shortfall else DELIVERED, TicketReason(*both))


def on_subplan_finished(ticket: Ticket, event: state.GoalConcluded, _: Registry) -> Ticket:
    return finish(ticket, FAILED if event.words else "completed", public_reason(event.words))


def on_critique_given(ticket: Ticket, event: state.ScoresSubmitted, _: Registry) -> Ticket:
    ticket = _update_goal(ticket, opinion=event.opinion)
    return finish(ticket, "reviewed", one_line(str(event), 600))
