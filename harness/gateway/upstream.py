"""Where a role's model calls go, with which credential, and what the provider's errors mean."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.base.errors import InputError, NeedsOperatorError, OpenFlowsError, UnavailableError
from harness.base.http import is_http_url
from harness.base.text import one_line
from harness.config.registry import CustomModelEndpoint
from harness.gateway.provider_api import ModelProviderApi

_HEADERS = ("accept", "content-type", "user-agent")


@dataclass(frozen=True)
class ModelUpstream:
    api: ModelProviderApi
    url: str
    header: str
    secret: str = field(repr=False)

    @classmethod
    def find(
        cls,
        api: ModelProviderApi,
        environ: Mapping[str, str],
        custom: CustomModelEndpoint | None = None,
    ) -> "ModelUpstream | None":
        """Read it from the environment. A custom upstream gets only its own credential."""
        logins = {custom.key_variable: custom.header} if custom else api.logins
        variable = next((name for name in logins if environ.get(name, "").strip()), None)
        if variable is None:
            return None
        secret = environ[variable].strip()
        if not (secret.isascii() and secret.isprintable()):
            raise InputError("The model credential holds a character that no header can carry.")
        url = custom.url if custom else environ.get(api.url_variable, "").strip() or api.default_url
        if not is_http_url(url) or "?" in url or "#" in url:
            place = "`upstream.url`" if custom else api.url_variable
            raise InputError(f"{place} must be an http:// or https:// URL with no query.")
        return cls(api, url.rstrip("/"), logins[variable], secret)

    def build_headers(self, sent: Mapping[str, str]) -> dict[str, str]:
        """Keep the agent's allowed headers, and add the real credential."""
        lowered = {name.lower(): value for name, value in sent.items()}
        kept = {k: v for k, v in lowered.items() if k in _HEADERS or k.startswith(self.api.headers)}
        login = f"Bearer {self.secret}" if self.header == "authorization" else self.secret
        return kept | {self.header: login}


def describe_missing_key(api: ModelProviderApi, custom: CustomModelEndpoint | None) -> str:
    names = [custom.key_variable] if custom else sorted(api.logins)
    return f"There is no model credential. Set {' or '.join(names)}. `openflows demo` needs none."


# The APIs give these the status of a malformed request, or of a rate limit.
_OUT_OF_MONEY = re.compile(
    "credit balance is too low|API usage limits|insufficient_quota|credit_balance_exhausted"
    "|spend_limit_exceeded|usage_limit_exceeded"
)
_AGAINST_POLICY = re.compile("cyber_policy|bio_policy")
_BAD_REQUEST = re.compile(
    "context_length_exceeded|invalid_prompt|invalid_request_error|invalid_image|image_too_large"
)


def classify_error(status: int, text: str, seconds: int) -> OpenFlowsError | None:
    """Return the error that a failed call amounts to, or None if the agent is at fault."""
    answer = f"The model provider answered {status}: {one_line(text, 300)}"
    is_unpaid = status in (400, 429) and _OUT_OF_MONEY.search(text)
    if status in (401, 402, 403) or is_unpaid:
        return _operator_error(answer, "Check the credential and its account.")
    if status == 404 or status < 400:
        return _operator_error(answer, "Check the registry's `model`, and the base URL.")
    return UnavailableError(answer, seconds) if status in (408, 429) or status >= 500 else None


def _operator_error(answer: str, advice: str) -> NeedsOperatorError:
    return NeedsOperatorError(f"{answer} {advice}", public=f"The model provider refuses. {advice}")


def classify_stream_error(text: str) -> OpenFlowsError | None:
    if _OUT_OF_MONEY.search(text):
        return _operator_error(f"The model provider wants money: {text}", "Check its account.")
    if _AGAINST_POLICY.search(text):
        return NeedsOperatorError(f"The model provider refuses this work: {text}")
    if _BAD_REQUEST.search(text):
        return None  # waiting would not help
    return UnavailableError(f"The model provider gave up: {text}")
