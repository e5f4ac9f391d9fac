"""Run the critic on one change for `review`: the usual step, on a throwaway store."""

from harness.base.settings import Settings
from harness.config.registry import Registry
from harness.contracts.contract import Contract
from harness.tickets.change import ChangeState, ReviewOutcome, review_subject
from harness.tickets.events import Submitted
from harness.tickets.evidence import Finding
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import SavedCommits, Ticket
from nexus.changes.review_only import LOCAL_REVIEW
from nexus.cli.foreground import show_progress
from nexus.cli.scratch_engine import open_scratch_engine
from nexus.daemon.foreground import run_until_idle
from sentinel.review import Review


def run_critic(
    settings: Settings,
    registry: Registry,
    tenant: Tenant,
    tip: str,
    contract: Contract | None,
    review: Review,
) -> Review:
    with open_scratch_engine(settings, registry, tenant) as engine:
        store, blobs = engine.store, engine.store.blobs(tenant.name)
        name = store.tickets.next_id()
        change = ChangeState(contract=blobs.put(contract.text.encode(), name) if contract else "")
        ticket = Ticket(
            id=name,
            tenant=tenant.name,
            flow=LOCAL_REVIEW.name,
            title="Review this change",
            base=tenant.base,
            branch="under-review",
            pinned=tip,
            commits=SavedCommits(base=review.base, head=review.head),
        ).with_flow_data(change)
        evidence = ReviewOutcome(
            subject=review_subject(ticket),
            verdict=review.mechanical_verdict,
            review=blobs.put(review.model_dump_json().encode(), name),
        )
        ticket = ticket.with_flow_data(change.replace(evidence=evidence))
        ticket = engine.apply(ticket, Submitted(), "review")
        with show_progress(stderr=True) as observe:
            [ticket] = run_until_idle(engine, [ticket], observe)
        if verdict := ChangeState.of(ticket).review:
            return Review.model_validate_json(blobs.get(verdict.review))
    no_verdict = Finding(
        code="no-critic-verdict",
        severity="needs_human",
        message=f"The critic gave no verdict. {ticket.public_reason}".strip(),
        detail="" if ticket.reason == ticket.public_reason else ticket.reason,
    )
    return review.replace(found=(*review.found, no_verdict))
