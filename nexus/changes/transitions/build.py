"""Transitions from the plan to FORGE's handoff."""

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.base.text import one_line, pluralise
from harness.config.registry import Registry
from harness.tickets import change_events
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.events import Decided
from harness.tickets.flow import advance, block, finish, schedule_step, wait_at_gate
from harness.tickets.ticket import FAILED, Gate, Ticket, public_reason
from nexus.changes.transitions import common, explanations
from nexus.changes.transitions.common import require, update_change
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY


def on_contract_proposed(
    ticket: Ticket, event: change_events.ContractProposed, registry: Registry
) -> Ticket:
    if not event.keeps_red:
        ticket = update_change(ticket, red=None, earlier_red=ChangeState.of(ticket).red_proofs)
    ticket = update_change(
        ticket,
        contract=event.contract,
        approved_by_code=False,
        frozen_edits=event.frozen_edits,
        amendment_reason=event.reason,
    )
    ticket = ticket.replace(feedback=(), claims=event.files)
    gate = Gate(name="planning", subject=event.contract)
    if ticket.state != "planning":
        ticket = ticket.increment("amendments")
        if (times := ticket.strikes["amendments"]) > registry.limits.plan_rounds:
            why = f"FORGE has amended its contract {pluralise(times, 'time')}."
            return block(ticket, public_reason(why), "planning", REVIEW_PLAN.work, gate)
    return advance(ticket, "planning", REVIEW_PLAN.work, gate)


def on_contract_approved(
    ticket: Ticket, event: change_events.ContractApproved, _: Registry
) -> Ticket:
    change, contract, running = ChangeState.of(ticket), event.decision.subject, ticket.work
    assert running is not None
    ticket = update_change(
        ticket.replace(claims=event.files),
        contract=contract,
        approved_contract=contract,
        approved_by_code=event.is_unread,
        code_approvals=change.code_approvals + 1,
    )
    if running.step != PLAN.name:
        return ticket if event.in_attempt else schedule_step(ticket, running)
    ticket = ticket.replace(feedback=change.findings)
    if not event.in_attempt:
        return advance(ticket, "building", BUILD.work)
    work = BUILD.work.replace(fence=running.fence, worker=running.worker)
    return ticket.replace(state="building", work=work, setback="")


def on_build_restarted(ticket: Ticket, _: change_events.BuildRestarted, __: Registry) -> Ticket:
    assert ticket.work is not None
    return schedule_step(ticket, ticket.work)


def request_late_plan_review(ticket: Ticket) -> Ticket:
    """Have SENTINEL read a contract that code approved, since the change is not small after all."""
    gate = Gate(name="planning", subject=ChangeState.of(ticket).contract)
    ticket = update_change(ticket, approved_contract="", approved_by_code=False)
    return advance(ticket, "planning", REVIEW_PLAN.work, gate)


def on_plan_decided(ticket: Ticket, event: Decided, registry: Registry) -> Ticket:
    decision, change = event.decision, ChangeState.of(ticket)
    ticket = common.record_guidance(ticket, event)
    if decision.outcome == "approve" and not decision.person and _needs_a_person(ticket, registry):
        what = "amended plan" if change.approved_contract else "plan"
        why = f"SENTINEL approves the {what}, which is built once you do too."
        gate = Gate(name="planning", subject=change.contract)
        return wait_at_gate(ticket, "planning", gate, public_reason(why))
    if decision.outcome == "approve":
        ticket = update_change(ticket, approved_contract=decision.subject)
        if common.is_current(change.evidence, review_subject(ticket)) and not change.review:
            return advance(ticket, "review_ready", REVIEW.work)  # it was read after its build
        return advance(ticket.replace(feedback=change.findings), "building", BUILD.work)
    ticket = ticket.replace(feedback=(decision.notes or f"{decision.actor} rejected this plan.",))
    if not decision.person:
        ticket = ticket.increment("plan_rounds")
        if ticket.strikes["plan_rounds"] >= registry.limits.plan_rounds:
            times = pluralise(ticket.strikes["plan_rounds"], "time")
            why = f"The plan was sent back {times}. The last: {one_line(decision.notes, 600)}"
            return block(ticket, public_reason(why), "planning", PLAN.work, ticket.gate)
    return advance(ticket, "planning", PLAN.work)


def _needs_a_person(ticket: Ticket, registry: Registry) -> bool:
    """A goal's tickets run unattended, under the plan that a person approved for the goal."""
    return registry.plan.approval == "human" and not (ticket.is_bound or ticket.trial)


def on_docs_rejected(ticket: Ticket, _: change_events.DocsChangeRejected, __: Registry) -> Ticket:
    why = common.summarise_findings(ChangeState.of(ticket).findings)
    return finish(ticket, FAILED, public_reason(why))


def on_phase_set(ticket: Ticket, event: change_events.PhaseSet, _: Registry) -> Ticket:
    return ticket.replace(state=event.phase)


def on_red_proved(ticket: Ticket, event: change_events.RedProved, _: Registry) -> Ticket:
    return update_change(ticket, red=event.proof)


def on_push_started(ticket: Ticket, event: change_events.PushStarted, _: Registry) -> Ticket:
    require(event.head == ticket.commits.head, "Only the ticket's head can be published.")
    change = ChangeState.of(ticket)
    earlier = (head for head in change.offered if head != event.head)
    title = change.title if change.adopted else event.title
    return update_change(ticket, title=title, offered=(*earlier, event.head))


def on_pr_opened(ticket: Ticket, event: change_events.PullRequestOpened, _: Registry) -> Ticket:
    return update_change(ticket, pr=event.pr, offered=(), withheld="")


def require_offered(ticket: Ticket, event: change_events.HandedOff) -> None:
    was_pushed = ChangeState.of(ticket).is_ours(event.head) and ticket.commits.head == event.head
    require(was_pushed, "Only the head that was offered can be handed over.")


def _describe_work(ticket: Ticket, event: change_events.HandedOff) -> str:
    return f"{ticket.commits.base}:{event.tree}:{ChangeState.of(ticket).contract}"


def is_same_work(ticket: Ticket, event: change_events.HandedOff) -> bool:
    return _describe_work(ticket, event) == ChangeState.of(ticket).handed_over


def on_handed_off(ticket: Ticket, event: change_events.HandedOff, _: Registry) -> Ticket:
    require_offered(ticket, event)
    change, work = ChangeState.of(ticket), _describe_work(ticket, event)
    if event.guidance_read is not None and (unread := ticket.guidance[event.guidance_read :]):
        return common.revise_on_request(update_change(ticket, notes=event.notes), unread)
    is_unchanged = is_same_work(ticket, event)
    # The person who wrote on a thread must read the answer and decide again.
    is_answered = bool(change.open_threads) and all(each.reply for each in change.open_threads)
    ticket = common.close_threads(ticket, event.head)
    if (
        is_unchanged
        and ticket.strikes.get("returns")
        and not (change.owes_explanation or is_answered)
    ):
        notes = f" FORGE says: {one_line(event.notes, 600)}" if event.notes else ""
        still_open = common.summarise_findings(change.findings)
        why = f"The revision changed nothing. Still open: {still_open}{notes}"
        return block(ticket, public_reason(why), "revising", REVISE.work)
    ticket = explanations.record_handoff(ticket, event.head, event.notes, is_unchanged=is_unchanged)
    ticket = update_change(ticket, handed_over=work, notes=event.notes).replace(feedback=())
    return advance(ticket, "review_ready", VERIFY.work)
