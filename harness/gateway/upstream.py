"""Where a role's model calls go, and with which credential."""

import json
import math
import re
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from harness.base.errors import InputError
from harness.base.http import is_http_url
from harness.base.record import digest
from harness.base.text import one_line, tail
from harness.config.registry import CustomModelEndpoint
from harness.gateway.failures import AccountError, ProviderOutageError, build_outage
from harness.gateway.provider_api import ModelProviderApi

HEADER_LINE = re.compile(r"[A-Za-z0-9._-]+:[\t -~]*")
_AGENTS_HEADERS = ("accept", "content-type", "user-agent")
_KEY = re.compile(r"[ -~]+")
_KEY_COMMAND_SECONDS = 30
_KEY_KEPT_SECONDS = 300


class KeyCommand:
    """Gets a short-lived credential from the operator's command, outside any sandbox."""

    def __init__(self, command: str | Sequence[str], environ: Mapping[str, str]) -> None:
        self.argv = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
        self._environ, self._lock = environ, threading.Lock()
        self._key, self._fetched_at = "", -math.inf

    def get_key(self, *, renew: bool = False) -> str:
        with self._lock:
            if renew or time.monotonic() - self._fetched_at > _KEY_KEPT_SECONDS:
                self._fetched_at = time.monotonic()
                try:
                    self._key = self._run()
                except (AccountError, ProviderOutageError):
                    if renew or not self._key:  # otherwise the last one may still be good
                        self._fetched_at = -math.inf
                        raise
            return self._key

    def _run(self) -> str:
        try:
            done = subprocess.run(
                self.argv,
                env=self._environ,
                input="",
                capture_output=True,
                errors="replace",
                timeout=_KEY_COMMAND_SECONDS,
            )
        except subprocess.TimeoutExpired:
            said = f"`upstream.key_command` did not finish in {_KEY_COMMAND_SECONDS} seconds."
            raise build_outage(said) from None
        except OSError as error:
            problem = f"It cannot start: {error.strerror}."
        else:
            if done.returncode == 0 and _KEY.fullmatch(key := done.stdout.strip()):
                return key
            problem = f"Its exit status was {done.returncode}. {one_line(tail(done.stderr, 200))}"
        advice = "`upstream.key_command` must print the credential, on one line."
        raise AccountError(f"{advice} {problem}".strip(), public=advice)


@dataclass(frozen=True)
class ModelUpstream:
    api: ModelProviderApi
    url: str
    header: str  # that carries the credential
    key: str | KeyCommand = field(repr=False)  # empty for a server that needs none
    extra_headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def find(
        cls,
        api: ModelProviderApi,
        environ: Mapping[str, str],
        custom: CustomModelEndpoint | None = None,
    ) -> "ModelUpstream | None":
        """None if its credential is not set. Another server gets nothing of the default one's."""
        custom = custom or CustomModelEndpoint()
        if (login := _find_login(api, environ, custom)) is None:
            return None
        url = custom.url or environ.get(api.url_variable, "").strip() or api.default_url
        if not is_http_url(url) or "?" in url or "#" in url:
            place = "`upstream.url`" if custom.url else api.url_variable
            raise InputError(f"{place} must be an http:// or https:// URL with no query.")
        extra = ({} if custom.url else api.read_extra_headers(environ)) | custom.headers
        if not all(v and HEADER_LINE.fullmatch(f"{k}:{v}") for k, v in extra.items()):
            raise InputError(
                "Each of the model provider's extra headers must be a plain name and a value in "
                "ASCII. Check `upstream.headers` and ANTHROPIC_CUSTOM_HEADERS."
            )
        return cls(api, url.rstrip("/"), *login, {k.lower(): v for k, v in extra.items()})

    @property
    def account(self) -> str:
        """Names this login without revealing it. Mending any part of the login changes the name."""
        key = self.key if isinstance(self.key, str) else self.key.argv
        return digest(json.dumps([self.url, self.header, key, self.extra_headers]))[:16]

    @property
    def provider(self) -> str:
        """The server's host and port. The rest of its URL may hold a secret."""
        return urlsplit(self.url).netloc.rpartition("@")[2].lower()

    def get_key(self, *, renew: bool = False) -> str:
        return self.key if isinstance(self.key, str) else self.key.get_key(renew=renew)

    def select_headers(self, sent: Mapping[str, str]) -> dict[str, str]:
        """Those of the agent's headers that are passed on."""
        lowered = ((name.lower(), value) for name, value in sent.items())
        return {k: v for k, v in lowered if k in _AGENTS_HEADERS or k.startswith(self.api.headers)}

    def build_login_headers(self, key: str) -> dict[str, str]:
        login = f"Bearer {key}" if self.header == "authorization" else key
        return {**self.extra_headers, **({self.header: login} if key else {})}


def _find_login(
    api: ModelProviderApi, environ: Mapping[str, str], custom: CustomModelEndpoint
) -> tuple[str, str | KeyCommand] | None:
    if custom.key_command:
        return custom.header, KeyCommand(custom.key_command, environ)
    if custom.url and not custom.key_variable:
        return custom.header, ""
    logins = {custom.key_variable: custom.header} if custom.key_variable else api.logins
    for variable, header in logins.items():
        if key := environ.get(variable, "").strip():
            if not _KEY.fullmatch(key):
                raise InputError("The model credential holds a character that no header can carry.")
            return header, key
    return None


def describe_missing_key(api: ModelProviderApi, custom: CustomModelEndpoint | None) -> str:
    names = [custom.key_variable] if custom and custom.key_variable else sorted(api.logins)
    return f"There is no model credential. Set {' or '.join(names)}. `openflows demo` needs none."
