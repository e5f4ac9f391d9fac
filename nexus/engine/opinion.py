"""Ask the critic about one change, outside any tenant's work.

It takes the usual attempt runner, on a store of its own that is thrown away afterwards.
"""

import tempfile

from harness.records.change import ChangeState, ReviewOutcome, review_subject
from harness.records.contract import Contract
from harness.records.events import Submitted
from harness.records.evidence import Finding
from harness.records.registry import Registry
from harness.records.tenant import Tenant
from harness.records.ticket import SavedCommits, Ticket
from harness.settings import Settings
from harness.steps.catalog import Engine
from harness.store.connection import open_store
from nexus.engine.batch import ProgressCallback, run_until_idle
from nexus.engine.start import open_engine
from nexus.flows.catalog import CATALOG
from nexus.flows.opinion import LOCAL_REVIEW
from sentinel.review import Review


def run_critic(
    settings: Settings,
    registry: Registry,
    tenant: Tenant,
    tip: str,
    contract: Contract | None,
    review: Review,
    observe: ProgressCallback,
) -> Review:
    library = None
    if settings.library.exists():
        with open_engine(settings) as own:
            library = own.store.library.get_active()
    with (
        tempfile.TemporaryDirectory(prefix="openflows-") as scratch,
        open_store(Settings({"OPENFLOWS_HOME": scratch})) as store,
    ):
        platform, blobs = Engine(settings, registry, CATALOG, store), store.blobs(tenant.name)
        store.tenants.add(tenant)
        if library:
            store.library.activate(*library, is_current=lambda: True)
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
        ticket = platform.apply(
            ticket.with_flow_data(change.replace(evidence=evidence)), Submitted(), "review"
        )
        [ticket] = run_until_idle(platform, [ticket], observe)
        if verdict := ChangeState.of(ticket).review:
            return Review.model_validate_json(blobs.get(verdict.review))
    silence = Finding(
        code="no-critic-verdict",
        severity="needs_human",
        message=f"The critic gave no verdict. {ticket.public_reason}".strip(),
        detail="" if ticket.reason == ticket.public_reason else ticket.reason,
    )
    return review.replace(found=(*review.found, silence))
