"""The discovery flow: one ticket, which looks for its next work after every event.

discovering <-> asking        a person picks, or answers
            <-> proposed      a person decides a gate
            <-> delivering    its files are merged, and its stories are built
             -> launched | concluded

No step can get past a gate that a person has not approved.
"""

from collections.abc import Iterable
from typing import Any

from harness.base.errors import NotAllowedError
from harness.base.text import format_list, one_line, pluralise
from harness.config.registry import Registry
from harness.runner.step import Step
from harness.tickets import flow
from harness.tickets import ticket as tickets
from harness.tickets.events import Blocked, BudgetExhausted, Decided
from harness.tickets.flow import Flow, Transition, advance, block, finish, wait_at_gate
from harness.tickets.ticket import (
    BLOCKED,
    QUEUED,
    Decision,
    Gate,
    Ticket,
    TicketReason,
    public_reason,
)
from nexus.features.discovery.agent_steps import ADVISE_STEPS, WRITE_STEPS
from nexus.features.discovery.next_work import FIND_NEXT_WORK
from nexus.features.discovery.revisions import apply_notes
from nexus.features.discovery.state import artifact_specs as specs
from nexus.features.discovery.state import gates, records
from nexus.features.discovery.state.gates import GATES, ITERATION
from nexus.features.discovery.state.records import DiscoveryState, GateDecision

DISCOVERING, ASKING, PROPOSED, DELIVERING = "discovering", "asking", "proposed", "delivering"
RAISE_BUDGET_COMMAND = "openflows discover --budget USD"


def _update_state(ticket: Ticket, **changes: Any) -> Ticket:
    return ticket.with_flow_data(DiscoveryState.of(ticket).replace(**changes))


def _continue(ticket: Ticket, project: DiscoveryState) -> Ticket:
    ticket = ticket.with_flow_data(project.clear_pending())
    return advance(ticket.replace(wanted=()), DISCOVERING, FIND_NEXT_WORK.work)


def _block(ticket: Ticket, why: TicketReason) -> Ticket:
    """A person may respond by editing a file, so a retry always starts by looking for work."""
    return block(ticket, why, DISCOVERING, FIND_NEXT_WORK.work)


def _require_approved(project: DiscoveryState, phase: str, also: Iterable[str] = ()) -> None:
    """Require approval of all that the gates before `phase` cover, and of `also`."""
    order, status = list(GATES), project.compute_statuses()
    position = order.index(phase)
    due = (
        name
        for name, spec in specs.FIXED_SPECS.items()
        if order.index(gates.find_deciding_gate(spec.phase, project.level, project.mode)) < position
    )
    if left := [name for name in (*due, *also) if status.get(name) != "confirmed"]:
        raise NotAllowedError(f"No person has approved {format_list(left)} as it stands.")


def on_resumed(ticket: Ticket, event: records.DiscoveryResumed, _: Registry) -> Ticket:
    project, work = DiscoveryState.of(ticket).with_artifacts(event.given), ticket.work
    project = project.replace(approves_merges=event.approves_merges or project.approves_merges)
    project = project.mark_for_redo(event.revisit)
    project = project.replace(given_up_on=(*project.given_up_on, *event.once_more))
    budget, title = event.budget or ticket.goal_usd, event.title or ticket.title
    ticket = ticket.replace(goal_usd=budget, title=title)
    is_with_agent = work and work.worker and work.role != tickets.NEXUS_ROLE
    if is_with_agent and not (event.given or event.revisit):
        return ticket.with_flow_data(project)  # it looks for work after this step in any case
    return _continue(ticket if work else ticket.replace(strikes={}), project)


def on_files_synced(ticket: Ticket, event: records.DiscoveryFilesSynced, _: Registry) -> Ticket:
    return ticket.with_flow_data(DiscoveryState.of(ticket).with_synced_files(event))


def on_rules_adopted(ticket: Ticket, event: records.GovernanceAdopted, _: Registry) -> Ticket:
    project = DiscoveryState.of(ticket)
    _require_approved(project, "evidence")
    if event.mode == "discovery-reset" != project.mode:
        project = project.mark_for_redo("evidence")
    return ticket.with_flow_data(project.replace(level=event.level, mode=event.mode))


def on_assigned(ticket: Ticket, event: records.ArtifactAssigned, _: Registry) -> Ticket:
    spec = specs.get_spec(event.artifact)
    _require_approved(DiscoveryState.of(ticket), spec.phase)
    ticket = _update_state(ticket, writing=spec.name)
    return advance(ticket, DISCOVERING, WRITE_STEPS[spec.step].work)


def on_written(ticket: Ticket, event: records.ArtifactWritten, _: Registry) -> Ticket:
    """Reset the counters: attempts are counted per artifact, and rounds per story."""
    project = DiscoveryState.of(ticket).with_artifacts({event.name: event.artifact})
    spec = specs.get_spec(event.name)
    has_passed = not spec.story or spec == specs.get_story_specs(spec.story)[-1]
    strikes = {} if has_passed else {"plan_rounds": ticket.strikes.get("plan_rounds", 0)}
    project = project.replace(replies={}) if spec.role == specs.PERSON else project
    return _continue(ticket.replace(strikes=strikes), project)


