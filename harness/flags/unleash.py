"""Turn flags on and off in Unleash, and turn each way of failing into one of our errors."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from harness.errors import Obstacle, Outage
from harness.hosts.reaching import is_far, retry_after
from harness.text import listing, one_line, printable

if TYPE_CHECKING:
    import httpx

_SECONDS = 20.0
_TOKENS = "a personal access token, a service account's token or an admin token"
_NAME = re.compile(r"(?!\.\.?$)[\w.~!*'()-]+", re.ASCII)  # Unleash's "URL friendly"


class _Missing(Obstacle):
    pass


class _Taken(Obstacle):
    pass


@dataclass(frozen=True)
class _State:
    """Of one flag, in one environment."""

    is_on: bool
    has_strategy: bool
    has_active_strategy: bool


class Unleash:
    """One environment of one project. Each change is read before and after, so it may be redone."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._server = _server(environ.get("UNLEASH_URL", "").strip())
        self._token = environ.get("UNLEASH_ADMIN_TOKEN", "").strip()
        if not self._token:
            raise Obstacle(f"Set UNLEASH_ADMIN_TOKEN to {_TOKENS} of Unleash.")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise Obstacle("UNLEASH_ADMIN_TOKEN holds a character that no token has.")
        self._project = _name(environ, "UNLEASH_PROJECT", "default")
        self.environment = _name(environ, "UNLEASH_ENVIRONMENT", "production")

    def turn_on(self, flag: str, description: str) -> None:
        state = self._state(flag) or self._create(flag, description)
        if not state.has_strategy:  # or Unleash adds the project's default, which may be for few
            everyone = {"rollout": "100", "stickiness": "default", "groupId": flag}
            self._change(flag, "strategies", name="flexibleRollout", parameters=everyone)
        elif not state.has_active_strategy:  # Unleash would add one, against a person's choice
            raise Obstacle(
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
        state = self._state(flag)
        return state is not None and state.is_on

    def _switch(self, flag: str, position: str) -> None:
        self._change(flag, position)
        if self.is_on(flag) != (position == "on"):
            raise Obstacle(
                f"Unleash agreed to turn {flag} {position} in {self.environment}, but it is not "
                f"{position}. See in the flag's event log whether somebody else changed it."
            )

    def _change(self, flag: str, what: str, **body: object) -> None:
        self._send("POST", f"features/{flag}/environments/{self.environment}/{what}", body)

    def _create(self, flag: str, description: str) -> _State:
        release = {"name": flag, "type": "release", "description": printable(description)}
        try:
            self._send("POST", "features", release)
        except _Taken:  # by an archived flag, or by a request whose reply was lost
            if state := self._state(flag):
                return state
            raise Obstacle(
                f"The flag {flag} is archived in Unleash. Revive it there, or delete it."
            ) from None
        return _State(is_on=False, has_strategy=False, has_active_strategy=False)

    def _state(self, flag: str) -> _State | None:
        if not _NAME.fullmatch(flag):
            raise Obstacle(
                f"Unleash cannot have a flag named `{one_line(flag)}`. "
                "Use letters, digits, dots, hyphens and underscores."
            )
        try:
            with self._read(f"features/{flag}") as said:
                here = self._ours({row["name"]: row for row in said["environments"]})
                active = [not row.get("disabled") for row in here["strategies"]]
                return _State(here["enabled"] is True, bool(active), any(active))
        except _Missing as missing:
            self._check_place()  # a wrong project gets the same 404, and must not read as "off"
            if "a feature with that name in project" in str(missing):  # where it may be on
                raise Obstacle(f"{missing} Move the flag, or check UNLEASH_PROJECT.") from None
            return None

    def _check_place(self) -> None:
        try:
            with self._read("overview") as said:
                self._ours({row["environment"]: row for row in said["environments"]})
        except _Missing:
            raise Obstacle(
                f"Unleash at {self._server} has no project {self._project}. "
                "Check UNLEASH_PROJECT and UNLEASH_URL."
            ) from None

    def _ours(self, environments: Mapping[str, Any]) -> Any:
        if self.environment not in environments:
            raise Obstacle(
                f"The project {self._project} in Unleash has no environment {self.environment}. "
                f"Check UNLEASH_ENVIRONMENT. It has: {listing(list(environments)) or 'none'}."
            )
        return environments[self.environment]

    @contextmanager
    def _read(self, path: str) -> Iterator[Any]:
        """A reply of another shape than the block expects is not Unleash's."""
        reply = self._send("GET", path)
        try:
            yield reply.json()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._stranger() from None

    def _send(self, method: str, path: str, body: object = None) -> "httpx.Response":
        import httpx  # slow to import, and most commands touch no flag

        try:
            reply = httpx.request(
                method,
                f"{self._server}/api/admin/projects/{self._project}/{path}",
                json=body,
                headers={"Authorization": self._token},
                timeout=_SECONDS,
                trust_env=is_far(urlsplit(self._server).hostname),
            )
        except (httpx.InvalidURL, UnicodeError):  # the second is for a host such as a..b
            raise _bad_url() from None
        except httpx.HTTPError as error:
            why = self._shown(str(error) or type(error).__name__)
            raise Outage(f"No answer from Unleash at {self._server}: {why}") from None
        if not reply.is_success:
            raise self._failure(reply)
        return reply

    def _failure(self, reply: "httpx.Response") -> Exception:
        try:
            said = reply.json()
            # Where there are details, the message may only point to them.
            kind, reason = said.get("name"), (said.get("details") or [said])[0]["message"]
            reason = f"{self._shown(reason).rstrip('.')}."
        except (ValueError, LookupError, TypeError, AttributeError):
            kind, reason = None, ""
        status = reply.status_code
        if status in (408, 429) or reply.is_server_error:
            seconds = retry_after(reply.headers)
            return Outage(f"Unleash answers with status {status}. {reason}".strip(), seconds)
        if status < 400:  # not followed, since that could turn a write into a read
            return Obstacle(f"{self._server} redirects. Set UNLEASH_URL to Unleash's own address.")
        if status == 401:
            return Obstacle(f"Unleash refuses UNLEASH_ADMIN_TOKEN. Set it to {_TOKENS}.")
        if status == 403 and "SKIP_CHANGE_REQUEST" in reason:
            return Obstacle(
                f"Unleash requires change requests in {self.environment}. Switch the flag there, "
                "or let the user of UNLEASH_ADMIN_TOKEN skip change requests."
            )
        if status == 403 and reason:
            return Obstacle(
                f"Unleash refuses: {reason} UNLEASH_ADMIN_TOKEN must be {_TOKENS} that may create "
                f"flags in {self._project}, and add strategies and switch in {self.environment}."
            )
        if not kind:
            return self._stranger()
        known = {"NotFoundError": _Missing, "NameExistsError": _Taken}
        return known.get(str(kind), Obstacle)(f"Unleash refuses: {reason}")

    def _stranger(self) -> Obstacle:
        return Obstacle(f"{self._server} does not answer as Unleash does. Check UNLEASH_URL.")

    def _shown(self, text: str) -> str:
        return one_line(text.replace(self._token, "[UNLEASH_ADMIN_TOKEN]"), 400)


def _server(url: str) -> str:
    if not url:
        raise Obstacle("Set UNLEASH_URL to Unleash's address, such as https://unleash.example.com.")
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise _bad_url() from None
    # A login in the address would be sent in the token's place, and shown in messages.
    if not is_whole or re.search(r"[\s@?#]", url):
        raise _bad_url()
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/api')}"


def _bad_url() -> Obstacle:
    return Obstacle("UNLEASH_URL must look like https://unleash.example.com, with no login in it.")


def _name(environ: Mapping[str, str], variable: str, default: str) -> str:
    name = environ.get(variable, "").strip() or default
    if not _NAME.fullmatch(name):
        raise Obstacle(f"{variable} must be an id as Unleash's addresses show it, like {default}.")
    return name
