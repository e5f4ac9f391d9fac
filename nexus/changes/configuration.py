"""The flow in which FORGE proposes an `openflows.toml` for `init`. Nothing is built or merged."""

from forge_agent.configuration import CONFIGURE
from harness.config.registry import Registry
from harness.tickets.events import ResultSubmitted
from harness.tickets.flow import Flow, Transition, finish
from harness.tickets.ticket import Ticket

PROPOSAL = "proposal"  # the fact that names its blob


def _keep_proposal(ticket: Ticket, event: ResultSubmitted, _: Registry) -> Ticket:
    return finish(ticket.replace(facts={PROPOSAL: event.result}), "completed")


CONFIGURATION = Flow(
    name="configuration",
    first_state="building",
    first_work=CONFIGURE.work,
    ends=("completed",),
    table=(Transition(["building"], ResultSubmitted, _keep_proposal, [CONFIGURE.name]),),
)
