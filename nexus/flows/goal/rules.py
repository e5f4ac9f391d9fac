"""What each event does to a goal, a subplan or a critique."""

from typing import Any

from harness.errors import Refusal
from harness.lifecycle.flow import finish, proceed, wait, wait_for_tickets
from harness.lifecycle.transition import base_renamed, failed
from harness.records.base import digest
from harness.records.events import AttemptFailed, BaseRenamed, Capped, Decided
from harness.records.reason import Reason, public
from harness.records.registry import Registry
from harness.records.ticket import BLOCKED, FAILED, INCOMPLETE, Gate, Ticket
from harness.steps.leaks import asks_to_allow_a_push
from harness.steps.step import PlatformStep
from harness.text import listing, one_line
from nexus.flows.goal import facts as happened
from nexus.flows.goal import gate
from nexus.flows.goal.bookends import FOUND, WRAP_UP
from nexus.flows.goal.complaints import left_to_a_person
from nexus.flows.goal.facts import DELIVERED, SUBPLAN, Goal, Round
from nexus.flows.goal.filing import FILE, HEAR, SUM_UP, SUMMON
from nexus.flows.goal.judging import ATTEST, SUPERVISE, SUPERVISE_ROUTINE
from nexus.flows.goal.looking import check
from nexus.flows.goal.planning import PLAN_GOAL, PLAN_TICKETS

CHECK = PlatformStep(name="check", role="sentinel", perform=check)


def _noting(ticket: Ticket, **facts: Any) -> Ticket:
    return ticket.knowing(Goal.of(ticket).but(**facts))


def planned(ticket: Ticket, event: happened.Planned, _: Registry) -> Ticket:
    goal = Goal.of(ticket)
    same = set(event.plan.criteria) & {c.but(stage=1) for c in (goal.plan or event.plan).criteria}
    evidence = {c.id: goal.evidence[c.id] for c in same if c.id in goal.evidence}
    ticket = _noting(
        ticket, plan=event.plan, graph=event.graph, dropped=event.dropped, evidence=evidence
    ).but(feedback=())
    if goal.auto:
        return _confirmed(ticket, goal.asker)
    subject = digest(f"{event.plan.model_dump_json()}{ticket.goal_usd}")
    why = f"Confirm the plan, and its budget of ${ticket.goal_usd:.2f}."
    return wait(ticket, "planned", Gate(name="planning", subject=subject), public(why))


def plan_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    decision = event.decision
    if not decision.person:
        raise Refusal("Only a person confirms a goal's plan.")
    if decision.outcome == "approve":
        notes = [f"{decision.actor}, on the plan: {decision.notes}"] * bool(decision.notes)
        return _confirmed(ticket.but(guidance=(*ticket.guidance, *notes)), decision.actor)
    if not decision.notes:
        raise Refusal(f"Say what should change with --notes, or `openflows cancel {ticket.id}`.")
    return proceed(ticket.but(feedback=(decision.notes,)), "planning", PLAN_GOAL.work)


def _confirmed(ticket: Ticket, person: str) -> Ticket:
    return proceed(_noting(ticket, approver=person), "planning", FOUND.work)


def committing(ticket: Ticket, event: happened.Committing, _: Registry) -> Ticket:
    start = event.start or Goal.of(ticket).start
    ticket = _noting(ticket, delivery_file=event.delivery_file, delivery_oid=event.delivery_oid)
    return _noting(ticket, commit=event.commit, branch=event.branch, start=start)


def follow_base(ticket: Ticket, event: BaseRenamed, _: Registry) -> Ticket:
    """A goal that began its repository works on the base itself."""
    if Goal.of(ticket).branch == event.old:
        ticket = _noting(ticket, branch=event.new)
    return base_renamed(ticket, event)


def founded(ticket: Ticket, event: happened.Founded, registry: Registry) -> Ticket:
    goal = Goal.of(ticket)
    deadline = ticket.deadline or event.at + registry.limits.goal_hours * 3600
    ticket = ticket.but(pinned=goal.commit, deadline=deadline)
    ticket = _noting(ticket, commit="", design_file=event.design_file)
    return _build(ticket, "the plan", goal.graph)


def _build(ticket: Ticket, why: str, graph: str = "", *, rethink: bool = False) -> Ticket:
    """With no `graph`, the planner makes one."""
    cause = f"Round {ticket.round}, stage {Goal.of(ticket).stage}: {why}"
    ticket = _noting(ticket, graph=graph, cause=cause, rethink=rethink).but(wanted=(), strikes={})
    if graph:
        return proceed(ticket.but(feedback=()), "building", FILE.work)
    return proceed(ticket, "planning", PLAN_TICKETS.work)


