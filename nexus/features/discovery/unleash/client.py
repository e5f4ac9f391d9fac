"""Turns flags on and off in Unleash, and each kind of failure into one of our errors."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import ExternalHttpService, create_client, is_http_url, parse_retry_after
from harness.base.text import format_list, one_line, printable

if TYPE_CHECKING:
    import httpx

_TIMEOUT_SECONDS = 20.0
_TOKEN_KINDS = "a personal access token, a service account's token or an admin token"
_NAME = re.compile(r"(?!\.\.?$)[\w.~!*'()-]+", re.ASCII)  # Unleash's "URL friendly"


class _FlagNotFoundError(NeedsOperatorError):
    """Unleash has no such flag or project."""


class _FlagExistsError(NeedsOperatorError):
    """The name is taken, perhaps by an archived flag."""


class _FlagState(NamedTuple):
    """The state of one flag in one environment."""

    is_on: bool
    has_strategy: bool
    has_active_strategy: bool


class UnleashClient(ExternalHttpService):
    """Switches flags in one environment. It reads before and after, so a change can be redone."""

    NAME, EXAMPLE_URL = "Unleash", "https://unleash.example.com"
    URL_VARIABLE, TOKEN_VARIABLE = "UNLEASH_URL", "UNLEASH_ADMIN_TOKEN"

    def __init__(self, environ: Mapping[str, str]) -> None:
        if not (url := environ.get("UNLEASH_URL", "").strip()):
            example = self.EXAMPLE_URL
            raise NeedsOperatorError(f"Set UNLEASH_URL to Unleash's address, such as {example}.")
        # A login in the address would be sent in the token's place, and shown in messages.
        if not is_http_url(url) or re.search(r"[\s@?#]", url):
            raise self._bad_url_error()
        parts = urlsplit(url)
        self.server = parts._replace(path=parts.path.rstrip("/").removesuffix("/api")).geturl()
        self.token = environ.get("UNLEASH_ADMIN_TOKEN", "").strip()
        if not self.token:
            raise NeedsOperatorError(f"Set UNLEASH_ADMIN_TOKEN to {_TOKEN_KINDS} of Unleash.")
        if not re.fullmatch(r"[!-~]+", self.token):
            raise NeedsOperatorError("UNLEASH_ADMIN_TOKEN holds a character that no token has.")
        self._project = _read_id(environ, "UNLEASH_PROJECT", "default")
        self.environment = _read_id(environ, "UNLEASH_ENVIRONMENT", "production")

    def turn_on(self, flag: str, description: str) -> None:
        state = self._get_state(flag) or self._create(flag, description)
        if not state.has_strategy:  # or Unleash adds the project's default, which may be for few
            everyone = {"rollout": "100", "stickiness": "default", "groupId": flag}
            self._post(flag, "strategies", name="flexibleRollout", parameters=everyone)
        elif not state.has_active_strategy:  # Unleash would add one, against a person's choice
            raise NeedsOperatorError(
                f"Every strategy of the flag {flag} is disabled in {self.environment}. "
                "Enable one in Unleash, or delete them."
            )
        if not state.is_on:
            self._switch(flag, "on")

    def turn_off(self, flag: str) -> None:
        if self.is_on(flag):
            self._switch(flag, "off")

    def is_on(self, flag: str) -> bool:
        """Return whether the flag is on. One that is archived or missing is off."""
        state = self._get_state(flag)
        return state is not None and state.is_on

    def _switch(self, flag: str, position: str) -> None:
        self._post(flag, position)
        if self.is_on(flag) != (position == "on"):
            raise NeedsOperatorError(
                f"Unleash agreed to turn {flag} {position} in {self.environment}, but it is not "
                f"{position}. See in the flag's event log whether somebody else changed it."
            )

    def _post(self, flag: str, what: str, **body: object) -> None:
        self._send("POST", f"features/{flag}/environments/{self.environment}/{what}", body)

    def _create(self, flag: str, description: str) -> _FlagState:
        release = {"name": flag, "type": "release", "description": printable(description)}
        try:
            self._send("POST", "features", release)
        except _FlagExistsError:  # by an archived flag, or by a request whose reply was lost
            if state := self._get_state(flag):
                return state
            raise NeedsOperatorError(
                f"The flag {flag} is archived in Unleash. Revive it there, or delete it."
            ) from None
        return _FlagState(is_on=False, has_strategy=False, has_active_strategy=False)

    def _get_state(self, flag: str) -> _FlagState | None:
        if not _NAME.fullmatch(flag):
            raise NeedsOperatorError(
                f"Unleash cannot have a flag named `{one_line(flag)}`. "
                "Use letters, digits, dots, hyphens and underscores."
            )
        try:
            with self._read(f"features/{flag}") as data:
                here = self._select_environment({row["name"]: row for row in data["environments"]})
                active = [not row.get("disabled") for row in here["strategies"]]
                return _FlagState(here["enabled"] is True, bool(active), any(active))
        except _FlagNotFoundError as missing:
            self._check_project()  # a wrong project gets the same 404, and must not read as "off"
            if "a feature with that name in project" in str(missing):  # where it may be on
                fix = "Move the flag, or check UNLEASH_PROJECT."
                raise NeedsOperatorError(f"{missing} {fix}") from None
            return None

    def _check_project(self) -> None:
        try:
            with self._read("overview") as data:
                self._select_environment({row["environment"]: row for row in data["environments"]})
        except _FlagNotFoundError:
            raise NeedsOperatorError(
                f"Unleash at {self.server} has no project {self._project}. "
                "Check UNLEASH_PROJECT and UNLEASH_URL."
            ) from None

    def _select_environment(self, environments: Mapping[str, Any]) -> Any:
        if self.environment not in environments:
            raise NeedsOperatorError(
                f"The project {self._project} in Unleash has no environment {self.environment}. "
                f"Check UNLEASH_ENVIRONMENT. It has: {format_list(list(environments)) or 'none'}."
            )
        return environments[self.environment]

    @contextmanager
    def _read(self, path: str) -> Iterator[Any]:
        """Yield the reply's JSON. If the block finds another shape, the server is not Unleash."""
        reply = self._send("GET", path)
        try:
            yield reply.json()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._unexpected_response() from None

    def _send(self, method: str, path: str, body: object = None) -> "httpx.Response":
        url = f"{self.server}/api/admin/projects/{self._project}/{path}"
        with self._translate_errors(), create_client(url, timeout=_TIMEOUT_SECONDS) as client:
            reply = client.request(method, url, json=body, headers={"Authorization": self.token})
        if not reply.is_success:
            raise self._to_error(reply)
        return reply

    def _to_error(self, reply: "httpx.Response") -> Exception:
        try:
            data = reply.json()
            # Where there are details, the message may only point to them.
            kind, reason = data.get("name"), (data.get("details") or [data])[0]["message"]
            reason = f"{self._redact(reason).rstrip('.')}."
        except (ValueError, LookupError, TypeError, AttributeError):
            kind, reason = None, ""
        status = reply.status_code
        if status in (408, 429) or reply.is_server_error:
            message = f"Unleash answers with status {status}. {reason}".strip()
            return UnavailableError(message, parse_retry_after(reply.headers))
        if status < 400:  # not followed, since that could turn a write into a read
            fix = "Set UNLEASH_URL to Unleash's own address."
            return NeedsOperatorError(f"{self.server} redirects. {fix}")
        if status == 401:
            return NeedsOperatorError(f"Unleash refuses UNLEASH_ADMIN_TOKEN. Use {_TOKEN_KINDS}.")
        if status == 403 and "SKIP_CHANGE_REQUEST" in reason:
            return NeedsOperatorError(
                f"Unleash requires change requests in {self.environment}. Switch the flag there, "
                "or let the user of UNLEASH_ADMIN_TOKEN skip change requests."
            )
        if status == 403 and reason:
            return NeedsOperatorError(
                f"Unleash refuses: {reason} UNLEASH_ADMIN_TOKEN must be {_TOKEN_KINDS} that may "
                f"create flags in {self._project}, and add strategies and switch in "
                f"{self.environment}."
            )
        if not kind:
            return self._unexpected_response()
        known = {"NotFoundError": _FlagNotFoundError, "NameExistsError": _FlagExistsError}
        return known.get(str(kind), NeedsOperatorError)(f"Unleash refuses: {reason}")


def _read_id(environ: Mapping[str, str], variable: str, default: str) -> str:
    name = environ.get(variable, "").strip() or default
    if not _NAME.fullmatch(name):
        raise NeedsOperatorError(f"{variable} must be an id as in Unleash's URLs, like {default}.")
    return name
