"""The life of a code change.

    queued -> planning -> building -> testing -> review_ready -> approved -> merging -> merged
                ^   | plan gate          ^            |                        |
                +---+                    +- revising <+------------------------+

Evidence and approvals name their subject, a commit and a contract. Nothing here has to remember
to void them: once the subject changes, they are about something else.
"""

from typing import Any

from forge_agent.steps import BUILD, PLAN, REVISE
from harness.errors import Refusal
from harness.lifecycle.flow import Flow, Row, block, finish, proceed, wait
from harness.lifecycle.transition import cancelled, retried
from harness.records import change as happened
from harness.records.change import Change, Judgement, subject_of
from harness.records.events import Blocked, Cancelled, Decided, Retried
from harness.records.evidence import worst
from harness.records.registry import Registry
from harness.records.ticket import BLOCKED, QUEUED, Gate, Ticket
from harness.text import count, one_line
from nexus.engine.merge import MERGE
from sentinel.steps import REVIEW, REVIEW_PLAN, VERIFY

BY_POLICY = "merge.approval"


def is_cleared(ticket: Ticket) -> bool:
    """Does every level vouch for this very commit under this very contract?"""
    change, subject = Change.of(ticket), subject_of(ticket)
    return (
        change.approved_contract == change.contract != ""
        and _stands(change.evidence, subject)
        and _stands(change.review, subject)
        and change.approval == subject
    )


def _stands(judgement: Judgement | None, subject: str) -> bool:
    return judgement is not None and judgement.subject == subject and judgement.verdict != "reject"


def _noting(ticket: Ticket, **facts: Any) -> Ticket:
    return ticket.knowing(Change.of(ticket).but(**facts))


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Refusal(otherwise)


def _contract_proposed(
    ticket: Ticket, event: happened.ContractProposed, registry: Registry
) -> Ticket:
    amends = ticket.state != "planning"
    ticket = _noting(ticket, contract=event.contract, red=None).but(feedback=())
    gate = Gate(name="planning", subject=event.contract)
    if amends:
        ticket = ticket.struck("amendments")
        if ticket.strikes["amendments"] > registry.limits.plan_rounds:
            why = f"FORGE has amended its contract {count(ticket.strikes['amendments'], 'time')}."
            return block(ticket, why, "planning", REVIEW_PLAN.work, gate)
    return proceed(ticket, "planning", REVIEW_PLAN.work, gate)


def _plan_decided(ticket: Ticket, event: Decided, registry: Registry) -> Ticket:
    decision, change = event.decision, Change.of(ticket)
    ticket = _hearing(ticket, event)
    if decision.outcome == "approve":
        ticket = _noting(ticket, approved_contract=decision.subject).but(feedback=change.findings)
        return proceed(ticket, "building", BUILD.work)
    ticket = ticket.but(feedback=(decision.notes or f"{decision.actor} rejected this plan.",))
    if not decision.person:
        ticket = ticket.struck("plan_rounds")
        if ticket.strikes["plan_rounds"] >= registry.limits.plan_rounds:
            times = count(ticket.strikes["plan_rounds"], "time")
            why = f"The plan was sent back {times}. The last: {one_line(decision.notes, 600)}"
            return block(ticket, why, "planning", PLAN.work, ticket.gate)
    return proceed(ticket, "planning", PLAN.work)


def _hearing(ticket: Ticket, event: Decided) -> Ticket:
    decision = event.decision
    if not (decision.person and decision.notes):
        return ticket
    said = f"{decision.actor}, at the {decision.gate} gate ({decision.outcome}): {decision.notes}"
    return ticket.but(guidance=(*ticket.guidance, said))


def _phase_set(ticket: Ticket, event: happened.PhaseSet, _: Registry) -> Ticket:
    return ticket.but(state=event.phase)


def _red_proved(ticket: Ticket, event: happened.RedProved, _: Registry) -> Ticket:
    return _noting(ticket, red=event.proof)


def _pr_opened(ticket: Ticket, event: happened.PullRequestOpened, _: Registry) -> Ticket:
    return _noting(ticket, pr=event.pr)