def on_sent_back(ticket: Ticket, event: records.StorySentBack, registry: Registry) -> Ticket:
    project, ticket = DiscoveryState.of(ticket), ticket.increment("plan_rounds")
    notes = tuple(f"{event.role} objects: {objection}" for objection in event.objections)
    story = project.artifacts[event.story].replace(redo=True, notes=notes)
    ticket = _continue(ticket, project.with_artifacts({event.story: story}))
    if (rounds := ticket.strikes["plan_rounds"]) < registry.limits.plan_rounds:
        return ticket
    why = f"{event.story} was sent back {pluralise(rounds, 'time')}. {one_line(notes[0], 600)}"
    return _block(ticket, public_reason(why))


def on_asked(ticket: Ticket, event: records.QuestionAsked, _: Registry) -> Ticket:
    ticket, gate = _update_state(ticket, options=event.options), Gate.for_question(event.question)
    return wait_at_gate(ticket, ASKING, gate, public_reason(event.question))


def on_answered(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    project, decision = DiscoveryState.of(ticket), _require_person(event)
    reply = decision.notes.strip(" .").upper() if project.options else decision.notes
    if decision.outcome != "answer" or not reply or reply not in (project.options or [reply]):
        options = format_list(project.options, 12) or "your own words"
        raise NotAllowedError(f"Answer with one of {options}.")
    replies = project.replies | {decision.subject: reply}
    return _continue(ticket, project.replace(replies=replies, replier=decision.actor))


def on_gate_reached(ticket: Ticket, event: records.GateReached, registry: Registry) -> Ticket:
    project = DiscoveryState.of(ticket).replace(gate=event.gate, covers=event.covers)
    _require_approved(project, event.gate)
    subject, gate_spec = project.subject(event.covers), GATES[event.gate]
    advice, role = project.advice.get(event.gate), gate_spec.adviser
    advice = advice if advice and advice.subject == subject else None
    if role and registry.agents[role].runtime != "none" and not advice:
        return advance(ticket.with_flow_data(project), DISCOVERING, ADVISE_STEPS[role].work)
    remarks = (remark for name in event.covers for remark in project.artifacts[name].remarks)
    warnings = sum(remark.level == "warning" for remark in remarks)
    lines = [
        f"The {event.gate} gate. {gate_spec.asks}",
        one_line(event.about, 600),
        f"To read: {format_list(event.covers, 16)}."
        + (f" {pluralise(warnings, 'warning')}." if warnings else ""),
        one_line(str(advice or ""), 600),
    ]
    gate, why = Gate(name=event.gate, subject=subject), "\n".join(filter(None, lines))
    return wait_at_gate(ticket.with_flow_data(project), PROPOSED, gate, public_reason(why))


def on_advised(ticket: Ticket, event: records.AdviceGiven, _: Registry) -> Ticket:
    project = DiscoveryState.of(ticket)
    advice = project.advice | {project.gate: event.advice}
    return _continue(ticket.replace(strikes={}), project.replace(advice=advice))


def on_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    project, decision = DiscoveryState.of(ticket), _require_person(event)
    gate, actor, notes = decision.gate, decision.actor, decision.notes
    outcome: gates.GateOutcome = "reject"
    if decision.outcome == "approve":
        outcome = "approve with conditions" if notes else "approve"
        project = _confirm(project, project.covers, actor)
        if notes:
            condition = f"{actor} approved the {gate} gate on this condition: {notes}"
            ticket = ticket.replace(guidance=(*ticket.guidance, condition))
    elif notes:
        due = apply_notes(project, notes)
        outcome = "revise" if due.keys() <= set(project.covers) else "send back"
        project = project.with_artifacts(due)
    rulings = project.rulings | {gate: GateDecision(outcome=outcome, actor=actor, notes=notes)}
    ticket = _continue(ticket, project.replace(rulings=rulings))
    if outcome != "reject":
        return ticket
    why = f"{actor} rejected it at the {gate} gate. Cancel ends it; a retry opens the gate again."
    return _block(ticket, public_reason(why))


def on_story_approved(ticket: Ticket, event: records.StoryApproved, _: Registry) -> Ticket:
    project, actor = DiscoveryState.of(ticket), _require_person(event).actor
    names = [spec.name for spec in specs.get_story_specs(event.story)]
    if project.gate != ITERATION or set(names).isdisjoint(project.covers):
        raise NotAllowedError(f"{event.story} is not at the iteration gate.")
    if project.subject(names) != event.version:
        raise NotAllowedError(f"{event.story} has changed since it was made ready.")
    rulings = project.rulings | {ITERATION: GateDecision(outcome="approve", actor=actor)}
    return _continue(ticket, _confirm(project, names, actor).replace(rulings=rulings))


def _require_person(event: Decided) -> Decision:
    if not (decision := event.decision).person:
        raise NotAllowedError(
            f"Only a person decides the {decision.gate} gate. A model may advise."
        )
    return decision


def _confirm(project: DiscoveryState, names: Iterable[str], person: str) -> DiscoveryState:
    these = {name: project.artifacts[name] for name in names}
    confirmed = {n: a.replace(confirmed=a.content, confirmed_by=person) for n, a in these.items()}
    return project.with_artifacts(confirmed)


def on_children_reserved(
    ticket: Ticket, event: records.ChildTicketsReserved, _: Registry
) -> Ticket:
    project = DiscoveryState.of(ticket)
    _require_approved(project, "evidence", event.artifacts)
    these = {name: project.artifacts[name] for name in event.artifacts}
    sent = {name: a.replace(sent=a.content) for name, a in these.items() if a.landed != a.content}
    ticket = ticket.replace(children=ticket.children + event.children)
    return ticket.with_flow_data(project.with_artifacts(sent))


def on_children_awaited(ticket: Ticket, event: records.ChildTicketsAwaited, _: Registry) -> Ticket:
    ticket, then = ticket.replace(wanted=event.tickets), FIND_NEXT_WORK.work
    return flow.wait_for_tickets(ticket, DELIVERING, DISCOVERING, then, if_one_is_held=True)


def on_child_failed(ticket: Ticket, event: records.ChildFailed, _: Registry) -> Ticket:
    reported = (*DiscoveryState.of(ticket).given_up_on, event.created)
    return _block(_update_state(ticket, given_up_on=reported), event.why)


def on_blocked(ticket: Ticket, event: Blocked, _: Registry) -> Ticket:
    return _block(ticket, event.why)


def on_budget_exhausted(ticket: Ticket, event: BudgetExhausted, _: Registry) -> Ticket:
    why = f"{event.reason} To go on: {RAISE_BUDGET_COMMAND}"
    if ticket.work or ticket.reason == why:
        raise NotAllowedError(f"{ticket.id} spends nothing more.")
    return _block(ticket, public_reason(why))


def on_ended(ticket: Ticket, event: records.DiscoveryEnded, _: Registry) -> Ticket:
    return finish(ticket, event.state, public_reason(event.words))


_OPEN = [QUEUED, DISCOVERING, ASKING, PROPOSED, DELIVERING, BLOCKED]
_FINDER, _ADVISERS = [FIND_NEXT_WORK.name], [step.name for step in ADVISE_STEPS.values()]

DISCOVERY_FLOW = Flow(
    name=records.DISCOVERY,
    first_state=DISCOVERING,
    first_work=FIND_NEXT_WORK.work,
    gates=[gate for gate in GATES if gate != gates.RELEASE],
    ends=(records.LAUNCHED, records.CONCLUDED),
    announced=(records.LAUNCHED, records.CONCLUDED),
    takes_an_answer=lambda ticket: True,  # every later prompt has it
    table=(
        Transition(_OPEN, records.DiscoveryResumed, on_resumed),
        Transition([DISCOVERING], records.DiscoveryFilesSynced, on_files_synced, _FINDER),
        Transition([DISCOVERING], records.GovernanceAdopted, on_rules_adopted, _FINDER),
        Transition([DISCOVERING], records.ArtifactAssigned, on_assigned, _FINDER),
        Transition([DISCOVERING], records.ArtifactWritten, on_written, [*WRITE_STEPS, *_FINDER]),
        Transition([DISCOVERING], records.StorySentBack, on_sent_back, WRITE_STEPS),
        Transition([DISCOVERING], records.QuestionAsked, on_asked, _FINDER),
        Transition([ASKING], Decided, on_answered),
        Transition([DISCOVERING], records.GateReached, on_gate_reached, _FINDER),
        Transition([DISCOVERING], records.AdviceGiven, on_advised, _ADVISERS),
        Transition([PROPOSED], Decided, on_decided),
        Transition([PROPOSED], records.StoryApproved, on_story_approved),
        Transition([DISCOVERING], records.ChildTicketsReserved, on_children_reserved, _FINDER),
        Transition([DISCOVERING], records.ChildTicketsAwaited, on_children_awaited, _FINDER),
        Transition([DISCOVERING], records.ChildFailed, on_child_failed, _FINDER),
        Transition([DISCOVERING], records.DiscoveryEnded, on_ended, _FINDER),
        Transition([DISCOVERING], Blocked, on_blocked, WRITE_STEPS),
        Transition([DELIVERING, BLOCKED], BudgetExhausted, on_budget_exhausted),
    ),
)
STEPS: tuple[Step, ...] = (FIND_NEXT_WORK, *WRITE_STEPS.values(), *ADVISE_STEPS.values())
