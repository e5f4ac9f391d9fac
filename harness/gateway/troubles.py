"""What a model provider's failure means: a wait, a person's job, or the agent's own fault."""

from harness.errors import NeedsOperatorError, OpenFlowsError, UnavailableError
from harness.text import one_line

# The APIs give these the status of a malformed request, or of a rate limit.
_OUT_OF_MONEY = (
    "credit balance is too low",
    "API usage limits",
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "usage_limit_exceeded",
)
_POLICY_CODES = ("cyber_policy", "bio_policy")
_BAD_REQUEST_CODES = (
    "context_length_exceeded",
    "invalid_prompt",
    "invalid_request_error",
    "invalid_image",
    "image_too_large",
)


def classify_error(status: int, said: str, seconds: int) -> OpenFlowsError | None:
    answer = f"The model provider answered {status}: {one_line(said, 300)}"
    penniless = status in (400, 429) and any(phrase in said for phrase in _OUT_OF_MONEY)
    if status in (401, 402, 403) or penniless:
        return _operator_error(answer, "Check the credential and its account.")
    if status == 404 or status < 400:
        return _operator_error(answer, "Check the registry's `model`, and the base URL.")
    return UnavailableError(answer, seconds) if status in (408, 429) or status >= 500 else None


def _operator_error(answer: str, advice: str) -> NeedsOperatorError:
    return NeedsOperatorError(f"{answer} {advice}", public=f"The model provider refuses. {advice}")


def classify_stream_error(said: str) -> OpenFlowsError | None:
    if any(phrase in said for phrase in _OUT_OF_MONEY):
        return _operator_error(f"The model provider wants money: {said}", "Check its account.")
    if any(phrase in said for phrase in _POLICY_CODES):
        return NeedsOperatorError(f"The model provider refuses this work: {said}")
    if any(phrase in said for phrase in _BAD_REQUEST_CODES):
        return None  # waiting would not help
    return UnavailableError(f"The model provider gave up: {said}")