def _handed_off(ticket: Ticket, event: happened.HandedOff, _: Registry) -> Ticket:
    change = Change.of(ticket)
    published = change.pr is not None and change.pr.head == ticket.commits.head == event.head
    _require(published, "Only the published head can be handed over.")
    work = f"{event.tree}:{change.contract}"
    if work == change.handed_over and ticket.strikes.get("returns"):
        said = f" FORGE says: {one_line(event.notes, 600)}" if event.notes else ""
        why = f"The revision changed nothing. Still open: {_open(change.findings)}{said}"
        return block(ticket, why, "revising", REVISE.work)
    ticket = _noting(ticket, handed_over=work, notes=event.notes).but(feedback=())
    return proceed(ticket, "review_ready", VERIFY.work)


def _verified(ticket: Ticket, event: happened.Verified, registry: Registry) -> Ticket:
    judgement = event.judgement
    _require(judgement.subject == subject_of(ticket), "That evidence is about other work.")
    ticket = _noting(ticket, evidence=judgement, review=None, approval="")
    if judgement.verdict == "reject":
        return _send_back(ticket, judgement.feedback, registry)
    return proceed(ticket, "review_ready", REVIEW.work)


def _reviewed(ticket: Ticket, event: happened.Reviewed, registry: Registry) -> Ticket:
    change, subject = Change.of(ticket), subject_of(ticket)
    _require(event.judgement.subject == subject, "That review is about other work.")
    _require(_stands(change.evidence, subject), "No evidence stands for this commit.")
    assert change.evidence is not None
    judgement = event.judgement.but(
        verdict=worst([event.judgement.verdict, change.evidence.verdict])
    )
    ticket = _noting(ticket, review=judgement, observed=judgement.review, findings=())
    if judgement.verdict == "reject":
        return _send_back(ticket, judgement.feedback, registry)
    if judgement.verdict == "needs_human":
        why = f"SENTINEL needs your judgement: {judgement.reason}"
        return block(ticket, why, "review_ready", None, Gate(name="review", subject=subject))
    if approver := change.standing_approver or (registry.merge.approval == "auto" and BY_POLICY):
        return _to_the_queue(ticket, approver)
    return wait(ticket, "approved", Gate(name="merge", subject=subject), "SENTINEL approves.")


def _person_decided(ticket: Ticket, event: Decided, _: Registry) -> Ticket:
    decision = event.decision
    _require(decision.person, f"Only a person decides the {decision.gate} gate.")
    if decision.outcome == "approve":
        return _to_the_queue(ticket, decision.actor)
    findings = (decision.notes or f"{decision.actor} rejected this change.",)
    ticket = _reopened(_hearing(ticket, event), findings)
    if not decision.notes:
        # FORGE would only be guessing, at the maintainer's expense.
        why = f"{decision.actor} rejected it without notes. What should change?"
        return block(ticket, why, "revising", REVISE.work)
    return proceed(ticket, "revising", REVISE.work)


def _approved_in_advance(ticket: Ticket, event: happened.ApprovedInAdvance, _: Registry) -> Ticket:
    ticket = _noting(ticket, standing_approver=event.actor)
    return _to_the_queue(ticket, event.actor) if ticket.state == "approved" else ticket


def _to_the_queue(ticket: Ticket, approver: str) -> Ticket:
    ticket = _noting(ticket, approval=subject_of(ticket), approver=approver)
    _require(is_cleared(ticket), f"{ticket.id} has no current evidence to approve.")
    return proceed(ticket, "merging", MERGE.work.but(lock=f"{ticket.tenant}/{ticket.base}"))


def _landing(ticket: Ticket, event: happened.Landing, _: Registry) -> Ticket:
    _require(is_cleared(ticket) and event.subject == subject_of(ticket), "It is not cleared.")
    return _noting(ticket, landing=event.commit)


def _merged(ticket: Ticket, event: happened.Merged, _: Registry) -> Ticket:
    _require(is_cleared(ticket), "It is not cleared.")
    why = f"Merged into {ticket.base} as {event.commit[:10]}."
    return finish(_noting(ticket, landing=event.commit), "merged", why)


