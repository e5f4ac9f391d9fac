"""Of all the NEXUS processes on one store, one leads. The others stand by."""

import os
import socket
import time

from harness.steps.catalog import Platform
from harness.store.client import Term
from harness.store.terms import leading


class Candidacy:
    def __init__(self, platform: Platform) -> None:
        self._terms, self._seconds = platform.store.terms, platform.registry.limits.lease_seconds
        self._term: Term | None = None
        self._prolonged = 0.0

    def stand(self) -> Term | None:
        """The term, if this process leads. One that has run out never comes back."""
        now = time.monotonic()
        if self._term and now - self._prolonged < self._seconds / 3:
            return self._term
        self._prolonged = now
        if not (self._term and self._terms.prolong(self._term, self._seconds)):
            term = leading(f"{socket.gethostname()}:{os.getpid()}")
            self._term = term if self._terms.begin(term, self._seconds) else None
        return self._term

    def resign(self) -> None:
        if self._term:
            self._terms.end(self._term)
