"""What a ticket has stored for people to read. Retention may have dropped any of it."""

from functools import cached_property
from typing import Any

from harness.records.base import Record
from harness.records.change import subject_of
from harness.records.checkpoint import Checkpoint
from harness.records.events import Prompted
from harness.records.ticket import MAX_PATCH_BYTES, Decision, Ticket
from harness.store.ledger import StepUsage
from harness.store.shared import SharedStore
from nexus.bench.history import Report, report_of
from nexus.flows.discovery import account as discoveries
from nexus.flows.discovery.account import Summary
from nexus.flows.discovery.facts import DISCOVERY
from nexus.flows.goal.account import Account, account_of
from nexus.flows.goal.facts import Goal, is_a_goal
from nexus.views.briefs import Brief, briefs_of, change_of
from sentinel.review import Review


class Prompt(Record):
    step: str
    hash: str
    library: str = ""  # a commit. With none, the shipped one
    sources: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    text: str | None = None


class Diff(Record):
    base: str
    head: str
    patch: str | None
    is_whole: bool


class Details(Brief):
    body: str
    head: str
    contract: str | None
    review: dict[str, Any] | None
    withheld: str | None
    feedback: tuple[str, ...]
    decisions: list[Decision]
    steps: list[StepUsage]
    prompts: list[Prompt]
    account: Account | None  # of a goal or a tweak
    discovery: Summary | None
    library: str  # the commit that it is pinned to
    benchmark: str | None  # of a change to the library
    run: Report | None


class Papers:
    def __init__(self, store: SharedStore, ticket: Ticket) -> None:
        self._store, self.ticket, self.change = store, ticket, change_of(ticket)
        self._judgement = self.change.review or self.change.evidence

    @property
    def some_are_gone(self) -> bool:
        blobs = [self.change.contract, self._judgement.review if self._judgement else ""]
        return any(self._content(blob) is None for blob in blobs if blob)

    @property
    def review_is_current(self) -> bool:
        return self._judgement is not None and self._judgement.subject == subject_of(self.ticket)

    @cached_property
    def review(self) -> Review | None:
        stored = self._text(self._judgement.review) if self._judgement else None
        return Review.model_validate_json(stored) if stored else None

    @property
    def frozen_edits(self) -> str | None:
        """The diff that came with an amended contract. Once there is a review, that has it."""
        edits = self.change.frozen_edits
        return self._text(edits.diff) if edits and not self.review_is_current else None

    @property
    def checkpoints(self) -> list[Checkpoint]:
        return self._store.checkpoints.of(self.ticket)

    @cached_property
    def discovery(self) -> discoveries.Account | None:
        return (
            discoveries.Account(self._store, self.ticket) if self.ticket.flow == DISCOVERY else None
        )

    def details(self, *, with_prompts: bool = False) -> Details:
        """Without `with_prompts`, a prompt's text is None."""
        store, ticket = self._store, self.ticket
        [brief] = briefs_of(store, [ticket])
        stored = [entry.data for entry in store.journal.of(ticket) if entry.kind == "prompted"]
        prompts = [
            Prompt(hash=event.prompt, **event.model_dump(exclude={"prompt"}))
            for event in map(Prompted.model_validate, stored)
        ]
        is_withheld = ticket.gate is not None and ticket.gate.name == "push"
        return Details(
            **dict(brief),
            body=ticket.body,
            head=ticket.commits.head,
            contract=self._text(self.change.contract),
            review=self.review.as_json() if self.review else None,
            withheld=self._text(self.change.withheld) if is_withheld else None,
            feedback=ticket.feedback,
            decisions=store.tickets.decisions(ticket),
            steps=store.ledger.by_step([ticket])[0],
            prompts=[p.but(text=self._text(p.hash)) for p in prompts] if with_prompts else prompts,
            account=account_of(store, ticket) if is_a_goal(ticket) else None,
            discovery=self.discovery.summary() if self.discovery else None,
            library=ticket.library.commit,
            benchmark=self.change.benchmark or None,
            run=report_of(ticket),
        )

    def diff(self) -> Diff:
        commits = self.ticket.commits
        patch = self._content(commits.patch)
        return Diff(
            base=commits.base,
            head=commits.head,
            patch=None if patch is None else patch.decode(errors="replace"),
            is_whole=patch is not None and len(patch) <= MAX_PATCH_BYTES,
        )

    def picture(self, blob: str) -> bytes | None:
        """Only those of a goal's evidence, which were seen to be PNG files."""
        goal = Goal.of(self.ticket) if is_a_goal(self.ticket) else None
        return self._content(blob) if goal and blob in goal.pictures else None

    def _content(self, blob: str) -> bytes | None:
        return self._store.blobs(self.ticket.tenant).find(blob) if blob else None

    def _text(self, blob: str) -> str | None:
        content = self._content(blob)
        return None if content is None else content.decode(errors="replace")
