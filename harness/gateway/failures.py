"""Classify a provider's error: by its words, since providers and proxies disagree on statuses."""

import re

from harness.base.errors import NeedsOperatorError, OpenFlowsError, PlatformError, UnavailableError
from harness.base.text import one_line


class ProviderOutageError(UnavailableError):
    """A passing fault: overload, a rate limit, no connection, or an empty or cut reply."""

    cause = "unreachable"


class AccountError(NeedsOperatorError):
    """No call with this credential will work until a person acts."""

    cause = "account"


class RequestRejectedError(PlatformError):
    """The provider will not take this request, but may take another. Agent CLIs try others."""

    cause = "rejected"


class ContextOverflowError(RequestRejectedError):
    """The conversation does not fit in the model's context window."""

    cause = "too_long"


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_OVER_ALLOWANCE = _any_of("request too large for .{0,200}(tokens per|TPM)")
_NO_MONEY = _any_of(
    "credit balance is too low|API usage limits|insufficient[_ ](quota|credits|balance)",
    "credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)",
    "billing_(not_active|error|hard_limit)",
    "budget_exceeded|ExceededBudget|budget has been exceeded|crossed budget",
)
_NO_WORKSPACE = _any_of("anthropic-workspace-id")
_NO_LOGIN = _any_of(
    "authentication_?error|invalid_api_key|API key not valid",
    "organization has been disabled|account_deactivated",
    "no_db_connection",  # LiteLLM with no database, to any key but its master key
)
_AGAINST_POLICY = _any_of(
    "(cyber|bio)_policy|content_?policy_?violation|content[_ ]filter",
    "violating our usage polic|requires moderation|input was flagged",
)
_OVERFLOW = _any_of(
    "(prompt|input) (is )?too long|request_too_large|maximum (context|prompt) length",
    "context_?(length|window)_?exceeded|exceed_context_size",
    "(exceeds?|longer than|greater than) .{0,30}context (window|size|length|limit)",
    "exceeds the maximum number of tokens|too large for model",
)
_NO_MODEL = _any_of("model_not_found|invalid model name|data retention")
_BAD_REQUEST = _any_of("invalid_prompt|invalid_request_error|invalid_image|image_too_large")
_RATE_LIMIT = _any_of("rate[_ ]?limit")
_PASSING_STATUSES = (408, 409, 424, 425, 429, 499)
_MAX_READ = 2000  # further on, an error may quote the conversation

_REFUSAL_ADVICE = "Reword the task, choose another model, or start anew with `retry --fresh`."
_ALLOWANCE_ADVICE = (
    "One request is more than the account may send in a minute. Raise its rate limit, or lower "
    "the role's `context_tokens`."
)
_WORKSPACE_ADVICE = "This key must name its workspace. Set ANTHROPIC_WORKSPACE_ID."


def classify_failure(status: int, text: str, retry_after: int = 0) -> OpenFlowsError:
    """A status of 200 is for an error inside a reply."""
    text = text[:_MAX_READ]
    how = "failed in its reply" if status == 200 else f"answered {status}"
    said = f"The model provider {how}: {one_line(text, 400)}"
    if _OVER_ALLOWANCE.search(text):
        return _build_stop(NeedsOperatorError, said, _ALLOWANCE_ADVICE)
    if _NO_WORKSPACE.search(text):
        return _build_stop(AccountError, said, _WORKSPACE_ADVICE)
    if status == 402 or _NO_MONEY.search(text):
        return _build_stop(AccountError, said, "Check the credit and the budget of its account.")
    if _AGAINST_POLICY.search(text):
        return build_refusal(said)
    if status == 413 or _OVERFLOW.search(text):
        return ContextOverflowError(said, public="The conversation is too long for the model.")
    if status == 404 or 300 <= status < 400 or _NO_MODEL.search(text):
        advice = "Check the registry's `model`, and the base URL."
        return _build_stop(NeedsOperatorError, said, advice)
    if status == 403 and "<html" in text.lower():  # it may object to this conversation alone
        return _build_stop(NeedsOperatorError, said, "Check the firewall or proxy in front of it.")
    if status in (401, 403) or _NO_LOGIN.search(text):
        return _build_stop(AccountError, said, "Check the credential and its account.")
    is_unexplained = status == 200 and not _BAD_REQUEST.search(text)
    if status >= 500 or status in _PASSING_STATUSES or is_unexplained:
        is_limited = status == 429 or _RATE_LIMIT.search(text)
        cause = "rate_limited" if is_limited else "server_error"
        return build_outage(said, retry_after).with_cause(cause)
    return RequestRejectedError(said, public="The model provider rejects the agent's requests.")


def build_outage(said: str, retry_after: int = 0) -> ProviderOutageError:
    return ProviderOutageError(said, retry_after, public="The model provider is unavailable.")


def build_refusal(said: str) -> NeedsOperatorError:
    advice = f"Its safety filter stopped this work. {_REFUSAL_ADVICE}"
    return _build_stop(NeedsOperatorError, said, advice).with_cause("declined")


def _build_stop(kind: type[NeedsOperatorError], said: str, advice: str) -> NeedsOperatorError:
    error = kind(f"{said} {advice}", public=f"The model provider refuses. {advice}")
    return error.with_cause(error.cause or "misconfigured")
