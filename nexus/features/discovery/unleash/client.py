"""Turn flags on and off in Unleash, and turn each way of failing into one of our errors."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import is_far, parse_retry_after
from harness.base.text import format_list, one_line, printable

if TYPE_CHECKING:
    import httpx

_TIMEOUT_SECONDS = 20.0
_TOKEN_KINDS = "a personal access token, a service account's token or an admin token"
_NAME = re.compile(r"(?!\.\.?$)[\w.~!*'()-]+", re.ASCII)  # Unleash's "URL friendly"


class _FlagNotFoundError(NeedsOperatorError):
    pass


class _FlagExistsError(NeedsOperatorError):
    pass


@dataclass(frozen=True)
class _FlagState:
    """Of one flag, in one environment."""

    is_on: bool
    has_strategy: bool
    has_active_strategy: bool


class UnleashClient:
    """One environment of one project. Each change is read before and after, so it may be redone."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._server = _parse_server_url(environ.get("UNLEASH_URL", "").strip())
        self._token = environ.get("UNLEASH_ADMIN_TOKEN", "").strip()
        if not self._token:
            raise NeedsOperatorError(f"Set UNLEASH_ADMIN_TOKEN to {_TOKEN_KINDS} of Unleash.")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise NeedsOperatorError("UNLEASH_ADMIN_TOKEN holds a character that no token has.")
        self._project = _read_id(environ, "UNLEASH_PROJECT", "default")
        self.environment = _read_id(environ, "UNLEASH_ENVIRONMENT", "production")

    def turn_on(self, flag: str, description: str) -> None:
        state = self._get_state(flag) or self._create(flag, description)
        if not state.has_strategy:  # or Unleash adds the project's default, which may be for few
            everyone = {"rollout": "100", "stickiness": "default", "groupId": flag}
            self._post_to_environment(
                flag, "strategies", name="flexibleRollout", parameters=everyone
            )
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
        """A flag that is archived, or was never made, is off."""
        state = self._get_state(flag)
        return state is not None and state.is_on

    def _switch(self, flag: str, position: str) -> None:
        self._post_to_environment(flag, position)
        if self.is_on(flag) != (position == "on"):
            raise NeedsOperatorError(
                f"Unleash agreed to turn {flag} {position} in {self.environment}, but it is not "
                f"{position}. See in the flag's event log whether somebody else changed it."
            )

    def _post_to_environment(self, flag: str, what: str, **body: object) -> None:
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
            with self._read(f"features/{flag}") as said:
                here = self._select_environment({row["name"]: row for row in said["environments"]})
                active = [not row.get("disabled") for row in here["strategies"]]
                return _FlagState(here["enabled"] is True, bool(active), any(active))
        except _FlagNotFoundError as missing:
            self._check_project()  # a wrong project gets the same 404, and must not read as "off"
            if "a feature with that name in project" in str(missing):  # where it may be on
                raise NeedsOperatorError(
                    f"{missing} Move the flag, or check UNLEASH_PROJECT."
                ) from None
            return None

    def _check_project(self) -> None:
        try:
            with self._read("overview") as said:
                self._select_environment({row["environment"]: row for row in said["environments"]})
        except _FlagNotFoundError:
            raise NeedsOperatorError(
                f"Unleash at {self._server} has no project {self._project}. "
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
        """A reply of another shape than the block expects is not Unleash's."""
        reply = self._send("GET", path)
        try:
            yield reply.json()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._unexpected_response() from None

    def _send(self, method: str, path: str, body: object = None) -> "httpx.Response":
        import httpx  # slow to import, and most commands touch no flag

        try:
            reply = httpx.request(
                method,
                f"{self._server}/api/admin/projects/{self._project}/{path}",
                json=body,
                headers={"Authorization": self._token},
                timeout=_TIMEOUT_SECONDS,
                trust_env=is_far(urlsplit(self._server).hostname),
            )
        except (httpx.InvalidURL, UnicodeError):  # the second is for a host such as a..b
            raise _bad_url_error() from None
        except httpx.HTTPError as error:
            why = self._redact(str(error) or type(error).__name__)
            raise UnavailableError(f"No answer from Unleash at {self._server}: {why}") from None
        if not reply.is_success:
            raise self._to_error(reply)
        return reply

    def _to_error(self, reply: "httpx.Response") -> Exception:
        try:
            said = reply.json()
            # Where there are details, the message may only point to them.
            kind, reason = said.get("name"), (said.get("details") or [said])[0]["message"]
            reason = f"{self._redact(reason).rstrip('.')}."
        except (ValueError, LookupError, TypeError, AttributeError):
            kind, reason = None, ""
        status = reply.status_code
        if status in (408, 429) or reply.is_server_error:
            seconds = parse_retry_after(reply.headers)
            return UnavailableError(
                f"Unleash answers with status {status}. {reason}".strip(), seconds
            )
        if status < 400:  # not followed, since that could turn a write into a read
            return NeedsOperatorError(
                f"{self._server} redirects. Set UNLEASH_URL to Unleash's own address."
            )
        if status == 401:
            return NeedsOperatorError(
                f"Unleash refuses UNLEASH_ADMIN_TOKEN. Set it to {_TOKEN_KINDS}."
            )
        if status == 403 and "SKIP_CHANGE_REQUEST" in reason:
            return NeedsOperatorError(
                f"Unleash requires change requests in {self.environment}. Switch the flag there, "
                "or let the user of UNLEASH_ADMIN_TOKEN skip change requests."
            )
        if status == 403 and reason:
            return NeedsOperatorError(
                f"Unleash refuses: {reason} UNLEASH_ADMIN_TOKEN must be {_TOKEN_KINDS} that may create "
                f"flags in {self._project}, and add strategies and switch in {self.environment}."
            )
        if not kind:
            return self._unexpected_response()
        known = {"NotFoundError": _FlagNotFoundError, "NameExistsError": _FlagExistsError}
        return known.get(str(kind), NeedsOperatorError)(f"Unleash refuses: {reason}")

    def _unexpected_response(self) -> NeedsOperatorError:
        return NeedsOperatorError(
            f"{self._server} does not answer as Unleash does. Check UNLEASH_URL."
        )

    def _redact(self, text: str) -> str:
        return one_line(text.replace(self._token, "[UNLEASH_ADMIN_TOKEN]"), 400)


def _parse_server_url(url: str) -> str:
    if not url:
        raise NeedsOperatorError(
            "Set UNLEASH_URL to Unleash's address, such as https://unleash.example.com."
        )
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise _bad_url_error() from None
    # A login in the address would be sent in the token's place, and shown in messages.
    if not is_whole or re.search(r"[\s@?#]", url):
        raise _bad_url_error()
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/api')}"


def _bad_url_error() -> NeedsOperatorError:
    return NeedsOperatorError(
        "UNLEASH_URL must look like https://unleash.example.com, with no login in it."
    )


def _read_id(environ: Mapping[str, str], variable: str, default: str) -> str:
    name = environ.get(variable, "").strip() or default
    if not _NAME.fullmatch(name):
        raise NeedsOperatorError(
            f"{variable} must be an id as Unleash's addresses show it, like {default}."
        )
    return name
