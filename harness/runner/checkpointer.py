"""Save an agent's unfinished work while it runs, and restore it for the next attempt."""

import threading
from contextlib import AbstractContextManager, suppress

from harness.base.disk import MIN_FREE_BYTES, free_bytes
from harness.base.errors import InputError, NeedsOperatorError, OpenFlowsError, PlatformError
from harness.base.record import digest
from harness.base.text import format_list, one_line
from harness.base.threads import in_background
from harness.runner.attempt import Attempt
from harness.runner.carried_conversation import CarriedConversation, is_rewritten
from harness.runner.prompt_variables import ResumeInfo
from harness.runner.step import AgentStep
from harness.runner.ticket_context import TicketContext
from harness.runtimes.catalog import RUNTIMES
from harness.sandbox.protocol import OUT, Watch, ignore
from harness.store.connection import StoreError
from harness.tickets.checkpoint import MAX_PART_BYTES, Checkpoint, StopCause
from harness.tickets.ticket import SavedCommits
from harness.workspaces.clones import WorkspaceClone
from harness.workspaces.snapshot import restore, save
from harness.workspaces.snapshot.client import (
    SavedSnapshot,
    relative_path,
    restore_snapshot,
    save_snapshot,
)

UNAPPLIED_PATCH = f"{OUT}/earlier-work.patch"
MAX_INTERVAL_SECONDS = 15
_MAX_PACKS = 50  # then the next one is whole again, and replaces them


class _SaveCancelled(Exception):
    """Ends a periodic save that is under way when the agent exits."""


