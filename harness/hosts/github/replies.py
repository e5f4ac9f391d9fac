"""What an answer from GitHub means: its data, a wait, or something for a person to put right."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from harness.base.errors import NeedsOperatorError, UnavailableError
from harness.base.http import parse_retry_after
from harness.base.text import one_line
from harness.hosts.api import HostNotFoundError, HostRedirectError, HostRejectedError

Json = dict[str, Any]

_THROTTLED = re.compile(r"(?i)rate limit|abuse detection|submitted too quickly")


class UnknownGraphqlFieldError(NeedsOperatorError):
    """The server is older than a GraphQL field."""


class MissingScopeError(NeedsOperatorError):
    """A fine-grained token has not been given a permission, or cannot be."""


class GitHubReply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # with names in lower case
    text: str

    def parse_object(self) -> Json:
        found: Json = self._parse(dict)
        return found

    def parse_list(self) -> list[Json]:
        found: list[Json] = self._parse(list)
        return found

    def describe_error(self) -> str:
        try:
            said = self.parse_object()
        except UnavailableError:
            return f"status {self.status}"
        details = [
            e.get("message") or f"{e.get('field')} {e.get('code')}" if isinstance(e, dict) else e
            for e in said.get("errors") or ()
        ]
        words = ": ".join(map(str, filter(None, [said.get("message"), *details])))
        return one_line(words, 400).rstrip(".") or f"status {self.status}"

    def _parse(self, kind: type) -> Any:
        with suppress(ValueError):
            if isinstance(found := json.loads(self.text), kind) and found != {}:
                return found
        raise UnavailableError("GitHub's reply was empty, or not the JSON that was asked for.")


def check_status(reply: GitHubReply, asked: str, advice: str) -> GitHubReply:
    """`advice` is a sentence on how to put the credential right."""
    if reply.status < 300:
        return reply
    said = reply.describe_error()
    if _is_throttled(reply, said):
        raise _rate_limit_error(reply, said)
    if reply.status >= 500 or reply.status == 408:
        raise UnavailableError(
            f"GitHub answered {reply.status} to {asked}.", parse_retry_after(reply.headers)
        )
    if reply.status < 400:
        raise HostRedirectError(
            f"GitHub redirected {asked}. If the repository moved, use its new name."
        )
    if reply.status in (404, 410):
        raise HostNotFoundError(
            f"GitHub found nothing for {asked} ({said}). If it exists, it is hidden. {advice}"
        )
    if reply.status in (401, 403, 451):
        needs = one_line(reply.headers.get("x-accepted-github-permissions", ""))
        needs = f" That needs the permission {needs}." if needs else ""
        kind = (
            MissingScopeError
            if "not accessible by personal access token" in said
            else NeedsOperatorError
        )
        raise kind(f"GitHub refused {asked}: {said}.{needs} {advice}")
    raise HostRejectedError(f"GitHub would not take {asked}: {said}.")


def parse_graphql(reply: GitHubReply, advice: str) -> Json:
    """GraphQL says 200 whatever went wrong."""
    answer = check_status(reply, "a GraphQL request", advice).parse_object()
    errors = answer.get("errors") or []
    if not errors and answer.get("data"):
        data: Json = answer["data"]
        return data
    said = reply.describe_error()
    kinds = {e.get("type") or e.get("extensions", {}).get("code") for e in errors}
    if kinds & {"RATE_LIMITED", "RATE_LIMIT"} or _THROTTLED.search(said):
        raise _rate_limit_error(reply, said)
    if "undefinedField" in kinds:
        raise UnknownGraphqlFieldError(f"This GitHub server is too old: {said}.")
    if "NOT_FOUND" in kinds:
        raise HostNotFoundError(f"GitHub says: {said}.")
    if kinds & {"FORBIDDEN", "INSUFFICIENT_SCOPES"}:
        raise NeedsOperatorError(f"GitHub refused a GraphQL request: {said}. {advice}")
    if "UNPROCESSABLE" in kinds:
        raise HostRejectedError(f"GitHub says: {said}.")
    raise UnavailableError(f"GitHub did not answer a GraphQL request: {said}.")


def _is_throttled(reply: GitHubReply, said: str) -> bool:
    spent = reply.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in reply.headers
    worded = reply.status in (403, 422) and bool(_THROTTLED.search(said))
    return reply.status == 429 or (reply.status == 403 and spent) or worded


def _rate_limit_error(reply: GitHubReply, said: str) -> UnavailableError:
    seconds = parse_retry_after(reply.headers) or _seconds_until_reset(reply) or 60
    return UnavailableError(
        f"GitHub's rate limit asks for a wait of {seconds:.0f} s: {said}.", seconds
    )


def _seconds_until_reset(reply: GitHubReply) -> float:
    """Every reply names the next reset. It matters only once the hour's allowance is spent."""
    reset = reply.headers.get("x-ratelimit-reset", "")
    if reply.headers.get("x-ratelimit-remaining") != "0" or not reset.isdecimal():
        return 0
    now = time.time()
    with suppress(ValueError):
        now = parsedate_to_datetime(reply.headers.get("date", "")).timestamp()
    return max(1, int(reset) - now)
