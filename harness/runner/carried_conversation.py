"""Keep a finished step's conversation for the next, where that is cheaper than reading again.

A new conversation spends some 20,000 tokens, at the price of a write to the cache, and a few turns
on reading what the old one holds. An old one is paid for in each turn, at a tenth of the price.
Over ten turns, the two cost about the same at the sizes below.
"""

from harness.base.errors import InputError, OpenFlowsError, PlatformError
from harness.runner.attempt import Attempt
from harness.runner.step import AgentStep
from harness.runner.ticket_context import TicketContext
from harness.runtimes.catalog import RUNTIMES
from harness.store.connection import StoreError
from harness.tickets.checkpoint import CARRIED, MAX_PART_BYTES, Checkpoint
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.snapshot.client import relative_path, restore_snapshot, save_snapshot
from harness.workspaces.snapshot.restore import RestoreSnapshotRequest
from harness.workspaces.snapshot.save import SaveSnapshotRequest

MAX_WARM_TOKENS = 60_000
MAX_COLD_TOKENS = 25_000  # all of it has to be written to the cache again
WARM_SECONDS = 270  # providers keep a prefix for five minutes after its last use


def is_worth_carrying(tokens: int, idle_seconds: float) -> bool:
    return tokens <= (MAX_WARM_TOKENS if idle_seconds <= WARM_SECONDS else MAX_COLD_TOKENS)


class CarriedConversation:
    """It contains no files of the work tree. Losing it only costs tokens, so it is no failure."""

    def __init__(self, attempt: Attempt, step: AgentStep, clone: WorkspaceClone) -> None:
        self._attempt, self._clone = attempt, clone
        self._agent = attempt.agent_for(step.role, step.name)
        self._folder = relative_path(RUNTIMES[self._agent.runtime].conversation)
        self._is_on = step.carries_conversation and bool(self._folder)

    def restore(self) -> Checkpoint | None:
        """Put it into the workspace and return its record, if it can be used and is worth it."""
        attempt = self._attempt
        stored = self._is_on and attempt.store.checkpoints.load(attempt.ticket, CARRIED)
        if not stored:
            return None
        record = stored.record
        if reason := self._find_objection(record):
            attempt.log.write(f"A new conversation begins, since {reason}.")
            self.discard()
            return None
        request = RestoreSnapshotRequest(
            snapshot=record.snapshot,
            pack_sizes=list(record.pack_sizes),
            branch=attempt.ticket.branch,
            history="none",
            start="",
            saved_head="",
            extras=[self._folder],
            patch="",
        )
        try:
            restored = restore_snapshot(
                self._clone, request, stored.packs, attempt.raise_if_aborted
            )
        except (InputError, PlatformError) as error:
            attempt.log.write(f"The conversation of attempt {record.fence} is lost. {error}")
            return None
        attempt.log.write(f"Going on with the conversation of attempt {record.fence}.")
        return record if restored.extras else None

    def _find_objection(self, record: Checkpoint) -> str:
        attempt = self._attempt
        if (record.runtime, record.model) != (self._agent.runtime, self._agent.model):
            return "this step has another model or runtime"
        if record.epoch != attempt.ticket.epoch:
            return "the ticket was retried afresh"
        if is_rewritten(attempt, record):
            return "history was rewritten"  # and it may quote what was purged
        if not is_worth_carrying(record.tokens, attempt.store.now() - record.saved_at):
            return f"the last has {record.tokens:,} tokens, and reading again is cheaper"
        return ""

    def save(self, base: str, tokens: int, told: tuple[str, ...]) -> None:
        """Replace the one that was carried here."""
        if not self._is_on:
            return
        try:
            self.discard()
            if is_worth_carrying(tokens, idle_seconds=0):
                self._save(base, tokens, told)
        except (OpenFlowsError, StoreError, OSError) as error:
            self._attempt.log.write(f"The conversation is not kept. {error}")

    def _save(self, base: str, tokens: int, told: tuple[str, ...]) -> None:
        attempt, ticket = self._attempt, self._attempt.ticket
        request = SaveSnapshotRequest(
            start="",
            saved_tree="",
            known=[],
            keeps_commits=False,
            extras=[self._folder],
            given=[],
            max_bytes=MAX_PART_BYTES // 8,  # well above the size of such a conversation
            previous="",
            fingerprint="",
            extras_only=True,
        )
        if not (taken := save_snapshot(self._clone, request, attempt.raise_if_aborted)):
            return
        saved, pack = taken
        record = Checkpoint(
            name=CARRIED,
            fence=attempt.work.fence,
            saved_at=attempt.store.now(),
            cause="finished",
            snapshot=saved.snapshot,
            pack_sizes=(len(pack),),
            left_out=(),
            start=ticket.commits,
            base=base,
            commits=ticket.commits,
            has_commits=False,
            contract="",
            runtime=self._agent.runtime,
            epoch=ticket.epoch,
            model=self._agent.model,
            tokens=tokens,
            told=told,
        )
        attempt.store.checkpoints.save(ticket, record, pack)
        if attempt.store.tickets.have_finished(ticket.tenant, [ticket.id]):
            self.discard()  # it was cancelled meanwhile, when there was nothing yet to delete

    def discard(self) -> None:
        if self._is_on:
            attempt = self._attempt
            attempt.store.checkpoints.discard(attempt.ticket, CARRIED, attempt.work.fence)


def is_rewritten(context: TicketContext, checkpoint: Checkpoint) -> bool:
    """Whether the base or the ticket's branch lost a commit that the checkpoint needs."""
    contains, saved = context.mirror.contains, checkpoint.commits.head
    has_the_base = contains(context.tip, checkpoint.base)
    return not (has_the_base and (not saved or contains(context.head, saved)))