class Checkpointer:
    """For one attempt's workspace. `base` is the commit of the base branch that it was given."""

    def __init__(self, attempt: Attempt, step: AgentStep, clone: WorkspaceClone, base: str) -> None:
        self._attempt, self._step, self._base = attempt, step, base
        self._clone = clone.without_watch()  # the last one is saved after the attempt was ended
        self._runtime = attempt.agent_for(step.role, step.name).runtime
        self._conversation = RUNTIMES[self._runtime].conversation
        self._start = attempt.ticket.commits.replace(head=attempt.head)
        self._contract = digest(step.files(attempt).get(attempt.contract_path, b""))
        self._lock = threading.Lock()
        self._exists, self._stored_bytes = False, 0
        self._latest: Checkpoint | None = None  # of this attempt, to which the next pack adds
        self._fingerprint = self._notice = ""
        self._cause: StopCause = "crash"
        self._carried = CarriedConversation(attempt, step, self._clone)
        self.told: tuple[str, ...] = ()  # the sections of a prompt that the conversation holds

    def restore(self) -> ResumeInfo | None:
        """Restore the step's own checkpoint, or else the conversation of the step before."""
        if resumed := self._restore_own():
            return resumed
        if not (carried := self._carried.restore()):
            return None
        self.told = carried.told
        return ResumeInfo(carried.cause, True, False, False, "", ())

    def _restore_own(self) -> ResumeInfo | None:
        attempt = self._attempt
        stored = attempt.store.checkpoints.load(attempt.ticket, self._step.checkpoint_name)
        if not stored:
            return None
        checkpoint, packs, self._exists = stored.record, stored.packs, True
        is_unmoved = checkpoint.commits == attempt.ticket.commits
        if not self._step.writable and (not is_unmoved or self._has_moved_on(checkpoint)):
            return None  # it was reading something else
        request = build_restore_request(
            attempt, checkpoint, self._extras(checkpoint), may_reset=bool(self._step.writable)
        )
        self._stored_bytes = sum(checkpoint.pack_sizes)
        try:
            earlier = list_earlier_commits(attempt, checkpoint, request)
            with self._clone.moving(self._start.head, self._base, *earlier):
                restored = restore_snapshot(self._clone, request, packs, attempt.raise_if_aborted)
        except (InputError, PlatformError) as error:
            if isinstance(error, PlatformError) and checkpoint.epoch == attempt.ticket.epoch:
                raise  # another try may work, and `retry --fresh` gets past it if none does
            attempt.log.write(f"The checkpoint of attempt {checkpoint.fence} is lost. {error}")
            return ResumeInfo(checkpoint.cause, False, False, False, "", ())
        attempt.log.write(f"Going on from the checkpoint of attempt {checkpoint.fence}.")
        self.told = checkpoint.told
        if lost := tuple(map(one_line, restored.lost)):
            paths = format_list(lost)
            attempt.log.write(f"History was rewritten, so its edits of {paths} are lost.")
        return ResumeInfo(
            cause=checkpoint.cause,
            has_conversation=relative_path(self._conversation) in restored.extras,
            has_files=True,
            has_moved=bool(self._step.writable) and request.history != "same",
            patch=UNAPPLIED_PATCH if restored.has_a_patch else "",
            left_out=checkpoint.left_out + lost,
        )

    def _has_moved_on(self, checkpoint: Checkpoint) -> bool:
        """Whether the ticket has run another step since."""
        journal = self._attempt.store.journal.read(self._attempt.ticket)
        claims = (e for e in journal if e.kind == "claimed" and e.attempt > checkpoint.fence)
        return any(claim.data["step"] != self._step.name for claim in claims)

    def _extras(self, checkpoint: Checkpoint | None = None) -> list[str]:
        """Files saved besides the work tree. Given a checkpoint, those still valid."""
        attempt, paths = self._attempt, [UNAPPLIED_PATCH]
        if not checkpoint or checkpoint.contract == self._contract:
            paths.append(attempt.contract_path)
        current = (self._runtime, attempt.ticket.epoch)
        can_resume = not checkpoint or (checkpoint.runtime, checkpoint.epoch) == current
        if self._conversation and can_resume:
            paths.append(self._conversation)
        return [relative_path(path) for path in paths]

    def save_periodically(self) -> AbstractContextManager[None]:
        """Save in a thread, in case the worker or its host dies before the final save."""
        seconds = min(MAX_INTERVAL_SECONDS, self._attempt.registry.limits.lease_seconds / 2)

        def keep_saving(done: threading.Event) -> None:
            def stop_if_done() -> None:
                if done.is_set():
                    raise _SaveCancelled

            while not done.wait(seconds):
                self._try_to_save(stop_if_done)

        return in_background(keep_saving)

    def refresh(self) -> None:
        """Save again after the ticket's commits changed, so a restore cannot undo that."""
        if self._exists:
            self._try_to_save()

    def continue_as(self, step: AgentStep) -> None:
        """Save for this step, and under the ticket's present contract, from now on."""
        with self._lock:
            if self._exists and step.checkpoint_name != self._step.checkpoint_name:
                self.discard()
            self._step, self._latest = step, None
            self._contract = digest(step.files(self._attempt).get(self._attempt.contract_path, b""))
        self.refresh()

    def save_last(self, cause: StopCause) -> None:
        self._cause = cause
        self._try_to_save()
        with suppress(StoreError):
            self._carried.discard()  # the conversation has gone on since

    def carry_conversation(self, tokens: int) -> None:
        """Keep the conversation of a finished step, and nothing else, for the next step."""
        self._carried.save(self._base, tokens, self.told)

    def _try_to_save(self, watch: Watch = ignore) -> None:
        """A failure is only logged: the previous checkpoint stays valid."""
        with self._lock:
            try:
                self._save(self._cause, watch)
            except _SaveCancelled:
                pass
            except (OpenFlowsError, StoreError, OSError) as error:
                self._log_once(f"No checkpoint could be saved. {error}")

    def _save(self, cause: StopCause, watch: Watch) -> None:
        attempt, commits = self._attempt, self._attempt.ticket.commits
        latest, self._latest = self._latest, None  # after a failure, the next pack is whole
        is_as_before = latest and (latest.cause, latest.commits) == (cause, commits)
        max_bytes = self._get_max_part_bytes()
        request = save.SaveSnapshotRequest(
            start=self._start.head,
            saved_tree=attempt.mirror.get_tree(commits.head) if commits.head else "",
            known=[self._start.head, self._base],
            keeps_commits=bool(self._step.writable),
            extras=self._extras(),
            given=[self._contract],
            max_bytes=max_bytes,
            previous=latest.snapshot if latest and _has_room(latest) else "",
            fingerprint=self._fingerprint if is_as_before else "",
        )
        taken = save_snapshot(self._clone, request, watch)
        if taken is None:
            self._latest = latest
            return
        saved, pack = taken
        if saved.is_empty:
            if self._exists:
                self.discard()
            return
        earlier = latest.pack_sizes if latest and request.previous and saved.is_increment else ()
        record = self._record(saved, cause, commits, (*earlier, len(pack)))
        if attempt.store.checkpoints.save(attempt.ticket, record, pack):
            self._latest, self._fingerprint, self._exists = record, saved.fingerprint, True
            self._stored_bytes = sum(record.pack_sizes)
        if record.left_out:
            self._log_once(
                f"The checkpoint leaves out {format_list(record.left_out, 20)}. It holds up to "
                f"{max_bytes >> 20} MiB each of commits, edited files and conversation."
            )

    def _get_max_part_bytes(self) -> int:
        """Files that filled this workspace must not also fill the next one, or the store's disk."""
        spare = free_bytes(self._attempt.engine.settings.home) - MIN_FREE_BYTES
        room = max(spare // 8, MAX_PART_BYTES // 8, self._stored_bytes)  # never less than it has
        return min(MAX_PART_BYTES, room, (self._attempt.registry.workspace.disk_mb << 20) // 8)

    def _record(
        self, saved: SavedSnapshot, cause: StopCause, commits: SavedCommits, sizes: tuple[int, ...]
    ) -> Checkpoint:
        attempt = self._attempt
        return Checkpoint(
            name=self._step.checkpoint_name,
            fence=attempt.work.fence,
            saved_at=attempt.store.now(),
            cause=cause,
            snapshot=saved.snapshot,
            pack_sizes=sizes,
            left_out=tuple(one_line(name) for name in saved.left_out[:50]),
            start=self._start,
            base=self._base,
            commits=commits,
            has_commits=saved.has_commits,
            contract=self._contract,
            runtime=self._runtime,
            epoch=attempt.ticket.epoch,
            told=self.told,
        )

    def discard(self) -> None:
        attempt = self._attempt
        name, fence = self._step.checkpoint_name, attempt.work.fence
        attempt.store.checkpoints.discard(attempt.ticket, name, fence)
        self._exists = False

    def _log_once(self, notice: str) -> None:
        if notice != self._notice:
            self._notice = notice
            self._attempt.log.write(notice)


def build_restore_request(
    context: TicketContext, checkpoint: Checkpoint, extras: list[str], *, may_reset: bool
) -> restore.RestoreSnapshotRequest:
    """For a workspace at the ticket's head. Unless it `may_reset`, the work comes as edits."""
    # Work without a commit is moved to the base's tip, which may have been fixed.
    is_rooted = checkpoint.has_commits or checkpoint.start.head == context.head
    is_unmoved = checkpoint.commits == context.ticket.commits
    history = "same" if may_reset and is_rooted and is_unmoved else "moved"
    if is_rewritten(context, checkpoint):  # the other extras may quote what was purged
        history, extras = "rewritten", list({*extras} & {relative_path(context.contract_path)})
    return restore.RestoreSnapshotRequest(
        snapshot=checkpoint.snapshot,
        pack_sizes=list(checkpoint.pack_sizes),
        branch=context.ticket.branch,
        history=history,
        start=checkpoint.start.head,
        saved_head=checkpoint.commits.head,
        extras=extras,
        patch=UNAPPLIED_PATCH,
    )


def list_earlier_commits(
    context: TicketContext, checkpoint: Checkpoint, request: restore.RestoreSnapshotRequest
) -> list[str]:
    """List those whose submodules and LFS files the restored work may still have."""
    earlier = [checkpoint.start.head, checkpoint.base] if request.history == "same" else []
    return list(filter(context.mirror.has_commit, earlier))


def restore_prerequisites(context: TicketContext, name: str) -> None:
    """Put the commits that a checkpoint needs into the mirror, before it is cloned."""
    for checkpoint in context.store.checkpoints.list_for(context.ticket):
        if checkpoint.name == name and not is_rewritten(context, checkpoint):
            with suppress(InputError, NeedsOperatorError):  # `restore` then reports it as lost
                context.restore_commits(checkpoint.start)
                if checkpoint.commits.head:
                    context.restore_commits(checkpoint.commits)


def _has_room(checkpoint: Checkpoint) -> bool:
    sizes = checkpoint.pack_sizes
    return len(sizes) < _MAX_PACKS and sum(sizes[1:]) < MAX_PART_BYTES
