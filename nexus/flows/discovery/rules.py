"""What each event does to a discovery. No step can get past a gate that a person has not opened."""

from collections.abc import Iterable
from typing import Any

from harness.errors import Refusal
from harness.lifecycle.flow import block, finish, proceed, wait, wait_for_tickets
from harness.records.events import Blocked, Capped, Decided
from harness.records.reason import public
from harness.records.registry import Registry
from harness.records.ticket import PLATFORM, Decision, Gate, Ticket
from harness.text import count, listing, one_line
from nexus.flows.discovery import facts as happened
from nexus.flows.discovery.agenda import TAKE_STOCK
from nexus.flows.discovery.facts import Project, Ruling
from nexus.flows.discovery.governance import GATES, ITERATION, Outcome, decided_at
from nexus.flows.discovery.kinds import FIXED, PERSON, of_a_story, slot_of
from nexus.flows.discovery.revising import with_notes
from nexus.flows.discovery.staleness import statuses
from nexus.flows.discovery.writing import ADVISING, WRITING

AT_WORK, ASKING, AT_A_GATE, DELIVERING = "discovering", "asking", "proposed", "delivering"
RAISE_THE_BUDGET = "openflows discover --budget USD"


def _noting(ticket: Ticket, **facts: Any) -> Ticket:
    return ticket.knowing(Project.of(ticket).but(**facts))


def _onwards(ticket: Ticket, project: Project) -> Ticket:
    ticket = ticket.knowing(project.at_rest())
    return proceed(ticket.but(wanted=()), AT_WORK, TAKE_STOCK.work)


def _require_approved(project: Project, phase: str, also: Iterable[str] = ()) -> None:
    """All that the gates before `phase` cover."""
    order, status = list(GATES), statuses(project)
    gates = {name: decided_at(s.phase, project.level, project.mode) for name, s in FIXED.items()}
    due = (name for name, gate in gates.items() if order.index(gate) < order.index(phase))
    if left := [name for name in (*due, *also) if status.get(name) != "confirmed"]:
        raise Refusal(f"No person has approved {listing(left)} as it stands.")


def resumed(ticket: Ticket, event: happened.Resumed, _: Registry) -> Ticket:
    project, work = Project.of(ticket).having(event.given), ticket.work
    project = project.but(approves_merges=event.approves_merges or project.approves_merges)
    project = project.revisiting(event.revisit)
    project = project.but(given_up_on=(*project.given_up_on, *event.once_more))
    ticket = ticket.but(goal_usd=event.budget or ticket.goal_usd, title=event.title or ticket.title)
    if work and work.worker and work.role != PLATFORM and not (event.given or event.revisit):
        return ticket.knowing(project)  # it takes stock after this step in any case
    return _onwards(ticket if work else ticket.but(strikes={}), project)


def read(ticket: Ticket, event: happened.Read, _: Registry) -> Ticket:
    return ticket.knowing(Project.of(ticket).after(event))


def adopted(ticket: Ticket, event: happened.Adopted, _: Registry) -> Ticket:
    project = Project.of(ticket)
    _require_approved(project, "evidence")
    if event.mode == "discovery-reset" != project.mode:
        project = project.revisiting("evidence")
    return ticket.knowing(project.but(level=event.level, mode=event.mode))


def assigned(ticket: Ticket, event: happened.Assigned, _: Registry) -> Ticket:
    slot = slot_of(event.artifact)
    _require_approved(Project.of(ticket), slot.phase)
    return proceed(_noting(ticket, writing=slot.name), AT_WORK, WRITING[slot.step].work)


def written(ticket: Ticket, event: happened.Written, _: Registry) -> Ticket:
    """Each artifact has attempts of its own, and each story its rounds."""
    project, slot = Project.of(ticket).having({event.name: event.artifact}), slot_of(event.name)
    has_passed = not slot.story or slot == of_a_story(slot.story)[-1]
    strikes = {} if has_passed else {"plan_rounds": ticket.strikes.get("plan_rounds", 0)}
    project = project.but(replies={}) if slot.role == PERSON else project
    return _onwards(ticket.but(strikes=strikes), project)


def objected(ticket: Ticket, event: happened.Objected, registry: Registry) -> Ticket:
    project, ticket = Project.of(ticket), ticket.struck("plan_rounds")
    notes = tuple(f"{event.role} objects: {objection}" for objection in event.objections)
    story = project.artifacts[event.story].but(redo=True, notes=notes)
    ticket = _onwards(ticket, project.having({event.story: story}))
    if (rounds := ticket.strikes["plan_rounds"]) < registry.limits.plan_rounds:
        return ticket
    why = f"{event.story} was sent back {count(rounds, 'time')}. {one_line(notes[0], 600)}"
    return block(ticket, public(why), AT_WORK, TAKE_STOCK.work)


def asked(ticket: Ticket, event: happened.Asked, _: Registry) -> Ticket:
    ticket = _noting(ticket, options=event.options)
    return wait(ticket, ASKING, Gate.asking(event.question), public(event.question))


