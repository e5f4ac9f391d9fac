"""The expected errors. Each message is a sentence that its reader can act on."""

from typing import Self


class OpenFlowsError(Exception):
    """The base class of every expected error.

    Its message is private: the terminal and the board show it, and no issue, PR or notification
    does. `public` is what those may say instead, or True if the message itself quotes no output,
    path or other error.

    """

    exit_status = 4
    cause = ""  # a fixed word, by which the metrics tell errors apart

    def __init__(self, message: str = "", *, public: str | bool = False) -> None:
        super().__init__(message)
        self.public = message if public is True else public or ""

    def with_cause(self, cause: str) -> Self:
        self.cause = cause
        return self


class InputError(OpenFlowsError):
    """Input from a person or an agent is invalid."""

    exit_status = 2


class NotFoundError(InputError):
    """The named ticket or tenant does not exist."""


class NotAllowedError(OpenFlowsError):
    """The request is well formed, but the rules do not allow it now."""

    exit_status = 2


class ForbiddenError(NotAllowedError):
    """Whoever asks lacks the scope for it."""


class PlatformError(OpenFlowsError):
    """The environment failed. Trying again may help, and no agent is to blame."""


class UnavailableError(PlatformError):
    """A service is overloaded, down or rate-limiting us. Only waiting helps."""

    def __init__(self, message: str, seconds: float = 0, *, public: str | bool = False) -> None:
        super().__init__(message, public=public)
        self.seconds = seconds  # the minimum wait that it asked for


class NeedsOperatorError(OpenFlowsError):
    """Trying again will not help until a person has changed something."""


class LeaseLost(OpenFlowsError):
    """The attempt was cancelled or superseded, so it may no longer write."""


class StopRequested(OpenFlowsError):
    """The attempt must save its work and release its step. The message says why."""
