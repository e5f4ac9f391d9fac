"""The gateway's meter for one attempt: charge each reply, and stop at the limits."""

from harness.errors import Fault, Obstacle
from harness.gateway.anthropic import Usage
from harness.steps.attempt import Attempt
from harness.store.client import StoreError


class Budget:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt

    def admit(self) -> None:
        attempt, limits = self._attempt, self._attempt.registry.limits
        try:
            attempt.require_lease()
            [cost] = attempt.store.ledger.costs([attempt.ticket])
            today = attempt.store.ledger.spent_today()
        except StoreError as error:
            raise Fault("The store is away, so spending cannot be counted.") from error
        if cost >= limits.ticket_usd:
            raise Obstacle(
                f"The ticket has cost ${cost:.2f}, and `limits.ticket_usd` is "
                f"${limits.ticket_usd:.2f}. Raise it in the registry to go on."
            )
        if today >= limits.day_usd:
            raise Obstacle(
                f"Today's work has cost ${today:.2f}, and `limits.day_usd` is "
                f"${limits.day_usd:.2f}. Raise it in the registry, or wait for midnight UTC."
            )

    def charge(self, usage: Usage) -> None:
        attempt = self._attempt
        try:
            attempt.store.ledger.charge(attempt.ticket, usage.cost(attempt.registry.price))
        except StoreError as error:
            attempt.abort(error)  # spending that cannot be counted must stop
