"""One attempt at one step: its lease, and all that it may use under that lease."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from harness.checks.comparison import Comparison
from harness.checks.rules import rules_at
from harness.checks.runner import CheckRunner
from harness.errors import LeaseLost, Obstacle
from harness.hosts.local import LocalHost
from harness.hosts.protocol import CodeHost
from harness.records.change import CONTRACT_FILE, Change
from harness.records.config import RepoConfig
from harness.records.contract import Contract, parse_contract
from harness.records.events import Event
from harness.records.tenant import Tenant
from harness.records.ticket import Ticket
from harness.steps.catalog import Platform
from harness.steps.log import AttemptLog
from harness.store.client import StoreError
from harness.store.tickets import Lease
from harness.workspaces.clones import Clones
from harness.workspaces.mirror import Mirror
from harness.workspaces.protocol import OUT, REPO

_RENEW_SECONDS = 0.5  # also how soon a cancelled attempt finds out, and its log is seen


class Attempt:
    def __init__(self, platform: Platform, ticket: Ticket) -> None:
        assert ticket.work is not None
        self.platform, self.store, self.registry = platform, platform.store, platform.registry
        self.ticket, self.work = ticket, ticket.work
        self.lease = Lease(ticket.tenant, ticket.id, self.work.fence)
        self.log = AttemptLog(self.store.logs, ticket, self.work)
        self._ended: BaseException | None = None

    @contextmanager
    def holding_its_lease(self) -> Iterator[None]:
        done = threading.Event()
        seconds = self.registry.limits.lease_seconds

        def renew() -> None:
            renewed = time.monotonic()
            while not done.wait(min(_RENEW_SECONDS, seconds / 4)):
                with suppress(StoreError):
                    if not self.store.tickets.renew(self.lease, seconds):
                        break
                    renewed = time.monotonic()
                    self.log.flush()
                if time.monotonic() - renewed > seconds:
                    break
            if not done.is_set():
                self.abort(LeaseLost("The attempt was cancelled, or its lease ran out."))

        keeper = threading.Thread(target=renew, daemon=True)
        keeper.start()
        try:
            yield
        finally:
            done.set()
            keeper.join()

    def abort(self, why: BaseException) -> None:
        """From any thread: end whatever runs in the attempt's sandboxes."""
        self._ended = self._ended or why

    def watch(self) -> None:
        if self._ended:
            raise self._ended

    def require_lease(self) -> None:
        """Call before anything that the store cannot refuse afterwards."""
        if not self.store.tickets.holds(self.lease):
            raise LeaseLost("The attempt was cancelled, or its lease ran out.")

    def record(self, event: Event) -> None:
        self.ticket = self.platform.apply(self.ticket, event, self.work.role, self.lease)

    def keep(self, content: str | bytes) -> str:
        data = content.encode(errors="replace") if isinstance(content, str) else content
        return self.store.blobs(self.ticket.tenant).put(data)

    def recall(self, blob: str) -> bytes:
        return self.store.blobs(self.ticket.tenant).get(blob)

    @property
    def change(self) -> Change:
        return Change.of(self.ticket)

    @cached_property
    def contract(self) -> Contract:
        """The latest one submitted. The flow starts no building until it is approved."""
        return parse_contract(self.recall(self.change.contract))

    @cached_property
    def contract_path(self) -> str:
        tracked = CONTRACT_FILE in self.mirror.files(self.tip, recursive=False)
        return f"{OUT if tracked else REPO}/{CONTRACT_FILE}"

    def contract_file(self) -> dict[str, bytes]:
        """For a step's `files`."""
        return {self.contract_path: self.contract.text.encode()} if self.change.contract else {}

    @cached_property
    def tenant(self) -> Tenant:
        return self.store.tenants.get(self.ticket.tenant)

    @cached_property
    def host(self) -> CodeHost:
        return LocalHost(self.platform.settings, self.tenant.path)

    @property
    def mirror(self) -> Mirror:
        return self.host.mirror

    @cached_property
    def tip(self) -> str:
        """The base branch, as it stood when this attempt first looked."""
        return self.ticket.pinned or self.host.fetch(self.ticket.base)

    def look_again(self) -> str:
        """The base's tip as it is now. The rules are read from there again too."""
        for name in ("tip", "config", "checks"):
            vars(self).pop(name, None)
        return self.tip

    @property
    def head(self) -> str:
        """The ticket's latest commit, restored from the store if this host has never seen it."""
        commits, tip = self.ticket.commits, self.tip
        if commits.head and not self.mirror.contains(tip, commits.base):
            raise Obstacle(
                f"{self.ticket.base} was rewritten, and no longer has {commits.base[:10]}, which "
                "this work rests on. Merging would bring that back. Restore it, or cancel the "
                "ticket and submit it again."
            )
        if commits.head and not self.mirror.has(commits.head):
            self.mirror.unbundle(self.recall(commits.bundle))
        return commits.head or tip

    def base_of(self, head: str) -> str:
        base = self.mirror.merge_base(self.tip, head)
        if base is None:
            raise Obstacle(f"The work shares no history with {self.ticket.base} any more.")
        return base

    @cached_property
    def config(self) -> RepoConfig:
        return rules_at(self.mirror, self.tip, self.ticket.base, self.tenant.config).config

    def compare(self, head: str) -> Comparison:
        return Comparison(self.mirror, self.config, self.base_of(head), head)

    @cached_property
    def clones(self) -> Clones:
        epoch = f"{self.ticket.id}/{self.ticket.epoch}" if self.ticket.epoch else ""
        policy = self.registry.workspace
        return Clones(self.platform.settings, policy, self.mirror, self.watch, epoch)

    @cached_property
    def checks(self) -> CheckRunner:
        results = self.store.results(self.ticket.tenant)
        return CheckRunner(self.clones, self.config, results, self.log.write)
