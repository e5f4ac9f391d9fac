"""The engine, which applies events to tickets, and its catalog of flows and steps."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from harness.base.errors import NeedsOperatorError, NotAllowedError
from harness.base.settings import Settings
from harness.config.registry import Registry
from harness.prompts.snapshot import PromptLibrarySnapshot, shipped_prompts
from harness.prompts.templates import PromptTemplate
from harness.runner.dependencies import DependencyResolver
from harness.runner.extension import Extension
from harness.runner.step import AgentStep, Step
from harness.store.connection import LeaderLock
from harness.store.leases import Lease
from harness.store.shared import SharedStore
from harness.tickets.events import Event, Retried, Submitted
from harness.tickets.flow import Flow
from harness.tickets.ticket import CANCELLED, NEXUS_ROLE, LibraryVersion, Ticket
from harness.tickets.transition import apply_event


class FlowCatalog:
    def __init__(
        self,
        flows: Iterable[Flow],
        steps: Iterable[Step],
        templates: Iterable[PromptTemplate] = (),  # those that are no step's prompt
        extensions: Iterable[Extension] = (),
    ) -> None:
        self.templates, self.extensions = list(templates), list(extensions)
        self.flows = {flow.name: flow for flow in flows}
        self.steps = {step.name: step for step in steps}

    @property
    def final_states(self) -> list[str]:
        return sorted({CANCELLED, *(state for flow in self.flows.values() for state in flow.ends)})

    @property
    def agent_steps(self) -> list[AgentStep]:
        return [step for step in self.steps.values() if isinstance(step, AgentStep)]

    @property
    def agent_roles(self) -> set[str]:
        return {step.role for step in self.agent_steps}


@dataclass(frozen=True)
class Engine:
    """Applies an event to a ticket and commits the result. Every trusted process has one."""

    settings: Settings
    first_registry: Registry
    catalog: FlowCatalog
    store: SharedStore
    reload_registry: Callable[[], Registry] | None = None

    @property
    def registry(self) -> Registry:
        """The registry as its file is now, so that a raised limit needs no restart."""
        return self.reload_registry() if self.reload_registry else self.first_registry

    def guarded_by(self, lock: LeaderLock) -> "Engine":
        return replace(self, store=self.store.guarded_by(lock))

    def limited_to(self, tenants: frozenset[str] | None) -> "Engine":
        return self if tenants is None else replace(self, store=self.store.limited_to(tenants))

    def apply(
        self,
        ticket: Ticket,
        event: Event,
        actor: str,
        lease: Lease | None = None,
        *,
        fence: int | None = None,
        lapsed: Lease | None = None,
        acts: Sequence[str] = (),
        propagate: bool = True,
    ) -> Ticket:
        """Apply `event`, and `propagate` it to related tickets. Every change goes through here.

        With `fence`, only if no step was scheduled since; with `lapsed`, only if that attempt's
        heartbeat has expired. `acts` are the ids of the code-host events that caused this one:
        each takes effect once, however often it is read.
        """
        if propagate and ticket.deadline and ticket.version and not lease:
            self.dependencies.resolve([ticket])  # its deadline may have passed while nothing ran
        if (flow := self.catalog.flows.get(ticket.flow)) is None:
            message = f"{ticket.id} has the flow `{ticket.flow}`, unknown to this OpenFlows."
            raise NeedsOperatorError(message)
        old, library = ticket, self._pin_library(ticket, event)

        def decide(current: Ticket) -> Ticket:
            nonlocal old
            old = current
            if fence not in (None, current.fence) or current.has_processed(acts):
                raise NotAllowedError(f"{ticket.id} has moved on.")
            new = apply_event(flow, current, event, self.registry)
            return new.replace(heard=(*new.heard, *acts), library=library or new.library)

        seconds = self.registry.limits.lease_seconds
        new = self.store.tickets.commit(
            ticket, event, decide, actor=actor, lease=lease, lapsed=lapsed, lease_seconds=seconds
        )
        is_in_a_tree = new.lineage or new.children or new.goal_usd is not None
        if propagate and (is_in_a_tree or new.resumes or new.finished):
            self.dependencies.propagate(old, new)
        return new

    @property
    def dependencies(self) -> DependencyResolver:
        def commit(ticket: Ticket, event: Event) -> Ticket:
            return self.apply(ticket, event, NEXUS_ROLE, fence=ticket.fence, propagate=False)

        return DependencyResolver(self.store, self.registry.limits, commit)

    def _pin_library(self, ticket: Ticket, event: Event) -> LibraryVersion | None:
        """Pin the active library on submit and `retry --fresh`. Children keep their own."""
        starts = isinstance(event, Submitted) and not (ticket.is_bound or ticket.trial)
        is_measured = ticket.in_library and ticket.is_bound  # a benchmark of a given commit
        if not starts and not (isinstance(event, Retried) and event.fresh and not is_measured):
            return None
        commit, packed = self.store.library.get_active()
        blob = self.store.blobs(ticket.tenant).put(packed, ticket.id) if commit else ""
        return LibraryVersion(commit=commit, blob=blob)


def load_active_library(store: SharedStore) -> PromptLibrarySnapshot:
    """The prompt library that new tickets get."""
    commit, packed = store.library.get_active()
    return PromptLibrarySnapshot.unpack(packed, commit) if commit else shipped_prompts()
