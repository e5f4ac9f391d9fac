"""What a ticket has stored for people to read. Retention may have dropped any of it."""

from functools import cached_property
from typing import Any

from harness.base.record import Record
from harness.store.ledger import StepUsage
from harness.store.shared import SharedStore
from harness.tickets.change import review_subject
from harness.tickets.checkpoint import Checkpoint
from harness.tickets.events import PromptStored
from harness.tickets.ticket import MAX_PATCH_BYTES, Decision, Ticket
from nexus.features.discovery.state import report as discoveries
from nexus.features.discovery.state.records import DISCOVERY
from nexus.features.discovery.state.report import DiscoverySummary
from nexus.features.goals.report import GoalReport, build_goal_report
from nexus.features.goals.state import GoalState, is_goal
from nexus.features.learning.benchmark.runs import BenchmarkReport, build_run_report
from nexus.views.summaries import TicketSummary, change_of, summarise
from sentinel.review import Review


class PromptView(Record):
    step: str
    hash: str
    library: str = ""  # a commit. With none, the shipped one
    sources: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    text: str | None = None


class TicketDiff(Record):
    base: str
    head: str
    patch: str | None
    is_whole: bool


class TicketDetails(TicketSummary):
    body: str
    head: str
    contract: str | None
    review: dict[str, Any] | None
    withheld: str | None
    feedback: tuple[str, ...]
    decisions: list[Decision]
    steps: list[StepUsage]
    prompts: list[PromptView]
    account: GoalReport | None  # of a goal or a tweak
    discovery: DiscoverySummary | None
    library: str  # the commit that it is pinned to
    benchmark: str | None  # of a change to the library
    run: BenchmarkReport | None


class TicketDetailsReader:
    def __init__(self, store: SharedStore, ticket: Ticket) -> None:
        self._store, self.ticket, self.change = store, ticket, change_of(ticket)
        self._outcome = self.change.review or self.change.evidence

    @property
    def has_expired_blobs(self) -> bool:
        blobs = [self.change.contract, self._outcome.review if self._outcome else ""]
        return any(self._read_blob(blob) is None for blob in blobs if blob)

    @property
    def is_review_current(self) -> bool:
        return self._outcome is not None and self._outcome.subject == review_subject(self.ticket)

    @cached_property
    def review(self) -> Review | None:
        stored = self._read_text(self._outcome.review) if self._outcome else None
        return Review.model_validate_json(stored) if stored else None

    @property
    def frozen_edits(self) -> str | None:
        """The diff that came with an amended contract. Once there is a review, that has it."""
        edits = self.change.frozen_edits
        return self._read_text(edits.diff) if edits and not self.is_review_current else None

    @property
    def checkpoints(self) -> list[Checkpoint]:
        return self._store.checkpoints.list_for(self.ticket)

    @cached_property
    def discovery(self) -> discoveries.DiscoveryReport | None:
        return (
            discoveries.DiscoveryReport(self._store, self.ticket)
            if self.ticket.flow == DISCOVERY
            else None
        )

    def details(self, *, with_prompts: bool = False) -> TicketDetails:
        """Without `with_prompts`, a prompt's text is None."""
        store, ticket = self._store, self.ticket
        [brief] = summarise(store, [ticket])
        stored = [entry.data for entry in store.journal.read(ticket) if entry.kind == "prompted"]
        prompts = [
            PromptView(hash=event.prompt, **event.model_dump(exclude={"prompt"}))
            for event in map(PromptStored.model_validate, stored)
        ]
        is_withheld = ticket.gate is not None and ticket.gate.name == "push"
        return TicketDetails(
            **dict(brief),
            body=ticket.body,
            head=ticket.commits.head,
            contract=self._read_text(self.change.contract),
            review=self.review.as_json() if self.review else None,
            withheld=self._read_text(self.change.withheld) if is_withheld else None,
            feedback=ticket.feedback,
            decisions=store.tickets.decisions(ticket),
            steps=store.ledger.by_step([ticket])[0],
            prompts=[p.replace(text=self._read_text(p.hash)) for p in prompts]
            if with_prompts
            else prompts,
            account=build_goal_report(store, ticket) if is_goal(ticket) else None,
            discovery=self.discovery.summary() if self.discovery else None,
            library=ticket.library.commit,
            benchmark=self.change.benchmark or None,
            run=build_run_report(ticket),
        )

    def diff(self) -> TicketDiff:
        commits = self.ticket.commits
        patch = self._read_blob(commits.patch)
        return TicketDiff(
            base=commits.base,
            head=commits.head,
            patch=None if patch is None else patch.decode(errors="replace"),
            is_whole=patch is not None and len(patch) <= MAX_PATCH_BYTES,
        )

    def picture(self, blob: str) -> bytes | None:
        """Only those of a goal's evidence, which were seen to be PNG files."""
        goal = GoalState.of(self.ticket) if is_goal(self.ticket) else None
        return self._read_blob(blob) if goal and blob in goal.pictures else None

    def _read_blob(self, blob: str) -> bytes | None:
        return self._store.blobs(self.ticket.tenant).find(blob) if blob else None

    def _read_text(self, blob: str) -> str | None:
        content = self._read_blob(blob)
        return None if content is None else content.decode(errors="replace")
