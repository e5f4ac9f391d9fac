"""Ask the critic about one change, outside any tenant's work.

It takes the usual attempt runner, on a store of its own that is thrown away afterwards.
"""

import tempfile

from harness.records.change import Change, Judgement, subject_of
from harness.records.contract import Contract
from harness.records.events import Submitted
from harness.records.evidence import Finding
from harness.records.registry import Registry
from harness.records.tenant import Tenant
from harness.records.ticket import Commits, Ticket
from harness.settings import Settings
from harness.steps.catalog import Platform
from harness.store.connection import open_store
from nexus.engine.batch import Observer, work_through
from nexus.engine.start import open_platform
from nexus.flows.catalog import CATALOG
from nexus.flows.opinion import OPINION
from sentinel.review import Review


def with_the_critic(
    settings: Settings,
    registry: Registry,
    tenant: Tenant,
    tip: str,
    contract: Contract | None,
    review: Review,
    observe: Observer,
) -> Review:
    library = None
    if settings.library.exists():
        with open_platform(settings) as own:
            library = own.store.library.in_force()
    with (
        tempfile.TemporaryDirectory(prefix="openflows-") as scratch,
        open_store(Settings({"OPENFLOWS_HOME": scratch})) as store,
    ):
        platform, blobs = Platform(settings, registry, CATALOG, store), store.blobs(tenant.name)
        store.tenants.add(tenant)
        if library:
            store.library.adopt(*library, is_current=lambda: True)
        name = store.tickets.next_id()
        change = Change(contract=blobs.put(contract.text.encode(), name) if contract else "")
        ticket = Ticket(
            id=name,
            tenant=tenant.name,
            flow=OPINION.name,
            title="Review this change",
            base=tenant.base,
            branch="under-review",
            pinned=tip,
            commits=Commits(base=review.base, head=review.head),
        ).knowing(change)
        evidence = Judgement(
            subject=subject_of(ticket),
            verdict=review.mechanical_verdict,
            review=blobs.put(review.model_dump_json().encode(), name),
        )
        ticket = platform.apply(
            ticket.knowing(change.but(evidence=evidence)), Submitted(), "review"
        )
        [ticket] = work_through(platform, [ticket], observe)
        if verdict := Change.of(ticket).review:
            return Review.model_validate_json(blobs.get(verdict.review))
    silence = Finding(
        code="no-critic-verdict",
        severity="needs_human",
        message=f"The critic gave no verdict. {ticket.public_reason}".strip(),
        detail="" if ticket.reason == ticket.public_reason else ticket.reason,
    )
    return review.but(found=(*review.found, silence))
