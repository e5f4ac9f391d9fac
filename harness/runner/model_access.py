"""An attempt's access to its model: the gateway, and what a refused account means for others."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.metrics import MetricSamples
from harness.base.sockets import serve_unix_socket
from harness.gateway.agent_reply import AgentReply
from harness.gateway.failures import AccountError, ProviderOutageError, build_outage
from harness.gateway.forwarding import CallForwarder, ModelCall
from harness.gateway.model import ModelGateway
from harness.gateway.model_ceiling import ModelCeiling
from harness.gateway.prices import PriceList
from harness.gateway.provider_client import ProviderClient
from harness.runner.attempt import Attempt
from harness.runner.budget import BudgetMeter
from harness.runner.session import AgentSession
from harness.runtimes.catalog import RUNTIMES, find_upstream, list_accounts
from harness.sandbox.protocol import MODEL_SOCKET
from harness.store.connection import StoreError
from harness.tickets.admission import AccountHold

_RETRY_SHARE = 0.1  # of `limits.wait_minutes`, so that a short limit is a short wait
_HELD = "Other work that uses it is held, until `openflows resume` or another credential."


@contextmanager
def serve_gateway(session: AgentSession) -> Iterator[ModelGateway | None]:
    """Listen on the workspace's model socket, if the worker has a credential."""
    attempt = session.attempt
    if not (upstream := find_upstream(session.agent, attempt.engine.settings.environ)):
        yield None
        return

    prices, client = PriceList(attempt.registry.prices, upstream.url), ProviderClient(upstream)
    forwarder = _AttemptForwarder(session, client, prices)
    if RUNTIMES[session.agent.runtime].needs_a_model:
        ceiling = ModelCeiling(prices, attempt.log.write)
        gateway = ModelGateway(forwarder, lambda: session.is_over, ceiling)
    else:  # a custom agent chooses its own models, and may call one after its outcome
        gateway = ModelGateway(forwarder)
    path = session.clone.workspace.sockets / MODEL_SOCKET
    try:
        with closing(client), serve_unix_socket(path, gateway.handle), closing(forwarder):
            yield gateway
    except AccountError as error:
        role = attempt.registry.agents[session.step.role]
        if upstream.account not in list_accounts(role, attempt.engine.settings.environ):
            raise build_outage(f"The fallback is refused. {error}") from error
        raise _hold_account(attempt, upstream.account, error) from error


class _AttemptForwarder(CallForwarder):
    """Reports each call to the attempt: its activity, its log, its deadline and the metrics."""

    def __init__(self, session: AgentSession, client: ProviderClient, prices: PriceList) -> None:
        attempt = session.attempt
        retry_seconds = attempt.registry.limits.wait_minutes * 60 * _RETRY_SHARE
        super().__init__(client, BudgetMeter(attempt, prices), retry_seconds)
        self._session, self._activity = session, attempt.activity

    def forward(self, call: ModelCall, reply: AgentReply) -> None:
        try:
            super().forward(call, reply)
        finally:
            self._activity.end(threading.current_thread())

    def forward_once(self, call: ModelCall, reply: AgentReply, *, is_free: bool = False) -> None:
        with self._activity.report("model"):
            super().forward_once(call, reply, is_free=is_free)

    def add_samples(self, samples: MetricSamples) -> None:
        with suppress(StoreError):  # losing a metric is better than losing a paid reply
            self._session.attempt.store.counters.add(samples)

    def report_outage(self, outage: ProviderOutageError, *, delay: float, lost: float) -> None:
        self._activity.begin(threading.current_thread(), "outage")  # each call has its own thread
        self._session.attempt.log.write(f"{outage} Trying again in {delay:.0f} s.")
        self._session.extend_deadline(lost)


def _hold_account(attempt: Attempt, account: str, error: AccountError) -> Exception:
    """Return what ends the attempt. The first ticket to be refused blocks, and the others wait."""
    ticket, work, holds = attempt.ticket, attempt.work, attempt.store.account_holds
    own = AccountHold(
        account=account,
        role=work.role,
        tenant=ticket.tenant,
        ticket=ticket.id,
        fence=work.fence,
        reason=error.public,
    )
    holds.update(account, lambda first: first if first and first.ticket != ticket.id else own)
    if (hold := holds.get(account)) and hold.ticket != ticket.id:
        why = hold.describe(names_ticket=hold.tenant == ticket.tenant)
        return UnavailableError(why, public=True)
    held = NeedsOperatorError(f"{error} {_HELD}", public=f"{error.public} {_HELD}")
    return held.with_cause(error.cause)