def _rules_changed(ticket: Ticket, _: happened.RulesChanged, __: Registry) -> Ticket:
    return proceed(_noting(ticket, approval="", landing=""), "review_ready", VERIFY.work)


def _merge_blocked(ticket: Ticket, event: Blocked, _: Registry) -> Ticket:
    return block(_noting(ticket, landing=""), event.reason, ticket.state, ticket.work)


def _cancelled_while_merging(ticket: Ticket, event: Cancelled, _: Registry) -> Ticket:
    too_late = f"{ticket.id} is landing and may be merged already. `openflows run` settles it."
    _require(not Change.of(ticket).landing, too_late)
    return cancelled(ticket, event)


def _returned(ticket: Ticket, event: happened.Returned, registry: Registry) -> Ticket:
    ticket = ticket.but(commits=ticket.commits.but(merge_in=event.tip))
    return _send_back(ticket, event.feedback, registry)


def _send_back(ticket: Ticket, findings: tuple[str, ...], registry: Registry) -> Ticket:
    """Running out of rounds blocks. It never approves."""
    ticket = _reopened(ticket, findings).struck("review_rounds")
    rounds = ticket.strikes["review_rounds"]
    if rounds < registry.limits.review_rounds:
        return proceed(ticket, "revising", REVISE.work)
    why = f"Not approved in {count(rounds, 'round')}. Still open: {_open(findings)}"
    return block(ticket, why, "revising", REVISE.work)


def _reopened(ticket: Ticket, findings: tuple[str, ...]) -> Ticket:
    ticket = _noting(ticket, findings=findings, approval="", landing="").struck("returns")
    return ticket.but(round=ticket.round + 1, feedback=findings)


def _open(findings: tuple[str, ...]) -> str:
    return " ".join(one_line(finding.partition("\n")[0], 300) for finding in findings[:3])


def _retried(ticket: Ticket, event: Retried, _: Registry) -> Ticket:
    """`--fresh` doubts the results, so work that they rejected is checked again as it stands."""
    evidence = Change.of(ticket).evidence
    ticket = retried(ticket, event)
    doubted = evidence and evidence.verdict == "reject" and evidence.subject == subject_of(ticket)
    if event.fresh and doubted and ticket.work and ticket.work.step == REVISE.name:
        ticket = proceed(ticket, "review_ready", VERIFY.work)
    return _noting(ticket, observed="") if event.fresh else ticket


_AT_WORK = ("building", "testing", "revising")
_BUILDING = (BUILD.name, REVISE.name)
_LIVE = (QUEUED, "planning", *_AT_WORK, "review_ready", "approved", "merging", BLOCKED)

CHANGE = Flow(
    name="change",
    first_state="planning",
    first_work=PLAN.work,
    gates=("planning", "review", "merge"),
    table=(
        Row(["planning"], happened.ContractProposed, _contract_proposed, [PLAN.name]),
        Row(["planning"], Decided, _plan_decided),
        Row(_AT_WORK, happened.PhaseSet, _phase_set, _BUILDING),
        Row(_AT_WORK, happened.RedProved, _red_proved, _BUILDING),
        Row(_AT_WORK, happened.PullRequestOpened, _pr_opened, _BUILDING),
        Row(_AT_WORK, happened.ContractProposed, _contract_proposed, _BUILDING),
        Row(_AT_WORK, happened.HandedOff, _handed_off, _BUILDING),
        Row(["review_ready"], happened.Verified, _verified, [VERIFY.name]),
        Row(["review_ready"], happened.Reviewed, _reviewed, [REVIEW.name]),
        Row(["review_ready", "approved"], Decided, _person_decided),
        Row(["merging"], happened.Landing, _landing, [MERGE.name]),
        Row(["merging"], happened.Merged, _merged, [MERGE.name]),
        Row(["merging"], happened.Returned, _returned, [MERGE.name]),
        Row(["merging"], happened.RulesChanged, _rules_changed, [MERGE.name]),
        Row(["merging"], Blocked, _merge_blocked, [MERGE.name]),
        Row(["merging"], Cancelled, _cancelled_while_merging),
        Row(_LIVE, happened.ApprovedInAdvance, _approved_in_advance),
        Row([BLOCKED], Retried, _retried),
    ),
)
