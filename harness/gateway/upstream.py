"""Where a role's model calls go, and the credential that goes with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from harness.errors import InputError
from harness.gateway.api import ProviderApi
from harness.records.registry import CustomUpstream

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
