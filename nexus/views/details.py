"""A ticket's details: its contract, review, prompts and diff. Retention may have dropped any."""

from functools import cache, cached_property
from typing import Any

from pydantic import Field, create_model

from harness.base.record import Record
from harness.store.ledger import StepUsage
from harness.store.shared import SharedStore
from harness.tickets.change import ReviewOutcome, review_subject
from harness.tickets.checkpoint import CARRIED, Checkpoint
from harness.tickets.conclusion import Conclusion
from harness.tickets.events import JournalEntry, PromptStored
from harness.tickets.ticket import MAX_PATCH_BYTES, Decision, SavedCommits, Ticket
from nexus.protocol.responses import Response, TicketSummary
from nexus.views.diffs import StoredDiff
from nexus.views.presenters import present, presenter_types
from nexus.views.rounds import TicketRound, find_commits, list_rounds
from nexus.views.summaries import change_of, summarise
from sentinel.review import Review


class PromptView(Record):
    step: str
    hash: str
    library: str = ""  # a commit. With none, the shipped one
    sources: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    text: str | None = None


class DiffFileSummary(Record):
    path: str
    added: int | None
    removed: int | None
    can_be_shown: bool


class TicketDiff(Response):
    base: str
    head: str
    patch: str | None
    is_whole: bool
    files: list[DiffFileSummary]
    gaps: str = Field(description="What of the diff cannot be read here, if anything.")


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
    library: str  # the commit that it is pinned to
    benchmark: str | None  # of a change to the library
    conclusion: Conclusion | None
    model: str | None  # FORGE's, if one was chosen for this ticket
    budget_usd: float | None


@cache
def build_details_model() -> type[TicketDetails]:
    """`TicketDetails`, with a field for each feature's report. It is null for other flows."""
    reports = filter(None, (kind.report_field for kind in presenter_types().values()))
    fields: dict[str, Any] = {name: kind | None for name, kind in reports}
    return create_model("TicketDetails", __base__=TicketDetails, **fields)


class TicketDetailsReader:
    def __init__(self, store: SharedStore, ticket: Ticket) -> None:
        self._store, self.ticket, self.change = store, ticket, change_of(ticket)
        self.view, self._outcome = present(ticket), self.change.review or self.change.evidence

    @property
    def has_expired_blobs(self) -> bool:
        blobs = [self.change.contract, self._outcome.review if self._outcome else ""]
        return any(self._read_blob(blob) is None for blob in blobs if blob)

    @property
    def is_review_current(self) -> bool:
        return self._outcome is not None and self._outcome.subject == review_subject(self.ticket)

    @cached_property
    def review(self) -> Review | None:
        return self.load_review(self._outcome)

    def load_review(self, outcome: ReviewOutcome | None) -> Review | None:
        stored = self._read_text(outcome.review) if outcome else None
        return Review.model_validate_json(stored) if stored else None

    @cached_property
    def journal(self) -> list[JournalEntry]:
        return self._store.journal.read(self.ticket)

    @property
    def rounds(self) -> list[TicketRound]:
        return list_rounds(self.ticket, self.journal)

    def find_commits(self, head: str = "") -> SavedCommits:
        """Those that the ticket had at `head`. By default, its latest."""
        is_latest = head in ("", self.ticket.commits.head)
        return self.ticket.commits if is_latest else find_commits(self.ticket, self.journal, head)

    def stored_diff(self, head: str = "") -> StoredDiff:
        return StoredDiff.of_commits(self._store, self.ticket, self.find_commits(head))

    @property
    def withheld_diff(self) -> StoredDiff:
        return StoredDiff.of_blob(self._store, self.ticket, self.change.withheld)

    @property
    def frozen_edits(self) -> str | None:
        """The diff that came with an amended contract. Once there is a review, that has it."""
        edits = self.change.frozen_edits
        return self._read_text(edits.diff) if edits and not self.is_review_current else None

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """Those that hold unfinished work."""
        return [c for c in self._store.checkpoints.list_for(self.ticket) if c.name != CARRIED]

    @cached_property
    def report(self) -> Any:
        return self.view.load_report(self._store)

    def details(self, *, with_prompts: bool = False) -> TicketDetails:
        """Without `with_prompts`, a prompt's text is None."""
        store, ticket = self._store, self.ticket
        [summary] = summarise(store, [ticket])
        stored = [entry.data for entry in self.journal if entry.kind == "prompted"]
        prompts = [
            PromptView(hash=event.prompt, **event.model_dump(exclude={"prompt"}))
            for event in map(PromptStored.model_validate, stored)
        ]
        is_withheld = ticket.gate is not None and ticket.gate.name == "push"
        if with_prompts:
            prompts = [prompt.replace(text=self._read_text(prompt.hash)) for prompt in prompts]
        reports = dict.fromkeys(
            build_details_model().model_fields.keys() - TicketDetails.model_fields.keys()
        )
        if self.view.report_field:
            reports[self.view.report_field[0]] = self.report
        return build_details_model()(
            **dict(summary) | reports,
            body=ticket.body,
            head=ticket.commits.head,
            contract=self._read_text(self.change.contract),
            review=self.review.as_json() if self.review else None,
            withheld=self._read_text(self.change.withheld) if is_withheld else None,
            feedback=ticket.feedback,
            decisions=store.tickets.decisions(ticket),
            steps=store.ledger.by_step([ticket])[0],
            prompts=prompts,
            library=ticket.library.commit,
            benchmark=self.change.benchmark or None,
            conclusion=self.change.conclusion,
            model=ticket.model or None,
            budget_usd=ticket.budget_usd,
        )

    def diff(self, head: str = "", path: str = "") -> TicketDiff:
        """Its `patch` is the start of the whole diff, or with `path` all of that file's."""
        commits, stored = self.find_commits(head), self.stored_diff(head)
        start = self._read_blob(commits.patch)
        patch = None if start is None else start.decode(errors="replace")
        fields = DiffFileSummary.model_fields
        return TicketDiff(
            base=commits.base,
            head=commits.head,
            patch=stored.read_patch(path) if path else patch,
            is_whole=bool(path) or (start is not None and len(start) <= MAX_PATCH_BYTES),
            files=[DiffFileSummary(**{n: getattr(f, n) for n in fields}) for f in stored.files],
            gaps=stored.describe_gaps() if commits.head else "",
        )

    def picture(self, blob: str) -> bytes | None:
        return self._read_blob(blob) if blob in self.view.pictures else None

    def _read_blob(self, blob: str) -> bytes | None:
        return self._store.blobs(self.ticket.tenant).find(blob) if blob else None

    def _read_text(self, blob: str) -> str | None:
        content = self._read_blob(blob)
        return None if content is None else content.decode(errors="replace")
