"""From the plan to the hand-over."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.lifecycle.flow import block, finish, proceed
from harness.records import change as happened
from harness.records.change import Change
from harness.records.events import Decided
from harness.records.reason import public
from harness.records.registry import Registry
from harness.records.ticket import FAILED, Gate, Ticket
from harness.text import count, one_line
from nexus.flows.change.moves import (
    hearing,
    noting,
    require,
    still_open,
)
from sentinel.steps import REVIEW_PLAN, VERIFY


def contract_proposed(
    ticket: Ticket, event: happened.ContractProposed, registry: Registry
) -> Ticket:
    amends = ticket.state != "planning"
    ticket = noting(
        ticket,
        contract=event.contract,
        red=None,
        earlier_red=Change.of(ticket).red_proofs,
        frozen_edits=event.frozen_edits,
    )
    ticket = ticket.but(feedback=(), claims=event.files)
    gate = Gate(name="planning", subject=event.contract)
    if amends:
        ticket = ticket.struck("amendments")
        if ticket.strikes["amendments"] > registry.limits.plan_rounds:
            why = f"FORGE has amended its contract {count(ticket.strikes['amendments'], 'time')}."
            return block(ticket, public(why), "planning", REVIEW_PLAN.work, gate)
    return proceed(ticket, "planning", REVIEW_PLAN.work, gate)


def plan_decided(ticket: Ticket, event: Decided, registry: Registry) -> Ticket:
    decision, change = event.decision, Change.of(ticket)
    ticket = hearing(ticket, event)
    if decision.outcome == "approve":
        ticket = noting(ticket, approved_contract=decision.subject).but(feedback=change.findings)
        return proceed(ticket, "building", BUILD.work)
    ticket = ticket.but(feedback=(decision.notes or f"{decision.actor} rejected this plan.",))
    if not decision.person:
        ticket = ticket.struck("plan_rounds")
        if ticket.strikes["plan_rounds"] >= registry.limits.plan_rounds:
            times = count(ticket.strikes["plan_rounds"], "time")
            why = f"The plan was sent back {times}. The last: {one_line(decision.notes, 600)}"
            return block(ticket, public(why), "planning", PLAN.work, ticket.gate)
    return proceed(ticket, "planning", PLAN.work)


def abandoned(ticket: Ticket, _: happened.Abandoned, __: Registry) -> Ticket:
    return finish(ticket, FAILED, public(still_open(Change.of(ticket).findings)))


def phase_set(ticket: Ticket, event: happened.PhaseSet, _: Registry) -> Ticket:
    return ticket.but(state=event.phase)


def red_proved(ticket: Ticket, event: happened.RedProved, _: Registry) -> Ticket:
    return noting(ticket, red=event.proof)


def offered(ticket: Ticket, event: happened.Offered, _: Registry) -> Ticket:
    require(event.head == ticket.commits.head, "Only the ticket's head can be published.")
    earlier = (head for head in Change.of(ticket).offered if head != event.head)
    return noting(ticket, title=event.title, offered=(*earlier, event.head))


def pr_opened(ticket: Ticket, event: happened.PullRequestOpened, _: Registry) -> Ticket:
    return noting(ticket, pr=event.pr, offered=(), withheld="")


def handed_off(ticket: Ticket, event: happened.HandedOff, _: Registry) -> Ticket:
    change = Change.of(ticket)
    on_offer = change.is_ours(event.head) and ticket.commits.head == event.head
    require(on_offer, "Only the head that was offered can be handed over.")
    work = f"{ticket.commits.base}:{event.tree}:{change.contract}"
    if work == change.handed_over and ticket.strikes.get("returns"):
        said = f" FORGE says: {one_line(event.notes, 600)}" if event.notes else ""
        why = f"The revision changed nothing. Still open: {still_open(change.findings)}{said}"
        return block(ticket, public(why), "revising", REVISE.work)
    ticket = noting(ticket, handed_over=work, notes=event.notes).but(feedback=())
    return proceed(ticket, "review_ready", VERIFY.work)
