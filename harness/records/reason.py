"""Why a ticket stands where it does: in full for its operator, and in words that may be posted."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Reason:
    """`text` may quote raw output, paths and errors. Only `public` leaves the installation."""

    text: str
    public: str = ""

    def __add__(self, other: "Reason") -> "Reason":
        return Reason(
            f"{self.text} {other.text}".strip(" "), f"{self.public} {other.public}".strip(" ")
        )

    def map(self, edit: Callable[[str], str]) -> "Reason":
        """Edit both versions. An empty one stays empty."""
        return Reason(self.text and edit(self.text), self.public and edit(self.public))


def public_reason(text: str) -> Reason:
    """For the platform's own words, and for what a person or an agent wrote for people to read."""
    return Reason(text, text)