def graphed(ticket: Ticket, event: happened.Graphed, _: Registry) -> Ticket:
    return proceed(_noting(ticket, graph=event.graph).but(feedback=()), "building", FILE.work)


def filed(ticket: Ticket, _: happened.Filed, __: Registry) -> Ticket:
    then = SUM_UP if ticket.flow == SUBPLAN else CHECK
    return wait_for_tickets(ticket, "building", "checking", then.work)


def pinned(ticket: Ticket, event: happened.Pinned, _: Registry) -> Ticket:
    return ticket.but(pinned=event.commit)


def checked(ticket: Ticket, event: happened.Checked, registry: Registry) -> Ticket:
    goal = Goal.of(ticket)
    latest = Round(
        number=ticket.round,
        stage=goal.stage,
        commit=ticket.pinned,
        checks=event.checks,
        carried=event.carried,
    )
    ticket = _noting(ticket, rounds=(*goal.rounds, latest), evidence=event.evidence).but(wanted=())
    if goal.is_last_stage and latest.is_green:
        return proceed(ticket, "judging", ATTEST.work)
    return _to_the_judges(ticket, registry)


def attested(ticket: Ticket, event: happened.Attested, registry: Registry) -> Ticket:
    goal = Goal.of(ticket).in_this_round(statement=event.statement)
    return _to_the_judges(ticket.knowing(goal), registry)


def _to_the_judges(ticket: Ticket, registry: Registry) -> Ticket:
    """An acceptance is likely when all the evidence holds before any judge has looked."""
    if any(gate.on_the_evidence(Goal.of(ticket))):
        return _to_the_supervisor(ticket, registry)
    return proceed(ticket, "judging", SUMMON.work)


def _to_the_supervisor(ticket: Ticket, registry: Registry) -> Ticket:
    goal = Goal.of(ticket)
    rounds = goal.rounds_of_stage
    may_be_the_last = (
        goal.is_last_stage
        or len(rounds) >= registry.limits.stage_rounds
        or any(each.outcome == "rethought" for each in rounds)
    )
    return proceed(ticket, "judging", (SUPERVISE if may_be_the_last else SUPERVISE_ROUTINE).work)


def summoned(ticket: Ticket, _: happened.Summoned, registry: Registry) -> Ticket:
    if Goal.of(ticket).rounds[-1].supervisor is None:
        return _to_the_supervisor(ticket, registry)
    return wait_for_tickets(ticket, "judging", "judging", HEAR.work)


def observed(ticket: Ticket, event: happened.Observed, _: Registry) -> Ticket:
    goal, name = Goal.of(ticket), event.evidence.criterion
    goal = goal.in_this_round(carried=tuple(c for c in goal.rounds[-1].carried if c != name))
    disputes, earlier = dict(goal.disputes), goal.evidence.get(name)
    if event.evidence.by == "critic":
        disputes.pop(name, None)
    elif earlier and earlier.by == "critic" and not earlier.holds:
        disputes[name] = earlier
    return ticket.knowing(
        goal.but(evidence=goal.evidence | {name: event.evidence}, disputes=disputes)
    )


def supervised(ticket: Ticket, event: happened.Opined, registry: Registry) -> Ticket:
    said = {"supervisor": event.opinion, "cannot_observe": event.cannot_observe}
    ticket = ticket.knowing(Goal.of(ticket).in_this_round(**said).but(graph=event.graph))
    if ticket.wanted:  # the critic is at work already
        return wait_for_tickets(ticket, "judging", "judging", HEAR.work)
    if event.opinion.accepts:
        return proceed(ticket, "judging", SUMMON.work)
    return _at_the_gate(ticket, registry)


def criticised(ticket: Ticket, event: happened.Criticised, registry: Registry) -> Ticket:
    goal = Goal.of(ticket)
    if event.opinion is None and not goal.graph:
        return _stop(ticket, public("The critic gave no opinion.") + Reason(event.trouble))
    refuted = {name: seen for name, seen in event.evidence.items() if not seen.holds}
    goal = goal.but(disputes={n: d for n, d in goal.disputes.items() if n not in event.evidence})
    unseen = goal.rounds[-1].cannot_observe
    seen_after_all = {n: seen for n, seen in event.evidence.items() if n in unseen and seen.holds}
    goal = goal.but(evidence=goal.evidence | refuted | seen_after_all).in_this_round(
        critic=event.opinion,
        carried=tuple(name for name in goal.rounds[-1].carried if name not in refuted),
        cannot_observe={name: why for name, why in unseen.items() if name not in seen_after_all},
    )
    ticket, unseen = ticket.knowing(goal), goal.rounds[-1].cannot_observe
    if not unseen or gate.objections(left_to_a_person(goal, unseen)):
        return _at_the_gate(ticket, registry)
    texts = {criterion.id: criterion.text for criterion in goal.in_force}
    asked = [f"{name}: {texts[name]} ({why})" for name, why in unseen.items()]
    why = f"No tool could observe these at {ticket.pinned[:10]}. Approve if they hold."
    question = public("\n".join([why, *asked]))
    return wait(ticket, "judged", Gate(name="criteria", subject=ticket.pinned), question)


