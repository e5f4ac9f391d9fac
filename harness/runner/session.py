"""A running agent's session: its workspace, its time limit, and the outcome it has asked for."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from harness.base.disk import DiskLimitExceeded
from harness.base.errors import InputError, LeaseLost, NotAllowedError, PlatformError
from harness.base.globs import GlobSet
from harness.base.text import format_list
from harness.channel.connection import HeartbeatMonitor
from harness.gateway.model import ModelGateway
from harness.runner.attempt import Attempt
from harness.runner.checkpointer import Checkpointer
from harness.runner.commit_rewriter import CommitRewriter
from harness.runner.inbox import GuidanceInbox
from harness.runner.lfs_intake import store_lfs_objects
from harness.runner.step import AgentStep
from harness.tickets.change_events import BuildRestarted
from harness.tickets.checkpoint import StopCause
from harness.tickets.events import Blocked, CommitsSaved, Event
from harness.workspaces.clones import WorkspaceClone

_MIN_HEARTBEAT_TIMEOUT = 3


class OutOfTime(Exception):
    """The agent has used up `limits.step_minutes`."""


class AgentSession:
    def __init__(
        self, attempt: Attempt, step: AgentStep, clone: WorkspaceClone, checkpointer: Checkpointer
    ) -> None:
        self.attempt, self.step, self.clone = attempt, step, clone
        self._checkpointer = checkpointer
        self.agent = attempt.agent_for(step.role, step.name)
        limits = attempt.registry.limits
        self.heartbeat = HeartbeatMonitor(max(limits.lease_seconds, _MIN_HEARTBEAT_TIMEOUT))
        self.gateway: ModelGateway | None = None  # if the worker has a credential
        self.inbox = GuidanceInbox(attempt, lambda: self.gateway.calls if self.gateway else 0)
        self.outcome: Event | None = None  # takes effect when the agent has exited
        self.may_go_on = False  # the agent has been told something since, which it may act on
        self.draft: object = None  # what the step's commands have built up so far
        self.resources = ExitStack()  # what they keep open until the step ends
        self.prompt_sources: set[str] = set()  # the library's files that the agent has been given
        self.rejections: list[str] = []  # for each result that was sent back
        self.memory: dict[str, str] = {}  # what its hooks keep from one call to the next
        self.shell_commands: list[str] = []  # that its CLI reported, and the guard let through
        self._rewrite_commits = CommitRewriter(attempt, step.role)
        self._next_phase, self._is_a_question = "", False
        self.command_lock = threading.Lock()  # held while an exclusive command runs
        self._last_watch, self._suspended = time.monotonic(), 0.0
        self._deadline: float | None = self._now() + limits.step_minutes * 60

    @property
    def phase(self) -> str:
        return (self.outcome and self._next_phase) or self.attempt.ticket.state

    @property
    def is_finished(self) -> bool:
        """Whether the step is done, so that no later attempt resumes this one's work."""
        return self.outcome is not None and not self._is_a_question

    @property
    def is_over(self) -> bool:
        """Whether the model has nothing left to do, so that another turn would be wasted."""
        is_settled = self.outcome is not None and not (self.may_go_on or self.inbox.has_unread)
        return is_settled and not self.command_lock.locked()  # a command may yet withdraw it

    @property
    def repeated_call(self) -> str:
        """The tool call that the agent keeps making to no effect, if there is one."""
        return self.gateway.repetition.repeated_call if self.gateway else ""

    def set_outcome(
        self,
        outcome: Event,
        phase: str = "",
        *,
        is_a_question: bool = False,
        may_go_on: bool = False,
    ) -> None:
        """The model gets no further turn, unless it `may_go_on` to act on the command's reply.

        After a question, the step comes back with the answer.
        """
        self.outcome, self._next_phase, self._is_a_question = outcome, phase, is_a_question
        self.may_go_on = may_go_on

    def drop_provisional_outcome(self) -> None:
        """An agent that is stopped after its contract's approval did not exit by choice."""
        if isinstance(self.outcome, BuildRestarted):
            self.outcome = None

    def continue_as(self, step: AgentStep) -> None:
        """Go on with the ticket's next step, or under its new contract, in this workspace."""
        attempt = self.attempt
        attempt.follow_ticket()
        attempt.store.ledger.record_model(attempt.ticket, attempt.work, self.agent.model)
        self._checkpointer.continue_as(step)
        if step != self.step:
            self.step = step
            self._deadline = self._now() + attempt.registry.limits.step_minutes * 60

    def _now(self) -> float:
        return time.monotonic() - self._suspended

    def extend_deadline(self, seconds: float) -> None:
        """Give back the time that the agent spent waiting through no fault of its own."""
        self._suspended += seconds

    def watch(self) -> None:
        """Raise if the agent must stop. A long gap between calls means a suspended machine."""
        gap, self._last_watch = time.monotonic() - self._last_watch, time.monotonic()
        if gap > _MIN_HEARTBEAT_TIMEOUT / 2:
            self._suspended += gap
            self.heartbeat.reset()
        if self.heartbeat.is_lost:
            raise PlatformError("The workspace's heartbeat stopped.")
        if self.is_out_of_time:
            raise OutOfTime

    @property
    def is_out_of_time(self) -> bool:
        return (deadline := self._deadline) is not None and self._now() > deadline

    @contextmanager
    def pause_clock(self) -> Iterator[None]:
        """The platform's checks have time limits of their own, and do not use up the agent's."""
        assert self._deadline is not None
        left, self._deadline = self._deadline - self._now(), None
        try:
            yield
        finally:
            self._deadline = self._now() + left

    def save_commits(self, ref: str = "HEAD") -> str:
        """Put the workspace's commits into the store, and return the head."""
        attempt, mirror = self.attempt, self.attempt.mirror
        if not self.step.writable:
            return attempt.head
        bundle = self.clone.bundle(attempt.tip, ref)
        if not bundle:
            return attempt.tip
        saved, head = attempt.ticket.commits, self._rewrite_commits(mirror.unbundle(bundle))
        if head == saved.head:
            return head
        base = mirror.merge_base(attempt.tip, head)
        if base is None:
            raise NotAllowedError(f"Your commits must descend from {attempt.ticket.base}.")
        self._require_allowed_paths(base, head)
        behind = saved.merge_in and not mirror.contains(head, saved.merge_in)
        merge_in = saved.merge_in if behind else ""
        lfs_objects = store_lfs_objects(attempt, self.clone, base, head)
        commits = attempt.store_commits(head, is_the_agents=True)
        commits = commits.replace(merge_in=merge_in, lfs_objects=lfs_objects)
        attempt.record(CommitsSaved(commits=commits))
        self.outcome = None  # it was about other commits
        self._checkpointer.refresh()
        return head

    def save_unfinished_work(self, cause: StopCause) -> None:
        """Save a checkpoint, and put its commits on the ticket, where people see them."""
        self._checkpointer.save_last(cause)
        outcome, self.clone = self.outcome, self.clone.without_watch()
        if outcome is None or isinstance(outcome, Blocked):
            # If this fails, the checkpoint still has the commits.
            with suppress(InputError, DiskLimitExceeded, NotAllowedError, LeaseLost):
                # Not HEAD: the agent may have died in the middle of a bisect or a rebase.
                self.save_commits(f"refs/heads/{self.attempt.ticket.branch}")
            self.outcome = outcome

    def _require_allowed_paths(self, base: str, head: str) -> None:
        """Check only this step's changes, not earlier steps' or the base's."""
        mirror, saved = self.attempt.mirror, self.attempt.ticket.commits

        def paths(old: str, new: str) -> set[str]:
            return {edit.path for edit in mirror.list_edits(old, new)}

        writable, own = GlobSet(self.step.writable), paths(base, head)
        if saved.head:
            earlier = paths(saved.base, saved.head)
            own = (own - earlier) | (earlier & paths(saved.head, head))
        if outside := sorted(path for path in own if path not in writable):
            allowed, undo = format_list(list(self.step.writable)), format_list(outside)
            raise NotAllowedError(f"This step may change only {allowed}. Undo: {undo}.")
        for extension in self.attempt.extensions:
            extension.check_paths(self.attempt, self.step, own)
