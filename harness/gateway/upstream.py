"""Where a role's model calls go, and the credential that goes with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from harness.base.errors import InputError, NeedsOperatorError, OpenFlowsError, UnavailableError
from harness.base.text import one_line
from harness.config.registry import CustomUpstream
from harness.gateway.provider_api import ProviderApi

_HEADERS = ("accept", "content-type", "user-agent")


@dataclass(frozen=True)
class ModelUpstream:
    api: ProviderApi
    url: str
    header: str
    secret: str = field(repr=False)

    @classmethod
    def find(
        cls, api: ProviderApi, environ: Mapping[str, str], own: CustomUpstream | None = None
    ) -> "ModelUpstream | None":
        """An upstream of the role's own gets only the credential that was named for it."""
        logins = {own.key_variable: own.header} if own else api.logins
        variable = next((name for name in logins if environ.get(name, "").strip()), None)
        if variable is None:
            return None
        secret = environ[variable].strip()
        if not (secret.isascii() and secret.isprintable()):
            raise InputError("The model credential holds a character that no header can carry.")
        url = own.url if own else environ.get(api.url_variable, "").strip() or api.default_url
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or "?" in url or "#" in url:
            place = "`upstream.url`" if own else api.url_variable
            raise InputError(f"{place} must be an http:// or https:// URL with no query.")
        return cls(api, url.rstrip("/"), logins[variable], secret)

    def build_headers(self, sent: Mapping[str, str]) -> dict[str, str]:
        """The agent's headers that matter, and the real credential in its one place."""
        lowered = {name.lower(): value for name, value in sent.items()}
        kept = {k: v for k, v in lowered.items() if k in _HEADERS or k.startswith(self.api.headers)}
        login = f"Bearer {self.secret}" if self.header == "authorization" else self.secret
        return kept | {self.header: login}


def describe_missing_key(api: ProviderApi, own: CustomUpstream | None) -> str:
    names = [own.key_variable] if own else sorted(api.logins)
    return f"There is no model credential. Set {' or '.join(names)}. `openflows demo` needs none."


# FOLDED: What a model provider's failure means: a wait, a person's job, or the agent's own fault.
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