def criteria_decided(ticket: Ticket, event: Decided, registry: Registry) -> Ticket:
    goal, decision = Goal.of(ticket), event.decision
    if not decision.person:
        raise Refusal("Only a person decides the criteria gate.")
    unseen = list(goal.rounds[-1].cannot_observe)
    if decision.outcome == "approve":
        return _at_the_gate(
            ticket.knowing(left_to_a_person(goal, unseen, decision.actor)), registry
        )
    said = f"{decision.actor} saw that {listing(unseen)} does not hold. {decision.notes}".strip()
    return _at_the_gate(ticket.but(guidance=(*ticket.guidance, said)), registry)


def _at_the_gate(ticket: Ticket, registry: Registry) -> Ticket:
    goal = Goal.of(ticket)
    graph = goal.graph  # the supervisor's remedy, if it has one
    objections = tuple(gate.objections(goal))
    holding = sum(check.passes for check in goal.rounds[-1].checks)
    holding += sum(goal.result_of(criterion.id) == "met" for criterion in goal.in_force)
    goal = goal.in_this_round(objections=objections, holding=holding)
    outcome, why = "accepted", ""
    if objections:
        outcome, why = gate.after_a_miss(goal, registry.limits.stage_rounds)
    ticket = ticket.knowing(goal.in_this_round(outcome=outcome))
    if outcome == "stopped":
        reason = public(f"Stage {goal.stage}, {goal.aim.name}, did not pass. {why}")
        for both in zip(objections[:3], gate.public_objections(goal.rounds[-1]), strict=False):
            reason += Reason(*both).map(lambda text: one_line(text, 500))
        return _stop(ticket, reason)
    if outcome == "accepted" and goal.is_last_stage:
        return _wrap_up(ticket)
    ticket = ticket.but(round=ticket.round + 1, feedback=objections)
    if outcome == "rethought":
        return _build(ticket, "a different approach", rethink=True)
    if outcome == "corrected":
        return _build(ticket, f"the {'supervisor' if graph else 'gate'}'s corrections", graph)
    return _build(_noting(ticket, stage=goal.stage + 1), "the plan")


def takes_an_answer(ticket: Ticket) -> bool:
    """No agent runs after the judging, but the secret scan may ask for an answer of its own."""
    return ticket.stopped_step != WRAP_UP.name or asks_to_allow_a_push(ticket)


def attempt_failed(ticket: Ticket, event: AttemptFailed, registry: Registry) -> Ticket:
    ticket = failed(ticket, event.why, registry.limits.attempts)
    return _stop(ticket, ticket.why) if ticket.state == BLOCKED else ticket


def capped(ticket: Ticket, event: Capped, _: Registry) -> Ticket:
    state = ticket.suspended.state if ticket.suspended else ticket.state
    if state == "delivering":
        raise Refusal(f"{ticket.id} spends nothing more.")
    why = public(event.reason)
    if ticket.state == BLOCKED:
        why += ticket.why.map(lambda text: f"It was blocked: {text}")
    return _stop(ticket, why)


def _stop(ticket: Ticket, why: Reason) -> Ticket:
    if not ticket.children:
        return finish(ticket, INCOMPLETE, why + public("Nothing was built."))
    goal = Goal.of(ticket).but(shortfall=why.text, public_shortfall=why.public)
    if goal.rounds and not goal.rounds[-1].outcome:
        goal = goal.in_this_round(outcome="stopped")
    return _wrap_up(ticket.knowing(goal))


def _wrap_up(ticket: Ticket) -> Ticket:
    return proceed(ticket.but(wanted=(), feedback=()), "delivering", WRAP_UP.work)


def wrapped_up(ticket: Ticket, event: happened.Concluded, _: Registry) -> Ticket:
    goal = Goal.of(ticket)
    both = (f"{why}\n{event.words}".strip() for why in (goal.shortfall, goal.public_shortfall))
    return finish(ticket, INCOMPLETE if goal.shortfall else DELIVERED, Reason(*both))


def summed_up(ticket: Ticket, event: happened.Concluded, _: Registry) -> Ticket:
    return finish(ticket, FAILED if event.words else "completed", public(event.words))


def critique_given(ticket: Ticket, event: happened.Opined, _: Registry) -> Ticket:
    return finish(_noting(ticket, opinion=event.opinion), "reviewed", one_line(str(event), 600))
