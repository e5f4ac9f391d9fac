"""The flows and steps that a process knows, and the desk at which events meet the store."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.errors import Obstacle
from harness.lifecycle.flow import Flow
from harness.lifecycle.transition import transition
from harness.records.events import Event
from harness.records.registry import Registry
from harness.records.ticket import Ticket
from harness.settings import Settings
from harness.steps.step import AgentStep, Step
from harness.store.shared import SharedStore
from harness.store.tickets import Lease


class Catalog:
    def __init__(self, flows: Iterable[Flow], steps: Iterable[Step]) -> None:
        self.flows = {flow.name: flow for flow in flows}
        self.steps = {step.name: step for step in steps}

    @property
    def agent_steps(self) -> list[AgentStep]:
        return [step for step in self.steps.values() if isinstance(step, AgentStep)]

    @property
    def agent_roles(self) -> set[str]:
        return {step.role for step in self.agent_steps}


@dataclass(frozen=True)
class Platform:
    """What every trusted process has to hand."""

    settings: Settings
    registry: Registry
    catalog: Catalog
    store: SharedStore

    def apply(self, ticket: Ticket, event: Event, actor: str, lease: Lease | None = None) -> Ticket:
        """Every change to a ticket goes through here."""
        flow = self.catalog.flows.get(ticket.flow)
        if flow is None:
            raise Obstacle(f"{ticket.id} has the flow `{ticket.flow}`, unknown to this OpenFlows.")
        return self.store.tickets.commit(
            ticket,
            event,
            lambda current: transition(flow, current, event, self.registry),
            actor=actor,
            lease=lease,
            lease_seconds=self.registry.limits.lease_seconds,
        )
