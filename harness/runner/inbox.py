"""Pass what people say to an agent that is already running."""

import threading
from collections.abc import Callable

from harness.runner.attempt import Attempt
from harness.runner.prompt_variables import GUIDANCE


class GuidanceInbox:
    """Keeps count of how much of the ticket's guidance the agent was given, and has read."""

    def __init__(self, attempt: Attempt, count_model_calls: Callable[[], int]) -> None:
        self._attempt, self._count_model_calls = attempt, count_model_calls
        self._lock = threading.Lock()
        self._given = self._read = len(attempt.ticket.guidance)  # its prompt has that much
        self._calls_when_given = 0

    def take(self) -> str:
        """Return a message with all that is new, or "" if nothing is."""
        attempt, ticket = self._attempt, self._attempt.ticket
        with self._lock:
            guidance = attempt.store.tickets.get_in_tenant(ticket.tenant, ticket.id).guidance
            if not (new := guidance[self._given :]):
                return ""
            self._read, self._given = self.count_read(), len(guidance)
            self._calls_when_given = self._count_model_calls()
        attempt.log.write(f"Passed on to the agent: {' '.join(new)}")
        return attempt.render(GUIDANCE, said=list(new)).strip()

    def count_read(self) -> int:
        """A model reads a message in its next turn, whereas a script reads it at once."""
        calls = self._count_model_calls()
        return self._given if not calls or calls > self._calls_when_given else self._read

    @property
    def has_unread(self) -> bool:
        return self.count_read() < self._given