def answered(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    project, decision = Project.of(ticket), _a_persons(event)
    reply = decision.notes.strip(" .").upper() if project.options else decision.notes
    if decision.outcome != "answer" or not reply or reply not in (project.options or [reply]):
        raise Refusal(f"Answer with one of {listing(project.options, 12) or 'your own words'}.")
    replies = project.replies | {decision.subject: reply}
    return _onwards(ticket, project.but(replies=replies, replier=decision.actor))


def gate_reached(ticket: Ticket, event: happened.GateReached, registry: Registry) -> Ticket:
    project = Project.of(ticket).but(gate=event.gate, covers=event.covers)
    _require_approved(project, event.gate)
    subject, checkpoint = project.subject(event.covers), GATES[event.gate]
    advice, role = project.advice.get(event.gate), checkpoint.adviser
    advice = advice if advice and advice.subject == subject else None
    if role and registry.agents[role].runtime != "none" and not advice:
        return proceed(ticket.knowing(project), AT_WORK, ADVISING[role].work)
    remarks = (remark for name in event.covers for remark in project.artifacts[name].remarks)
    warnings = sum(remark.level == "warning" for remark in remarks)
    lines = [
        f"The {event.gate} gate. {checkpoint.asks}",
        one_line(event.about, 600),
        f"To read: {listing(event.covers, 16)}."
        + f" {count(warnings, 'warning')}." * bool(warnings),
        one_line(str(advice or ""), 600),
    ]
    gate = Gate(name=event.gate, subject=subject)
    return wait(ticket.knowing(project), AT_A_GATE, gate, public("\n".join(filter(None, lines))))


def advised(ticket: Ticket, event: happened.Advised, _: Registry) -> Ticket:
    project = Project.of(ticket)
    advice = project.advice | {project.gate: event.advice}
    return _onwards(ticket.but(strikes={}), project.but(advice=advice))


def decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    project, decision = Project.of(ticket), _a_persons(event)
    gate, actor, notes = decision.gate, decision.actor, decision.notes
    outcome: Outcome = "reject"
    if decision.outcome == "approve":
        outcome = "approve with conditions" if notes else "approve"
        project = _confirming(project, project.covers, actor)
        condition = f"{actor} approved the {gate} gate on this condition: {notes}"
        ticket = ticket.but(guidance=(*ticket.guidance, *[condition] * bool(notes)))
    elif notes:
        due = with_notes(project, notes)
        outcome = "revise" if due.keys() <= set(project.covers) else "send back"
        project = project.having(due)
    rulings = project.rulings | {gate: Ruling(outcome=outcome, actor=actor, notes=notes)}
    ticket = _onwards(ticket, project.but(rulings=rulings))
    if outcome != "reject":
        return ticket
    why = f"{actor} rejected it at the {gate} gate. Cancel ends it; a retry opens the gate again."
    return block(ticket, public(why), AT_WORK, TAKE_STOCK.work)


def readied(ticket: Ticket, event: happened.Readied, _: Registry) -> Ticket:
    project, names = Project.of(ticket), [slot.name for slot in of_a_story(event.story)]
    actor = _a_persons(event).actor
    if project.gate != ITERATION or set(names).isdisjoint(project.covers):
        raise Refusal(f"{event.story} is not at the iteration gate.")
    if project.subject(names) != event.version:
        raise Refusal(f"{event.story} has changed since it was made ready.")
    rulings = project.rulings | {ITERATION: Ruling(outcome="approve", actor=actor)}
    return _onwards(ticket, _confirming(project, names, actor).but(rulings=rulings))


def _a_persons(event: Decided) -> Decision:
    if not event.decision.person:
        raise Refusal(f"Only a person decides the {event.decision.gate} gate. A model may advise.")
    return event.decision


def _confirming(project: Project, names: Iterable[str], person: str) -> Project:
    these = {name: project.artifacts[name] for name in names}
    return project.having(
        {n: a.but(confirmed=a.content, confirmed_by=person) for n, a in these.items()}
    )


def ordering(ticket: Ticket, event: happened.Ordering, _: Registry) -> Ticket:
    project = Project.of(ticket)
    _require_approved(project, "evidence", event.artifacts)
    these = {name: project.artifacts[name] for name in event.artifacts}
    sent = {name: a.but(sent=a.content) for name, a in these.items() if a.landed != a.content}
    return ticket.but(children=ticket.children + event.children).knowing(project.having(sent))


def awaiting(ticket: Ticket, event: happened.Awaiting, _: Registry) -> Ticket:
    ticket = ticket.but(wanted=event.tickets)
    return wait_for_tickets(ticket, DELIVERING, AT_WORK, TAKE_STOCK.work, if_one_is_held=True)


def fell_short(ticket: Ticket, event: happened.FellShort, _: Registry) -> Ticket:
    ticket = _noting(ticket, given_up_on=(*Project.of(ticket).given_up_on, event.created))
    return block(ticket, event.why, AT_WORK, TAKE_STOCK.work)


def stopped(ticket: Ticket, event: Blocked, _: Registry) -> Ticket:
    """A person may answer by editing a file, so whatever stopped, it goes on by taking stock."""
    return block(ticket, event.why, AT_WORK, TAKE_STOCK.work)


def capped(ticket: Ticket, event: Capped, _: Registry) -> Ticket:
    why = f"{event.reason} To go on: {RAISE_THE_BUDGET}"
    if ticket.work or ticket.reason == why:
        raise Refusal(f"{ticket.id} spends nothing more.")
    return block(ticket, public(why), AT_WORK, TAKE_STOCK.work)


def ended(ticket: Ticket, event: happened.Ended, _: Registry) -> Ticket:
    return finish(ticket, event.state, public(event.words))
