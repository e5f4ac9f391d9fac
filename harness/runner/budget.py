"""The gateway's meter for one attempt: charge each reply, and stop at the limits.

A call reserves the most that it could cost. Near a limit, others wait to learn what it did cost,
so the whole fleet goes over a limit by no more than one call.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness.base.errors import NeedsOperatorError, PlatformError
from harness.gateway.forwarding import ModelCall
from harness.gateway.metering import CallUsage, TokenCounts
from harness.gateway.prices import PriceList
from harness.runner.attempt import Attempt
from harness.store.connection import StoreError
from harness.store.ledger import ChargedReply, SpendTotals

_POLL_SECONDS = 0.2
_BYTES_PER_TOKEN = 2  # fewer than in any ordinary text


class BudgetMeter:
    def __init__(self, attempt: Attempt, prices: PriceList) -> None:
        self._attempt, self._ledger, self._prices = attempt, attempt.store.ledger, prices
        ticket = attempt.ticket
        if ticket.lineage and ticket.goal_usd is not None:  # it may have been raised since
            ticket = attempt.store.tickets.get_in_tenant(ticket.tenant, ticket.root)
        self._goal_usd = ticket.goal_usd

    def require_funds(self) -> None:
        self._attempt.require_lease()
        if spent := self._find_exceeded_limit(self._ledger.totals(self._attempt.ticket)):
            raise NeedsOperatorError(spent, public=True).with_cause("budget")

    @contextmanager
    def reserve(self, call: ModelCall) -> Iterator[None]:
        size = len(call.body) // _BYTES_PER_TOKEN
        dearest = TokenCounts(output=call.max_tokens, cache_write=size, cache_hour=size)
        usd = self._prices.cost(CallUsage(call.model, call.model, dearest))
        try:
            hold = self._wait_for_funds(usd)
        except StoreError as error:
            raise PlatformError("The store is away, so spending cannot be counted.") from error
        try:
            yield
        finally:
            with suppress(StoreError):  # a hold lapses with its lease
                self._ledger.release(hold)

    def charge(self, usage: CallUsage) -> None:
        attempt, tokens = self._attempt, usage.tokens._asdict()
        del tokens["cache_hour"]  # `cache_write` includes it
        reply = ChargedReply(usage.model, tokens, self._prices.is_priced(usage), usage.is_estimated)
        try:
            self._ledger.charge(attempt.ticket, attempt.work, self._prices.cost(usage), reply)
        except StoreError as error:
            attempt.abort(error)  # spending that cannot be counted must stop

    def _wait_for_funds(self, usd: float) -> str:
        """Wait until other calls release their reservations, or the lease is lost."""
        ticket, lease = self._attempt.ticket, self._attempt.lease
        while True:
            self.require_funds()
            if hold := self._ledger.reserve(ticket, lease, usd, self._has_room):
                return hold
            time.sleep(_POLL_SECONDS)

    def _has_room(self, totals: SpendTotals) -> bool:
        return not self._find_exceeded_limit(totals)

    def _find_exceeded_limit(self, totals: SpendTotals) -> str:
        ticket, limits = self._attempt.ticket, self._attempt.engine.registry.limits
        if (budget := self._goal_usd) is not None and totals.goal >= budget:
            spent = f"The goal has cost ${totals.goal:.2f}, and its budget is ${budget:.2f}."
            return f"{spent} See `openflows show {ticket.root}`." if ticket.lineage else spent
        is_a_goal = ticket.goal_usd is not None and not ticket.lineage
        if (cap := ticket.budget_usd) is not None and totals.ticket >= cap:
            return (
                f"The ticket has cost ${totals.ticket:.2f}, and its budget is ${cap:.2f}. "
                f"Raise it with `openflows retry {ticket.id} --budget USD`."
            )
        own = None if is_a_goal or cap is not None else limits.ticket_usd
        tomorrow = ", or wait for midnight UTC"
        budgets = (
            ("The ticket", totals.ticket, "ticket_usd", own, ""),
            ("This tenant's day", totals.tenant_today, "tenant_usd", limits.tenant_usd, tomorrow),
            ("Today's work", totals.today, "day_usd", limits.day_usd, tomorrow),
        )
        for what, cost, name, limit, otherwise in budgets:
            if limit is not None and cost >= limit:
                return (
                    f"{what} has cost ${cost:.2f}, and `limits.{name}` is ${limit:.2f}. "
                    f"Raise it in the registry{otherwise}. Then retry."
                )
        return ""
